//! Tool calls, as an editor follows them.

use std::collections::BTreeMap;
use std::path::PathBuf;

use mermaid_agent::{AgentId, Approval};
use mermaid_core::{Access, Part, ToolCall, ToolResult, text};
use serde_json::{Value, json};

use crate::content::{self, fenced, inert};
use crate::diff::Change;

const TITLE_LENGTH: usize = 200;
/// How much of the end of a running call's output is shown.
const LIVE_BYTES: usize = 8000;

/// The calls that have no result yet. Each method gives the update to send.
#[derive(Default)]
pub(crate) struct Calls {
    folder: PathBuf,
    /// Calls are numbered afresh, because a model's ids are unique only within one agent.
    count: u64,
    open: BTreeMap<(AgentId, String), Call>,
    subagents: BTreeMap<AgentId, String>,
}

struct Call {
    id: String,
    output: String,
    has_new_output: bool,
}

impl Calls {
    pub(crate) fn new(folder: PathBuf) -> Self {
        Self { folder, ..Self::default() }
    }

    pub(crate) fn name_subagent(&mut self, agent: AgentId, name: &str) {
        self.subagents.insert(agent, format!("[{name}] "));
    }

    pub(crate) fn announce(&mut self, agent: AgentId, call: &ToolCall) -> Value {
        self.count += 1;
        let id = format!("call-{}", self.count);
        let arguments = call.arguments.object();
        let argument = |name| arguments.get(name).and_then(Value::as_str);
        let subject = ["command", "pattern", "path", "url", "query"].into_iter().find_map(argument);
        let path = argument("path").filter(|it| !it.starts_with('~') && !is_mcp(&call.name));
        let location = path.map(|it| json!({"path": self.folder.join(it).to_string_lossy()}));
        let update = json!({
            "sessionUpdate": "tool_call",
            "toolCallId": id,
            "title": self.title(agent, &call.name, subject.unwrap_or_default()),
            "kind": kind(&call.name),
            "status": "pending",
            "locations": Vec::from_iter(location),
            "rawInput": call.arguments,
        });
        let open = Call { id, output: String::new(), has_new_output: false };
        self.open.insert((agent, call.id.clone()), open);
        update
    }

    /// All that the user needs to judge an approval, since a title may be cut short.
    pub(crate) fn preview(&self, agent: AgentId, approval: &Approval) -> Value {
        let Approval { call_id, tool, intent, reason, .. } = approval;
        let id = self.open.get(&(agent, call_id.clone())).map_or(call_id, |call| &call.id);
        let command = intent.access.iter().find_map(|access| match access {
            Access::Command { line, .. } => Some(line),
            _ => None,
        });
        let subject = fenced("", command.unwrap_or(&intent.subject));
        let question = format!("{subject}\nAsked because {}.", inert(reason));
        let mut content = vec![content::of_call(content::text(&question))];
        let diff = intent.diff.iter().filter(|diff| !diff.is_empty());
        content.extend(diff.flat_map(|diff| Change::of(diff, &self.folder).content));
        let locations = intent.paths().map(|path| json!({"path": path.to_string_lossy()}));
        json!({
            "toolCallId": id,
            "title": self.title(agent, tool, &intent.subject),
            "kind": kind(tool),
            "locations": Value::from_iter(locations),
            "content": content,
        })
    }

    pub(crate) fn start(
        &self,
        agent: AgentId,
        id: &str,
        tool: &str,
        subject: &str,
    ) -> Option<Value> {
        let mut update = self.open.get(&(agent, id.into()))?.update("in_progress", Vec::new());
        update["title"] = self.title(agent, tool, subject).into();
        update["kind"] = kind(tool).into();
        Some(update)
    }

    pub(crate) fn add_output(&mut self, agent: AgentId, id: &str, delta: &str) {
        if let Some(Call { output, has_new_output, .. }) = self.open.get_mut(&(agent, id.into())) {
            *output += delta;
            output.drain(..output.ceil_char_boundary(output.len().saturating_sub(LIVE_BYTES)));
            *has_new_output = true;
        }
    }

    pub(crate) fn new_output(&mut self) -> impl Iterator<Item = Value> {
        self.open.values_mut().filter_map(|call| {
            let is_new = std::mem::take(&mut call.has_new_output);
            is_new.then(|| call.update("in_progress", vec![verbatim(&call.output)]))
        })
    }

    pub(crate) fn finish(
        &mut self,
        agent: AgentId,
        result: &ToolResult,
        diff: Option<&str>,
    ) -> Option<Value> {
        let call = self.open.remove(&(agent, result.call_id.clone()))?;
        let change = diff.filter(|diff| !diff.is_empty()).map(|it| Change::of(it, &self.folder));
        let (mut content, location) =
            change.map(|it| (it.content, it.location)).unwrap_or_default();
        content.extend(result.parts.iter().filter_map(|part| match part {
            Part::Text(text) => Some(verbatim(text)),
            Part::Image(image) => Some(content::of_call(content::image(image))),
            _ => None,
        }));
        let mut update = call.update(if result.ok { "completed" } else { "failed" }, content);
        if let Some(location) = location {
            update["locations"] = json!([location]);
        }
        Some(update)
    }

    /// Ends the calls that will get no result, as after a crash.
    pub(crate) fn abandon(&mut self) -> impl Iterator<Item = Value> + use<> {
        self.subagents.clear();
        std::mem::take(&mut self.open).into_values().map(|call| call.update("failed", Vec::new()))
    }

    fn title(&self, agent: AgentId, tool: &str, subject: &str) -> String {
        let who = self.subagents.get(&agent).map_or("", String::as_str);
        let tool = if kind(tool) == "execute" && !subject.is_empty() { "" } else { tool };
        text::one_line(&format!("{who}{tool} {subject}"), TITLE_LENGTH)
    }
}

impl Call {
    fn update(&self, status: &str, content: Vec<Value>) -> Value {
        json!({"sessionUpdate": "tool_call_update", "toolCallId": self.id, "status": status, "content": content})
    }
}

fn verbatim(text: &str) -> Value {
    content::of_call(content::text(&fenced("", text)))
}

/// Such a tool's `path` may be on another machine.
fn is_mcp(tool: &str) -> bool {
    tool.starts_with("mcp__")
}

fn kind(tool: &str) -> &'static str {
    match tool {
        "read_file" | "git_status" | "git_diff" => "read",
        "write_file" | "edit_file" | "create_directory" => "edit",
        "delete_file" => "delete",
        "search" | "web_search" | "find_tools" => "search",
        "execute_command" => "execute",
        "web_fetch" => "fetch",
        "agent" => "think",
        _ => "other",
    }
}
