#![doc = include_str!("../README.md")]

mod anthropic;
mod api;
mod chat;
mod driver;
mod endpoint;
mod events;
mod facts;
mod fault;
mod framing;
mod gemini;
mod guide;
mod history;
mod http;
mod key;
mod ollama;
mod protocol;
mod responses;
mod tools;
mod vendor;
mod written;

use std::sync::Arc;

pub use endpoint::{Endpoint, ListedModel, OllamaOptions};
pub use facts::FactCache;
pub use http::http_client;
use mermaid_core::{ErrorKind, ModelId, ParseError, Provider, ProviderError, text};
pub use ollama::{Ollama, is_cloud_model};
pub use protocol::Compat;
pub use vendor::{Vendor, vendors};

/// The model written `PROVIDER/NAME`, from a built-in vendor, with its key and address from the
/// environment. Nothing is contacted until it is used.
pub fn connect(model: &str) -> Result<Arc<dyn Provider>, ProviderError> {
    let unusable = |error: ParseError| ProviderError::new(ErrorKind::Config, error.0);
    let id: ModelId = model.parse().map_err(unusable)?;
    let all: Vec<_> = vendors().iter().collect();
    let vendor = text::choose("provider", &id.provider, &all, |it| it.name).map_err(unusable)?;
    Endpoint::of(vendor).connect(&id.name)
}
