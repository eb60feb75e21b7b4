//! Feeds the reducer messages in any order, late and repeated, and checks what must always hold.

use std::collections::{BTreeMap, BTreeSet};

use mermaid_agent::reducer::{
    CallOutcome, Cmd, Input, Msg, Outcome, Prepared, Start, State, Ticket, update,
};
use mermaid_agent::{
    AgentId, ApprovalId, Decision, Event, EventKind, Mode, Op, Permissions, Profile, Settings,
    Status,
};
use mermaid_core::{
    Access, Arguments, ErrorKind, Intent, Message, ModelId, ModelInfo, Part, Price, ProviderError,
    Request, Retry, StopReason, StreamEvent, ToolCall, ToolSpec,
};
use mermaid_session::{Entry, Epoch};
use proptest::collection::vec;
use proptest::prelude::any;
use proptest::test_runner::{Config, RngSeed, TestRunner};
use serde_json::json;

const MAX_STEPS: u32 = 10;

#[test]
fn the_invariants_hold_whatever_arrives_when() {
    let config = Config {
        rng_seed: RngSeed::Fixed(7),
        failure_persistence: None,
        ..Config::with_cases(400)
    };
    let endings = std::cell::RefCell::new(BTreeSet::new());
    let play = |moves: Vec<[u8; 3]>| {
        let mut world = World::new();
        moves.into_iter().for_each(|dice| world.play(dice));
        world.wind_down();
        endings.borrow_mut().extend(world.reached);
        Ok(())
    };
    TestRunner::new(config).run(&vec(any::<[u8; 3]>(), 0..400), play).unwrap();
    let reached: Vec<_> = endings.into_inner().into_iter().collect();
    assert_eq!(
        reached,
        [
            "Blocked",
            "Done",
            "Failed",
            "Interrupted",
            "Limit",
            "check",
            "subagent",
            "summary",
            "waited"
        ],
        "the moves are too tame"
    );
}

#[derive(Default)]
struct World {
    state: Option<State>,
    /// Every command that expects an outcome, from this turn and all before it.
    effects: Vec<Cmd>,
    /// The ticket of each running agent's latest effect.
    current: BTreeMap<AgentId, Ticket>,
    /// The subagents that have yet to end, and whether each has made a request.
    subagents: BTreeMap<AgentId, bool>,
    requests_in_turn: u32,
    in_turn: bool,
    serial: u32,
    approvals: u64,
    /// Calls that were asked for and have no result yet.
    open_calls: BTreeSet<(AgentId, String)>,
    /// Calls that are running, with their place and whether they only read.
    running: BTreeMap<(AgentId, String), (Ticket, usize, bool)>,
    ever_run: BTreeSet<(AgentId, String)>,
    errors_shown: BTreeSet<String>,
    prompts_owed: Vec<String>,
    prompts_placed: Vec<(usize, String)>,
    last_request: Option<Request>,
    log: Vec<Entry>,
    reached: BTreeSet<String>,
}

fn start(entries: Vec<Entry>) -> State {
    State::new(Start {
        session: None,
        model: ModelId::new("p", "m"),
        settings: Settings {
            attended: true,
            max_steps: Some(MAX_STEPS),
            check: Some("test".into()),
            ..Settings::default()
        },
        permissions: Permissions::default(),
        project: "/project".into(),
        scratch: "/scratch".into(),
        entries,
    })
}

fn prepared(model: ModelId) -> Outcome {
    let tools =
        [ToolSpec { name: "tool".into(), description: String::new(), parameters: json!({}) }];
    let (agent, system) = (Profile::DEFAULT.into(), "system".into());
    let epoch = Epoch { model, agent, system, standing: Vec::new(), tools: tools.into() };
    let info = ModelInfo { price: Some(Price::FREE), ..ModelInfo::new(2000) };
    let (profile, notes, notices) = Default::default();
    Outcome::Prepared(Ok(Box::new(Prepared { info, profile, epoch, notes, notices })))
}

fn finished(ok: bool, size: usize) -> CallOutcome {
    CallOutcome::Finished {
        ok,
        parts: vec![Part::Text("x".repeat(size))],
        facts: Vec::new(),
        diff: None,
    }
}

