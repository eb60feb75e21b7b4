//! The loop as a pure function: no I/O, clock, randomness or `async`.
//!
//! Whoever drives it performs each [`Cmd`] in the order given and brings the outcomes back as
//! [`Msg`]s. An outcome may come late or twice; one whose [`Ticket`] is not the current one is dropped.
//!
//! ```text
//!             Prompt          Prepared             reply with calls
//!   (no turn) ─────▶ Preparing ──────▶ Streaming ◀──────────────────▶ Calling
//!       ▲                                  │        every call has its result
//!       └──────── answer, limit, error or interrupt ─┘
//! ```

mod approvals;
mod batch;
mod history;
mod msg;
mod repair;
mod reply;
mod request;
mod slips;
mod state;
mod transcript;
mod undo;

use mermaid_core::Note;
use mermaid_session::Entry;

pub use self::msg::{
    CallOutcome, Cmd, Input, Invocation, Job, Msg, Outcome, Prepared, Restore, Ticket,
};
use self::state::{Ending, Lasting, Next, Phase, Turn};
pub use self::state::{Start, State};
use crate::{EventKind, Op, Prompt, Status};

/// Takes one message and says what to do about it.
pub fn update(mut state: State, msg: Msg) -> (State, Vec<Cmd>) {
    let mut step = Step { lasting: &mut state.lasting, turn: &mut state.turn, cmds: Vec::new() };
    let next = match (msg.input, state.phase.take()) {
        (Input::Op(op), phase) => step.on_op(op, phase),
        (Input::Outcome(ticket, outcome), Some(phase)) if ticket == step.turn.ticket => {
            step.on_outcome(outcome, phase)
        }
        (Input::Outcome(..), phase) => phase.into(),
        (Input::Permit { request, call_id, access }, phase) => {
            step.on_permit(request, call_id, access, phase)
        }
        (Input::Restored { task, files }, phase) => {
            step.on_restored(task, files);
            phase.into()
        }
        (Input::Diff(diff), phase) => {
            step.emit(EventKind::Diff { diff });
            phase.into()
        }
        (Input::Notice(message), phase) => {
            step.emit(EventKind::Notice { message });
            phase.into()
        }
    };
    state.phase = match next {
        Next::Idle => None,
        Next::Phase(phase) => Some(phase),
        Next::End(ending) => {
            step.end(ending);
            None
        }
    };
    let cmds = step.cmds;
    (state, cmds)
}

/// One call of [`update`]: the state apart from its phase, and the commands so far.
struct Step<'a> {
    lasting: &'a mut Lasting,
    turn: &'a mut Turn,
    cmds: Vec<Cmd>,
}

impl Step<'_> {
    fn on_op(&mut self, op: Op, phase: Option<Phase>) -> Next {
        match op {
            Op::Prompt(prompt) if prompt.text.trim().is_empty() && prompt.images.is_empty() => {
                if phase.is_none() {
                    self.open_turn();
                    return Next::stop(Status::Failed, "the prompt is empty");
                }
            }
            Op::Prompt(prompt) if phase.is_none() => return self.begin(prompt),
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
            Op::SetModel { model } => self.lasting.model = model,
            Op::SetReasoning { level } => self.lasting.settings.reasoning = level,
            Op::SetMode { mode } => self.lasting.policy.permissions.mode = mode,
            Op::Undo { .. } | Op::Redo { .. } | Op::Rewind { .. } if phase.is_some() => {
                self.notice("files cannot be restored during a turn: interrupt it first");
            }
            Op::Undo { dry_run } => self.cmds.push(Cmd::Restore(Restore::Undo { dry_run })),
            Op::Redo { dry_run } => self.cmds.push(Cmd::Restore(Restore::Redo { dry_run })),
            Op::Rewind { place } => self.rewind(place),
            Op::SetAgent { .. } | Op::RefreshTools | Op::Compact { .. } | Op::Context => {
                self.notice("that is not supported yet")
            }
            Op::Diff => self.cmds.push(Cmd::Diff),
            Op::Transcript => {
                let history = &self.lasting.history;
                let (events, context_tokens) = (transcript::of(&history.entries), history.tokens());
                self.emit(EventKind::Transcript { events, context_tokens });
            }
            Op::Note { text } => self.lasting.news.push(Note::new("user", text)),
        }
        phase.into()
    }

    fn on_outcome(&mut self, outcome: Outcome, phase: Phase) -> Next {
        match (outcome, phase) {
            (Outcome::Progress(progress), Phase::Preparing) => {
                self.emit(EventKind::Progress(progress));
                Phase::Preparing.into()
            }
            (Outcome::Prepared(Ok(prepared)), Phase::Preparing) => self.on_prepared(prepared),
            (Outcome::Prepared(Err(error)), Phase::Preparing) => {
                Next::stop(Status::Failed, error.message)
            }
            (Outcome::Stream(Ok(event)), Phase::Streaming(draft)) => self.on_stream(draft, event),
            (Outcome::Stream(Err(error)), Phase::Streaming(draft)) => self.on_failure(draft, error),
            (Outcome::Call(index, outcome), Phase::Calling(batch)) => {
                self.on_call(batch, index, outcome)
            }
            (_, phase) => phase.into(),
        }
    }

    fn open_turn(&mut self) {
        *self.turn = Turn::after(self.turn.ticket);
        let (session, model) = (self.lasting.session.clone(), self.lasting.model.clone());
        self.emit(EventKind::TurnStarted { session, model });
    }

    fn begin(&mut self, prompt: Prompt) -> Next {
        self.open_turn();
        self.turn.opening = Some(prompt);
        self.cmds
            .push(Cmd::Prepare { ticket: self.turn.ticket, model: self.lasting.model.clone() });
        Phase::Preparing.into()
    }

    fn interrupt(&mut self, phase: Phase) -> Next {
        self.cmds.push(Cmd::Cancel);
        match phase {
            Phase::Preparing => Ending::INTERRUPTED.into(),
            Phase::Streaming(draft) => self.keep_partial(draft),
            Phase::Calling(batch) => self.stop_batch(batch, Ending::INTERRUPTED),
        }
    }

    fn end(&mut self, Ending { status, error }: Ending) {
        let unsent = self.turn.take_prompts();
        self.cmds.push(Cmd::EndTurn);
        self.emit(EventKind::TurnEnded { status, error, unsent });
    }

    /// The only way into the history, so that it always equals the log.
    fn log(&mut self, entry: Entry) {
        self.cmds.push(Cmd::Log(entry.clone()));
        self.lasting.history.apply(entry);
    }

    fn emit(&mut self, event: EventKind) {
        self.cmds.push(Cmd::Emit(event));
    }

    fn notice(&mut self, message: impl Into<String>) {
        self.emit(EventKind::Notice { message: message.into() });
    }

    /// Tells the model, with the next request, how to do better.
    fn nudge(&mut self, text: impl Into<String>) {
        self.turn.notes.push(Note::new("nudge", text));
    }

    fn show_queue(&mut self) {
        self.emit(EventKind::Queue { prompts: self.turn.queue.clone() });
    }
}
