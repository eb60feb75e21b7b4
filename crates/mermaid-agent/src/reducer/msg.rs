//! What goes into the reducer and what comes out. All of it is plain data.

use std::sync::Arc;

use mermaid_core::{
    Access, Confinement, Fact, Intent, Ledger, ModelId, ModelInfo, Note, Part, Progress,
    ProviderError, Request, StreamEvent, ToolSpec,
};
use mermaid_session::{Entry, Epoch, Restored};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{AgentId, Event, NamedFile, Op, Profile, Rule};

/// Something that happened to one agent.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Msg {
    /// Whose state it is for.
    pub agent: AgentId,
    /// What it is.
    pub input: Input,
}

impl From<Op> for Msg {
    fn from(op: Op) -> Self {
        Self { agent: AgentId::MAIN, input: Input::Op(op) }
    }
}

/// The kinds of [`Msg`].
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Input {
    /// The user did something.
    Op(Op),
    /// Something came of the command that carried this ticket.
    Outcome(Ticket, Outcome),
    /// A call, or a process that it left running, wants more access. [`Cmd::Permit`] answers.
    Permit {
        /// What to name in the answer.
        request: u64,
        /// The call that it stems from.
        call_id: String,
        /// What it wants.
        access: Access,
    },
    /// The host found these files named in the prompt that follows.
    Named(Vec<NamedFile>),
    /// One of the host's slow notes is ready.
    Note {
        /// The note.
        note: Note,
        /// The [`Ticket::turn`] that it is true of, unless it holds for later ones too.
        turn: Option<u32>,
    },
    /// A call, or a process that it left running, has something to tell the model.
    News {
        /// What the model reads.
        text: String,
        /// What goes into the ledger with it.
        facts: Vec<Fact>,
    },
    /// A [`Cmd::Restore`] is over.
    Restored {
        /// What was asked for.
        task: Restore,
        /// What happened to the files. Unset if there was nothing to take back.
        files: Option<Restored>,
    },
    /// A [`Cmd::Diff`] is over.
    Diff(String),
    /// Either of those failed, for this reason.
    Failed(String),
    /// The disk is full, and the log has room for one more step at most.
    OutOfRoom,
    /// The runtime has something to tell the user, such as that the log cannot be written.
    Notice(String),
}

/// Ties an outcome to the turn, and the request within it, that asked for it.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Ticket {
    /// Whose turn it is, and so whom the outcome is for.
    pub agent: AgentId,
    /// Counts up from 1.
    pub turn: u32,
    /// How many requests the turn has made.
    pub step: u32,
}

impl Ticket {
    /// The message that brings back an outcome of the command that carried this ticket.
    pub fn answer(self, outcome: Outcome) -> Msg {
        Msg { agent: self.agent, input: Input::Outcome(self, outcome) }
    }
}

/// What came of a [`Cmd`].
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Outcome {
    /// [`Cmd::Prepare`] is under way.
    Progress(Progress),
    /// [`Cmd::Prepare`] is over.
    Prepared(Result<Box<Prepared>, ProviderError>),
    /// The next item from [`Cmd::Stream`].
    Stream(Result<StreamEvent, ProviderError>),
    /// News of the call at this place in the reply.
    Call(usize, CallOutcome),
}

/// What a turn starts from.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Prepared {
    /// What the model can do.
    pub info: ModelInfo,
    /// The named agent that answers.
    pub profile: Profile,
    /// How requests begin from the next epoch on. Another model or agent opens one at once.
    pub epoch: Epoch,
    /// What the host says is true now.
    pub notes: Vec<Note>,
    /// What the host would have the user know.
    pub notices: Vec<String>,
}

impl Prepared {
    /// What `wish` asks for, with this system prompt, these tools and no notes.
    pub fn new(wish: Wish, info: ModelInfo, system: &str, tools: Vec<ToolSpec>) -> Self {
        let (Wish { agent, model, .. }, (standing, notes, notices)) = (wish, Default::default());
        let profile = Profile { name: agent.clone(), ..Profile::default() };
        let epoch = Epoch { model, agent, system: system.into(), standing, tools: tools.into() };
        Self { info, profile, epoch, notes, notices }
    }
}

/// News of one tool call.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum CallOutcome {
    /// [`Cmd::Inspect`] found what it would do.
    Inspected(Intent),
    /// It printed something while running.
    Output(String),
    /// It was a call of the `agent` tool, and has passed the gate. The reducer does the rest.
    Delegated {
        /// The name of the agent to start.
        agent: String,
        /// Its task.
        prompt: String,
    },
    /// It ran, or failed its inspection.
    Finished {
        /// Whether it succeeded.
        ok: bool,
        /// What the model reads.
        parts: Vec<Part>,
        /// What goes into the ledger.
        facts: Vec<Fact>,
        /// The change that it made.
        diff: Option<String>,
    },
}

