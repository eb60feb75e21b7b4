//! What the loop remembers.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use mermaid_core::{ErrorKind, Fact, ModelId, ModelInfo, Note, Price, ProviderError, Reply};
use mermaid_session::{Entry, Epoch};
use serde::{Deserialize, Serialize};

use super::batch::Batch;
use super::compaction::Summarising;
use super::history::History;
use super::slips::Slips;
use super::subagents::Caller;
use super::{Ticket, size, topic};
use crate::policy::Policy;
use crate::{AgentId, Mode, NamedFile, Permissions, Profile, Prompt, Settings, Status};

/// Everything about one conversation, and nothing about how it is shown.
#[derive(Debug, Clone, PartialEq)]
pub struct State {
    pub(super) shared: Shared,
    /// The main agent, and the subagents that have yet to end.
    pub(super) members: BTreeMap<AgentId, Member>,
}

/// What a [`State`] is made from.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Start {
    /// The id of the conversation, if it is stored.
    pub session: Option<String>,
    /// The model to begin with.
    pub model: ModelId,
    /// Limits and sampling.
    pub settings: Settings,
    /// What runs unasked.
    pub permissions: Permissions,
    /// The real path of the project.
    pub project: PathBuf,
    /// The real path of the folder that [`Cmd::Keep`](super::Cmd::Keep) writes to.
    pub scratch: PathBuf,
    /// What has happened so far. Empty for a new conversation.
    pub entries: Vec<Entry>,
}

impl Start {
    /// A new conversation with default settings, about the project at this real path. Its scratch
    /// folder is `.scratch` there.
    pub fn new(model: ModelId, project: impl Into<PathBuf>) -> Self {
        let (project, (session, settings, permissions, entries)) =
            (project.into(), Default::default());
        let scratch = project.join(".scratch");
        Self { session, model, settings, permissions, project, scratch, entries }
    }
}

impl State {
    /// A conversation between turns.
    pub fn new(start: Start) -> Self {
        let Start { session, model, settings, permissions, project, scratch, entries } = start;
        let history = History::of(entries);
        let resumed_as = history.epoch.as_ref().map(|epoch| epoch.agent.clone());
        let agent = settings.agent.clone().or(resumed_as).unwrap_or(Profile::DEFAULT.into());
        let mut lasting = Lasting::new(agent, model, history);
        for (id, command) in lasting.history.ledger.running_jobs() {
            let text = format!("Job {id} ({command}) ended when Mermaid last quit.");
            lasting.news.notes.push(Note::new(topic::NEWS, text));
            lasting.news.facts.push(Fact::JobEnded(*id));
        }
        let shared = Shared {
            session,
            settings,
            policy: Policy { permissions, project, scratch },
            approvals_asked: 0,
            subagents_started: 0,
            seated: BTreeMap::new(),
            said: BTreeSet::new(),
            tally: Tally::default(),
        };
        let main = Member { lasting, turn: Turn::default(), phase: None };
        Self { shared, members: [(AgentId::MAIN, main)].into() }
    }

    /// Whether no turn is running.
    pub fn is_idle(&self) -> bool {
        self.members.values().all(|member| member.phase.is_none())
    }
}

/// What the main agent and its subagents have in common.
#[derive(Debug, Clone, PartialEq)]
pub(super) struct Shared {
    pub(super) session: Option<String>,
    pub(super) settings: Settings,
    pub(super) policy: Policy,
    pub(super) approvals_asked: u64,
    pub(super) subagents_started: u32,
    /// The subagents that are at work, and whether each uses a local model.
    pub(super) seated: BTreeMap<AgentId, bool>,
    /// The notices that are not to be repeated.
    pub(super) said: BTreeSet<String>,
    pub(super) tally: Tally,
}

/// How the main agent's turn has gone, its subagents included.
#[derive(Debug, Clone, Default, PartialEq)]
pub(super) struct Tally {
    pub(super) requests: u32,
    pub(super) cost_usd: f64,
    /// Whether a change or command has succeeded.
    pub(super) acted: bool,
    /// The latest refusal that none has succeeded after.
    pub(super) blocked: Option<String>,
    /// Whether a further step might not be saved.
    pub(super) is_out_of_room: bool,
}

/// One agent.
#[derive(Debug, Clone, PartialEq)]
pub(super) struct Member {
    pub(super) lasting: Lasting,
    /// The running turn, or the last one.
    pub(super) turn: Turn,
    /// Unset between turns.
    pub(super) phase: Option<Phase>,
}

/// What outlives an agent's turn.
#[derive(Debug, Clone, PartialEq)]
pub(super) struct Lasting {
    /// The name of the agent for the next turn.
    pub(super) agent: String,
    /// The agent of this turn or the last.
    pub(super) profile: Profile,
    pub(super) model: ModelId,
    /// Whether the model was chosen after the agent, and so outranks the agent's own.
    pub(super) model_overrides: bool,
    /// Whether a change of tools opens an epoch. Otherwise it waits for one.
    pub(super) takes_new_tools: bool,
    /// The topics that the host has had in the system prompt at any time.
    pub(super) standing_topics: BTreeSet<String>,
    pub(super) history: History,
    pub(super) news: News,
    /// Set for a subagent.
    pub(super) caller: Option<Caller>,
}

impl Lasting {
    pub(super) fn new(agent: String, model: ModelId, history: History) -> Self {
        Self {
            agent,
            profile: Profile::default(),
            model,
            model_overrides: false,
            takes_new_tools: true,
            standing_topics: BTreeSet::new(),
            history,
            news: News::default(),
            caller: None,
        }
    }

