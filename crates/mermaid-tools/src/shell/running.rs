//! A command between its start and its end.

use std::process::ExitStatus;
use std::sync::{Arc, Mutex};
use std::time::Duration;
use std::{io, thread};

use mermaid_core::CancellationToken;
use tokio::io::AsyncReadExt;
use tokio::process::ChildStdout;
use tokio::time::{self, Instant};

use super::tree::Tree;
use super::{Census, Process, has_members, lock};
use crate::sandbox::Cell;

/// How long output is still collected when the shell has gone and something else holds its pipe.
const LAST_WORDS: Duration = Duration::from_millis(100);
const READ_BYTES: usize = 1 << 16;

/// Takes a command's output as it comes.
pub(crate) type Sink<'a> = &'a mut (dyn FnMut(&[u8]) + Send);

/// Why the wait for a command ended.
#[derive(Clone, Copy)]
pub(crate) enum Ending {
    Exited(ExitStatus),
    TimedOut,
    Interrupted,
}

/// Waits for `cancel` or for `limit`, which leaves out the time that a `cell` spends asking the user.
pub(crate) async fn cut_off(
    limit: Option<Duration>,
    cell: Option<&Cell>,
    cancel: &CancellationToken,
) -> Ending {
    let overdue = async {
        match (limit, cell) {
            (None, _) => std::future::pending().await,
            (Some(limit), Some(cell)) => cell.count_down(limit).await,
            (Some(limit), None) => time::sleep(limit).await,
        }
    };
    cancel.run_until_cancelled(overdue).await.map_or(Ending::Interrupted, |()| Ending::TimedOut)
}

/// A command that has started. Dropping it ends every process of it, unless it has exited.
pub(crate) struct Running {
    process: Process,
    status: Option<ExitStatus>,
    /// Whether it counts as running until its output is closed, as `server &` needs.
    pub(crate) outlasts_shell: bool,
    output: Pipe,
    claim: Claim,
}

impl Running {
    pub(super) fn new(
        process: Process,
        pipe: ChildStdout,
        mark: String,
        census: Arc<Mutex<Census>>,
    ) -> Self {
        lock(&census).note_started(process.id);
        let tree = Tree { mark, running: Vec::from_iter(process.id), lingering: Vec::new() };
        let output = Pipe { pipe, buffer: Vec::with_capacity(READ_BYTES), open: true };
        let claim = Claim { tree, census, settled: false };
        Self { process, status: None, outlasts_shell: false, output, claim }
    }

    pub(crate) fn pid(&self) -> Option<u32> {
        self.process.id
    }

    /// Reads output until the command exits or `cut_off` comes, which leaves it running.
    pub(crate) async fn wait(
        &mut self,
        cut_off: impl Future<Output = Ending>,
        sink: Sink<'_>,
    ) -> io::Result<Ending> {
        tokio::pin!(cut_off);
        loop {
            if let Some(status) = self.status.filter(|_| !(self.outlasts_shell && self.output.open))
            {
                self.claim.settled = true;
                return Ok(Ending::Exited(status));
            }
            tokio::select! {
                biased;
                status = &mut self.process.exit, if self.status.is_none() => {
                    self.status = Some(status?);
                    self.claim.note_shell_gone();
                }
                ending = &mut cut_off => return Ok(ending),
                () = self.output.read(sink), if self.output.open => {}
            }
        }
    }

    /// Ends every process of a command that has not exited, and reads the last of the output.
    pub(crate) async fn finish(self, sink: Sink<'_>) {
        let Self { process, mut output, mut claim, .. } = self;
        if !claim.settled {
            let tree = claim.tree.clone();
            let mut ended = tokio::task::spawn_blocking(move || tree.end());
            loop {
                tokio::select! {
                    biased;
                    _ = &mut ended => break,
                    () = output.read(sink), if output.open => {}
                }
            }
            claim.settled = true;
        }
        // This reaps the shell, which would otherwise count as left running.
        drop(process);
        drop(claim);
        output.finish(sink).await;
    }
}

/// A command's processes, which are ended if they are abandoned.
struct Claim {
    tree: Tree,
    census: Arc<Mutex<Census>>,
    settled: bool,
}

impl Claim {
    fn note_shell_gone(&mut self) {
        let Some(shell) = self.tree.running.pop() else { return };
        let lingers = has_members(shell);
        self.tree.lingering.extend(lingers.then_some(shell));
        lock(&self.census).note_gone(shell, lingers);
    }
}

impl Drop for Claim {
    fn drop(&mut self) {
        if self.settled {
            return self.note_shell_gone();
        }
        let mut claim =
            Self { tree: self.tree.clone(), census: self.census.clone(), settled: true };
        // Should there be no thread to be had, dropping the shell still ends it.
        drop(thread::Builder::new().spawn(move || {
            claim.tree.end();
            claim.note_shell_gone();
        }));
    }
}

/// Our end of a command's output.
struct Pipe {
    pipe: ChildStdout,
    buffer: Vec<u8>,
    open: bool,
}

impl Pipe {
    async fn read(&mut self, sink: Sink<'_>) {
        // A flood must not keep other tasks waiting.
        if self.buffer.len() > READ_BYTES / 2 {
            tokio::task::yield_now().await;
        }
        self.buffer.clear();
        self.open = matches!(self.pipe.read_buf(&mut self.buffer).await, Ok(1..));
        sink(&self.buffer);
    }

    /// Reads what is left. A process that goes on writing is neither waited for nor blocked.
    async fn finish(mut self, sink: Sink<'_>) {
        let deadline = Instant::now() + LAST_WORDS;
        self.buffer.clear();
        while self.open
            && time::timeout_at(deadline, self.read(sink)).await.is_ok()
            && Instant::now() < deadline
        {}
        if self.open {
            tokio::spawn(
                async move { tokio::io::copy(&mut self.pipe, &mut tokio::io::sink()).await },
            );
        }
    }
}
