//! Leaving old output and images out of requests.

use std::path::Path;

use mermaid_core::{Arguments, ContentHash, Message, Note, Part, Reply, ToolCall};
use mermaid_session::Trim;

use super::history::History;
use super::{size, topic};

/// Shorter output frees too little to be worth losing.
const WORTH_TRIMMING: usize = 400;
const TRIMMED_ARGUMENT: &str = "[Sent in full, and since removed from the history to make room.]";
const OLD_IMAGE: &str = "[An older image, removed to make room.]";
const REJECTED_IMAGE: &str = "[An image that the provider did not accept.]";

/// Images go in batches, since each trim costs the provider's cache. Both limits are well under
/// what the large providers take in one request.
const MOST_IMAGES: usize = 16;
const MOST_IMAGE_BYTES: usize = 12_000_000;
const IMAGES_LEFT: usize = 3;

/// The smallest trim that frees `wanted` tokens from old output, or as many as it can. The latest
/// results, which the model has yet to read, go only as far as `needed` demands.
pub(super) fn to_free(history: &History, wanted: u64, needed: u64, scratch: &Path) -> Option<Trim> {
    let last_reply =
        history.messages.iter().rposition(|it| matches!(**it, Message::Assistant(_)))?;
    let unread_from = history.unread_from().min(last_reply + 1);
    let (mut freed, mut trim) = (0, None);
    for (index, message) in history.messages.iter().enumerate() {
        if freed >= if index >= unread_from { needed } else { wanted } {
            break;
        }
        let up_to_here = Trim::Output { messages: index + 1, kept_in: scratch.into() };
        let left =
            apply(message, index, &up_to_here).map_or(usize::MAX, |it| size::of_message(&it));
        if let saved @ 1.. = size::of_message(message).saturating_sub(left) {
            freed += size::tokens(saved);
            trim = Some(up_to_here);
        }
    }
    trim
}

/// A trim that leaves only the latest few images, if there are too many.
pub(super) fn of_old_images(history: &History) -> Option<Trim> {
    let read = history.messages.iter().rposition(|it| matches!(**it, Message::Assistant(_)))?;
    let (mut count, mut bytes, mut messages) = (0, 0, None);
    for (index, message) in history.messages.iter().enumerate().rev() {
        for image in Part::images(message.parts()) {
            (count, bytes) = (count + 1, bytes + image.base64.len());
            if index < read && (count > IMAGES_LEFT || bytes > MOST_IMAGE_BYTES / 2) {
                messages.get_or_insert(index + 1);
            }
        }
    }
    let messages = messages.filter(|_| count > MOST_IMAGES || bytes > MOST_IMAGE_BYTES)?;
    Some(Trim::OldImages { messages })
}

/// The texts that `trim` takes out, and that the model is told where to find.
pub(super) fn removed<'a>(history: &'a History, trim: &Trim) -> impl Iterator<Item = &'a str> {
    let count = if let Trim::Output { messages, .. } = trim { *messages } else { 0 };
    let messages = history.messages.iter().take(count);
    messages.flat_map(|message| message.parts().iter().filter_map(|it| long_output(message, it)))
}

/// The name of the file that keeps `text`.
pub(super) fn file_name(text: &str) -> String {
    format!("{}.txt", &ContentHash::of(text.as_bytes()).as_str()[..10])
}

/// What is left of the message at `index` in a new epoch, unless that is all of it.
pub(super) fn apply(message: &Message, index: usize, trim: &Trim) -> Option<Message> {
    let is_old = matches!(trim, Trim::Output { messages, .. } | Trim::OldImages { messages } if index < *messages);
    if let Message::Assistant(reply) = message {
        let has_old_calls =
            is_old && matches!(trim, Trim::Output { .. }) && !reply.calls.is_empty();
        // Signed reasoning is bound to the prefix that has just changed.
        return (has_old_calls || reply.native.is_some()).then(|| {
            let mut reply = Reply { native: None, ..reply.clone() };
            reply.calls.iter_mut().filter(|_| has_old_calls).for_each(trim_arguments);
            Message::Assistant(reply)
        });
    }
    // What the user wrote is a text part, and a stand-in must not pass for it.
    let stand_in = |text: String| match message {
        Message::Tool(_) => Part::Text(text),
        _ => Part::Note(Note::new(topic::ATTACHMENT, text)),
    };
    let replace = |part: &Part| match (part, trim) {
        (Part::Image(_), Trim::Images) => Some(stand_in(REJECTED_IMAGE.into())),
        (Part::Image(_), _) if is_old => Some(stand_in(OLD_IMAGE.into())),
        (_, Trim::Output { kept_in, .. }) if is_old => long_output(message, part).map(|text| {
            let file = kept_in.join(file_name(text));
            stand_in(format!("[Output removed to make room. It is kept in {}]", file.display()))
        }),
        _ => None,
    };
    let mut trimmed = None;
    for (place, part) in message.parts().iter().enumerate() {
        if let Some(stand_in) = replace(part) {
            trimmed.get_or_insert_with(|| message.clone()).parts_mut()?[place] = stand_in;
        }
    }
    trimmed
}

fn long_output<'a>(message: &Message, part: &'a Part) -> Option<&'a str> {
    let text = match (message, part) {
        (Message::Tool(_), Part::Text(text)) => text,
        (_, Part::Note(note)) if topic::is_output(&note.topic) => &note.text,
        _ => return None,
    };
    (text.len() > WORTH_TRIMMING).then_some(text)
}

/// Whether the model has imitated what its earlier calls now look like.
pub(super) fn copies_stand_in(call: &ToolCall) -> bool {
    let is_one = |text: &str| text.lines().any(|line| line.trim() == TRIMMED_ARGUMENT);
    call.arguments.object().values().any(|value| value.as_str().is_some_and(is_one))
}

/// What the model wrote into files takes as much room as what it read.
fn trim_arguments(call: &mut ToolCall) {
    let Arguments::Object(arguments) = &mut call.arguments else { return };
    for value in arguments
        .values_mut()
        .filter(|it| it.as_str().is_some_and(|text| text.len() > WORTH_TRIMMING))
    {
        *value = TRIMMED_ARGUMENT.into();
    }
}
