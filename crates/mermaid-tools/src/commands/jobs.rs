//! Commands that go on after their call has returned.

use std::collections::BTreeMap;
use std::fmt;
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, OnceLock};
use std::time::Duration;

use mermaid_core::text::one_line;
use mermaid_core::{CancellationToken, Fact, Supervisor, ToolContext};
use tokio::sync::watch;

use super::{Runner, Url};
use crate::sandbox::Cell;
use crate::shell::{Capture, Ending, Running, cut_off, lock};

/// The background commands of one toolbox. Each ends with its conversation or with the toolbox,
/// whoever holds a clone.
#[derive(Clone, Default)]
pub struct Jobs(Arc<Mutex<BTreeMap<u32, Arc<Job>>>>);

/// One background command.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct JobInfo {
    /// What the model and the user call it.
    pub id: u32,
    /// The line of shell, as the model wrote it.
    pub command: String,
    /// The process id of its shell.
    pub pid: Option<u32>,
    /// The file that its output goes to.
    pub log: PathBuf,
    /// The first URL on this machine that it printed, or else the first of any.
    pub url: Option<String>,
    /// How it ended, such as `exit code 1`. Unset while it runs.
    pub ended: Option<String>,
}

/// A command that is to become a job.
pub(crate) struct Handover {
    pub(crate) command: String,
    pub(crate) running: Running,
    pub(crate) cell: Option<Cell>,
    pub(crate) capture: Capture,
    pub(crate) log: PathBuf,
    pub(crate) url: Url,
    /// What is left of its timeout.
    pub(crate) limit: Option<Duration>,
}

pub(super) struct Job {
    /// Its watchers also wake when there is output.
    pub(super) info: watch::Sender<JobInfo>,
    pub(super) unread: Mutex<Capture>,
    /// What the sandbox had to say at the end.
    pub(super) remarks: OnceLock<Vec<String>>,
    /// The one that started it, which alone may see it.
    pub(super) conversation: Option<CancellationToken>,
    stop: CancellationToken,
    /// Whether its conversation must be told of the end.
    is_news: AtomicBool,
}

impl Jobs {
    /// All of them, oldest first.
    pub fn list(&self) -> Vec<JobInfo> {
        lock(&self.0).values().map(|job| job.info.borrow().clone()).collect()
    }

    /// Ends a job and all that it started, and tells the model. False if no such job is running.
    pub async fn stop(&self, id: u32) -> bool {
        match self.get(id) {
            Some(job) => job.stop(true).await,
            None => false,
        }
    }

    pub(super) fn get(&self, id: u32) -> Option<Arc<Job>> {
        lock(&self.0).get(&id).cloned()
    }

    pub(crate) fn adopt(
        &self,
        handover: Handover,
        runner: &Runner,
        context: &ToolContext,
    ) -> JobInfo {
        let Handover { command, running, cell, capture, log, url, limit } = handover;
        let mut table = lock(&self.0);
        let last = table.keys().next_back().copied().unwrap_or(0).max(context.ledger.last_job());
        let (id, pid) = (last.saturating_add(1), running.pid());
        let info = JobInfo { id, command, pid, log, url: url.found.clone(), ended: None };
        let job = Arc::new(Job {
            info: watch::Sender::new(info.clone()),
            unread: Mutex::new(capture),
            remarks: OnceLock::new(),
            conversation: context.supervisor.conversation(),
            stop: runner.closing.child_token(),
            is_news: AtomicBool::new(true),
        });
        table.insert(id, job.clone());
        let (closing, supervisor) = (runner.closing.clone(), context.supervisor.clone());
        tokio::spawn(async move {
            let stop_with_conversation = async {
                job.conversation.as_ref()?.cancelled().await;
                job.stop.cancel();
                std::future::pending::<Option<String>>().await
            };
            let how = tokio::select! {
                how = job.follow(running, cell, url, limit) => how,
                Some(how) = stop_with_conversation => how,
            };
            if job.is_news.load(Ordering::Relaxed) && !closing.is_cancelled() {
                job.announce(&how, &*supervisor);
            }
            job.info.send_modify(|info| info.ended = Some(how));
        });
        info
    }
}

impl fmt::Debug for Jobs {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_list().entries(self.list()).finish()
    }
}

impl JobInfo {
    /// What the model is told when it starts.
    pub(crate) fn introduction(&self) -> String {
        let pid = self.pid.map(|pid| format!(", PID {pid}")).unwrap_or_default();
        let url = self.url.as_ref().map(|url| format!(" URL: {url}")).unwrap_or_default();
        let (id, log) = (self.id, self.log.display());
        format!("Running as job {id}{pid}. Call job to read more or to stop it. Log: {log}{url}")
    }
}

impl Job {
    /// Returns when it has ended, and says whether it was running.
    pub(super) async fn stop(&self, is_news: bool) -> bool {
        let mut info = self.info.subscribe();
        let was_running = info.borrow().ended.is_none();
        self.is_news.store(is_news, Ordering::Relaxed);
        self.stop.cancel();
        drop(info.wait_for(|it| it.ended.is_some()).await);
        was_running
    }

    /// Takes in its output until it ends, and says how it did.
    async fn follow(
        &self,
        mut running: Running,
        cell: Option<Cell>,
        mut url: Url,
        limit: Option<Duration>,
    ) -> String {
        let mut sink = |bytes: &[u8]| {
            lock(&self.unread).push(bytes);
            url.look_in(bytes);
            self.info.send_modify(|info| info.url.clone_from(&url.found));
        };
        let ending = running.wait(cut_off(limit, cell.as_ref(), &self.stop), &mut sink).await;
        running.finish(&mut sink).await;
        if let Some(cell) = cell {
            let failed = matches!(ending, Ok(Ending::Exited(status)) if !status.success());
            let output = failed.then(|| lock(&self.unread).text(8192));
            drop(self.remarks.set(cell.close(output.as_deref()).await));
        }
        match ending {
            Ok(Ending::Exited(status)) if !self.stop.is_cancelled() => {
                status.code().map_or_else(|| status.to_string(), |code| format!("exit code {code}"))
            }
            Ok(Ending::TimedOut) => "timed out".into(),
            Ok(_) => "stopped".into(),
            Err(error) => error.to_string(),
        }
    }

    fn announce(&self, how: &str, supervisor: &dyn Supervisor) {
        let JobInfo { id, command, .. } = self.info.borrow().clone();
        let mut news = vec![format!("Job {id} ({}) has ended: {how}.", one_line(&command, 60))];
        news.extend(self.remarks.get().into_iter().flatten().cloned());
        if !lock(&self.unread).is_empty() {
            news.push("Call job for its last output.".into());
        }
        supervisor.tell(news.join("\n"), vec![Fact::JobEnded(id)]);
    }
}
