#![doc = include_str!("../README.md")]

mod agent;
mod conversation;
mod host;
mod policy;
mod profile;
mod prompt;
mod protocol;
mod recording;
pub mod reducer;
mod report;
mod runtime;
mod secrets;
mod settings;

pub use agent::{Agent, AgentBuilder};
pub use conversation::{Conversation, Ops};
pub use host::{Briefing, Host, Occasion};
pub use mermaid_core as core;
pub use mermaid_core::NamedFile;
pub use mermaid_session::{Restoration, Restored, Saved, Store};
pub use policy::{Mode, Permissions, Rule};
pub use profile::Profile;
pub use protocol::{
    AgentId, Approval, ApprovalId, ContextUse, Decision, Event, EventKind, Op, Prompt, Reversal,
    Status,
};
pub use recording::{Difference, Recording, Replay, ReplayError, ReplayStep};
pub use reducer::Invocation;
pub use report::{CallReport, Report, Tokens, Unfinished};
pub use secrets::Secret;
pub use settings::Settings;
