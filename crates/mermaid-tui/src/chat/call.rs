//! A tool call in the chat, and how each tool's calls read.

use std::borrow::Cow;
use std::time::{Duration, Instant};

use mermaid_core::{Arguments, Image, ToolCall};

use super::subagents::Work;

/// The name under which the user's own commands come.
pub(super) const OWN_COMMAND: &str = "!";
/// The name and id of the command that checks the model's work. No tool can be called so.
pub(super) const CHECK: &str = "?";
pub(super) const AGENT: &str = "agent";
pub(super) const WAITING: &str = "Waiting its turn";

/// Each tool's verb, and what shows of its output while that is folded.
const TOOLS: &[(&str, &str, Glimpse)] = &[
    ("read_file", "Read", Glimpse::Nothing),
    ("search", "Search", Glimpse::Nothing),
    ("edit_file", "Edit", Glimpse::Start),
    ("write_file", "Write", Glimpse::Start),
    ("delete_file", "Delete", Glimpse::Start),
    ("create_directory", "Create", Glimpse::Nothing),
    ("execute_command", "Run", Glimpse::End),
    (OWN_COMMAND, OWN_COMMAND, Glimpse::End),
    (CHECK, "Check", Glimpse::End),
    ("job", "Job", Glimpse::End),
    ("git_status", "Git status", Glimpse::Nothing),
    ("git_diff", "Git diff", Glimpse::Nothing),
    ("git_commit", "Commit", Glimpse::Start),
    ("web_fetch", "Fetch", Glimpse::Nothing),
    ("web_search", "Search the web", Glimpse::Nothing),
    (AGENT, "Agent", Glimpse::Start),
    ("screenshot", "Screenshot", Glimpse::Nothing),
    ("list_windows", "List windows", Glimpse::Nothing),
    ("click", "Click", Glimpse::Nothing),
    ("mouse_move", "Move the mouse", Glimpse::Nothing),
    ("scroll", "Scroll", Glimpse::Nothing),
    ("type_text", "Type", Glimpse::Nothing),
    ("press_key", "Press", Glimpse::Nothing),
    ("find_tools", "Find tools", Glimpse::Nothing),
    ("call_tool", "Call", Glimpse::Start),
];

pub(super) struct Call {
    pub(super) name: String,
    pub(super) stage: Stage,
    /// The lines added and removed, if the body is a diff.
    pub(super) change: Option<(usize, usize)>,
    pub(super) images: Vec<Image>,
    /// The name of the subagent that made this call, or that it starts.
    pub(super) subagent: Option<String>,
    /// What the subagent that it started has done.
    pub(super) work: Option<Box<Work>>,
}

#[derive(Clone, Copy)]
pub(super) enum Stage {
    Waiting,
    Running(Instant),
    Finished { ok: bool, took: Duration },
}

/// A part of a call's output.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Glimpse {
    Nothing,
    Start,
    End,
}

impl Call {
    pub(super) fn new(name: &str) -> Self {
        let (name, stage) = (name.into(), Stage::Waiting);
        Self { name, stage, change: None, images: Vec::new(), subagent: None, work: None }
    }

    /// One that the model has just asked for.
    pub(super) fn of(call: &ToolCall) -> Self {
        let subagent = match &call.arguments {
            Arguments::Object(arguments) if call.name == AGENT => arguments.get("agent"),
            _ => None,
        };
        Self {
            subagent: subagent.and_then(|it| it.as_str()).map(Into::into),
            ..Self::new(&call.name)
        }
    }

    pub(super) fn elapsed(&self, now: Instant) -> Duration {
        match self.stage {
            Stage::Waiting => Duration::ZERO,
            Stage::Running(since) => now.saturating_duration_since(since),
            Stage::Finished { took, .. } => took,
        }
    }

    pub(super) fn verb(&self) -> Cow<'_, str> {
        match &self.subagent {
            Some(subagent) if self.name == AGENT => format!("Agent {subagent}:").into(),
            Some(subagent) => format!("{subagent}: {}", verb(&self.name)).into(),
            None => verb(&self.name),
        }
    }

    pub(super) fn glimpse(&self) -> Glimpse {
        let usual = TOOLS.iter().find(|it| it.0 == self.name).map_or(Glimpse::Start, |it| it.2);
        match (usual, self.stage) {
            (Glimpse::Nothing, Stage::Finished { ok: false, .. }) => Glimpse::Start,
            (Glimpse::Start, Stage::Running(_)) => Glimpse::End,
            _ => usual,
        }
    }

    /// Whether its line says all that matters.
    pub(super) fn is_quiet(&self) -> bool {
        self.glimpse() == Glimpse::Nothing
    }

    /// What its subagent is doing, until that is over.
    pub(super) fn doing(&self) -> Option<&str> {
        match (self.stage, &self.work) {
            (Stage::Finished { .. }, _) => None,
            (_, Some(work)) => Some(&work.doing),
            (_, None) => (self.name == AGENT).then_some(WAITING),
        }
    }
}

pub(super) fn verb(tool: &str) -> Cow<'_, str> {
    TOOLS.iter().find(|it| it.0 == tool).map_or_else(|| tool_name(tool), |it| it.1.into())
}

/// A tool's name for people to read: an MCP server's is `SERVER: TOOL`.
pub(crate) fn tool_name(tool: &str) -> Cow<'_, str> {
    match tool.strip_prefix("mcp__").and_then(|rest| rest.split_once("__")) {
        Some((server, tool)) => format!("{server}: {tool}").into(),
        None => tool.into(),
    }
}

/// What to show of a call until it runs and its tool says what it works on.
pub(super) fn likely_subject(call: &ToolCall) -> String {
    let Arguments::Object(arguments) = &call.arguments else { return String::new() };
    if let Some((x, y)) = arguments.get("x").zip(arguments.get("y")) {
        return format!("{x}, {y}");
    }
    let keys = ["command", "pattern", "path", "url", "query", "prompt", "message", "name"];
    let known = keys.into_iter().filter_map(|key| arguments.get(key));
    known.chain(arguments.values()).find_map(|value| value.as_str()).unwrap_or_default().into()
}
