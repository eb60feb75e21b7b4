//! Enforcement on Linux, by Landlock and seccomp.
//!
//! Both apply to a thread and to whatever it starts, so confinement is built up along a line of
//! descent:
//!
//! | Who | How many | Takes on |
//! | --- | --- | --- |
//! | keeper thread | one | few capabilities; signals and abstract sockets only among its descendants |
//! | [`supervisor`] thread | one a command | nothing more: it makes the command's connections |
//! | launcher thread | one a command | the seccomp [`filter`] |
//! | [`reaper`] process | one a command | nothing more: it adopts the command's orphans |
//! | shell | | the [`files`] rules |
//!
//! Because the scope is the keeper's, one command can stop a server that an earlier one started.
//! Because the shell alone has the last layer, it cannot trace anything that shares Mermaid's memory.

mod caller;
mod files;
mod filter;
mod message;
mod reaper;
mod supervisor;
mod unix_sockets;

use std::os::unix::process::CommandExt;
use std::process::{Command, ExitStatus};
use std::sync::{Arc, mpsc};
use std::{io, thread};

use rustix::net::{self, AddressFamily, SocketAddrUnix, SocketType};
use rustix::thread::{CapabilitySet, capabilities, set_capabilities, set_no_new_privs};
use tokio::sync::oneshot;

pub(super) use self::files::Rules;
use self::reaper::Reaper;
use self::supervisor::Supervisor;
use self::unix_sockets::OwnSockets;
use super::gate::Gate;
use super::layout::Layout;
use super::proxy::Proxy;
use crate::Display;
use crate::shell::Process;

/// What root keeps: enough to unpack archives, change user and serve on a low port.
const KEPT: CapabilitySet = CapabilitySet::CHOWN
    .union(CapabilitySet::DAC_OVERRIDE)
    .union(CapabilitySet::FOWNER)
    .union(CapabilitySet::FSETID)
    .union(CapabilitySet::KILL)
    .union(CapabilitySet::SETGID)
    .union(CapabilitySet::SETUID)
    .union(CapabilitySet::NET_BIND_SERVICE);

type Job = Box<dyn FnOnce() + Send>;

#[derive(Debug)]
pub(super) struct Enforcer {
    /// The keeper starts a thread for each of these, and ends when this is dropped.
    keeper: mpsc::Sender<Job>,
    sockets: Arc<OwnSockets>,
}

impl Enforcer {
    pub(super) const NAME: &str = "Landlock and seccomp";

    /// Starts the keeper and tries every part out, or says what fails.
    pub(super) fn start(display: Option<&Display>) -> Result<Self, String> {
        match files::version() {
            ..=0 => return Err("this kernel has no Landlock, or has it switched off".into()),
            1 => return Err("this kernel is older than Linux 5.19".into()),
            _ => {}
        }
        let keeper =
            start_keeper().map_err(|error| format!("Landlock cannot be applied: {error}"))?;
        let sockets = Arc::new(OwnSockets::new(display.map(|it| it.socket)));
        let enforcer = Self { keeper, sockets };
        enforcer.try_out().map_err(|error| match error.kind() {
            io::ErrorKind::ResourceBusy => "another sandbox already supervises this process".into(),
            _ => format!(
                "the system does not let Mermaid supervise connections ({error}); \
                 a container needs --cap-add SYS_PTRACE"
            ),
        })?;
        Ok(enforcer)
    }

