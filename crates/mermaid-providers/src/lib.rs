//! Streaming clients for local and hosted language models, each a [`Provider`].
//!
//! ```
//! use futures_util::TryStreamExt;
//! use mermaid_core::{Message, Request, StreamEvent};
//! use mermaid_providers::{Compat, Endpoint};
//!
//! # #[tokio::main]
//! # async fn main() -> Result<(), mermaid_core::ProviderError> {
//! # let server = mermaid_testkit::ModelServer::start([mermaid_testkit::Answer::text("Hello.")]);
//! # let url = format!("{}/v1", server.url());
//! // For a built-in vendor, `mermaid_providers::connect("ollama/qwen3-coder:30b")` is enough.
//! let provider = Endpoint::new("mine", &url, Compat::OpenAi).connect("m")?;
//! let request = Request { messages: vec![Message::user("Hi").into()], ..Request::default() };
//!
//! let mut answer = String::new();
//! let mut reply = provider.stream(request);
//! while let Some(event) = reply.try_next().await? {
//!     match event {
//!         StreamEvent::Text(text) => answer += &text,
//!         StreamEvent::Retry(_) => answer.clear(),
//!         _ => {}
//!     }
//! }
//! assert_eq!(answer, "Hello.");
//! # Ok(())
//! # }
//! ```
//!
//! A vendor is one row of [`vendors`]. A wire protocol is one module, named by a [`Compat`], that
//! writes requests and reads frames. Connections, framing, retries, errors and fitting the history
//! to a model are shared by all of them.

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
pub use ollama::{Ollama, is_cloud_model, ollama_url};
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
