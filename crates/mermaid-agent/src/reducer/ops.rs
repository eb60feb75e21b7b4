//! Doing what the user asks.

use mermaid_core::Note;

use super::state::{Check, Ending, Errand, Next, Phase, Tally, Turn};
use super::{Cmd, Restore, Step, Ticket, topic, transcript};
use crate::{EventKind, Op, Status};

impl Step<'_> {
    pub(super) fn on_op(&mut self, op: Op, phase: Option<Phase>) -> Next {
        match op {
            Op::Prompt(prompt) if prompt.text.trim().is_empty() && prompt.images.is_empty() => {
                if phase.is_none() {
                    self.open_turn();
                    return Next::stop(Status::Failed, "the prompt is empty");
                }
            }
            Op::Prompt(prompt) if phase.is_none() => {
                self.open_turn();
                self.turn.opening = Some(prompt);
                return self.prepare();
            }
            Op::Prompt(prompt) => {
                self.turn.queue.push(prompt);
                self.show_queue();
            }
            Op::Unqueue => {
                self.turn.queue.pop();
                self.show_queue();
            }
            Op::Interrupt => return phase.map_or(Next::Idle, |phase| self.interrupt(phase)),
            Op::Decide { approval, decision } => {
                if let Some(Phase::Calling(batch)) = phase {
                    return self.on_decision(batch, approval, decision);
                }
            }
            Op::SetModel { model } => {
                (self.lasting.model, self.lasting.model_overrides) = (model, true);
            }
            Op::SetAgent { name } => {
                (self.lasting.agent, self.lasting.model_overrides) = (name, false);
            }
            Op::Warm if phase.is_none() && self.lasting.history.messages.is_empty() => {
                self.cmds.push(Cmd::Warm(self.wish()));
            }
            Op::Warm => {}
            Op::RefreshTools => self.lasting.takes_new_tools = true,
            Op::SetReasoning { level } => self.shared.settings.reasoning = level,
            Op::SetMode { mode } => self.shared.policy.permissions.mode = mode,
            Op::Compact { .. } if phase.is_some() => {
                self.fail_op(
                    "the conversation cannot be compacted during a turn: interrupt it first",
                );
            }
            Op::Compact { focus } => return self.run_errand(Errand::Compact { focus }),
            Op::Context => match phase.as_ref().map(Phase::ready) {
                None => return self.run_errand(Errand::ShowContext),
                Some(None) => self.turn.errands.push(Errand::ShowContext),
                Some(Some(ready)) => self.show_context(ready),
            },
            Op::Undo { .. } | Op::Redo { .. } | Op::Rewind { .. } if phase.is_some() => {
                self.fail_op("files cannot be restored during a turn: interrupt it first");
            }
            Op::Undo { dry_run } => self.cmds.push(Cmd::Restore(Restore::Undo { dry_run })),
            Op::Redo { dry_run } => self.cmds.push(Cmd::Restore(Restore::Redo { dry_run })),
            Op::Rewind { place } => self.rewind(place),
            Op::Diff => self.cmds.push(Cmd::Diff),
            Op::Transcript => {
                let history = &self.lasting.history;
                let (events, context_tokens) = (transcript::of(&history.entries), history.tokens());
                self.emit(EventKind::Transcript { events, context_tokens });
            }
            Op::Note { text } => self.lasting.news.notes.push(Note::new(topic::NEWS, text)),
        }
        phase.into()
    }

    fn open_turn(&mut self) {
        let ticket = Ticket { turn: self.turn.ticket.turn + 1, step: 0, ..self.turn.ticket };
        *self.turn =
            Turn { ticket, began_at: self.lasting.history.entries.len(), ..Turn::default() };
        self.shared.tally = Tally::default();
        let (session, model) = (self.shared.session.clone(), self.lasting.model.clone());
        self.emit(EventKind::TurnStarted { session, model });
    }

    fn run_errand(&mut self, errand: Errand) -> Next {
        self.open_turn();
        self.turn.errands.push(errand);
        self.prepare()
    }

    fn interrupt(&mut self, phase: Phase) -> Next {
        self.cmds.push(Cmd::Cancel(self.agent));
        match phase {
            Phase::Preparing | Phase::Waiting(_) | Phase::Checking(_, Check::Inspecting) => {
                Ending::INTERRUPTED.into()
            }
            Phase::Streaming(draft) => self.keep_partial(draft),
            Phase::Compacting(work) => {
                self.pay_for(&work.draft.reply);
                Ending::INTERRUPTED.into()
            }
            Phase::Calling(batch) => self.interrupt_batch(batch),
            Phase::Checking(ready, _) => Phase::Checking(ready, Check::Interrupted).into(),
        }
    }

    pub(super) fn show_queue(&mut self) {
        self.emit(EventKind::Queue { prompts: self.turn.queue.clone() });
    }
}
