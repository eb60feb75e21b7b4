//! The command line.

mod choices;
mod completions;

use std::path::PathBuf;
use std::str::FromStr;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::error::ErrorKind;
use clap::{Args, CommandFactory, Parser, Subcommand};
use clap_complete::Shell;
use mermaid_agent::{Mode, Rule};
use mermaid_app::ModelChoice;
use mermaid_app::config::OutputFormat;
use mermaid_core::{ParseError, ReasoningLevel};

pub(crate) use self::completions::completions;

pub(crate) const EXTRACT_PDF: &str = "extract-pdf";

/// An AI coding agent for the terminal, local first.
#[derive(Parser)]
#[command(name = "mermaid", version)]
pub(crate) struct Cli {
    /// Work in this folder
    #[arg(
        short = 'C',
        global = true,
        value_name = "DIR",
        default_value = ".",
        hide_default_value = true
    )]
    pub(crate) directory: PathBuf,
    #[command(subcommand)]
    pub(crate) command: Option<Command>,
    /// The first message in the terminal app
    pub(crate) prompt: Option<String>,
    /// Pick a saved conversation first
    #[arg(long, conflicts_with_all = ["continue_latest", "resume"])]
    pub(crate) sessions: bool,
    #[command(flatten)]
    pub(crate) session: SessionArgs,
}

#[derive(Subcommand)]
pub(crate) enum Command {
    /// Do one task with no terminal app
    #[command(
        after_help = "Exit codes: 0 done, 1 failed, 2 usage or config error, 3 limit, 4 blocked, 130 interrupted."
    )]
    Run(RunArgs),
    /// Get a working local model, or with `search` a local search engine
    Setup(SetupArgs),
    /// List the models of every usable provider
    List(ReportArgs),
    /// Check the settings, the providers, the sandbox and the project's files
    Status(ReportArgs),
    /// Check a provider's key and store it
    Login {
        /// The provider; `ollama` means Ollama Cloud. The key is asked for, or read from a pipe
        provider: Option<String>,
    },
    /// Add an MCP server, once it has been seen to work
    Add(AddArgs),
    /// Remove an MCP server, and its secrets
    Remove {
        /// Its name
        name: String,
    },
    /// List the MCP servers, with their tools and errors
    Mcp(McpArgs),
    /// Write a commented config
    Init,
    /// Let this project's config, agents and MCP servers take full effect
    Trust,
    /// Take back the last turn's file changes in this project
    Undo(UndoArgs),
    /// Take back the last undo
    Redo(UndoArgs),
    /// Feed a recording to the loop again, offline, and name the first step that differs
    #[command(after_help = "Exit codes: 0 as recorded, 1 a step differs, 2 it cannot be read.")]
    Replay(ReplayArgs),
    /// Serve an editor over the Agent Client Protocol, on standard input and output
    Acp(AgentArgs),
    /// Print the script with which a shell completes these commands
    Completions {
        /// The shell
        shell: Shell,
    },
    /// Read one PDF for another Mermaid, which a bad one then cannot crash
    #[command(hide = true, name = EXTRACT_PDF)]
    ExtractPdf,
}

#[derive(Args)]
pub(crate) struct RunArgs {
    /// The task. Piped input is added to it, and `-` waits for that
    pub(crate) prompt: Vec<String>,
    /// What to print: text, json or jsonl
    #[arg(short, long, ignore_case = true, hide_possible_values = true)]
    #[arg(value_parser = one_of::<OutputFormat>(&["text", "json", "jsonl"]))]
    pub(crate) format: Option<OutputFormat>,
    #[command(flatten)]
    session: SessionArgs,
    /// Show the model this picture too; may be repeated
    #[arg(long, value_name = "FILE")]
    pub(crate) image: Vec<PathBuf>,
    /// Go on until this command passes, for up to five tries
    #[arg(long, value_name = "CMD")]
    check: Option<String>,
    /// Make at most this many requests to the model
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    max_steps: Option<u32>,
    /// Stop once this many dollars are spent
    #[arg(long, value_name = "USD", value_parser = dollars)]
    max_cost: Option<f64>,
    /// Show the tool calls and run none
    #[arg(long)]
    no_execute: bool,
    /// Do `setup --yes` first if the model is not there
    #[arg(long)]
    pub(crate) setup: bool,
}

/// What any conversation can be started with.
#[derive(Args, Default, PartialEq)]
pub(crate) struct AgentArgs {
    /// The model; a bare name means Ollama, and hf:OWNER/REPO one from huggingface.co
    #[arg(short, long, value_name = "PROVIDER/NAME")]
    model: Option<ModelChoice>,
    /// How hard it thinks: none, minimal, low, medium, high, xhigh or max
    #[arg(long, value_name = "LEVEL", ignore_case = true, hide_possible_values = true)]
    #[arg(value_parser = one_of::<ReasoningLevel>(&ReasoningLevel::ALL.map(ReasoningLevel::name)))]
    reasoning: Option<ReasoningLevel>,
    /// Who answers: build, plan, review, explore, or one in .mermaid/agents
    #[arg(long, value_name = "NAME")]
    agent: Option<String>,
    /// What runs unasked: read-only, ask, auto or full
    #[arg(long, value_name = "MODE", ignore_case = true, hide_possible_values = true)]
    #[arg(value_parser = one_of::<Mode>(&Mode::ALL.map(Mode::name)))]
    permissions: Option<Mode>,
    /// Allow this too, such as 'execute_command(cargo test)'; may be repeated
    #[arg(long, value_name = "RULE")]
    allow: Vec<Rule>,
}

