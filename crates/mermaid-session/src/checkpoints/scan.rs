//! Walking the project, and copying the files whose stamps have changed.

use std::ffi::OsString;
use std::fs::{self, DirEntry, Metadata};
use std::num::NonZero;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize, Ordering::Relaxed};
use std::time::{Duration, Instant, SystemTime};
use std::{panic, thread};

use super::objects::room;
use super::rules::{GIT, Project, Rules};
use super::snapshot::{Entry, Listing, Snapshot};
use super::state::{SCANNED_BYTES, State, is_missing};
use super::vault::Vault;
use super::{Gap, platform};
use crate::Error;

/// How long a call is kept waiting for first copies, and for the walk as a whole.
const COPY_TIME: Duration = Duration::from_secs(5);
const WALK_TIME: Duration = Duration::from_secs(8);
/// The number of entries that are worth starting a thread for.
const BATCH: usize = 1_000;
const MAX_THREADS: usize = 8;

#[derive(Clone, Copy)]
pub(super) enum Purpose<'a> {
    /// Nobody is waiting.
    Warm { mid_turn: bool },
    /// While a turn may be under way, a folder stays covered even if it has come to be ignored.
    Begin { mid_turn: bool },
    /// Covers what this earlier scan covered, and leaves out what it left out, whatever the ignore
    /// files now say. Otherwise files would seem to have been made or removed that were not.
    End(&'a Arc<Snapshot>),
}

struct Scan<'a> {
    vault: &'a Vault<'a>,
    project: &'a Project,
    purpose: Purpose<'a>,
    old: &'a Snapshot,
    stop: &'a (dyn Fn() -> bool + Sync),
    stopped: AtomicBool,
    start: Instant,
    now: SystemTime,
    seen: AtomicUsize,
    /// The room that the project's copies take.
    held: AtomicU64,
}

/// A folder to list, from the project's, and the rules around it.
type Job = (PathBuf, Arc<Rules>);

impl Vault<'_> {
    /// Scans, and saves the result as the latest. If `stop` ends it early, the progress is saved.
    pub(super) fn scan(
        &self,
        purpose: Purpose<'_>,
        stop: &(dyn Fn() -> bool + Sync),
    ) -> Result<Arc<Snapshot>, Error> {
        let old =
            if let Purpose::End(before) = purpose { before.clone() } else { self.load_scan() };
        let scan = Scan {
            vault: self,
            project: self.owner.project(),
            purpose,
            old: &old,
            stop,
            stopped: false.into(),
            start: Instant::now(),
            now: SystemTime::now(),
            seen: 0.into(),
            held: old.contents().map(|it| room(it.size)).sum::<u64>().into(),
        };
        let mut new = Arc::new(scan.walk());
        if new == old {
            new = old.clone();
        } else {
            self.save_scan(&new)?;
        }
        match purpose {
            Purpose::Warm { .. } => self.mirror_repository(&|| scan.should_stop()),
            Purpose::Begin { .. } => self.mirror_in_time(&|| scan.should_stop(), scan.start),
            Purpose::End(_) => {}
        }
        if scan.stopped.into_inner() { Err(Error::Cancelled) } else { Ok(new) }
    }

    /// Mirrors the repository for a call that has been waiting since `start`.
    pub(super) fn mirror_in_time(&self, stop: &dyn Fn() -> bool, start: Instant) {
        self.mirror_repository(&|| stop() || start.elapsed() > COPY_TIME);
    }
}