impl World {
    fn new() -> Self {
        Self { state: Some(start(Vec::new())), ..Self::default() }
    }

    fn play(&mut self, [kind, which, how]: [u8; 3]) {
        self.serial += 1;
        let input = match kind {
            _ if !self.in_turn && kind > 60 => self.prompt(),
            0..8 => self.prompt(),
            8..12 => Input::Op(Op::Interrupt),
            12..14 => Input::Op(Op::SetMode { mode: Mode::ALL[usize::from(how) % 4] }),
            14..16 => Input::Op(Op::SetModel { model: ModelId::new("p", format!("m{}", how % 2)) }),
            16..18 => Input::Op(Op::Compact { focus: None }),
            18..19 => Input::Op(Op::Context),
            19..40 => {
                let decisions = [Decision::Once, Decision::Always, Decision::No { reason: None }];
                let approval = ApprovalId(self.approvals.saturating_sub(u64::from(which % 4 / 3)));
                Input::Op(Op::Decide {
                    approval,
                    decision: decisions[usize::from(how) % 3].clone(),
                })
            }
            // Mostly one of the latest effects, sometimes any.
            _ => {
                let back = if kind < 70 { which } else { which % 8 / 5 };
                let Some(effect) = self.effects.iter().rev().nth(back.into()) else { return };
                self.outcome_of(effect.clone(), how)
            }
        };
        self.send(input);
    }

    fn prompt(&mut self) -> Input {
        self.prompts_owed.push(format!("prompt {}", self.serial));
        Input::Op(Op::Prompt(format!("prompt {}", self.serial).into()))
    }

    fn outcome_of(&self, effect: Cmd, how: u8) -> Input {
        let error = |kind| ProviderError::new(kind, format!("error {}", self.serial));
        let call = |name: &str, arguments| {
            let id = ["", "same", "other"][usize::from(how) % 3].into();
            StreamEvent::Call(ToolCall {
                id,
                name: name.into(),
                arguments: Arguments::parse(arguments),
            })
        };
        let (ticket, outcome) = match effect {
            Cmd::Prepare { ticket, .. } if how < 20 => {
                (ticket, Outcome::Prepared(Err(error(ErrorKind::Auth))))
            }
            Cmd::Prepare { ticket, wish } => (ticket, prepared(wish.model)),
            Cmd::Stream { ticket, .. } => (
                ticket,
                Outcome::Stream(match how {
                    0..6 => Err(error(ErrorKind::Server)),
                    6..12 => Err(error(ErrorKind::Overflow)),
                    12..18 => Ok(StreamEvent::Retry(Retry {
                        reason: "busy".into(),
                        attempt: 2,
                        wait_ms: 1,
                    })),
                    18..70 => Ok(StreamEvent::Text("text".repeat(usize::from(how) * 6))),
                    70..80 => Ok(call("unknown", "{}")),
                    80..90 => Ok(call("tool", "{")),
                    90..170 => Ok(call("tool", "{}")),
                    170..180 => Ok(StreamEvent::End(StopReason::Length)),
                    _ => Ok(StreamEvent::End(StopReason::Done)),
                }),
            ),
            Cmd::Inspect(job) => (
                job.ticket,
                Outcome::Call(
                    job.index,
                    match how % 8 {
                        0 => finished(false, 1),
                        1..4 => CallOutcome::Inspected(Intent::new(
                            "",
                            Access::Read("/project/a".into()),
                        )),
                        4..6 => CallOutcome::Inspected(Intent::new(
                            "",
                            Access::Write("/project/a".into()),
                        )),
                        _ => CallOutcome::Inspected(Intent::new(
                            "",
                            Access::Write("/elsewhere/a".into()),
                        )),
                    },
                ),
            ),
            Cmd::Run { job, intent } => (
                job.ticket,
                Outcome::Call(
                    job.index,
                    match how % 4 {
                        0 => CallOutcome::Output("output".into()),
                        1 | 2 if job.ticket.agent == AgentId::MAIN && intent.only_reads() => {
                            CallOutcome::Delegated { agent: "build".into(), prompt: "task".into() }
                        }
                        _ => finished(how > 100, usize::from(how) * 20),
                    },
                ),
            ),
            other => unreachable!("{other:?} has no outcome"),
        };
        Input::Outcome(ticket, outcome)
    }

