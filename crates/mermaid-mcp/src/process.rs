//! A server that is a program: starting it, its last words, and ending all that it started.

use std::collections::{BTreeMap, VecDeque};
use std::io;
use std::path::Path;
use std::process::Stdio;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use tokio::io::AsyncReadExt;
use tokio::process::{ChildStderr, ChildStdin, ChildStdout, Command};
use tokio::sync::watch;
use tokio::time::timeout;

use crate::error::Fault;
use crate::{Options, catalogue, lock};

/// How long a program gets to act on each hint that it should end.
const GRACE: Duration = Duration::from_millis(500);
const STDERR_KEPT: usize = 4096;
const LINES_SHOWN: usize = 20;

/// A running program. Dropping this kills it, with its process group.
pub(crate) struct Process {
    group: Arc<Mutex<Option<Group>>>,
    /// How it ended, once it has and its last words are in.
    ending: watch::Receiver<Option<String>>,
}

impl Process {
    pub(crate) fn spawn(
        (program, args): (&str, &[String]),
        env: &BTreeMap<String, String>,
        folder: Option<&Path>,
        options: &Options,
        stderr: Arc<Tail>,
    ) -> Result<(Self, (ChildStdout, ChildStdin)), Fault> {
        let folder = folder.or(options.folder.as_deref()).unwrap_or(Path::new("."));
        let failed = |why: &dyn std::fmt::Display| {
            Fault::Other(format!("cannot start `{program}` in {}: {why}", folder.display()))
        };
        let folder = std::path::absolute(folder).map_err(|it| failed(&it))?;
        let search = env.get("PATH").map(Into::into).or_else(|| std::env::var_os("PATH"));
        let path = which::which_in(program, search, &folder).map_err(|_| {
            let fix =
                catalogue::how_to_install(program).unwrap_or("install it, or give its full path");
            Fault::Other(format!("needs `{program}`, which was not found: {fix}"))
        })?;

        let mut command = Command::new(path);
        for name in &options.withheld {
            command.env_remove(name);
        }
        command.args(args).envs(env).current_dir(&folder).kill_on_drop(true);
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        detach(&mut command);
        let lifeline = Lifeline::tie(&mut command).map_err(|it| failed(&it))?;
        let mut child = command.spawn().map_err(|it| failed(&it))?;
        let (Some(id), Some(input), Some(output), Some(errors)) =
            (child.id(), child.stdin.take(), child.stdout.take(), child.stderr.take())
        else {
            return Err(Fault::Closed);
        };

        let group = Arc::new(Mutex::new(Some(Group { leader: id, _lifeline: lifeline })));
        let (ended, ending) = watch::channel(None);
        let process = Self { group: group.clone(), ending };
        let draining = tokio::spawn(stderr.drain(errors));
        tokio::spawn(async move {
            let status = child.wait().await;
            // What it left behind would hold its output open, and hide that it has gone.
            lock(&group).take();
            timeout(GRACE, draining).await.ok();
            ended.send_replace(Some(status.map_or_else(|it| it.to_string(), |it| it.to_string())));
        });
        Ok((process, (output, input)))
    }

    /// How it ended, if it has or is about to.
    pub(crate) fn ending(&self) -> impl Future<Output = Option<String>> + use<> {
        let mut ending = self.ending.clone();
        async move { timeout(GRACE, ending.wait_for(Option::is_some)).await.ok()?.ok()?.clone() }
    }

    /// Lets it tidy up. Its input must be closed, or about to be.
    pub(crate) async fn stop(self) {
        if self.ending().await.is_none() {
            #[cfg(unix)]
            lock(&self.group).iter().for_each(|group| group.signal(libc::SIGTERM));
            self.ending().await;
        }
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        lock(&self.group).take();
    }
}

