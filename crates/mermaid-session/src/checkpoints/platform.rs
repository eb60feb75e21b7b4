//! What differs between systems.

use std::fs::Metadata;
use std::time::{Duration, SystemTime};

pub(super) use system::*;

/// Whether a change after `now` is sure to alter the stamp. Timestamps advance in ticks, and a
/// second write within the tick of the first can leave no trace in them.
pub(super) fn is_settled(metadata: &Metadata, now: SystemTime) -> bool {
    let changed = changed(metadata);
    let tick = Duration::from_millis(if changed.subsec_nanos() == 0 { 2_100 } else { 30 });
    now.duration_since(SystemTime::UNIX_EPOCH).is_ok_and(|now| now.saturating_sub(changed) > tick)
}

/// Does `work` at a low priority, so that it holds up no search. Only on Linux is that a thread's own.
pub(super) fn when_cores_are_spare<T: Send>(work: impl FnOnce() -> T + Send) -> T {
    let humbly = || {
        #[cfg(target_os = "linux")]
        // SAFETY: `nice` takes no pointers.
        unsafe {
            libc::nice(15)
        };
        work()
    };
    std::thread::scope(|scope| scope.spawn(humbly).join())
        .unwrap_or_else(|panic| std::panic::resume_unwind(panic))
}

#[cfg(unix)]
mod system {
    use std::fs::{self, File, Metadata, Permissions};
    use std::io;
    use std::os::unix::fs::{MetadataExt, OpenOptionsExt, PermissionsExt, fchown};
    use std::path::Path;
    use std::time::Duration;

    use crate::checkpoints::state::digest;

    pub(crate) fn stamp(it: &Metadata) -> u64 {
        let times = [it.mtime(), it.mtime_nsec(), it.ctime(), it.ctime_nsec()];
        digest(times.map(i64::cast_unsigned).into_iter().chain([
            it.len(),
            it.ino(),
            it.mode().into(),
        ]))
    }

    /// When it last changed, since 1970, by a clock that programs cannot set back.
    pub(crate) fn changed(metadata: &Metadata) -> Duration {
        Duration::new(metadata.ctime().max(0) as u64, metadata.ctime_nsec() as u32)
    }

    pub(crate) fn mode(metadata: &Metadata) -> u32 {
        metadata.mode() & 0o7777
    }

    /// The inode of a file that has several names, or else zero.
    pub(crate) fn shared_inode(metadata: &Metadata) -> u64 {
        if metadata.nlink() > 1 { metadata.ino() } else { 0 }
    }

    pub(crate) fn set_mode(path: &Path, mode: u32) -> io::Result<()> {
        fs::set_permissions(path, Permissions::from_mode(mode))
    }

    /// Opens a file that may have become a link or a pipe since it was looked at.
    pub(crate) fn open(path: &Path) -> io::Result<File> {
        File::options().read(true).custom_flags(libc::O_NOFOLLOW | libc::O_NONBLOCK).open(path)
    }

    pub(crate) fn link(target: &Path, path: &Path) -> io::Result<()> {
        std::os::unix::fs::symlink(target, path)
    }

    /// Gives `draft` the owner of what it replaces, where that is allowed.
    pub(crate) fn inherit_owner(draft: &File, path: &Path) {
        if let Ok(old) = path.symlink_metadata() {
            let _ = fchown(draft, Some(old.uid()), Some(old.gid()));
        }
    }

    pub(crate) fn remove_file(path: &Path) -> io::Result<()> {
        fs::remove_file(path)
    }
}

#[cfg(windows)]
mod system {
    use std::fs::{self, File, Metadata};
    use std::io;
    use std::os::windows::fs::{MetadataExt, symlink_dir, symlink_file};
    use std::path::Path;
    use std::time::{Duration, SystemTime};

    use crate::checkpoints::state::digest;

    pub(crate) fn stamp(it: &Metadata) -> u64 {
        digest([it.last_write_time(), it.creation_time(), it.len(), it.file_attributes().into()])
    }

    pub(crate) fn changed(metadata: &Metadata) -> Duration {
        let modified = metadata.modified().unwrap_or_else(|_| SystemTime::now());
        modified.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default()
    }

    pub(crate) fn mode(metadata: &Metadata) -> u32 {
        let write = if metadata.permissions().readonly() { 0 } else { 0o200 };
        write | if metadata.is_dir() { 0o555 } else { 0o444 }
    }

    pub(crate) fn set_mode(path: &Path, mode: u32) -> io::Result<()> {
        let mut permissions = path.metadata()?.permissions();
        permissions.set_readonly(mode & 0o200 == 0);
        fs::set_permissions(path, permissions)
    }

    pub(crate) fn open(path: &Path) -> io::Result<File> {
        File::open(path)
    }

    pub(crate) fn link(target: &Path, path: &Path) -> io::Result<()> {
        let is_folder = path.with_file_name(target).is_dir();
        if is_folder { symlink_dir(target, path) } else { symlink_file(target, path) }
    }

    pub(crate) fn shared_inode(_: &Metadata) -> u64 {
        0
    }

    pub(crate) fn inherit_owner(_: &File, _: &Path) {}

    /// A link to a folder is removed as a folder is.
    pub(crate) fn remove_file(path: &Path) -> io::Result<()> {
        fs::remove_file(path).or_else(|_| fs::remove_dir(path))
    }
}
