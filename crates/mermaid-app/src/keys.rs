//! Providers' keys: checking them, storing them, and knowing them when they turn up.

use std::collections::BTreeMap;
use std::path::PathBuf;

use mermaid_agent::Secret;
use mermaid_providers::vendors;
use serde_json::Value;

use crate::config::edit;
use crate::config::layers::explain;
use crate::endpoints::{configured, key_of, variable};
use crate::{App, Error, Places, files, secrets};

/// What the name of an MCP server's stored sign-in begins with.
pub(crate) const SIGN_IN: &str = "sign-in/";

impl App {
    /// Checks `key` with the provider and, if it is accepted, stores it where only the user can
    /// read it. For `ollama` it is the key to Ollama Cloud. Returns whether the environment or the
    /// config has another key, which outranks this one.
    pub async fn login(&self, provider: &str, key: &str) -> Result<bool, Error> {
        let (provider, key) = (provider.to_lowercase(), key.trim());
        let mut endpoint = configured(&provider, &self.config)?;
        if key.is_empty() || !key.chars().all(|it| it.is_ascii_graphic()) {
            return Err(Error::config(
                provider,
                "that is not a key: paste just the key, which is one word",
            ));
        }
        let other = key_of(&mut endpoint).replace(key.into());
        endpoint.check_key().await?;
        edit::set_key(&self.places.credentials(), &[&provider], Some(key))?;
        Ok(other.is_some_and(|other| other != key))
    }

    /// The variables that hold providers' keys.
    pub(crate) fn key_variables(&self) -> Vec<String> {
        let built_in = vendors().iter().flat_map(|vendor| vendor.key_vars).map(|it| it.to_string());
        built_in
            .chain(self.config.providers.values().filter_map(|it| it.api_key_env.clone()))
            .collect()
    }

    /// Every key that Mermaid could send.
    pub(crate) fn keys(&self) -> Vec<Secret> {
        let in_variables =
            self.key_variables().into_iter().filter_map(|name| Some((variable(&name)?, name)));
        let stored = self.places.stored_keys().unwrap_or_default();
        let stored = stored.iter().flat_map(|(name, value)| secrets_in(name, value));
        let cloud =
            self.config.ollama.cloud_api_key.clone().map(|key| (key, "cloud_api_key".into()));
        let keys = in_variables
            .chain(cloud)
            .filter_map(|(key, name)| secrets::known(&name, &key))
            .chain(stored);
        let headers = self.config.providers.values().flat_map(|provider| &provider.extra_headers);
        let servers =
            self.config.mcp_servers.values().flat_map(|it| it.env.iter().chain(&it.headers));
        let headers = headers.chain(servers.filter(|(_, value)| !value.contains("${")));
        let search = self.config.web.searxng_url.iter();
        let keys = keys.chain(search.flat_map(|url| secrets::in_variable("searxng_url", url)));
        keys.chain(headers.flat_map(|(name, value)| {
            secrets::in_variable(name, value.trim_start_matches("Bearer "))
        }))
        .collect()
    }
}

/// What to mask of one entry of the credentials, whether it is a server's or a provider's.
fn secrets_in(key: &str, value: &str) -> Vec<Secret> {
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

impl Places {
    /// Apart from the config, which people share and keep in repositories.
    pub(crate) fn credentials(&self) -> PathBuf {
        self.data.join("credentials.toml")
    }

    pub(crate) fn stored_keys(&self) -> Result<BTreeMap<String, String>, Error> {
        let path = self.credentials();
        let text = files::read(&path)?.unwrap_or_default();
        toml::from_str(&text).map_err(|error| explain(&path, &text, error.span(), error.message()))
    }
}
