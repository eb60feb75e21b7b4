//! What a wire protocol must supply, and the list of them.

use std::str::FromStr;

use async_trait::async_trait;
use bytes::Bytes;
use futures_util::{StreamExt, TryStreamExt, stream};
use mermaid_core::{
    ModelId, ModelInfo, OnProgress, ParseError, ReasoningLevel, ReplyStream, Request, text,
};
use reqwest::Url;
use serde::Deserialize;

use crate::api::Api;
use crate::events::Events;
use crate::facts::{Description, Sampling, Style};
use crate::fault::Fault;
use crate::framing::Framing;
use crate::guide::Steering;
use crate::tools::Declaration;
use crate::{ListedModel, anthropic, chat, driver, facts, gemini, ollama, responses};

/// A wire protocol, by the name that settings give it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(try_from = "String")]
#[non_exhaustive]
pub enum Compat {
    /// OpenAI Chat Completions, with no standard way to set reasoning.
    OpenAi,
    /// Chat Completions with `reasoning_effort`.
    OpenAiEffort,
    /// Chat Completions with OpenRouter's `reasoning` object.
    OpenRouter,
    /// OpenAI Responses.
    OpenAiResponses,
    /// Anthropic Messages.
    Anthropic,
    /// Gemini's `generateContent`.
    Gemini,
    /// Ollama's native API.
    Ollama,
}

impl Compat {
    /// Every protocol.
    pub const ALL: &[Self] = &[
        Self::OpenAi,
        Self::OpenAiEffort,
        Self::OpenRouter,
        Self::OpenAiResponses,
        Self::Anthropic,
        Self::Gemini,
        Self::Ollama,
    ];

    /// The name that users type.
    pub fn name(self) -> &'static str {
        match self {
            Self::OpenAi => "openai",
            Self::OpenAiEffort => "openai-effort",
            Self::OpenRouter => "openrouter",
            Self::OpenAiResponses => "openai-responses",
            Self::Anthropic => "anthropic",
            Self::Gemini => "gemini",
            Self::Ollama => "ollama",
        }
    }

    pub(crate) fn protocol(self) -> &'static dyn Protocol {
        match self {
            Self::OpenAi | Self::OpenAiEffort | Self::OpenRouter => &chat::Chat,
            Self::OpenAiResponses => &responses::Responses,
            Self::Anthropic => &anthropic::Messages,
            Self::Gemini => &gemini::GenerateContent,
            Self::Ollama => &ollama::Native,
        }
    }

    /// Reads a recorded response body as if it had arrived in these `chunks`.
    pub fn decode(self, chunks: Vec<Vec<u8>>) -> ReplyStream {
        let body = stream::iter(chunks).map(|chunk| Ok(Bytes::from(chunk))).boxed();
        driver::decode(self.protocol(), body).map_err(Fault::in_recording).boxed()
    }
}

impl FromStr for Compat {
    type Err = ParseError;

    fn from_str(text: &str) -> Result<Self, ParseError> {
        text::choose("protocol", text, Self::ALL, Self::name)
    }
}

impl TryFrom<String> for Compat {
    type Error = ParseError;

    fn try_from(text: String) -> Result<Self, ParseError> {
        text.parse()
    }
}

/// The part of a provider that differs between protocols. It holds no state.
#[async_trait]
pub(crate) trait Protocol: Sync {
    /// The headers of every request.
    fn headers(&self, key: Option<&str>) -> Vec<(&'static str, String)> {
        Vec::from_iter(key.map(bearer))
    }

    /// The last part of the base URL's path, if by custom the address is given without it.
    fn version(&self) -> Option<&'static str> {
        None
    }

    /// The models that can hold a conversation.
    async fn list(&self, api: &Api) -> Result<Vec<ListedModel>, Fault> {
        facts::list(api).await
    }

    /// Gets `model` ready and finds out what it can do.
    async fn describe(
        &self,
        api: &Api,
        model: &str,
        _: &OnProgress<'_>,
    ) -> Result<Description, Fault> {
        facts::describe(api, model).await
    }

    /// Whether its servers read calls out of a model's text, and so may miss some, and can hold
    /// that text to a schema.
    fn serves_open_models(&self) -> bool {
        false
    }

    /// Where the request for a reply goes.
    fn url(&self, api: &Api, model: &str) -> Url;

    /// The body of that request.
    fn encode(&self, target: &Target, request: &Request) -> serde_json::Result<Vec<u8>>;

    /// How a reply is divided, and a reader for its frames.
    fn decoder(&self) -> (Framing, Box<dyn Decoder>);
}

pub(crate) fn bearer(key: &str) -> (&'static str, String) {
    ("authorization", format!("Bearer {key}"))
}

/// Reads one reply.
pub(crate) trait Decoder: Send {
    /// Reads the next frame.
    fn frame(&mut self, frame: &str, events: &mut Events) -> Result<(), Fault>;

    /// Gives up what was being gathered, once the reply is known to be whole.
    fn finish(&mut self, _: &mut Events) {}
}

/// The model that a request is written for.
pub(crate) struct Target<'a> {
    pub api: &'a Api,
    pub id: &'a ModelId,
    pub info: &'a ModelInfo,
    pub style: Style,
    /// Set for a request in a guided dialogue.
    pub steering: Option<&'a Steering>,
}

impl Target<'_> {
    /// The level to send, if one was asked for and the model takes any.
    pub(crate) fn reasoning(&self, request: &Request) -> Option<ReasoningLevel> {
        self.info.nearest_reasoning(request.reasoning?)
    }

    /// Whether the model is known to reason over this request.
    pub(crate) fn reasons(&self, request: &Request) -> bool {
        self.reasoning(request).map_or(self.style.reasons_unasked, |it| it != ReasoningLevel::None)
    }

    /// The temperature that was asked for, unless the model would refuse it.
    pub(crate) fn temperature(&self, request: &Request) -> Option<f64> {
        request.temperature.filter(|_| match self.style.sampling {
            Sampling::Always => true,
            Sampling::WithoutReasoning => !self.reasons(request),
            Sampling::Never => false,
        })
    }

    /// The output limit that was asked for, within the model's own.
    pub(crate) fn max_tokens(&self, request: &Request) -> Option<u32> {
        request.max_tokens.map(|it| it.min(self.info.max_output.unwrap_or(it)))
    }

    /// The schema that the reply must fit.
    pub(crate) fn schema(&self) -> Option<&serde_json::Value> {
        self.steering?.schema.as_ref()
    }

    /// The tools on offer, if the model can call any.
    pub(crate) fn tools<'a>(&self, request: &'a Request) -> impl Iterator<Item = Declaration<'a>> {
        request.tools.iter().filter(|_| self.info.tools).map(Declaration::from)
    }
}
