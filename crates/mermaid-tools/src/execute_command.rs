//! The `execute_command` tool.

use std::process::ExitStatus;
use std::sync::Arc;
use std::time::{Duration, Instant};
use std::{fs, io};

use mermaid_core::{
    Access, Confinement, Fact, Intent, Output, Sandboxing, Tool, ToolContext, ToolError,
    async_trait,
};
use tokio::sync::Notify;

use crate::Options;
use crate::commands::{Handover, Jobs, ROOM_FOR_SANDBOX, Runner, Url, with_notes};
use crate::shell::{Capture, Ending, cut_off};

/// How long a background command has to fail, or to say where it listens.
const START: Duration = Duration::from_secs(2);
/// How long it still has when it has said so.
const AFTER_URL: Duration = Duration::from_millis(200);

/// What `execute_command` gives for a command that succeeded and printed nothing.
pub const NO_OUTPUT: &str = "[Done, with no output.]";
const INTERRUPTED: &str = "Interrupted, and stopped before it finished.";
const WAY_OUT: &str =
    "If there is no other way, call again with outside_sandbox: true, which asks the user.";

/// Runs a line of shell. Dropping it ends its jobs, and whatever its commands left running.
#[derive(Debug)]
pub(crate) struct ExecuteCommand {
    pub(crate) runner: Arc<Runner>,
    jobs: Jobs,
    patience: Duration,
}

impl ExecuteCommand {
    /// The project in `options` must be a real path. Nothing is set up before the first command.
    pub(crate) fn new(options: Options) -> Self {
        let (jobs, patience) = (options.jobs.clone(), options.patience);
        Self { runner: Arc::new(Runner::new(options)), jobs, patience }
    }
}

/// Run a shell command in the working folder. It gets no input.
#[derive(serde::Deserialize, schemars::JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Args {
    command: String,
    /// Seconds
    timeout: Option<u64>,
    background: Option<bool>,
    outside_sandbox: Option<bool>,
}

#[async_trait]
impl Tool for ExecuteCommand {
    const NAME: &str = "execute_command";
    type Args = Args;

    fn intent(&self, args: &Args, context: &ToolContext) -> Result<Intent, ToolError> {
        if args.command.trim().is_empty() {
            return Err(ToolError::new("command is empty. Give a line of shell, like ls"));
        }
        let sandbox = match args.outside_sandbox {
            Some(true) => Sandboxing::Declined,
            _ => self.runner.sandboxing(context),
        };
        Ok(Intent::new(&args.command, Access::Command { line: args.command.clone(), sandbox }))
    }

    async fn run(&self, args: Args, context: &ToolContext) -> Result<Output, ToolError> {
        let mut notes = Vec::new();
        // Running in the folder above instead would turn `rm -r *` on the wrong files.
        if !context.folder.exists() {
            fs::create_dir_all(&context.folder).map_err(cannot_run)?;
            notes.push("The working folder had been deleted, so it was made again.".into());
        }
        if context.cancel.is_cancelled() {
            return Err(ToolError::new(with_notes("", &[INTERRUPTED.into()])));
        }
        if context.confinement != Confinement::None {
            return self.execute(args, notes, context).await;
        }
        // A job's guard must neither let it plant a hook for this command, nor undo this command.
        notes.extend(self.runner.sandbox.put_back().await);
        let result = self.execute(args, notes, context).await;
        self.runner.sandbox.accept_changes().await;
        result
    }
}

