//! Touching a real path while a running command may be swapping its folders for links.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

/// A name in a folder that is held open, so that no link can come between judging and using it.
/// Only Linux can name a file by its folder's handle. Elsewhere this is the path as it was.
pub(crate) struct Pinned {
    _folder: Option<File>,
    pub(crate) path: PathBuf,
}

impl Pinned {
    pub(crate) fn new(real: &Path) -> io::Result<Self> {
        #[cfg(target_os = "linux")]
        if let Some((parent, name)) = real.parent().zip(real.file_name()) {
            use std::os::fd::AsRawFd;
            use std::os::unix::fs::OpenOptionsExt;

            let folder = File::options().read(true).custom_flags(libc::O_PATH).open(parent)?;
            let handle = PathBuf::from(format!("/proc/self/fd/{}", folder.as_raw_fd()));
            // Without `/proc` there is no sandbox either, and so nothing to get out of.
            if let Ok(opened) = fs::read_link(&handle) {
                if opened != parent {
                    return Err(io::Error::other("its folder has just been moved or replaced"));
                }
                return Ok(Self { _folder: Some(folder), path: handle.join(name) });
            }
        }
        Ok(Self { _folder: None, path: real.into() })
    }

    /// Opens the file itself, and fails if it has become a link.
    pub(crate) fn open(&self, options: &mut fs::OpenOptions) -> io::Result<File> {
        // Some of the kernel's files pass for regular and yet wait for data.
        #[cfg(unix)]
        std::os::unix::fs::OpenOptionsExt::custom_flags(
            options,
            libc::O_NOFOLLOW | libc::O_NONBLOCK,
        );
        options.open(&self.path)
    }
}

/// Makes the folder at this real path, and those above it.
pub(crate) fn create_folders(real: &Path) -> io::Result<()> {
    let missing: Vec<_> = real.ancestors().take_while(|folder| !folder.is_dir()).collect();
    missing.into_iter().rev().try_for_each(|folder| {
        match fs::create_dir(&Pinned::new(folder)?.path) {
            Err(_) if folder.is_dir() => Ok(()),
            outcome => outcome,
        }
    })
}
