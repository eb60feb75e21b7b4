//! What the events add up to.

use std::collections::HashMap;
use std::time::Instant;

use mermaid_agent::{AgentId, EventKind, Restored, Reversal, Status};
use mermaid_core::{Part, Retry, ToolResult};

use super::Tone;
use super::call::{CHECK, Call, likely_subject};
use super::entry::{Entry, Kind};

/// An entry keeps its index for as long as it lives.
#[derive(Default)]
pub(crate) struct Log {
    pub(super) entries: Vec<Entry>,
    /// The text that is streaming, which no `Replied` has confirmed.
    reply: Option<usize>,
    reasoning: Option<usize>,
    /// The calls that have no result yet, by id.
    pub(super) calls: HashMap<String, usize>,
    /// The call that started each running subagent.
    pub(super) subagents: HashMap<AgentId, usize>,
    pub(super) sending: Option<usize>,
}

impl Log {
    /// A saved conversation, from its transcript. A long one takes a while.
    pub(crate) fn of(transcript: &[EventKind], now: Instant) -> Self {
        let mut log = Self::default();
        transcript.iter().for_each(|event| log.apply(event, now));
        log
    }

    pub(super) fn apply(&mut self, event: &EventKind, now: Instant) {
        match event {
            EventKind::Prompted { prompt, place } => {
                let kind = Kind::Prompt { prompt: prompt.clone(), place: *place };
                let mut entry = Entry::new(kind, prompt.text.trim_end());
                match self.sending.take() {
                    Some(index) => {
                        entry.revision = self.entries[index].revision + 1;
                        self.entries[index] = entry;
                    }
                    None => _ = self.add(entry),
                }
            }
            EventKind::Text { delta } => self.reply().text += delta,
            EventKind::Reasoning { delta } => {
                stream(&mut self.entries, &mut self.reasoning, Kind::Reasoning).text += delta;
            }
            EventKind::Requested { .. } => self.void(),
            EventKind::Retrying(Retry { reason, attempt, wait_ms }) => {
                self.void();
                let seconds = *wait_ms as f64 / 1000.0;
                self.say(Tone::Warning, &format!("{reason}; attempt {attempt} in {seconds:.1} s"));
            }
            EventKind::Replied { text, calls } => {
                if self.reply().text != *text {
                    self.reply().set_body(text);
                }
                (self.reply, self.reasoning) = (None, None);
                for call in calls {
                    let index = self.add(Entry::call(Call::of(call), &likely_subject(call)));
                    self.calls.insert(call.id.clone(), index);
                }
            }
            EventKind::ToolStarted { call_id, name, subject } => {
                self.call(call_id, name).start(subject, now);
            }
            EventKind::ToolOutput { call_id, delta } => {
                if let Some(&index) = self.calls.get(call_id) {
                    self.entries[index].add_output(delta);
                }
            }
            EventKind::ToolFinished { result, diff } => {
                self.call(&result.call_id, &result.name).finish(result, diff.as_deref(), now);
                self.calls.remove(&result.call_id);
            }
            EventKind::Restored { reversal, dry_run, files } => {
                self.restored(*reversal, *dry_run, files.as_ref());
            }
            EventKind::Rewound { place } => self.rewind(*place),
            EventKind::CheckStarted { command } => self.call(CHECK, CHECK).start(command, now),
            EventKind::CheckFinished { ok, output } => self.end_check(*ok, output, now),
            EventKind::Compacted { summary, tokens_before, tokens_after } => {
                self.void();
                let kind = Kind::Summary { before: *tokens_before, after: *tokens_after };
                self.add(Entry::new(kind, summary.trim()));
            }
            EventKind::Context(context) => _ = self.add(Entry::new(Kind::Context(*context), "")),
            EventKind::Diff { diff } if diff.is_empty() => {
                self.say(Tone::Plain, "No files have changed.");
            }
            EventKind::Diff { diff } => _ = self.add(Entry::new(Kind::Diff, diff)),
            EventKind::Notice { message } | EventKind::OpFailed { message } => {
                self.say(Tone::Warning, message)
            }
            EventKind::TurnEnded { status, error, .. } => {
                // What was cut short stays: the user may be reading it.
                (self.reply, self.reasoning) = (None, None);
                if let Some(unsent) = self.sending.take() {
                    self.entries[unsent].set_body("");
                }
                self.subagents.clear();
                self.end_check(false, "", now);
                match (status, error) {
                    (Status::Failed, Some(error)) => self.say(Tone::Error, error),
                    (_, Some(error)) => self.say(Tone::Warning, error),
                    (Status::Interrupted, None) => self.say(Tone::Warning, "Interrupted"),
                    (_, None) => {}
                }
            }
            _ => {}
        }
    }

    pub(super) fn say(&mut self, tone: Tone, text: &str) {
        self.add(Entry::new(Kind::Said(tone), text.trim_end()));
    }

    pub(super) fn add(&mut self, entry: Entry) -> usize {
        self.entries.push(entry);
        self.entries.len() - 1
    }

    fn reply(&mut self) -> &mut Entry {
        stream(&mut self.entries, &mut self.reply, Kind::Reply)
    }

    fn call(&mut self, id: &str, name: &str) -> &mut Entry {
        let index = *self.calls.entry(id.into()).or_insert_with(|| {
            self.entries.push(Entry::call(Call::new(name), ""));
            self.entries.len() - 1
        });
        &mut self.entries[index]
    }

    fn end_check(&mut self, ok: bool, output: &str, now: Instant) {
        if let Some(index) = self.calls.remove(CHECK) {
            let (call_id, name, parts) =
                (CHECK.into(), CHECK.into(), vec![Part::Text(output.into())]);
            self.entries[index].finish(&ToolResult { call_id, name, ok, parts }, None, now);
        }
    }

    fn void(&mut self) {
        for index in [self.reply.take(), self.reasoning.take()].into_iter().flatten() {
            self.entries[index].set_body("");
        }
    }

    fn rewind(&mut self, to: usize) {
        self.void();
        let is_gone = |it: &Entry| matches!(it.kind, Kind::Prompt { place, .. } if place >= to);
        if let Some(first) = self.entries.iter().position(is_gone) {
            self.entries.truncate(first);
            self.sending = None;
            self.calls.retain(|_, index| *index < first);
        }
    }

    fn restored(&mut self, reversal: Reversal, dry_run: bool, files: Option<&Restored>) {
        let (verb, done) = match reversal {
            Reversal::Undo => ("undo", "Undone"),
            Reversal::Redo => ("redo", "Redone"),
            Reversal::Rewind => ("rewind", "Rewound"),
        };
        let Some(files) = files else {
            return match reversal {
                Reversal::Rewind => self.say(Tone::Plain, "Rewound. No files had changed."),
                _ => self.say(Tone::Plain, &format!("Nothing to {verb}.")),
            };
        };
        let is_whole = files.conflicts.is_empty() && files.uncovered.is_empty();
        let title = if dry_run { format!("What {verb} would do") } else { done.into() };
        self.say(if is_whole { Tone::Plain } else { Tone::Warning }, &format!("{title}:\n{files}"));
    }
}

/// The entry that `slot` names, which is begun if there is none.
fn stream<'a>(entries: &'a mut Vec<Entry>, slot: &mut Option<usize>, kind: Kind) -> &'a mut Entry {
    let index = *slot.get_or_insert_with(|| {
        entries.push(Entry::new(kind, ""));
        entries.len() - 1
    });
    &mut entries[index]
}
