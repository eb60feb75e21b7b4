//! Telling a conversation's changes from everybody else's.
//!
//! A file is the conversation's own if its changes lead without a gap from what is committed to
//! what is on disk.

use std::collections::{HashMap, HashSet};
use std::path::Path;

use mermaid_core::{Change, ContentHash, ToolContext, ToolError};

use super::os_string;
use super::repository::Repository;
use super::status::Entry;
use crate::delete_file::hash_at;

/// How many files git is asked about at once.
const BATCH: usize = 100;

/// What a file holds. Unset if there is none.
type Version = Option<ContentHash>;

/// Why a file that the conversation changed is not its own.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Doubt {
    DirtyBefore,
    ChangedByOthers,
    StagedByOthers,
    Secret,
}

impl Doubt {
    pub(super) fn reason(self) -> &'static str {
        match self {
            Self::DirtyBefore => "had uncommitted changes before yours",
            Self::ChangedByOthers => "changed by somebody else since, or too large to tell",
            Self::StagedByOthers => "staged with somebody else's changes",
            Self::Secret => "may hold secrets",
        }
    }
}

/// Those of `entries` that the conversation changed, each with any doubt that it did so alone.
pub(super) async fn judge<'a>(
    entries: &[&'a Entry],
    repository: &Repository<'_>,
    context: &ToolContext,
) -> Result<Vec<(&'a Entry, Option<Doubt>)>, ToolError> {
    let changes = context.supervisor.changes().await;
    let mut histories = HashMap::<&Path, Vec<&Change>>::new();
    for change in changes.as_deref().unwrap_or(context.ledger.changes()) {
        histories.entry(&change.path).or_default().push(change);
    }
    let written: HashSet<_> =
        context.ledger.changes().iter().map(|it| (&it.path, &it.after)).collect();
    let touched: Vec<_> =
        entries.iter().filter_map(|it| Some((*it, histories.get(&*it.path)?))).collect();

    let mut verdicts = Vec::new();
    for batch in touched.chunks(BATCH) {
        let ids = batch
            .iter()
            .flat_map(|(it, _)| [it.committed.as_deref(), it.staged.as_deref()])
            .flatten()
            .collect();
        let blobs = hashes(ids, repository).await?;
        for &(entry, history) in batch {
            let file =
                File { entry, versions: versions(entry, history), blobs: &blobs, repository };
            let is_whole = file.versions.len() > history.len();
            let doubt = match file.position(&entry.committed).await {
                _ if file.versions.len() < 2 => Some(Doubt::ChangedByOthers),
                None if is_whole => Some(Doubt::DirtyBefore),
                None => Some(Doubt::ChangedByOthers),
                // Either the conversation's work up to there has been committed, or a command such
                // as `git stash` took somebody's changes out, and they may have come back.
                Some(at @ 1..)
                    if !written.contains(&(&entry.path, &file.versions[at]))
                        && !file.began_committed().await? =>
                {
                    Some(Doubt::DirtyBefore)
                }
                _ if entry.has_staged_change() && file.position(&entry.staged).await.is_none() => {
                    Some(Doubt::StagedByOthers)
                }
                _ => mermaid_core::is_secret_file(&entry.path).then_some(Doubt::Secret),
            };
            verdicts.push((entry, doubt));
        }
    }
    follow_moves(&mut verdicts, entries, &histories);
    Ok(verdicts)
}

/// The versions that led to the one on disk with no gap between them, oldest first.
fn versions(entry: &Entry, history: &[&Change]) -> Vec<Version> {
    let mut versions = Vec::from_iter(hash_at(&entry.path));
    for change in history.iter().rev() {
        if versions.last() != Some(&change.after) {
            break;
        }
        versions.push(change.before.clone());
    }
    versions.reverse();
    versions
}

struct File<'a> {
    entry: &'a Entry,
    versions: Vec<Version>,
    blobs: &'a HashMap<String, ContentHash>,
    repository: &'a Repository<'a>,
}

