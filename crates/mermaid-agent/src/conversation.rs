//! A frontend's end of a running conversation.

use std::pin::Pin;
use std::task::{Context, Poll};

use futures_util::Stream;
use tokio::sync::mpsc;
use tokio::task::JoinHandle;

use crate::{Approval, Decision, Event, EventKind, Op, Prompt, Report, Status, Unfinished};

/// A sender of [`Op`]s and a stream of [`Event`]s. Dropping it stops whatever is running.
///
/// The conversation waits for a listener that falls behind, but an [`Op`] always gets through.
pub struct Conversation {
    pub(crate) id: Option<String>,
    pub(crate) ops: Ops,
    pub(crate) events: mpsc::Receiver<Event>,
    pub(crate) task: JoinHandle<()>,
}

impl Conversation {
    /// What [`Store::open`](crate::Store::open) knows it by, if it is stored.
    pub fn id(&self) -> Option<&str> {
        self.id.as_deref()
    }

    /// Sends one op.
    pub fn send(&self, op: Op) {
        self.ops.send(op);
    }

    /// A way to send ops from elsewhere.
    pub fn ops(&self) -> Ops {
        self.ops.clone()
    }

    /// The next event. There is none only if a provider or the host has panicked.
    pub async fn next_event(&mut self) -> Option<Event> {
        self.events.recv().await
    }

    /// Runs one turn to its end. It passes over the events, and says no to any approval.
    pub async fn ask(&mut self, prompt: impl Into<Prompt>) -> Result<Report, Unfinished> {
        self.send(Op::prompt(prompt));
        let mut report = Report::default();
        while let Some(event) = self.next_event().await.filter(|event| !report.observe(event)) {
            if let EventKind::ApprovalNeeded(Approval { id, .. }) = event.kind {
                self.send(Op::Decide { approval: id, decision: Decision::No { reason: None } });
            }
        }
        match report.status {
            Status::Done => Ok(report),
            _ => Err(Unfinished { report: report.into() }),
        }
    }

    /// Like dropping it, but waits until the log is closed and can be opened again.
    pub async fn close(mut self) {
        self.task.abort();
        // It was just cancelled, so an error is the expected end.
        (&mut self.task).await.ok();
    }
}

impl Stream for Conversation {
    type Item = Event;

    fn poll_next(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Option<Event>> {
        self.events.poll_recv(cx)
    }
}

impl Drop for Conversation {
    fn drop(&mut self) {
        self.task.abort();
    }
}

/// Sends [`Op`]s to one conversation, from any thread and without waiting.
#[derive(Debug, Clone)]
pub struct Ops(pub(crate) mpsc::UnboundedSender<Op>);

impl Ops {
    /// Sends one op. If the conversation is gone, nothing happens.
    pub fn send(&self, op: Op) {
        self.0.send(op).ok();
    }
}
