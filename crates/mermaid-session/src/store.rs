//! The conversations of one project.

mod owner;

use std::collections::HashMap;
use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use jiff::Timestamp;
pub(crate) use owner::Owner;

use crate::error::{At, Error};
use crate::{Checkpoints, Entry, Log, load, private};

/// A folder of conversations. Nothing is created until there is something to write.
#[derive(Debug, Clone)]
pub struct Store {
    folder: PathBuf,
    /// Set if it is one of several stores that lie side by side.
    project: Option<PathBuf>,
}

/// A conversation that was read back.
#[derive(Debug)]
#[non_exhaustive]
pub struct Saved {
    /// What happened in it, oldest first.
    pub entries: Vec<Entry>,
    /// How many records were too damaged to read.
    pub lost: u64,
    /// Where to write what happens next.
    pub log: Log,
}

/// A conversation in a list.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Summary {
    /// What [`Store::open`] takes.
    pub id: String,
    /// Its name, or else the start of its first prompt.
    pub title: String,
    /// When it was last written to.
    pub modified: SystemTime,
}

impl Store {
    /// The store in `folder`.
    pub fn new(folder: impl Into<PathBuf>) -> Self {
        Self { folder: folder.into(), project: None }
    }

    /// The store in `folder` of the project at this real path, where the folders beside it are the
    /// stores of other projects. It opens their conversations too, by id, and lists those that the
    /// project had before its folder was renamed. Checkpoints are never shared.
    pub fn of_project(folder: impl Into<PathBuf>, project: impl Into<PathBuf>) -> Self {
        Self { folder: folder.into(), project: Some(project.into()) }
    }

    /// Where it is.
    pub fn folder(&self) -> &Path {
        &self.folder
    }

    /// The checkpoints of `project`, which are kept beside its conversations.
    pub fn checkpoints(&self, project: &Path) -> Checkpoints {
        Checkpoints::new(project.into(), self.folder.join("checkpoints"))
    }

    /// Begins a conversation.
    pub fn create(&self) -> Log {
        let time = Timestamp::now().strftime("%Y%m%d-%H%M%S");
        Log::new(&self.folder, format!("{time}-{:06x}", fastrand::u32(..1 << 24)), self.owner())
    }

    /// Reads a conversation and locks it for more.
    pub fn open(&self, id: &str) -> Result<Saved, Error> {
        let folder = self.holder(id)?;
        load::load(Log::new(&folder, id.into(), self.owner()), &folder)
    }

    /// Gives a conversation a name, which is its title from then on.
    pub fn name(&self, id: &str, name: &str) -> Result<(), Error> {
        private::write(&self.holder(id)?, &format!("{id}.name"), name.as_bytes())
    }

    /// Every conversation, the latest first. Only the start of each log is read, and only as the
    /// iterator comes to it.
    pub fn summaries(&self) -> Result<impl Iterator<Item = Summary>, Error> {
        let owner = self.owner();
        let mut logs = logs_in(&self.folder)?;
        for former in owner.iter().flat_map(Owner::former_stores) {
            logs.extend(logs_in(&former)?);
        }
        logs.sort_unstable();
        let mut has_moved = HashMap::new();
        Ok(logs.into_iter().rev().filter_map(move |(modified, id, path)| {
            let load::Opening { identity, prompt } = load::opening(&path);
            let is_here = path.parent() == Some(&self.folder);
            let is_ours = match (&owner, identity) {
                (Some(owner), Some(identity)) if is_here => {
                    !*has_moved.entry(identity).or_insert_with_key(|it| owner.has_moved_away(it))
                }
                (Some(owner), Some(identity)) => identity == owner.identity,
                _ => is_here,
            };
            let title = || fs::read_to_string(path.with_extension("name")).unwrap_or(prompt);
            is_ours.then(|| Summary { id, title: title(), modified })
        }))
    }

    /// All the [`summaries`](Self::summaries).
    pub fn list(&self) -> Result<Vec<Summary>, Error> {
        Ok(self.summaries()?.collect())
    }

    fn owner(&self) -> Option<Owner> {
        Owner::of(self.project.as_ref()?, &self.folder)
    }

    /// The store that holds a conversation.
    fn holder(&self, id: &str) -> Result<PathBuf, Error> {
        let is_id = id.chars().all(|it| it.is_ascii_alphanumeric() || it == '-');
        let holds = |folder: &PathBuf| is_id && folder.join(format!("{id}.jsonl")).is_file();
        let beside = || {
            let stores = self.project.as_ref().and(self.folder.parent())?.read_dir().ok()?;
            stores.flatten().map(|store| store.path()).find(holds)
        };
        let holder = Some(self.folder.clone()).filter(holds).or_else(beside);
        holder.ok_or_else(|| Error::NotFound(id.into()))
    }
}

/// When each log in `folder` was last written to, its id and its path.
fn logs_in(folder: &Path) -> Result<Vec<(SystemTime, String, PathBuf)>, Error> {
    let files = match fs::read_dir(folder) {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(Vec::new()),
        files => files.at(folder)?,
    };
    let describe = |file: fs::DirEntry| {
        let id = file.file_name().to_str()?.strip_suffix(".jsonl")?.into();
        Some((file.metadata().ok()?.modified().ok()?, id, file.path()))
    };
    Ok(files.flatten().filter_map(describe).collect())
}
