//! All that a frontend sees: the [`Op`]s that it sends and the [`Event`]s that it shows.

use mermaid_core::{
    ErrorKind, Image, Intent, ModelId, ModelInfo, Progress, ReasoningLevel, Retry, ToolCall,
    ToolResult, Usage,
};
use mermaid_session::Restored;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Mode, Rule};

/// Something that the user does.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "type", rename_all = "snake_case")]
#[non_exhaustive]
pub enum Op {
    /// Starts a turn. During a turn, it is queued and reaches the model at the next step.
    Prompt(Prompt),
    /// Takes back the prompt that was queued last.
    Unqueue,
    /// Stops the turn: the reply, the tools and their processes.
    Interrupt,
    /// Answers an [`EventKind::ApprovalNeeded`].
    Decide {
        /// Which one.
        approval: ApprovalId,
        /// The answer.
        decision: Decision,
    },
    /// Uses another model from the next turn on, even if the named agent has its own.
    SetModel {
        /// The model.
        model: ModelId,
    },
    /// Talks to another named agent from the next turn on.
    SetAgent {
        /// Its [`Profile::name`](crate::Profile::name).
        name: String,
    },
    /// Takes up a change in the host's tools with the next turn, at the cost of the provider's cache.
    RefreshTools,
    /// Between turns: replaces all but the latest messages with a summary, as a turn of its own.
    Compact {
        /// What the summary should dwell on.
        focus: Option<String>,
    },
    /// The user has begun to type, so a local server may load the model and read the fixed prompt.
    Warm,
    /// Asks what fills the model's window. Between turns, that is a short turn of its own.
    Context,
    /// Sets how hard the model thinks from the next request on.
    SetReasoning {
        /// Unset leaves it to the model.
        level: Option<ReasoningLevel>,
    },
    /// Changes the permission mode from the next tool call on.
    SetMode {
        /// The mode.
        mode: Mode,
    },
    /// Between turns: takes back the file changes of this conversation's last turn that made any.
    Undo {
        /// Only say what that would do.
        dry_run: bool,
    },
    /// Between turns: takes back the last undo.
    Redo {
        /// Only say what that would do.
        dry_run: bool,
    },
    /// Between turns: takes the conversation and its files back to just before a prompt.
    Rewind {
        /// From that prompt's [`EventKind::Prompted`].
        place: usize,
    },
    /// Asks for all of this conversation's file changes.
    Diff,
    /// Asks for the conversation so far, as after a resume.
    Transcript,
    /// Tells the model something with the next request, without starting a turn.
    Note {
        /// Such as the output of a command that the user ran.
        text: String,
    },
}

impl Op {
    /// An [`Op::Prompt`].
    pub fn prompt(prompt: impl Into<Prompt>) -> Self {
        Self::Prompt(prompt.into())
    }
}

/// What the user says.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Prompt {
    /// It reaches the model as written.
    pub text: String,
    /// Pictures to go with it.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub images: Vec<Image>,
    /// Text to go with it, such as the files that it mentions. Each is cut to fit the window.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub attachments: Vec<String>,
    /// Whether some of the text is not the user's own, as piped input is. Its URLs are then trusted
    /// no further than a search's.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub has_foreign_text: bool,
}

impl<T: Into<String>> From<T> for Prompt {
    fn from(text: T) -> Self {
        Self { text: text.into(), ..Self::default() }
    }
}

/// The user's answer to an approval.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Decision {
    /// Yes, this time.
    Once,
    /// Yes, and from now on whatever the approval's rules cover.
    Always,
    /// No.
    No {
        /// What to tell the model.
        reason: Option<String>,
    },
}

/// Something that happened, and to which agent.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Event {
    /// Whose it is.
    pub agent: AgentId,
    /// What it is.
    #[serde(flatten)]
    pub kind: EventKind,
}

