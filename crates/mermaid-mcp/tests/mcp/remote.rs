//! Streamable HTTP, headers and signing in.

use std::collections::HashMap;
use std::sync::Mutex;

use base64::prelude::*;
use mermaid_mcp::{Credentials, Error, State};
use mermaid_testkit::{HttpResponse, HttpServer};
use reqwest::Url;
use serde_json::json;
use sha2::{Digest, Sha256};

use super::*;

fn with_header(url: String, name: &str, value: &str) -> Options {
    options(Server::Url { url, headers: [(name.into(), value.into())].into() })
}

async fn failure(options: Options) -> String {
    Mcp::new(options).restart("s").await.unwrap_err().to_string()
}

#[tokio::test]
async fn both_revisions_work_and_carry_the_users_headers() {
    for is_stateless in [false, true] {
        let mock = McpServer::start();
        mock.change(|it| {
            it.is_stateless = is_stateless;
            it.tools[0]["inputSchema"]["properties"]["text"]["x-mcp-header"] = "Text".into();
        });
        let mcp = started(with_header(mock.url(), "X-Team", "blue")).await;
        assert_eq!(call(&mcp, "echo", json!({"text": "a"})).await.unwrap(), r#"echo {"text":"a"}"#);
        assert_eq!(call(&mcp, "noisy", json!({})).await.unwrap(), "noisy {}");

        let requests = mock.http().requests();
        assert!(requests.iter().all(|it| it.header("x-team") == Some("blue")));
        let call = requests
            .iter()
            .find(|it| it.method == "POST" && it.json()["method"] == "tools/call")
            .unwrap();
        let sent = ["mcp-protocol-version", "mcp-name", "mcp-param-text"].map(|it| call.header(it));
        let expected = if is_stateless {
            [Some("2026-07-28"), Some("echo"), Some("a")]
        } else {
            [Some("2025-06-18"), None, None]
        };
        assert_eq!(sent, expected);
    }
}

#[tokio::test]
async fn a_dropped_stream_fails_one_call_and_an_interrupt_closes_a_stateless_one() {
    let mock = McpServer::start();
    mock.change(|it| it.is_stateless = true);
    let mcp = started(options(Server::url(mock.url()))).await;
    assert_eq!(
        call(&mcp, "die", json!({})).await.unwrap_err(),
        "MCP server `s` closed the connection"
    );
    until(|| mock.received("subscriptions/listen").len() == mock.http().hangups()).await;
    assert_eq!(call(&mcp, "echo", json!({})).await.unwrap(), "echo {}");
    let before = mock.http().hangups();
    tokio::select! {
        _ = call(&mcp, "hang", json!({})) => panic!("it answered"),
        () = until(|| mock.received("tools/call").len() == 3) => {}
    }
    until(|| mock.http().hangups() > before).await;
}

#[tokio::test]
async fn faults_name_their_fix_and_no_secret() {
    let mock = McpServer::start();
    mock.change(|it| it.wants_sign_in = true);
    let refused = failure(with_header(mock.url(), "Authorization", "Bearer hunter22")).await;
    assert!(refused.contains("refused its Authorization header: renew the token"), "{refused}");
    assert!(
        failure(with_header(mock.url(), "X-Key", "a\nb"))
            .await
            .ends_with("a character that HTTP forbids")
    );
    assert!(failure(options(Server::url("localhost:1"))).await.contains("has a bad url"));

    let tattler =
        HttpServer::start(|_| HttpResponse::chunked(403, "text/plain", ["bad key hunter22"]));
    let error = failure(with_header(tattler.url(), "Authorization", "Bearer hunter22")).await;
    assert!(error.contains("bad key [secret]"), "{error}");
}

#[tokio::test]
async fn headers_do_not_follow_a_redirect_to_another_origin() {
    let elsewhere = McpServer::start();
    let target = elsewhere.url();
    let mover = HttpServer::start(move |_| {
        HttpResponse::json(307, json!({})).with_header("location", &target)
    });
    assert!(failure(with_header(mover.url(), "X-Key", "hunter22")).await.contains("307"));
    assert!(elsewhere.http().requests().is_empty());
}

#[derive(Default)]
struct Vault(Mutex<Option<String>>);

impl Credentials for Vault {
    fn load(&self, _: &str) -> Option<String> {
        self.0.lock().unwrap().clone()
    }

    fn save(&self, _: &str, secret: Option<&str>) -> std::io::Result<()> {
        *self.0.lock().unwrap() = secret.map(String::from);
        Ok(())
    }
}

async fn visit(url: &str) -> u16 {
    let browser = reqwest::Client::builder().no_proxy().tls_certs_only([]).build().unwrap();
    browser.get(url).send().await.unwrap().status().as_u16()
}

fn query(url: &str) -> HashMap<String, String> {
    Url::parse(url).unwrap().query_pairs().into_owned().collect()
}

#[tokio::test]
async fn a_sign_in_is_kept_and_renewed_until_it_is_revoked() {
    let (mock, vault) = (McpServer::start(), Arc::new(Vault::default()));
    mock.change(|it| it.wants_sign_in = true);
    let mut options = options(Server::url(mock.url()));
    options.credentials = Some(vault.clone());
    let mcp = Mcp::new(options.clone());
    let needed = Error::SignInNeeded { server: "s".into() };
    assert_eq!(
        (mcp.restart("s").await, status(&mcp).state),
        (Err(needed.clone()), State::SignInNeeded)
    );

    let sign_in = mcp.sign_in("s").await.unwrap();
    let page = sign_in.url().to_owned();
    let (asked, back) = (query(&page), Url::parse(&query(&page)["redirect_uri"]).unwrap());
    let _idle = std::net::TcpStream::connect(back.authority()).unwrap();
    let browser =
        async { [visit(&format!("{back}?code=forged&state=guess")).await, visit(&page).await] };
    assert_eq!(tokio::join!(sign_in.finish(), browser), (Ok(()), [404, 200]));
    let exchange = mock.http().requests().into_iter().find(|it| it.path == "/token").unwrap();
    let sent = query(&format!("form:?{}", String::from_utf8(exchange.body).unwrap()));
    assert_eq!(
        BASE64_URL_SAFE_NO_PAD.encode(Sha256::digest(&sent["code_verifier"])),
        asked["code_challenge"]
    );
    assert_eq!(sent["resource"], mock.url());

    let mcp = started(options.clone()).await;
    mock.change(|it| it.access_token = None);
    assert_eq!(call(&mcp, "echo", json!({})).await.unwrap(), "echo {}");
    assert!(vault.load("").unwrap().contains("refresh-2"));

    mock.change(|it| (it.access_token, it.refresh_token) = (None, None));
    assert_eq!(call(&mcp, "echo", json!({})).await, Err(needed.to_string()));
    assert_eq!(status(&mcp).state, State::SignInNeeded);
    assert_eq!(Mcp::new(options).restart("s").await, Err(needed));
    mcp.sign_out("s").unwrap();
    assert_eq!(vault.load(""), None);
}

#[tokio::test]
async fn a_sign_in_that_the_user_declines_says_so() {
    let mock = McpServer::start();
    mock.change(|it| it.wants_sign_in = true);
    let mcp = Mcp::new(options(Server::url(mock.url())));
    let sign_in = mcp.sign_in("s").await.unwrap();
    let asked = query(sign_in.url());
    let back = format!("{}?error=access_denied&state={}", asked["redirect_uri"], asked["state"]);
    let error = tokio::join!(sign_in.finish(), visit(&back)).0.unwrap_err();
    assert_eq!(error.to_string(), "MCP server `s` could not be signed in to: access_denied");
}
