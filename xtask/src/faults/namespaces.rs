//! A disk that can be full, and a way to know every process that a conversation has started.

use std::ffi::{CStr, CString};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};
use std::{fs, io, mem, thread};

use anyhow::{Context, Result};

const DISK_BYTES: u64 = 64 << 20;
/// A process that ignores SIGTERM has one second, and the machine may be busy.
const TO_END: Duration = Duration::from_secs(5);

/// Gives this program mounts of its own. It must not have started a thread.
pub(super) fn own_mounts() -> Result<()> {
    if unshare(libc::CLONE_NEWNS).is_err() {
        // SAFETY: neither call takes an argument.
        let (user, group) = unsafe { (libc::geteuid(), libc::getegid()) };
        unshare(libc::CLONE_NEWUSER | libc::CLONE_NEWNS)
            .context("this needs root or user namespaces")?;
        fs::write("/proc/self/setgroups", "deny")?;
        fs::write("/proc/self/uid_map", format!("{user} {user} 1"))?;
        fs::write("/proc/self/gid_map", format!("{group} {group} 1"))?;
    }
    Ok(mount(c"/", libc::MS_REC | libc::MS_PRIVATE, "")?)
}

/// A small file system in memory. It is made full by shrinking it, which takes no time.
pub(super) struct Disk(CString);

impl Disk {
    pub(super) fn over(folder: &Path) -> Result<Self> {
        let folder = CString::new(folder.as_os_str().as_bytes())?;
        mount(&folder, 0, &format!("size={DISK_BYTES}")).context("cannot mount a tmpfs")?;
        Ok(Self(folder))
    }

    pub(super) fn fill(&self, blocks_left: u64) -> io::Result<()> {
        loop {
            // SAFETY: the structure is plain data.
            let mut usage: libc::statvfs = unsafe { mem::zeroed() };
            // SAFETY: both pointers are valid during the call.
            checked(unsafe { libc::statvfs(self.0.as_ptr(), &raw mut usage) })?;
            let blocks = usage.f_blocks - usage.f_bfree + blocks_left;
            match mount(&self.0, libc::MS_REMOUNT, &format!("nr_blocks={blocks}")) {
                // More has been written meanwhile.
                Err(error) if error.kind() == io::ErrorKind::InvalidInput => {}
                outcome => return outcome,
            }
        }
    }

    pub(super) fn make_room(&self) -> io::Result<()> {
        mount(&self.0, libc::MS_REMOUNT, &format!("size={DISK_BYTES}"))
    }
}

impl Drop for Disk {
    fn drop(&mut self) {
        // SAFETY: the path is a C string.
        unsafe { libc::umount2(self.0.as_ptr(), libc::MNT_DETACH) };
    }
}

/// All that this thread starts from now on. They share a host name's namespace, which a process
/// keeps whatever becomes of its parent, session and environment. Dropping this kills them.
pub(super) struct Family(PathBuf);

impl Family {
    pub(super) fn begin() -> Result<Self> {
        unshare(libc::CLONE_NEWUTS)?;
        Ok(Self(fs::read_link("/proc/thread-self/ns/uts")?))
    }

    /// The command lines of those that do not end by themselves.
    pub(super) fn survivors(&self) -> Vec<String> {
        let began = Instant::now();
        while !self.members().is_empty() && began.elapsed() < TO_END {
            thread::sleep(Duration::from_millis(1) + began.elapsed() / 4);
        }
        let line = |id| fs::read_to_string(format!("/proc/{id}/cmdline")).unwrap_or_default();
        let lines = self.members().into_iter().map(|id| line(id).replace('\0', " ")).collect();
        self.kill();
        lines
    }

    fn members(&self) -> Vec<i32> {
        let all = fs::read_dir("/proc").into_iter().flatten().flatten();
        let ids = all.filter_map(|it| it.file_name().to_str()?.parse().ok());
        ids.filter(|id| fs::read_link(format!("/proc/{id}/ns/uts")).is_ok_and(|it| it == self.0))
            .collect()
    }

    fn kill(&self) {
        self.members().into_iter().for_each(|id| signal(id, libc::SIGKILL));
    }
}

impl Drop for Family {
    fn drop(&mut self) {
        self.kill();
    }
}

pub(super) fn signal(id: i32, signal: i32) {
    // SAFETY: the call takes no pointers.
    unsafe { libc::kill(id, signal) };
}

fn unshare(namespaces: i32) -> io::Result<()> {
    // SAFETY: the call takes no pointers.
    checked(unsafe { libc::unshare(namespaces) })
}

fn mount(folder: &CStr, flags: libc::c_ulong, options: &str) -> io::Result<()> {
    let (kind, options) = (c"tmpfs".as_ptr(), CString::new(options)?);
    // SAFETY: each pointer is a C string that outlives the call.
    checked(unsafe { libc::mount(kind, folder.as_ptr(), kind, flags, options.as_ptr().cast()) })
}

fn checked(result: i32) -> io::Result<()> {
    if result < 0 { Err(io::Error::last_os_error()) } else { Ok(()) }
}