/// The same, and which conversation.
#[derive(Args, Default, PartialEq)]
pub(crate) struct SessionArgs {
    #[command(flatten)]
    agent: AgentArgs,
    /// Go on with this project's latest conversation
    #[arg(short = 'c', long = "continue")]
    continue_latest: bool,
    /// Go on with this conversation
    #[arg(long, value_name = "ID", conflicts_with = "continue_latest")]
    resume: Option<String>,
    /// Record every step in this file, for `mermaid replay`
    #[arg(long, value_name = "FILE")]
    record: Option<PathBuf>,
}

#[derive(Args)]
pub(crate) struct ReplayArgs {
    /// From --record
    pub(crate) file: PathBuf,
    /// What to print: the transcript, or the events
    #[arg(short, long, value_parser = ["text", "jsonl"], default_value = "text")]
    pub(crate) format: String,
    /// Write the same inputs to this file, with what the loop now does about them
    #[arg(long, value_name = "FILE")]
    pub(crate) record: Option<PathBuf>,
}

#[derive(Args)]
pub(crate) struct SetupArgs {
    /// Start SearXNG in a rootless Podman container instead, for web search
    #[arg(value_name = "search", value_parser = ["search"], hide_possible_values = true, conflicts_with = "model")]
    pub(crate) search: Option<String>,
    /// Install and download without asking
    #[arg(short, long)]
    pub(crate) yes: bool,
    /// This model instead of the best that fits: an Ollama name, or hf:OWNER/REPO
    #[arg(short, long)]
    pub(crate) model: Option<ModelChoice>,
}

#[derive(Args)]
pub(crate) struct ReportArgs {
    /// What to print
    #[arg(short, long, value_parser = ["text", "json"], default_value = "text")]
    pub(crate) format: String,
}

#[derive(Args)]
pub(crate) struct AddArgs {
    /// A name from the catalogue, which `mermaid add` alone lists; or any, with a command or --url
    pub(crate) name: Option<String>,
    /// The program to run, and its arguments
    #[arg(last = true, requires = "name")]
    pub(crate) command: Vec<String>,
    /// The address of a remote server
    #[arg(long, requires = "name", conflicts_with = "command")]
    pub(crate) url: Option<String>,
    /// A variable for the program; with no value it is a secret, and asked for. May be repeated
    #[arg(short, long, value_name = "NAME[=VALUE]", requires = "name")]
    pub(crate) env: Vec<String>,
    /// A header for the address; with no value it is a secret, and asked for. May be repeated
    #[arg(short = 'H', long, value_name = "NAME[: VALUE]", requires = "url")]
    pub(crate) header: Vec<String>,
}

#[derive(Args)]
pub(crate) struct McpArgs {
    #[command(subcommand)]
    pub(crate) command: Option<McpCommand>,
    #[command(flatten)]
    pub(crate) report: ReportArgs,
}

#[derive(Subcommand)]
pub(crate) enum McpCommand {
    /// Sign in to a remote server, in a browser
    Login {
        /// Its name
        name: String,
    },
}

#[derive(Args)]
pub(crate) struct UndoArgs {
    /// Say what would happen, and change nothing
    #[arg(short = 'n', long)]
    pub(crate) dry_run: bool,
}

impl Cli {
    /// Lets the shared flags come before `run` as well as after it. Before any other command they
    /// would be ignored, so they are refused.
    pub(crate) fn settle(mut self) -> Result<Self, clap::Error> {
        let for_app_only = self.prompt.is_some() || self.sessions;
        let has_flags = self.session != SessionArgs::default();
        match &mut self.command {
            None => {}
            Some(_) if !for_app_only && !has_flags => {}
            Some(Command::Run(run)) if !for_app_only && run.session == SessionArgs::default() => {
                run.session = std::mem::take(&mut self.session);
            }
            Some(_) => {
                return Err(Self::command().error(
                    ErrorKind::ArgumentConflict,
                    "put the flags after the command, and quote a prompt of several words",
                ));
            }
        }
        Ok(self)
    }
}

/// Names that a shell can complete.
fn one_of<T>(names: &[&'static str]) -> impl TypedValueParser<Value = T> + use<T>
where
    T: FromStr<Err = ParseError> + Clone + Send + Sync + 'static,
{
    PossibleValuesParser::new(names).try_map(|name| name.parse())
}

fn dollars(text: &str) -> Result<f64, &'static str> {
    let amount = text.trim_start_matches('$').parse::<f64>().ok();
    amount
        .filter(|it| it.is_finite() && *it > 0.0)
        .ok_or("write an amount above zero, such as 0.50")
}

/// The format on a command line that did not parse, so that a program still gets its JSON.
pub(crate) fn format_asked_for() -> OutputFormat {
    let args: Vec<_> = std::env::args_os().map(|arg| arg.to_string_lossy().into_owned()).collect();
    let format_at = |(index, arg): (usize, &String)| {
        let attached =
            arg.strip_prefix("--format").or(arg.strip_prefix("-f"))?.trim_start_matches('=');
        if attached.is_empty() { args.get(index + 1)?.parse().ok() } else { attached.parse().ok() }
    };
    args.iter().enumerate().find_map(format_at).unwrap_or_default()
}
