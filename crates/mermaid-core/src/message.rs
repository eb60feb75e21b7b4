//! What a conversation is made of.

use std::borrow::Cow;
use std::sync::Arc;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::{ModelId, Usage};

/// One message of a conversation, in a form that no provider owns.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "role", rename_all = "snake_case")]
pub enum Message {
    /// What the user said, with any notes from Mermaid.
    User {
        /// The content, in order.
        parts: Vec<Part>,
    },
    /// What a model answered.
    Assistant(Reply),
    /// The result of one call in the reply before it.
    Tool(ToolResult),
}

impl Message {
    /// A user message of plain text.
    pub fn user(text: impl Into<String>) -> Self {
        Self::User { parts: vec![Part::Text(text.into())] }
    }

    /// The content of a user message or tool result. A reply has none.
    pub fn parts(&self) -> &[Part] {
        match self {
            Self::User { parts } | Self::Tool(ToolResult { parts, .. }) => parts,
            Self::Assistant(_) => &[],
        }
    }

    /// The same content, to change.
    pub fn parts_mut(&mut self) -> Option<&mut Vec<Part>> {
        match self {
            Self::User { parts } | Self::Tool(ToolResult { parts, .. }) => Some(parts),
            Self::Assistant(_) => None,
        }
    }
}

/// A piece of content on its way to the model.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Part {
    /// Plain text.
    Text(String),
    /// A picture.
    Image(Image),
    /// Words from Mermaid, not from the user or a tool.
    Note(Note),
}

impl Part {
    /// The text that a model reads for this part. An image has none.
    pub fn as_text(&self) -> Option<Cow<'_, str>> {
        match self {
            Self::Text(text) => Some(text.into()),
            Self::Note(note) => Some(format!("<note>{}</note>", note.text).into()),
            Self::Image(_) => None,
        }
    }

    /// The text of all `parts` with blank lines between. A lone text part is not copied.
    pub fn join_text(parts: &[Self]) -> Cow<'_, str> {
        let texts = parts.iter().filter_map(Self::as_text);
        texts.reduce(|all, next| all + "\n\n" + next).unwrap_or_default()
    }

    /// The images among `parts`.
    pub fn images(parts: &[Self]) -> impl Iterator<Item = &Image> {
        parts.iter().filter_map(|part| match part {
            Self::Image(image) => Some(image),
            Self::Text(_) | Self::Note(_) => None,
        })
    }
}

/// A picture, kept in base64 because every request sends it that way again.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Image {
    /// Such as `image/png`.
    pub media_type: String,
    /// The file's bytes in standard, padded base64.
    pub base64: Arc<str>,
}

impl Image {
    /// The largest file that every provider takes: five megabytes once it is in base64.
    pub const MAX_BYTES: usize = 3_700_000;
}

/// Something that the model should know and that would otherwise change the system prompt.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Note {
    /// What it is about, such as `date`. A note replaces earlier ones on its topic.
    pub topic: String,
    /// What the model reads.
    pub text: String,
}

impl Note {
    /// A note on `topic`.
    pub fn new(topic: impl Into<String>, text: impl Into<String>) -> Self {
        Self { topic: topic.into(), text: text.into() }
    }
}

/// A model's answer to one request.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Reply {
    /// Who wrote it.
    pub model: ModelId,
    /// The reasoning that the model showed.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub reasoning: String,
    /// What it said.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub text: String,
    /// The tools that it asked for, in order.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub calls: Vec<ToolCall>,
    /// What the provider must get back verbatim, such as signed reasoning. Only the protocol that
    /// wrote it can read it, and it is sent only to `model`, within the epoch that it came from.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub native: Option<Value>,
    /// What the request cost, if the provider said.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub usage: Option<Usage>,
}

impl Reply {
    /// A reply with nothing in it yet.
    pub fn new(model: ModelId) -> Self {
        Self {
            model,
            reasoning: String::new(),
            text: String::new(),
            calls: Vec::new(),
            native: None,
            usage: None,
        }
    }

    /// Whether it has neither text nor calls. Reasoning alone is no answer.
    pub fn is_empty(&self) -> bool {
        self.text.trim().is_empty() && self.calls.is_empty()
    }
}

/// A model's request to run a tool.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ToolCall {
    /// Unique in the conversation. A provider may leave it empty, and the loop then makes one.
    pub id: String,
    /// The tool, as the model spelt it.
    pub name: String,
    /// Its input.
    pub arguments: Arguments,
}

impl ToolCall {
    /// A call that leaves its id to the loop.
    pub fn new(name: impl Into<String>, arguments: Value) -> Self {
        Self { id: String::new(), name: name.into(), arguments: arguments.into() }
    }
}

/// The input of a tool call.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(untagged)]
pub enum Arguments {
    /// A JSON object, as it should be.
    Object(Map<String, Value>),
    /// Anything else, as the model wrote it. Such a call never runs.
    Malformed(String),
}

impl Arguments {
    /// The JSON parser stops at 128 levels, and a log or a request adds some of its own.
    const MAX_DEPTH: usize = 64;

    /// Reads the text that a model wrote. No text means no arguments.
    pub fn parse(text: &str) -> Self {
        if text.trim().is_empty() {
            return Self::Object(Map::new());
        }
        serde_json::from_str::<Value>(text)
            .map_or_else(|_| Self::Malformed(text.into()), Self::from)
    }

    /// The object to put in a request: empty for malformed arguments, which servers reject.
    pub fn object(&self) -> Cow<'_, Map<String, Value>> {
        match self {
            Self::Object(object) => Cow::Borrowed(object),
            Self::Malformed(_) => Cow::Owned(Map::new()),
        }
    }
}

impl From<Value> for Arguments {
    fn from(value: Value) -> Self {
        match value {
            Value::Object(object) if object.values().all(|it| depth(it) < Self::MAX_DEPTH) => {
                Self::Object(object)
            }
            Value::Null => Self::Object(Map::new()),
            // Some models encode the object twice.
            Value::String(text) => Self::parse(&text),
            other => Self::Malformed(other.to_string()),
        }
    }
}

fn depth(value: &Value) -> usize {
    match value {
        Value::Array(items) => 1 + items.iter().map(depth).max().unwrap_or(0),
        Value::Object(fields) => 1 + fields.values().map(depth).max().unwrap_or(0),
        _ => 0,
    }
}

/// What a tool call came to.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ToolResult {
    /// The [`ToolCall::id`] that this answers.
    pub call_id: String,
    /// The [`ToolCall::name`] that this answers.
    pub name: String,
    /// False if the call failed, was refused or did not finish.
    pub ok: bool,
    /// What the model reads.
    pub parts: Vec<Part>,
}

impl ToolResult {
    /// The text of its parts.
    pub fn to_text(&self) -> Cow<'_, str> {
        Part::join_text(&self.parts)
    }

    /// The result of a `call` that failed or did not run.
    pub fn failure(call: &ToolCall, reason: impl Into<String>) -> Self {
        let parts = vec![Part::Text(reason.into())];
        Self { call_id: call.id.clone(), name: call.name.clone(), ok: false, parts }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn arguments_are_an_object_or_kept_as_written() {
        let object = Arguments::from(json!({"path": "a"}));
        assert_eq!(Arguments::parse(r#"{"path":"a"}"#), object);
        assert_eq!(Arguments::parse(r#""{\"path\":\"a\"}""#), object);
        assert_eq!(Arguments::parse(" "), Arguments::from(json!({})));
        assert_eq!(Arguments::parse(r#"{"path":"#), Arguments::Malformed(r#"{"path":"#.into()));
        assert!(Arguments::parse("[1]").object().is_empty());
    }
}