    pub(super) fn gaps(&self) -> Vec<&'static str> {
        let gaps = [
            (i64::MAX, "changing the mode, owner or times of your files, even where it cannot write"),
            (i64::MAX, "reading from or writing to your other terminals"),
            (i64::MAX, "killing Mermaid by the id of one of its threads"),
            (6, "signals to your other processes, before Linux 6.12"),
            (3, "emptying your files outside the project, before Linux 6.2"),
        ];
        gaps.into_iter()
            .filter(|(closed_in, _)| files::version() < *closed_in)
            .map(|it| it.1)
            .collect()
    }

    /// `proxy` is kept for as long as any process of the command lives.
    pub(super) fn spawn(
        &self,
        mut command: Command,
        rules: &Rules,
        gate: Arc<Gate>,
        proxy: Option<Arc<Proxy>>,
    ) -> io::Result<Process> {
        let reaper = Reaper::insert(&mut command, rules.clone())?;
        let (exited, exit) = oneshot::channel();
        let id = self.launch(command, reaper, gate, proxy, |status| _ = exited.send(status))?;
        Ok(Process { id: Some(id), exit: Box::pin(async { exit.await.map_err(io::Error::other) }) })
    }

    fn launch(
        &self,
        command: Command,
        reaper: Reaper,
        gate: Arc<Gate>,
        proxy: Option<Arc<Proxy>>,
        on_exit: impl FnOnce(ExitStatus) + Send + 'static,
    ) -> io::Result<u32> {
        let (started, start) = mpsc::channel();
        let (filtered, listener) = mpsc::channel();
        let launcher = move || {
            let listener = keep_only(KEPT).and_then(|()| filter::install());
            let shell = listener.and_then(|it| {
                drop(filtered.send(it));
                reaper.spawn(command)
            });
            match shell {
                Ok(mut shell) => {
                    drop(started.send(Ok(shell.id)));
                    on_exit(shell.wait());
                    shell.outlast();
                    drop(proxy);
                }
                Err(error) => drop(started.send(Err(error))),
            }
        };
        let sockets = self.sockets.clone();
        let supervisor = move || {
            if thread::Builder::new().spawn(launcher).is_ok()
                && let Ok(listener) = listener.recv()
            {
                Supervisor { listener, gate, sockets }.serve();
            }
        };
        let no_thread = || io::Error::other("no thread could be started");
        self.keeper.send(Box::new(supervisor)).map_err(|_| no_thread())?;
        start.recv().map_err(|_| no_thread())?
    }

    /// Has a confined process connect to a socket of its own, which takes every part to work.
    fn try_out(&self) -> io::Result<()> {
        let mut command = Command::new("/");
        let reaper = Reaper::insert(&mut command, Rules::new(&Layout::default(), true)?)?;
        let trial = || -> io::Result<()> {
            // No program is run, so nothing else closes these. With the supervisor's end among
            // them, it would wait for ever if Mermaid were killed now.
            reaper::close_range(3, u32::MAX, 0)?;
            let socket = net::socket(AddressFamily::UNIX, SocketType::DGRAM, None)?;
            net::bind(&socket, &SocketAddrUnix::new_unnamed())?;
            Ok(net::connect(&socket, &net::getsockname(&socket)?)?)
        };
        let trial = move || {
            let errno = trial().err().map_or(0, |it| it.raw_os_error().unwrap_or(libc::EPERM));
            // SAFETY: `_exit` is async-signal-safe.
            unsafe { libc::_exit(errno) }
        };
        // SAFETY: the closure makes only system calls, and does not allocate.
        unsafe { command.pre_exec(trial) };
        let (exited, exit) = mpsc::channel();
        self.launch(command, reaper, Gate::open(), None, move |status| _ = exited.send(status))?;
        match exit.recv().map_err(io::Error::other)?.code() {
            Some(0) => Ok(()),
            errno => Err(io::Error::from_raw_os_error(errno.unwrap_or(libc::EINTR))),
        }
    }
}

fn start_keeper() -> io::Result<mpsc::Sender<Job>> {
    let (keeper, jobs) = mpsc::channel::<Job>();
    let (confined, outcome) = mpsc::channel();
    thread::Builder::new().name("sandbox".into()).spawn(move || {
        // The supervisor acts for commands, so it must have no power over the network that they lack.
        let confine = || {
            set_no_new_privs(true)?;
            keep_only(KEPT | CapabilitySet::SYS_PTRACE)?;
            files::enter_scope()
        };
        drop(confined.send(confine()));
        jobs.into_iter().for_each(|job| drop(thread::Builder::new().spawn(job)));
    })?;
    outcome.recv().map_err(io::Error::other)?.map(|()| keeper)
}

/// Drops this thread's other capabilities. With `no_new_privs`, no program gets them back.
fn keep_only(kept: CapabilitySet) -> io::Result<()> {
    let mut sets = capabilities(None)?;
    for set in [&mut sets.effective, &mut sets.permitted, &mut sets.inheritable] {
        *set &= kept;
    }
    Ok(set_capabilities(None, sets)?)
}

/// The result of a C call that returns -1 and sets `errno` when it fails.
fn checked(result: impl TryInto<usize>) -> io::Result<usize> {
    result.try_into().map_err(|_| io::Error::last_os_error())
}
