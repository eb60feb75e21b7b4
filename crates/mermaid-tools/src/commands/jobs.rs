//! The list of background commands.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use mermaid_core::CancellationToken;
use tokio::sync::watch;

/// The background commands of one toolbox. They end with the toolbox, whoever holds a clone.
#[derive(Debug, Clone, Default)]
pub struct Jobs(Arc<Mutex<BTreeMap<u32, Job>>>);

type Job = (watch::Receiver<JobInfo>, CancellationToken);

/// One background command.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct JobInfo {
    /// What the model and the user call it.
    pub id: u32,
    /// The line of shell, as the model wrote it.
    pub command: String,
    /// The process id of its shell.
    pub pid: Option<u32>,
    /// The file that its output goes to.
    pub log: PathBuf,
    /// The first URL that it printed.
    pub url: Option<String>,
    /// How it ended, such as `exit code 1`. Unset while it runs.
    pub ended: Option<String>,
}

impl Jobs {
    /// All of them, oldest first.
    pub fn list(&self) -> Vec<JobInfo> {
        self.table().values().map(|(info, _)| info.borrow().clone()).collect()
    }

    /// Ends a job and all that it started. False if no such job is running.
    pub async fn stop(&self, id: u32) -> bool {
        let Some((mut info, stop)) = self.table().get(&id).cloned() else { return false };
        let was_running = info.borrow().ended.is_none();
        stop.cancel();
        drop(info.wait_for(|it| it.ended.is_some()).await);
        was_running
    }

    fn table(&self) -> MutexGuard<'_, BTreeMap<u32, Job>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
