//! Making the next request: limits, notes and queued prompts.

use std::sync::Arc;

use mermaid_core::{
    Access, Fact, Intent, Message, Note, Part, ReasoningLevel, Reply, Request, UrlSource,
};
use mermaid_session::{Entry, Shown};

use super::room::Room;
use super::state::{Draft, Ending, Next, Phase, Ready};
use super::{Cmd, Step, size, topic, urls};
use crate::policy::{READ_FILE, Verdict};
use crate::{EventKind, Mode, NamedFile, Prompt, Status};

impl Step<'_> {
    pub(super) fn request(&mut self, ready: Box<Ready>) -> Next {
        if let Err(ending) = self.check_limits() {
            return ending.into();
        }
        // What does not fit stays out, so that one huge prompt cannot spoil a conversation for good.
        let (parts, facts) = self.mail(&ready);
        let revisions = self.revisions(&ready).iter().map(|note| note.text.len()).sum();
        match self.make_room(&ready, size::of_parts(&parts), revisions) {
            Room::Enough => self.deliver(&ready, parts, facts),
            Room::AfterSummary(plan) => return self.compact(ready, plan),
            Room::None(ending) => return ending.into(),
        }
        self.lasting.takes_new_tools = false;
        let history = &self.lasting.history;
        let (messages, context_tokens) = (history.messages.clone(), history.tokens());
        self.stream(&ready, Request { messages, ..self.request_in_epoch() }, context_tokens);
        self.emit(EventKind::Requested { context_tokens });
        Phase::Streaming(Draft::new(ready)).into()
    }

    /// A request with no messages yet.
    pub(super) fn request_in_epoch(&self) -> Request {
        let (settings, history) = (&self.shared.settings, &self.lasting.history);
        Request {
            system: history.system.clone(),
            tools: history.tools(),
            messages: Vec::new(),
            text_only: false,
            reasoning: if self.turn.is_hurried {
                Some(ReasoningLevel::None)
            } else {
                settings.reasoning
            },
            temperature: settings.temperature,
            max_tokens: settings.max_tokens,
            cache_key: self.shared.session.clone(),
        }
    }

    pub(super) fn stream(&mut self, ready: &Ready, mut request: Request, tokens: u64) {
        let left = u32::try_from(ready.window().saturating_sub(tokens)).unwrap_or(u32::MAX);
        request.max_tokens = request.max_tokens.map(|wanted| wanted.min(left.max(1)));
        self.turn.ticket.step += 1;
        self.shared.tally.requests += 1;
        self.cmds.push(Cmd::Stream { ticket: self.turn.ticket, request });
    }

    pub(super) fn check_limits(&self) -> Result<(), Ending> {
        let (settings, tally) = (&self.shared.settings, &self.shared.tally);
        if tally.is_out_of_room {
            let error = "stopped because the disk is full, and more could not be saved: make room";
            return Err(Ending::because(Status::Failed, error));
        }
        let error = match (settings.max_steps, settings.max_cost_usd, tally.cost_usd) {
            (Some(max), ..) if tally.requests >= max => {
                format!("stopped at the step limit of {max}")
            }
            (_, Some(max), spent) if spent >= max => {
                format!("stopped at the cost limit of ${max}: ${spent:.4} spent")
            }
            _ => return Ok(()),
        };
        Err(Ending::because(Status::Limit, error))
    }

    /// The waiting notes and prompts, and the facts that go with them.
    fn mail(&mut self, ready: &Ready) -> (Vec<Part>, Vec<Fact>) {
        let (news, cap) = (&self.lasting.news, ready.text_cap());
        let prompts = || self.turn.opening.iter().chain(&self.turn.queue);
        let mut facts = news.facts.clone();
        let mut notes = [news.notes.as_slice(), &self.turn.notes].concat();
        notes.extend(self.mode_note());
        let attachments = prompts().flat_map(|prompt| &prompt.attachments);
        notes.extend(attachments.map(|text| Note::new(topic::ATTACHMENT, text)));

        let mut room = cap;
        let is_named = |file: &&NamedFile| prompts().any(|it| it.text.contains(&file.name));
        for file in news.named.iter().filter(is_named).filter(|file| self.may_attach(file)) {
            let text = format!("{} holds:\n{}", file.name, Part::join_text(&file.parts));
            if text.len() <= room && !file.facts.iter().any(|fact| facts.contains(fact)) {
                room -= text.len();
                notes.push(Note::new(topic::ATTACHMENT, text));
                facts.extend(file.facts.iter().cloned());
            }
        }
        // A subagent's prompt is a model's, so its URLs vouch for nothing.
        for prompt in prompts().filter(|_| self.is_main()) {
            let source = if prompt.has_foreign_text { UrlSource::Search } else { UrlSource::User };
            facts.extend(urls::within(&prompt.text).map(|url| Fact::Url(url.into(), source)));
        }
        let said: Vec<_> = prompts().flat_map(prompt_parts).collect();
        (self.fit(notes, cap).into_iter().chain(said).collect(), facts)
    }

    /// Takes what waits for the next request, to go with the last result of a batch. As a message
    /// of its own it would look like a new task.
    pub(super) fn take_notes(&mut self, ready: &Ready) -> (Vec<Part>, Vec<Fact>) {
        let mut notes = std::mem::take(&mut self.lasting.news.notes);
        notes.append(&mut self.turn.notes);
        notes.extend(self.mode_note());
        (self.fit(notes, ready.text_cap()), std::mem::take(&mut self.lasting.news.facts))
    }

    /// However many long notes there are, together they take no more than two results would.
    fn fit(&mut self, mut notes: Vec<Note>, cap: usize) -> Vec<Part> {
        const SHORT: usize = 400;
        let is_long = |note: &Note| topic::is_output(&note.topic) && note.text.len() > SHORT;
        let each = (2 * cap / notes.iter().filter(|it| is_long(it)).count().max(2)).max(SHORT);
        for note in notes.iter_mut().filter(|note| is_long(note)) {
            note.text = self.clip(std::mem::take(&mut note.text), each);
        }
        notes.into_iter().map(Part::Note).collect()
    }

    fn may_attach(&self, file: &NamedFile) -> bool {
        let intent = Intent::new("", Access::Read(file.path.clone()));
        self.shared.policy.judge(READ_FILE, &intent) == Verdict::Allow
    }

    /// Puts the mail into the conversation as one message.
    fn deliver(&mut self, ready: &Ready, mut parts: Vec<Part>, facts: Vec<Fact>) {
        parts.splice(..0, self.revisions(ready).into_iter().map(Part::Note));
        if parts.is_empty() {
            return;
        }
        if !ready.info.vision && Part::images(&parts).next().is_some() {
            let model = &ready.epoch.model;
            self.notice(format!(
                "{model} cannot see images, so it gets only the text: choose a vision model"
            ));
        }
        let (place, message) = (self.lasting.history.entries.len(), Message::User { parts });
        self.log(Entry::Message { message: Arc::new(message), facts, shown: Shown::default() });
        self.lasting.news = Default::default();
        self.turn.notes.clear();
        let had_queue = !self.turn.queue.is_empty();
        let prompts = self.turn.take_prompts();
        if !self.is_main() {
            return;
        }
        for prompt in prompts.clone() {
            self.emit(EventKind::Prompted { prompt, place });
        }
        self.turn.unanswered.get_or_insert((place, Vec::new())).1.extend(prompts);
        if had_queue {
            self.show_queue();
        }
    }

    /// The model needs to know the mode only when it cannot write, or can again.
    fn mode_note(&self) -> Option<Note> {
        let history = &self.lasting.history;
        let text = if self.mode() == Mode::ReadOnly {
            "The project is read-only now. Look and answer, but change nothing."
        } else {
            history.notes.get(topic::PERMISSIONS)?;
            "The project is no longer read-only."
        };
        Some(Note::new(topic::PERMISSIONS, text)).filter(|note| !history.knows(note))
    }
}

impl Draft {
    pub(super) fn new(ready: Box<Ready>) -> Self {
        Self { reply: Box::new(Reply::new(ready.epoch.model.clone())), ready }
    }
}

fn prompt_parts(prompt: &Prompt) -> impl Iterator<Item = Part> {
    let text = (!prompt.text.trim().is_empty()).then(|| Part::Text(prompt.text.clone()));
    text.into_iter().chain(prompt.images.iter().cloned().map(Part::Image))
}
