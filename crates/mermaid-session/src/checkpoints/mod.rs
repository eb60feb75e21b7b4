//! Copies of files from before each change, so that a turn can be undone.
//!
//! A bracket compares the files before and after a call, and appends the difference to a journal.
//! Undo applies such records backwards and appends what it did, which redo applies backwards in
//! turn. `docs/undo.md` describes the stored format.

mod apply;
mod bracket;
mod compare;
mod diff;
mod history;
mod journal;
mod mirror;
mod objects;
mod plan;
mod platform;
mod prune;
mod report;
mod repository;
mod rules;
mod scan;
mod snapshot;
mod state;
#[cfg(test)]
#[cfg(unix)]
mod tests;
mod vault;

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};
use std::time::Duration;

use mermaid_core::{CancellationToken, Change};
use serde::{Deserialize, Serialize};

use crate::Error;
pub use bracket::Bracket;
use bracket::Quiet;
use history::{History, Selection};
use journal::Record;
pub use report::{Gap, Restoration, Restored, RestoredFile, Uncovered};
use rules::Project;
use scan::Purpose;
use snapshot::Snapshot;
use vault::Vault;

/// The checkpoints of one project. Every method blocks, and any number of threads and processes
/// may use the same folder.
///
/// ```
/// use mermaid_core::CancellationToken;
/// use mermaid_session::{Checkpoints, Origin, Reach};
///
/// # let (project, data) = (tempfile::tempdir()?, tempfile::tempdir()?);
/// let notes = project.path().join("notes.txt");
/// std::fs::write(&notes, "Keep me")?;
///
/// let checkpoints = Checkpoints::new(project.path().into(), data.path().into());
/// let origin = Origin { conversation: "first".into(), turn: 1, entry: 1 };
/// let bracket = checkpoints.begin(origin, Reach::Project, &CancellationToken::new())?;
/// std::fs::remove_file(&notes)?;
/// checkpoints.end(bracket)?;
///
/// checkpoints.undo(None, false)?;
/// assert_eq!(std::fs::read_to_string(&notes)?, "Keep me");
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Debug)]
pub struct Checkpoints {
    root: PathBuf,
    folder: PathBuf,
    limits: Limits,
    left_out: Vec<PathBuf>,
    project: OnceLock<Project>,
    /// The last scan that this process read or wrote, under its checksum.
    latest: Mutex<Option<(blake3::Hash, Arc<Snapshot>)>>,
    /// The last scan, if it ended a call and found no change.
    quiet: Mutex<Option<Quiet>>,
    /// The turn of each conversation's latest call.
    turns: Mutex<HashMap<String, u64>>,
}

/// Who makes a change. Both numbers only grow within a conversation.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Origin {
    /// The conversation's id.
    pub conversation: String,
    /// The same for all calls of one turn, which are undone together.
    pub turn: u64,
    /// The place in the conversation, for [`Checkpoints::rewind`].
    pub entry: u64,
}

/// What a call may change.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Reach {
    /// Exactly these real paths, wherever they are, and any folders that are missing above them.
    Paths(Vec<PathBuf>),
    /// Anything in the project.
    Project,
}

/// How far checkpoints go.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub struct Limits {
    /// The most bytes of copies. A third of it may go to the project as it is now.
    pub disk: u64,
    /// The number of files and folders after which a scan opens no more folders.
    pub entries: usize,
    /// For how long a scan that found no change stands in for the one before the turn's next call.
    /// What others change in that time is taken for the call's, as it is while the call runs.
    pub reuse: Duration,
}

impl Default for Limits {
    fn default() -> Self {
        Self { disk: 3_000_000_000, entries: 200_000, reuse: Duration::ZERO }
    }
}

impl Checkpoints {
    /// The checkpoints of `project`, kept in `folder`. Nothing is opened yet.
    pub fn new(project: PathBuf, folder: PathBuf) -> Self {
        let (limits, left_out, latest, quiet, turns) = Default::default();
        Self {
            root: project,
            folder,
            limits,
            left_out,
            project: OnceLock::new(),
            latest,
            quiet,
            turns,
        }
    }

    /// Replaces the default limits.
    pub fn with_limits(self, limits: Limits) -> Self {
        Self { limits, ..self }
    }

    /// Has scans pass over the files at these real paths, which the caller itself is writing.
    pub fn leaving_out(self, files: impl IntoIterator<Item = PathBuf>) -> Self {
        Self { left_out: files.into_iter().collect(), ..self }
    }

    /// Copies the project ahead of need, and steps aside whenever another call wants the folder.
    /// Being cancelled is no error, and what was copied by then is kept.
    pub fn warm(&self, cancel: &CancellationToken) -> Result<(), Error> {
        platform::when_cores_are_spare(|| self.copy_ahead(cancel))
    }

