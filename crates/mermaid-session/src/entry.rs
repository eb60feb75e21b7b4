//! The format of a conversation log.

use std::borrow::Cow;
use std::path::PathBuf;
use std::sync::Arc;

use jiff::Timestamp;
use mermaid_core::{Fact, Message, ModelId, Note, ToolSpec, Usage};
use serde::{Deserialize, Serialize};

/// The version of the format, on the first line of every log.
pub(crate) const VERSION: u32 = 1;

/// Something that happened in a conversation. The entries alone are enough to resume it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Entry {
    /// From here on, requests begin with this.
    Epoch(Epoch),
    /// A message joined the conversation.
    Message {
        /// The message.
        message: Arc<Message>,
        /// What the tool learnt or did, if it is a tool result.
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        facts: Vec<Fact>,
        /// What the user saw of the call, if it is a tool result.
        #[serde(default, skip_serializing_if = "Shown::is_nothing")]
        shown: Shown,
    },
    /// Some of the earlier messages' content is no longer sent. This opens a new epoch.
    Trimmed(Trim),
    /// The earlier messages are no longer sent, and one stands in for them. This opens a new epoch.
    Compacted(Compaction),
    /// The conversation went back to the entry before this one. What had followed stays in the file.
    Rewound,
}

impl Entry {
    /// A message with no facts.
    pub fn message(message: Message) -> Self {
        Self::Message { message: Arc::new(message), facts: Vec::new(), shown: Shown::default() }
    }
}

/// What a frontend needs to show a call again. The model never gets it.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Shown {
    /// What the call worked on, if it ran.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub subject: Option<String>,
    /// The change that it made, as a unified diff.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub diff: Option<String>,
    /// What its subagent used.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub usage: Option<Usage>,
}

impl Shown {
    fn is_nothing(&self) -> bool {
        *self == Self::default()
    }
}

/// The beginning that all requests share until the next epoch.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Epoch {
    /// The model that they go to.
    pub model: ModelId,
    /// The name of the agent that answers.
    pub agent: String,
    /// The start of the system prompt.
    pub system: Arc<str>,
    /// The rest of it, such as the project's instructions.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub standing: Vec<Note>,
    /// The tools on offer.
    pub tools: Arc<[ToolSpec]>,
}

impl Epoch {
    /// The system prompt with its standing notes.
    pub fn whole_system(&self) -> Arc<str> {
        let standing = self.standing.iter().map(|note| note.text.as_str());
        standing.fold(self.system.to_string(), |system, text| system + "\n\n" + text).into()
    }
}

/// A summary that has taken the place of the first messages.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Compaction {
    /// How many messages it replaces.
    pub replaced: usize,
    /// What requests now begin with: the summary, the user's own words and the state of the work.
    pub opening: Arc<Message>,
    /// The summary alone, for showing.
    pub summary: String,
    /// About how many tokens the conversation had before and after.
    pub tokens: (u64, u64),
    /// What writing it used.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub usage: Option<Usage>,
}

/// What is left out of requests from here on. The log itself keeps everything.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Trim {
    /// Long tool output, attachments and arguments among this many messages, counted from the first.
    Output {
        /// How many messages are affected.
        messages: usize,
        /// The folder where the model can still read them.
        kept_in: PathBuf,
    },
    /// The images among this many messages, counted from the first.
    OldImages {
        /// How many messages are affected.
        messages: usize,
    },
    /// Every image so far.
    Images,
    /// Only the replies' native form, which every new epoch drops.
    Reasoning,
}

/// The first line.
#[derive(Serialize, Deserialize)]
pub(crate) struct Header {
    pub(crate) version: u32,
}

/// Every other line.
#[derive(Serialize, Deserialize)]
pub(crate) struct Record<'a> {
    /// Counts up from 1.
    pub(crate) id: u64,
    /// The entry before this one in the conversation, or 0.
    pub(crate) parent: u64,
    pub(crate) at: Timestamp,
    pub(crate) entry: Cow<'a, Entry>,
    /// The files that hold the entry's images, in order.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) images: Vec<String>,
}
