//! Starting commands, and answering for every process that they start.

mod capture;
mod clean;
mod launch;
mod log;
mod running;
mod tree;

use std::fs::File;
use std::io;
use std::path::Path;
use std::process::Command;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

pub(crate) use capture::Capture;
pub(crate) use clean::plain;
use launch::Launcher;
pub(crate) use launch::Process;
pub(crate) use running::{Ending, Running, Sink, cut_off};
use tree::Tree;
pub(crate) use tree::has_members;

use crate::Options;
use crate::sandbox::Cell;

/// Starts commands. When dropped, it ends them and whatever they left running.
#[derive(Debug)]
pub(crate) struct Shell {
    launcher: Launcher,
    commands: AtomicU64,
    /// The processes of all its commands.
    all: Arc<Mutex<Tree>>,
}

impl Shell {
    pub(crate) fn new(options: &Options) -> Self {
        let mark = format!("{}-{:x}-", std::process::id(), fastrand::u64(..));
        let all = Arc::new(Mutex::new(Tree { mark, running: Vec::new(), lingering: Vec::new() }));
        Self { launcher: Launcher::new(options), commands: AtomicU64::new(0), all }
    }

    /// A line of shell, to be passed to [`Self::start`].
    pub(crate) fn line(
        &self,
        line: &str,
        folder: &Path,
        cell: Option<&Cell>,
    ) -> io::Result<Command> {
        let (program, flags) = self.launcher.shell()?;
        let mut command = self.program(program, folder, cell);
        command.args(flags).arg(line);
        Ok(command)
    }

    /// A program, to be given its arguments and then passed to [`Self::start`].
    pub(crate) fn program(&self, program: &Path, folder: &Path, cell: Option<&Cell>) -> Command {
        self.launcher.command(program, folder, cell)
    }

    /// Starts `command`. Its standard error goes to `errors`, or else is joined to its output.
    pub(crate) fn start(
        &self,
        command: Command,
        errors: Option<File>,
        cell: Option<&Cell>,
    ) -> io::Result<Running> {
        let number = self.commands.fetch_add(1, Ordering::Relaxed);
        let mark = format!("{}{number}.", lock(&self.all).mark);
        let (process, pipe) = launch::start(command, &mark, errors, cell)?;
        Ok(Running::new(process, pipe, mark, self.all.clone()))
    }
}

impl Drop for Shell {
    fn drop(&mut self) {
        if *self.commands.get_mut() > 0 {
            let all = lock(&self.all).clone();
            all.end();
        }
    }
}

/// Locks data that a panic cannot leave half changed.
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
