//! A turn, summed up from its events.

use std::fmt;

use mermaid_core::{Arguments, ErrorKind, ModelId, text};
use serde::Serialize;

use crate::{AgentId, Event, EventKind, Status};

/// What one turn came to. It displays as its response, made safe for a terminal. As JSON, it is
/// what `mermaid run -f json` prints.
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
    /// Set if it is the model that could not be used.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error_kind: Option<ErrorKind>,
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
#[non_exhaustive]
pub struct Tokens {
    /// Sent, cached or not.
    pub input_tokens: u64,
    /// The part of the input that was read from a cache.
    pub cached_tokens: u64,
    /// Received, reasoning included.
    pub output_tokens: u64,
}

/// A turn that did not end with [`Status::Done`].
#[derive(Clone, PartialEq, thiserror::Error)]
#[error("{}", text::printable(report.error.as_deref().unwrap_or("the turn was interrupted")))]
pub struct Unfinished {
    /// Why, and what it had done by then.
    pub report: Box<Report>,
}

/// Short, since this is what a `main` that returns it prints.
impl fmt::Debug for Unfinished {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?}: {self}", self.report.status)
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&text::printable(&self.response))
    }
}

impl Report {
    /// The report of a turn that failed before it could start.
    pub fn failed(error: impl Into<String>) -> Self {
        Self {
            session: None,
            model: None,
            status: Status::Failed,
            response: String::new(),
            error: Some(error.into()),
            error_kind: None,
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
            EventKind::TurnEnded { status, error, error_kind, .. } => {
                (self.status, self.error, self.error_kind) = (*status, error.clone(), *error_kind);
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
