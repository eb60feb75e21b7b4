//! OpenAI Chat Completions, as the many servers that speak it really do.

mod calls;
mod reply;
mod request;

use mermaid_core::Request;
pub(crate) use request::{Function, as_data_url, as_json_text, declarations};
use reqwest::Url;

use crate::api::Api;
use crate::framing::Framing;
use crate::protocol::{Decoder, Protocol, Target};

pub(crate) struct Chat;

impl Protocol for Chat {
    fn serves_open_models(&self) -> bool {
        true
    }

    fn url(&self, api: &Api, _: &str) -> Url {
        api.url("/chat/completions")
    }

    fn encode(&self, target: &Target, request: &Request) -> serde_json::Result<Vec<u8>> {
        request::encode(target, request)
    }

    fn decoder(&self) -> (Framing, Box<dyn Decoder>) {
        (Framing::Events, Box::<reply::Reader>::default())
    }
}
