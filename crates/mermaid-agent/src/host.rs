//! What the loop needs from the program around it.

use std::path::PathBuf;
use std::sync::Arc;

use async_trait::async_trait;
use futures_util::future::BoxFuture;
use mermaid_core::{
    AnyTool, ErrorKind, Intent, ModelId, ModelInfo, NamedFile, Note, Provider, ProviderError,
    ToolContext,
};

use crate::reducer::Invocation;
use crate::{Profile, Prompt, Rule, Secret};

/// The program that an agent lives in. Every method has a default that does nothing, and every
/// answer reaches the reducer as a message.
#[async_trait]
pub trait Host: Send + Sync {
    /// The provider of a model that [`Op::SetModel`](crate::Op::SetModel) or a [`Profile`] named.
    async fn provider(&self, model: &ModelId) -> Result<Arc<dyn Provider>, ProviderError> {
        let message = format!("cannot switch to {model}: this agent has only one model");
        Err(ProviderError::new(ErrorKind::Config, message))
    }

    /// The named agents there are now. This is asked before each turn.
    async fn agents(&self) -> Vec<Profile> {
        Profile::built_in()
    }

    /// What the model should know. This is asked before each turn, a subagent's too.
    async fn briefing(&self, _occasion: Occasion<'_>) -> Briefing {
        Briefing::default()
    }

    /// Tools besides the agent's own. This is asked before each turn, and a change takes effect
    /// with the next epoch.
    async fn tools(&self, _model: &ModelInfo) -> Vec<Arc<dyn AnyTool>> {
        Vec::new()
    }

    /// The files that `prompt` names. Those that fit and may be read unasked go with it.
    async fn named_files(&self, _prompt: &Prompt) -> Vec<NamedFile> {
        Vec::new()
    }

    /// Values that must reach neither the model nor the log. This is asked before each prompt and
    /// after each call, and a value that was once secret stays so.
    async fn secrets(&self) -> Vec<Secret> {
        Vec::new()
    }

    /// Has the last word on a call that the policy allowed. An error refuses it, and the model
    /// reads why.
    async fn before_tool(
        &self,
        _call: &Invocation,
        _intent: &Intent,
        _context: &ToolContext,
    ) -> Result<(), String> {
        Ok(())
    }

    /// Follows a call that wrote the files at these real paths. The model reads the answer.
    async fn after_edit(&self, _files: &[PathBuf], _context: &ToolContext) -> Option<String> {
        None
    }

    /// Keeps rules that the user allowed always, for later conversations.
    async fn remember(&self, _rules: &[Rule]) -> Result<(), String> {
        Ok(())
    }
}

/// The turn that a [`Briefing`] is for.
#[derive(Debug, Clone, Copy)]
#[non_exhaustive]
pub struct Occasion<'a> {
    /// The model that will read it.
    pub model: &'a ModelInfo,
    /// Whether the conversation begins with this turn.
    pub is_first: bool,
    /// See [`ToolContext::unreadable`].
    pub unreadable: &'a [String],
}

/// What is true at the start of a turn. The model is told only what has changed since the last
/// note on the same topic.
#[derive(Default)]
pub struct Briefing {
    /// What belongs in the system prompt, such as the project's instructions. Within an epoch, a
    /// change goes as a note.
    pub standing: Vec<Note>,
    /// What goes with the prompt, such as the date.
    pub notes: Vec<Note>,
    /// Notes that take time to work out. Each goes with the first request that it is ready for,
    /// and the turn waits 70 ms for them.
    pub slow_notes: Vec<BoxFuture<'static, Option<Note>>>,
    /// Like those, but the turn does not wait for them, and they end with it.
    pub late_notes: Vec<BoxFuture<'static, Option<Note>>>,
    /// What the user should know. A conversation shows each one once.
    pub notices: Vec<String>,
}

pub(crate) struct NoHost;

impl Host for NoHost {}
