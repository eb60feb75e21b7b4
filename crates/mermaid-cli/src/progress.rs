//! What `mermaid run` shows on standard error while it works.

use std::collections::HashMap;

use mermaid_agent::{AgentId, Approval, Event, EventKind, Status};
use mermaid_core::{Part, ReasoningLevel, ToolCall, ToolResult, text};

use crate::console::Console;

const DIFF_LINES: usize = 20;
const CHECK_LINES: usize = 10;

pub(crate) struct Narrator<'a> {
    console: &'a Console,
    asked_level: Option<ReasoningLevel>,
    agents: HashMap<AgentId, Voice<'a>>,
}

/// Tells of one agent.
struct Voice<'a> {
    console: &'a Console,
    /// What each of its lines begins with. The main agent has none.
    label: String,
    /// The calls that have not been shown yet, by id.
    unshown: HashMap<String, ToolCall>,
    /// What to name each call by that has been shown and has no result yet.
    running: HashMap<String, String>,
    /// The id of the call that was shown last.
    latest: String,
    /// The call whose failure has been explained already.
    refused: Option<String>,
}

impl<'a> Narrator<'a> {
    pub(crate) fn new(console: &'a Console, asked_level: Option<ReasoningLevel>) -> Self {
        Self { console, asked_level, agents: HashMap::new() }
    }

    pub(crate) fn show(&mut self, Event { agent, kind }: &Event) {
        let console = self.console;
        let (label, unshown, running, latest, refused) = Default::default();
        let new = || Voice { console, label, unshown, running, latest, refused };
        let voice = self.agents.entry(*agent).or_insert_with(new);
        match kind {
            EventKind::SubagentStarted { name, .. } => {
                voice.label = format!("  [{name} {}] ", agent.0)
            }
            EventKind::ModelReady { reasoning, .. } if *agent == AgentId::MAIN => {
                match (self.asked_level, *reasoning) {
                    (Some(asked), Some(used)) if asked != used => console
                        .line(&format!("Reasoning is {used}: this model has no level {asked}.")),
                    (Some(_), None) => console.line("This model has no reasoning levels."),
                    _ => {}
                }
            }
            _ => voice.show(kind),
        }
    }
}

impl Voice<'_> {
    fn show(&mut self, event: &EventKind) {
        let console = self.console;
        match event {
            EventKind::Progress(progress) => console.progress(progress),
            EventKind::Requested { .. } => console.waiting("Waiting for the model"),
            EventKind::Reasoning { .. } => console.waiting("Thinking"),
            EventKind::Text { .. } => console.waiting("Writing"),
            EventKind::Retrying(retry) => {
                let seconds = retry.wait_ms as f64 / 1000.0;
                console.warn(&format!(
                    "{}; attempt {} in {seconds:.1} s",
                    retry.reason, retry.attempt
                ));
            }
            // A reply without calls is the answer, which goes to standard output.
            EventKind::Replied { text, calls } if !calls.is_empty() => {
                if !text.trim().is_empty() {
                    self.say(text.trim());
                }
                self.unshown.extend(calls.iter().map(|call| (call.id.clone(), call.clone())));
            }
            EventKind::ToolStarted { call_id, name, subject } => {
                self.announce(call_id, name, subject);
                console.waiting("Running");
            }
            EventKind::ToolFinished { result, diff } => self.finished(result, diff.as_deref()),
            EventKind::ApprovalRefused(approval) => self.refused(approval),
            EventKind::SubagentEnded { status } => self.say(match status {
                Status::Done => "done",
                Status::Failed => "failed",
                Status::Limit => "stopped at a limit",
                Status::Blocked => "blocked",
                Status::Interrupted => "interrupted",
            }),
            EventKind::CheckStarted { command } => {
                self.say(&format!("• check {}", text::one_line(command, 200)));
                console.waiting("Checking");
            }
            EventKind::CheckFinished { ok: true, .. } => self.say("  passed"),
            EventKind::CheckFinished { output, .. } => {
                self.say("  failed:");
                let earlier = output.lines().count().saturating_sub(CHECK_LINES);
                output.lines().skip(earlier).for_each(|line| self.quote(line));
            }
            EventKind::Compacting => console.waiting("Summarising the conversation"),
            EventKind::Compacted { tokens_before, tokens_after, .. } => self.say(&format!(
                "Compacted the conversation from about {tokens_before} tokens to {tokens_after}."
            )),
            EventKind::Notice { message } | EventKind::OpFailed { message } => {
                console.warn(message)
            }
            EventKind::TurnEnded { .. } => console.clear(),
            _ => {}
        }
    }

    fn say(&self, text: &str) {
        let label = &self.label;
        self.console.line(&format!("{label}{}", text.replace('\n', &format!("\n{label}"))));
    }

    fn quote(&self, line: &str) {
        self.say(&format!("  {}", &line[..line.floor_char_boundary(200)]));
    }

    fn announce(&mut self, call_id: &str, tool: &str, subject: &str) {
        if self.unshown.remove(call_id).is_some() {
            self.say(&format!("• {tool} {}", text::one_line(subject, 200)));
            self.running.insert(call_id.into(), format!("{tool} {}", text::one_line(subject, 60)));
            self.latest = call_id.into();
        }
    }

    fn finished(&mut self, result: &ToolResult, diff: Option<&str>) {
        if let Some(call) = self.unshown.get(&result.call_id) {
            let arguments = serde_json::to_string(&call.arguments).unwrap_or_default();
            self.announce(&result.call_id, &result.name, &arguments);
        }
        if !result.ok && self.refused.take_if(|id| *id == result.call_id).is_none() {
            // Calls that run side by side end in any order.
            let call = self.running.get(&result.call_id).filter(|_| self.latest != result.call_id);
            let call = call.map_or(String::new(), |call| format!("{call} "));
            let reason = text::one_line(&Part::join_text(&result.parts), 200);
            self.say(&format!("  {call}failed: {reason}"));
        }
        self.running.remove(&result.call_id);
        let mut lines = diff.unwrap_or_default().lines().skip_while(|line| !line.starts_with("@@"));
        lines.by_ref().take(DIFF_LINES).for_each(|line| self.quote(line));
        if let more @ 1.. = lines.count() {
            self.say(&format!("  … {more} more lines"));
        }
    }

    fn refused(&mut self, Approval { call_id, tool, intent, reason, rules, .. }: &Approval) {
        self.announce(call_id, tool, &intent.subject);
        self.refused = Some(call_id.clone());
        let quote = |rule: &mermaid_agent::Rule| {
            format!("--allow '{}'", rule.to_string().replace('\'', r"'\''"))
        };
        let flags = match &rules[..] {
            [] => "--permissions full".into(),
            rules => rules.iter().map(quote).collect::<Vec<_>>().join(" "),
        };
        self.say(&format!("  needs approval: {reason}. To permit it, add {flags}"));
    }
}
