//! The start of a turn: what the model, the agent and the project are like now.

use mermaid_core::{Message, Note, ToolResult};
use mermaid_session::Entry;

use super::room::WIDER_WINDOW;
use super::state::{Ending, Errand, Next, Phase, Ready};
use super::{Cmd, Prepared, Step, Wish, size};
use crate::policy::{READ_FILE, names_a_tool};
use crate::{EventKind, Mode, Profile, Status};

const CRASHED: &str = "Mermaid stopped before this call finished, so it may have run in part. \
Check before you repeat it.";

impl Step<'_> {
    pub(super) fn prepare(&mut self) -> Next {
        self.cmds.push(Cmd::Prepare { ticket: self.turn.ticket, wish: self.wish() });
        Phase::Preparing.into()
    }

    pub(super) fn wish(&self) -> Wish {
        Wish {
            agent: self.lasting.agent.clone(),
            model: self.lasting.model.clone(),
            overrides_agent: self.lasting.model_overrides,
            parent: self.lasting.caller.as_ref().map(|caller| caller.profile.clone()),
            is_first: self.lasting.history.messages.is_empty(),
            unreadable: self.shared.policy.unreadable(READ_FILE),
        }
    }

    pub(super) fn on_prepared(&mut self, prepared: Prepared) -> Next {
        let Prepared { info, profile, epoch, notes, notices } = prepared;
        let (model, window) = (epoch.model.clone(), info.context_window);
        let fixed = size::tokens(size::of_epoch(&epoch));
        if fixed >= window.into() {
            let error = format!(
                "the system prompt and tools need about {fixed} tokens, but {model} has a window \
                 of {window}: {WIDER_WINDOW}"
            );
            return Next::stop(Status::Failed, error);
        }
        let reasoning = self.shared.settings.reasoning.and_then(|it| info.nearest_reasoning(it));
        let name = profile.name.clone();
        self.emit(EventKind::ModelReady { info: info.clone(), reasoning, name, model });
        self.lasting.takes_new_tools |= self.lasting.profile.tools != profile.tools;
        self.lasting.profile = profile;
        let standing =
            self.lasting.history.epoch.iter().chain([&epoch]).flat_map(|it| &it.standing);
        self.lasting.standing_topics.extend(standing.map(|note| note.topic.clone()));
        let ready = Box::new(Ready { info, epoch });
        notices.into_iter().chain(self.warnings(&ready)).for_each(|it| self.notice_once(it));

        for call in self.lasting.history.unanswered() {
            self.log(Entry::message(Message::Tool(ToolResult::failure(&call, CRASHED))));
        }
        // What came too late for the last turn is not the latest any more.
        self.lasting.news.notes.retain(|late| notes.iter().all(|it| it.topic != late.topic));
        let history = &self.lasting.history;
        self.turn.notes.extend(notes.into_iter().filter(|note| !history.knows(note)));

        let mut summary = None;
        for errand in std::mem::take(&mut self.turn.errands) {
            match errand {
                Errand::ShowContext => self.show_context(&ready),
                Errand::Compact { focus } => summary = Some(focus),
            }
        }
        match summary {
            Some(focus) => self.compact_on_request(ready, focus),
            None if self.is_main() => self.begin_work(ready),
            None => self.take_seat(ready),
        }
    }

    /// Ends a turn that has only run an errand, and otherwise makes its first request.
    pub(super) fn begin_work(&mut self, ready: Box<Ready>) -> Next {
        if self.turn.opening.is_none() && self.turn.queue.is_empty() {
            return Ending::DONE.into();
        }
        let may_change = self.mode() != Mode::ReadOnly && !self.shared.settings.no_execute;
        if may_change && self.is_main() && !ready.epoch.tools.is_empty() {
            self.cmds.push(Cmd::Checkpoint);
        }
        self.request(ready)
    }

    fn warnings(&self, Ready { info, epoch }: &Ready) -> Vec<String> {
        let model = &epoch.model;
        if !info.tools {
            return vec![format!(
                "{model} cannot call tools, so it can only talk: choose another model to work on files"
            )];
        }
        // Where tools are held back, a rule for one of them is not misspelt.
        let has_all = self.is_main() && self.lasting.profile.tools.is_none();
        let idle = self.shared.policy.idle_denials(&epoch.tools).filter(|_| has_all);
        let idle = idle.map(|rule| {
            format!(
                "the deny rule {rule} does nothing, since no tool has that name: check its spelling"
            )
        });
        let Profile { name, tools, .. } = &self.lasting.profile;
        let unknown =
            tools.iter().flatten().filter(|it| self.is_main() && !names_a_tool(it, &epoch.tools));
        idle.chain(
            unknown.map(|tool| format!("the agent {name} lists {tool}, but no tool has that name")),
        )
        .collect()
    }

    /// The entry that opens an epoch, if the next request cannot extend the last.
    pub(super) fn due_epoch(&self, ready: &Ready) -> Option<Entry> {
        let new = &ready.epoch;
        let holds = self.lasting.history.epoch.as_ref().is_some_and(|old| {
            (&old.model, &old.agent, &old.system) == (&new.model, &new.agent, &new.system)
                && (!self.lasting.takes_new_tools || old.tools == new.tools)
        });
        (!holds).then(|| Entry::Epoch(new.clone()))
    }

    /// The same when the cache is being lost anyway, so that all that has waited comes in.
    pub(super) fn latest_epoch(&self, ready: &Ready) -> Option<Entry> {
        let is_new = self.lasting.history.epoch.as_ref() != Some(&ready.epoch);
        is_new.then(|| Entry::Epoch(ready.epoch.clone()))
    }

    /// Notes that put right what the system prompt of the epoch in force says.
    pub(super) fn revisions(&self, ready: &Ready) -> Vec<Note> {
        let (history, latest) = (&self.lasting.history, &ready.epoch.standing);
        let revise = |Note { topic, text }: &Note| match text.as_str() {
            "" => Note::new(topic, format!("Disregard the earlier {topic}.")),
            text => Note::new(topic, format!("These {topic} replace any earlier ones.\n{text}")),
        };
        let topics =
            self.lasting.standing_topics.iter().filter(|it| history.notes.contains_key(*it));
        let gone = topics.filter(|topic| latest.iter().all(|note| note.topic != **topic));
        let notes = latest.iter().cloned().chain(gone.map(|topic| Note::new(topic, "")));
        notes
            .filter(|it| !history.knows(it))
            .map(|it| revise(&it))
            .filter(|it| !history.knows(it))
            .collect()
    }

    pub(super) fn show_context(&mut self, ready: &Ready) {
        let history = self.lasting.history.after(self.due_epoch(ready));
        let context = size::context_use(&history, ready.window());
        self.emit(EventKind::Context(context));
    }

    /// The strictest mode that binds this agent.
    pub(super) fn mode(&self) -> Mode {
        self.shared.policy.mode_within(&self.lasting.limits())
    }
}
