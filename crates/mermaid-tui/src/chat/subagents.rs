//! What subagents do, shown under the calls that started them. Their own words are left out.

use std::collections::HashMap;
use std::time::Instant;

use mermaid_agent::{AgentId, EventKind};
use mermaid_core::text;

use super::Tone;
use super::call::{Call, WAITING, likely_subject, verb};
use super::entry::{Entry, Kind};
use super::log::Log;

const LINE_LENGTH: usize = 200;

/// A subagent's work so far. The body of its entry lists the calls that have ended.
#[derive(Default)]
pub(super) struct Work {
    pub(super) doing: String,
    pub(super) calls: usize,
    /// The subjects of the calls that have no result yet, by id.
    subjects: HashMap<String, String>,
    /// How much of the body is its answer, which goes before the list.
    pub(super) answer_length: usize,
}

impl Log {
    pub(super) fn apply_of_subagent(&mut self, agent: AgentId, event: &EventKind, now: Instant) {
        if let EventKind::SubagentStarted { call_id, name } = event
            && let Some(&index) = self.calls.get(call_id)
            && let Kind::Call(call) = &mut self.entries[index].kind
        {
            call.subagent = Some(name.clone());
            call.work = Some(Box::new(Work { doing: "Starting".into(), ..Work::default() }));
            self.subagents.insert(agent, index);
        }
        let entry = self.subagents.get(&agent).and_then(|&index| self.entries.get_mut(index));
        let Some(entry) = entry else { return };
        let Kind::Call(Call { work: Some(work), subagent: Some(name), .. }) = &mut entry.kind
        else {
            return;
        };
        work.follow(event);
        entry.revision += 1;
        match event {
            EventKind::ToolFinished { result, diff } => {
                let subject = work.subjects.remove(&result.call_id).unwrap_or_default();
                let subagent = Some(name.clone());
                let mark = if result.ok { '✓' } else { '✗' };
                entry.add_output(&format!("{mark} {}\n", line(&result.name, &subject)));
                if result.ok && diff.is_some() {
                    let mut change =
                        Entry::call(Call { subagent, ..Call::new(&result.name) }, &subject);
                    change.finish(result, diff.as_deref(), now);
                    self.add(change);
                }
            }
            EventKind::Notice { message } => {
                let message = format!("{name}: {message}");
                self.say(Tone::Warning, &message);
            }
            EventKind::SubagentEnded { .. } => _ = self.subagents.remove(&agent),
            _ => {}
        }
    }
}

impl Work {
    fn follow(&mut self, event: &EventKind) {
        self.doing = match event {
            EventKind::Progress(progress) => progress.activity.clone(),
            // Its first request follows at once, unless others have the server.
            EventKind::ModelReady { .. } => WAITING.into(),
            EventKind::Requested { .. } => "Thinking".into(),
            EventKind::Retrying(retry) => format!("Waiting to try again: {}", retry.reason),
            EventKind::Compacting => "Compacting".into(),
            EventKind::ApprovalNeeded(_) => "Waiting for your approval".into(),
            EventKind::SubagentEnded { .. } => "Finished".into(),
            EventKind::Replied { calls, .. } => {
                self.calls += calls.len();
                let subjects = calls.iter().map(|call| (call.id.clone(), likely_subject(call)));
                return self.subjects.extend(subjects);
            }
            EventKind::ToolStarted { call_id, name, subject } => {
                self.subjects.insert(call_id.clone(), subject.clone());
                line(name, subject)
            }
            _ => return,
        };
    }
}

fn line(tool: &str, subject: &str) -> String {
    text::one_line(&format!("{} {subject}", verb(tool)), LINE_LENGTH)
}
