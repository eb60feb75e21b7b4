//! Commands as a recording keeps them: enough to tell any change, and to see what it is.

use std::fmt;

use mermaid_core::{ContentHash, text};
use serde_json::{Value, json};

use crate::reducer::Cmd;

/// A longer text is in the recording already, in the message that brought it.
const LONGEST_TEXT: usize = 400;
const SHOWN_BYTES: usize = 120;

pub(super) fn of(cmds: &[Cmd]) -> serde_json::Result<Value> {
    let mut cmds = serde_json::to_value(cmds)?;
    let requests = cmds.as_array_mut().into_iter().flatten();
    // Each request repeats the last, so keeping them whole would grow with the square of the steps.
    for request in requests.filter_map(|cmd| cmd.pointer_mut("/stream/request")) {
        request["tools"] = digest(&request["tools"].to_string()).into();
        if let Value::Array(mut messages) = request["messages"].take() {
            let (count, last) = (messages.len(), messages.pop());
            let earlier = digest(&Value::from(messages).to_string());
            request["messages"] = json!({"count": count, "last": last, "earlier": earlier});
        }
    }
    change_texts(&mut cmds, &mut |text| {
        if text.len() > LONGEST_TEXT {
            *text = format!("{}… {}", &text[..text.floor_char_boundary(80)], digest(text));
        }
    });
    Ok(cmds)
}

fn digest(text: &str) -> String {
    format!("[{} bytes, {}]", text.len(), &ContentHash::of(text.as_bytes()).as_str()[..16])
}

pub(super) fn change_texts(value: &mut Value, change: &mut dyn FnMut(&mut String)) {
    match value {
        Value::String(text) => change(text),
        Value::Array(items) => items.iter_mut().for_each(|it| change_texts(it, change)),
        Value::Object(fields) => fields.values_mut().for_each(|it| change_texts(it, change)),
        Value::Null | Value::Bool(_) | Value::Number(_) => {}
    }
}

/// The first place where a step's commands are not the recorded ones.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Difference {
    /// A path into the line, such as `cmds[1].emit.status`.
    pub place: String,
    /// What the recording has there, if anything.
    pub recorded: Option<Value>,
    /// What the reducer now gives, if anything.
    pub now: Option<Value>,
}

impl Difference {
    pub(super) fn find(
        place: String,
        recorded: Option<&Value>,
        now: Option<&Value>,
    ) -> Option<Self> {
        match (recorded, now) {
            _ if recorded == now => None,
            (Some(Value::Array(old)), Some(Value::Array(new))) => (0..old.len().max(new.len()))
                .find_map(|at| Self::find(format!("{place}[{at}]"), old.get(at), new.get(at))),
            // Objects with other keys are other kinds of thing, and are best seen whole.
            (Some(Value::Object(old)), Some(Value::Object(new))) if old.keys().eq(new.keys()) => {
                old.keys().find_map(|key| {
                    Self::find(format!("{place}.{key}"), old.get(key), new.get(key))
                })
            }
            _ => Some(Self { place, recorded: recorded.cloned(), now: now.cloned() }),
        }
    }
}

impl fmt::Display for Difference {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [recorded, now] = [&self.recorded, &self.now]
            .map(|it| it.as_ref().map_or("nothing".into(), Value::to_string));
        let shared = recorded.bytes().zip(now.bytes()).take_while(|(a, b)| a == b).count();
        let start = recorded.floor_char_boundary(shared.saturating_sub(SHOWN_BYTES / 2));
        let lead = if start > 0 { "…" } else { "" };
        let [recorded, now] = [recorded, now].map(|it| text::one_line(&it[start..], SHOWN_BYTES));
        write!(f, "{}\n  recorded: {lead}{recorded}\n  now:      {lead}{now}", self.place)
    }
}
