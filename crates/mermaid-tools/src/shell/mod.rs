//! Starting commands, and answering for every process that they start.

mod capture;
mod census;
mod clean;
mod launch;
mod log;
mod running;
mod tree;

use std::fs::File;
use std::io;
use std::path::Path;
use std::process::Command;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

pub(crate) use capture::Capture;
use census::Census;
pub(crate) use clean::plain;
use launch::Launcher;
pub(crate) use launch::Process;
pub(crate) use running::{Ending, Running, Sink, cut_off};
pub(crate) use tree::has_members;

use crate::Options;
use crate::sandbox::Cell;

/// Starts commands. When dropped, it ends them and whatever they left running.
#[derive(Debug)]
pub(crate) struct Shell {
    launcher: Launcher,
    census: Arc<Mutex<Census>>,
}

impl Shell {
    pub(crate) fn new(options: &Options) -> Self {
        Self { launcher: Launcher::new(options), census: Arc::new(Mutex::new(Census::new())) }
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
        let mark = lock(&self.census).next_mark();
        let (process, pipe) = launch::start(command, &mark, errors, cell)?;
        Ok(Running::new(process, pipe, mark, self.census.clone()))
    }
}

impl Drop for Shell {
    fn drop(&mut self) {
        let Some(all) = lock(&self.census).all() else { return };
        all.end();
        lock(&self.census).dismiss_watcher();
    }
}

/// Locks data that a panic cannot leave half changed.
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
