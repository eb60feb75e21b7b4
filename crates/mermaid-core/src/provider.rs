//! The door to a model.

use std::sync::Arc;

use async_trait::async_trait;
use futures_util::stream::BoxStream;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{Message, ModelId, ModelInfo, ReasoningLevel, ToolCall, ToolSpec, Usage};

/// One model, and the way to reach it. Any number of conversations may share one.
#[async_trait]
pub trait Provider: Send + Sync {
    /// The model that answers.
    fn model(&self) -> &ModelId;

    /// Gets the model ready and says what it can do. This is where a local server is started and a
    /// missing model is fetched. It is called before every turn, so a success should be remembered.
    async fn prepare(&self, on_progress: &OnProgress<'_>) -> Result<ModelInfo, ProviderError>;

    /// Whether the model is on the user's own server and ready to load, so that a request which
    /// only warms its cache costs nothing and fetches nothing.
    async fn is_at_hand(&self) -> bool {
        false
    }

    /// Asks for one reply. The stream closes with [`StreamEvent::End`] or with an error, and
    /// dropping it cancels the request.
    fn stream(&self, request: Request) -> ReplyStream;
}

/// A reply as it arrives.
pub type ReplyStream = BoxStream<'static, Result<StreamEvent, ProviderError>>;

/// Hears how a long step is going.
pub type OnProgress<'a> = dyn Fn(Progress) + Send + Sync + 'a;

/// How far a long step, such as a download, has come.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Progress {
    /// What is happening, such as `Pulling qwen3:8b`.
    pub activity: String,
    /// Bytes done and bytes in all, where the step has a size.
    pub bytes: Option<(u64, u64)>,
}

impl Progress {
    /// A step that has no size.
    pub fn step(activity: impl Into<String>) -> Self {
        Self { activity: activity.into(), bytes: None }
    }
}

/// Everything that a model is given. It is cheap to clone: the history is shared.
#[derive(Debug, Clone, Default, PartialEq, Serialize)]
pub struct Request {
    /// The system prompt.
    pub system: Arc<str>,
    /// The tools on offer.
    pub tools: Arc<[ToolSpec]>,
    /// The conversation so far, whichever models wrote it. The provider adapts it to its own rules.
    pub messages: Vec<Arc<Message>>,
    /// The reply is to be words and no call, as for a summary. The tools stay, for the cache's sake.
    pub text_only: bool,
    /// How hard to think. Unset leaves it to the model.
    pub reasoning: Option<ReasoningLevel>,
    /// Unset leaves it to the model.
    pub temperature: Option<f64>,
    /// The longest reply. Unset leaves it to the model.
    pub max_tokens: Option<u32>,
    /// The same for every request of a conversation, so that a provider can route it to its cache.
    pub cache_key: Option<String>,
}

impl Request {
    /// One message from the user, with no system prompt or tools.
    pub fn user(text: impl Into<String>) -> Self {
        Self { messages: vec![Message::user(text).into()], ..Self::default() }
    }
}

/// One piece of a reply.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum StreamEvent {
    /// More of the answer.
    Text(String),
    /// More of the reasoning.
    Reasoning(String),
    /// A whole tool call.
    Call(ToolCall),
    /// The reply's [`native`](crate::Reply::native) form. The last one counts.
    Native(Value),
    /// What the request has used so far. The last one counts.
    Usage(Usage),
    /// The attempt failed and will be made again. Whatever came before is void.
    Retry(Retry),
    /// The reply is complete.
    End(StopReason),
}

/// A wait before the next attempt at a request.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Retry {
    /// What went wrong.
    pub reason: String,
    /// The number of the attempt to come, from 2.
    pub attempt: u32,
    /// How long until then.
    pub wait_ms: u64,
}

/// Why a model stopped writing.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum StopReason {
    /// It had said all that it wanted, or wants the results of its calls.
    Done,
    /// It ran into the output limit or the end of the window.
    Length,
    /// It, or a filter in front of it, declined to go on.
    Refusal,
}

/// Why a model could not be used.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, thiserror::Error)]
#[error("{message}")]
pub struct ProviderError {
    /// What a program can act on.
    pub kind: ErrorKind,
    /// One line for a person: the cause, then the fix.
    pub message: String,
}

impl ProviderError {
    /// An error of this `kind`.
    pub fn new(kind: ErrorKind, message: impl Into<String>) -> Self {
        Self { kind, message: message.into() }
    }
}

/// The kinds of [`ProviderError`].
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum ErrorKind {
    /// The provider is unknown, or its address or headers cannot be used.
    Config,
    /// The key is missing or was not accepted.
    Auth,
    /// The credit or the quota is used up.
    Quota,
    /// Too many requests, and waiting a little did not help.
    RateLimit,
    /// The provider has no such model.
    UnknownModel,
    /// No connection could be made.
    Unreachable,
    /// The server failed, or its reply was cut short or made no sense.
    Server,
    /// The request does not fit the model's window.
    Overflow,
    /// An image in the request was not accepted.
    ImageRejected,
    /// Replayed reasoning was not accepted.
    ReasoningRejected,
    /// The model wrote a tool call that the server could not read. It may do better if told.
    MalformedCall,
    /// The request was turned down for another reason.
    Rejected,
}
