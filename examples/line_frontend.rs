//! A frontend in plain lines, which asks before each change. Ctrl+C stops the turn; Ctrl+D quits.
//!
//! `cargo run -p examples --example line_frontend -- ollama/qwen3.5:9b`

use std::io::{self, Write};

use anyhow::Context;
use mermaid_agent::{Agent, AgentId, Approval, Decision, Event, EventKind, Mode, Op};
use mermaid_core::text::printable;
use tokio::sync::mpsc;

#[tokio::main]
async fn main() -> anyhow::Result<()> {
    let model = std::env::args().nth(1).context("give a MODEL")?;
    let mut conversation = Agent::builder(mermaid_providers::connect(&model)?)
        .tools(mermaid_tools::standard(".")?)
        .mode(Mode::Ask)
        .attended()
        .build()
        .spawn();

    let ops = conversation.ops();
    tokio::spawn(async move {
        while tokio::signal::ctrl_c().await.is_ok() {
            ops.send(Op::Interrupt);
        }
    });

    // Several approvals can wait at once. The first is the one on the screen.
    let mut waiting: Vec<Approval> = Vec::new();
    let mut lines = typed_lines();
    print("> ")?;
    loop {
        tokio::select! {
            line = lines.recv() => conversation.send(match (line, waiting.first()) {
                (None, _) => return Ok(()),
                (Some(line), None) => Op::prompt(line),
                (Some(line), Some(it)) => Op::Decide { approval: it.id, decision: decide(&line) },
            }),
            event = conversation.next_event() => {
                let Event { agent, kind } = event.context("the agent crashed")?;
                let asked = waiting.first().map(|it| it.id);
                match kind {
                    EventKind::ApprovalNeeded(approval) => waiting.push(approval),
                    EventKind::ApprovalClosed { approval } => waiting.retain(|it| it.id != approval),
                    kind if agent == AgentId::MAIN => print(&describe(kind))?,
                    _ => {}
                }
                if let Some(next) = waiting.first().filter(|it| Some(it.id) != asked) {
                    print(&question(next))?;
                }
            }
        }
    }
}

fn describe(event: EventKind) -> String {
    match event {
        EventKind::Text { delta } => delta,
        EventKind::Progress(progress) => format!("[{}]\n", progress.activity),
        EventKind::Retrying(retry) => format!("\n[Starting again: {}]\n", retry.reason),
        EventKind::ToolStarted { name, subject, .. } => format!("\n[{name} {subject}]\n"),
        EventKind::Notice { message } => format!("\n[{message}]\n"),
        EventKind::TurnEnded { status, error, unsent, .. } => {
            let unsent: String =
                unsent.iter().map(|it| format!("Not sent: {}\n", it.text)).collect();
            format!("\n[{}]\n{unsent}> ", error.unwrap_or_else(|| format!("{status:?}")))
        }
        _ => String::new(),
    }
}

fn question(Approval { tool, intent, reason, rules, .. }: &Approval) -> String {
    let (diff, subject) = (intent.diff.as_deref().unwrap_or_default(), &intent.subject);
    let rules: Vec<_> = rules.iter().map(ToString::to_string).collect();
    format!(
        "\n{diff}Allow {tool} {subject:?} ({reason})?\ny, a (always {rules:?}), or say why not: "
    )
}

fn decide(answer: &str) -> Decision {
    match answer.trim() {
        "y" => Decision::Once,
        "a" => Decision::Always,
        "" | "n" => Decision::No { reason: None },
        reason => Decision::No { reason: Some(reason.into()) },
    }
}

/// Models and programs can write escape codes, which a terminal would obey.
fn print(text: &str) -> io::Result<()> {
    print!("{}", printable(text));
    io::stdout().flush()
}

/// Reading blocks and cannot be cancelled, so it has a thread of its own.
fn typed_lines() -> mpsc::Receiver<String> {
    let (sender, receiver) = mpsc::channel(1);
    std::thread::spawn(move || {
        io::stdin().lines().map_while(Result::ok).try_for_each(|line| sender.blocking_send(line))
    });
    receiver
}
