//! The vocabulary that every part of Mermaid shares, and the two traits that plug into its loop:
//! [`Provider`] for models and [`Tool`] for what they can do. Nothing here performs I/O.
//!
//! A tool is an argument struct and one trait impl. The struct's schema and doc comments are what
//! the model sees.
//!
//! ```
//! use mermaid_core::{Intent, Output, Tool, ToolContext, ToolError, ToolSpec, async_trait};
//!
//! /// Count the words in a text.
//! #[derive(serde::Deserialize, schemars::JsonSchema)]
//! struct Args {
//!     text: String,
//! }
//!
//! struct CountWords;
//!
//! #[async_trait]
//! impl Tool for CountWords {
//!     const NAME: &str = "count_words";
//!     type Args = Args;
//!
//!     fn intent(&self, args: &Args, _: &ToolContext) -> Result<Intent, ToolError> {
//!         Ok(Intent::harmless(&args.text))
//!     }
//!
//!     async fn run(&self, args: Args, _: &ToolContext) -> Result<Output, ToolError> {
//!         Ok(Output::text(args.text.split_whitespace().count().to_string()))
//!     }
//! }
//!
//! assert_eq!(ToolSpec::of::<CountWords>().description, "Count the words in a text.");
//! ```

mod access;
mod context;
mod credentials;
mod ledger;
mod message;
mod model;
mod provider;
mod schema;
mod secret_file;
pub mod text;
mod tool;

pub use access::{Access, Confinement, Intent, Sandboxing};
pub use async_trait::async_trait;
pub use context::{OutputFile, Supervisor, ToolContext};
pub use credentials::{CREDENTIAL_PLACES, TOOL_MASK};
pub use ledger::{Change, ContentHash, Fact, Ledger, Sighting, UrlSource, Viewport};
pub use message::{Arguments, Image, Message, Note, Part, Reply, ToolCall, ToolResult};
pub use model::{ModelId, ModelInfo, ParseError, Price, ReasoningLevel, Usage};
pub use provider::{
    ErrorKind, OnProgress, Progress, Provider, ProviderError, ReplyStream, Request, Retry,
    StopReason, StreamEvent,
};
pub use schema::ToolSpec;
pub use secret_file::is_secret_file;
pub use tokio_util::sync::CancellationToken;
pub use tool::{AnyTool, Output, Tool, ToolError, Toolbox};
