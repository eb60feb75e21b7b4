//! The calls of one reply on their way through the gate: repair, inspect, judge, run.
//!
//! Calls that only read run side by side. Any other runs alone and in order, and is inspected only
//! when the changes before it are done, so that it is judged by what it will really find.

use std::sync::Arc;

use mermaid_core::{
    Confinement, Fact, Intent, Message, Note, Part, StopReason, ToolCall, ToolResult,
};
use mermaid_session::{Entry, Shown};

use super::approvals::Question;
use super::slips::Repetition;
use super::state::{Ending, Next, Phase, Ready};
use super::{CallOutcome, Cmd, Invocation, Job, Step, repair, topic, trim};
use crate::{AgentId, EventKind, Status};

const CUT_OFF: &str = "Not run: the output limit cut the arguments short. Send less at once; \
write a long file in several steps.";
const COPIED: &str = "Not run: that text only marks what was left out of your history. Write the real \
text.";
const REPEATING: &str = "You keep making this call and getting this result. Do something \
different, or give your final answer.";

#[derive(Debug, Clone, PartialEq)]
pub(super) struct Batch {
    pub(super) ready: Box<Ready>,
    pub(super) slots: Vec<Slot>,
    /// Approvals that the user has yet to answer.
    pub(super) questions: Vec<Question>,
    /// Once set, nothing more starts, and the turn ends so when the running calls are back.
    ending: Option<Ending>,
}

impl Batch {
    /// The tool of the call with this id, if it is running and has not been told to stop.
    pub(super) fn running(&self, call_id: &str) -> Option<String> {
        let slot = self.slots.iter().find(|slot| slot.call.id == call_id)?;
        let Stage::Running { tool, .. } = &slot.stage else { return None };
        self.ending.is_none().then(|| tool.clone())
    }
}

#[derive(Debug, Clone, PartialEq)]
pub(super) struct Slot {
    pub(super) call: ToolCall,
    pub(super) stage: Stage,
}

#[derive(Debug, Clone, PartialEq)]
pub(super) enum Stage {
    Waiting,
    CutOff,
    Inspecting(Invocation),
    Asking(Pass),
    Cleared(Pass),
    Running { tool: String, only_reads: bool, subject: String, subagent: Option<AgentId> },
    Done,
}

/// A call with the terms on which it may run.
#[derive(Debug, Clone, PartialEq)]
pub(super) struct Pass {
    pub(super) invocation: Invocation,
    pub(super) intent: Intent,
    pub(super) confinement: Confinement,
}

impl Pass {
    /// The tool that rules and events name.
    pub(super) fn tool(&self) -> &str {
        self.intent.on_behalf_of.as_ref().unwrap_or(&self.invocation.tool)
    }
}

