//! Measures an agent and a model together, on small tasks with checks that the agent cannot see.

#![expect(clippy::print_stdout, reason = "the scores are the output")]

mod agent;
mod attempt;
mod events;
mod folder;
mod score;
mod server;
mod task;
mod verify;

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use clap::{Args, ValueEnum};

use self::agent::{Agent, Peer};
use self::attempt::Attempt;
use self::folder::Folder;
use self::score::Score;
use self::server::Server;
use self::task::Task;

/// The context window, in tokens, that every agent gets.
const WINDOW: u64 = 8192;
/// The most requests that an agent may make for one task.
const MAX_STEPS: u64 = 20;

#[derive(Args)]
#[command(after_help = "The server is $OLLAMA_HOST, or else $OPENAI_BASE_URL (with no key).\n\
    Needs curl, git, sh, python3 (3.11), node, cc and rustc.")]
pub(crate) struct Options {
    /// The model, as its server names it
    #[arg(long, required_unless_present = "verify")]
    model: Option<String>,
    /// Which tasks
    #[arg(long, value_enum, default_value = "tuning")]
    set: Set,
    /// Only these tasks of the tuning set
    #[arg(long, value_name = "NAME", num_args = 1..)]
    only: Vec<String>,
    /// The agent's program [default: target/release/mermaid, or the peer on PATH]
    #[arg(long, value_name = "PATH")]
    binary: Option<PathBuf>,
    /// Measure this agent instead of Mermaid. Nothing confines the commands that it runs
    #[arg(long, value_enum)]
    peer: Option<Peer>,
    /// Turn Mermaid's guide for small models off, to see what it gains
    #[arg(long, conflicts_with = "peer")]
    unguided: bool,
    /// Write a transcript of each tuning task here
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// The time for one task
    #[arg(long, value_name = "SECONDS", default_value_t = 180)]
    timeout: u64,
    /// Run no model: prove that each check takes its reference solution, and refuses less
    #[arg(long, conflicts_with_all = ["model", "set", "only"])]
    verify: bool,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Set {
    Tuning,
    HeldOut,
    All,
}

pub(crate) fn run(options: &Options) -> Result<()> {
    let Some(model) = &options.model else { return verify::run() };
    ensure!(options.only.is_empty() || options.set == Set::Tuning, "--only is for the tuning set");
    let tuning = chosen(task::tuning()?, &options.only)?;
    if let Some(out) = &options.out {
        fs::create_dir_all(out).with_context(|| format!("cannot create {}", out.display()))?;
    }
    let agent = Agent::new(options, Server::from_environment()?, model)?;
    let folder = Folder::new();
    let attempt =
        |task: &Task| Attempt::make(&agent, &folder, task, Duration::from_secs(options.timeout));

    let mut rows = Vec::new();
    if options.set != Set::HeldOut {
        let mut kinds = BTreeMap::<_, Score>::new();
        for task in &tuning {
            let attempt = attempt(task)?;
            println!("{:<26} {attempt}", task.name);
            if let Some(out) = &options.out {
                save(out, task, &attempt, &folder)?;
            }
            *kinds.entry(task.kind).or_default() += attempt.score;
        }
        rows.extend(kinds.iter().map(|(kind, score)| (format!("{kind:?}"), *score)));
        rows.push(("Tuning".into(), kinds.into_values().sum()));
    }
    if options.set != Set::Tuning {
        let (tasks, mut total) = (task::held_out()?, Score::default());
        for (number, task) in (1..).zip(&tasks) {
            eprintln!("held-out task {number} of {}", tasks.len());
            total += attempt(task)?.score;
        }
        rows.push(("Held out".into(), total));
    }
    print!("\n{}", score::table(&rows));
    Ok(())
}

fn chosen(mut tasks: Vec<Task>, names: &[String]) -> Result<Vec<Task>> {
    let known: Vec<_> = tasks.iter().map(|task| task.name.as_str()).collect();
    for name in names {
        ensure!(known.contains(&name.as_str()), "`{name}` is none of {}", known.join(", "));
    }
    tasks.retain(|task| names.is_empty() || names.contains(&task.name));
    Ok(tasks)
}

fn save(out: &Path, task: &Task, attempt: &Attempt, folder: &Folder) -> Result<()> {
    let path = out.join(&task.name);
    fs::write(path.with_extension("txt"), attempt.transcript(task))?;
    // Events leave out the system prompt, notes and nudges, which Mermaid's own log has.
    if let Some(log) = folder.conversation_log() {
        fs::copy(log, path.with_extension("jsonl"))?;
    }
    Ok(())
}
