//! A running call's line to the runtime.

use std::fmt;
use std::fs::File;
use std::io::Write;
use std::sync::{Arc, Mutex, PoisonError};

use async_trait::async_trait;
use mermaid_core::{Access, CancellationToken, Change, Fact, OutputFile, Supervisor};
use mermaid_session::Scratch;
use tokio::sync::{mpsc, oneshot};

use super::Signal;
use super::checkpointer::Checkpointer;
use crate::reducer::{CallOutcome, Input, Msg, Outcome, Ticket};
use crate::secrets::Secrets;

pub(super) struct Line {
    pub(super) ticket: Ticket,
    pub(super) index: usize,
    pub(super) call_id: String,
    pub(super) conversation: CancellationToken,
    pub(super) signals: mpsc::Sender<Signal>,
    /// For what must not be lost when the loop is behind.
    pub(super) news: mpsc::UnboundedSender<Msg>,
    pub(super) secrets: Arc<Secrets>,
    pub(super) scratch: Arc<Scratch>,
    /// With the id of the conversation.
    pub(super) checkpointer: Option<(Checkpointer, String)>,
    /// Output that may be the start of a secret.
    pub(super) unshown: Mutex<String>,
}

#[async_trait]
impl Supervisor for Line {
    fn show(&self, output: &str) {
        let mut unshown = self.unshown.lock().unwrap_or_else(PoisonError::into_inner);
        *unshown += output;
        let output = self.secrets.release(&mut unshown);
        if let Ok(room) = self.signals.try_reserve() {
            room.send(self.ticket.signal(Outcome::Call(self.index, CallOutcome::Output(output))));
        }
    }

    async fn permit(&self, access: Access) -> bool {
        let (answer, answered) = oneshot::channel();
        let (agent, call_id) = (self.ticket.agent, self.call_id.clone());
        let asked = self.signals.send(Signal::Permit { agent, call_id, access, answer });
        asked.await.is_ok() && answered.await == Ok(true)
    }

    fn tell(&self, news: String, facts: Vec<Fact>) {
        let input = Input::News { text: self.secrets.mask(news), facts };
        // The conversation may be over.
        self.news.send(Msg { agent: self.ticket.agent, input }).ok();
    }

    fn conversation(&self) -> Option<CancellationToken> {
        Some(self.conversation.clone())
    }

    fn output_file(&self) -> Option<OutputFile> {
        let (path, file) = self.scratch.create_any().ok()?;
        let writer = Masking { file, secrets: self.secrets.clone(), unwritten: String::new() };
        Some(OutputFile { path, writer: Box::new(writer) })
    }

    async fn changes(&self) -> Option<Vec<Change>> {
        let (checkpointer, conversation) = self.checkpointer.clone()?;
        checkpointer.changes(conversation).await
    }
}

struct Masking {
    file: File,
    secrets: Arc<Secrets>,
    /// What may be the start of a secret.
    unwritten: String,
}

impl fmt::Write for Masking {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        self.unwritten += text;
        let text = self.secrets.release(&mut self.unwritten);
        self.file.write_all(text.as_bytes()).map_err(|_| fmt::Error)
    }
}

impl Drop for Masking {
    fn drop(&mut self) {
        self.file.write_all(self.unwritten.as_bytes()).ok();
    }
}
