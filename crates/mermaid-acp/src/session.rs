//! One conversation: the editor's requests become ops, and its events become updates.

use std::collections::HashMap;
use std::time::Duration;

use futures_util::FutureExt;
use futures_util::future::{BoxFuture, Fuse, FusedFuture};
use mermaid_agent::{ApprovalId, Event, EventKind, Op, Status};
use mermaid_app::{App, Listing, Opened};
use mermaid_core::CancellationToken;
use serde_json::{Value, json};
use tokio::sync::mpsc::UnboundedReceiver;
use tokio::time::sleep;

use crate::rpc::{Failure, Peer, Request};
use crate::selectors::Selectors;
use crate::updates::Updates;
use crate::{commands, permission, prompt};

/// How long a turn gets to stop and be saved when the service ends.
const GRACE: Duration = Duration::from_secs(3);
/// An update repeats a call's output, so what it prints is gathered for this long.
const OUTPUT_PAUSE: Duration = Duration::from_millis(100);
const CRASHED: &str = "the conversation crashed: load it again";

pub(crate) enum Order {
    Answer(Request),
    Cancel,
}

pub(crate) struct Session {
    id: String,
    app: App,
    opened: Opened,
    peer: Peer,
    selectors: Selectors,
    updates: Updates,
    pending: Option<Pending>,
    /// The request that asks each open approval.
    questions: HashMap<ApprovalId, u64>,
    /// The id of the request to close.
    closing: Option<Value>,
    reading: Errand<Result<Op, Failure>>,
    listing: Errand<Vec<Listing>>,
    output_due: Errand<()>,
}

/// Work beside the conversation. Once it is over, it is never ready again.
type Errand<T> = Fuse<BoxFuture<'static, T>>;

/// The prompt or load that has yet to be answered.
struct Pending {
    id: Value,
    awaits: Awaits,
    is_cancelled: bool,
}

#[derive(Clone, Copy, PartialEq)]
enum Awaits {
    Reading,
    TurnEnd,
    /// That of an op that is no turn.
    Answer,
    Transcript,
}

impl Session {
    pub(crate) fn new(id: String, app: App, opened: Opened, peer: Peer) -> Self {
        Self {
            selectors: Selectors::new(&app, &opened),
            updates: Updates::new(app.places.folder.clone()),
            pending: None,
            questions: HashMap::new(),
            closing: None,
            reading: Fuse::terminated(),
            listing: Fuse::terminated(),
            output_due: Fuse::terminated(),
            id,
            app,
            opened,
            peer,
        }
    }

    pub(crate) async fn run(
        mut self,
        mut inbox: UnboundedReceiver<Order>,
        stop: &CancellationToken,
    ) {
        let ops = self.opened.conversation.ops();
        // Apart from the rest, which may be waiting for an editor that reads no more.
        let overdue = async {
            stop.cancelled().await;
            ops.send(Op::Interrupt);
            sleep(GRACE).await;
        };
        tokio::select! { () = self.attend(&mut inbox, stop) => {}, () = overdue => {} }

        let Self { id, app, opened, peer, pending, closing, .. } = self;
        opened.conversation.close().await;
        drop(opened.jobs);
        inbox.close();
        app.mcp.close().await;
        let farewell = async {
            let mut unanswered = Vec::from_iter(pending.map(|it| it.id));
            while let Some(order) = inbox.recv().await {
                if let Order::Answer(request) = order {
                    unanswered.push(request.id);
                }
            }
            for request in unanswered {
                peer.answer(request, Err(Failure::no_session(&id))).await;
            }
            if let Some(request) = closing {
                peer.answer(request, Ok(json!({}))).await;
            }
        };
        stop.run_until_cancelled(farewell).await;
    }

    async fn attend(&mut self, inbox: &mut UnboundedReceiver<Order>, stop: &CancellationToken) {
        let mut is_stopping = false;
        while self.pending.is_some() || !(is_stopping || self.closing.is_some()) {
            tokio::select! {
                biased;
                () = stop.cancelled(), if !is_stopping => {
                    is_stopping = true;
                    self.cancel().await;
                }
                Some(order) = inbox.recv(), if self.closing.is_none() => match order {
                    Order::Answer(request) => self.on_request(request).await,
                    Order::Cancel => self.cancel().await,
                },
                op = &mut self.reading => self.begin(op).await,
                listings = &mut self.listing => {
                    self.selectors.offer_models(listings);
                    self.updates.push(self.selectors.update());
                }
                () = &mut self.output_due => self.updates.show_output(),
                event = self.opened.conversation.next_event() => match event {
                    Some(event) => self.on_event(event).await,
                    None => return self.finish(Err(Failure::internal(CRASHED))).await,
                },
            }
            self.flush().await;
        }
    }

