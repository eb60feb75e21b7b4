//! A file that takes its place only when it is whole.

use std::fs::File;
use std::io;
use std::path::Path;

use mermaid_core::DRAFT_PREFIX;
use tempfile::{Builder, TempPath};

pub(super) struct Draft {
    pub(super) file: File,
    /// Where the system allows, it has none, and so vanishes with a process that is killed.
    name: Option<TempPath>,
}

impl Draft {
    /// An empty one in the folder of `path`.
    pub(super) fn beside(path: &Path, mode: u32) -> io::Result<Self> {
        if let Ok(file) = nameless::open(folder(path), mode) {
            return Ok(Self { file, name: None });
        }
        let mut builder = Builder::new();
        #[cfg(unix)]
        builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(mode));
        let (file, name) = builder.prefix(DRAFT_PREFIX).tempfile_in(folder(path))?.into_parts();
        Ok(Self { file, name: Some(name) })
    }

    /// Puts it at `path`, where nothing may be.
    pub(super) fn create(self, path: &Path) -> io::Result<()> {
        match self.name {
            Some(name) => Ok(name.persist_noclobber(path)?),
            None => nameless::link(&self.file, path),
        }
    }

    /// Puts it in place of what is at `path`. Only a file with a name can do that.
    pub(super) fn replace(self, path: &Path) -> io::Result<()> {
        let link = |name: &Path| nameless::link(&self.file, name);
        let name = match self.name {
            Some(name) => name,
            None => {
                Builder::new().prefix(DRAFT_PREFIX).make_in(folder(path), link)?.into_temp_path()
            }
        };
        Ok(name.persist(path)?)
    }
}

fn folder(path: &Path) -> &Path {
    path.parent().unwrap_or(path)
}

#[cfg(target_os = "linux")]
mod nameless {
    use std::os::fd::AsRawFd;
    use std::os::unix::fs::OpenOptionsExt;

    use rustix::fs::{AtFlags, CWD, linkat};

    use super::{File, Path, io};

    const HANDLES: &str = "/proc/self/fd";

    pub(super) fn open(folder: &Path, mode: u32) -> io::Result<File> {
        // Without these it could never be given a name.
        Path::new(HANDLES).metadata()?;
        File::options().write(true).mode(mode).custom_flags(libc::O_TMPFILE).open(folder)
    }

    pub(super) fn link(file: &File, path: &Path) -> io::Result<()> {
        let handle = format!("{HANDLES}/{}", file.as_raw_fd());
        Ok(linkat(CWD, handle, CWD, path, AtFlags::SYMLINK_FOLLOW)?)
    }
}

#[cfg(not(target_os = "linux"))]
mod nameless {
    use super::{File, Path, io};

    pub(super) fn open(_: &Path, _: u32) -> io::Result<File> {
        Err(io::ErrorKind::Unsupported.into())
    }

    pub(super) fn link(_: &File, _: &Path) -> io::Result<()> {
        Err(io::ErrorKind::Unsupported.into())
    }
}

#[cfg(test)]
#[cfg(target_os = "linux")]
mod tests {
    use std::fs;
    use std::io::Write;

    use super::*;

    #[test]
    fn nothing_shows_in_the_folder_until_the_file_is_whole() {
        let folder = tempfile::tempdir().unwrap();
        let (path, count) = (folder.path().join("a"), || folder.path().read_dir().unwrap().count());
        let written = |text: &str| {
            let mut draft = Draft::beside(&path, 0o600).unwrap();
            draft.file.write_all(text.as_bytes()).unwrap();
            draft
        };
        let (first, second, third) = (written("1"), written("2"), written("3"));
        assert_eq!(count(), 0);
        first.create(&path).unwrap();
        assert_eq!(second.create(&path).unwrap_err().kind(), io::ErrorKind::AlreadyExists);
        third.replace(&path).unwrap();
        assert_eq!((count(), fs::read_to_string(&path).unwrap().as_str()), (1, "3"));
    }
}
