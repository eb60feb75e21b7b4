//! Opening, showing and changing text files.

mod change;
mod draft;
mod excerpt;
mod pinned;
mod save;
mod text;

use std::fs::{File, OpenOptions};
use std::io::{self, Read};

pub(crate) use change::Change;
pub(crate) use excerpt::{Excerpt, Lines, ROOM_FOR_NOTES};
use mermaid_core::ToolError;
use mermaid_core::text::size;
pub(crate) use pinned::{Pinned, create_folders};
pub(crate) use text::{Splice, TextFile, is_binary};

use crate::place::Place;

/// The largest file that is held in memory, and so the largest that can be edited.
pub(crate) const MAX_BYTES: usize = 16_000_000;

/// How much of its start tells what a file is.
pub(crate) const TELLING_BYTES: usize = 8192;

/// What a regular file turned out to hold.
pub(crate) enum Content {
    Text(TextFile),
    /// Text of more than [`MAX_BYTES`], with its size.
    Large(io::Chain<io::Cursor<Vec<u8>>, File>, u64),
    /// Not text, with its size.
    Binary(u64),
}

/// Opens the regular file at `place`.
pub(crate) fn open(place: &Place) -> Result<Content, ToolError> {
    require_regular(place)?;
    read(place).map_err(|error| place.cannot("read", error))
}

/// Up to `limit` bytes from the start of the regular file at `place`.
pub(crate) fn start(place: &Place, limit: u64) -> Result<Vec<u8>, ToolError> {
    require_regular(place)?;
    let mut bytes = Vec::new();
    let read = reader(place).and_then(|file| file.take(limit).read_to_end(&mut bytes));
    read.map(|_| bytes).map_err(|error| place.cannot("read", error))
}

fn reader(place: &Place) -> io::Result<File> {
    Pinned::new(&place.real)?.open(OpenOptions::new().read(true))
}

fn read(place: &Place) -> io::Result<Content> {
    let mut file = reader(place)?;
    let size = file.metadata()?.len();
    let mut bytes = Vec::new();
    file.by_ref().take(TELLING_BYTES as u64).read_to_end(&mut bytes)?;
    if is_binary(&bytes) {
        return Ok(Content::Binary(size));
    }
    if size <= MAX_BYTES as u64 {
        file.by_ref().take(MAX_BYTES as u64).read_to_end(&mut bytes)?;
        if bytes.len() <= MAX_BYTES {
            return Ok(Content::Text(TextFile::decode(bytes)));
        }
    }
    Ok(Content::Large(io::Cursor::new(bytes).chain(file), size))
}

/// Loads the file at `place` in order to change it.
pub(crate) fn load(place: &Place) -> Result<TextFile, ToolError> {
    let problem = match open(place)? {
        Content::Text(file) => return Ok(file),
        Content::Large(_, bytes) => {
            format!("it is {}, over the limit of {}", size(bytes), size(MAX_BYTES as u64))
        }
        Content::Binary(_) => "it is a binary file".into(),
    };
    Err(place.cannot("change", format_args!("{problem}. Use execute_command")))
}

/// Fails if `place` is a folder, or something such as a pipe, which even opening could hang on.
pub(crate) fn require_regular(place: &Place) -> Result<(), ToolError> {
    let kind = match place.real.metadata() {
        Ok(metadata) if metadata.is_dir() => "a folder. Give the path of a file in it",
        Ok(metadata) if !metadata.is_file() => "a pipe, socket or device, not a regular file",
        _ => return Ok(()),
    };
    Err(ToolError::new(format!("{place} is {kind}.")))
}
