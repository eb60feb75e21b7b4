//! One agent taking one message.

use std::collections::VecDeque;

use mermaid_core::Note;
use mermaid_session::Entry;

use super::state::{Ending, Lasting, Member, Next, Phase, Shared, Turn};
use super::subagents::Answer;
use super::{Cmd, Input, Outcome, topic};
use crate::{AgentId, Event, EventKind};

/// What is still to be seen to within one call of [`update`](super::update).
pub(super) enum Post {
    To(AgentId, Word),
    ToAll(Word),
    /// A subagent that has yet to begin.
    Join(AgentId, Box<Member>),
}

/// What an agent can be told, by the runtime or by another agent.
#[derive(Clone)]
pub(super) enum Word {
    Input(Input),
    Begin,
    /// A seat has come free or a rule was added, so whoever waits should look again.
    Wake,
    Answer(Answer),
}

impl From<Input> for Word {
    fn from(input: Input) -> Self {
        Self::Input(input)
    }
}

/// An agent's state apart from its phase, and what has come of the message so far.
pub(super) struct Step<'a> {
    pub(super) agent: AgentId,
    pub(super) shared: &'a mut Shared,
    pub(super) lasting: &'a mut Lasting,
    pub(super) turn: &'a mut Turn,
    pub(super) cmds: &'a mut Vec<Cmd>,
    pub(super) posts: &'a mut VecDeque<Post>,
}

impl Step<'_> {
    /// Gives the phase that `word` leaves the agent in.
    pub(super) fn take(mut self, word: Word, phase: Option<Phase>) -> Option<Phase> {
        let next = match (word, phase) {
            (Word::Input(input), phase) => self.on_input(input, phase),
            (Word::Begin, _) => self.prepare(),
            (Word::Wake, Some(Phase::Waiting(ready))) => self.take_seat(ready),
            (Word::Wake, Some(Phase::Calling(batch))) => self.clear_needless_questions(batch),
            (Word::Answer(answer), Some(Phase::Calling(batch))) => self.on_answer(batch, answer),
            (Word::Wake | Word::Answer(_), phase) => phase.into(),
        };
        match next {
            Next::Idle => None,
            Next::Phase(phase) => Some(phase),
            Next::End(ending) => {
                self.end(ending);
                None
            }
        }
    }

    fn on_input(&mut self, input: Input, phase: Option<Phase>) -> Next {
        match input {
            Input::Op(op) => return self.on_op(op, phase),
            Input::Outcome(ticket, outcome) => {
                return match phase {
                    Some(phase) if ticket == self.turn.ticket => self.on_outcome(outcome, phase),
                    phase => phase.into(),
                };
            }
            Input::Permit { request, call_id, access } => {
                return self.on_permit(request, call_id, access, phase);
            }
            Input::Named(files) => self.lasting.news.named.extend(files),
            Input::Note { turn: Some(turn), .. } if turn != self.turn.ticket.turn => {}
            Input::Note { note, turn } => {
                let waiting = if turn.is_some() {
                    &mut self.turn.notes
                } else {
                    &mut self.lasting.news.notes
                };
                waiting.retain(|earlier| earlier.topic != note.topic);
                waiting.extend(Some(note).filter(|note| !self.lasting.history.knows(note)));
            }
            Input::News { text, facts } => {
                self.notice(text.lines().next().unwrap_or_default());
                self.lasting.news.notes.push(Note::new(topic::NEWS, text));
                self.lasting.news.facts.extend(facts);
            }
            Input::Restored { task, files } => self.on_restored(task, files),
            Input::Diff(diff) => self.emit(EventKind::Diff { diff }),
            Input::Failed(message) => self.fail_op(message),
            Input::OutOfRoom => self.shared.tally.is_out_of_room = true,
            Input::Notice(message) => self.notice(message),
        }
        phase.into()
    }

    fn on_outcome(&mut self, outcome: Outcome, phase: Phase) -> Next {
        match (outcome, phase) {
            (Outcome::Progress(progress), Phase::Preparing) => {
                self.emit(EventKind::Progress(progress));
                Phase::Preparing.into()
            }
            (Outcome::Prepared(Ok(prepared)), Phase::Preparing) => self.on_prepared(*prepared),
            (Outcome::Prepared(Err(error)), Phase::Preparing) => error.into(),
            (Outcome::Stream(Ok(event)), Phase::Streaming(draft)) => self.on_stream(draft, event),
            (Outcome::Stream(Err(error)), Phase::Streaming(draft)) => self.on_failure(draft, error),
            (Outcome::Stream(piece), Phase::Compacting(work)) => self.on_summary(work, piece),
            (Outcome::Call(index, outcome), Phase::Calling(batch)) => {
                self.on_call(batch, index, outcome)
            }
            (Outcome::Call(_, outcome), Phase::Checking(ready, check)) => {
                self.on_check(ready, check, outcome)
            }
            (_, phase) => phase.into(),
        }
    }

    fn end(&mut self, ending: Ending) {
        self.cmds.push(Cmd::EndTurn(self.agent));
        match self.lasting.caller.take() {
            Some(caller) => self.answer(caller, ending),
            None => {
                let (Ending { status, error, error_kind }, unsent) =
                    (ending, self.turn.take_prompts());
                self.lasting.news.named.clear();
                self.emit(EventKind::TurnEnded { status, error, error_kind, unsent });
            }
        }
    }

    pub(super) fn is_main(&self) -> bool {
        self.agent == AgentId::MAIN
    }

    /// The only way into the history, so that the main agent's always equals the log.
    pub(super) fn log(&mut self, entry: Entry) {
        if self.is_main() {
            self.cmds.push(Cmd::Log(entry.clone()));
        }
        self.lasting.history.apply(entry);
    }

    pub(super) fn emit(&mut self, kind: EventKind) {
        self.cmds.push(Cmd::Emit(Event { agent: self.agent, kind }));
    }

    pub(super) fn notice(&mut self, message: impl Into<String>) {
        self.emit(EventKind::Notice { message: message.into() });
    }

    pub(super) fn fail_op(&mut self, message: impl Into<String>) {
        self.emit(EventKind::OpFailed { message: message.into() });
    }

    pub(super) fn notice_once(&mut self, message: String) {
        if self.shared.said.insert(message.clone()) {
            self.notice(message);
        }
    }

    /// Tells the model, with the next request, how to do better.
    pub(super) fn nudge(&mut self, text: impl Into<String>) {
        self.turn.notes.push(Note::new(topic::NUDGE, text));
    }
}
