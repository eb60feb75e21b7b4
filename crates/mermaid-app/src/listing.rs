//! The models of every usable provider.

use futures_util::stream::FuturesUnordered;
use futures_util::{Stream, StreamExt};
use mermaid_core::{ErrorKind, ProviderError};
use mermaid_providers::{Endpoint, ListedModel, Ollama};

use crate::App;
use crate::endpoints::OLLAMA;

/// What one provider offers.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Listing {
    /// Its name.
    pub provider: String,
    /// Its models, or why it did not say.
    pub models: Result<Vec<ListedModel>, ProviderError>,
}

impl App {
    /// Asks all providers at once, and gives each answer as it comes.
    pub fn listings(&self) -> impl Stream<Item = Listing> {
        let asked: FuturesUnordered<_> =
            self.providers().into_iter().map(|name| self.listing(name)).collect();
        asked.filter_map(std::future::ready)
    }

    /// All the [`listings`](Self::listings), local providers first.
    pub async fn list(&self) -> Vec<Listing> {
        let (mut all, order) = (self.listings().collect::<Vec<_>>().await, self.providers());
        all.sort_by_key(|listing| order.iter().position(|name| *name == listing.provider));
        all
    }

    async fn listing(&self, provider: String) -> Option<Listing> {
        let endpoint = match self.endpoint(&provider) {
            Ok(endpoint) => Some(endpoint).filter(Endpoint::is_usable)?,
            Err(error) => return Some(Listing { provider, models: Err(error.of_provider()) }),
        };
        let own = async {
            if provider == OLLAMA {
                Ollama::new(&endpoint)?.start(&|_| {}).await?;
            }
            endpoint.models().await
        };
        let in_cloud = async { endpoint.cloud()?.models().await.ok() };
        let models = match tokio::join!(own, in_cloud) {
            (own, Some(in_cloud)) => Ok([own.unwrap_or_default(), in_cloud].concat()),
            (Err(error), None)
                if error.kind == ErrorKind::Unreachable && self.is_only_a_guess(&provider) =>
            {
                return None;
            }
            (own, None) => own,
        };
        Some(Listing { provider, models })
    }

    /// Whether this is one of the local servers that are looked for though nobody mentioned them.
    pub(crate) fn is_only_a_guess(&self, provider: &str) -> bool {
        let is_local =
            mermaid_providers::vendors().iter().any(|it| it.name == provider && it.local);
        is_local && provider != OLLAMA && !self.config.providers.contains_key(provider)
    }
}