impl Step<'_> {
    pub(super) fn begin_batch(
        &mut self,
        ready: Box<Ready>,
        calls: Vec<ToolCall>,
        stop: StopReason,
    ) -> Next {
        let mut slots: Vec<_> =
            calls.into_iter().map(|call| Slot { call, stage: Stage::Waiting }).collect();
        // Some servers close the JSON of a call that they cut, so even one that parses is suspect.
        if let Some(last) = slots.last_mut().filter(|_| stop == StopReason::Length) {
            last.stage = Stage::CutOff;
        }
        let ending = self.shared.settings.no_execute.then_some(Ending::DONE);
        self.advance(Batch { ready, slots, questions: Vec::new(), ending })
    }

    pub(super) fn on_call(&mut self, mut batch: Batch, index: usize, outcome: CallOutcome) -> Next {
        let Some(Slot { call, stage }) = batch.slots.get(index) else {
            return Phase::Calling(batch).into();
        };
        match (outcome, stage) {
            (CallOutcome::Output(delta), Stage::Running { .. }) => {
                self.emit(EventKind::ToolOutput { call_id: call.id.clone(), delta });
            }
            (CallOutcome::Inspected(intent), Stage::Inspecting(invocation)) => {
                let invocation = invocation.clone();
                self.judge(&mut batch, index, invocation, intent);
            }
            (CallOutcome::Delegated { agent, prompt }, Stage::Running { subagent: None, .. }) => {
                match &batch.ending {
                    Some(ending) => {
                        let reason = why_not_run(ending);
                        self.reject(&mut batch, index, reason);
                    }
                    None => self.delegate(&mut batch, index, agent, prompt),
                }
            }
            (
                CallOutcome::Finished { ok, parts, facts, diff },
                Stage::Inspecting(_) | Stage::Running { subagent: None, .. },
            ) => {
                let changed = ok && matches!(stage, Stage::Running { only_reads: false, .. });
                let mut result =
                    ToolResult { call_id: call.id.clone(), name: call.name.clone(), ok, parts };
                if changed {
                    (self.shared.tally.blocked, self.shared.tally.acted) = (None, true);
                }
                self.watch_for_loop(&mut batch, index, &mut result, changed);
                self.finish(&mut batch, index, result, facts, Shown { diff, ..Shown::default() });
            }
            _ => {}
        }
        self.advance(batch)
    }

    pub(super) fn interrupt_batch(&mut self, mut batch: Batch) -> Next {
        batch.ending = Some(Ending::INTERRUPTED);
        self.interrupt_subagents(&batch);
        self.advance(batch)
    }

    /// Starts whatever can start, and moves on once every call has its result.
    pub(super) fn advance(&mut self, mut batch: Batch) -> Next {
        self.start_calls(&mut batch);
        if let Some(reason) = batch.ending.as_ref().map(why_not_run) {
            for index in 0..batch.slots.len() {
                let Slot { call, stage } = &batch.slots[index];
                if !matches!(stage, Stage::Running { .. } | Stage::Done) {
                    let result = ToolResult::failure(call, reason);
                    self.finish(&mut batch, index, result, Vec::new(), Shown::default());
                }
            }
        }
        let over = batch.slots.iter().all(|slot| slot.stage == Stage::Done);
        if over || batch.ending.is_some() {
            self.withdraw_questions(&mut batch);
        }
        match batch {
            Batch { ending: Some(ending), .. } if over => ending.into(),
            Batch { ready, .. } if over => self.request(ready),
            _ => Phase::Calling(batch).into(),
        }
    }

    fn start_calls(&mut self, batch: &mut Batch) {
        let mut reading = false;
        for index in 0..batch.slots.len() {
            let Slot { call, stage } = &batch.slots[index];
            match stage {
                _ if batch.ending.is_some() => return,
                Stage::Done => {}
                Stage::Running { only_reads: true, .. } => reading = true,
                Stage::CutOff => self.reject(batch, index, CUT_OFF),
                Stage::Waiting if trim::copies_stand_in(call) => self.reject(batch, index, COPIED),
                Stage::Waiting => match repair::resolve(call, &self.lasting.history.tools()) {
                    Err(fault) => self.reject(batch, index, fault),
                    Ok(invocation) => {
                        let job = self.job(&batch.ready, index, &call.id, invocation.clone());
                        self.cmds.push(Cmd::Inspect(job));
                        batch.slots[index].stage = Stage::Inspecting(invocation);
                        return;
                    }
                },
                Stage::Cleared(pass) if pass.intent.only_reads() => {
                    self.run(batch, index, pass.clone());
                    reading = true;
                }
                Stage::Cleared(pass) if !reading => return self.run(batch, index, pass.clone()),
                Stage::Cleared(_)
                | Stage::Inspecting(_)
                | Stage::Asking(_)
                | Stage::Running { .. } => return,
            }
        }
    }

    fn run(&mut self, batch: &mut Batch, index: usize, pass: Pass) {
        let (slot, tool) = (&mut batch.slots[index], pass.tool().to_owned());
        let Pass { invocation, intent, confinement } = pass;
        let (call_id, subject) = (slot.call.id.clone(), intent.subject.clone());
        let job = Job { confinement, ..self.job(&batch.ready, index, &call_id, invocation) };
        self.emit(EventKind::ToolStarted { call_id, name: tool.clone(), subject: subject.clone() });
        slot.stage =
            Stage::Running { tool, only_reads: intent.only_reads(), subject, subagent: None };
        self.cmds.push(Cmd::Run { job, intent });
    }

    pub(super) fn job(
        &self,
        ready: &Ready,
        index: usize,
        call_id: &str,
        invocation: Invocation,
    ) -> Job {
        Job {
            ticket: self.turn.ticket,
            index,
            call_id: call_id.into(),
            unreadable: self.shared.policy.unreadable(&invocation.tool),
            invocation,
            confinement: self.shared.policy.confinement(&self.lasting.limits(), &[]),
            output_cap: ready.text_cap(),
            ledger: self.lasting.history.ledger.clone(),
        }
    }

    /// Gives a call that will not run its result.
    pub(super) fn reject(&mut self, batch: &mut Batch, index: usize, reason: impl Into<String>) {
        let mut result = ToolResult::failure(&batch.slots[index].call, reason);
        self.watch_for_loop(batch, index, &mut result, false);
        self.finish(batch, index, result, Vec::new(), Shown::default());
    }

    /// The only way for a call to end, so that each has exactly one result.
    pub(super) fn finish(
        &mut self,
        batch: &mut Batch,
        index: usize,
        result: ToolResult,
        mut facts: Vec<Fact>,
        shown: Shown,
    ) {
        let slot = &mut batch.slots[index];
        let subject = match std::mem::replace(&mut slot.stage, Stage::Done) {
            Stage::Running { subject, .. } => Some(subject),
            _ => None,
        };
        let (diff, shown) = (shown.diff.clone(), Shown { subject, ..shown });
        let mut told = result.clone();
        if batch.ending.is_none() && batch.slots.iter().all(|slot| slot.stage == Stage::Done) {
            let (notes, news) = self.take_notes(&batch.ready);
            told.parts.extend(notes);
            facts.extend(news);
        }
        self.log(Entry::Message { message: Arc::new(Message::Tool(told)), facts, shown });
        self.emit(EventKind::ToolFinished { result, diff });
    }

    pub(super) fn watch_for_loop(
        &mut self,
        batch: &mut Batch,
        index: usize,
        result: &mut ToolResult,
        changed: bool,
    ) {
        let call = &batch.slots[index].call;
        match self.turn.slips.observe(call, result, changed) {
            Repetition::None => {}
            Repetition::Suspect => {
                result.parts.push(Part::Note(Note::new(topic::NUDGE, REPEATING)))
            }
            Repetition::Loop(times) => {
                let name = &call.name;
                let looped = format!(
                    "stopped a loop: the same {name} call got the same result {times} times"
                );
                batch.ending.get_or_insert(match self.refusal() {
                    Some(refusal) => Ending::because(Status::Blocked, refusal),
                    None => Ending::because(Status::Limit, looped),
                });
            }
        }
    }
}

fn why_not_run(ending: &Ending) -> &'static str {
    match ending.status {
        Status::Interrupted => "Not run: the user interrupted.",
        Status::Done => "Not run: tools are switched off for this run.",
        _ => "Not run: the turn was stopped.",
    }
}
