//! From a provider's name to its address, protocol and key.

use std::env;
use std::num::NonZeroU32;
use std::sync::Arc;

use mermaid_providers::{Compat, Endpoint, vendors};
use mermaid_tools::SearchService;

use crate::config::Config;
use crate::fact_cache::DiskCache;
use crate::{App, Error, setup};

pub(crate) const OLLAMA: &str = "ollama";

impl App {
    /// The name of every provider: the built-in ones, local ones first, then the user's own.
    pub fn providers(&self) -> Vec<String> {
        names(&self.config)
    }

    /// The user's own SearXNG, else Ollama Cloud if there is a key for it.
    pub(crate) fn search_service(&self) -> Option<SearchService> {
        match self.config.web.searxng_url.as_deref().map(str::trim) {
            None | Some("") => {
                let cloud = self.endpoint(OLLAMA).ok()?.cloud()?;
                Some(SearchService::OllamaCloud { key: cloud.api_key?, url: cloud.base_url })
            }
            Some(url) => Some(SearchService::Searxng { url: url.into() }),
        }
    }

    pub(crate) fn endpoint(&self, name: &str) -> Result<Endpoint, Error> {
        let mut endpoint = configured(name, &self.config)?;
        let key = key_of(&mut endpoint);
        if key.is_none() {
            *key = self.places.stored_keys()?.remove(name);
        }
        endpoint.facts = Some(Arc::new(DiskCache(self.places.cache.join("models"))));
        if endpoint.compat == Compat::Ollama {
            endpoint.ollama.program = setup::installed_ollama(&self.places.data);
            endpoint.ollama.log_file = Some(self.places.cache.join("ollama.log"));
        }
        Ok(endpoint)
    }
}

/// Where the key of `endpoint` goes. The built-in Ollama's is for its cloud, not for the server.
pub(crate) fn key_of(endpoint: &mut Endpoint) -> &mut Option<String> {
    if endpoint.name == OLLAMA { &mut endpoint.ollama.cloud_key } else { &mut endpoint.api_key }
}

fn names(config: &Config) -> Vec<String> {
    let is_built_in = |name: &String| vendors().iter().any(|vendor| vendor.name == name);
    let own =
        config.providers.keys().map(|name| name.to_lowercase()).filter(|name| !is_built_in(name));
    vendors().iter().map(|vendor| vendor.name.into()).chain(own).collect()
}

/// The provider as the settings and the environment describe it.
pub(crate) fn configured(name: &str, config: &Config) -> Result<Endpoint, Error> {
    let custom =
        config.providers.iter().find(|(key, _)| key.eq_ignore_ascii_case(name)).map(|it| it.1);
    let url = custom.and_then(|custom| custom.base_url.clone());
    let mut endpoint = match (Endpoint::builtin(name), custom, &url) {
        (Some(built_in), ..) => built_in,
        (None, _, Some(url)) => Endpoint::new(name, url, Compat::OpenAi),
        (None, Some(_), None) => {
            return Err(Error::config(format!("[providers.{name}]"), "it needs a `base_url`"));
        }
        (None, None, None) => {
            return Err(Error::UnknownProvider {
                name: name.into(),
                known: names(config).join(", "),
            });
        }
    };
    let ollama = &config.ollama;
    let ollama_address = match (&ollama.host, ollama.port) {
        _ if name != OLLAMA => None,
        (host, Some(port)) => {
            Some(format!("{}:{port}", host.as_deref().unwrap_or("127.0.0.1").trim_end_matches('/')))
        }
        (host, None) => host.clone(),
    };
    // The environment outranks the files.
    let url_variable = vendors().iter().find(|it| it.name == name).and_then(|it| it.url_var);
    if let Some(url) = url.or(ollama_address).filter(|_| url_variable.and_then(variable).is_none())
    {
        endpoint.move_to(&url);
    }
    if name == OLLAMA {
        endpoint.ollama.cloud_key =
            endpoint.ollama.cloud_key.or_else(|| ollama.cloud_api_key.clone());
    }
    endpoint.ollama.num_ctx = ollama.num_ctx.map(NonZeroU32::get);
    endpoint.ollama.num_gpu = ollama.num_gpu;

    let Some(custom) = custom else { return Ok(endpoint) };
    if let Some(name) = &custom.api_key_env {
        (endpoint.api_key, endpoint.key_var) = (variable(name), Some(name.clone()));
    }
    endpoint.compat = custom.compat.unwrap_or(endpoint.compat);
    endpoint.headers.extend(custom.extra_headers.clone());
    endpoint.context_window = custom.context_window.map(NonZeroU32::get);
    endpoint.vision = custom.vision;
    endpoint.guided = custom.guided;
    Ok(endpoint)
}

/// An empty variable counts as unset.
pub(crate) fn variable(name: &str) -> Option<String> {
    env::var(name).ok().map(|value| value.trim().to_owned()).filter(|value| !value.is_empty())
}