    fn copy_ahead(&self, cancel: &CancellationToken) -> Result<(), Error> {
        while let Some((vault, queue)) = Vault::lock_when_idle(self, cancel)? {
            let stop = || cancel.is_cancelled() || queue.is_waiting();
            let mid_turn = !self.turns.lock().unwrap_or_else(PoisonError::into_inner).is_empty();
            match vault.scan(Purpose::Warm { mid_turn }, &stop) {
                Err(Error::Cancelled) => {}
                scanned => return scanned.and_then(|_| vault.prune()),
            }
        }
        Ok(())
    }

    /// Keeps what a call may change. Fails with [`Error::Cancelled`] if `cancel` cuts it short.
    pub fn begin(
        &self,
        origin: Origin,
        reach: Reach,
        cancel: &CancellationToken,
    ) -> Result<Bracket, Error> {
        let vault = Vault::lock(self, cancel)?;
        vault.close_abandoned(cancel)?;
        let mut turns = self.turns.lock().unwrap_or_else(PoisonError::into_inner);
        let mid_turn = turns.insert(origin.conversation.clone(), origin.turn) == Some(origin.turn);
        vault.open_bracket(origin, reach, Purpose::Begin { mid_turn }, cancel)
    }

    /// Records what the call changed, and returns the part of it that undo cannot reverse.
    pub fn end(&self, bracket: Bracket) -> Result<Vec<Uncovered>, Error> {
        let cancel = CancellationToken::new();
        let vault = Vault::lock(self, &cancel)?;
        let uncovered = vault.close_bracket(bracket, &cancel)?;
        vault.prune()?;
        Ok(uncovered)
    }

    /// Reverses the latest turn that changed something and is not undone, of one conversation or
    /// of any. `None` if there is no such turn.
    pub fn undo(
        &self,
        conversation: Option<&str>,
        dry_run: bool,
    ) -> Result<Option<Restored>, Error> {
        self.reverse(dry_run, |history| history.last_turn(conversation))
    }

    /// Reverses the latest undo or rewind that is not redone. `None` if there is none.
    pub fn redo(
        &self,
        conversation: Option<&str>,
        dry_run: bool,
    ) -> Result<Option<Restored>, Error> {
        self.reverse(dry_run, |history| history.last_undo(conversation))
    }

    /// Undoes all of a conversation's changes from [`Origin::entry`] on, as one step.
    pub fn rewind(&self, conversation: &str, entry: u64) -> Result<Option<Restored>, Error> {
        self.reverse(false, |history| history.since(conversation, entry))
    }

    /// A conversation's changes that are not undone, as a unified diff of at most about 1 MB.
    pub fn diff(&self, conversation: &str) -> Result<String, Error> {
        let Some((vault, history)) = self.history()? else { return Ok(String::new()) };
        let records = history.since(conversation, 0).map(|it| it.records).unwrap_or_default();
        Ok(diff::render(&records, &vault.objects))
    }

    /// A conversation's changes to files and links that are not undone, oldest first. A call that
    /// is under way does not count. A file that was not copied has a hash that matches no content.
    pub fn changes(&self, conversation: &str) -> Result<Vec<Change>, Error> {
        let Some((_vault, history)) = self.history()? else { return Ok(Vec::new()) };
        let records = history.since(conversation, 0).map(|it| it.records).unwrap_or_default();
        let changes = records.iter().flat_map(|it| &it.changes).map(|it| Change {
            path: self.project().root.join(&it.path),
            before: it.before.hash(),
            after: it.after.hash(),
        });
        Ok(changes.filter(|it| it.before.is_some() || it.after.is_some()).collect())
    }

    fn reverse(
        &self,
        dry_run: bool,
        select: impl FnOnce(&History) -> Option<Selection<'_>>,
    ) -> Result<Option<Restored>, Error> {
        let Some((vault, history)) = self.history()? else { return Ok(None) };
        let Some(Selection { records, reversal }) = select(&history) else { return Ok(None) };
        let project = self.project();
        let mut plan = plan::reverse(&records, project, &vault.objects);
        if !dry_run {
            // First, so that redo can mend an undo that is killed halfway.
            vault.append(&Record::new(reversal, plan.changes(project)))?;
            apply::apply(&mut plan, &vault.objects);
        }
        let mut restored = plan.report(&records, project);
        vault.restore_repository(&records, dry_run, &mut restored);
        if restored.uncovered.iter().any(|it| it.reason == Gap::Lost) {
            // Other copies may be missing too. The next scan makes them afresh.
            vault.forget_scan();
        }
        Ok(Some(restored))
    }

    fn history(&self) -> Result<Option<(Vault<'_>, History)>, Error> {
        if !self.folder.exists() {
            return Ok(None);
        }
        let cancel = CancellationToken::new();
        let vault = Vault::lock(self, &cancel)?;
        vault.close_abandoned(&cancel)?;
        let history = History::new(vault.records()?);
        Ok(Some((vault, history)))
    }

    fn project(&self) -> &Project {
        self.project.get_or_init(|| Project::locate(&self.root, &self.folder))
    }
}
