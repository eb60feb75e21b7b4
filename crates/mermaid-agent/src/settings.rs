//! The choices that shape a turn.

use mermaid_core::ReasoningLevel;
use serde::{Deserialize, Serialize};

/// How the loop runs. The default sets no limits and leaves everything to the model.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Settings {
    /// The name of the [`Profile`](crate::Profile) to begin with. Unset is `build`, or the one
    /// that a resumed conversation had.
    pub agent: Option<String>,
    /// A line of shell that must pass before a turn is done. The model gets its failures, up to
    /// five tries. A read-only turn is not checked.
    pub check: Option<String>,
    /// Pass over the check when the turn has neither changed a file nor run a command.
    pub check_only_after_changes: bool,
    /// How hard the model should think.
    pub reasoning: Option<ReasoningLevel>,
    /// The sampling temperature. Many current models reject one.
    pub temperature: Option<f64>,
    /// The longest reply, in tokens. A low cap cuts file writes short.
    pub max_tokens: Option<u32>,
    /// Use no more of the model's window than this.
    pub max_context_tokens: Option<u32>,
    /// The most requests in one turn.
    pub max_steps: Option<u32>,
    /// End a turn once it has cost this many dollars.
    pub max_cost_usd: Option<f64>,
    /// Run no tool: end the turn at the first reply that asks for one.
    pub no_execute: bool,
    /// Somebody will answer approvals. Otherwise each is refused at once.
    pub attended: bool,
}
