//! What stands at a path, and how that changed.

use std::collections::BTreeMap;
use std::fs::{self, Metadata};
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use mermaid_core::ContentHash;
use serde::{Deserialize, Serialize};

use super::objects::Objects;
use super::{Gap, platform};

/// The largest file that a scan copies.
pub(super) const SCANNED_BYTES: u64 = 10 << 20;
/// The largest file that is copied when a call or an undo is sure to touch it.
pub(super) const NAMED_BYTES: u64 = 256 << 20;

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum State {
    Absent,
    File(Content),
    Link(#[serde(with = "any_path")] PathBuf),
    Folder {
        mode: u32,
    },
    /// Something of which there is no copy. The stamp changes when it does.
    Uncovered {
        reason: Gap,
        stamp: u64,
    },
}

#[derive(Debug, Clone, Copy, Eq, Serialize, Deserialize)]
pub(super) struct Content {
    #[serde(with = "hash")]
    pub(super) hash: blake3::Hash,
    pub(super) size: u64,
    pub(super) mode: u32,
    /// Zero unless the file had other names. Gaining or losing one is not a change.
    #[serde(default)]
    pub(super) inode: u64,
}

impl PartialEq for Content {
    fn eq(&self, other: &Self) -> bool {
        (self.hash, self.mode) == (other.hash, other.mode)
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Change {
    /// From the project's folder, or absolute if it is outside.
    #[serde(with = "any_path")]
    pub(super) path: PathBuf,
    pub(super) before: State,
    pub(super) after: State,
}

/// From one state to another.
pub(super) type Hop<'a> = (&'a State, &'a State);

impl State {
    /// Looks at one path, and copies it if it is a file of at most `limit` bytes.
    pub(super) fn capture(path: &Path, limit: u64, objects: &Objects) -> Self {
        match path.symlink_metadata() {
            Ok(metadata) => Self::of(path, &metadata, limit, objects),
            Err(error) if is_missing(&error) => Self::Absent,
            Err(_) => Self::Uncovered { reason: Gap::Unreadable, stamp: 0 },
        }
    }

    pub(super) fn of(path: &Path, metadata: &Metadata, limit: u64, objects: &Objects) -> Self {
        let mode = platform::mode(metadata);
        let state = if metadata.is_dir() {
            Ok(Self::Folder { mode })
        } else if metadata.is_symlink() {
            fs::read_link(path).map(Self::Link).or(Err(Gap::Unreadable))
        } else if !metadata.is_file() {
            Err(Gap::Unreadable)
        } else if metadata.len() > limit {
            Err(Gap::TooLarge)
        } else {
            let inode = platform::shared_inode(metadata);
            objects.copy(path, metadata.len(), mode).map(|it| Self::File(Content { inode, ..it }))
        };
        state.unwrap_or_else(|reason| Self::Uncovered { reason, stamp: platform::stamp(metadata) })
    }

    pub(super) fn is_folder(&self) -> bool {
        matches!(self, Self::Folder { .. })
    }

    pub(super) fn content(&self) -> Option<&Content> {
        if let Self::File(content) = self { Some(content) } else { None }
    }

    /// Of a file's bytes or a link's target.
    pub(super) fn hash(&self) -> Option<ContentHash> {
        match self {
            Self::Absent | Self::Folder { .. } => None,
            Self::File(content) => serde_json::from_value(content.hash.to_string().into()).ok(),
            Self::Link(target) => Some(ContentHash::of(target.as_os_str().as_encoded_bytes())),
            Self::Uncovered { stamp, .. } => Some(ContentHash::of(&stamp.to_le_bytes())),
        }
    }

    pub(super) fn gap(&self) -> Option<Gap> {
        if let Self::Uncovered { reason, .. } = self { Some(*reason) } else { None }
    }
}

pub(super) fn is_missing(error: &std::io::Error) -> bool {
    matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory)
}

/// Each path's changes in order. Two become one unless somebody else changed the path in between.
pub(super) fn net<'a>(
    changes: impl IntoIterator<Item = &'a Change>,
) -> BTreeMap<&'a Path, Vec<Hop<'a>>> {
    let mut paths = BTreeMap::<_, Vec<Hop>>::new();
    for Change { path, before, after } in changes {
        let hops = paths.entry(path.as_path()).or_default();
        let start = hops.pop_if(|(_, end)| *end == before).map_or(before, |(start, _)| start);
        if start != after {
            hops.push((start, after));
        }
    }
    paths
}

/// Folds numbers into one that changes when any of them does.
pub(super) fn digest(numbers: impl IntoIterator<Item = u64>) -> u64 {
    let mix = |sum: u64, it: u64| (sum ^ it).wrapping_mul(0x9e37_79b9_7f4a_7c15).rotate_left(29);
    numbers.into_iter().fold(1, mix)
}

/// In JSON a path is a string if it can be one. Otherwise it is the system's own code units.
pub(super) mod any_path {
    use std::ffi::OsString;
    use std::path::{Path, PathBuf};

    use serde::{Deserialize, Deserializer, Serialize, Serializer};

    pub(crate) fn serialize<S: Serializer>(path: &Path, to: S) -> Result<S::Ok, S::Error> {
        match path.to_str() {
            Some(text) if to.is_human_readable() => text.serialize(to),
            _ => path.as_os_str().serialize(to),
        }
    }

    pub(crate) fn deserialize<'a, D: Deserializer<'a>>(from: D) -> Result<PathBuf, D::Error> {
        #[derive(Deserialize)]
        #[serde(untagged)]
        enum Spelling {
            Text(String),
            Units(OsString),
        }
        if !from.is_human_readable() {
            return OsString::deserialize(from).map(PathBuf::from);
        }
        Ok(match Spelling::deserialize(from)? {
            Spelling::Text(text) => text.into(),
            Spelling::Units(units) => units.into(),
        })
    }
}

/// In JSON a hash is the name of its copy.
mod hash {
    use blake3::Hash;
    use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

    pub(super) fn serialize<S: Serializer>(hash: &Hash, to: S) -> Result<S::Ok, S::Error> {
        if to.is_human_readable() { to.collect_str(hash) } else { hash.as_bytes().serialize(to) }
    }

    pub(super) fn deserialize<'a, D: Deserializer<'a>>(from: D) -> Result<Hash, D::Error> {
        if from.is_human_readable() {
            Hash::from_hex(String::deserialize(from)?).map_err(de::Error::custom)
        } else {
            Deserialize::deserialize(from).map(Hash::from_bytes)
        }
    }
}