    async fn on_request(&mut self, Request { id, method, params }: Request) {
        let pending = |awaits| Some(Pending { id: id.clone(), awaits, is_cancelled: false });
        let outcome = match method.as_str() {
            "session/new" => {
                let mut result = self.selectors.describe();
                result["sessionId"] = self.id.as_str().into();
                self.peer.answer(id, Ok(result)).await;
                return self.make_offers();
            }
            "session/load" | "session/prompt" if self.pending.is_some() => Err(Failure::request(
                "this session is busy: wait for its turn to end, or cancel it",
            )),
            "session/load" => {
                self.pending = pending(Awaits::Transcript);
                return self.send(Op::Transcript);
            }
            "session/prompt" => {
                self.updates.begin_message();
                // Not sooner, since some editors show no message that comes outside a turn.
                self.opened.warnings.drain(..).for_each(|warning| self.updates.remark(&warning));
                self.pending = pending(Awaits::Reading);
                return self.reading = prompt::read(self.app.clone(), params).boxed().fuse();
            }
            "session/set_mode" => self.select("mode", &params["modeId"]).map(|()| json!({})),
            "session/set_config_option" => self
                .select(params["configId"].as_str().unwrap_or_default(), &params["value"])
                .map(|()| json!({"configOptions": self.selectors.options()})),
            "session/close" => {
                self.closing = Some(id);
                return self.cancel().await;
            }
            other => Err(Failure::method(other)),
        };
        self.flush().await;
        self.peer.answer(id, outcome).await;
    }

    /// An editor takes these only for a session that it has been told of.
    fn make_offers(&mut self) {
        self.updates.push(commands::offer(&self.app));
        let app = self.app.clone();
        self.listing = async move { app.list().await }.boxed().fuse();
    }

    fn select(&mut self, selector: &str, value: &Value) -> Result<(), Failure> {
        let value = value.as_str().ok_or(Failure::params("the value must be a string"))?;
        let op = self.selectors.select(&self.app, selector, value)?;
        // The mode is offered in two ways, and an editor may show both.
        if let Op::SetMode { mode } = op {
            self.updates
                .push(json!({"sessionUpdate": "current_mode_update", "currentModeId": mode}));
            self.updates.push(self.selectors.update());
        }
        self.send(op);
        Ok(())
    }

    async fn begin(&mut self, op: Result<Op, Failure>) {
        let (op, pending) = match (op, &mut self.pending) {
            (Ok(op), Some(pending)) => (op, pending),
            (op, _) => return self.finish(op.map(|_| Value::Null)).await,
        };
        let is_turn = matches!(op, Op::Prompt(_) | Op::Compact { .. } | Op::Context);
        pending.awaits = if is_turn { Awaits::TurnEnd } else { Awaits::Answer };
        self.send(op);
    }

    async fn cancel(&mut self) {
        let Some(pending) = self.pending.as_mut().filter(|it| it.awaits != Awaits::Transcript)
        else {
            return;
        };
        pending.is_cancelled = true;
        if pending.awaits == Awaits::Reading {
            self.reading = Fuse::terminated();
            self.finish(stopped("cancelled")).await;
        } else {
            self.send(Op::Interrupt);
        }
    }

    async fn on_event(&mut self, Event { agent, kind, .. }: Event) {
        self.updates.show(agent, &kind);
        let awaits = self.pending.as_ref().map(|it| it.awaits);
        match kind {
            EventKind::ToolOutput { .. } if self.output_due.is_terminated() => {
                self.output_due = sleep(OUTPUT_PAUSE).boxed().fuse();
            }
            EventKind::ApprovalNeeded(approval) => {
                let call = self.updates.preview(agent, &approval);
                self.flush().await;
                let ops = self.opened.conversation.ops();
                let request = permission::ask(&self.peer, &self.id, call, &approval, ops).await;
                self.questions.insert(approval.id, request);
            }
            EventKind::ApprovalClosed { approval } => {
                if let Some(request) = self.questions.remove(&approval) {
                    self.peer.withdraw(request).await;
                }
            }
            EventKind::TurnEnded { status, error, .. } => {
                self.finish(outcome(status, error.unwrap_or_default())).await;
            }
            EventKind::Restored { .. } | EventKind::Diff { .. } | EventKind::OpFailed { .. }
                if awaits == Some(Awaits::Answer) =>
            {
                self.finish(stopped("end_turn")).await;
            }
            EventKind::Transcript { events, .. } => {
                self.updates = Updates::new(self.app.places.folder.clone());
                for event in events {
                    self.updates.replay(&event);
                    self.flush().await;
                }
                self.updates.end_calls();
                self.finish(Ok(self.selectors.describe())).await;
                self.make_offers();
            }
            _ => {}
        }
    }

    async fn finish(&mut self, outcome: Result<Value, Failure>) {
        self.flush().await;
        if let Some(Pending { id, is_cancelled, .. }) = self.pending.take() {
            self.peer.answer(id, if is_cancelled { stopped("cancelled") } else { outcome }).await;
        }
    }

    async fn flush(&mut self) {
        for update in self.updates.take() {
            let params = json!({"sessionId": self.id, "update": update});
            self.peer.notify("session/update", params).await;
        }
    }

    fn send(&self, op: Op) {
        self.opened.conversation.send(op);
    }
}

fn outcome(status: Status, error: String) -> Result<Value, Failure> {
    match status {
        Status::Done | Status::Blocked => stopped("end_turn"),
        Status::Interrupted => stopped("cancelled"),
        Status::Limit if error.contains("`max_tokens`") => stopped("max_tokens"),
        Status::Limit => stopped("max_turn_requests"),
        _ => Err(Failure::internal(error)),
    }
}

fn stopped(reason: &str) -> Result<Value, Failure> {
    Ok(json!({"stopReason": reason}))
}
