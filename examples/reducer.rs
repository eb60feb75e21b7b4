//! The loop with no runtime and no `async`. This program plays the model and the tool itself, and
//! prints each event of one turn as JSON.
//!
//! `cargo run -p examples --example reducer`

use std::collections::VecDeque;

use mermaid_agent::Op;
use mermaid_agent::reducer::{CallOutcome, Cmd, Outcome, Prepared, Start, State, Wish, update};
use mermaid_core::{
    Intent, Message, ModelId, ModelInfo, Request, StopReason, StreamEvent, ToolCall, ToolSpec,
};
use serde_json::json;

fn main() -> anyhow::Result<()> {
    let mut state = State::new(Start::new(ModelId::new("example", "clock-watcher"), "/project"));
    let mut inbox = VecDeque::from([Op::prompt("What time is it?").into()]);

    while let Some(msg) = inbox.pop_front() {
        let cmds;
        (state, cmds) = update(state, msg);
        for cmd in cmds {
            match cmd {
                Cmd::Emit(event) => println!("{}", serde_json::to_string(&event)?),
                Cmd::Prepare { ticket, wish } => inbox.push_back(ticket.answer(prepare(wish))),
                Cmd::Stream { ticket, request } => {
                    let pieces = [reply(&request), StreamEvent::End(StopReason::Done)];
                    inbox.extend(pieces.map(|it| ticket.answer(Outcome::Stream(Ok(it)))));
                }
                Cmd::Inspect(job) => {
                    inbox.push_back(
                        job.answer(CallOutcome::Inspected(Intent::harmless("the time"))),
                    );
                }
                Cmd::Run { job, .. } => {
                    inbox.push_back(job.answer(CallOutcome::finished(true, "noon")))
                }
                // There is no log to write, and nothing running to stop.
                _ => {}
            }
        }
    }
    anyhow::ensure!(state.is_idle(), "the turn waits for an answer that it never got");
    Ok(())
}

/// Says what the model can do, and how its requests begin.
fn prepare(wish: Wish) -> Outcome {
    let parameters = json!({"type": "object", "properties": {}});
    let clock = ToolSpec { name: "clock".into(), description: "Tell the time.".into(), parameters };
    Outcome::Prepared(
        Ok(Prepared::new(wish, ModelInfo::new(8192), "Be brief.", vec![clock]).into()),
    )
}

/// The model: it looks at the clock, and then says what it saw.
fn reply(request: &Request) -> StreamEvent {
    match request.messages.last().map(AsRef::as_ref) {
        Some(Message::Tool(result)) => StreamEvent::Text(format!("It is {}.", result.to_text())),
        _ => StreamEvent::Call(ToolCall::new("clock", json!({}))),
    }
}
