//! Holding a display number, by the lock file that X servers honour.

use std::fs::{self, File, Permissions};
use std::io;
use std::ops::Range;
use std::os::linux::net::SocketAddrExt;
use std::os::unix::fs::{FileExt, MetadataExt, OpenOptionsExt, PermissionsExt};
use std::os::unix::net::{SocketAddr, UnixListener, UnixStream};
use std::path::{Path, PathBuf};

use rustix::fs::OFlags;
use rustix::io::Errno;
use rustix::process::{Pid, test_kill_process};

const SOCKETS: &str = "/tmp/.X11-unix";
/// Above those of desktops, of `ssh -X` and of `xvfb-run`.
const NUMBERS: Range<u16> = 200..1000;

pub(super) struct Number {
    pub(super) value: u16,
    lock: File,
}

impl Number {
    /// The first that is free, and a listener on its socket.
    pub(super) fn take() -> io::Result<(Self, UnixListener)> {
        if fs::create_dir(SOCKETS).is_ok() {
            fs::set_permissions(SOCKETS, Permissions::from_mode(0o1777))?;
        }
        let mut last = Err(io::ErrorKind::AddrInUse.into());
        for value in NUMBERS {
            last = Self::try_take(value);
            if last.is_ok() {
                break;
            }
        }
        last
    }

    fn try_take(value: u16) -> io::Result<(Self, UnixListener)> {
        let mut options = File::options();
        options.read(true).write(true).create(true).mode(0o644);
        let lock =
            options.custom_flags(OFlags::NOFOLLOW.bits().cast_signed()).open(lock_file(value))?;
        lock.try_lock()?;
        let holder = io::read_to_string(&lock)?.trim().parse().ok().and_then(Pid::from_raw);
        let is_held = holder.is_some_and(|pid| test_kill_process(pid) != Err(Errno::SRCH));
        // With no link, it was given up between the opening and the locking.
        if is_held || lock.metadata()?.nlink() != 1 {
            return Err(io::ErrorKind::AddrInUse.into());
        }
        if holder.is_some() {
            // Left by one that was killed.
            let _ = fs::remove_file(socket(value));
        }
        // A server that keeps no lock file may have the socket all the same.
        let listener = UnixListener::bind(socket(value)).inspect_err(|_| {
            let _ = fs::remove_file(lock_file(value));
        })?;
        let number = Self { value, lock };
        number.lock.write_all_at(format!("{:10}\n", std::process::id()).as_bytes(), 0)?;
        fs::set_permissions(number.socket(), Permissions::from_mode(0o600))?;
        Ok((number, listener))
    }

    pub(super) fn socket(&self) -> PathBuf {
        socket(self.value)
    }

    /// Connects to the abstract socket of the same name.
    pub(super) fn dial(&self) -> io::Result<UnixStream> {
        let name = self.socket().into_os_string();
        UnixStream::connect_addr(&SocketAddr::from_abstract_name(name.as_encoded_bytes())?)
    }
}

impl Drop for Number {
    fn drop(&mut self) {
        let _ = fs::remove_file(self.socket());
        let _ = fs::remove_file(lock_file(self.value));
    }
}

fn socket(value: u16) -> PathBuf {
    Path::new(SOCKETS).join(format!("X{value}"))
}

fn lock_file(value: u16) -> PathBuf {
    format!("/tmp/.X{value}-lock").into()
}
