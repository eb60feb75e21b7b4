//! `mermaid run`: one task with no terminal app.

use std::path::Path;
use std::process::ExitCode;

use anyhow::{Context, Result};
use mermaid_agent::{AgentId, Event, EventKind, Op, Report, Status};
use mermaid_app::config::OutputFormat;
use mermaid_app::{App, Opened, images};
use mermaid_core::{CancellationToken, text};

use crate::args::RunArgs;
use crate::commands::{self, TerminalGuide};
use crate::console::{self, Console};
use crate::progress::Narrator;
use crate::{exit, input, signals};

pub(crate) async fn run(folder: &Path, args: RunArgs, console: &Console) -> Result<ExitCode> {
    let stop = signals::stop_token()?;
    let app = commands::load_for_work(folder);
    let servers = app.as_ref().map(|app| app.mcp.clone()).unwrap_or_default();
    let outcome = work(app, args, stop, console).await;
    servers.close().await;
    outcome
}

async fn work(
    app: Result<App, mermaid_app::Error>,
    args: RunArgs,
    stop: CancellationToken,
    console: &Console,
) -> Result<ExitCode> {
    let configured = app.as_ref().ok().and_then(|app| app.config.non_interactive.output_format);
    let format = args.format.or(configured).unwrap_or_default();

    let started = stop.run_until_cancelled(async { start(&app?, args, console).await }).await;
    let report = match started {
        Some(Ok(opened)) => follow(opened, format, stop, console).await?,
        Some(Err(error)) => {
            print_failure(format, &format!("{error:#}"));
            return Err(error);
        }
        None => {
            let report = Report { status: Status::Interrupted, error: None, ..Report::default() };
            print_unstarted(format, &report);
            report
        }
    };
    match (&report.error, report.status) {
        (Some(error), _) => console.error(error),
        (None, Status::Interrupted) => console.line("Interrupted."),
        (None, _) => {}
    }
    Ok(exit::for_status(report.status))
}

async fn start(app: &App, args: RunArgs, console: &Console) -> Result<Opened> {
    let images = args.image.iter().map(|file| images::from_file(&app.places.folder.join(file)));
    let images = images.collect::<Result<Vec<_>, _>>()?;
    let mut prompt = input::prompt(app, &args.prompt, console).await?;
    prompt.images.extend(images);
    let guide = TerminalGuide { console, yes: true };
    let set_up = args.setup.then_some(&guide as _);
    let mut choices = args.choices(&app.places.folder)?;
    choices.set_up = set_up;
    let opened = app.open(choices).await?;
    opened.warnings.iter().for_each(|warning| console.warn(warning));
    opened.conversation.send(Op::Prompt(prompt));
    Ok(opened)
}

/// Shows the turn as it goes, and prints its outcome.
async fn follow(
    Opened { mut conversation, reasoning: asked_level, jobs, .. }: Opened,
    format: OutputFormat,
    stop: CancellationToken,
    console: &Console,
) -> Result<Report> {
    let (ops, stopped) = (conversation.ops(), stop.clone().cancelled_owned());
    tokio::spawn(async move {
        stopped.await;
        ops.send(Op::Interrupt);
    });

    let (mut report, mut narrator, mut printed) =
        (Report::default(), Narrator::new(console, asked_level), Ok(()));
    let mut answered = false;
    while let Some(event) = conversation.next_event().await {
        narrator.show(&event);
        if format == OutputFormat::Jsonl && printed.is_ok() {
            printed = console::print_json(&event).inspect_err(|_| stop.cancel());
        }
        if let (AgentId::MAIN, EventKind::Replied { calls, .. }) = (event.agent, &event.kind) {
            answered = calls.is_empty();
        }
        if report.observe(&event) {
            break;
        }
    }
    for job in jobs.list().iter().filter(|job| job.ended.is_none()) {
        console.line(&format!(
            "Stopping the job {}, since the run is over.",
            text::one_line(&job.command, 100)
        ));
    }
    conversation.close().await;

    let printed = match format {
        OutputFormat::Text if answered => console::print(&report.response),
        OutputFormat::Json => console::print_json(&report),
        OutputFormat::Text | OutputFormat::Jsonl => printed,
    };
    console::unless_reader_left(printed).context("cannot write to standard output")?;
    Ok(report)
}

/// Gives a program that asked for JSON some, though no turn could start.
pub(crate) fn print_failure(format: OutputFormat, error: &str) {
    print_unstarted(format, &Report::failed(error));
}

fn print_unstarted(format: OutputFormat, report: &Report) {
    let kind = EventKind::TurnEnded {
        status: report.status,
        error: report.error.clone(),
        error_kind: report.error_kind,
        unsent: Vec::new(),
    };
    // The exit code tells the same, should this fail too.
    let _ = match format {
        OutputFormat::Text => Ok(()),
        OutputFormat::Json => console::print_json(report),
        OutputFormat::Jsonl => console::print_json(&Event { agent: AgentId::MAIN, kind }),
    };
}
