//! Reading and writing the small text files that settings live in.

use std::fs::{self, DirBuilder, File};
use std::io::{self, ErrorKind, Read, Write};
use std::path::Path;

use mermaid_core::text;
use tempfile::NamedTempFile;

use crate::Error;

pub(crate) const MAX_BYTES: u64 = 1_000_000;

/// The text of a file, or none if it does not exist. A byte order mark picks the encoding.
pub(crate) fn read(path: &Path) -> Result<Option<String>, Error> {
    let fault = |fault: String| Error::config(path.display(), fault);
    let metadata = match fs::metadata(path) {
        Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => {
            return Ok(None);
        }
        metadata => metadata.map_err(Error::io(path))?,
    };
    if !metadata.is_file() || metadata.len() > MAX_BYTES {
        return Err(fault(format!(
            "it must be an ordinary file of at most {}",
            text::size(MAX_BYTES)
        )));
    }
    let bytes = fs::read(path).map_err(Error::io(path))?;
    match encoding_rs::UTF_8.decode(&bytes) {
        (text, _, false) => Ok(Some(text.into())),
        _ => Err(fault("it is not UTF-8: save it in that encoding".into())),
    }
}

/// The text of a file that belongs to other programs: whatever can be made of it, else nothing.
pub(crate) fn read_loosely(path: &Path) -> String {
    decode_loosely(&start(path))
}

/// The first [`MAX_BYTES`] of such a file.
pub(crate) fn start(path: &Path) -> Vec<u8> {
    let mut bytes = Vec::new();
    if path.is_file() {
        File::open(path).and_then(|file| file.take(MAX_BYTES).read_to_end(&mut bytes)).ok();
    }
    bytes
}

/// Text with `\n` for line ends. A byte order mark picks the encoding.
pub(crate) fn decode_loosely(bytes: &[u8]) -> String {
    encoding_rs::UTF_8.decode(bytes).0.replace("\r\n", "\n").replace('\r', "\n")
}

/// Replaces a file's text by what `change` makes of it, whole or not at all. Other Mermaids wait
/// their turn, a link stays a link, and the mode is kept. A new file is its owner's alone.
pub(crate) fn update(
    path: &Path,
    change: impl FnOnce(Option<String>) -> Result<String, Error>,
) -> Result<(), Error> {
    let _turn = lock_beside(path).map_err(Error::io(path))?;
    let text = change(read(path)?)?;
    replace(&dunce::canonicalize(path).unwrap_or_else(|_| path.into()), text.as_bytes())
        .map_err(Error::io(path))
}

/// Writes a file that only its owner can read, and the folders above it.
pub(crate) fn write_private(path: &Path, content: &[u8]) -> io::Result<()> {
    create_private_folder(&path.with_file_name(""))?;
    replace(path, content)
}

fn lock_beside(path: &Path) -> io::Result<File> {
    create_private_folder(&path.with_file_name(""))?;
    let lock = File::create(path.with_file_name(".lock"))?;
    lock.lock()?;
    Ok(lock)
}

/// Makes a folder that only its owner can open, and those above it.
pub(crate) fn create_private_folder(path: &Path) -> io::Result<()> {
    let mut folder = DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut folder, 0o700);
    folder.recursive(true).create(path)
}

fn replace(path: &Path, content: &[u8]) -> io::Result<()> {
    let mut file = NamedTempFile::new_in(path.with_file_name(""))?;
    if let Ok(metadata) = fs::metadata(path) {
        if metadata.permissions().readonly() {
            return Err(io::Error::new(ErrorKind::PermissionDenied, "it is read-only"));
        }
        file.as_file().set_permissions(metadata.permissions())?;
    }
    file.write_all(content)?;
    file.as_file().sync_data()?;
    file.persist(path)?;
    Ok(())
}
