//! Where the latest request stands, and the dialogue so far, folded from the history.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use mermaid_core::{Image, Message, ModelId, Part, Reply, Request, ToolCall, ToolResult};
use serde_json::{Value, json};

use super::clues::{Clues, has_name};
use super::{DELETE, EDIT, READ, SEARCH, WRITE, said, words};

const NAMES_SHOWN: usize = 20;

/// Lines of a file that the model has before it.
pub(super) struct Shown {
    pub(super) path: String,
    pub(super) text: String,
    pub(super) is_part: bool,
    /// The line to go on from, unless these are the last.
    pub(super) next_line: Option<usize>,
}

#[derive(Default)]
pub(super) struct Work {
    pub(super) request: String,
    pub(super) clues: Clues,
    /// The files that are known to exist.
    pub(super) files: BTreeSet<String>,
    /// The number and text of the lines that searches found, by file.
    pub(super) hits: BTreeMap<String, Vec<(usize, String)>>,
    pub(super) shown: Vec<Shown>,
    /// The calls that have been made for this request.
    pub(super) calls: Vec<ToolCall>,
    pub(super) changed: Vec<String>,
    /// The files that were saved since the model last had news that could call for more.
    pub(super) settled: Vec<String>,
    /// The names in the request that the last changes took out of a file.
    pub(super) replaced: Vec<String>,
    /// Whether the model has been asked about this request.
    pub(super) is_open: bool,
    /// What the model has yet to be told.
    unheard: Vec<String>,
    images: Vec<Image>,
}

impl Work {
    /// The state of the latest request, and the dialogue up to its [`news`](Self::news).
    pub(super) fn of(request: &Request, model: &ModelId) -> (Self, Vec<Arc<Message>>) {
        let (mut work, mut dialogue) = (Self::default(), words::examples(model));
        for message in &request.messages {
            match &**message {
                Message::User { parts } => work.hear(parts),
                Message::Tool(result) => work.learn(result),
                Message::Assistant(reply) => {
                    work.calls.extend(reply.calls.iter().cloned());
                    let exchange = exchange(reply, model);
                    if !exchange.is_empty() {
                        dialogue.push(work.news());
                        dialogue.extend(exchange);
                        work.replaced.clear();
                        (work.is_open, work.unheard, work.images) = (true, Vec::new(), Vec::new());
                    }
                }
            }
        }
        (work, dialogue)
    }

    /// The next message for the model.
    pub(super) fn news(&self) -> Arc<Message> {
        let text = if self.is_open {
            self.unheard.join("\n\n")
        } else {
            let is_shown = |path: &&str| self.shown(path).is_some();
            let all = self.files.iter().map(String::as_str);
            let mut names: Vec<_> = all
                .clone()
                .filter(is_shown)
                .chain(all.filter(|it| !is_shown(it)))
                .take(NAMES_SHOWN)
                .collect();
            names.sort_unstable();
            // A file that came with the prompt has since been read.
            let is_new = |note: &&String| {
                self.shown.iter().all(|it| it.text.len() < 2 || !note.contains(it.text.trim_end()))
            };
            let notes = self.unheard.iter().filter(is_new).cloned();
            let files = self.shown.iter().map(|shown| words::file(&shown.path, &shown.text));
            words::opening(&names, notes.chain(files).collect(), &self.request)
        };
        let images = self.images.iter().cloned().map(Part::Image);
        Message::User { parts: [Part::Text(text)].into_iter().chain(images).collect() }.into()
    }

    pub(super) fn shown(&self, path: &str) -> Option<&Shown> {
        self.shown.iter().find(|shown| shown.path == path)
    }

    /// The paths in the request that lead to no known file.
    pub(super) fn missing(&self) -> impl Iterator<Item = &String> {
        let exists = |path: &&String| {
            self.files.iter().any(|file| {
                file == *path
                    || file.ends_with(&format!("/{path}"))
                    || file.starts_with(&format!("{path}."))
            })
        };
        self.clues.paths.iter().filter(move |path| !exists(path))
    }

    fn hear(&mut self, parts: &[Part]) {
        let request = texts(parts);
        if !request.is_empty() {
            let unheard = std::mem::take(&mut self.unheard);
            *self = Self { clues: Clues::of(&request), request, unheard, ..Self::default() };
        }
        self.hear_extras(parts);
        self.settled.clear();
    }

    fn hear_extras(&mut self, parts: &[Part]) {
        for part in parts {
            match part {
                // The opening has its own list of files.
                Part::Note(note) if note.topic != "project" => self.unheard.push(note.text.clone()),
                Part::Image(image) => self.images.push(image.clone()),
                _ => {}
            }
        }
    }

