//! From before a call to after it, and whose the changes in between are.

use std::collections::{BTreeSet, HashMap};
use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::{Arc, MutexGuard, PoisonError};
use std::time::Instant;

use jiff::Timestamp;
use mermaid_core::{CancellationToken, DRAFT_PREFIX};
use serde::{Deserialize, Serialize};

use super::compare::compare;
use super::journal::{Cause, Record, new_id};
use super::rules::GIT;
use super::scan::Purpose;
use super::snapshot::{LATEST, Snapshot};
use super::state::{Change, NAMED_BYTES, State, any_path};
use super::vault::{Lock, Vault};
use super::{Gap, Origin, Reach, Uncovered, platform};
use crate::error::{At, Error};
use crate::private;

const OPEN: &str = "open";
/// How long a command is taken to have run, at most, if its end was never seen.
const ABANDONED_SECONDS: i64 = 3_600;

/// A call that is under way. If it is dropped, or its process is killed, the next use of the
/// checkpoints records what has changed.
#[derive(Debug)]
#[must_use = "pass it to `Checkpoints::end` after the call"]
pub struct Bracket {
    note: Note,
    /// The project before a command.
    scan: Option<Arc<Snapshot>>,
    /// Held for as long as the call's process is there to end it.
    life: Option<Lock>,
}

/// A scan that found no change, and what else must not have changed for it to be used again.
#[derive(Debug)]
pub(super) struct Quiet {
    scan: Arc<Snapshot>,
    ended: Instant,
    journal_size: u64,
}

/// What is on disk of an open bracket.
#[derive(Debug, Serialize, Deserialize)]
pub(super) struct Note {
    id: String,
    began: Timestamp,
    origin: Origin,
    journal_size: u64,
    /// What a file tool may change, as it was.
    pub(super) paths: Vec<Kept>,
    /// What its scan passed over, which another process would take for new files.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    left_out: Vec<String>,
}

#[derive(Debug, Serialize, Deserialize)]
pub(super) struct Kept {
    #[serde(with = "any_path")]
    path: PathBuf,
    pub(super) before: State,
}

