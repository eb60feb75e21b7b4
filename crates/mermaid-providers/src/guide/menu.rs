//! The actions that make sense now, as a schema, and the choice that the model made among them.

use mermaid_core::{ToolCall, ToolSpec};
use serde_json::{Map, Value, json};

use super::clues::{has_name, has_word, is_test};
use super::work::Work;
use super::{DELETE, EDIT, READ, RUN, SEARCH, WRITE, call, scout, words};

const MOST_AT_ONCE: usize = 3;

pub(super) enum Choice {
    Answer,
    Done,
    /// New text for each of these files.
    Write(Vec<String>),
    Calls(Vec<ToolCall>),
    /// To look at what it has before it already, or to repeat its last call.
    Needless,
    /// No action at all.
    Prose(String),
    /// An action that cannot be taken, and why.
    Broken(String),
}

pub(super) struct Menu<'a> {
    work: &'a Work,
    tools: &'a [ToolSpec],
    may_look: bool,
}

impl<'a> Menu<'a> {
    pub(super) fn new(work: &'a Work, tools: &'a [ToolSpec]) -> Self {
        Self { work, tools, may_look: true }
    }

    /// Takes reading, searching and running off the menu. Returns whether they were on it.
    pub(super) fn stop_looking(&mut self) -> bool {
        std::mem::take(&mut self.may_look)
    }

    /// Whether the last thing done was to save every file that there was reason to touch.
    pub(super) fn leaves_nothing_to_do(&self) -> bool {
        let Work { settled, clues, .. } = self.work;
        let may_run = clues.runs && !clues.mends;
        !settled.is_empty() && self.editable().is_empty() && self.new_paths().is_empty() && !may_run
    }

    /// The files that still have a name which the last changes replaced elsewhere.
    pub(super) fn half_done(&self) -> Vec<String> {
        let has_old_name = |path: &&String| {
            let text = self.work.shown(path).map_or("", |shown| &shown.text);
            self.work.replaced.iter().any(|name| has_name(text, name))
        };
        self.editable().into_iter().filter(has_old_name).cloned().collect()
    }

    pub(super) fn schema(&self) -> Value {
        let Work { clues, files, calls, changed, .. } = self.work;
        let with_arguments =
            |tool: &ToolSpec| action(&tool.name, Some(("arguments", tool.parameters.clone())));
        if let tools @ [_, ..] = &self.tools_to_ask()[..] {
            return json!({"anyOf": tools.iter().copied().map(with_arguments).collect::<Vec<_>>()});
        }
        let offers = |name: &str| self.tools.iter().any(|tool| tool.name == name);
        let (text, may_change) = (json!({"type": "string", "minLength": 1}), !clues.is_question);
        let among = |paths: Vec<&String>| (!paths.is_empty()).then(|| json!({"enum": paths}));
        let existing = among(files.iter().collect());
        let new_paths = self.new_paths();
        let new = among(new_paths.iter().collect())
            .or_else(|| Some(text.clone()).filter(|_| changed.is_empty() || clues.creates));
        let has_acted = !changed.is_empty() || calls.iter().any(|call| call.name == RUN);

        // With the lines that answer it at hand, a question is no reason to run what they are in.
        let may_explore =
            self.may_look && (may_change || clues.runs || scout::passages(self.work).is_empty());

        let mut actions = vec![action("answer", None)];
        actions.extend((may_change && has_acted).then(|| action("done", None)));
        let on_files = [
            ("edit", may_change && offers(EDIT), among(self.editable())),
            ("create", may_change && offers(WRITE), new),
            ("read", self.may_look && offers(READ), existing),
            (
                "delete",
                may_change && offers(DELETE) && clues.removes,
                among(files.iter().filter(|it| clues.hints_at(it)).collect()),
            ),
        ];
        for (name, _, path) in on_files.into_iter().filter(|(_, is_offered, _)| *is_offered) {
            let list = |path| json!({"type": "array", "items": path, "minItems": 1, "maxItems": MOST_AT_ONCE});
            actions.extend(path.map(|path| action(name, Some(("files", list(path))))));
        }
        actions.extend(
            (may_explore && offers(SEARCH)).then(|| action("search", Some(("text", text.clone())))),
        );
        actions.extend(
            (may_explore && offers(RUN)).then(|| action("run", Some(("command", text.clone())))),
        );
        actions.extend(words::others(self.tools).map(with_arguments));
        json!({"anyOf": actions})
    }