impl File<'_> {
    /// Which of the versions git keeps under `id`.
    async fn position(&self, id: &Option<String>) -> Option<usize> {
        let find =
            |hash: Option<&ContentHash>| self.versions.iter().position(|it| it.as_ref() == hash);
        let Some(id) = id else { return find(None) };
        if let Some(at) = find(Some(self.blobs.get(id)?)) {
            return Some(at);
        }
        // On disk it may have other line endings, or have been through a filter.
        let mut command = self.repository.command(&["cat-file", "--filters", "--path"]);
        command.arg(os_string(&self.entry.name)).arg(id);
        find(Some(&ContentHash::of(&self.repository.run(command, &[]).await.ok()?)))
    }

    /// Whether the first version holds nothing that was not in a recent commit.
    async fn began_committed(&self) -> Result<bool, ToolError> {
        let Some(Some(first)) = self.versions.first() else { return Ok(true) };
        #[rustfmt::skip]
        let mut log = self.repository.command(&[
            "--literal-pathspecs", "log", "-50", "--since=1.month", "--format=", "--raw", "--no-abbrev",
            "--no-renames", "--no-color", "--no-show-signature", "--",
        ]);
        log.arg(os_string(&self.entry.name));
        // It fails on a branch with no commits.
        let log = self.repository.run(log, &[]).await.unwrap_or_default();
        let log = String::from_utf8_lossy(&log);
        let replaced = log.lines().filter_map(|line| line.split(' ').nth(2)).collect();
        Ok(hashes(replaced, self.repository).await?.values().any(|it| it == first))
    }
}

/// Doubts a new file that began as a copy of somebody's uncommitted work, as after `mv`.
fn follow_moves(
    verdicts: &mut [(&Entry, Option<Doubt>)],
    entries: &[&Entry],
    histories: &HashMap<&Path, Vec<&Change>>,
) {
    let listed: HashSet<_> = entries.iter().map(|it| &*it.path).collect();
    let doubted = verdicts.iter().filter(|it| it.1.is_some()).map(|it| &*it.0.path);
    let was_untracked = |path: &&Path| !listed.contains(path) && path.symlink_metadata().is_err();
    let mut theirs = HashSet::new();
    for history in
        doubted.chain(histories.keys().copied().filter(was_untracked)).map(|it| &histories[it])
    {
        if history[0].before.is_some() {
            theirs.extend(history.iter().filter_map(|it| it.before.as_ref()));
        }
    }
    theirs.remove(&ContentHash::of(b""));
    for (entry, doubt) in verdicts.iter_mut().filter(|it| it.0.committed.is_none()) {
        if histories[&*entry.path][0].after.as_ref().is_some_and(|it| theirs.contains(it)) {
            doubt.get_or_insert(Doubt::DirtyBefore);
        }
    }
}

/// The hash of what git keeps under each of `ids`, if it has it.
async fn hashes(
    ids: HashSet<&str>,
    repository: &Repository<'_>,
) -> Result<HashMap<String, ContentHash>, ToolError> {
    let input: String = ids.iter().map(|id| format!("{id}\n")).collect();
    let output =
        repository.run(repository.command(&["cat-file", "--batch"]), input.as_bytes()).await?;
    let (mut rest, mut hashes) = (&output[..], HashMap::new());
    while let Some(end) = rest.iter().position(|byte| *byte == b'\n') {
        let header = String::from_utf8_lossy(&rest[..end]);
        rest = &rest[end + 1..];
        if let [id, _, size] = header.split(' ').collect::<Vec<_>>()[..]
            && let Some((bytes, after)) = size.parse().ok().and_then(|it| rest.split_at_checked(it))
        {
            hashes.insert(id.into(), ContentHash::of(bytes));
            rest = after;
        }
    }
    Ok(hashes)
}