impl Scan<'_> {
    /// Goes level by level, so that what a limit cuts off is what lies deepest.
    fn walk(&self) -> Snapshot {
        let mut new = Snapshot::default();
        let mut level = vec![(PathBuf::new(), self.project.rules())];
        while !level.is_empty() {
            let listed = self.spread(&level, |job| self.visit(job));
            for ((folder, _), listed) in std::mem::take(&mut level).into_iter().zip(listed) {
                let Some((listing, rules)) = listed else { continue };
                let subfolders = listing.entries.iter().filter(|it| it.state.is_folder());
                level.extend(subfolders.map(|it| (folder.join(&it.name), rules.clone())));
                new.0.insert(folder.into(), listing);
            }
        }
        if self.stopped.load(Relaxed) {
            for (folder, listing) in &self.old.0 {
                new.0.entry(folder.clone()).or_insert_with(|| listing.clone());
            }
        }
        new
    }

    fn visit(&self, (folder, outer): &Job) -> Option<(Arc<Listing>, Arc<Rules>)> {
        if self.should_stop() {
            return None;
        }
        let (old, path) = (self.old.listing(folder), self.project.root.join(folder));
        let mut listing = match self.list(&path, old.map(|it| &**it)) {
            Ok(entries) => Listing { entries, ..Listing::default() },
            Err(gap) => Listing { gap: Some(gap), ..Listing::default() },
        };
        let rules = outer.inside(&path, &listing);
        self.leave_out_ignored(&path, &mut listing, old.map(|it| &**it), &rules);
        Some((old.filter(|it| ***it == listing).cloned().unwrap_or_else(|| listing.into()), rules))
    }

    fn list(&self, folder: &Path, old: Option<&Listing>) -> Result<Vec<Entry>, Gap> {
        let limit = self.vault.owner.limits.entries;
        match old.filter(|_| self.is_end()) {
            Some(Listing { gap: Some(Gap::TooManyFiles), .. }) => return Err(Gap::TooManyFiles),
            None if self.seen.load(Relaxed) >= limit || self.is_past(WALK_TIME) => {
                return Err(Gap::TooManyFiles);
            }
            _ => {}
        }
        let found = match fs::read_dir(folder) {
            Err(error) if is_missing(&error) => return Ok(Vec::new()),
            found => found.or(Err(Gap::Unreadable))?.take(limit.saturating_add(1)),
        };
        let found: Result<Vec<_>, _> = found.map(|it| it.map(|it| (it.file_name(), it))).collect();
        let mut found = found.or(Err(Gap::Unreadable))?;
        if found.len() > limit {
            return Err(Gap::TooManyFiles);
        }
        self.seen.fetch_add(found.len(), Relaxed);
        found.sort_unstable_by(|a, b| a.0.cmp(&b.0));
        let batches = self.spread(&found.chunks(BATCH).collect::<Vec<_>>(), |batch| {
            let look = |(name, file): &(OsString, _)| {
                self.look(name, file, old.and_then(|it| it.get(name)))
            };
            batch.iter().filter_map(look).collect::<Vec<_>>()
        });
        let mut entries = Vec::with_capacity(found.len());
        batches.into_iter().for_each(|batch| entries.extend(batch));
        Ok(entries)
    }

    fn look(&self, name: &OsString, file: &DirEntry, old: Option<&Entry>) -> Option<Entry> {
        if self.stopped.load(Relaxed) {
            return old.cloned();
        }
        let entry =
            |stamp, settled, state| Some(Entry { name: name.clone(), stamp, settled, state });
        let without_stamp = |reason| entry(0, true, State::Uncovered { reason, stamp: 0 });
        if name == GIT {
            // Even `git status` changes its stamp, so only its coming and going is noticed.
            return without_stamp(Gap::Repository);
        }
        let metadata = match file.metadata() {
            Ok(metadata) => metadata,
            Err(error) if is_missing(&error) => return None,
            Err(_) => return without_stamp(Gap::Unreadable),
        };
        let stamp = platform::stamp(&metadata);
        if metadata.is_dir() {
            let state = State::Folder { mode: platform::mode(&metadata) };
            return entry(stamp, true, state).filter(|_| !self.project.hides(&file.path()));
        }
        let is_left_out = self.vault.owner.left_out.iter().any(|it| *it == file.path());
        if is_left_out || !metadata.is_file() && !metadata.is_symlink() {
            return None;
        }
        let holds =
            |old: &Entry| if old.state.gap().is_some() { self.is_end() } else { old.settled };
        if old.is_some_and(|old| old.stamp == stamp && holds(old)) || self.should_stop() {
            return old.cloned();
        }
        let has_copy = old.is_some_and(|it| it.state.content().is_some());
        let state = match (!has_copy).then(|| self.refuse_first_copy(&metadata)).flatten() {
            Some(reason) => State::Uncovered { reason, stamp },
            None => State::of(&file.path(), &metadata, SCANNED_BYTES, &self.vault.objects),
        };
        entry(stamp, platform::is_settled(&metadata, self.now), state)
    }

    fn refuse_first_copy(&self, metadata: &Metadata) -> Option<Gap> {
        if !metadata.is_file() || metadata.len() > SCANNED_BYTES {
            return None;
        } else if self.is_past(COPY_TIME) {
            return Some(Gap::NotYetCopied);
        }
        // What a command makes can be removed only if it is copied, so that gets more room.
        let share = self.vault.owner.limits.disk / if self.is_end() { 2 } else { 3 };
        let add = |held| Some(held + room(metadata.len())).filter(|&sum| sum <= share);
        self.held.fetch_update(Relaxed, Relaxed, add).err().map(|_| Gap::NoRoom)
    }

    fn leave_out_ignored(
        &self,
        folder: &Path,
        new: &mut Listing,
        old: Option<&Listing>,
        rules: &Rules,
    ) {
        let same_rules = old.is_none_or(|it| it.rules == rules.digest);
        let keeps_cover = match self.purpose {
            Purpose::Warm { mid_turn } | Purpose::Begin { mid_turn } => mid_turn,
            Purpose::End(_) => true,
        };
        for entry in new.entries.iter_mut().filter(|it| it.state.is_folder()) {
            let is_ignored = match old.and_then(|it| it.get(&entry.name)).map(|it| &it.state) {
                Some(State::Uncovered { reason: Gap::IgnoredFolder, .. })
                    if same_rules || self.is_end() =>
                {
                    true
                }
                Some(state)
                    if self.is_end() || ((same_rules || keeps_cover) && state.is_folder()) =>
                {
                    false
                }
                _ => self.project.ignores(&folder.join(&entry.name), rules),
            };
            if is_ignored {
                entry.state = State::Uncovered { reason: Gap::IgnoredFolder, stamp: entry.stamp };
            }
        }
        if !self.stopped.load(Relaxed) && (same_rules || !keeps_cover) {
            new.rules = rules.digest;
        }
    }

    /// Maps `items` in order: on this thread while the project seems small, then on several.
    fn spread<T: Sync, R: Send>(&self, items: &[T], work: impl Fn(&T) -> R + Sync) -> Vec<R> {
        let is_small = |_: &&T| items.len() == 1 || self.seen.load(Relaxed) < BATCH;
        let mut results: Vec<_> = items.iter().take_while(is_small).map(&work).collect();
        if results.len() == items.len() {
            return results;
        }
        let next = AtomicUsize::new(results.len());
        let drain = || {
            let places = std::iter::repeat_with(|| next.fetch_add(1, Relaxed));
            places.map_while(|place| Some((place, work(items.get(place)?)))).collect::<Vec<_>>()
        };
        let cores = thread::available_parallelism().map_or(1, NonZero::get);
        let mut rest = thread::scope(|scope| {
            let spawn = |_| thread::Builder::new().spawn_scoped(scope, drain).ok();
            let threads: Vec<_> =
                (1..cores.min(MAX_THREADS).min(items.len())).filter_map(spawn).collect();
            let mut rest = drain();
            for thread in threads {
                rest.extend(thread.join().unwrap_or_else(|it| panic::resume_unwind(it)));
            }
            rest
        });
        rest.sort_unstable_by_key(|(place, _)| *place);
        results.extend(rest.into_iter().map(|(_, result)| result));
        results
    }

    fn is_end(&self) -> bool {
        matches!(self.purpose, Purpose::End(_))
    }

    fn is_past(&self, time: Duration) -> bool {
        !matches!(self.purpose, Purpose::Warm { .. }) && self.start.elapsed() > time
    }

    fn should_stop(&self) -> bool {
        if !self.stopped.load(Relaxed) && (self.stop)() {
            self.stopped.store(true, Relaxed);
        }
        self.stopped.load(Relaxed)
    }
}