impl CallOutcome {
    /// A call that is over, with this text for the model and no facts.
    pub fn finished(ok: bool, text: impl Into<String>) -> Self {
        Self::Finished { ok, parts: vec![Part::Text(text.into())], facts: Vec::new(), diff: None }
    }
}

/// Something for the runtime to do. A new kind breaks a driver's `match` on purpose, since a turn
/// would wait for ever for a command that was passed over.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Cmd {
    /// Show this to the frontend.
    Emit(Event),
    /// Append this entry of the main agent's to the log before doing anything that follows.
    Log(Entry),
    /// Get the model ready, and gather the tools that suit it and the host's notes.
    Prepare {
        /// For the outcomes.
        ticket: Ticket,
        /// What to get ready.
        wish: Wish,
    },
    /// Get a local model going before the first turn. Nothing comes of it.
    Warm(Wish),
    /// Write this text to the scratch folder, unless it is there already.
    Keep {
        /// The file's name, which follows from the text.
        name: String,
        /// What it holds.
        text: String,
    },
    /// Ask the prepared model for a reply, and drop any reply that is still arriving.
    Stream {
        /// For the outcomes.
        ticket: Ticket,
        /// What to send.
        request: Request,
    },
    /// Ask a tool what a call would do.
    Inspect(Job),
    /// Run a call. Exactly one [`CallOutcome::Finished`] or [`CallOutcome::Delegated`] must
    /// follow, after [`Cmd::Cancel`] too.
    Run {
        /// The call.
        job: Job,
        /// What it was permitted to do.
        intent: Intent,
    },
    /// Answer an [`Input::Permit`].
    Permit {
        /// Which one.
        request: u64,
        /// The answer.
        granted: bool,
    },
    /// Have the host keep these rules.
    Remember(Vec<Rule>),
    /// Make the next entry in the log follow this many of the conversation.
    Rewind(usize),
    /// Take file changes back, before doing anything that follows.
    Restore(Restore),
    /// Work out all of the conversation's file changes.
    Diff,
    /// Drop this agent's reply and tell its running calls to stop.
    Cancel(AgentId),
    /// The turn may change files, so get ahead with copying them.
    Checkpoint,
    /// End whatever this agent still has running. For the main agent, also see the log and the
    /// checkpoints onto the disk.
    EndTurn(AgentId),
}

/// What a turn needs from [`Cmd::Prepare`].
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Wish {
    /// The name of the agent.
    pub agent: String,
    /// The model, unless the agent has its own.
    pub model: ModelId,
    /// Whether to use `model` even so.
    pub overrides_agent: bool,
    /// For a subagent, the agent that started it, whose limits bind it too.
    pub parent: Option<Profile>,
    /// Whether the conversation begins with this turn.
    pub is_first: bool,
    /// See [`ToolContext::unreadable`](mermaid_core::ToolContext::unreadable).
    pub unreadable: Vec<String>,
}

/// Which file changes to take back.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Restore {
    /// The last turn's.
    Undo {
        /// Only say what that would do.
        dry_run: bool,
    },
    /// The last undo's.
    Redo {
        /// Only say what that would do.
        dry_run: bool,
    },
    /// All since the log had this many entries.
    Rewind {
        /// How many entries stay.
        keep: usize,
    },
}

/// A call on its way through the gate.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Job {
    /// For the outcomes.
    pub ticket: Ticket,
    /// Its place in the reply.
    pub index: usize,
    /// Its id.
    pub call_id: String,
    /// What to call.
    pub invocation: Invocation,
    /// How to hold it in.
    pub confinement: Confinement,
    /// The most bytes of text that its result may hold.
    pub output_cap: usize,
    /// See [`ToolContext::unreadable`](mermaid_core::ToolContext::unreadable).
    pub unreadable: Vec<String>,
    /// What the conversation knows.
    #[serde(skip)]
    pub ledger: Arc<Ledger>,
}

impl Job {
    /// The message that brings back news of this call.
    pub fn answer(&self, outcome: CallOutcome) -> Msg {
        self.ticket.answer(Outcome::Call(self.index, outcome))
    }
}

/// A call after repair: a tool that exists, and arguments of the types that it takes.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Invocation {
    /// The tool's exact name.
    pub tool: String,
    /// A JSON object.
    pub arguments: Arc<Value>,
}
