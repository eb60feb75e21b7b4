//! Performs the reducer's commands. It decides nothing: every outcome goes back in as a message.

mod checkpointer;
mod delegate;
mod gate;
mod line;
mod prepare;
mod scope;

use std::collections::{BTreeMap, HashMap, VecDeque};
use std::future::poll_fn;
use std::io::{self, Write};
use std::sync::Arc;
use std::task::Poll;

use mermaid_core::{CancellationToken, Part};
use mermaid_session::{Entry, Log, Scratch};
use tokio::sync::{Mutex, mpsc, oneshot};
use tokio::task::JoinSet;

use self::checkpointer::Checkpointer;
use self::prepare::Kit;
use self::scope::{Scope, Signal};
use crate::recording::Track;
use crate::reducer::{Cmd, Input, Msg, Start, State, update};
use crate::secrets::Secrets;
use crate::{Agent, AgentId, Conversation, Decision, Event, EventKind, Op, Ops};

/// How many events a listener, or signals the loop, may fall behind.
const BACKLOG: usize = 256;

pub(crate) fn spawn(agent: Agent, log: Option<Log>, entries: Vec<Entry>) -> Conversation {
    let kept = agent.0.scratch.as_ref().zip(log.as_ref()).map(|(all, log)| all.join(log.id()));
    let scratch = Arc::new(kept.map_or_else(Scratch::temporary, Scratch::at));
    let start = Start {
        session: log.as_ref().map(|log| log.id().into()),
        model: agent.0.provider.model().clone(),
        settings: agent.0.settings.clone(),
        permissions: agent.0.permissions.clone(),
        project: agent.0.toolbox.project.clone(),
        scratch: scratch.folder().into(),
        entries,
    };
    let (ops, op_inbox) = mpsc::unbounded_channel();
    let (listener, events) = mpsc::channel(BACKLOG);
    let (signals, signal_inbox) = mpsc::channel(BACKLOG);
    let (news, news_inbox) = mpsc::unbounded_channel();
    let project = Some(&agent.0.toolbox.project).filter(|project| project.has_root());
    let recording = agent.0.recording.as_ref().map(|it| it.path().to_owned());
    let checkpoints = agent.0.store.as_ref().zip(project);
    let checkpoints = checkpoints.map(|(store, it)| store.checkpoints(it).leaving_out(recording));
    let runtime = Runtime {
        checkpointer: checkpoints.map(Checkpointer::new),
        track: None,
        turn_began_at: 0,
        secrets: Arc::default(),
        scratch,
        changing: Arc::default(),
        workers: BTreeMap::new(),
        background: JoinSet::new(),
        first_turn: CancellationToken::new(),
        life: CancellationToken::new(),
        agent,
        log,
        log_is_failing: false,
        signals,
        news,
        permits: HashMap::new(),
        permits_asked: 0,
        inbox: VecDeque::new(),
        outbox: VecDeque::new(),
    };
    let id = start.session.clone();
    let task = tokio::spawn(runtime.run(start, op_inbox, signal_inbox, news_inbox, listener));
    Conversation { id, ops: Ops(ops), events, task }
}

struct Runtime {
    agent: Agent,
    workers: BTreeMap<AgentId, Worker>,
    log: Option<Log>,
    log_is_failing: bool,
    checkpointer: Option<Checkpointer>,
    /// Set while the conversation is being recorded.
    track: Option<Track>,
    /// How far the log had come when the turn began, which names the turn in checkpoints.
    turn_began_at: u64,
    secrets: Arc<Secrets>,
    scratch: Arc<Scratch>,
    /// Held by the call that may be changing files.
    changing: Arc<Mutex<()>>,
    /// Slow notes and warming, which belong to no turn.
    background: JoinSet<()>,
    /// Fires when the first turn begins.
    first_turn: CancellationToken,
    /// Fires when the conversation is over.
    life: CancellationToken,
    signals: mpsc::Sender<Signal>,
    news: mpsc::UnboundedSender<Msg>,
    permits: HashMap<u64, oneshot::Sender<bool>>,
    permits_asked: u64,
    /// Messages that the reducer has yet to take.
    inbox: VecDeque<Msg>,
    /// Events that the listener has had no room for.
    outbox: VecDeque<Event>,
}