    /// The modes that bind it besides the conversation's.
    pub(super) fn limits(&self) -> Vec<Mode> {
        self.profiles().filter_map(|profile| profile.mode).collect()
    }

    /// Its own, and that of the agent that started it.
    pub(super) fn profiles(&self) -> impl Iterator<Item = &Profile> {
        self.caller.iter().map(|caller| &caller.profile).chain([&self.profile])
    }
}

/// What goes with the next request, in this turn or a later one.
#[derive(Debug, Clone, Default, PartialEq)]
pub(super) struct News {
    pub(super) notes: Vec<Note>,
    pub(super) facts: Vec<Fact>,
    pub(super) named: Vec<NamedFile>,
}

/// What the user asked for besides an answer. It is seen to once the model is prepared.
#[derive(Debug, Clone, PartialEq)]
pub(super) enum Errand {
    Compact { focus: Option<String> },
    ShowContext,
}

/// What every phase of a turn has.
#[derive(Debug, Clone, Default, PartialEq)]
pub(super) struct Turn {
    pub(super) ticket: Ticket,
    /// The prompt that began the turn, until it joins the conversation.
    pub(super) opening: Option<Prompt>,
    /// Prompts typed since, until they do.
    pub(super) queue: Vec<Prompt>,
    /// The prompts that are the last thing in the conversation, and their place.
    pub(super) unanswered: Option<(usize, Vec<Prompt>)>,
    /// Notes to go with the next request.
    pub(super) notes: Vec<Note>,
    pub(super) errands: Vec<Errand>,
    /// How many entries the conversation had when it began.
    pub(super) began_at: usize,
    /// The step at which it last wrote a summary.
    pub(super) summarised_at: Option<u32>,
    pub(super) failed_checks: u32,
    /// Whether the model has reasoned without end, and so may not for the rest of the turn.
    pub(super) is_hurried: bool,
    pub(super) slips: Slips,
}

impl Turn {
    pub(super) fn take_prompts(&mut self) -> Vec<Prompt> {
        self.opening.take().into_iter().chain(self.queue.drain(..)).collect()
    }
}

#[derive(Debug, Clone, PartialEq)]
pub(super) enum Phase {
    Preparing,
    /// A subagent, until another has ended.
    Waiting(Box<Ready>),
    Streaming(Draft),
    Calling(Batch),
    Compacting(Summarising),
    Checking(Box<Ready>, Check),
}

impl Phase {
    pub(super) fn ready(&self) -> Option<&Ready> {
        match self {
            Self::Preparing => None,
            Self::Waiting(ready)
            | Self::Checking(ready, _)
            | Self::Calling(Batch { ready, .. })
            | Self::Streaming(Draft { ready, .. })
            | Self::Compacting(Summarising { draft: Draft { ready, .. }, .. }) => Some(ready),
        }
    }
}

/// How far [`Settings::check`] has come.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum Check {
    Inspecting,
    Running,
    Interrupted,
}

/// The model that a turn talks to, once it is prepared.
#[derive(Debug, Clone, PartialEq)]
pub(super) struct Ready {
    pub(super) info: ModelInfo,
    /// What the next epoch will be. The one in force may have older tools and instructions.
    pub(super) epoch: Epoch,
}

impl Ready {
    pub(super) fn window(&self) -> u64 {
        self.info.context_window.into()
    }

    pub(super) fn is_local(&self) -> bool {
        self.info.price == Some(Price::FREE)
    }

    /// The most bytes that one result, attachment or note may hold.
    pub(super) fn text_cap(&self) -> usize {
        size::bytes(self.window() / 6).clamp(2 * 1024, 48 * 1024)
    }
}

/// A reply that is still arriving.
#[derive(Debug, Clone, PartialEq)]
pub(super) struct Draft {
    pub(super) ready: Box<Ready>,
    pub(super) reply: Box<Reply>,
}

/// Where a message leaves the turn.
pub(super) enum Next {
    Idle,
    Phase(Phase),
    End(Ending),
}

impl Next {
    pub(super) fn stop(status: Status, error: impl Into<String>) -> Self {
        Ending::because(status, error).into()
    }
}

impl From<Phase> for Next {
    fn from(phase: Phase) -> Self {
        Self::Phase(phase)
    }
}

impl From<Option<Phase>> for Next {
    fn from(phase: Option<Phase>) -> Self {
        phase.map_or(Self::Idle, Self::Phase)
    }
}

impl From<Ending> for Next {
    fn from(ending: Ending) -> Self {
        Self::End(ending)
    }
}

#[derive(Debug, Clone, PartialEq)]
pub(super) struct Ending {
    pub(super) status: Status,
    pub(super) error: Option<String>,
    pub(super) error_kind: Option<ErrorKind>,
}

impl Ending {
    pub(super) const DONE: Self = Self { status: Status::Done, error: None, error_kind: None };
    pub(super) const INTERRUPTED: Self = Self { status: Status::Interrupted, ..Self::DONE };

    pub(super) fn because(status: Status, error: impl Into<String>) -> Self {
        Self { status, error: Some(error.into()), error_kind: None }
    }
}

impl From<ProviderError> for Next {
    fn from(ProviderError { kind, message }: ProviderError) -> Self {
        Ending { error_kind: Some(kind), ..Ending::because(Status::Failed, message) }.into()
    }
}
