//! The words of a compaction: what the model is asked, and what takes the old messages' place.

use std::path::Path;
use std::sync::Arc;

use mermaid_core::{Message, Note, Part, text};
use mermaid_session::Entry;

use super::history::History;
use super::topic;

pub(super) const SYSTEM: &str = "You sum up a coding agent's conversation, so that it can go on.";
/// An earlier prompt that is longer is mostly something pasted.
const LONGEST_EARLIER_PROMPT: usize = 1500;
/// In a shortened transcript, a message keeps at least this much.
const SHORTEST_EXCERPT: usize = 240;

pub(super) fn ask(tokens: u64, focus: Option<&str>) -> String {
    let focus = focus.map_or(String::new(), |focus| format!(" Dwell on: {focus}"));
    format!(
        "The conversation so far is about to be replaced by your summary. Call no tool. In at most \
         {} words, write down: the user's goal; every rule or preference that they gave and that \
         still holds; what has been done and found, with exact paths and names; what failed; what \
         is left to do.{focus}",
        tokens / 2
    )
}

pub(super) fn as_message(ask: String) -> Arc<Message> {
    Arc::new(Message::User { parts: vec![Part::Note(Note::new(topic::SUMMARY, ask))] })
}

pub(super) fn in_full(messages: &[Arc<Message>]) -> String {
    let texts = messages.iter().map(|message| as_text(message));
    texts.reduce(|all, next| all + "\n\n" + &next).unwrap_or_default()
}

/// `messages` in about `room` bytes. The first has the request or the last summary, so it gets most.
pub(super) fn in_brief(messages: &[Arc<Message>], room: usize) -> String {
    let Some((first, rest)) = messages.split_first() else { return String::new() };
    let first = text::clip(&as_text(first), room / 2).into_owned();
    let room = room.saturating_sub(first.len());
    let each = (room / rest.len().max(1)).max(SHORTEST_EXCERPT);
    let excerpts: Vec<_> =
        rest.iter().map(|it| text::clip(&as_text(it), each).into_owned()).collect();
    format!("{first}\n\n{}", text::clip(&excerpts.join("\n\n"), room))
}

fn as_text(message: &Message) -> String {
    match message {
        Message::User { parts } => format!("User: {}", Part::join_text(parts)),
        Message::Tool(result) => {
            format!("Result of {}: {}", result.name, Part::join_text(&result.parts))
        }
        Message::Assistant(reply) => {
            reply.calls.iter().fold(format!("Agent: {}", reply.text), |text, call| {
                let arguments = serde_json::to_string(&call.arguments).unwrap_or_default();
                format!("{text}\n{} {arguments}", call.name)
            })
        }
    }
}

/// What must outlive a summary, and so is not left to the model.
pub(super) struct Keepsakes<'a> {
    pub(super) history: &'a History,
    pub(super) replaced: usize,
    pub(super) turn_began_at: usize,
    pub(super) project: &'a Path,
    /// The bytes that earlier turns' prompts may take, and half as many for the changed files.
    pub(super) room: usize,
}

impl Keepsakes<'_> {
    /// The message that takes the place of those replaced, whose text is in `file`.
    pub(super) fn opening(&self, summary: &str, file: &str) -> Message {
        let note = |text: String| Part::Note(Note::new(topic::SUMMARY, text));
        let (earlier, current) = self.prompts();
        let mut parts: Vec<_> = self.lasting_notes().collect();
        if !earlier.is_empty() {
            let prompts = earlier.join("\n---\n");
            parts.push(note(format!(
                "The user's earlier messages, whose rules still hold:\n{prompts}"
            )));
        }
        parts.extend(current);

        let mut text = format!("This is your summary of the conversation so far.\n{summary}");
        if let Some(files) = self.history.changed_files(self.project) {
            text += &format!("\nFiles changed: {}", text::clip(&files, self.room / 2));
        }
        for (id, command) in self.history.ledger.running_jobs() {
            text += &format!("\nJob {id} is running: {}", text::one_line(command, 100));
        }
        parts.push(note(format!("{text}\nThe messages themselves are kept in {file}")));
        Message::User { parts }
    }

    /// The latest word on how things stand, unless the system prompt or a kept message has it.
    fn lasting_notes(&self) -> impl Iterator<Item = Part> {
        let History { epoch, messages, notes, .. } = self.history;
        let standing = epoch.iter().flat_map(|epoch| &epoch.standing).cloned().map(Part::Note);
        let kept = messages[self.replaced..].iter().flat_map(|message| message.parts());
        let known: Vec<_> =
            standing.chain(kept.filter(|it| matches!(it, Part::Note(_))).cloned()).collect();
        let lasting = notes.iter().filter(|(topic, _)| !topic::is_passing(topic));
        lasting
            .map(|(topic, text)| Part::Note(Note::new(topic, text)))
            .filter(move |it| !known.contains(it))
    }

    /// Of the prompts that are replaced: those of earlier turns, as many of the latest as there is
    /// room for, and those of this turn, whole.
    fn prompts(&self) -> (Vec<String>, Vec<Part>) {
        let is_text = |part: &&Part| matches!(part, Part::Text(_));
        let kept = self.history.messages[self.replaced..]
            .iter()
            .filter(|it| matches!(***it, Message::User { .. }));
        let mut still_sent = kept.flat_map(|message| message.parts()).filter(is_text).count();

        let (mut earlier, mut current, mut room) = (Vec::new(), Vec::new(), self.room);
        let mut is_latest = self.history.entries.len() == self.turn_began_at;
        for (place, entry) in self.history.entries.iter().enumerate().rev() {
            let Entry::Message { message, .. } = entry else { continue };
            let Message::User { parts } = &**message else { continue };
            let texts = parts.iter().filter(is_text).count();
            if still_sent > 0 {
                still_sent = still_sent.saturating_sub(texts);
                is_latest &= texts == 0;
            } else if place >= self.turn_began_at {
                current
                    .splice(..0, parts.iter().filter(|it| !matches!(it, Part::Note(_))).cloned());
            } else {
                for text in parts.iter().filter(is_text).rev().filter_map(Part::as_text) {
                    if std::mem::take(&mut is_latest) {
                        earlier.push(text::clip(&text, self.room * 3).into_owned());
                    } else if let Some(left) =
                        room.checked_sub(text.len().min(LONGEST_EARLIER_PROMPT))
                    {
                        room = left;
                        earlier.push(text::clip(&text, LONGEST_EARLIER_PROMPT).into_owned());
                    }
                }
            }
        }
        earlier.reverse();
        (earlier, current)
    }
}