/// What one agent works with.
struct Worker {
    kit: Kit,
    scope: Scope,
}

impl Runtime {
    async fn run(
        mut self,
        start: Start,
        mut ops: mpsc::UnboundedReceiver<Op>,
        mut signals: mpsc::Receiver<Signal>,
        mut news: mpsc::UnboundedReceiver<Msg>,
        listener: mpsc::Sender<Event>,
    ) {
        let _life = self.life.clone().drop_guard();
        if let Some(recording) = self.agent.0.recording.clone() {
            self.secrets.learn(self.agent.0.host.secrets().await);
            self.keep_track(recording.begin(start.clone(), &self.secrets));
        }
        let mut state = State::new(start);
        loop {
            // While the listener is behind, only ops get in. That bounds memory, and an interrupt still works.
            let listener_is_behind = !self.outbox.is_empty();
            let work = poll_fn(|cx| {
                let signal = self.workers.values_mut().find_map(|worker| worker.scope.poll(cx));
                signal.map_or(Poll::Pending, Poll::Ready)
            });
            let msg = tokio::select! {
                biased;
                Some(op) = ops.recv() => self.admit(op).await,
                Ok(room) = listener.reserve(), if listener_is_behind => {
                    if let Some(event) = self.outbox.pop_front() {
                        room.send(event);
                    }
                    continue;
                }
                Some(msg) = news.recv(), if !listener_is_behind => msg,
                Some(signal) = signals.recv(), if !listener_is_behind => self.accept(signal),
                signal = work, if !listener_is_behind => self.accept(signal),
                else => return,
            };
            self.inbox.push_back(msg);
            let mut last = None;
            while let Some(msg) = self.inbox.pop_front() {
                if let Some(track) = self.track.take() {
                    self.keep_track(track.add(msg.clone(), &self.secrets));
                }
                let cmds;
                (state, cmds) = update(state, msg);
                for cmd in cmds {
                    // Listeners stop at the end of a turn, so what ending it brought up goes first.
                    if matches!(cmd, Cmd::Emit(Event { kind: EventKind::TurnEnded { .. }, .. })) {
                        last = Some(cmd);
                    } else {
                        self.perform(cmd).await;
                    }
                }
            }
            if let Some(cmd) = last {
                self.perform(cmd).await;
            }
        }
    }

    /// A prompt may hold a secret too, as when a diff or a log is piped in.
    async fn admit(&mut self, mut op: Op) -> Msg {
        let host = self.agent.0.host.clone();
        let mut named = match &op {
            Op::Prompt(prompt) => host.named_files(prompt).await,
            _ => Vec::new(),
        };
        let mut texts: Vec<_> = match &mut op {
            Op::Prompt(prompt) => prompt.attachments.iter_mut().chain([&mut prompt.text]).collect(),
            Op::Note { text }
            | Op::Compact { focus: Some(text) }
            | Op::Decide { decision: Decision::No { reason: Some(text) }, .. } => vec![text],
            // These may be the first to open an epoch.
            Op::Compact { .. } | Op::Context => Vec::new(),
            _ => return op.into(),
        };
        texts.extend(named.iter_mut().flat_map(|file| &mut file.parts).filter_map(
            |part| match part {
                Part::Text(text) => Some(text),
                _ => None,
            },
        ));
        self.secrets.learn(host.secrets().await);
        texts.into_iter().for_each(|text| *text = self.secrets.mask(std::mem::take(text)));
        if !named.is_empty() {
            self.report(Input::Named(named));
        }
        op.into()
    }

    /// Keeps the handles that a signal carries, and leaves the data for the reducer.
    fn accept(&mut self, signal: Signal) -> Msg {
        match signal {
            Signal::Msg(msg) => msg,
            Signal::Prepared(ticket, gathered) => self.unpack(ticket, gathered),
            Signal::Permit { agent, call_id, access, answer } => {
                self.permits_asked += 1;
                self.permits.insert(self.permits_asked, answer);
                Msg { agent, input: Input::Permit { request: self.permits_asked, call_id, access } }
            }
        }
    }

