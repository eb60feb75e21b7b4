//! The MCP server's own authorisation server.

use std::collections::HashMap;

use serde_json::json;

use super::State;
use crate::{HttpRequest, HttpResponse};

/// The answer to anything but an MCP request that may pass.
pub(super) fn intercept(state: &mut State, request: &HttpRequest) -> Option<HttpResponse> {
    let base = format!("http://{}", request.header("host")?);
    let (path, query) = request.path.split_once('?').unwrap_or((&request.path, ""));
    let fields: HashMap<_, _> = form_urlencoded::parse(query.as_bytes())
        .chain(form_urlencoded::parse(&request.body))
        .collect();
    let field = |name: &str| fields.get(name).map(|it| &**it);
    let behaviour = &mut state.behaviour;
    let body = match path {
        "/mcp" => {
            let token = request.header("authorization").and_then(|it| it.strip_prefix("Bearer "));
            if !behaviour.wants_sign_in
                || token.is_some() && token == behaviour.access_token.as_deref()
            {
                return None;
            }
            let challenge = format!(
                r#"Bearer resource_metadata="{base}/.well-known/oauth-protected-resource/mcp""#
            );
            return Some(
                HttpResponse::json(401, json!({})).with_header("www-authenticate", &challenge),
            );
        }
        "/.well-known/oauth-protected-resource/mcp" => {
            json!({"resource": format!("{base}/mcp"), "authorization_servers": [base]})
        }
        "/.well-known/oauth-authorization-server" => json!({
            "issuer": base,
            "authorization_endpoint": format!("{base}/authorize"),
            "token_endpoint": format!("{base}/token"),
            "registration_endpoint": format!("{base}/register"),
            "response_types_supported": ["code"],
            "code_challenge_methods_supported": ["S256"],
        }),
        "/register" => {
            json!({"client_id": "client", "redirect_uris": request.json()["redirect_uris"]})
        }
        "/authorize" => {
            let back = format!("{}?code=granted&state={}", field("redirect_uri")?, field("state")?);
            return Some(HttpResponse::json(302, json!({})).with_header("location", &back));
        }
        "/token" => {
            let renews = field("refresh_token")
                .is_some_and(|it| Some(it) == behaviour.refresh_token.as_deref());
            if !renews && field("code") != Some("granted") {
                return Some(HttpResponse::json(400, json!({"error": "invalid_grant"})));
            }
            state.tokens_issued += 1;
            json!({
                "token_type": "Bearer",
                "expires_in": 3600,
                "access_token": behaviour.access_token.insert(format!("access-{}", state.tokens_issued)),
                "refresh_token": behaviour.refresh_token.insert(format!("refresh-{}", state.tokens_issued)),
            })
        }
        _ => return Some(HttpResponse::not_found()),
    };
    Some(HttpResponse::json(200, body))
}
