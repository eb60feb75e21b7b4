//! [Model Context Protocol](https://modelcontextprotocol.io) servers as tools, prompts and
//! resources. What a server offers is cached, so it costs nothing until it is called.
//!
//! ```
//! use mermaid_core::{ModelInfo, Part, ToolContext};
//! use mermaid_mcp::{Mcp, Options, Server};
//! use serde_json::json;
//!
//! # #[tokio::main] async fn main() -> Result<(), Box<dyn std::error::Error>> {
//! # let mock = mermaid_testkit::McpServer::start();
//! # let url = mock.url();
//! let servers = [("demo".into(), Server::url(url))].into();
//! let mcp = Mcp::new(Options { servers, ..Options::default() });
//! mcp.restart("demo").await?; // With no cache, `tools` alone would wait just two seconds.
//!
//! let tools = mcp.tools(&ModelInfo::new(128_000)).await;
//! let echo = tools.iter().find(|it| it.spec().name == "mcp__demo__echo").ok_or("no echo")?;
//! let output = echo.call(&json!({"text": "hi"}), &ToolContext::new(".")).await?;
//! assert_eq!(Part::join_text(&output.parts), r#"echo {"text":"hi"}"#);
//! # Ok(()) }
//! ```

pub mod catalogue;
mod connection;
mod content;
mod error;
mod finder;
mod handle;
mod known;
mod listing;
mod names;
mod oauth;
mod options;
mod process;
mod prompt;
mod redirect;
mod remote;
mod schema;
mod secrets;
mod session;
mod slot;
mod status;
mod tool;

use std::sync::{Mutex, MutexGuard, PoisonError};

pub use error::Error;
pub use finder::inner_arguments;
pub use handle::{Mcp, Resource};
pub use oauth::{Credentials, SignIn};
pub use options::{Options, Server, Timeouts};
pub use prompt::{Prompt, PromptArgument};
pub use status::{State, Status};

/// Nothing here is left half changed by a panic, so a poisoned lock is as good as any.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
