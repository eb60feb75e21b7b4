//! The tasks of one agent's turn, and how they report back.

use std::panic::AssertUnwindSafe;
use std::task::{Context, Poll};

use futures_util::future::BoxFuture;
use futures_util::{FutureExt, StreamExt};
use mermaid_core::{
    Access, CancellationToken, ErrorKind, Note, ProviderError, ReplyStream, StreamEvent,
};
use tokio::sync::oneshot;
use tokio::task::JoinSet;

use super::prepare::Gathered;
use crate::AgentId;
use crate::reducer::{Msg, Outcome, Ticket};

/// A task's word to the runtime: a message, or something with a handle that the reducer must not see.
pub(super) enum Signal {
    Msg(Msg),
    Prepared(Ticket, Gathered),
    Permit { agent: AgentId, call_id: String, access: Access, answer: oneshot::Sender<bool> },
}

pub(super) type SlowNote = BoxFuture<'static, Option<Note>>;

impl Ticket {
    pub(super) fn signal(self, outcome: Outcome) -> Signal {
        Signal::Msg(self.answer(outcome))
    }
}

/// Dropping it ends every task in it.
#[derive(Default)]
pub(super) struct Scope {
    token: CancellationToken,
    tasks: JoinSet<Signal>,
    /// Polled by the loop and not in a task, so that an interrupt closes the connection at once.
    pub(super) reply: Option<(Ticket, ReplyStream)>,
}

impl Scope {
    /// Runs `task`. If it panics, `on_panic` is reported in its place, so the turn cannot hang.
    pub(super) fn spawn(
        &mut self,
        task: impl Future<Output = Signal> + Send + 'static,
        on_panic: Signal,
    ) {
        let task = AssertUnwindSafe(task).catch_unwind();
        self.tasks.spawn(task.map(|signal| signal.unwrap_or(on_panic)));
    }

    /// The next task to end, or the next piece of the reply.
    pub(super) fn poll(&mut self, cx: &mut Context<'_>) -> Option<Signal> {
        if let Poll::Ready(Some(Ok(signal))) = self.tasks.poll_join_next(cx) {
            return Some(signal);
        }
        let (ticket, stream) = self.reply.as_mut()?;
        let Poll::Ready(piece) = stream.poll_next_unpin(cx) else { return None };
        let unfinished =
            || ProviderError::new(ErrorKind::Server, "the reply ended before it was complete");
        let (ticket, piece) = (*ticket, piece.unwrap_or_else(|| Err(unfinished())));
        if matches!(piece, Ok(StreamEvent::End(_)) | Err(_)) {
            self.reply = None;
        }
        Some(ticket.signal(Outcome::Stream(piece)))
    }

    pub(super) fn token(&self) -> CancellationToken {
        self.token.child_token()
    }

    pub(super) fn cancel(&mut self) {
        self.reply = None;
        self.token.cancel();
    }
}

impl Drop for Scope {
    /// Aborting a task does not reach the work that it has put on blocking threads.
    fn drop(&mut self) {
        self.cancel();
    }
}
