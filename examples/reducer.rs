//! The loop with no runtime and no `async`. This program plays the model and the tool itself, and
//! prints each event of one turn as JSON.
//!
//! `cargo run -p examples --example reducer`

use std::collections::VecDeque;

use mermaid_agent::reducer::{
    CallOutcome, Cmd, Input, Job, Msg, Outcome, Prepared, Start, State, Ticket, Wish, update,
};
use mermaid_agent::{AgentId, Op, Permissions, Profile, Settings};
use mermaid_core::{
    Intent, Message, ModelId, ModelInfo, Part, Request, StopReason, StreamEvent, ToolCall, ToolSpec,
};
use mermaid_session::Epoch;
use serde_json::json;

fn main() -> anyhow::Result<()> {
    let mut state = State::new(Start {
        session: None,
        model: ModelId::new("example", "clock-watcher"),
        settings: Settings::default(),
        permissions: Permissions::default(),
        project: "/project".into(),
        scratch: "/scratch".into(),
        entries: Vec::new(),
    });
    let prompt = Input::Op(Op::Prompt("What time is it?".into()));
    let mut inbox = VecDeque::from([Msg { agent: AgentId::MAIN, input: prompt }]);

    while let Some(msg) = inbox.pop_front() {
        let cmds;
        (state, cmds) = update(state, msg);
        for cmd in cmds {
            match cmd {
                Cmd::Emit(event) => println!("{}", serde_json::to_string(&event)?),
                Cmd::Prepare { ticket, wish } => inbox.push_back(answer(ticket, prepare(wish))),
                Cmd::Stream { ticket, request } => {
                    let pieces = [reply(&request), StreamEvent::End(StopReason::Done)];
                    inbox.extend(pieces.map(|it| answer(ticket, Outcome::Stream(Ok(it)))));
                }
                Cmd::Inspect(Job { ticket, index, .. }) => {
                    let inspected = CallOutcome::Inspected(Intent::harmless("the time"));
                    inbox.push_back(answer(ticket, Outcome::Call(index, inspected)));
                }
                Cmd::Run { job: Job { ticket, index, .. }, .. } => {
                    let (parts, facts) = (vec![Part::Text("noon".into())], Vec::new());
                    let finished = CallOutcome::Finished { ok: true, parts, facts, diff: None };
                    inbox.push_back(answer(ticket, Outcome::Call(index, finished)));
                }
                // There is no log to write, and nothing running to stop.
                _ => {}
            }
        }
    }
    anyhow::ensure!(state.is_idle(), "the turn waits for an answer that it never got");
    Ok(())
}

fn answer(ticket: Ticket, outcome: Outcome) -> Msg {
    Msg { agent: ticket.agent, input: Input::Outcome(ticket, outcome) }
}

/// Says what the model can do, and how its requests begin.
fn prepare(Wish { agent, model, .. }: Wish) -> Outcome {
    let parameters = json!({"type": "object", "properties": {}});
    let clock = ToolSpec { name: "clock".into(), description: "Tell the time.".into(), parameters };
    let (system, tools) = ("Be brief.".into(), [clock].into());
    Outcome::Prepared(Ok(Box::new(Prepared {
        info: ModelInfo::new(8192),
        profile: Profile { name: agent.clone(), ..Profile::default() },
        epoch: Epoch { model, agent, system, standing: Vec::new(), tools },
        notes: Vec::new(),
        notices: Vec::new(),
    })))
}

/// The model: it looks at the clock, and then says what it saw.
fn reply(request: &Request) -> StreamEvent {
    match request.messages.last().map(AsRef::as_ref) {
        Some(Message::Tool(result)) => {
            StreamEvent::Text(format!("It is {}.", Part::join_text(&result.parts)))
        }
        _ => {
            let arguments = json!({}).into();
            StreamEvent::Call(ToolCall { id: "1".into(), name: "clock".into(), arguments })
        }
    }
}
