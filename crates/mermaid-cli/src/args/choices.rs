//! From flags to what a conversation is opened with.

use std::path::Path;

use mermaid_app::{Choices, Resume};

use super::{AgentArgs, RunArgs, SessionArgs};
use crate::replay;

impl RunArgs {
    pub(crate) fn choices<'a>(self, folder: &Path) -> anyhow::Result<Choices<'a>> {
        let mut choices = self.session.choices(folder)?;
        (choices.check, choices.no_execute) = (self.check, self.no_execute);
        (choices.max_steps, choices.max_cost_usd) = (self.max_steps, self.max_cost);
        Ok(choices)
    }
}

impl SessionArgs {
    pub(crate) fn choices<'a>(self, folder: &Path) -> anyhow::Result<Choices<'a>> {
        let recording = replay::recording(folder, self.record.as_deref())?;
        let resume = self.resume.map(Resume::Id).or(self.continue_latest.then_some(Resume::Latest));
        let mut choices = self.agent.choices();
        (choices.resume, choices.recording) = (resume, recording);
        Ok(choices)
    }
}

impl AgentArgs {
    pub(crate) fn choices<'a>(self) -> Choices<'a> {
        let mut choices = Choices::default();
        (choices.model, choices.reasoning) = (self.model, self.reasoning);
        (choices.agent, choices.mode, choices.allow) = (self.agent, self.permissions, self.allow);
        choices
    }
}