    fn learn(&mut self, result: &ToolResult) {
        let Some(call) = self.calls.iter().rfind(|call| call.id == result.call_id) else { return };
        let (name, arguments) = (call.name.clone(), call.arguments.object().into_owned());
        let argument =
            |name: &str| arguments.get(name).and_then(Value::as_str).unwrap_or_default().to_owned();
        let (path, mut text) = (argument("path"), texts(&result.parts));
        match name.as_str() {
            _ if !result.ok => self.settled.clear(),
            SEARCH => self.learn_of_files(&text, !argument("pattern").is_empty()),
            READ => {
                let shown = excerpt(path, &text);
                text = words::file(&shown.path, &shown.text);
                self.show(shown);
            }
            WRITE | EDIT | DELETE => {
                self.saved(
                    &name,
                    &path,
                    &argument("old_string"),
                    argument("new_string") + &argument("content"),
                );
                // More than one line is a hook's complaint.
                match text.trim().contains('\n') {
                    true => self.settled.clear(),
                    false if name != DELETE => text = words::saved(&path),
                    false => {}
                }
            }
            _ => self.settled.clear(),
        }
        if self.is_open {
            self.unheard.push(text);
        }
        self.hear_extras(&result.parts);
    }

    fn learn_of_files(&mut self, found: &str, has_lines: bool) {
        for line in found.lines().filter(|line| !line.starts_with('[') && !line.starts_with("No "))
        {
            let mut fields = line.splitn(3, ':');
            let path = if has_lines { fields.next().unwrap_or(line) } else { line };
            if let Some((Ok(number), text)) =
                fields.next().map(str::parse).zip(fields.next()).filter(|_| has_lines)
            {
                self.hits.entry(path.into()).or_default().push((number, text.into()));
            }
            self.files.insert(path.into());
        }
    }

    fn saved(&mut self, tool: &str, path: &str, old: &str, new: String) {
        let Clues { names, terms, renames, .. } = &self.clues;
        let words = names.iter().chain(terms.iter().filter(|_| *renames));
        self.replaced.extend(words.filter(|it| has_name(old, it) && !has_name(&new, it)).cloned());
        let shown = self.shown.iter_mut().find(|shown| shown.path == path);
        match (tool, shown) {
            (EDIT, Some(shown)) => shown.text = shown.text.replacen(old, &new, 1),
            (WRITE, _) => {
                self.show(Shown { path: path.into(), text: new, is_part: false, next_line: None })
            }
            (DELETE, _) => {
                self.shown.retain(|shown| shown.path != path);
                self.files.remove(path);
            }
            _ => {}
        }
        self.settled.push(path.into());
        if !self.changed.iter().any(|known| known == path) {
            self.changed.push(path.into());
        }
    }

    fn show(&mut self, shown: Shown) {
        self.files.insert(shown.path.clone());
        self.shown.retain(|earlier| earlier.path != shown.path);
        self.shown.push(shown);
    }
}

/// The text among `parts`, less Mermaid's notes.
fn texts(parts: &[Part]) -> String {
    let texts = parts.iter().filter(|part| matches!(part, Part::Text(_)));
    texts.filter_map(Part::as_text).collect::<Vec<_>>().join("\n\n")
}

/// What `read_file` gave, less the line at the end that says which part it is.
fn excerpt(path: String, text: &str) -> Shown {
    let Some((lines, note)) =
        text.rsplit_once("\n[Lines ").filter(|(_, note)| !note.contains('\n'))
    else {
        let text = if text == "[The file is empty.]" { "" } else { text };
        return Shown { path, text: text.into(), is_part: false, next_line: None };
    };
    let next_line = note
        .split_once("offset ")
        .and_then(|(_, line)| line.trim_end_matches(['.', ']']).parse().ok());
    Shown { path, text: lines.into(), is_part: true, next_line }
}

/// The messages behind a reply, for its native form. Scouting has none.
pub(super) fn record(messages: &[Arc<Message>]) -> Value {
    let text = |message: &Arc<Message>| match &**message {
        Message::Assistant(reply) => reply.text.clone(),
        other => Part::join_text(other.parts()).into(),
    };
    json!({"dialogue": messages.iter().map(text).collect::<Vec<_>>()})
}

/// The messages behind `reply`: the model's and ours in turn.
fn exchange(reply: &Reply, model: &ModelId) -> Vec<Arc<Message>> {
    let Some(texts) = reply.native.as_ref().and_then(|native| native["dialogue"].as_array()) else {
        let action =
            |call: &ToolCall| json!({"action": call.name, "arguments": call.arguments}).to_string();
        let lines: Vec<_> =
            [reply.text.clone()].into_iter().chain(reply.calls.iter().map(action)).collect();
        return vec![said(model, lines.join("\n").trim())];
    };
    let texts = texts.iter().map(|text| text.as_str().unwrap_or_default()).enumerate();
    texts
        .map(|(at, text)| if at % 2 == 0 { said(model, text) } else { Message::user(text).into() })
        .collect()
}
