//! The conversation as the model will see it, folded from the log's entries. A live turn and a
//! resumed one go through the same fold, so they send the same bytes.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::sync::Arc;

use mermaid_core::{Ledger, Message, Note, Part, ToolCall, ToolSpec, Usage};
use mermaid_session::{Compaction, Entry, Epoch, Trim};

use super::{size, trim};

#[derive(Debug, Clone, Default, PartialEq)]
pub(super) struct History {
    /// All that the rest is folded from, kept for rewinding.
    pub(super) entries: Vec<Entry>,
    pub(super) epoch: Option<Epoch>,
    /// The epoch's whole system prompt.
    pub(super) system: Arc<str>,
    pub(super) messages: Vec<Arc<Message>>,
    pub(super) ledger: Arc<Ledger>,
    /// What all its requests have used.
    pub(super) usage: Usage,
    /// The latest note on each topic.
    pub(super) notes: BTreeMap<String, String>,
    call_ids: BTreeSet<String>,
    bytes: usize,
    /// How many tokens the provider counted in the last request beyond our guess.
    miscount: i64,
}

impl History {
    pub(super) fn of(entries: Vec<Entry>) -> Self {
        let mut history = Self::default();
        entries.into_iter().for_each(|entry| history.apply(entry));
        history
    }

    pub(super) fn apply(&mut self, entry: Entry) {
        self.entries.push(entry.clone());
        match entry {
            Entry::Message { message, facts, .. } => {
                for fact in facts {
                    Arc::make_mut(&mut self.ledger).record(fact);
                }
                self.push(message);
            }
            Entry::Epoch(epoch) => self.open(epoch),
            Entry::Trimmed(trim) => self.trim(&trim),
            Entry::Compacted(Compaction { replaced, opening, usage, .. }) => {
                usage.into_iter().for_each(|usage| self.add_usage(usage));
                self.messages.splice(..replaced.min(self.messages.len()), [opening]);
                self.trim(&Trim::Reasoning);
            }
            _ => {}
        }
    }

    fn push(&mut self, message: Arc<Message>) {
        if let Message::Assistant(reply) = &*message {
            self.call_ids.extend(reply.calls.iter().map(|call| call.id.clone()));
            if let Some(usage) = reply.usage {
                self.add_usage(usage);
                let (counted, guessed) = (usage.input_tokens, size::tokens(self.bytes));
                // A count far below the guess leaves out what the server had cached.
                if counted >= guessed / 3 * 2 {
                    self.miscount = counted.checked_signed_diff(guessed).unwrap_or_default();
                }
            }
        }
        for part in message.parts() {
            if let Part::Note(note) = part {
                self.notes.insert(note.topic.clone(), note.text.clone());
            }
        }
        self.bytes += size::of_message(&message);
        self.messages.push(message);
    }

    fn add_usage(&mut self, usage: Usage) {
        if self.usage == Usage::default() {
            self.usage = usage;
        } else {
            self.usage += usage;
        }
    }

    fn open(&mut self, epoch: Epoch) {
        // The system prompt is now the latest word on its topics, so notes on them would mislead.
        let standing = self.epoch.iter().chain([&epoch]).flat_map(|it| &it.standing);
        let topics: BTreeSet<_> = standing.map(|note| note.topic.clone()).collect();
        let is_outdated =
            |part: &Part| matches!(part, Part::Note(it) if topics.contains(&it.topic));
        for message in self.messages.iter_mut().filter(|it| it.parts().iter().any(is_outdated)) {
            if let Some(parts) = Arc::make_mut(message).parts_mut() {
                parts.retain(|part| !is_outdated(part));
            }
        }
        self.notes.retain(|topic, _| !topics.contains(topic));
        self.notes.extend(epoch.standing.iter().map(|it| (it.topic.clone(), it.text.clone())));

        self.system = epoch.whole_system();
        self.epoch = Some(epoch);
        self.trim(&Trim::Reasoning);
    }

    fn trim(&mut self, trim: &Trim) {
        for (index, message) in self.messages.iter_mut().enumerate() {
            if let Some(trimmed) = trim::apply(message, index, trim) {
                *message = Arc::new(trimmed);
            }
        }
        let before = self.bytes.max(1) as i64;
        self.bytes = self.epoch.as_ref().map_or(0, size::of_epoch)
            + self.messages.iter().map(|message| size::of_message(message)).sum::<usize>();
        self.miscount = self.miscount.saturating_mul(self.bytes as i64) / before;
    }

    /// About how many tokens the next request holds.
    pub(super) fn tokens(&self) -> u64 {
        size::tokens(self.bytes).saturating_add_signed(self.miscount)
    }

    /// What would be left after `entries`.
    pub(super) fn after(&self, entries: impl IntoIterator<Item = Entry>) -> Cow<'_, Self> {
        let mut trial = Cow::Borrowed(self);
        entries.into_iter().for_each(|entry| trial.to_mut().apply(entry));
        trial
    }

    /// The files that its tools have changed, with commas between.
    pub(super) fn changed_files(&self, project: &Path) -> Option<String> {
        let paths = self.ledger.changes().iter().map(|change| change.path.as_path());
        let paths: BTreeSet<_> = paths.map(|it| it.strip_prefix(project).unwrap_or(it)).collect();
        paths.into_iter().map(|it| it.display().to_string()).reduce(|all, next| all + ", " + &next)
    }

    /// The tools on offer.
    pub(super) fn tools(&self) -> Arc<[ToolSpec]> {
        self.epoch.as_ref().map(|epoch| epoch.tools.clone()).unwrap_or_default()
    }

    /// The place of the last reply, if the model has yet to read its results. Otherwise the end.
    pub(super) fn unread_from(&self) -> usize {
        let is_open =
            |message: &Message| matches!(message, Message::Assistant(it) if !it.calls.is_empty());
        let last = self.messages.iter().rposition(|it| matches!(**it, Message::Assistant(_)));
        last.filter(|&last| is_open(&self.messages[last])).unwrap_or(self.messages.len())
    }

    /// The calls of the last reply that have no result, as a crash leaves them.
    pub(super) fn unanswered(&self) -> Vec<ToolCall> {
        let mut answered = Vec::new();
        for message in self.messages.iter().rev() {
            match &**message {
                Message::Tool(result) => answered.push(&result.call_id),
                Message::Assistant(reply) => {
                    return reply
                        .calls
                        .iter()
                        .filter(|it| !answered.contains(&&it.id))
                        .cloned()
                        .collect();
                }
                Message::User { .. } => break,
            }
        }
        Vec::new()
    }

    pub(super) fn knows(&self, note: &Note) -> bool {
        self.notes.get(&note.topic) == Some(&note.text)
    }

    /// Gives a fresh id to each call that has none or one already taken. Returns whether an id that
    /// the provider chose was replaced.
    pub(super) fn make_ids_unique(&self, calls: &mut [ToolCall]) -> bool {
        let (mut in_reply, mut replaced) = (BTreeSet::new(), false);
        let mut number = self.call_ids.len();
        for call in calls {
            let chosen = call.id.clone();
            while call.id.is_empty()
                || self.call_ids.contains(&call.id)
                || !in_reply.insert(call.id.clone())
            {
                number += 1;
                call.id = format!("call_{number}");
            }
            replaced |= !chosen.is_empty() && chosen != call.id;
        }
        replaced
    }
}
