//! What undo and redo tell the user.

use std::fmt;
use std::path::Path;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// The most files that are listed of a folder that came or went whole.
const HANDFUL: usize = 5;
const CUT_SHORT: &str = "The turn was cut short, so some of these changes may be your own. \
                         After an undo, `mermaid redo` brings them back.";

/// What an undo, a redo or a rewind did, or in a dry run would do.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Restored {
    /// What was changed, in order of path.
    pub files: Vec<RestoredFile>,
    /// What was left alone, because somebody has changed it since.
    pub conflicts: Vec<String>,
    /// What could not be brought back.
    pub uncovered: Vec<Uncovered>,
}

/// A file, link or folder that was put back.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct RestoredFile {
    /// From the project's folder, or absolute if it is outside. A folder's ends in `/`.
    pub path: String,
    /// What was done to it.
    pub action: Restoration,
}

/// How a file was put back.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Restoration {
    /// It is as it was.
    Restored,
    /// It was not there before, and is gone again.
    Removed,
    /// The change was taken out, and later edits were kept.
    Merged,
}

/// Something that checkpoints hold no copy of.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Uncovered {
    /// As in [`RestoredFile::path`].
    pub path: String,
    /// Why.
    pub reason: Gap,
    /// Whether it was not there before, so that it stays where it should have gone.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub created: bool,
}

/// Why something is not covered.
#[derive(
    Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Gap {
    /// A file over 10 MB.
    TooLarge,
    /// A folder that an ignore file names.
    IgnoredFolder,
    /// A repository's `.git`.
    Repository,
    /// The system refused to read it.
    Unreadable,
    /// The system refused to put it back.
    Unwritable,
    /// The disk, or the checkpoints' share of it, is full.
    NoRoom,
    /// Some of it lies beyond the point where a scan stops.
    TooManyFiles,
    /// The first copy of the project had not reached it.
    NotYetCopied,
    /// The command's process was killed, and this changed too long after to be the command's doing.
    Interrupted,
    /// The turn's copies were dropped to make room.
    Expired,
    /// Its copy is missing or damaged.
    Lost,
    /// The path holds the `.git` that the turn destroyed, which could not take its place again.
    EarlierRepository,
    /// The path holds a file that had to make way and could not be copied.
    MovedAside,
    /// The end of a call was never seen, so later changes by others were taken for its own.
    CutShort,
}

impl fmt::Display for Restored {
    /// One line for each file or large folder, conflict and gap.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut rest = &self.files[..];
        while let [RestoredFile { path, action }, later @ ..] = rest {
            let is_inside = |it: &&RestoredFile| path.ends_with('/') && it.path.starts_with(path);
            let inside = &later[..later.iter().take_while(is_inside).count()];
            let count = inside.iter().filter(|it| !it.path.ends_with('/')).count();
            if count > HANDFUL && inside.iter().all(|it| it.action == *action) {
                writeln!(f, "{action} {path} ({count} files)")?;
                rest = &later[inside.len()..];
            } else {
                writeln!(f, "{action} {path}")?;
                rest = later;
            }
        }
        self.conflicts
            .iter()
            .try_for_each(|path| writeln!(f, "kept {path}: it has changed since"))?;
        self.uncovered.iter().try_for_each(|gap| match gap.reason {
            Gap::EarlierRepository | Gap::MovedAside => {
                writeln!(f, "kept {}: {}", gap.path, gap.reason)
            }
            Gap::CutShort => writeln!(f, "{CUT_SHORT}"),
            _ if gap.created => writeln!(f, "did not remove {gap}"),
            _ => writeln!(f, "could not restore {gap}"),
        })
    }
}

impl Uncovered {
    pub(super) fn new(path: &Path, is_folder: bool, reason: Gap) -> Self {
        let is_folder = is_folder || reason == Gap::IgnoredFolder;
        Self { path: label(path, is_folder), reason, created: false }
    }
}

/// A path as one line of text that is safe to print.
pub(super) fn label(path: &Path, is_folder: bool) -> String {
    let mut text = String::new();
    for letter in path.to_string_lossy().chars() {
        match letter {
            _ if letter.is_control() => text.extend(letter.escape_default()),
            std::path::MAIN_SEPARATOR => text.push('/'),
            _ => text.push(letter),
        }
    }
    if text.is_empty() {
        text.push('.');
    }
    text + if is_folder { "/" } else { "" }
}

impl fmt::Display for Restoration {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Restored => "restored",
            Self::Removed => "removed",
            Self::Merged => "merged",
        })
    }
}

impl fmt::Display for Uncovered {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} ({})", self.path, self.reason)
    }
}

impl fmt::Display for Gap {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::TooLarge => "over 10 MB",
            Self::IgnoredFolder => "an ignored folder",
            Self::Repository => "git's own data",
            Self::Unreadable => "could not be read",
            Self::Unwritable => "could not be written",
            Self::NoRoom => "no room for a copy",
            Self::TooManyFiles => "too many files to cover them all",
            Self::NotYetCopied => "there was no time to copy it",
            Self::Interrupted => "changed long after the command was cut short",
            Self::Expired => "older turns were dropped to make room",
            Self::Lost => "its copy is missing or damaged",
            Self::EarlierRepository => "the earlier .git is there; the present one was left alone",
            Self::MovedAside => "what was replaced is there, as it could not be copied",
            Self::CutShort => "the turn was cut short",
        })
    }
}
