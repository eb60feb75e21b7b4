//! Mermaid's agent loop: it asks a model, runs the tools that the model calls, and asks again.
//!
//! ```
//! use mermaid_agent::Agent;
//! # use mermaid_testkit::{Answer, ScriptedProvider};
//!
//! # #[tokio::main]
//! # async fn main() -> Result<(), Box<dyn std::error::Error>> {
//! # let provider = ScriptedProvider::new([Answer::text("4")]);
//! let agent = Agent::builder(provider).build();
//! let report = agent.run("What is 2 + 2?").await?;
//! assert_eq!(report.response, "4");
//! # Ok(())
//! # }
//! ```
//!
//! There are three ways in. [`Agent::run`] does one task. [`Agent::spawn`] gives a [`Conversation`]
//! that takes [`Op`]s and yields [`Event`]s, which is all that any frontend uses. [`reducer`] is the
//! loop itself, with no I/O, for those who bring their own runtime.

mod agent;
mod conversation;
mod host;
mod policy;
mod profile;
mod prompt;
mod protocol;
pub mod reducer;
mod report;
mod runtime;
mod secrets;
mod settings;

pub use agent::{Agent, AgentBuilder};
pub use conversation::{Conversation, Ops};
pub use host::{Briefing, Host, NamedFile, Occasion};
pub use mermaid_session::{Restoration, Restored};
pub use policy::{Mode, Permissions, Rule};
pub use profile::Profile;
pub use protocol::{
    AgentId, Approval, ApprovalId, ContextUse, Decision, Event, EventKind, Op, Prompt, Reversal,
    Status,
};
pub use report::{CallReport, Report, Tokens, Unfinished};
pub use secrets::Secret;
pub use settings::Settings;