    async fn perform(&mut self, cmd: Cmd) {
        match cmd {
            Cmd::Emit(event) => self.outbox.push_back(event),
            Cmd::Log(entry) => {
                let written = self.log.as_mut().map(|log| log.append(&entry));
                self.watch_log(written);
                if self.log.as_ref().is_some_and(Log::is_running_out_of_room) {
                    self.report(Input::OutOfRoom);
                }
            }
            Cmd::Prepare { ticket, wish } => {
                if ticket.agent == AgentId::MAIN {
                    self.turn_began_at = self.log.as_ref().map_or(0, Log::last_id);
                }
                self.prepare(ticket, wish);
            }
            // If this fails the model finds no file, and calls the tool again.
            Cmd::Keep { name, text } => {
                self.scratch.create(&name).map(|mut file| file.write_all(text.as_bytes())).ok();
            }
            Cmd::Warm(wish) => self.warm(wish),
            Cmd::Checkpoint => {
                let cancel = self.worker(AgentId::MAIN).scope.token();
                self.checkpointer.iter().for_each(|checkpointer| checkpointer.warm(cancel.clone()));
            }
            Cmd::Rewind(keep) => self.log.iter_mut().for_each(|log| log.rewind(keep)),
            Cmd::Restore(task) => self.restore(task).await,
            Cmd::Diff => self.diff().await,
            Cmd::Stream { ticket, request } => {
                let Worker { kit, scope } = self.worker(ticket.agent);
                scope.reply = Some((ticket, kit.provider.stream(request)));
            }
            Cmd::Inspect(job) => self.inspect(job),
            Cmd::Run { job, intent } => self.run_call(job, intent),
            Cmd::Permit { request, granted } => {
                // Whoever asked may have ended meanwhile.
                self.permits.remove(&request).map(|answer| answer.send(granted));
            }
            Cmd::Remember(rules) => {
                if let Err(fault) = self.agent.0.host.remember(&rules).await {
                    self.report(Input::Notice(fault));
                }
            }
            Cmd::Cancel(agent) => self.worker(agent).scope.cancel(),
            Cmd::EndTurn(AgentId::MAIN) => {
                self.worker(AgentId::MAIN).scope = Scope::default();
                self.sync_log().await;
                self.settle_checkpoints().await;
            }
            Cmd::EndTurn(subagent) => drop(self.workers.remove(&subagent)),
        }
    }

    /// A subagent's is made on first use, with the main agent's provider.
    fn worker(&mut self, agent: AgentId) -> &mut Worker {
        let main = self.workers.get(&AgentId::MAIN).map(|main| &main.kit.provider);
        let provider = main.unwrap_or(&self.agent.0.provider).clone();
        let new = || Worker { kit: Kit::bare(provider), scope: Scope::default() };
        self.workers.entry(agent).or_insert_with(new)
    }

    /// Tells the main agent what came of a command that was performed on the spot.
    fn report(&mut self, input: Input) {
        self.inbox.push_back(Msg { agent: AgentId::MAIN, input });
    }

    fn keep_track(&mut self, track: io::Result<Track>) {
        match track {
            Ok(track) => self.track = Some(track),
            Err(error) => self.report(Input::Notice(format!("the recording has stopped: {error}"))),
        }
    }

    async fn sync_log(&mut self) {
        let Some(mut log) = self.log.take() else { return };
        if let Ok((synced, log)) = tokio::task::spawn_blocking(move || (log.sync(), log)).await {
            self.log = Some(log);
            self.watch_log(Some(synced));
        }
    }

    /// A log that cannot be written does not stop the work, but the user hears of it, once.
    fn watch_log(&mut self, outcome: Option<Result<(), mermaid_session::Error>>) {
        let error = outcome.and_then(Result::err);
        if let Some(error) = error.as_ref().filter(|_| !self.log_is_failing) {
            self.report(Input::Notice(format!("the conversation is not being saved: {error}")));
        }
        self.log_is_failing = error.is_some();
    }
}
