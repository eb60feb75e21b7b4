#![doc = include_str!("../README.md")]

mod access;
mod context;
mod credentials;
pub mod diff;
mod ledger;
mod message;
mod model;
mod named_file;
mod provider;
mod schema;
mod secret_file;
mod secret_variable;
pub mod text;
mod tool;

pub use access::{Access, Confinement, Intent, Sandboxing};
pub use async_trait::async_trait;
pub use context::{OutputFile, Supervisor, ToolContext};
pub use credentials::{CREDENTIAL_PLACES, TOOL_MASK};
pub use ledger::{Change, ContentHash, DRAFT_PREFIX, Fact, Ledger, Sighting, UrlSource, Viewport};
pub use message::{Arguments, Image, Message, Note, Part, Reply, ToolCall, ToolResult};
pub use model::{ModelId, ModelInfo, ParseError, Price, ReasoningLevel, Usage};
pub use named_file::NamedFile;
pub use provider::{
    ErrorKind, OnProgress, Progress, Provider, ProviderError, ReplyStream, Request, Retry,
    StopReason, StreamEvent,
};
pub use schema::ToolSpec;
pub use secret_file::is_secret_file;
pub use secret_variable::{is_secret_name, password_in_url};
pub use tokio_util::sync::CancellationToken;
pub use tool::{AnyTool, Output, Tool, ToolError, Toolbox};
