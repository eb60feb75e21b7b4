//! An open conversation, with all that the screen needs to show it.

use std::time::Instant;

use mermaid_agent::{EventKind, Op, Profile};
use mermaid_app::{App, Choices, Error, Opened};

use crate::chat::Log;

pub(crate) struct Connection {
    pub(crate) opened: Opened,
    pub(crate) agent: Profile,
    /// Its id, if it was resumed.
    pub(crate) session: Option<String>,
    /// What was said before.
    pub(crate) log: Log,
    /// The events that bring the cost and the context gauge up to date.
    pub(crate) spending: Vec<EventKind>,
}

impl Connection {
    pub(super) async fn new(
        app: &App,
        choices: Choices<'static>,
        session: Option<String>,
    ) -> Result<Self, Error> {
        let opened = app.open(choices).await?;
        let agent = app.agents().into_iter().find(|agent| agent.name == opened.agent);
        let agent = agent.unwrap_or(Profile { name: opened.agent.clone(), ..Profile::default() });
        let agent = Profile { model: opened.agents_model.clone(), ..agent };
        Ok(Self { opened, agent, session, log: Log::default(), spending: Vec::new() })
    }

    /// Reads the conversation so far. This takes time in proportion to its length, without a pause.
    pub(super) async fn recall(&mut self) {
        self.opened.conversation.send(Op::Transcript);
        while let Some(event) = self.opened.conversation.next_event().await {
            match event.kind {
                EventKind::Notice { message } => self.opened.warnings.push(message),
                EventKind::Transcript { mut events, context_tokens } => {
                    self.log = Log::of(&events, Instant::now());
                    events.retain(|event| matches!(event, EventKind::Usage(_)));
                    events.push(EventKind::Requested { context_tokens });
                    return self.spending = events;
                }
                _ => {}
            }
        }
    }
}
