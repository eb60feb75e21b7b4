//! Following a project's folder through a rename.
//!
//! Each log begins with the identity of the folder that it was begun in, and a trail beside the
//! stores lists where the folder of that identity has been. Nothing is ever moved.

use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::private;

const TRAILS: &str = ".trails";

/// The project that a store is for.
#[derive(Debug, Clone)]
pub(crate) struct Owner {
    /// What stays the same when its folder is renamed, and what no copy of it shares.
    pub(crate) identity: String,
    /// The folder that holds every project's store.
    stores: PathBuf,
    here: Stop,
}

/// One line of a trail.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
struct Stop {
    project: PathBuf,
    /// The name of the project's store while it was there.
    store: PathBuf,
}

impl Owner {
    /// Unset where the file system cannot tell one folder from another.
    pub(super) fn of(project: &Path, store: &Path) -> Option<Self> {
        let here = Stop { project: project.into(), store: store.file_name()?.into() };
        Some(Self { identity: identity(project)?, stores: store.parent()?.into(), here })
    }

    /// The stores that this project had under other names.
    pub(super) fn former_stores(&self) -> Vec<PathBuf> {
        let trail = self.trail(&self.identity);
        let stops = trail.iter().filter(|stop| **stop != self.here && !self.has_twin(&trail));
        let mut stores: Vec<_> = stops.map(|stop| self.stores.join(&stop.store)).collect();
        stores.sort_unstable();
        stores.dedup();
        stores
    }

    /// Whether the folder with this identity is another, which has since been used elsewhere.
    pub(super) fn has_moved_away(&self, identity: &str) -> bool {
        identity != self.identity && self.trail(identity).pop().is_some_and(|it| it != self.here)
    }

    /// Notes where the folder is now.
    pub(crate) fn leave_trail(&self) -> io::Result<()> {
        let (trail, trails) = (self.trail(&self.identity), self.stores.join(TRAILS));
        if trail.last() == Some(&self.here) || self.has_twin(&trail) {
            return Ok(());
        }
        private::create_folder(&trails).map_err(io::Error::other)?;
        // The line break comes first, in case a crash cut the last line short.
        let line = format!("\n{}", serde_json::to_string(&self.here)?);
        private::options()
            .create(true)
            .open(trails.join(&self.identity))?
            .write_all(line.as_bytes())
    }

    /// Whether the folder is still where it was, and this one is a snapshot or second mount of it.
    fn has_twin(&self, trail: &[Stop]) -> bool {
        let last = trail.last().filter(|stop| **stop != self.here);
        last.is_some_and(|stop| identity(&stop.project).as_ref() == Some(&self.identity))
    }

    fn trail(&self, identity: &str) -> Vec<Stop> {
        let text = fs::read_to_string(self.stores.join(TRAILS).join(identity)).unwrap_or_default();
        text.lines().filter_map(|line| serde_json::from_str(line).ok()).collect()
    }
}

/// An inode's number is used again, but not with the same time of birth. The device is left out,
/// since its number can change with a restart.
#[cfg(unix)]
fn identity(folder: &Path) -> Option<String> {
    // A link that was left at the old path is not the folder still being there.
    let metadata = dunce::canonicalize(folder).ok().filter(|it| it == folder)?.metadata().ok()?;
    let born = metadata.created().ok()?.duration_since(std::time::UNIX_EPOCH).ok()?;
    let inode = std::os::unix::fs::MetadataExt::ino(&metadata);
    (!born.is_zero()).then(|| format!("{inode:x}-{:x}", born.as_nanos()))
}

#[cfg(not(unix))]
fn identity(_folder: &Path) -> Option<String> {
    None
}
