//! Writing a file so that a failure loses nothing.

use std::fs::{File, OpenOptions};
use std::io::{self, Seek, SeekFrom, Write};
use std::path::Path;

use super::draft::Draft;
use super::{Pinned, create_folders};

/// Makes a new file at the real `path`, and the folders above it.
pub(super) fn create(path: &Path, bytes: &[u8]) -> io::Result<()> {
    create_folders(path.parent().unwrap_or(path))?;
    let pinned = Pinned::new(path)?;
    let path = &pinned.path;
    let mut draft = Draft::beside(path, 0o666)?;
    fill(&mut draft.file, bytes)?;
    draft.create(path)
}

/// Changes the file at the real `path` from `old` to `new`, and nothing else about it.
pub(super) fn replace(path: &Path, old: &[u8], new: &[u8]) -> io::Result<()> {
    let pinned = Pinned::new(path)?;
    let path = &pinned.path;
    // Checked by hand because neither a rename nor the superuser would be stopped by it.
    if path.metadata()?.permissions().readonly() {
        return Err(io::Error::other("it is read-only. Ask the user before changing that"));
    }
    let mut file = pinned.open(OpenOptions::new().write(true))?;
    if let Ok(mut draft) = twin(path, &file) {
        fill(&mut draft.file, new)?;
        // Last, because writing clears the set-user-ID bit.
        let permitted = draft.file.set_permissions(file.metadata()?.permissions());
        if permitted.is_ok() && draft.replace(path).is_ok() {
            return Ok(());
        }
    }
    overwrite(&mut file, old, new)
}

/// An empty file that could be renamed over `original` with nobody the wiser. There is none if the
/// original has other names or an owner that we cannot give, or if its folder is closed to us.
#[cfg(unix)]
fn twin(path: &Path, original: &File) -> io::Result<Draft> {
    use std::os::unix::fs::{MetadataExt, fchown};

    use xattr::FileExt;

    let metadata = original.metadata()?;
    if metadata.nlink() > 1 {
        return Err(io::ErrorKind::TooManyLinks.into());
    }
    let draft = Draft::beside(path, 0o600)?;
    fchown(&draft.file, Some(metadata.uid()), Some(metadata.gid()))?;
    for name in original.list_xattr().into_iter().flatten() {
        draft.file.set_xattr(&name, &original.get_xattr(&name)?.unwrap_or_default())?;
    }
    Ok(draft)
}

/// Only writing in place keeps a file's links and access lists here.
#[cfg(not(unix))]
fn twin(_: &Path, _: &File) -> io::Result<Draft> {
    Err(io::ErrorKind::Unsupported.into())
}

/// Writes in place. The file grows first, so that a full disk shows before any old byte is lost.
fn overwrite(file: &mut File, old: &[u8], new: &[u8]) -> io::Result<()> {
    let (within, beyond) = new.split_at(old.len().min(new.len()));
    let mut write_at = |offset: usize, bytes| {
        file.seek(SeekFrom::Start(offset as u64))?;
        fill(file, bytes)
    };
    let written = write_at(old.len(), beyond)
        .and_then(|()| write_at(0, within).inspect_err(|_| drop(write_at(0, old))));
    file.set_len(if written.is_ok() { new.len() } else { old.len() } as u64)?;
    written
}

/// Some file systems report a full disk only when asked to sync.
fn fill(file: &mut File, bytes: &[u8]) -> io::Result<()> {
    file.write_all(bytes)?;
    file.sync_data()
}