    fn send(&mut self, input: Input) {
        let before = self.state.take().unwrap();
        let agent =
            if let Input::Outcome(ticket, _) = &input { ticket.agent } else { AgentId::MAIN };
        let is_stale =
            matches!(&input, Input::Outcome(ticket, _) if Some(ticket) != self.current.get(&agent));
        let fatal = match (&input, self.effects.last()) {
            (
                Input::Outcome(at, Outcome::Stream(Err(error))),
                Some(Cmd::Stream { ticket, request }),
            ) if !is_stale
                && agent == AgentId::MAIN
                && at == ticket
                && !asks_for_summary(request) =>
            {
                Some(error.clone()).filter(|error| error.kind == ErrorKind::Server)
            }
            _ => None,
        };
        let (after, cmds) = update(before.clone(), Msg { agent, input });
        if is_stale {
            assert_eq!((&after, &cmds), (&before, &Vec::new()), "an old outcome touched the state");
        }
        cmds.into_iter().for_each(|cmd| self.check(cmd));
        assert_eq!(after.is_idle(), !self.in_turn);
        assert!(
            fatal.is_none_or(|error| self.errors_shown.contains(&error.message)),
            "an error was not shown"
        );
        self.state = Some(after);
    }

    fn check(&mut self, cmd: Cmd) {
        match &cmd {
            Cmd::Emit(event) => return self.check_event(event),
            Cmd::Log(entry) => {
                if !matches!(entry, Entry::Message { .. }) {
                    self.last_request = None;
                }
                return self.log.push(entry.clone());
            }
            Cmd::Prepare { ticket, .. } => drop(self.current.insert(ticket.agent, *ticket)),
            Cmd::Stream { ticket, request } => {
                self.current.insert(ticket.agent, *ticket);
                assert_one_result_per_call(request);
                self.requests_in_turn += 1;
                assert!(self.requests_in_turn <= MAX_STEPS, "the step limit was passed");
                if let Some(is_at_work) = self.subagents.get_mut(&ticket.agent) {
                    *is_at_work = true;
                    let at_work = self.subagents.values().filter(|it| **it).count();
                    assert_eq!(at_work, 1, "subagents shared a local model");
                    self.reached.extend((self.subagents.len() > 1).then(|| "waited".into()));
                }
                if ticket.agent != AgentId::MAIN || asks_for_summary(request) {
                    return self.effects.push(cmd);
                }
                let earlier = self.last_request.replace(request.clone()).unwrap_or_default();
                assert!(
                    request.messages.starts_with(&earlier.messages),
                    "the history changed within an epoch"
                );
            }
            Cmd::Rewind(keep) => return self.log.truncate(*keep),
            Cmd::Inspect(_) => {}
            Cmd::Run { job, intent, .. } => {
                let (agent, is_check) = (job.ticket.agent, job.call_id == "check");
                let call = (agent, job.call_id.clone());
                assert!(is_check || self.ever_run.insert(call.clone()), "a call ran twice");
                self.running.insert(call, (job.ticket, job.index, intent.only_reads()));
                let own: Vec<_> = self.running.values().filter(|it| it.0.agent == agent).collect();
                let only_reads = own.iter().all(|(_, _, reads)| *reads);
                assert!(only_reads || own.len() == 1, "a change ran beside another call");
            }
            _ => return,
        }
        self.effects.push(cmd);
    }

