//! What the agent's events change outside the chat.

use std::mem;
use std::time::Duration;

use mermaid_agent::{AgentId, Event, EventKind, Op, Reversal};
use mermaid_core::Progress;

use super::status::Activity;
use super::{Effect, Pane, Ui};
use crate::dialog::Asking;
use crate::flows::Job;

/// After this long with no key, the user is taken to be looking elsewhere.
const AWAY: Duration = Duration::from_secs(10);

impl Ui {
    pub(super) fn on_event(&mut self, event: Event) {
        self.chat.apply(&event, self.now);
        self.status.observe(event.agent, &event.kind);
        match event.kind {
            EventKind::ApprovalNeeded(approval) => {
                let task = self.chat.task_of(event.agent);
                self.approvals.push_back(Asking::new(approval, task, self.now));
                self.ring_if_away();
            }
            EventKind::ApprovalClosed { approval } => self.close_approval(approval),
            EventKind::ToolFinished { diff, .. } => {
                let mut lines = diff.iter().flat_map(|diff| diff.lines());
                if let Some(path) = lines.find_map(|line| line.strip_prefix("+++ ")) {
                    self.sidebar.mark_changed(path.strip_prefix("b/").unwrap_or(path));
                }
                self.count_jobs();
            }
            EventKind::Notice { .. } => self.count_jobs(),
            EventKind::SubagentStarted { .. } | EventKind::SubagentEnded { .. } => {
                self.set_activity(Progress::step(match self.chat.running_subagents() {
                    0 => "Working".into(),
                    1 => "Waiting for 1 agent".into(),
                    count => format!("Waiting for {count} agents"),
                }));
            }
            kind if event.agent == AgentId::MAIN => self.on_main_event(kind),
            _ => {}
        }
    }

    fn on_main_event(&mut self, event: EventKind) {
        match event {
            EventKind::TurnStarted { session, .. } => {
                self.turn.get_or_insert(Activity::new("Working", self.now));
                self.session_to_be = session;
            }
            EventKind::Prompted { .. } => {
                self.session.clone_from(&self.session_to_be);
                self.is_measuring = false;
                self.queue.clear();
            }
            EventKind::ModelReady { name, .. } => {
                self.status.agent.name.clone_from(&name);
                self.start(Job::ReadAgent(name));
            }
            EventKind::Progress(progress) => self.set_activity(progress),
            EventKind::Requested { .. } | EventKind::Compacted { .. } => {
                self.set_activity(Progress::step("Working"));
            }
            EventKind::Retrying(_) => self.set_activity(Progress::step("Waiting to try again")),
            EventKind::Compacting => self.set_activity(Progress::step("Compacting")),
            EventKind::CheckStarted { .. } => self.set_activity(Progress::step("Checking")),
            EventKind::Queue { prompts } => {
                // Whatever left the queue without joining the conversation was taken back.
                let before = mem::replace(&mut self.queue, prompts);
                self.give_back(before.into_iter().skip(self.queue.len()).collect());
            }
            EventKind::Restored { reversal, dry_run: true, files: Some(_) } => {
                self.start(match reversal {
                    Reversal::Redo => Job::Confirm("Redo", Op::Redo { dry_run: false }),
                    _ => Job::Confirm("Undo", Op::Undo { dry_run: false }),
                });
            }
            EventKind::TurnEnded { unsent, .. } => {
                self.turn = None;
                self.hint.clear();
                self.queue.clear();
                self.approvals.clear();
                self.give_back(unsent);
                self.take_up_next_agent();
                self.count_jobs();
                if !mem::take(&mut self.is_measuring) {
                    self.ring_if_away();
                }
                if self.pane != Pane::Hidden {
                    self.start(Job::Files);
                }
            }
            _ => {}
        }
    }

    pub(super) fn close_approval(&mut self, id: mermaid_agent::ApprovalId) {
        let was_shown = self.approvals.front().is_some_and(|it| it.approval.id == id);
        self.approvals.retain(|it| it.approval.id != id);
        if was_shown {
            self.hold_approval();
        }
    }

    /// A key that answered one question must not answer the next as well.
    pub(super) fn hold_approval(&mut self) {
        if let Some(asking) = self.approvals.front_mut() {
            asking.hold(self.now);
        }
    }

    pub(super) fn ring_if_away(&mut self) {
        if self.now.duration_since(self.last_key) >= AWAY {
            self.effects.push(Effect::Bell);
        }
    }
}
