//! A turn, summed up from its events.

use mermaid_core::{Arguments, ModelId};
use serde::Serialize;

use crate::{AgentId, Event, EventKind, Status};

/// What one turn came to. As JSON, this is what `mermaid run -f json` prints.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Report {
    /// The id of the conversation, if it is stored.
    pub session: Option<String>,
    /// The model that answered.
    pub model: Option<ModelId>,
    /// How it went.
    pub status: Status,
    /// The text of the last reply.
    pub response: String,
    /// Why, unless it is done or was interrupted.
    pub error: Option<String>,
    /// Every call that was asked for, run or not.
    pub tool_calls: Vec<CallReport>,
    /// The tokens of all its requests.
    pub usage: Tokens,
    /// What they cost, if that is known.
    pub cost_usd: Option<f64>,
}

/// One tool call in a [`Report`].
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct CallReport {
    #[serde(skip)]
    id: String,
    /// The tool.
    pub name: String,
    /// Its input, as the model gave it.
    pub arguments: Arguments,
    /// Whether it ran and succeeded.
    pub ok: bool,
}

/// The tokens in a [`Report`].
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize)]
pub struct Tokens {
    /// Sent, cached or not.
    pub input_tokens: u64,
    /// The part of the input that was read from a cache.
    pub cached_tokens: u64,
    /// Received, reasoning included.
    pub output_tokens: u64,
}

/// A turn that did not end with [`Status::Done`].
#[derive(Debug, Clone, PartialEq, thiserror::Error)]
#[error("{}", .0.error.as_deref().unwrap_or("the turn was interrupted"))]
pub struct Unfinished(pub Box<Report>);

impl Report {
    /// The report of a turn that failed before it could start.
    pub fn failed(error: impl Into<String>) -> Self {
        Self {
            session: None,
            model: None,
            status: Status::Failed,
            response: String::new(),
            error: Some(error.into()),
            tool_calls: Vec::new(),
            usage: Tokens::default(),
            cost_usd: None,
        }
    }

    /// Takes in the next event. Returns whether it ended the turn.
    pub fn observe(&mut self, event: &Event) -> bool {
        match &event.kind {
            EventKind::Usage(usage) => {
                self.usage.input_tokens += usage.input_tokens;
                self.usage.cached_tokens += usage.cached_tokens;
                self.usage.output_tokens += usage.output_tokens;
                if let Some(cost) = usage.cost_usd {
                    *self.cost_usd.get_or_insert(0.0) += cost;
                }
            }
            _ if event.agent != AgentId::MAIN => {}
            EventKind::TurnStarted { session, model } => {
                (self.session, self.model) = (session.clone(), Some(model.clone()));
            }
            EventKind::ModelReady { model, .. } => self.model = Some(model.clone()),
            EventKind::Replied { text, calls } => {
                self.response.clone_from(text);
                self.tool_calls.extend(calls.iter().cloned().map(|call| CallReport {
                    id: call.id,
                    name: call.name,
                    arguments: call.arguments,
                    ok: false,
                }));
            }
            EventKind::ToolFinished { result, .. } => {
                if let Some(call) = self.tool_calls.iter_mut().rfind(|it| it.id == result.call_id) {
                    call.ok = result.ok;
                }
            }
            EventKind::TurnEnded { status, error, .. } => {
                (self.status, self.error) = (*status, error.clone());
                return true;
            }
            _ => {}
        }
        false
    }
}

impl Default for Report {
    /// A report to fill by [`observe`](Self::observe). Until the turn ends, it says that it failed.
    fn default() -> Self {
        Self::failed("the agent stopped before the turn ended")
    }
}