impl ExecuteCommand {
    async fn execute(
        &self,
        args: Args,
        mut notes: Vec<String>,
        context: &ToolContext,
    ) -> Result<Output, ToolError> {
        let timeout = args.timeout.filter(|seconds| *seconds > 0).map(Duration::from_secs);
        let background = args.background == Some(true);
        let mut cell = self.runner.cell(context).await.map_err(cannot_run)?;
        let cap = context.output_cap.saturating_sub(cell.as_ref().map_or(0, |_| ROOM_FOR_SANDBOX));
        let shell = &self.runner.shell;
        let command = shell.line(&args.command, &context.folder, cell.as_ref());
        let running = command.and_then(|it| shell.start(it, None, cell.as_ref()));
        let (mut running, began) = (running.map_err(cannot_run)?, Instant::now());
        running.outlasts_shell = background;

        let (mut capture, mut url, listening) =
            (Capture::live(context), Url::default(), Notify::new());
        let mut sink = |bytes: &[u8]| {
            capture.push(bytes);
            if background && url.look_in(bytes) {
                listening.notify_one();
            }
        };
        let limit = timeout.unwrap_or(self.patience);
        let limit = if background { limit.min(START) } else { limit };
        let enough = async {
            tokio::select! {
                ending = cut_off(Some(limit), cell.as_ref(), &context.cancel) => ending,
                () = listening.notified() => cut_off(Some(AFTER_URL), None, &context.cancel).await,
            }
        };
        let ending = running.wait(enough, &mut sink).await.map_err(cannot_run)?;

        let has_time = timeout.is_none_or(|it| background && began.elapsed() < it);
        if matches!(ending, Ending::TimedOut) && has_time {
            let log = capture.go_to_background().map_err(cannot_run)?;
            if let Some(cell) = &mut cell {
                notes.extend(cell.go_to_background().await);
            }
            let output = capture.take(cap.saturating_sub(log.as_os_str().len() + Url::MAX_BYTES));
            url.look_in(output.as_bytes());
            let limit = timeout.map(|it| it.saturating_sub(began.elapsed()));
            let handover =
                Handover { command: args.command, running, cell, capture, log, url, limit };
            let job = self.jobs.adopt(handover, &self.runner, context);
            if !background {
                notes.push(format!("Not finished after {} s.", self.patience.as_secs()));
            }
            notes.push(job.introduction());
            notes.extend(timeout.map(|it| format!("It times out after {} s.", it.as_secs())));
            let started = Fact::JobStarted(job.id, job.command);
            return Ok(Output::text(with_notes(&output, &notes)).with_fact(started));
        }

        running.finish(&mut sink).await;
        let output = capture.take(cap);
        let failure = match ending {
            Ending::Exited(status) if status.success() => None,
            Ending::Exited(status) if wanted_input(&args.command, &output) => Some(format!(
                "{} Commands get no input or terminal: pass answers as arguments or by a pipe.",
                describe(status)
            )),
            Ending::Exited(status) => Some(describe(status)),
            Ending::TimedOut => Some(format!(
                "Timed out after {} s and was stopped. Raise timeout, or leave it out and set \
                 background for a command that should keep running.",
                timeout.unwrap_or_default().as_secs()
            )),
            Ending::Interrupted => Some(INTERRUPTED.into()),
        };
        let failed = failure.is_some();
        notes.extend(failure);
        if let Some(cell) = cell {
            let remarks = cell.close(failed.then_some(&output)).await;
            let way_out = (!remarks.is_empty()).then(|| WAY_OUT.into());
            notes.extend(remarks.into_iter().chain(way_out));
        }
        if output.is_empty() && notes.is_empty() {
            return Ok(Output::text(NO_OUTPUT));
        }
        let text = with_notes(&output, &notes);
        if failed { Err(ToolError::new(text)) } else { Ok(Output::text(text)) }
    }
}

fn describe(status: ExitStatus) -> String {
    status.code().map_or_else(|| format!("Ended by {status}."), |code| format!("Exit code {code}."))
}

/// Whether a command that failed seems to have asked a question.
fn wanted_input(command: &str, output: &str) -> bool {
    const SIGNS: [&str; 5] = ["EOFError", "/dev/tty", "a terminal", "a tty", "terminal prompts"];
    let complains = |line: &str| SIGNS.iter().any(|sign| line.contains(sign));
    // The shell's own `read` fails without a word.
    let reads = command.split([';', '&', '\n']).any(|part| part.trim_start().starts_with("read "));
    reads || output.lines().rev().take(3).any(complains)
}

fn cannot_run(error: io::Error) -> ToolError {
    ToolError::new(match error.kind() {
        io::ErrorKind::ArgumentListTooLong => {
            "The command is too long. Put it in a script with write_file, and run that.".into()
        }
        _ => format!("The command could not be run: {error}."),
    })
}
