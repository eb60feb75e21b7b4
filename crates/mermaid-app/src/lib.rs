//! Everything that comes from the user's disk or environment: settings, trust and first-run set-up.
//! From these it assembles the agent that every frontend runs.
//!
//! ```no_run
//! use mermaid_app::{App, Choices};
//!
//! # async fn example() -> Result<(), Box<dyn std::error::Error>> {
//! let app = App::load(".")?;
//! let mut conversation = app.open(Choices::default()).await?.conversation;
//! println!("{}", conversation.ask("What does this project do?").await?.response);
//! # Ok(())
//! # }
//! ```

mod app;
mod commands;
pub mod config;
mod desktop;
mod endpoints;
mod error;
mod fact_cache;
mod files;
mod hooks;
mod host;
pub mod images;
mod keys;
mod knowledge;
mod listing;
pub mod mcp;
pub mod mention;
mod models;
mod open;
mod places;
mod project;
mod recall;
mod scratch;
mod secrets;
pub mod setup;
mod status;

pub use app::App;
pub use commands::{CommandSpec, SlashCommand};
pub use desktop::Focus;
pub use error::Error;
pub use knowledge::CustomCommand;
pub use listing::Listing;
pub use mermaid_providers::ListedModel;
pub use mermaid_tools::commands::{JobInfo, Jobs};
pub use mermaid_tools::pdf;
pub use models::ModelChoice;
pub use open::{Choices, Opened, Resume};
pub use places::Places;
pub use recall::Listed;
pub use status::{Check, Health, Status, own_usage};
