//! Ollama's native API.

mod address;
mod cloud;
mod codec;
mod models;
mod server;
mod start;
mod window;

pub(crate) use address::ollama_url;
use async_trait::async_trait;
pub(crate) use cloud::CLOUD_HOST;
pub use cloud::is_cloud_model;
use mermaid_core::{OnProgress, Request};
pub(crate) use models::is_installed;
use reqwest::Url;
pub use server::Ollama;

use crate::ListedModel;
use crate::api::Api;
use crate::facts::Description;
use crate::fault::Fault;
use crate::framing::Framing;
use crate::protocol::{Decoder, Protocol, Target};

pub(crate) struct Native;

#[async_trait]
impl Protocol for Native {
    async fn list(&self, api: &Api) -> Result<Vec<ListedModel>, Fault> {
        models::list(api).await
    }

    async fn describe(
        &self,
        api: &Api,
        model: &str,
        on_progress: &OnProgress<'_>,
    ) -> Result<Description, Fault> {
        models::ready(api, model, on_progress).await
    }

    fn serves_open_models(&self) -> bool {
        true
    }

    fn url(&self, api: &Api, _: &str) -> Url {
        api.url("/api/chat")
    }

    fn encode(&self, target: &Target, request: &Request) -> serde_json::Result<Vec<u8>> {
        codec::encode(target, request)
    }

    fn decoder(&self) -> (Framing, Box<dyn Decoder>) {
        (Framing::Lines, Box::new(codec::Reader))
    }
}
