//! Servers' secrets and sign-ins, which are kept with the providers' keys.

use std::collections::BTreeMap;
use std::io;

use mermaid_mcp::Credentials;

use crate::config::edit;
use crate::keys::SIGN_IN;
use crate::{Error, Places};

const SECRET: &str = "mcp/";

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