    pub(super) fn read(&self, reply: &str) -> Choice {
        let json = words::code_in(reply, false).unwrap_or_else(|| reply.into());
        if !json.trim_start().starts_with('{') {
            return Choice::Prose(reply.into());
        }
        let choice: Value = match serde_json::from_str(&json) {
            Ok(choice) => choice,
            Err(fault) => return Choice::Broken(format!("the action is not valid JSON ({fault})")),
        };
        let mut paths = Vec::<String>::new();
        for path in choice["files"].as_array().into_iter().flatten().filter_map(Value::as_str) {
            let path = path.trim().trim_start_matches("./");
            paths.extend(Some(path.into()).filter(|path| !paths.contains(path)));
        }
        let work = self.work;
        let is_unseen = |path: &&String| work.files.contains(*path) && work.shown(path).is_none();
        let once = |calls: Vec<ToolCall>| {
            let is_new = |call: &ToolCall| {
                work.calls
                    .iter()
                    .all(|made| (&made.name, &made.arguments) != (&call.name, &call.arguments))
            };
            let calls: Vec<_> = calls.into_iter().filter(is_new).collect();
            if calls.is_empty() { Choice::Needless } else { Choice::Calls(calls) }
        };
        let unless_repeated = |call: ToolCall| match work.calls.last() {
            Some(last) if (&last.name, &last.arguments) == (&call.name, &call.arguments) => {
                Choice::Needless
            }
            _ => Choice::Calls(vec![call]),
        };
        match choice["action"].as_str().unwrap_or_default() {
            "answer" => Choice::Answer,
            "done" => Choice::Done,
            "edit" | "create" | "read" | "delete" if paths.is_empty() => {
                Choice::Broken(r#"the action needs "files", a list of paths"#.into())
            }
            // Nothing is written over unread.
            "edit" | "create" if paths.iter().any(|path| is_unseen(&path)) => {
                once(paths.iter().filter(is_unseen).map(|path| scout::read(work, path)).collect())
            }
            "edit" | "create" => Choice::Write(paths),
            "read" => {
                let has_more =
                    |path: &&String| work.shown(path).is_none_or(|it| it.next_line.is_some());
                once(paths.iter().filter(has_more).map(|path| scout::read(work, path)).collect())
            }
            "delete" => Choice::Calls(
                paths.iter().map(|path| call(DELETE, json!({"path": path}))).collect(),
            ),
            "search" => {
                let text = choice["text"].as_str().unwrap_or_default().trim();
                let is_at_hand = work.shown.iter().any(|shown| shown.text.contains(text));
                once(Vec::from_iter(
                    (!is_at_hand).then(|| call(SEARCH, json!({"pattern": literal(text)}))),
                ))
            }
            "run" => unless_repeated(call(RUN, json!({"command": choice["command"]}))),
            name => unless_repeated(call(name, choice["arguments"].clone())),
        }
    }

    /// The servers' tools that are named for what a question asks, when no file is. Left to choose,
    /// a small model makes the answer up.
    fn tools_to_ask(&self) -> Vec<&ToolSpec> {
        let Work { clues, shown, is_open, .. } = self.work;
        let is_apt = |tool: &&ToolSpec| {
            let name = tool.name.strip_prefix("mcp__").unwrap_or_default().to_lowercase();
            clues.terms.iter().any(|term| has_word(&name, &term.to_lowercase()))
        };
        let is_unanswered = clues.is_question && shown.is_empty() && !is_open;
        self.tools.iter().filter(|_| is_unanswered).filter(is_apt).collect()
    }

    /// The files that the model has read and that the request may be about.
    fn editable(&self) -> Vec<&'a String> {
        let Work { clues, shown, settled, .. } = self.work;
        let wants_new_file = clues.creates && self.work.missing().next().is_some();
        let has_subject = shown.iter().any(|shown| !is_test(&shown.path));
        let is_fit = |path: &&String| {
            // Beside a file that is to be made, others were read only as examples.
            let is_example = wants_new_file && !clues.hints_at(path);
            // A failing test is mended in what it tests.
            let is_witness = clues.mends && !clues.creates && has_subject && is_test(path);
            !(settled.contains(path) || is_example || is_witness)
        };
        shown.iter().map(|shown| &shown.path).filter(is_fit).collect()
    }

    /// The files that the request names and that have yet to be made.
    fn new_paths(&self) -> Vec<String> {
        let extension = self.work.shown.first().and_then(|shown| shown.path.rsplit_once('.'));
        let complete = |path: &String| match extension {
            Some((_, extension)) if !path.contains('.') => format!("{path}.{extension}"),
            _ => path.clone(),
        };
        self.work.missing().filter(|_| self.work.clues.creates).map(complete).collect()
    }
}

fn action(name: &str, field: Option<(&str, Value)>) -> Value {
    let fields = [("action", json!({"const": name}))].into_iter().chain(field);
    let properties: Map<_, _> = fields.map(|(name, schema)| (name.into(), schema)).collect();
    let required: Vec<_> = properties.keys().collect();
    json!({"type": "object", "properties": properties, "required": required, "additionalProperties": false})
}

fn literal(text: &str) -> String {
    let escape =
        |it: char| if r"\.+*?()|[]{}^$".contains(it) { format!("\\{it}") } else { it.into() };
    text.chars().map(escape).fold("(?i)".into(), |pattern, piece| pattern + &piece)
}
