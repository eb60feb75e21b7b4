#![doc = include_str!("../README.md")]
#![cfg_attr(not(feature = "mcp"), expect(dead_code, reason = "some helpers serve only `mcp`"))]

mod app;
mod commands;
pub mod config;
#[cfg_attr(not(feature = "desktop"), path = "left_out/desktop.rs")]
mod desktop;
mod dotenv;
mod endpoints;
mod error;
mod fact_cache;
mod files;
mod focus;
mod hooks;
mod host;
pub mod images;
mod keys;
mod knowledge;
mod left_out;
mod listing;
#[cfg_attr(not(feature = "mcp"), path = "left_out/mcp.rs")]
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
mod signals;
mod status;
mod strays;

pub use app::App;
pub use commands::{CommandSpec, SlashCommand};
pub use error::Error;
pub use focus::Focus;
pub use knowledge::CustomCommand;
pub use listing::Listing;
pub use mermaid_providers::ListedModel;
pub use mermaid_session::Summary;
pub use mermaid_tools::{JobInfo, Jobs, pdf};
pub use models::ModelChoice;
pub use open::{Choices, Opened, Resume};
pub use places::Places;
pub use signals::stop_requested;
pub use status::{Check, Health, Status, own_usage};