/// Tells the agents of one conversation apart.
#[derive(
    Debug,
    Clone,
    Copy,
    Default,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Hash,
    Serialize,
    Deserialize,
    JsonSchema,
)]
pub struct AgentId(pub u32);

impl AgentId {
    /// The agent that the user talks to.
    pub const MAIN: Self = Self(0);
}

/// The kinds of [`Event`]. Text in them comes from models, files and programs: show it as text.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "type", rename_all = "snake_case")]
#[non_exhaustive]
pub enum EventKind {
    /// A turn of the main agent began. Exactly one `turn_ended` will follow.
    TurnStarted {
        /// The id of the conversation, if it is stored.
        session: Option<String>,
        /// The model that will answer.
        model: ModelId,
    },
    /// The first event of a subagent. It has no turn, prompt or queue events, and exactly one
    /// `subagent_ended`. Its call ids are unique only among its own.
    SubagentStarted {
        /// The main agent's call that started it.
        call_id: String,
        /// Its [`Profile::name`](crate::Profile::name).
        name: String,
    },
    /// The last event of a subagent. Its answer is the result of the call that started it.
    SubagentEnded {
        /// How it went.
        status: Status,
    },
    /// The model is being fetched or its server started.
    Progress(Progress),
    /// The model is ready.
    ModelReady {
        /// What it can do.
        info: ModelInfo,
        /// The reasoning level that it really uses.
        reasoning: Option<ReasoningLevel>,
        /// The name of the agent that answers.
        name: String,
        /// The model, which is that agent's own if it has one.
        model: ModelId,
    },
    /// The prompts that are waiting for the next step have changed.
    Queue {
        /// All of them, in order.
        prompts: Vec<Prompt>,
    },
    /// A prompt joined the conversation.
    Prompted {
        /// What the user said.
        prompt: Prompt,
        /// Where it is, for [`Op::Rewind`].
        place: usize,
    },
    /// A request went out. Text and reasoning that no `replied` has confirmed are void.
    Requested {
        /// About how much of the window it fills.
        context_tokens: u64,
    },
    /// More of the reply's text.
    Text {
        /// The new piece.
        delta: String,
    },
    /// More of the reply's reasoning.
    Reasoning {
        /// The new piece.
        delta: String,
    },
    /// The request failed and will be made again. The reply so far is void.
    Retrying(Retry),
    /// A reply joined the conversation. Each of its calls will get exactly one `tool_finished`.
    Replied {
        /// All of its text.
        text: String,
        /// The tools that it asks for.
        calls: Vec<ToolCall>,
    },
    /// A request was paid for.
    Usage(Usage),
    /// A call waits for an [`Op::Decide`].
    ApprovalNeeded(Approval),
    /// An approval was answered, or no longer matters.
    ApprovalClosed {
        /// Which one.
        approval: ApprovalId,
    },
    /// An approval was needed and nobody is there to give it, so the answer was no.
    ApprovalRefused(Approval),
    /// A call began to run.
    ToolStarted {
        /// Which call.
        call_id: String,
        /// Its tool.
        name: String,
        /// What it works on: a path, a pattern, a command.
        subject: String,
    },
    /// A running call printed something. Some of this may be left out; the result has what counts.
    ToolOutput {
        /// Which call.
        call_id: String,
        /// The new piece.
        delta: String,
    },
    /// A call has its result, whether or not it ran.
    ToolFinished {
        /// What the model will read.
        result: ToolResult,
        /// The change that it made, as a unified diff.
        diff: Option<String>,
    },
    /// The model has given its answer, and [`Settings::check`](crate::Settings::check) runs.
    CheckStarted {
        /// The line of shell.
        command: String,
    },
    /// The check is over. If it failed and tries are left, the model goes on.
    CheckFinished {
        /// Whether it passed.
        ok: bool,
        /// What it printed.
        output: String,
    },
    /// A summary is being written. `compacted`, another try or the end of the turn follows.
    Compacting,
    /// The model now has a summary in place of the earlier messages. The transcript keeps them.
    Compacted {
        /// What it wrote.
        summary: String,
        /// About how much of the window the conversation filled.
        tokens_before: u64,
        /// About how much it fills now.
        tokens_after: u64,
    },
    /// The answer to [`Op::Context`].
    Context(ContextUse),
    /// The answer to an undo or a redo, and the second half of a rewind.
    Restored {
        /// Which it was.
        reversal: Reversal,
        /// Whether nothing was really changed.
        dry_run: bool,
        /// What happened to the files. Unset if there was nothing to take back.
        files: Option<Restored>,
    },
    /// The prompt at this place, and all after it, have left the conversation.
    Rewound {
        /// As in [`Op::Rewind`].
        place: usize,
    },
    /// The answer to [`Op::Transcript`].
    Transcript {
        /// What a listener would have seen, in short: prompts, reasoning, usage, replies and calls.
        events: Vec<EventKind>,
        /// About how much of the window the conversation fills.
        context_tokens: u64,
    },
    /// The answer to [`Op::Diff`].
    Diff {
        /// A unified diff. Empty if nothing has changed.
        diff: String,
    },
    /// The answer to a compaction, undo, redo, rewind or diff that could not be done.
    OpFailed {
        /// One line.
        message: String,
    },
    /// Something that the user should know, which does not end the turn.
    Notice {
        /// One line.
        message: String,
    },
    /// The turn is over.
    TurnEnded {
        /// How it went.
        status: Status,
        /// Why, unless it is done or was interrupted. No other event repeats it.
        error: Option<String>,
        /// Set if it is the model that could not be used, for a program to act on.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        error_kind: Option<ErrorKind>,
        /// Prompts that did not reach the conversation or were too long to stay in it, to give back to the user.
        unsent: Vec<Prompt>,
    },
}

