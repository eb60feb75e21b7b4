#![doc = include_str!("../README.md")]

mod calls;
mod commands;
mod content;
mod diff;
mod open;
mod permission;
mod prompt;
mod rpc;
mod selectors;
mod server;
mod session;
mod updates;

use std::io;
use std::path::{Path, PathBuf};

use mermaid_app::{App, Choices};
use mermaid_core::CancellationToken;

pub use rpc::MAX_LINE_BYTES;
pub use server::serve;

/// What every session starts from.
#[derive(Clone)]
pub struct Options {
    /// The model, mode and so on. Sessions are always attended, and the editor says which to resume.
    pub choices: Choices<'static>,
    /// Reads the settings for a session's folder.
    pub load: fn(&Path) -> Result<App, mermaid_app::Error>,
    /// Whose conversations are listed when the editor names no folder.
    pub folder: PathBuf,
    /// Ends the service, as the end of the input does.
    pub stop: CancellationToken,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            choices: Choices::default(),
            load: |folder| App::load(folder),
            folder: ".".into(),
            stop: CancellationToken::new(),
        }
    }
}

/// Does work that blocks, away from the other sessions.
async fn blocking<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> io::Result<T> {
    Ok(tokio::task::spawn_blocking(work).await?)
}
