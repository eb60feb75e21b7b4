//! Subagents: the same loop with a fresh conversation, begun by a call and ending in its result.

use mermaid_core::{Fact, Message, Part, ToolResult, Usage};
use mermaid_session::{Entry, Shown};

use super::batch::{Batch, Stage};
use super::history::History;
use super::state::{Ending, Lasting, Member, News, Next, Phase, Ready, Turn};
use super::{Cmd, Input, Post, Step, Ticket, Word, topic};
use crate::{AgentId, Event, EventKind, Op, Profile, Status};

/// How many work at once on hosted models. On a local one they would evict each other's cache.
const SEATS: usize = 8;

/// The call that a subagent answers.
#[derive(Debug, Clone, PartialEq)]
pub(super) struct Caller {
    /// Its place in the main agent's batch.
    index: usize,
    /// The named agent that made it.
    pub(super) profile: Profile,
}

/// What a subagent came to.
#[derive(Clone)]
pub(super) struct Answer {
    index: usize,
    ok: bool,
    text: String,
    facts: Vec<Fact>,
    usage: Usage,
    /// What it was never told.
    news: News,
}

impl Step<'_> {
    pub(super) fn delegate(
        &mut self,
        batch: &mut Batch,
        index: usize,
        name: String,
        prompt: String,
    ) {
        let slot = &mut batch.slots[index];
        let Stage::Running { subagent: subagent @ None, .. } = &mut slot.stage else { return };
        self.shared.subagents_started += 1;
        let agent = *subagent.insert(AgentId(self.shared.subagents_started));

        let mut history = History::default();
        history.ledger = self.lasting.history.ledger.inherited().into();
        let caller = Some(Caller { index, profile: self.lasting.profile.clone() });
        let model = batch.ready.epoch.model.clone();
        let lasting = Lasting { caller, ..Lasting::new(name.clone(), model, history) };
        let ticket = Ticket { agent, turn: 1, step: 0 };
        let turn = Turn { ticket, opening: Some(prompt.into()), ..Turn::default() };
        let kind = EventKind::SubagentStarted { call_id: slot.call.id.clone(), name };
        self.cmds.push(Cmd::Emit(Event { agent, kind }));
        self.posts.push_back(Post::Join(agent, Box::new(Member { lasting, turn, phase: None })));
    }

    /// Begins a subagent's work, or has it wait its turn.
    pub(super) fn take_seat(&mut self, ready: Box<Ready>) -> Next {
        let (is_local, seated) = (ready.is_local(), &mut self.shared.seated);
        if seated.len() >= SEATS || (is_local && seated.values().any(|is_local| *is_local)) {
            return Phase::Waiting(ready).into();
        }
        seated.insert(self.agent, is_local);
        self.begin_work(ready)
    }

    pub(super) fn interrupt_subagents(&mut self, batch: &Batch) {
        for slot in &batch.slots {
            if let Stage::Running { subagent: Some(agent), .. } = slot.stage {
                self.posts.push_back(Post::To(agent, Input::Op(Op::Interrupt).into()));
            }
        }
    }

    /// Hands the main agent what this subagent came to, and gives up its seat.
    pub(super) fn answer(&mut self, caller: Caller, Ending { status, error, .. }: Ending) {
        let history = &self.lasting.history;
        let facts = history.entries.iter().flat_map(|entry| match entry {
            Entry::Message { facts, .. } => facts.as_slice(),
            _ => &[],
        });
        // The main agent has not seen what this one has.
        let is_shared = |fact: &&Fact| !matches!(fact, Fact::Seen(..) | Fact::Screenshot(_));
        let facts = facts.filter(is_shared).cloned().collect();

        let said = history.messages.iter().rev().find_map(|message| match &**message {
            Message::Assistant(reply) => Some(reply.text.trim().to_owned()),
            _ => None,
        });
        let fault = match (status, error) {
            (_, Some(error)) => Some(format!("The subagent did not finish: {error}.")),
            (Status::Interrupted, _) => Some("The user interrupted the subagent.".into()),
            _ => None,
        };
        let changed = history.changed_files(&self.shared.policy.project);
        let changed = changed.map(|files| format!("It changed: {files}"));
        let texts = [fault, said.filter(|it| !it.is_empty()), changed];

        let answer = Answer {
            index: caller.index,
            ok: status == Status::Done,
            text: texts.into_iter().flatten().collect::<Vec<_>>().join("\n\n"),
            facts,
            usage: history.usage,
            news: std::mem::take(&mut self.lasting.news),
        };
        self.emit(EventKind::SubagentEnded { status });
        self.shared.seated.remove(&self.agent);
        self.posts.extend([Post::To(AgentId::MAIN, Word::Answer(answer)), Post::ToAll(Word::Wake)]);
    }

    pub(super) fn on_answer(&mut self, mut batch: Batch, answer: Answer) -> Next {
        let Answer { index, ok, text, facts, usage, news } = answer;
        let job_news = news.notes.into_iter().filter(|note| note.topic == topic::NEWS);
        self.lasting.news.notes.extend(job_news);
        self.lasting.news.facts.extend(news.facts);

        let parts = vec![Part::Text(self.clip(text, batch.ready.text_cap()))];
        let mut result =
            ToolResult { ok, parts, ..ToolResult::failure(&batch.slots[index].call, "") };
        self.watch_for_loop(&mut batch, index, &mut result, false);
        let shown =
            Shown { usage: Some(usage).filter(|it| *it != Usage::default()), ..Shown::default() };
        self.finish(&mut batch, index, result, facts, shown);
        self.advance(batch)
    }
}
