//! Telling the Unix sockets that commands made from those that lead out of the sandbox.
//!
//! Where one lies says nothing: the desktop and the SSH agent listen in the temp folder too. So
//! each socket that a command binds is remembered, and the kernel is asked which name it has.

use std::ffi::OsStr;
use std::os::fd::{AsRawFd, OwnedFd};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::os::unix::net::UnixDatagram;
use std::path::Path;
use std::sync::Mutex;
use std::{fs, io};

use rustix::fs::{Mode, OFlags, fstat, open};
use rustix::io::{Errno, read, write};
use rustix::net::sockopt::socket_cookie;
use rustix::net::{AddressFamily, SocketFlags, SocketType, netlink, socket_with};

use super::caller::{Caller, field};
use crate::sandbox::gate::lock;

/// What the kernel can tell of a socket: its address, and the inode and device of its file.
const NAME: u16 = 0;
const FILE: u16 = 1;

/// The sockets that commands may reach.
#[derive(Debug)]
pub(super) struct OwnSockets {
    /// The inode and the cookie of each that a command has bound.
    bound: Mutex<Vec<(u32, u64)>>,
    /// The device and inode of the file of their display.
    display: Option<(u64, u64)>,
}

impl OwnSockets {
    pub(super) fn new(display: Option<(u64, u64)>) -> Self {
        Self { bound: Mutex::default(), display }
    }

    pub(super) fn add(&self, socket: &OwnedFd) {
        if let (Ok(found), Ok(cookie)) = (fstat(socket), socket_cookie(socket)) {
            lock(&self.bound).push((found.st_ino as u32, cookie));
        }
    }

    /// An address for the same socket that cannot come to mean another, and the file that makes it
    /// so. If the socket is not ours, `refuse` gets its name.
    pub(super) fn vet(
        &self,
        address: &[u8],
        caller: &Caller,
        refuse: impl FnOnce(String),
    ) -> io::Result<(Vec<u8>, Option<OwnedFd>)> {
        let (family, name) = address.split_at(2);
        if let Some(rest) = name.strip_prefix(b"\0") {
            if self.has(NAME, name)? {
                return Ok((address.into(), None));
            }
            if !self.is_display(OsStr::from_bytes(rest)) {
                refuse(format!("@{}", rest.escape_ascii()));
            }
            // After this error, clients of X11 go on to try the display's file.
            return Err(Errno::CONNREFUSED.into());
        }
        let path = name.split(|byte| *byte == 0).next().unwrap_or_default();
        let flags = OFlags::PATH | OFlags::CLOEXEC;
        let file = open(caller.path(Path::new(OsStr::from_bytes(path))), flags, Mode::empty())?;
        let pinned = format!("/proc/self/fd/{}", file.as_raw_fd());
        if self.is_display(&pinned) || self.has(FILE, &identity(&file).ok_or(Errno::ACCESS)?)? {
            return Ok(([family, pinned.as_bytes()].concat(), Some(file)));
        }
        // Programs delete a socket that nobody listens on, so that error must be the truth. Its
        // owner does not notice a datagram socket connecting.
        if UnixDatagram::unbound()?
            .connect(pinned)
            .is_err_and(|it| it.kind() == io::ErrorKind::ConnectionRefused)
        {
            return Err(Errno::CONNREFUSED.into());
        }
        refuse(path.escape_ascii().to_string());
        Err(Errno::ACCESS.into())
    }

    fn is_display(&self, path: impl AsRef<Path>) -> bool {
        self.display.is_some_and(|id| fs::metadata(path).is_ok_and(|it| (it.dev(), it.ino()) == id))
    }

    /// Whether one of ours has this attribute. Those that have been closed are forgotten.
    fn has(&self, attribute: u16, value: &[u8]) -> io::Result<bool> {
        let kernel = socket_with(
            AddressFamily::NETLINK,
            SocketType::RAW,
            SocketFlags::CLOEXEC,
            Some(netlink::SOCK_DIAG),
        )?;
        let mut sockets = lock(&self.bound);
        for index in (0..sockets.len()).rev() {
            match describe(&kernel, sockets[index], attribute)? {
                Some(found) if found == value => return Ok(true),
                Some(_) => {}
                None => drop(sockets.remove(index)),
            }
        }
        Ok(false)
    }
}

/// Whether the C library tries this socket on its own account, and does without it.
pub(super) fn is_tried_routinely(name: &str) -> bool {
    ["/nscd/", "/systemd/userdb/", "/systemd/resolve/", "/systemd/journal/", "/sss/", "/dev/log"]
        .iter()
        .any(|it| name.contains(it))
}

/// One attribute of a socket, by `sock_diag(7)`: empty if it has none, nothing if it is closed.
fn describe(
    kernel: &OwnedFd,
    (inode, cookie): (u32, u64),
    attribute: u16,
) -> io::Result<Option<Vec<u8>>> {
    const SOCK_DIAG_BY_FAMILY: u32 = 20;
    const FIRST_ATTRIBUTE: usize = 32;
    let header = [40, SOCK_DIAG_BY_FAMILY | (libc::NLM_F_REQUEST as u32) << 16, 0, 0];
    let query = [
        libc::AF_UNIX as u32,
        u32::MAX,
        inode,
        1 << attribute,
        cookie as u32,
        (cookie >> 32) as u32,
    ];
    write(kernel, &header.into_iter().chain(query).flat_map(u32::to_le_bytes).collect::<Vec<_>>())?;

    let mut reply = [0; 512];
    let length = read(kernel, &mut reply)?;
    let half = |at: usize| u16::from_le_bytes([reply[at], reply[at + 1]]);
    if u32::from(half(4)) != SOCK_DIAG_BY_FAMILY {
        return Ok(None);
    }
    let end = (FIRST_ATTRIBUTE + usize::from(half(FIRST_ATTRIBUTE))).min(length);
    let value =
        reply.get(FIRST_ATTRIBUTE + 4..end).filter(|_| half(FIRST_ATTRIBUTE + 2) == attribute);
    Ok(Some(value.unwrap_or_default().into()))
}

/// A file's inode and device as `sock_diag` gives them. On btrfs and overlayfs, `stat` gives others.
fn identity(file: &OwnedFd) -> Option<Vec<u8>> {
    let about = fs::read_to_string(format!("/proc/self/fdinfo/{}", file.as_raw_fd())).ok()?;
    let mount = format!("{} ", field(&about, "mnt_id:")?);
    let mounts = fs::read("/proc/self/mountinfo").ok()?;
    let mounts = String::from_utf8_lossy(&mounts);
    let device = mounts.lines().find(|line| line.starts_with(&mount))?.split(' ').nth(2)?;
    let (major, minor) = device.split_once(':')?;
    let device = major.parse::<u32>().ok()? << 20 | minor.parse::<u32>().ok()?;
    Some([field(&about, "ino:")? as u32, device].map(u32::to_le_bytes).concat())
}
