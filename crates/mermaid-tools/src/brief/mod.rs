//! What a model should know of a project before it begins.
//!
//! Before each turn, a host makes a [`Request`] and hands the futures of [`notes`] and
//! [`late_notes`] to its loop. It asks [`named_files`] about each prompt.

mod git;
mod named;

use std::path::PathBuf;
use std::pin::Pin;

use mermaid_core::{CancellationToken, Note};
pub use named::{NamedFile, named_files};

/// A note that is being worked out. Nothing happens until it is polled, and dropping it stops it.
pub type SlowNote = Pin<Box<dyn Future<Output = Option<Note>> + Send>>;

/// Which project to describe, and to whom.
#[derive(Debug, Clone)]
pub struct Request {
    /// The real path of the working folder.
    pub folder: PathBuf,
    /// The real path of the project: the working folder or one above it.
    pub project: PathBuf,
    /// The model's context window, in tokens.
    pub window: u32,
    /// The most files to name, where 0 means no list. Unset, only the window limits them.
    pub max_files: Option<usize>,
    /// See [`ToolContext::unreadable`](mermaid_core::ToolContext::unreadable).
    pub unreadable: Vec<String>,
    /// Whether the conversation begins with this turn.
    pub is_first: bool,
}

/// The notes that are worth a short wait: the kind of project, its branch and its files. They
/// start no process, and there are none after the first turn.
pub fn notes(request: Request) -> Vec<SlowNote> {
    if !request.is_first {
        return Vec::new();
    }
    vec![Box::pin(in_background(move |_| Some(Note::new("project", git::branch(&request)?))))]
}

/// The notes that no request should wait for, since they run `git`: what is uncommitted, and the
/// latest commits. Ask before each turn, and send them with the first request they are ready for.
pub fn late_notes(_request: Request) -> Vec<SlowNote> {
    Vec::new()
}

/// Does `work` on a thread that may block. Dropping the future cancels the token that it gets.
async fn in_background<T: Send + 'static>(
    work: impl FnOnce(&CancellationToken) -> Option<T> + Send + 'static,
) -> Option<T> {
    let cancel = CancellationToken::new();
    let _cancel_on_drop = cancel.clone().drop_guard();
    tokio::task::spawn_blocking(move || work(&cancel)).await.ok()?
}
