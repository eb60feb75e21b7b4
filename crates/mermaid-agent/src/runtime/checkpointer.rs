//! Brackets each changing call with checkpoints, off the loop's path wherever it can.

use std::sync::Arc;
use std::time::Duration;

use mermaid_core::{Access, CancellationToken, Change, Intent};
use mermaid_session::{Checkpoints, Error, Limits, Origin, Reach};
use tokio::sync::{Mutex, OwnedMutexGuard};
use tokio::task::spawn_blocking;

use super::Runtime;
use crate::reducer::{Input, Restore};

/// Lets the first request get out before the first copy competes with it.
const HEAD_START: Duration = Duration::from_millis(20);

/// Calls that are closer than this share the scan between them.
const BACK_TO_BACK: Duration = Duration::from_millis(3);

/// One conversation's use of its project's checkpoints.
#[derive(Clone)]
pub(super) struct Checkpointer {
    checkpoints: Arc<Checkpoints>,
    /// Held from before a call until its changes are recorded. It keeps the latest failure.
    bracket: Arc<Mutex<Option<Error>>>,
}

impl Checkpointer {
    pub(super) fn new(checkpoints: Checkpoints) -> Self {
        let mut limits = Limits::default();
        limits.reuse = BACK_TO_BACK;
        Self { checkpoints: checkpoints.with_limits(limits).into(), bracket: Arc::default() }
    }

    /// Makes the first copy of the project while the model answers. A failure will come up again
    /// when a call needs the copy.
    pub(super) fn warm(&self, cancel: CancellationToken) {
        let checkpoints = self.checkpoints.clone();
        tokio::spawn(async move {
            cancel.run_until_cancelled(tokio::time::sleep(HEAD_START)).await?;
            spawn_blocking(move || checkpoints.warm(&cancel)).await.ok()
        });
    }

    /// Does `call` between two checkpoints. The second is taken after this returns.
    pub(super) async fn around<T>(
        self,
        origin: Origin,
        intent: &Intent,
        cancel: &CancellationToken,
        call: impl Future<Output = T>,
    ) -> T {
        // A call that has been cancelled does not run, so it needs no checkpoint.
        let Some(mut failure) = cancel.run_until_cancelled(self.settled()).await else {
            return call.await;
        };
        let (checkpoints, reach, cancel) =
            (self.checkpoints.clone(), reach(intent), cancel.clone());
        let begun = spawn_blocking(move || checkpoints.begin(origin, reach, &cancel)).await;
        let outcome = call.await;
        match begun {
            Ok(Ok(bracket)) => drop(spawn_blocking(move || {
                *failure = self.checkpoints.end(bracket).err().or(failure.take());
            })),
            Ok(Err(Error::Cancelled)) | Err(_) => {}
            Ok(Err(error)) => *failure = Some(error),
        }
        outcome
    }

    pub(super) async fn changes(self, conversation: String) -> Option<Vec<Change>> {
        spawn_blocking(move || self.checkpoints.changes(&conversation)).await.ok()?.ok()
    }

    async fn settled(&self) -> OwnedMutexGuard<Option<Error>> {
        self.bracket.clone().lock_owned().await
    }
}

fn reach(intent: &Intent) -> Reach {
    let mut paths = Vec::new();
    for access in &intent.access {
        match access {
            Access::Write(path) | Access::Delete(path) => paths.push(path.clone()),
            Access::Read(_) | Access::Host { .. } | Access::Fetch { .. } | Access::Query => {}
            _ => return Reach::Project,
        }
    }
    Reach::Paths(paths)
}

impl Runtime {
    /// Who is making a change now, if changes are recorded.
    pub(super) fn origin(&self) -> Option<(Checkpointer, Origin)> {
        let (checkpointer, log) = (self.checkpointer.clone()?, self.log.as_ref()?);
        Some((
            checkpointer,
            Origin {
                conversation: log.id().into(),
                turn: self.turn_began_at,
                entry: log.last_id(),
            },
        ))
    }

    /// Waits until the turn's changes are recorded, and tells the user if some could not be.
    pub(super) async fn settle_checkpoints(&mut self) {
        let Some(checkpointer) = &self.checkpointer else { return };
        if let Some(error) = checkpointer.settled().await.take() {
            self.report(Input::Notice(format!(
                "some of this turn's changes cannot be undone: {error}"
            )));
        }
    }

    pub(super) async fn restore(&mut self, task: Restore) {
        if matches!(task, Restore::Rewind { .. }) && self.origin().is_none() {
            return self.report(Input::Restored { task, files: None });
        }
        let first_dropped = match (task, &self.log) {
            (Restore::Rewind { keep }, Some(log)) => log.id_at(keep),
            _ => None,
        };
        let restore = move |checkpoints: &Checkpoints, id: &str| match task {
            Restore::Undo { dry_run } => checkpoints.undo(Some(id), dry_run),
            Restore::Redo { dry_run } => checkpoints.redo(Some(id), dry_run),
            Restore::Rewind { .. } => {
                first_dropped.map_or(Ok(None), |entry| checkpoints.rewind(id, entry))
            }
        };
        let input = self.consult(restore).await.map(|files| Input::Restored { task, files });
        self.report(input.unwrap_or_else(Input::Failed));
    }

    pub(super) async fn diff(&mut self) {
        let diff = self.consult(Checkpoints::diff).await;
        self.report(diff.map_or_else(Input::Failed, |diff| Input::Diff(self.secrets.mask(diff))));
    }

    async fn consult<T: Send + 'static>(
        &mut self,
        ask: impl FnOnce(&Checkpoints, &str) -> Result<T, Error> + Send + 'static,
    ) -> Result<T, String> {
        let (checkpointer, origin) = self
            .origin()
            .ok_or("this conversation keeps no checkpoints, since it is not stored")?;
        let answer =
            spawn_blocking(move || ask(&checkpointer.checkpoints, &origin.conversation)).await;
        answer.map_err(|crash| crash.to_string())?.map_err(|error| error.to_string())
    }
}
