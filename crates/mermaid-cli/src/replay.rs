//! `mermaid replay`: a recording's transcript, and the first step that differs.

use std::path::Path;
use std::process::ExitCode;

use anyhow::{Context, Result};
use mermaid_agent::{AgentId, Event, EventKind, Recording, Replay, ReplayStep, Status};
use mermaid_core::text;

use crate::args::ReplayArgs;
use crate::console::{self, Console};
use crate::exit::Usage;
use crate::progress::Narrator;

pub(crate) fn replay(folder: &Path, args: ReplayArgs, console: &Console) -> Result<ExitCode> {
    let unusable = |error| Usage(format!("cannot replay {}: {error}", args.file.display()));
    let mut replay = Replay::open(folder.join(&args.file)).map_err(unusable)?;
    if let Some(copy) = recording(folder, args.record.as_deref())? {
        replay = replay.record(copy);
    }
    let page = Console::standard_output();
    let (mut narrator, mut steps, mut first) = (Narrator::new(&page, None), 0, None);
    for step in replay {
        let step = step.map_err(unusable)?;
        for event in step.events() {
            if args.format == "jsonl" {
                console::unless_reader_left(console::print_json(event))?;
            } else {
                narrator.show(event);
                tell(event, &page);
            }
        }
        steps += 1;
        first = first.or_else(|| describe(&step, steps));
        // What follows a difference answers commands that were not given, so it is only copied.
        if first.is_some() && args.record.is_none() {
            break;
        }
    }
    match &first {
        None => console.line(&format!("All {steps} steps are as recorded.")),
        Some(difference) => console.error(difference),
    }
    Ok(u8::from(first.is_some()).into())
}

/// The file that `--record` names, if any.
pub(crate) fn recording(folder: &Path, file: Option<&Path>) -> Result<Option<Recording>> {
    let create = |file: &Path| {
        Recording::create(folder.join(file))
            .with_context(|| Usage(format!("cannot record to {}", file.display())))
    };
    file.map(create).transpose()
}

fn describe(step: &ReplayStep, number: usize) -> Option<String> {
    let difference = step.difference.as_ref()?;
    let msg = text::one_line(&serde_json::to_string(&step.msg.input).ok()?, 120);
    Some(format!(
        "step {number}, on line {}, differs at {difference}\n  after:    {msg}",
        step.line
    ))
}

/// What `run` has no need to narrate.
fn tell(Event { agent, kind }: &Event, page: &Console) {
    match kind {
        EventKind::ApprovalNeeded(it) => page.line(&format!("? {} {}", it.tool, it.intent.subject)),
        _ if *agent != AgentId::MAIN => {}
        EventKind::Prompted { prompt, .. } => {
            page.line(&format!("> {}", prompt.text.replace('\n', "\n> ")));
        }
        EventKind::Replied { text, calls } if calls.is_empty() => page.line(text.trim()),
        EventKind::Restored { files: Some(files), dry_run: false, .. } => {
            page.line(files.to_string().trim_end());
        }
        EventKind::TurnEnded { error: Some(error), .. } => page.error(error),
        EventKind::TurnEnded { status: Status::Interrupted, .. } => page.line("Interrupted."),
        _ => {}
    }
}
