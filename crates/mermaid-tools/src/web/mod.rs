//! The `web_fetch` and `web_search` tools, which need the `web` feature.

#[cfg(feature = "web")]
mod address;
#[cfg(feature = "web")]
mod content;
#[cfg(feature = "web")]
mod fetch;
#[cfg(feature = "web")]
mod html;
#[cfg(feature = "web")]
mod http;
#[cfg(feature = "web")]
mod search;

#[cfg(feature = "web")]
pub use {fetch::WebFetch, search::WebSearch};

/// What answers `web_search`.
#[derive(Clone, PartialEq, Eq)]
pub enum SearchService {
    /// A SearXNG server that has its JSON format switched on.
    Searxng {
        /// Its base, such as `http://localhost:8888`.
        url: String,
    },
    /// Ollama's hosted search.
    OllamaCloud {
        /// The account's API key.
        key: String,
        /// Its base, such as `https://ollama.com`.
        url: String,
    },
}

/// Only the kind: the key is secret, and a URL may hold a password.
impl std::fmt::Debug for SearchService {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(match self {
            Self::Searxng { .. } => "SearXNG",
            Self::OllamaCloud { .. } => "Ollama Cloud",
        })
    }
}

/// The web tools that can work.
#[cfg(feature = "web")]
pub(crate) fn tools(
    service: Option<SearchService>,
    pdf: crate::pdf::Reader,
) -> Vec<std::sync::Arc<dyn mermaid_core::AnyTool>> {
    use std::sync::Arc;

    let fetch = WebFetch { pdf };
    match service {
        Some(service) => vec![Arc::new(WebSearch { service }), Arc::new(fetch)],
        None => vec![Arc::new(fetch::WithoutSearch(fetch))],
    }
}
