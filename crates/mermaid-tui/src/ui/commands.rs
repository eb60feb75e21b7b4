//! The slash commands.

use std::sync::Arc;

use mermaid_agent::{Mode, Op};
use mermaid_app::SlashCommand as Command;
use mermaid_core::ReasoningLevel;

use super::keys::after;
use super::{Effect, Link, Ui};
use crate::chat::{Log, Tone};
use crate::flows::Job;

impl Ui {
    pub(super) fn command(&mut self, command: Command, argument: &str) {
        if let Err(refusal) = self.try_command(command, argument) {
            self.hint = refusal;
        }
    }

    fn try_command(&mut self, command: Command, argument: &str) -> Result<(), String> {
        use Command::*;
        let between_turns =
            [Compact, Clear, Load, List, Undo, Redo, Rewind, Login, CloudSetup, Config];
        if self.turn.is_some() && between_turns.contains(&command) {
            return Err("That has to wait for the turn to end: Esc stops it".into());
        }
        let named = Some(argument.to_owned()).filter(|it| !it.is_empty());
        let session = self.session.clone().ok_or("Nothing has been said yet");
        match command {
            Model => self.start(Job::Model { named, current: self.status.answering().cloned() }),
            Reasoning if named.is_some() => self.set_reasoning(parse(argument)?),
            Reasoning => {
                let (levels, current) = (self.reasoning_levels()?, self.status.reasoning_used());
                self.start(Job::PickReasoning { levels, current });
            }
            Agents => self.start(Job::Agent { named, current: self.status.agent.name.clone() }),
            Permissions if named.is_some() => self.set_mode(parse(argument)?),
            Permissions => self.start(Job::PickMode(self.status.mode)),
            Clear if self.session.is_none() => self.chat.replace(Log::default()),
            Clear => self.open(None),
            Save => self.start(Job::Name { id: session?, named }),
            Load if named.is_some() => self.open(named),
            Load | List => self.start(Job::PickConversation),
            Undo | Redo | Rewind | Diff | Context | Compact if self.link == Link::Opening => {
                self.early_command = Some((command, argument.into()));
            }
            Undo | Redo | Rewind | Diff | Context | Compact if self.link == Link::Closed => {
                return Err("No conversation is open".into());
            }
            Context => {
                self.is_measuring |= self.turn.is_none();
                self.send(Op::Context);
            }
            Compact => {
                session?;
                self.send(Op::Compact { focus: named });
            }
            Jobs => self.start(Job::Jobs(self.jobs.clone().ok_or("No conversation is open")?)),
            Init => self.start(Job::Expand(format!("/init {argument}").into())),
            Undo => self.send(Op::Undo { dry_run: true }),
            Redo => self.send(Op::Redo { dry_run: true }),
            Diff => self.send(Op::Diff),
            Rewind => {
                let prompts = self.chat.prompts().into_iter().rev();
                let job = Job::PickRewind(prompts.map(|(at, it)| (at, it.clone())).collect());
                self.start(job);
            }
            Copy => self.copy(self.chat.last_answer().ok_or("There is no answer yet")?.to_string()),
            Export => {
                let name = named.unwrap_or(format!("mermaid-{}.md", session?));
                self.start(Job::Export { name, text: self.chat.to_markdown() });
            }
            Login => self.start(Job::Login(named)),
            CloudSetup => self.start(Job::Login(Some("ollama".into()))),
            Config => self.start(Job::Config),
            Mcp => self.start(Job::Mcp),
            Status => self.start(Job::Status),
            Sidebar => self.toggle_sidebar(),
            Help => self.start(Job::Help),
            Quit => self.effects.push(Effect::Quit(None)),
        }
        Ok(())
    }

    pub(super) fn set_mode(&mut self, mode: Mode) {
        if mode == Mode::Full && self.status.mode != mode {
            self.hint = "In full mode everything runs unasked, with no sandbox".into();
        }
        self.status.mode = mode;
        let (agent, kept) = (&self.status.agent.name, self.status.mode_in_force());
        if kept != mode {
            self.hint = format!("The mode is {mode}, but the {agent} agent keeps to {kept}");
        }
        self.send(Op::SetMode { mode });
    }

    /// The levels that the model tells apart. Until it has been used, any may be asked for.
    fn reasoning_levels(&self) -> Result<Vec<ReasoningLevel>, String> {
        match &self.status.info {
            Some(info) if info.reasoning.is_empty() => {
                Err("This model has no reasoning setting".into())
            }
            Some(info) => Ok(info.reasoning.clone()),
            None => Ok(ReasoningLevel::ALL.into()),
        }
    }

    pub(super) fn next_reasoning(&mut self) {
        match self.reasoning_levels() {
            Ok(levels) => self.set_reasoning(after(&levels, self.status.reasoning_used())),
            Err(refusal) => self.hint = refusal,
        }
    }

    fn set_reasoning(&mut self, level: ReasoningLevel) {
        let Some(model) = self.status.model.clone() else {
            return self.chat.say(Tone::Warning, "choose a model first, with /model");
        };
        self.status.reasoning = Some(level);
        self.hint = self.reasoning_levels().err().unwrap_or_default();
        Arc::make_mut(&mut self.app).config.reasoning_per_model.insert(model.clone(), level);
        self.send(Op::SetReasoning { level: Some(level) });
        self.start(Job::SaveReasoning(model, level));
    }
}

fn parse<T: std::str::FromStr<Err: ToString>>(text: &str) -> Result<T, String> {
    text.parse().map_err(|error: T::Err| error.to_string())
}