    fn check_event(&mut self, Event { agent, kind: event }: &Event) {
        let mut settle = |text: &str| {
            assert_eq!(self.prompts_owed.remove(0), text, "a prompt was lost or reordered")
        };
        match event {
            EventKind::TurnStarted { .. } => {
                assert!(!std::mem::replace(&mut self.in_turn, true));
                self.requests_in_turn = 0;
            }
            EventKind::SubagentStarted { .. } => {
                assert_eq!(self.subagents.insert(*agent, false), None)
            }
            EventKind::SubagentEnded { .. } => {
                assert!(self.subagents.remove(agent).is_some(), "a subagent ended twice");
                self.current.remove(agent);
                self.reached.insert("subagent".into());
            }
            EventKind::CheckFinished { .. } => {
                assert!(self.running.remove(&(*agent, "check".into())).is_some());
                self.reached.insert("check".into());
            }
            EventKind::Compacted { tokens_before, tokens_after, .. } => {
                assert!(tokens_after < tokens_before, "a summary freed no room");
                self.reached.insert("summary".into());
            }
            EventKind::Prompted { prompt, place } => {
                settle(&prompt.text);
                self.prompts_placed.push((*place, prompt.text.clone()));
            }
            EventKind::Rewound { place } => {
                let taken_out = self.prompts_placed.extract_if(.., |it| it.0 >= *place);
                self.prompts_owed.splice(..0, taken_out.map(|it| it.1));
            }
            EventKind::Replied { calls, .. } => {
                assert!(
                    calls.iter().all(|call| self.open_calls.insert((*agent, call.id.clone()))),
                    "two calls share an id"
                );
            }
            EventKind::ApprovalNeeded(approval) => self.approvals = approval.id.0,
            EventKind::ToolFinished { result, .. } => {
                let call = (*agent, result.call_id.clone());
                assert!(self.open_calls.remove(&call), "a call got a second result");
                self.running.remove(&call);
                let logged = |entry: &Entry| matches!(entry, Entry::Message { message, .. } if matches!(&**message, Message::Tool(it) if it.call_id == result.call_id && it.parts.starts_with(&result.parts)));
                assert!(
                    *agent != AgentId::MAIN || self.log.last().is_some_and(logged),
                    "a result was shown before it was logged"
                );
            }
            EventKind::TurnEnded { status, error, unsent, .. } => {
                unsent.iter().for_each(|prompt| settle(&prompt.text));
                assert!(std::mem::take(&mut self.in_turn) && self.prompts_owed.is_empty());
                assert!(self.open_calls.is_empty(), "a call got no result");
                assert_eq!(error.is_none(), matches!(status, Status::Done | Status::Interrupted));
                let from_provider = error.clone().filter(|error| error.starts_with("error "));
                assert!(
                    from_provider.is_none_or(|error| self.errors_shown.insert(error)),
                    "an error showed twice"
                );
                assert!(self.subagents.is_empty(), "a subagent outlived its parent");
                self.reached.insert(format!("{status:?}"));
                self.current.clear();
            }
            EventKind::Notice { message } => {
                assert!(!message.contains("error "), "an error showed twice")
            }
            _ => {}
        }
    }

    /// A crash here would leave a log that resumes, and an interrupt ends the turn.
    fn wind_down(&mut self) {
        let main = |input| Msg { agent: AgentId::MAIN, input };
        let (resumed, _) =
            update(start(self.log.clone()), main(Input::Op(Op::Prompt("again".into()))));
        let ready = Input::Outcome(
            Ticket { turn: 1, ..Ticket::default() },
            prepared(ModelId::new("p", "m")),
        );
        for cmd in update(resumed, main(ready)).1 {
            assert!(!matches!(cmd, Cmd::Inspect(_) | Cmd::Run { .. }), "a call ran again");
            if let Cmd::Stream { request, .. } = cmd {
                assert_one_result_per_call(&request);
            }
        }

        self.send(Input::Op(Op::Interrupt));
        for (ticket, index, _) in self.running.clone().into_values() {
            self.send(Input::Outcome(ticket, Outcome::Call(index, finished(false, 1))));
        }
        assert!(!self.in_turn, "the turn outlived an interrupt");
    }
}

fn assert_one_result_per_call(request: &Request) {
    let mut open = BTreeSet::new();
    for message in &request.messages {
        match &**message {
            Message::Tool(result) => assert!(open.remove(&result.call_id), "a result has no call"),
            _ if !open.is_empty() => panic!("{open:?} have no result"),
            Message::Assistant(reply) => open.extend(reply.calls.iter().map(|call| &call.id)),
            Message::User { .. } => {}
        }
    }
    assert!(open.is_empty(), "{open:?} have no result");
}

fn asks_for_summary(request: &Request) -> bool {
    let last = request.messages.last().map(|message| Part::join_text(message.parts()));
    last.is_some_and(|text| text.contains("replaced by your summary"))
}