/// A session of its own keeps the program from the terminal, and Ctrl+C from the program.
fn detach(command: &mut Command) {
    #[cfg(unix)]
    // SAFETY: `setsid` is safe to call between fork and exec.
    unsafe {
        command
            .pre_exec(|| if libc::setsid() < 0 { Err(io::Error::last_os_error()) } else { Ok(()) });
    }
    #[cfg(windows)]
    command.creation_flags(CREATE_NO_WINDOW);
}

#[cfg(windows)]
const CREATE_NO_WINDOW: u32 = 0x0800_0000;

/// A program and what it started, killed when this is dropped.
struct Group {
    leader: u32,
    _lifeline: Lifeline,
}

impl Group {
    #[cfg(unix)]
    fn signal(&self, signal: libc::c_int) {
        // SAFETY: The call takes no pointers.
        unsafe { libc::kill(-self.leader.cast_signed(), signal) };
    }
}

impl Drop for Group {
    fn drop(&mut self) {
        #[cfg(unix)]
        self.signal(libc::SIGKILL);
        #[cfg(windows)]
        {
            let mut kill = Command::new("taskkill");
            kill.args(["/F", "/T", "/PID", &self.leader.to_string()]);
            kill.creation_flags(CREATE_NO_WINDOW).as_std_mut().output().ok();
        }
    }
}

/// A pipe that makes the kernel kill the group when either end closes, as both do however this
/// process dies. A parent-death signal would reach only the launcher, such as `npx`.
struct Lifeline {
    #[cfg(target_os = "linux")]
    _ends: (io::PipeReader, io::PipeWriter),
}

impl Lifeline {
    /// The child ties it before the program runs, so there is no moment in which it could be left.
    #[cfg(target_os = "linux")]
    fn tie(command: &mut Command) -> io::Result<Self> {
        use std::os::fd::AsRawFd;
        const F_SETSIG: libc::c_int = 10;
        let (reader, writer) = io::pipe()?;
        let ends = [reader.as_raw_fd(), writer.as_raw_fd()];
        let tie = move || {
            let group = -std::process::id().cast_signed();
            let settings = [
                (libc::F_SETOWN, group),
                (F_SETSIG, libc::SIGKILL),
                (libc::F_SETFL, libc::O_ASYNC),
            ];
            for end in ends {
                for (setting, value) in settings {
                    // SAFETY: The descriptor is open, and each of these settings takes an integer.
                    unsafe { libc::fcntl(end, setting, value) };
                }
            }
            Ok(())
        };
        // SAFETY: The closure makes only system calls, and does not allocate.
        unsafe { command.pre_exec(tie) };
        Ok(Self { _ends: (reader, writer) })
    }

    #[cfg(not(target_os = "linux"))]
    fn tie(_: &mut Command) -> io::Result<Self> {
        Ok(Self {})
    }
}

/// The end of what a program wrote to stderr.
#[derive(Default)]
pub(crate) struct Tail(Mutex<VecDeque<u8>>);

impl Tail {
    async fn drain(self: Arc<Self>, mut stderr: ChildStderr) {
        lock(&self.0).clear();
        let mut chunk = vec![0; STDERR_KEPT];
        while let Ok(length @ 1..) = stderr.read(&mut chunk).await {
            let mut kept = lock(&self.0);
            kept.extend(&chunk[..length]);
            let excess = kept.len().saturating_sub(STDERR_KEPT);
            kept.drain(..excess);
        }
    }

    /// The last lines, with no control characters, and none of the stack frames that bury a cause.
    pub(crate) fn lines(&self) -> Vec<String> {
        let bytes = Vec::from(lock(&self.0).clone());
        let text = String::from_utf8_lossy(&bytes);
        // A line that lost its start may begin inside a secret, which could not be masked.
        let whole = text.lines().skip(usize::from(bytes.len() == STDERR_KEPT));
        let lines = whole.filter(|it| !it.trim().is_empty() && !it.starts_with("    at "));
        let mut lines: Vec<_> = lines.map(|it| it.replace(char::is_control, " ")).collect();
        lines.split_off(lines.len().saturating_sub(LINES_SHOWN))
    }
}
