//! The programs behind a virtual display. They run outside any sandbox, so they are set up to start
//! nothing that a client asks for.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Seek, Write};
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::sync::mpsc;
use std::thread;

use mermaid_core::text::one_line;
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::fs::{MemfdFlags, SealFlags, fcntl_add_seals, memfd_create};
use rustix::io::retry_on_intr;
use rustix::process::{Signal, getpid, getppid, set_parent_process_death_signal};

use crate::Error;
use crate::error::Result;

const TO_START: Timespec = Timespec { tv_sec: 30, tv_nsec: 0 };

/// Without the usual menus and shortcuts, which launch programs.
const OPENBOX_SETTINGS: &str = r#"<openbox_config xmlns="http://openbox.org/3.4/rc">
<desktops><number>1</number></desktops>
<theme><animateIconify>no</animateIconify></theme>
<menu><file>/dev/null</file></menu>
</openbox_config>"#;

pub(super) struct Server {
    _window_manager: Option<Program>,
    xvfb: Program,
}

impl Server {
    pub(super) fn start(
        display: &str,
        (width, height): (u16, u16),
        authority: &Path,
    ) -> Result<Self> {
        let mut xvfb = Command::new("Xvfb");
        xvfb.args([display, "-screen", "0", &format!("{width}x{height}x24"), "-auth"])
            .arg(authority);
        // `-displayfd` also stops it from wanting the lock file. A white root is no failed capture.
        xvfb.args(["-displayfd", "1", "-noreset", "-wr", "-s", "0"]);
        xvfb.args(["-nolisten", "tcp", "-nolisten", "unix", "-listen", "local"]);
        // Shared memory is passed by descriptor, which a relay does not carry.
        xvfb.args(["-extension", "MIT-SHM"]).stdin(Stdio::null());
        let xvfb = Program::start(xvfb).map_err(|cause| {
            Error::Unavailable(format!(
                "Xvfb did not start ({cause}). Check that `Xvfb {display}` runs."
            ))
        })?;
        Ok(Self { _window_manager: openbox(display, authority).ok(), xvfb })
    }

    pub(super) fn is_running(&mut self) -> bool {
        matches!(self.xvfb.child.try_wait(), Ok(None))
    }
}

fn openbox(display: &str, authority: &Path) -> io::Result<Program> {
    // Any client can have the settings read again, so they are where none can change them.
    let mut settings =
        File::from(memfd_create("openbox", MemfdFlags::CLOEXEC | MemfdFlags::ALLOW_SEALING)?);
    settings.write_all(OPENBOX_SETTINGS.as_bytes())?;
    fcntl_add_seals(&settings, SealFlags::WRITE | SealFlags::GROW | SealFlags::SHRINK)?;
    let mut openbox = Command::new("openbox");
    openbox.args([
        "--sm-disable",
        "--config-file",
        "/proc/self/fd/0",
        "--startup",
        "/bin/sh -c echo",
    ]);
    openbox.env("DISPLAY", display).env("XAUTHORITY", authority).stdin(settings);
    Program::start(openbox)
}

/// A child that is killed on drop, and by the kernel if this process dies first.
struct Program {
    child: Child,
    /// The kernel takes the end of the thread that started a child for the death of its parent, so
    /// that thread waits for this to be dropped.
    _parent: mpsc::Sender<()>,
}

impl Program {
    /// Starts `command`, and waits for the line by which it says that it is ready.
    fn start(mut command: Command) -> io::Result<Self> {
        let mut log = tempfile::tempfile()?;
        // A group of its own keeps the terminal's Ctrl+C from it.
        command.stdout(Stdio::piped()).stderr(log.try_clone()?).current_dir("/").process_group(0);
        let parent = getpid();
        let tie_to_parent = move || {
            set_parent_process_death_signal(Some(Signal::KILL))?;
            if getppid() == Some(parent) { Ok(()) } else { Err(io::ErrorKind::NotFound.into()) }
        };
        // SAFETY: the closure makes two system calls, and neither allocates nor takes a lock.
        unsafe { command.pre_exec(tie_to_parent) };
        let ((started, child), (_parent, dropped)) = (mpsc::channel(), mpsc::channel::<()>());
        thread::Builder::new().name("display parent".into()).spawn(move || {
            let _ = started.send(command.spawn());
            let _ = dropped.recv();
        })?;
        let mut program = Self { child: child.recv().map_err(io::Error::other)??, _parent };
        if program.says_ready()? {
            return Ok(program);
        }
        let mut said = String::new();
        log.rewind()?;
        log.take(4096).read_to_string(&mut said)?;
        Err(io::Error::other(one_line(&said, 300)))
    }

    fn says_ready(&mut self) -> io::Result<bool> {
        let Some(output) = &mut self.child.stdout else { return Ok(false) };
        let spoke =
            retry_on_intr(|| poll(&mut [PollFd::new(output, PollFlags::IN)], Some(&TO_START)))?;
        Ok(spoke > 0 && BufReader::new(output).skip_until(b'\n')? > 0)
    }
}

impl Drop for Program {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}