impl Vault<'_> {
    pub(super) fn open_bracket(
        &self,
        origin: Origin,
        reach: Reach,
        purpose: Purpose<'_>,
        cancel: &CancellationToken,
    ) -> Result<Bracket, Error> {
        let stop = || cancel.is_cancelled();
        let (scan, paths) = match (reach, self.reusable_scan(purpose)) {
            (Reach::Project, Some(scan)) => {
                self.mirror_in_time(&stop, Instant::now());
                (Some(scan), vec![])
            }
            (Reach::Project, None) => (Some(self.scan(purpose, &stop)?), vec![]),
            (Reach::Paths(paths), _) => (None, self.keep(&paths)),
        };
        let (id, began, journal_size) = (new_id(), Timestamp::now(), self.journal_size());
        let left_out = self.owner.left_out.iter().map(|it| it.display().to_string()).collect();
        let note = Note { id, began, origin, journal_size, paths, left_out };
        let life = Lock::open(&self.path(OPEN), &format!("{}.lock", note.id))?;
        let path = self.part(&note.id, "json");
        life.0.lock().at(&path)?;
        if scan.is_some() {
            let (latest, own) = (self.path(LATEST), self.part(&note.id, "scan"));
            fs::hard_link(&latest, &own).or_else(|_| fs::copy(&latest, &own).map(drop)).at(&own)?;
        }
        let mut file = private::options().create(true).open(&path).at(&path)?;
        file.write_all(&serde_json::to_vec(&note).at(&path)?).at(&path)?;
        Ok(Bracket { note, scan, life: Some(life) })
    }

    /// Spares commands that follow each other at once half of their scans.
    fn reusable_scan(&self, purpose: Purpose<'_>) -> Option<Arc<Snapshot>> {
        let Quiet { scan, ended, journal_size } = self.quiet().take()?;
        let holds = matches!(purpose, Purpose::Begin { mid_turn: true })
            && ended.elapsed() < self.owner.limits.reuse
            && journal_size == self.journal_size()
            && Arc::ptr_eq(&scan, &self.load_scan());
        let mut entries = scan.0.values().flat_map(|it| &it.entries);
        let is_whole = holds && entries.all(|it| it.state.gap() != Some(Gap::NotYetCopied));
        is_whole.then(|| scan.clone())
    }

    fn quiet(&self) -> MutexGuard<'_, Option<Quiet>> {
        self.owner.quiet.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn keep(&self, paths: &[PathBuf]) -> Vec<Kept> {
        let project = self.owner.project();
        let mut all = BTreeSet::new();
        for path in paths.iter().map(|it| project.root.join(it)) {
            let missing = path.ancestors().skip(1).take_while(|it| it.symlink_metadata().is_err());
            all.extend(missing.map(PathBuf::from));
            all.insert(path);
        }
        let keep = |path: &PathBuf| Kept {
            path: project.shorten(path).into(),
            before: State::capture(path, NAMED_BYTES, &self.objects),
        };
        all.iter().map(keep).collect()
    }

    pub(super) fn close_bracket(
        &self,
        Bracket { note, scan, life }: Bracket,
        cancel: &CancellationToken,
    ) -> Result<Vec<Uncovered>, Error> {
        let root = &self.owner.project().root;
        let (mut changes, mut unseen) = match &scan {
            Some(before) => {
                let scan = self.scan(Purpose::End(before), &|| cancel.is_cancelled())?;
                if Arc::ptr_eq(&scan, before) {
                    let (ended, journal_size) = (Instant::now(), self.journal_size());
                    *self.quiet() = Some(Quiet { scan: scan.clone(), ended, journal_size });
                }
                compare(before, &scan)
            }
            None => {
                let change = |Kept { path, before }: &Kept| {
                    let after = State::capture(&root.join(path), NAMED_BYTES, &self.objects);
                    (after != *before).then(|| Change {
                        path: path.clone(),
                        before: before.clone(),
                        after,
                    })
                };
                (note.paths.iter().filter_map(change).collect(), Vec::new())
            }
        };
        let is_left_out = |it: &Change| {
            let theirs = note.left_out.iter().map(Path::new);
            let mut files = theirs.chain(self.owner.left_out.iter().map(PathBuf::as_path));
            scan.is_some() && files.any(|file| file == root.join(&it.path))
        };
        changes.retain(|it| !is_left_out(it));
        // A file tool's paths are its own, unless there was time for others to come after it.
        if !changes.is_empty() && (scan.is_some() || life.is_none()) {
            changes = self.without_others(changes, &note)?;
        }
        if life.is_none() {
            let is_late = |change: &mut Change| {
                let changed =
                    root.join(&change.path).symlink_metadata().map(|it| platform::changed(&it));
                changed.is_ok_and(|it| {
                    it.as_secs() as i64 > note.began.as_second() + ABANDONED_SECONDS
                })
            };
            let late = changes.extract_if(.., is_late);
            unseen.extend(
                late.map(|it| Uncovered::new(&it.path, it.after.is_folder(), Gap::Interrupted)),
            );
        }
        if life.is_none() && !changes.is_empty() {
            unseen.push(Uncovered::new(Path::new(""), true, Gap::CutShort));
        }
        let has_mirror = scan.is_some() && self.keep_lost_repository(&note.id);
        changes.retain(|it| !has_mirror || it.path != Path::new(GIT));
        let gap = |it: &Change| {
            Some(Uncovered::new(&it.path, false, it.before.gap().or(it.after.gap())?))
        };
        let uncovered: BTreeSet<_> = changes.iter().filter_map(gap).chain(unseen.clone()).collect();
        if !changes.is_empty() || !unseen.is_empty() || has_mirror {
            let record = Record::new(Cause::Call(note.origin), changes);
            self.append(&Record { id: note.id.clone(), began: note.began, unseen, ..record })?;
        }
        drop(life);
        self.discard(&note.id);
        Ok(uncovered.into_iter().collect())
    }

    /// Takes out what other calls, undos and redos did while this bracket was open.
    fn without_others(&self, changes: Vec<Change>, note: &Note) -> Result<Vec<Change>, Error> {
        let is_quiet = self.journal_size() == note.journal_size;
        let records = if is_quiet { Vec::new() } else { self.records()? };
        if records.iter().any(|it| it.id == note.id) {
            // Its process was killed between recording it and tidying up.
            return Ok(Vec::new());
        }
        let open: Vec<_> = self.open_ids().iter().filter_map(|id| self.note(id)).collect();
        // For each path: whether the other began after this one, what it found, and what it left
        // if it has ended.
        let mut others = HashMap::<&Path, Vec<_>>::new();
        for record in records.iter().filter(|it| it.ended >= note.began) {
            for Change { path, before, after } in &record.changes {
                others.entry(path).or_default().push((
                    record.began >= note.began,
                    before,
                    Some(after),
                ));
            }
        }
        for other in open.iter().filter(|it| it.id != note.id) {
            for Kept { path, before } in &other.paths {
                others.entry(path).or_default().push((other.began >= note.began, before, None));
            }
        }
        let mut ours = Vec::new();
        for Change { path, before, after } in &changes {
            let mut claim = |before: &State, after: &State| {
                if before != after {
                    ours.push(Change {
                        path: path.clone(),
                        before: before.clone(),
                        after: after.clone(),
                    });
                }
            };
            let mut state = before;
            for &(is_later, found, left) in others.get(path.as_path()).into_iter().flatten() {
                if is_later {
                    claim(state, found);
                }
                state = left.unwrap_or(after);
            }
            claim(state, after);
        }
        Ok(ours)
    }

    /// Ends the brackets that nobody is left to end.
    pub(super) fn close_abandoned(&self, cancel: &CancellationToken) -> Result<(), Error> {
        let mut notes = Vec::new();
        for id in self.open_ids() {
            if Lock::open(&self.path(OPEN), &format!("{id}.lock"))?.try_take().unwrap_or(false) {
                match self.note(&id) {
                    Some(note) => notes.push(note),
                    None => self.discard(&id),
                }
            }
        }
        notes.sort_by_key(|it| it.began);
        for note in notes {
            note.paths
                .iter()
                .for_each(|it| remove_drafts(&self.owner.project().root.join(&it.path)));
            let scan = self.scan_before(&note.id);
            self.close_bracket(Bracket { note, scan, life: None }, cancel)?;
        }
        Ok(())
    }

    pub(super) fn open_ids(&self) -> Vec<String> {
        let files = fs::read_dir(self.path(OPEN)).into_iter().flatten().flatten();
        files
            .filter_map(|it| Some(it.file_name().to_str()?.strip_suffix(".lock")?.into()))
            .collect()
    }

    pub(super) fn note(&self, id: &str) -> Option<Note> {
        serde_json::from_slice(&fs::read(self.part(id, "json")).ok()?).ok()
    }

    pub(super) fn scan_before(&self, id: &str) -> Option<Arc<Snapshot>> {
        Snapshot::read(&self.part(id, "scan"))
    }

    fn discard(&self, id: &str) {
        for part in ["json", "scan", "lock"] {
            let _ = fs::remove_file(self.part(id, part));
        }
    }

    pub(super) fn part(&self, id: &str, extension: &str) -> PathBuf {
        self.path(OPEN).join(id).with_extension(extension)
    }
}

/// Removes what a tool that was killed while writing `path` may have left beside it.
fn remove_drafts(path: &Path) {
    for file in path.parent().into_iter().flat_map(fs::read_dir).flatten().flatten() {
        if file.file_name().as_encoded_bytes().starts_with(DRAFT_PREFIX.as_bytes()) {
            let _ = fs::remove_file(file.path());
        }
    }
}
