//! Running git for one tool call.

use std::ffi::OsStr;
use std::io::{self, Read, Seek, Write};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use mermaid_core::text::clip;
use mermaid_core::{CancellationToken, Confinement, ToolContext, ToolError};

use super::{Git, inert, os_string};
use crate::sandbox::Cell;
use crate::shell::{Ending, Sink, cut_off, plain};

/// How long git may take, hooks included.
const TIMEOUT: Duration = Duration::from_secs(600);
/// The most that is held of what git prints.
const MAX_BYTES: usize = 256 << 20;

/// Left by whatever started Mermaid, these would turn git on other files.
const INHERITED: [&str; 8] = [
    "GIT_DIR",
    "GIT_COMMON_DIR",
    "GIT_WORK_TREE",
    "GIT_INDEX_FILE",
    "GIT_LITERAL_PATHSPECS",
    "GIT_GLOB_PATHSPECS",
    "GIT_NOGLOB_PATHSPECS",
    "GIT_ICASE_PATHSPECS",
];

/// The files that mark an operation as unfinished, each with the command that goes on with it.
const OPERATIONS: [(&str, &str); 6] = [
    ("rebase-apply/applying", "am"),
    ("rebase-apply", "rebase"),
    ("rebase-merge", "rebase"),
    ("MERGE_HEAD", "merge"),
    ("CHERRY_PICK_HEAD", "cherry-pick"),
    ("REVERT_HEAD", "revert"),
];

pub(super) struct Repository<'a> {
    pub(super) git: &'a Git,
    pub(super) cell: Option<Cell>,
    pub(super) cancel: CancellationToken,
    /// If git must start no program, the settings that see to it.
    inert: Option<Vec<String>>,
}

impl<'a> Repository<'a> {
    /// Git with its hooks and filters, held in as `context` says.
    pub(super) async fn open(git: &'a Git, context: &ToolContext) -> Result<Self, ToolError> {
        let cell = git.runner.cell(context).await.map_err(cannot_run)?;
        Ok(Self { git, cell, cancel: context.cancel.clone(), inert: None })
    }

    /// Git outside any sandbox, with no hook, monitor or download. It must not look at the work
    /// tree, where filters apply.
    pub(super) fn unconfined(git: &'a Git, cancel: &CancellationToken) -> Self {
        let settings = inert::SETTINGS.into_iter().chain(["core.quotePath=false"]);
        Self {
            git,
            cell: None,
            cancel: cancel.clone(),
            inert: Some(settings.map(String::from).collect()),
        }
    }

    /// Git that starts no program, whatever the repository says.
    pub(super) async fn for_reading(
        git: &'a Git,
        context: &ToolContext,
    ) -> Result<Self, ToolError> {
        let mut this = Self::unconfined(git, &context.cancel);
        if context.confinement != Confinement::None {
            // Not needed, unless a background process adds a filter after they have been listed.
            this.cell = git.runner.sandbox.cell(false, false, context).await.ok();
        }
        let keys = this.output(&inert::LIST_KEYS).await?;
        let off = inert::filters_off(&String::from_utf8_lossy(&keys)).ok_or_else(|| {
            ToolError::new("A git filter here cannot be turned off. Run git with execute_command.")
        })?;
        this.inert.get_or_insert_default().extend(off);
        Ok(this)
    }

    pub(super) fn command(&self, args: &[impl AsRef<OsStr>]) -> Command {
        let Git { program, project, search_path, runner } = self.git;
        let mut command = runner.shell.program(program, project, self.cell.as_ref());
        for name in INHERITED {
            command.env_remove(name);
        }
        command.env("GIT_CEILING_DIRECTORIES", project.parent().unwrap_or(project));
        if let Some(settings) = &self.inert {
            command.args(settings.iter().flat_map(|it| ["-c", it]));
            command.env("PATH", search_path).env("GIT_WORK_TREE", project).envs(inert::VARIABLES);
        }
        command.args(args);
        command
    }

    pub(super) async fn output(&self, args: &[&str]) -> Result<Vec<u8>, ToolError> {
        self.run(self.command(args), &[]).await
    }

    /// What `command` prints when it is given `input`.
    pub(super) async fn run(&self, command: Command, input: &[u8]) -> Result<Vec<u8>, ToolError> {
        let mut output = Vec::new();
        let mut keep = |bytes: &[u8]| {
            if output.len() <= MAX_BYTES {
                output.extend(bytes);
            }
        };
        self.stream(command, input, &mut keep).await?;
        if output.len() > MAX_BYTES {
            return Err(ToolError::new("git printed too much. Run it with execute_command."));
        }
        Ok(output)
    }

    /// Passes on what `command` prints. What it has to complain of is in the error.
    pub(super) async fn stream(
        &self,
        command: Command,
        input: &[u8],
        sink: Sink<'_>,
    ) -> Result<(), ToolError> {
        let mut errors = tempfile::tempfile().map_err(cannot_run)?;
        let own = errors.try_clone().map_err(cannot_run)?;
        self.execute(command, input, Some(own), sink).await.map_err(|error| {
            let mut bytes = Vec::new();
            drop(errors.rewind().and_then(|()| errors.take(1 << 16).read_to_end(&mut bytes)));
            ToolError::new(format!("{}\n{error}", clip(plain(&bytes).trim(), 1000)).trim_start())
        })
    }

    /// Runs `command` to its end. Its standard error goes to `errors`, or else with its output.
    pub(super) async fn execute(
        &self,
        mut command: Command,
        input: &[u8],
        errors: Option<std::fs::File>,
        sink: Sink<'_>,
    ) -> Result<(), ToolError> {
        let run = async {
            if !input.is_empty() {
                let mut file = tempfile::tempfile()?;
                file.write_all(input).and_then(|()| file.rewind())?;
                command.stdin(file);
            }
            let cell = self.cell.as_ref();
            let mut running = self.git.runner.shell.start(command, errors, cell)?;
            let ending = running.wait(cut_off(Some(TIMEOUT), cell, &self.cancel), sink).await;
            running.finish(sink).await;
            ending
        };
        Err(ToolError::new(match run.await.map_err(cannot_run)? {
            Ending::Exited(status) if status.success() => return Ok(()),
            Ending::Exited(_) => "git failed.",
            Ending::TimedOut => "git took ten minutes, and was stopped.",
            Ending::Interrupted => "git was interrupted.",
        }))
    }

    /// The folder with this work tree's `HEAD` and index.
    pub(super) async fn data_folder(&self) -> Result<PathBuf, ToolError> {
        let output = self.output(&["rev-parse", "--absolute-git-dir"]).await?;
        Ok(os_string(output.strip_suffix(b"\n").unwrap_or(&output)).into())
    }
}

/// The git command that is halfway through in the repository with this data `folder`.
pub(super) fn unfinished(folder: &Path) -> Option<&'static str> {
    OPERATIONS.iter().find(|(mark, _)| folder.join(mark).exists()).map(|(_, command)| *command)
}

fn cannot_run(error: io::Error) -> ToolError {
    ToolError::new(format!("git could not be run: {error}."))
}
