//! Working out what reversing some records does to the files as they are now.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use mermaid_core::diff;

use super::journal::Record;
use super::objects::Objects;
use super::report::label;
use super::rules::Project;
use super::state::{Change, Content, Hop, NAMED_BYTES, SCANNED_BYTES, State, net};
use super::{Gap, Restoration, Restored, RestoredFile, Uncovered, platform};

/// The largest file that is merged.
const MERGED_BYTES: u64 = 2 << 20;
/// Versions that take longer than this to compare have too little in common to merge.
const COMPARE_TIME: Duration = Duration::from_secs(1);
const NEW_FOLDER: State = State::Folder { mode: 0o755 };

/// Every path concerned and every folder above one, absolute, with folders before their contents.
pub(super) struct Plan(pub(super) BTreeMap<PathBuf, Step>);

pub(super) struct Step {
    /// What is there now. A file has been copied.
    pub(super) found: State,
    pub(super) outcome: Outcome,
    /// Whether nothing was there before the records.
    created: bool,
}

pub(super) enum Outcome {
    Leave,
    Put { state: State, merged: bool },
    Conflict,
    Uncovered(Gap),
}

pub(super) fn reverse(records: &[&Record], project: &Project, objects: &Objects) -> Plan {
    let mut paths = BTreeMap::<PathBuf, _>::new();
    for (path, hops) in net(records.iter().flat_map(|it| &it.changes)) {
        let path = project.root.join(path);
        for folder in path.ancestors().skip(1) {
            if paths.contains_key(folder) {
                break;
            }
            paths.insert(folder.into(), Vec::new());
        }
        paths.insert(path, hops);
    }
    let mut plan = Plan(BTreeMap::new());
    for (path, mut hops) in paths {
        // What lies behind a link is not what was recorded, and is never looked at.
        let is_reachable = plan.parent(&path).is_none_or(|it| it.found.is_folder());
        let created = hops.first().is_some_and(|(before, _)| **before == State::Absent);
        // A file that outgrew its copy or became unreadable, and has not been touched since.
        let is_replaceable = is_reachable
            && matches!(hops.last(), Some((State::File(_), State::Uncovered { stamp, .. }))
                if path.symlink_metadata().is_ok_and(|it| it.is_file() && platform::stamp(&it) == *stamp));
        // A large file is not worth copying if it is going to be left alone.
        let has_gap = hops.iter().any(|(before, after)| before.gap().or(after.gap()).is_some());
        let limit = if has_gap && !is_replaceable { SCANNED_BYTES } else { NAMED_BYTES };
        let mut found =
            if is_reachable { State::capture(&path, limit, objects) } else { State::Absent };
        let was_removed = hops.last().is_some_and(|(_, after)| **after == State::Absent);
        if was_removed && found != State::Absent && is_spelt_otherwise(&path) {
            found = State::Absent;
        }
        let can_be_kept = || found.gap().is_none() || aside(&path).symlink_metadata().is_err();
        let start = hops.pop_if(|_| is_replaceable && can_be_kept()).map(|(before, _)| before);
        let outcome = step_back(&found, start, &hops, objects).unwrap_or_else(|refusal| refusal);
        plan.0.insert(path, Step { found, outcome, created });
    }
    plan.spare_full_folders();
    plan.provide_folders();
    plan
}

/// Whether the name only finds a file because the file system disregards case.
fn is_spelt_otherwise(path: &Path) -> bool {
    !cfg!(target_os = "linux")
        && dunce::canonicalize(path)
            .is_ok_and(|it| !path.is_symlink() && it.file_name() != path.file_name())
}

/// Where a file of which there is no copy goes, to make way.
pub(super) fn aside(path: &Path) -> PathBuf {
    let mut path = path.as_os_str().to_owned();
    path.push(".before-undo");
    path.into()
}

