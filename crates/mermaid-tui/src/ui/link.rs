//! Having a conversation to talk to, and what waits until there is one.

use std::mem;
use std::sync::Arc;

use mermaid_agent::{AgentId, Event, EventKind, Op, Prompt};
use mermaid_app::{App, ModelChoice, Resume};
use mermaid_core::{ModelId, ReasoningLevel};

use super::status::{Activity, Status};
use super::{Effect, Link, Ui};
use crate::chat::Tone;
use crate::flows::{Connection, Job};

impl Ui {
    pub(super) fn submit(&mut self, prompt: Prompt) {
        if self.link == Link::Open {
            if prompt.attachments.is_empty()
                && !prompt.has_foreign_text
                && self.app.mentions_resources(&prompt.text)
            {
                return self.start(Job::Attach(prompt));
            }
            if self.turn.is_none() {
                self.turn = Some(Activity::new("Working", self.now));
                self.chat.show_sending(&prompt);
            }
            return self.send(Op::Prompt(prompt));
        }
        self.queue.push(prompt);
        if self.link == Link::Closed {
            self.open(self.session.clone());
        }
    }

    /// Opens a saved conversation, or a new one, with what the user has chosen so far.
    pub(super) fn open(&mut self, session: Option<String>) {
        let mut choices = self.choices.clone();
        choices.mode = Some(self.status.mode);
        // Any other saved conversation has a model and an agent of its own.
        let keeps_model = session.is_none() || session == self.session;
        choices.model = self.status.model.clone().filter(|_| keeps_model).map(ModelChoice::Served);
        choices.model_is_fallback = self.status.agent.model.is_some();
        choices.reasoning = self.status.reasoning.filter(|_| keeps_model);
        choices.agent = keeps_model.then(|| self.status.agent.name.clone());
        choices.resume = session.map(Resume::Id);
        self.link = Link::Opening;
        self.stop_jobs();
        // Closed first, since a log can be open only once. If this fails, the next prompt reopens it.
        self.effects.extend([Effect::Talk(None), Effect::Start(Job::Open(choices))]);
    }

    pub(super) fn on_opened(&mut self, connection: Connection) {
        let Connection { opened, agent, session, log, spending } = connection;
        self.effects.push(Effect::Talk(Some(opened.conversation)));
        if session != self.session {
            self.chat.replace(log);
            self.status = Status::new(None, None, self.status.mode);
            spending.iter().for_each(|event| self.status.observe(AgentId::MAIN, event));
        }
        self.say_stopped_jobs();
        opened.warnings.iter().for_each(|warning| self.chat.say(Tone::Warning, warning));
        self.use_model(opened.model, opened.reasoning);
        self.status.use_agent(agent);
        if opened.mode != self.status.mode {
            self.send(Op::SetMode { mode: self.status.mode });
        }
        (self.link, self.session, self.jobs) = (Link::Open, session, Some(opened.jobs));
        self.is_warm = false;
        self.take_up_next_agent();
        if let Some((command, argument)) = self.early_command.take() {
            self.command(command, &argument);
        }
        mem::take(&mut self.queue).into_iter().for_each(|prompt| self.submit(prompt));
    }

    /// An agent keeps the settings that it was built with, so it is built again.
    pub(super) fn on_reloaded(&mut self, app: Arc<App>) {
        self.app = app;
        if self.link == Link::Open && self.turn.is_none() {
            self.open(self.session.clone());
        }
    }

    pub(super) fn set_model(&mut self, model: ModelId) {
        let level = self.app.reasoning_for(&model);
        self.status.drop_agents_model();
        self.use_model(model.clone(), level);
        self.start(Job::SaveModel(model.clone()));
        if self.link == Link::Closed {
            return self.open(self.session.clone());
        }
        if self.turn.is_some() {
            self.hint = format!("{model} takes over after this turn");
        }
        self.send(Op::SetModel { model });
        self.send(Op::SetReasoning { level });
    }

    fn use_model(&mut self, model: ModelId, reasoning: Option<ReasoningLevel>) {
        // So that /status checks the model that is in use.
        Arc::make_mut(&mut self.app).config.last_used_model = Some(model.clone());
        self.status.use_model(model, reasoning);
    }

    pub(super) fn on_settled(&mut self) {
        self.task = None;
        self.dialogs.clear();
        if self.link == Link::Opening {
            (self.link, self.early_command) = (Link::Closed, None);
            self.say_stopped_jobs();
            self.take_up_next_agent();
            let unsent = mem::take(&mut self.queue);
            self.give_back(unsent);
        }
    }

    pub(super) fn on_lost(&mut self) {
        let error = Some("the agent stopped unexpectedly: send a prompt to go on".into());
        let (status, unsent) = (mermaid_agent::Status::Failed, mem::take(&mut self.queue));
        let kind = EventKind::TurnEnded { status, error, error_kind: None, unsent };
        self.on_event(Event { agent: AgentId::MAIN, kind });
        self.link = Link::Closed;
    }
}
