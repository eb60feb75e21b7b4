//! Putting back the few files in a project that make git or Mermaid run a program.
//!
//! Landlock cannot protect a file inside a folder that is writable, so these are compared after
//! each command instead.

mod config;
mod node;

use std::collections::BTreeMap;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, Weak};
use std::{fs, io};

use mermaid_core::text::one_line;

use self::node::Node;
use super::gate::lock;
use super::layout::{Layout, git_data_outside, git_folder};
use super::platform::Rules;
use crate::place::shown;

/// Commands that overlap share one baseline, or the second would take the first one's changes for
/// the user's.
#[derive(Debug, Default)]
pub(super) struct Baselines(Mutex<[Weak<Baseline>; 2]>);

/// The parts that are guarded, each with a baseline of its own.
const PARTS: [Part; 2] = [Part::Git, Part::Settings];

#[derive(Clone, Copy, PartialEq)]
enum Part {
    Git,
    /// `.mermaid/`, which the user goes on editing while a job runs for hours.
    Settings,
}

impl Baselines {
    pub(super) fn guard(&self, layout: &Layout, rules: Rules) -> io::Result<Guard> {
        let mut current = lock(&self.0);
        let join = |(slot, part): (&mut Weak<Baseline>, Part)| {
            let baseline = slot.upgrade().unwrap_or_else(|| {
                let (project, temp) = (layout.project.clone(), layout.temp.clone());
                let state = Mutex::new(State::take(part, &project));
                Arc::new(Baseline { part, project, temp, rules: rules.clone(), state })
            });
            *slot = Arc::downgrade(&baseline);
            baseline
        };
        let slots = current.iter_mut().zip(PARTS);
        rules.obey(|| slots.map(join).collect()).map(Guard)
    }

    /// One more guard over git's files, if some command still has one.
    pub(super) fn standing(&self) -> Option<Guard> {
        let [git, _] = &*lock(&self.0);
        Some(Guard(vec![git.upgrade()?]))
    }
}

/// Restores its baselines when it is told to, or else when it is dropped.
pub(super) struct Guard(Vec<Arc<Baseline>>);

impl Guard {
    /// Says what it had to put back, if anything, and guards no more.
    pub(super) fn put_back(&mut self) -> Option<String> {
        let note = self.restore();
        self.0.clear();
        note
    }

    /// The same, but it goes on guarding git's files.
    pub(super) fn narrow(&mut self) -> Option<String> {
        let note = self.restore();
        self.0.retain(|it| it.part == Part::Git);
        note
    }

    /// Makes things as they now are the baseline.
    pub(super) fn accept(mut self) {
        for it in self.0.drain(..) {
            drop(it.rules.obey(|| *lock(&it.state) = State::take(it.part, &it.project)));
        }
    }

    fn restore(&self) -> Option<String> {
        let Baseline { project, temp, rules, .. } = &**self.0.last()?;
        let mut repair = Repair { project, temp, undone: Vec::new(), kept: None };
        let all = || self.0.iter().map(|it| it.restore(&mut repair)).fold(Ok(()), Result::and);
        let outcome = rules.obey(all).flatten();
        let list = one_line(&repair.undone.join(", "), 100);
        match (outcome, repair.kept) {
            (Err(error), _) => Some(format!(
                "The sandbox could not put back what can run a program ({list}): {error}. Tell the user."
            )),
            (Ok(()), _) if list.is_empty() => None,
            (Ok(()), kept) => {
                let kept = kept.map(|it| format!(" What it took out is in {}.", it.display()));
                Some(format!(
                    "The sandbox undid changes that can run a program or loosen permissions: {list}. Making them takes outside_sandbox.{}",
                    kept.unwrap_or_default()
                ))
            }
        }
    }
}

impl Drop for Guard {
    fn drop(&mut self) {
        self.put_back();
    }
}

struct Baseline {
    part: Part,
    project: PathBuf,
    temp: PathBuf,
    /// It is taken and restored under a command's rules, so that no planted link can lead it astray.
    rules: Rules,
    state: Mutex<State>,
}

struct State {
    git_folders: Vec<PathBuf>,
    before: BTreeMap<PathBuf, (Kind, Option<Node>)>,
}

#[derive(Debug, Clone, Copy, PartialEq)]
enum Kind {
    /// Nothing in it may change.
    Whole,
    /// The same, except for the samples that `git init` writes.
    Hooks,
    /// Only the keys that run a program matter.
    Config,
    /// A folder of git's may come and go, but not turn into a pointer to another.
    Folder,
}

impl State {
    fn take(part: Part, project: &Path) -> Self {
        let mut git_folders = Vec::new();
        if part == Part::Git {
            git_folders.push(project.join(".git"));
            git_folders.extend(git_data_outside(project).or_else(|| git_folder(project)));
            git_folders.dedup();
        }
        let read = |(path, kind): (PathBuf, Kind)| {
            let node =
                if kind == Kind::Folder && is_folder(&path) { None } else { Node::read(&path) };
            (path, (kind, node))
        };
        let before = guarded(part, project, &git_folders).into_iter().map(read).collect();
        Self { git_folders, before }
    }
}

