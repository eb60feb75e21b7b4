//! What a conversation knows about the world, folded from the facts that its tools report.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

/// How the name of a file begins while a tool is writing it. One that a killed process left beside
/// its target is removed with the next checkpoint.
pub const DRAFT_PREFIX: &str = ".mermaid-draft-";

/// The BLAKE3 hash of some bytes, in hexadecimal.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct ContentHash(String);

impl ContentHash {
    /// Hashes `bytes`.
    pub fn of(bytes: &[u8]) -> Self {
        Self(blake3::hash(bytes).to_string())
    }

    /// The 64 hexadecimal digits.
    pub fn as_str(&self) -> &str {
        &self.0
    }
}

/// What the model has seen of a file.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Sighting {
    /// The whole file as it then was.
    pub hash: ContentHash,
    /// The first line, from 1, that the model has not been shown. Unset if it knows them all.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub first_unread_line: Option<usize>,
}

/// One change to one path.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Change {
    /// The real path.
    pub path: PathBuf,
    /// What the file held, or where the link led. Unset if there was neither.
    pub before: Option<ContentHash>,
    /// The same, afterwards.
    pub after: Option<ContentHash>,
}

/// Who came up with a URL, if not the model.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum UrlSource {
    /// A web search found it, or it was in text that the user passed on.
    Search,
    /// The user wrote it.
    User,
}

/// What a screenshot shows, so that a point in it can be found on the desktop.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Viewport {
    /// The left edge of the pictured area, in the desktop's coordinates.
    pub x: i32,
    /// Its top edge.
    pub y: i32,
    /// Its width.
    pub width: u32,
    /// Its height.
    pub height: u32,
    /// The picture's width in pixels.
    pub image_width: u32,
    /// The picture's height in pixels.
    pub image_height: u32,
}

/// Something that a tool learnt or did. Facts are logged, so they outlive the process.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Fact {
    /// The model knows this version of a file, by reading it or by writing it.
    Seen(PathBuf, Sighting),
    /// A file or folder was created, changed or removed.
    Changed(Change),
    /// The model was given this URL.
    Url(String, UrlSource),
    /// The job with this id runs this command.
    JobStarted(u32, String),
    /// The job with this id is over.
    JobEnded(u32),
    /// The model was shown this part of the desktop.
    Screenshot(Viewport),
}

/// The facts of one conversation. Tools read it and never write to it.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Ledger {
    seen: BTreeMap<PathBuf, Sighting>,
    changes: Vec<Change>,
    urls: BTreeSet<(String, UrlSource)>,
    running_jobs: BTreeMap<u32, String>,
    last_job: u32,
    viewport: Option<Viewport>,
}

impl Ledger {
    /// What a subagent starts from: the URLs, and which job ids are taken.
    pub fn inherited(&self) -> Self {
        Self { urls: self.urls.clone(), last_job: self.last_job, ..Self::default() }
    }

    /// Takes in one more fact.
    pub fn record(&mut self, fact: Fact) {
        match fact {
            Fact::Seen(path, sighting) => drop(self.seen.insert(path, sighting)),
            Fact::Changed(change) => self.changes.push(change),
            Fact::Url(url, source) => drop(self.urls.insert((url, source))),
            Fact::JobStarted(id, command) => {
                self.last_job = self.last_job.max(id);
                self.running_jobs.insert(id, command);
            }
            Fact::Screenshot(viewport) => self.viewport = Some(viewport),
            Fact::JobEnded(id) => drop(self.running_jobs.remove(&id)),
        }
    }

    /// The version of the file at this real path that the model last saw.
    pub fn seen(&self, path: &Path) -> Option<&Sighting> {
        self.seen.get(path)
    }

    /// What the file tools have changed, oldest first.
    pub fn changes(&self) -> &[Change] {
        &self.changes
    }

    /// The URLs that the model was given, as they were written.
    pub fn urls(&self) -> impl Iterator<Item = (&str, UrlSource)> {
        self.urls.iter().map(|(url, source)| (url.as_str(), *source))
    }

    /// The command of each job that has not ended, by id.
    pub fn running_jobs(&self) -> &BTreeMap<u32, String> {
        &self.running_jobs
    }

    /// What the last screenshot showed.
    pub fn viewport(&self) -> Option<&Viewport> {
        self.viewport.as_ref()
    }

    /// The highest id that a job has had, or 0.
    pub fn last_job(&self) -> u32 {
        self.last_job
    }
}
