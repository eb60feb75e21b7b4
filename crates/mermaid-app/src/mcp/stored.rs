//! Servers' secrets and sign-ins, which are kept with the providers' keys.

use std::collections::BTreeMap;
use std::io;

use mermaid_agent::Secret;
use mermaid_mcp::Credentials;
use serde_json::Value;

use crate::config::edit;
use crate::{Error, Places, secrets};

const SECRET: &str = "mcp/";
const SIGN_IN: &str = "sign-in/";

pub(super) fn key(server: &str, field: &str) -> String {
    format!("{SECRET}{server}/{field}")
}

/// Makes `fields` all that is stored for `server`.
pub(super) fn replace_secrets(
    places: &Places,
    server: &str,
    fields: &BTreeMap<String, String>,
) -> Result<(), Error> {
    if fields.is_empty() && !places.credentials().exists() {
        return Ok(());
    }
    edit::edit(&places.credentials(), |all| {
        all.retain(|name, _| !name.starts_with(&key(server, "")));
        all.extend(
            fields.iter().map(|(field, value)| (key(server, field), toml_edit::value(value))),
        );
    })
}

/// What to mask of one entry of the credentials, whether it is a server's or a provider's.
pub(crate) fn secrets_in(key: &str, value: &str) -> Vec<Secret> {
    if key.starts_with(SIGN_IN) {
        let sign_in: Value = serde_json::from_str(value).unwrap_or_default();
        let token = |name| secrets::known(name, sign_in["token_response"][name].as_str()?);
        return ["access_token", "refresh_token"].into_iter().filter_map(token).collect();
    }
    let (name, value) =
        (key.rsplit('/').next().unwrap_or(key), value.trim_start_matches("Bearer "));
    let password_in_url = secrets::in_variable("url", value);
    secrets::known(name, value).into_iter().chain(password_in_url).collect()
}

pub(super) struct SignIns(pub(super) Places);

impl Credentials for SignIns {
    fn load(&self, url: &str) -> Option<String> {
        self.0.stored_keys().ok()?.remove(&format!("{SIGN_IN}{url}"))
    }

    fn save(&self, url: &str, secret: Option<&str>) -> io::Result<()> {
        edit::set_key(&self.0.credentials(), &[&format!("{SIGN_IN}{url}")], secret)
            .map_err(io::Error::other)
    }
}
