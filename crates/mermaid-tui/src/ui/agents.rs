//! Which named agent the user talks to.

use mermaid_agent::{Op, Profile};

use super::{Link, Ui};

impl Ui {
    /// The status line keeps to the agent that is in force, so it changes only between turns.
    pub(super) fn set_agent(&mut self, agent: Profile) {
        self.send(Op::SetAgent { name: agent.name.clone() });
        if self.turn.is_some() {
            self.hint = format!("{} takes over after this turn", agent.name);
        }
        if self.turn.is_some() || self.link == Link::Opening {
            self.next_agent = Some(agent);
        } else {
            self.status.use_agent(agent);
        }
    }

    pub(super) fn take_up_next_agent(&mut self) {
        if let Some(agent) = self.next_agent.take() {
            self.set_agent(agent);
        }
    }
}