impl Baseline {
    /// Goes on after a failure, and returns the first.
    fn restore(&self, repair: &mut Repair) -> io::Result<()> {
        let state = lock(&self.state);
        let mut paths = guarded(self.part, &self.project, &state.git_folders);
        paths.extend(state.before.iter().map(|(path, (kind, _))| (path.clone(), *kind)));
        let mut outcome = Ok(());
        // A folder sorts before what is in it, so a planted link is gone before it is followed.
        for (path, kind) in paths {
            let before = state.before.get(&path).and_then(|(_, node)| node.as_ref());
            let gone = !path.parent().is_some_and(is_folder);
            let result = match kind {
                _ if gone => Ok(()),
                Kind::Folder if is_folder(&path) || path.symlink_metadata().is_err() => Ok(()),
                _ => repair.restore(&path, kind, before, Node::read(&path).as_ref()),
            };
            outcome = outcome.and(result);
        }
        outcome
    }
}

/// Every path to watch, whether or not something is there.
fn guarded(part: Part, project: &Path, git_folders: &[PathBuf]) -> BTreeMap<PathBuf, Kind> {
    let settings = (part == Part::Settings).then(|| (project.join(".mermaid"), Kind::Whole));
    let mut paths = BTreeMap::from_iter(settings);
    let mut pending: Vec<_> = git_folders.iter().map(|it| (it.clone(), true)).collect();
    while let Some((folder, is_root)) = pending.pop() {
        paths.insert(folder.clone(), Kind::Folder);
        if !is_folder(&folder) {
            continue;
        }
        let entries = node::list(&folder).into_iter().map(|name| folder.join(name));
        if is_root || folder.join("HEAD").symlink_metadata().is_ok() {
            let files = [
                ("hooks", Kind::Hooks),
                ("config", Kind::Config),
                ("config.worktree", Kind::Config),
                ("commondir", Kind::Whole),
            ];
            paths.extend(files.map(|(name, kind)| (folder.join(name), kind)));
            pending.extend(["modules", "worktrees"].map(|name| (folder.join(name), false)));
        } else {
            // A submodule's name may have slashes in it.
            pending.extend(entries.filter(|it| it.is_dir()).map(|it| (it, false)));
        }
    }
    paths
}

fn is_folder(path: &Path) -> bool {
    path.symlink_metadata().is_ok_and(|it| it.is_dir())
}

struct Repair<'a> {
    project: &'a Path,
    temp: &'a Path,
    undone: Vec<String>,
    /// Where the versions that were taken out go. One might be the user's own edit.
    kept: Option<PathBuf>,
}

impl Repair<'_> {
    fn restore(
        &mut self,
        path: &Path,
        kind: Kind,
        before: Option<&Node>,
        now: Option<&Node>,
    ) -> io::Result<()> {
        let is_sample = kind == Kind::Hooks && path.extension().is_some_and(|it| it == "sample");
        if before == now || is_sample || before.is_none() && is_new_worktree_link(path, now) {
            return Ok(());
        }
        match (before, now) {
            (None | Some(Node::Folder(_)), Some(Node::Folder(new)))
                if kind == Kind::Hooks || before.is_some() =>
            {
                let old = if let Some(Node::Folder(old)) = before { old } else { &BTreeMap::new() };
                let names = old.keys().chain(new.keys().filter(|name| !old.contains_key(*name)));
                let each = names
                    .map(|name| self.restore(&path.join(name), kind, old.get(name), new.get(name)));
                each.collect::<Vec<_>>().into_iter().collect()
            }
            (None | Some(Node::File { .. }), Some(Node::File { bytes, mode }))
                if kind == Kind::Config =>
            {
                let old =
                    if let Some(Node::File { bytes, .. }) = before { &bytes[..] } else { &[] };
                let Some((bytes, keys)) = config::without_new_programs(old, bytes) else {
                    return Ok(());
                };
                self.undone.push(format!("{} in {}", keys.join(", "), shown(path, self.project)));
                let is_wanted = before.is_some() || !bytes.is_empty();
                self.replace(path, now, is_wanted.then_some(&Node::File { bytes, mode: *mode }))
            }
            _ => {
                self.undone.push(shown(path, self.project));
                self.replace(path, now, before)
            }
        }
    }

    fn replace(
        &mut self,
        path: &Path,
        now: Option<&Node>,
        wanted: Option<&Node>,
    ) -> io::Result<()> {
        if let Some(Node::Other { .. }) = wanted {
            return Err(io::Error::other("there is no copy of a special or very large file"));
        }
        path.parent().into_iter().for_each(node::open_up);
        if let Some(now) = now {
            // A full temp folder must not be a way to make a hook stay.
            drop(self.keep(path, now));
            node::remove(path)?;
        }
        wanted.map_or(Ok(()), |node| node.write(path))
    }

    fn keep(&mut self, path: &Path, node: &Node) -> io::Result<()> {
        let folder = match &self.kept {
            Some(folder) => folder,
            None => {
                let mut new = tempfile::Builder::new();
                new.prefix("mermaid-undone-").permissions(fs::Permissions::from_mode(0o700));
                self.kept.insert(new.tempdir_in(self.temp)?.keep())
            }
        };
        node.write(
            &folder.join(shown(path, self.project).replace('/', "_").trim_start_matches('.')),
        )
    }
}

/// Whether this is the `commondir` that `git worktree add` writes.
fn is_new_worktree_link(path: &Path, node: Option<&Node>) -> bool {
    path.ends_with("commondir")
        && path.ancestors().nth(2).is_some_and(|it| it.ends_with("worktrees"))
        && matches!(node, Some(Node::File { bytes, .. }) if bytes == b"../..\n")
}
