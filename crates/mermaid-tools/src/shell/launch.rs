//! Building and starting a command's process.

use std::ffi::OsString;
use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};
use std::pin::Pin;
use std::process::{self, Command, ExitStatus, Stdio};
use std::sync::OnceLock;

use tokio::process::ChildStdout;

use super::tree::MARK;
use crate::Options;
use crate::sandbox::Cell;

/// Shells in order of preference, each with the arguments that come before a line.
const SHELLS: &[(&str, &[&str])] = if cfg!(windows) {
    const POWERSHELL: &[&str] = &["-NoProfile", "-NonInteractive", "-Command"];
    &[("pwsh", POWERSHELL), ("powershell", POWERSHELL), ("cmd", &["/D", "/C"])]
} else {
    &[("bash", &["-c", "--"]), ("sh", &["-c", "--"]), ("/bin/sh", &["-c", "--"])]
};

const NO_EDITOR: &str = "sh -c 'echo No editor can open here. Pass the text as an argument, as in \
    git commit -m, or put GIT_EDITOR=true first to keep the default. >&2; exit 1'";

/// Nobody is there to page, edit or answer, whatever the user's own settings say.
const UNATTENDED: [(&str, &[&str]); 7] = [
    (
        NO_EDITOR,
        &["EDITOR", "VISUAL", "GIT_EDITOR", "GIT_SEQUENCE_EDITOR", "HGEDITOR", "GH_EDITOR"],
    ),
    ("cat", &["PAGER", "GIT_PAGER", "MANPAGER", "GH_PAGER", "AWS_PAGER", "SYSTEMD_PAGER"]),
    ("never", &["SSH_ASKPASS_REQUIRE", "GCM_INTERACTIVE"]),
    ("0", &["GIT_TERMINAL_PROMPT"]),
    ("1", &["PYTHONUNBUFFERED"]),
    ("dumb", &["TERM"]),
    ("noninteractive", &["DEBIAN_FRONTEND"]),
];

#[derive(Debug)]
pub(super) struct Launcher {
    /// What to set, or with no value to unset.
    environment: Vec<(String, Option<OsString>)>,
    shell: OnceLock<Option<(PathBuf, &'static [&'static str])>>,
}

impl Launcher {
    pub(super) fn new(options: &Options) -> Self {
        let display = options.display.iter().flat_map(|it| it.environment.clone());
        let display = display.map(|(name, value)| (name.into(), value));
        let hidden = options.hidden_env.iter().map(|name| (name.clone(), None));
        Self { environment: display.chain(hidden).collect(), shell: OnceLock::new() }
    }

    /// The shell, and the arguments that come before a line.
    pub(super) fn shell(&self) -> io::Result<(&Path, &[&str])> {
        let find = |(name, flags): &(_, _)| Some((which::which(name).ok()?, *flags));
        let shell = self.shell.get_or_init(|| SHELLS.iter().find_map(find));
        let (program, flags) =
            shell.as_ref().ok_or_else(|| io::Error::other("no shell on PATH"))?;
        Ok((program, flags))
    }

    pub(super) fn command(&self, program: &Path, folder: &Path, cell: Option<&Cell>) -> Command {
        let mut command = cell.map_or_else(|| Command::new(program), |cell| cell.command(program));
        command.current_dir(folder).env("PWD", folder).stdin(Stdio::null());
        for (value, names) in UNATTENDED {
            command.envs(names.iter().map(|name| (name, value)));
        }
        // It would let a passphrase prompt take over the user's terminal.
        command.env_remove("GPG_TTY");
        for (name, value) in &self.environment {
            match value {
                Some(value) => command.env(name, value),
                None => command.env_remove(name),
            };
        }
        command
    }
}

/// Starts `command` with its output in a pipe, and its standard error too unless `errors` takes it.
pub(super) fn start(
    mut command: Command,
    mark: &str,
    errors: Option<File>,
    cell: Option<&Cell>,
) -> io::Result<(Process, ChildStdout)> {
    let (reader, writer) = io::pipe()?;
    #[cfg(unix)]
    let reader = std::os::fd::OwnedFd::from(reader);
    #[cfg(windows)]
    let reader = std::os::windows::io::OwnedHandle::from(reader);
    let output = ChildStdout::from_std(process::ChildStdout::from(reader))?;

    match errors {
        Some(file) => command.stderr(file),
        None => command.stderr(writer.try_clone()?),
    };
    command.env(MARK, mark).stdout(writer);
    detach(&mut command);
    let process = match cell {
        Some(cell) => cell.spawn(command),
        None => Process::spawn(command),
    };
    Ok((process?, output))
}

/// A shell that has started.
pub(crate) struct Process {
    pub(crate) id: Option<u32>,
    pub(crate) exit: Pin<Box<dyn Future<Output = io::Result<ExitStatus>> + Send>>,
}

impl Process {
    /// Starts `command` as a child of this process.
    pub(crate) fn spawn(command: Command) -> io::Result<Self> {
        let mut child = tokio::process::Command::from(command).spawn()?;
        Ok(Self { id: child.id(), exit: Box::pin(async move { child.wait().await }) })
    }
}

/// Gives the process a session of its own, and so no terminal.
#[cfg(unix)]
fn detach(command: &mut Command) {
    use std::os::unix::process::CommandExt;
    // SAFETY: `setsid` takes no pointers.
    let new_session = || match unsafe { libc::setsid() } {
        -1 => Err(io::Error::last_os_error()),
        _ => Ok(()),
    };
    // SAFETY: the closure makes one async-signal-safe call and does not allocate.
    unsafe { command.pre_exec(new_session) };
}

#[cfg(windows)]
fn detach(command: &mut Command) {
    use std::os::windows::process::CommandExt;
    const CREATE_NO_WINDOW: u32 = 0x0800_0000;
    command.creation_flags(CREATE_NO_WINDOW);
}
