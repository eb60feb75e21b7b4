//! The `web_fetch` and `web_search` tools.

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
