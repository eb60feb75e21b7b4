//! Receiving a reply, and deciding what follows it.

use mermaid_core::{ErrorKind, Message, ProviderError, Reply, Retry, StopReason, StreamEvent};
use mermaid_session::{Entry, Trim};

use super::slips::announces_a_step;
use super::state::{Draft, Ending, Next, Phase, Ready};
use super::{Step, size};
use crate::{EventKind, Status};

/// The most calls in one reply. A batch costs time in the square of its size.
const MAX_CALLS: usize = 1000;
const CUT_OFF: &str = "the answer was cut off by the output limit or the end of the model's \
window: raise `max_tokens`, or ask for less at once";

impl Step<'_> {
    pub(super) fn on_stream(&mut self, mut draft: Draft, event: StreamEvent) -> Next {
        let reply = &mut *draft.reply;
        match event {
            StreamEvent::Text(delta) if !delta.is_empty() => {
                reply.text += &delta;
                self.emit(EventKind::Text { delta });
            }
            StreamEvent::Reasoning(delta) if !delta.is_empty() => {
                reply.reasoning += &delta;
                self.emit(EventKind::Reasoning { delta });
                if runs_away(&draft.ready, reply) {
                    return self.hurry(draft);
                }
            }
            StreamEvent::Call(_) if reply.calls.len() == MAX_CALLS => {
                let error =
                    format!("{} made over {MAX_CALLS} calls at once, so none was run", reply.model);
                return Next::stop(Status::Limit, error);
            }
            StreamEvent::Call(call) => reply.calls.push(call),
            StreamEvent::Native(native) => reply.native = Some(native),
            StreamEvent::Usage(usage) => reply.usage = Some(usage),
            StreamEvent::Retry(retry) => self.start_over(reply, retry),
            StreamEvent::End(stop) => return self.on_end(draft.ready, *draft.reply, stop),
            _ => {}
        }
        Phase::Streaming(draft).into()
    }

    fn hurry(&mut self, Draft { ready, reply }: Draft) -> Next {
        if std::mem::replace(&mut self.turn.is_hurried, true) {
            let error = format!("{} keeps reasoning without end: try another model", reply.model);
            return Next::stop(Status::Limit, error);
        }
        self.notice("the model's reasoning filled half its window, so it is asked to act without");
        self.nudge("You have thought long enough. Call a tool or give your answer now.");
        self.request(ready)
    }

    pub(super) fn start_over(&mut self, reply: &mut Reply, retry: Retry) {
        self.pay_for(reply);
        *reply = Reply::new(reply.model.clone());
        self.emit(EventKind::Retrying(retry));
    }

    fn on_end(&mut self, ready: Box<Ready>, mut reply: Reply, stop: StopReason) -> Next {
        self.pay_for(&reply);
        if stop == StopReason::Refusal {
            let error =
                format!("{} declined to answer: rephrase, or try another model", reply.model);
            self.keep_text(reply);
            return Next::stop(Status::Failed, error);
        }
        if reply.is_empty() {
            return self.on_empty(ready, stop);
        }
        self.turn.slips.answered();
        if self.lasting.history.make_ids_unique(&mut reply.calls) {
            reply.native = None;
        }
        let calls = reply.calls.clone();
        let stalled = !ready.epoch.tools.is_empty() && announces_a_step(&reply.text);
        self.keep(reply);

        if !calls.is_empty() {
            self.begin_batch(ready, calls, stop)
        } else if stop == StopReason::Length {
            Next::stop(Status::Limit, CUT_OFF)
        } else if !self.turn.queue.is_empty() {
            self.request(ready)
        } else if let Some(refusal) = self.refusal() {
            Next::stop(Status::Blocked, refusal)
        } else if stalled && self.turn.slips.first_stall() {
            self.nudge("You announced a step but called no tool. Make the call now, or give your final answer.");
            self.request(ready)
        } else {
            self.finish_turn(ready)
        }
    }

    /// The refusal that the turn ends on. A subagent leaves that to the main agent.
    pub(super) fn refusal(&self) -> Option<String> {
        self.shared.tally.blocked.clone().filter(|_| self.is_main())
    }

    /// An empty reply stays out of the conversation, since servers reject one that is sent back.
    fn on_empty(&mut self, ready: Box<Ready>, stop: StopReason) -> Next {
        let model = &ready.epoch.model;
        match (self.turn.slips.retry(), stop) {
            (None, StopReason::Length) => return Next::stop(Status::Limit, CUT_OFF),
            (None, _) => {
                let error = format!("{model} keeps giving empty replies: rephrase, or try another model");
                return Next::stop(Status::Failed, error);
            }
            // Ollama drops a call that was cut off, so that nothing at all arrives.
            (Some(_), StopReason::Length) => self.nudge(
                "Your reply ran into the output limit and was lost. Be briefer, and write long files in several steps.",
            ),
            (Some(1), _) => {}
            (Some(_), _) => self.nudge("Your reply was empty. Call a tool or give your final answer."),
        }
        self.request(ready)
    }

    /// Mends what can be mended by changing the request. The provider has already retried the rest.
    pub(super) fn on_failure(&mut self, draft: Draft, error: ProviderError) -> Next {
        let Draft { mut ready, reply } = draft;
        self.pay_for(&reply);
        let mended = match (self.turn.slips.retry(), error.kind) {
            (Some(attempt), ErrorKind::Overflow) => {
                ready = match self.shrink(ready, attempt) {
                    Ok(next) => return next,
                    Err(ready) => ready,
                };
                false
            }
            (Some(1), ErrorKind::ImageRejected) => {
                self.notice(format!("images are no longer sent: {error}"));
                self.log(Entry::Trimmed(Trim::Images));
                true
            }
            (Some(1), ErrorKind::ReasoningRejected) => {
                self.log(Entry::Trimmed(Trim::Reasoning));
                true
            }
            (Some(_), ErrorKind::MalformedCall) => {
                self.nudge(format!("Your tool call could not be read and did not run: {error}"));
                true
            }
            _ => false,
        };
        if mended {
            return self.request(ready);
        }
        // Left in, a prompt that is too long would fail every request after it too.
        if let Some((place, prompts)) =
            self.turn.unanswered.take().filter(|_| error.kind == ErrorKind::Overflow)
        {
            self.cut_back(place);
            self.turn.queue.splice(..0, prompts);
        }
        error.into()
    }

    /// What the user has read stays in the conversation, so that they can refer to it.
    pub(super) fn keep_partial(&mut self, draft: Draft) -> Next {
        self.pay_for(&draft.reply);
        self.keep_text(*draft.reply);
        Ending::INTERRUPTED.into()
    }

    fn keep_text(&mut self, reply: Reply) {
        let reply = Reply { calls: Vec::new(), native: None, ..reply };
        if !reply.is_empty() {
            self.keep(reply);
        }
    }

    fn keep(&mut self, reply: Reply) {
        let event = EventKind::Replied { text: reply.text.clone(), calls: reply.calls.clone() };
        self.turn.unanswered = None;
        self.log(Entry::message(Message::Assistant(reply)));
        self.emit(event);
    }

    pub(super) fn pay_for(&mut self, reply: &Reply) {
        if let Some(usage) = reply.usage {
            self.shared.tally.cost_usd += usage.cost_usd.unwrap_or_default();
            self.emit(EventKind::Usage(usage));
        }
    }
}

/// A hosted model has its provider's budget for reasoning. A local one can go round for ever.
fn runs_away(ready: &Ready, reply: &Reply) -> bool {
    ready.is_local() && reply.reasoning.len() > size::bytes(ready.window() / 2)
}
