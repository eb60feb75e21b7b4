//! The `mermaid` binary: parse arguments, call a library, print, pick the exit code.

mod acp;
mod args;
mod commands;
mod console;
mod exit;
mod input;
#[cfg_attr(not(feature = "mcp"), path = "no_mcp.rs")]
mod mcp;
mod progress;
mod providers;
mod replay;
mod run;
mod signals;

use std::process::ExitCode;
use std::time::Duration;

use clap::Parser;
use mermaid_app::{App, Places};
use mermaid_tui::Start;

use crate::args::{Cli, Command};
use crate::console::Console;

fn main() -> ExitCode {
    let cli = Cli::try_parse().and_then(Cli::settle).unwrap_or_else(|error| {
        if error.use_stderr() {
            run::print_failure(
                args::format_asked_for(),
                error.to_string().lines().next().unwrap_or_default(),
            );
        }
        error.exit()
    });
    let console = Console::new();
    start(cli, &console).unwrap_or_else(|error| {
        console.error(&format!("{error:#}"));
        exit::for_error(&error)
    })
}

fn start(cli: Cli, console: &Console) -> anyhow::Result<ExitCode> {
    // The loop runs on the worker, so that a blocked standard output cannot keep an interrupt from it.
    let runtime =
        tokio::runtime::Builder::new_multi_thread().worker_threads(1).enable_all().build()?;
    let folder = &cli.directory;
    let outcome = runtime.block_on(async {
        let Some(command) = cli.command else {
            let mut start =
                Start::new(commands::load_for_work(folder)?, cli.session.choices(folder)?);
            (start.prompt, start.pick_session) = (cli.prompt, cli.sessions);
            mermaid_tui::run(start).await?;
            return Ok(ExitCode::SUCCESS);
        };
        match command {
            Command::Run(args) => run::run(folder, args, console).await,
            Command::Setup(args) => commands::setup(folder, args, console).await,
            Command::List(args) => providers::list(&App::load(folder)?, args, console).await,
            Command::Status(args) => providers::status(&App::load(folder)?, args).await,
            Command::Login { provider } => {
                providers::login(&App::load(folder)?, provider, console).await
            }
            Command::Add(args) => mcp::add(&App::load(folder)?, args, console).await,
            Command::Remove { name } => mcp::remove(&App::load(folder)?, &name),
            Command::Mcp(args) => mcp::show(&App::load(folder)?, args, console).await,
            Command::Replay(args) => replay::replay(folder, args, console),
            Command::Acp(args) => acp::serve(folder, args).await,
            Command::Completions { shell } => commands::done(&args::completions(shell)),
            Command::ExtractPdf => commands::extract_pdf(),
            Command::Init => commands::init(folder),
            Command::Trust => commands::trust(folder),
            Command::Undo(args) => {
                commands::restore("undo", Places::find(folder)?.undo(args.dry_run)?, args)
            }
            Command::Redo(args) => {
                commands::restore("redo", Places::find(folder)?.redo(args.dry_run)?, args)
            }
        }
    });
    runtime.shutdown_timeout(Duration::from_secs(2));
    outcome
}
