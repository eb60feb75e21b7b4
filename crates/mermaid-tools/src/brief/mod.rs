//! What a model should know of a project before it begins.
//!
//! Before each turn, a host makes a [`Request`] and hands the futures of [`notes`] and
//! [`late_notes`] to its loop. It asks [`named_files`] about each prompt.

mod git;
mod kinds;
mod list;
mod named;
mod survey;

use std::fs;
use std::path::{MAIN_SEPARATOR, Path, PathBuf};
use std::pin::Pin;
use std::sync::Arc;
use std::time::Duration;

use globset::GlobSet;
use mermaid_core::text::one_line;
use mermaid_core::{CancellationToken, ModelInfo, Note, is_secret_file};
pub use named::named_files;
use survey::Survey;
use tokio::sync::Mutex;

use crate::walk::unreadable;

/// Lets the first request get out before git competes with it.
const HEAD_START: Duration = Duration::from_millis(20);
const MAX_BYTES: usize = 4096;
const MAX_READ_BYTES: u64 = 256 * 1024;

/// A note that is being worked out. Nothing happens until it is polled, and dropping it stops it.
pub type SlowNote = Pin<Box<dyn Future<Output = Option<Note>> + Send>>;

/// Which project to describe, and to whom.
#[derive(Debug, Clone)]
#[non_exhaustive]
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

impl Request {
    /// For the first turn, with no file left out. Both paths must be real ones, as a
    /// [`Toolbox`](mermaid_core::Toolbox) has them.
    pub fn new(folder: impl Into<PathBuf>, project: impl Into<PathBuf>, window: u32) -> Self {
        let (folder, project) = (folder.into(), project.into());
        Self { folder, project, window, max_files: None, unreadable: Vec::new(), is_first: true }
    }
}

/// The notes that are worth a short wait: the kind of project, its branch and its files. They
/// start no process, and there are none after the first turn.
pub fn notes(request: Request) -> Vec<SlowNote> {
    if !request.is_first {
        return Vec::new();
    }
    vec![Box::pin(in_background(move |cancel| {
        let text = View::new(request)?.describe(cancel);
        (!text.is_empty()).then(|| Note::new("project", text))
    }))]
}

/// The notes that no request should wait for, since they run `git`: what is uncommitted, and the
/// latest commits. Ask before each turn, and send them with the first request they are ready for.
///
/// That `git` is not sandboxed, so do not ask once a sandboxed command may be running: it could
/// add a filter to the repository's settings just after they were checked.
pub fn late_notes(request: Request) -> Vec<SlowNote> {
    if request.has_small_window() || !request.project.join(".git").exists() {
        return Vec::new();
    }
    // One at a time, since each `git` takes more memory than all of Mermaid's own data.
    let turn = Arc::new(Mutex::new(()));
    let notes: [SlowNote; 2] =
        [Box::pin(git::status(request.clone())), Box::pin(git::commits(request))];
    let in_turn = |note: SlowNote| -> SlowNote {
        let turn = turn.clone();
        Box::pin(async move {
            tokio::time::sleep(HEAD_START).await;
            let _turn = turn.lock().await;
            note.await
        })
    };
    notes.map(in_turn).into()
}

impl Request {
    fn has_small_window(&self) -> bool {
        ModelInfo::new(self.window).has_small_window()
    }

    /// A thirty-second of the window, at four bytes to a token.
    fn room(&self) -> usize {
        (self.window as usize / 8).min(MAX_BYTES)
    }
}

/// The project, less what the model may not see.
struct View {
    request: Request,
    unreadable: GlobSet,
}

impl View {
    fn new(request: Request) -> Option<Self> {
        Some(Self { unreadable: unreadable(&request.unreadable).ok()?, request })
    }

    fn describe(&self, cancel: &CancellationToken) -> String {
        let Request { folder, project, max_files, .. } = &self.request;
        let (room, max_files) = (self.request.room(), max_files.unwrap_or(usize::MAX));
        let survey =
            || if max_files > 0 { survey::survey(self, cancel) } else { Survey::default() };
        // The smallest models take anything more for a part of their task.
        if self.request.has_small_window() {
            return list::bare(&survey(), max_files, room / 2);
        }
        let mut lines = kinds::describe(self, folder);
        if folder != project {
            lines.push(format!("The project's root is {}", self.shown(project)));
            lines.extend(kinds::describe(self, project));
        }
        let mut lines = fitting(lines, room / 3);
        lines.extend(git::branch(project).map(|branch| format!("Git branch: {branch}")));
        let used: usize = lines.iter().map(|line| line.len() + 1).sum();
        lines.extend(list::by_folder(&survey(), max_files, room.saturating_sub(used)));
        lines.join("\n")
    }

    fn hides(&self, path: &Path) -> bool {
        is_secret_file(path)
            || !self.unreadable.is_empty()
                && path.ancestors().any(|it| self.unreadable.is_match(it))
    }

    /// A path in the project, from the working folder.
    fn shown(&self, path: &Path) -> String {
        let mut bases = self.request.folder.ancestors().enumerate();
        let from_base = bases.find_map(|(ups, base)| Some((ups, path.strip_prefix(base).ok()?)));
        let (ups, rest) = from_base.unwrap_or((0, path));
        word(&("../".repeat(ups) + &rest.to_string_lossy().replace(MAIN_SEPARATOR, "/")))
    }
}

/// The text of a small, regular file. A link could lead anywhere, and a pipe might never end.
fn read_small(path: &Path) -> Option<String> {
    path.symlink_metadata().ok().filter(|it| it.is_file() && it.len() <= MAX_READ_BYTES)?;
    Some(encoding_rs::UTF_8.decode(&fs::read(path).ok()?).0.into())
}

/// Text from the project as one line of at most `max` characters, which can open or close no tag.
fn inert(text: &str, max: usize) -> String {
    one_line(text, max).replace(char::is_control, "\u{fffd}").replace('<', "‹")
}

/// A name from the project as one item in a list that spaces divide.
fn word(name: &str) -> String {
    let name = inert(name, 200);
    if name.contains([' ', '"']) { format!("{name:?}") } else { name }
}

/// The first of `items` that fit in `room` bytes, with one byte between each two.
fn fitting(items: impl IntoIterator<Item = String>, mut room: usize) -> Vec<String> {
    let fits = |item: String| {
        room = room.checked_sub(item.len() + 1)?;
        Some(item)
    };
    items.into_iter().map_while(fits).collect()
}

/// As many of `words` as fit in `room` bytes, and then how many did not.
fn series(words: Vec<String>, room: usize) -> String {
    let total = words.len();
    let mut shown = fitting(words, room);
    if shown.len() < total {
        shown.push(format!("(+{})", total - shown.len()));
    }
    shown.join(" ")
}

/// Does `work` on a thread that may block. Dropping the future cancels the token that it gets.
async fn in_background<T: Send + 'static>(
    work: impl FnOnce(&CancellationToken) -> Option<T> + Send + 'static,
) -> Option<T> {
    let cancel = CancellationToken::new();
    let _cancel_on_drop = cancel.clone().drop_guard();
    tokio::task::spawn_blocking(move || work(&cancel)).await.ok()?
}
