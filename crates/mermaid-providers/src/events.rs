//! Where a decoder puts what it reads.

use std::mem;

use mermaid_core::{Arguments, StopReason, StreamEvent, ToolCall};
use serde_json::Value;

const OPEN: &str = "<think>";
const CLOSE: &str = "</think>";

/// The events of one reply. Neighbouring pieces of text are joined until they are taken, and a
/// leading `<think>` block becomes reasoning.
#[derive(Default)]
pub(crate) struct Events {
    /// Why the model stopped. The reply is whole once this is set, though usage may follow.
    pub stop: Option<StopReason>,
    /// Nothing more will come.
    pub closed: bool,
    ready: Vec<StreamEvent>,
    place: Place,
    has_calls: bool,
}

enum Place {
    /// The text so far may yet open a block.
    Start(String),
    /// Inside the block: all the text so far, and how much of it has been passed on.
    Thinking {
        text: String,
        shown: usize,
    },
    /// In the blank space after the block.
    Gap,
    Answer,
}

impl Default for Place {
    fn default() -> Self {
        Self::Start(String::new())
    }
}

impl Events {
    pub(crate) fn text(&mut self, piece: &str) {
        self.place = match mem::replace(&mut self.place, Place::Answer) {
            Place::Start(held) => self.at_start(held + piece),
            Place::Thinking { text, shown } => self.in_block(text + piece, shown),
            Place::Gap => self.in_gap(piece),
            Place::Answer => self.in_answer(piece),
        };
    }

    pub(crate) fn reasoning(&mut self, piece: &str) {
        match self.ready.last_mut() {
            _ if piece.is_empty() => {}
            Some(StreamEvent::Reasoning(reasoning)) => *reasoning += piece,
            _ => self.ready.push(StreamEvent::Reasoning(piece.into())),
        }
    }

    /// Adds an event that is neither text nor reasoning.
    pub(crate) fn push(&mut self, event: StreamEvent) {
        self.has_calls |= matches!(event, StreamEvent::Call(_));
        self.ready.push(event);
    }

    /// Adds a call whose `arguments` came as text, once the reply is whole.
    pub(crate) fn call(&mut self, id: &Value, name: &Value, arguments: &str, is_last: bool) {
        let arguments = written(arguments, is_last && self.stop == Some(StopReason::Length));
        self.add_call(id, name, arguments);
    }

    /// Adds a call whose `arguments` the server has parsed.
    pub(crate) fn whole_call(&mut self, id: &Value, name: &Value, arguments: &Value) {
        self.add_call(id, name, arguments.clone().into());
    }

    fn add_call(&mut self, id: &Value, name: &Value, arguments: Arguments) {
        let (id, name) = (text(id).into(), text(name).into());
        self.push(StreamEvent::Call(ToolCall { id, name, arguments }));
    }

    /// Ends the reply, for this `reason` unless one was given before.
    pub(crate) fn close(&mut self, reason: StopReason) {
        self.stop.get_or_insert(reason);
        self.closed = true;
    }

    pub(crate) fn take(&mut self) -> Vec<StreamEvent> {
        mem::take(&mut self.ready)
    }

    /// The remaining events of a whole reply.
    pub(crate) fn end(mut self, stop: StopReason) -> Vec<StreamEvent> {
        let is_answer = stop == StopReason::Done && !self.has_calls;
        match mem::take(&mut self.place) {
            Place::Start(text) => drop(self.in_answer(&text)),
            // The model finished without closing the tag, so it was only speaking of it.
            Place::Thinking { text, .. } if is_answer => drop(self.in_answer(&text)),
            Place::Thinking { text, shown } => self.reasoning(&text[shown..]),
            Place::Gap | Place::Answer => {}
        }
        self.ready.push(StreamEvent::End(stop));
        self.ready
    }

    fn at_start(&mut self, text: String) -> Place {
        const MAX_INDENT: usize = 64;
        let opening = text.trim_start();
        let indent = text.len() - opening.len();
        if indent > MAX_INDENT {
            self.in_answer(&text)
        } else if opening.starts_with(OPEN) {
            self.in_block(text, indent + OPEN.len())
        } else if OPEN.starts_with(opening) {
            Place::Start(text)
        } else {
            self.in_answer(&text)
        }
    }

    fn in_block(&mut self, text: String, shown: usize) -> Place {
        let new = &text[shown..];
        if let Some((thought, answer)) = new.split_once(CLOSE) {
            self.reasoning(thought);
            return self.in_gap(answer);
        }
        let sure = new.rfind('<').filter(|&at| CLOSE.starts_with(&new[at..])).unwrap_or(new.len());
        self.reasoning(&new[..sure]);
        Place::Thinking { text, shown: shown + sure }
    }

    fn in_gap(&mut self, piece: &str) -> Place {
        match piece.trim_start() {
            "" => Place::Gap,
            answer => self.in_answer(answer),
        }
    }

    fn in_answer(&mut self, piece: &str) -> Place {
        match self.ready.last_mut() {
            _ if piece.is_empty() => {}
            Some(StreamEvent::Text(text)) => *text += piece,
            _ => self.ready.push(StreamEvent::Text(piece.into())),
        }
        Place::Answer
    }
}

/// The arguments that a model wrote as `text`, in a call that may have been `cut_off`.
pub(crate) fn written(text: &str, cut_off: bool) -> Arguments {
    match text.trim() {
        // They were never written, which is not the same as having none.
        "" if cut_off => Arguments::Malformed(text.into()),
        text => Arguments::parse(text),
    }
}

/// The text of a field, which is empty if the field is missing.
pub(crate) fn text(field: &Value) -> &str {
    field.as_str().unwrap_or_default()
}

/// Adds the text in a `field` of `piece` to the same field of the object `whole`.
pub(crate) fn append(whole: &mut Value, field: &str, piece: &Value) {
    let Some(more) = piece[field].as_str() else { return };
    match &mut whole[field] {
        Value::String(text) => *text += more,
        unset => *unset = more.into(),
    }
}