/// Takes the hops back from `start`, or else from what was found.
fn step_back(
    found: &State,
    start: Option<&State>,
    hops: &[Hop<'_>],
    objects: &Objects,
) -> Result<Outcome, Outcome> {
    if let Some(content) = start.and_then(State::content) {
        objects.verify(content).map_err(Outcome::Uncovered)?;
    }
    let (mut state, mut merged) = (start.unwrap_or(found).clone(), false);
    for &(before, after) in hops.iter().rev() {
        if state == *before && before.gap().is_none() {
            continue;
        } else if let Some(gap) = before.gap().or(after.gap()).or(state.gap()) {
            return Err(Outcome::Uncovered(gap));
        }
        if let Some(content) = before.content() {
            objects.verify(content).map_err(Outcome::Uncovered)?;
        }
        state = match (before, after, &state) {
            _ if state == *after => before.clone(),
            (State::File(before), State::File(after), State::File(now)) => {
                merged = true;
                State::File(merge(before, after, now, objects).ok_or(Outcome::Conflict)?)
            }
            // Somebody has made the folder again, or given it a mode of their own.
            (State::Folder { .. }, _, State::Folder { .. }) => continue,
            (_, State::Folder { .. }, State::Folder { .. }) => before.clone(),
            _ => return Err(Outcome::Conflict),
        };
    }
    Ok(if state == *found { Outcome::Leave } else { Outcome::Put { state, merged } })
}

/// `now` without what changed from `before` to `after`.
fn merge(before: &Content, after: &Content, now: &Content, objects: &Objects) -> Option<Content> {
    let mode = if now.mode == after.mode { before.mode } else { now.mode };
    if now.hash == after.hash {
        return Some(Content { mode, ..*before });
    } else if before.hash == after.hash || before.hash == now.hash {
        return Some(Content { mode, inode: before.inode, ..*now });
    }
    let inode = before.inode;
    let [before, after, now] = [before, after, now].map(|it| objects.text(it, MERGED_BYTES));
    let bytes = diff::merge(&after?, [&now?, &before?], Instant::now() + COMPARE_TIME)?;
    objects.put(&bytes, mode).ok().map(|it| Content { inode, ..it })
}

impl Step {
    /// What is to be put there, if anything changes.
    pub(super) fn new_state(&self) -> Option<&State> {
        if let Outcome::Put { state, .. } = &self.outcome { Some(state) } else { None }
    }

    pub(super) fn end_state(&self) -> &State {
        self.new_state().unwrap_or(&self.found)
    }
}

impl Plan {
    fn parent(&self, path: &Path) -> Option<&Step> {
        self.0.get(path.parent()?)
    }

    fn paths(&self, wanted: impl Fn(&Step) -> bool) -> Vec<PathBuf> {
        self.0.iter().filter(|(_, step)| wanted(step)).map(|(path, _)| path.clone()).collect()
    }

    pub(super) fn decide(&mut self, path: &Path, outcome: Outcome) {
        if let Some(step) = self.0.get_mut(path) {
            step.outcome = outcome;
        }
    }

    /// A folder goes only if all that is in it goes.
    fn spare_full_folders(&mut self) {
        let goes = |step: &Step| step.new_state() == Some(&State::Absent);
        for folder in
            self.paths(|it| it.found.is_folder() && !it.end_state().is_folder()).iter().rev()
        {
            let is_emptied = fs::read_dir(folder).is_ok_and(|mut files| {
                files.all(|file| file.is_ok_and(|it| self.0.get(&it.path()).is_some_and(goes)))
            });
            if !is_emptied {
                let is_in_the_way = !self.0.get(folder).is_some_and(goes);
                self.decide(folder, if is_in_the_way { Outcome::Conflict } else { Outcome::Leave });
            }
        }
    }

    /// What comes back needs real folders above it. Missing ones are made, but nothing makes way.
    fn provide_folders(&mut self) {
        for path in self.paths(|it| it.new_state().is_some_and(|it| *it != State::Absent)) {
            let above = path.ancestors().skip(1).map_while(|it| Some((it, self.0.get(it)?)));
            let lacking: Vec<_> = above.take_while(|(_, it)| !it.end_state().is_folder()).collect();
            if lacking
                .iter()
                .any(|(_, it)| it.found != State::Absent || *it.end_state() != State::Absent)
            {
                self.decide(&path, Outcome::Conflict);
                continue;
            }
            for folder in lacking.into_iter().map(|(it, _)| it).collect::<Vec<_>>() {
                self.decide(folder, Outcome::Put { state: NEW_FOLDER, merged: false });
            }
        }
    }

    pub(super) fn changes(&self, project: &Project) -> Vec<Change> {
        let change = |(path, step): (&PathBuf, &Step)| {
            let (before, after) = (step.found.clone(), step.new_state()?.clone());
            Some(Change { path: project.shorten(path).into(), before, after })
        };
        self.0.iter().filter_map(change).collect()
    }

    pub(super) fn report(&self, records: &[&Record], project: &Project) -> Restored {
        let mut report = Restored::default();
        let mut uncovered: BTreeSet<_> =
            records.iter().flat_map(|it| &it.unseen).cloned().collect();
        for (path, step) in &self.0 {
            let path = project.shorten(path);
            let shown = step.new_state().filter(|it| **it != State::Absent).unwrap_or(&step.found);
            let action = match step.outcome {
                Outcome::Leave => continue,
                Outcome::Put { state: State::Absent, .. } => Restoration::Removed,
                Outcome::Put { merged: true, .. } => Restoration::Merged,
                Outcome::Put { .. } => Restoration::Restored,
                Outcome::Conflict => {
                    report.conflicts.push(label(path, shown.is_folder()));
                    continue;
                }
                Outcome::Uncovered(gap) => {
                    uncovered.insert(Uncovered {
                        created: step.created,
                        ..Uncovered::new(path, false, gap)
                    });
                    continue;
                }
            };
            if step.found.gap().is_some() {
                uncovered.insert(Uncovered::new(&aside(path), false, Gap::MovedAside));
            }
            report.files.push(RestoredFile { path: label(path, shown.is_folder()), action });
        }
        Restored { uncovered: uncovered.into_iter().collect(), ..report }
    }
}