/// What fills a model's window, in tokens. The parts are estimates, scaled so that together they
/// match the provider's latest count.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct ContextUse {
    /// The whole window.
    pub window: u64,
    /// Mermaid's own system prompt, and the named agent's.
    pub system: u64,
    /// The project's instructions and the list of skills.
    pub instructions: u64,
    /// The descriptions of the tools.
    pub tools: u64,
    /// Prompts, notes, replies and calls.
    pub messages: u64,
    /// The text of tool results.
    pub results: u64,
    /// Pictures.
    pub images: u64,
    /// The input of all the conversation's requests so far.
    pub sent: u64,
    /// The part of that which the provider read from its cache.
    pub cached: u64,
}

impl ContextUse {
    /// The parts together.
    pub fn used(&self) -> u64 {
        self.system + self.instructions + self.tools + self.messages + self.results + self.images
    }
}

/// A way to take file changes back.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Reversal {
    /// [`Op::Undo`].
    Undo,
    /// [`Op::Redo`].
    Redo,
    /// [`Op::Rewind`].
    Rewind,
}

/// How a turn went. No other way will be added.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    /// The model gave its answer.
    Done,
    /// Something went wrong.
    Failed,
    /// It ran into a limit on steps, cost or length, or went round in a loop.
    Limit,
    /// A call was not permitted, and no change or command succeeded after it.
    Blocked,
    /// The user stopped it.
    Interrupted,
}

/// A question for the user: may this happen?
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Approval {
    /// What to name in the answer.
    pub id: ApprovalId,
    /// The name of the subagent that asks. Unset for the main agent.
    pub subagent: Option<String>,
    /// The call that asks.
    pub call_id: String,
    /// Its tool.
    pub tool: String,
    /// What would happen.
    pub intent: Intent,
    /// Why that needs asking.
    pub reason: String,
    /// The rules that together would allow it, which [`Decision::Always`] adds.
    pub rules: Vec<Rule>,
}

/// Tells the approvals of one conversation apart.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
pub struct ApprovalId(pub u64);
