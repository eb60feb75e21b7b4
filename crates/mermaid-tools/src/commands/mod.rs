//! The tools that run programs: commands, their jobs, and git.

mod git;
mod job;
mod jobs;
mod url;

use std::io;
use std::sync::Arc;

pub(crate) use git::{find_git, inert as inert_git};
pub(crate) use jobs::Handover;
pub use jobs::{JobInfo, Jobs};
use mermaid_core::{AnyTool, CancellationToken, Confinement, Sandboxing, ToolContext};
pub(crate) use url::Url;

use crate::Options;
use crate::execute_command::ExecuteCommand;
use crate::sandbox::{Cell, Sandbox};
use crate::shell::Shell;

/// What the sandbox has to say about a command fits in this many bytes.
pub(crate) const ROOM_FOR_SANDBOX: usize = 600;

pub(crate) fn tools(options: Options) -> Vec<Arc<dyn AnyTool>> {
    let (project, jobs) = (options.project.clone(), options.jobs.clone());
    let execute = ExecuteCommand::new(options);
    let git = git::tools(project, &execute.runner);
    let mut tools: Vec<Arc<dyn AnyTool>> = vec![Arc::new(execute), Arc::new(job::Look(jobs))];
    tools.extend(git);
    tools
}

/// What those tools share. Only they hold it, so every process ends when they are dropped.
#[derive(Debug)]
pub(crate) struct Runner {
    // The processes must be gone before the sandbox has its last look at what they changed.
    pub(crate) shell: Shell,
    pub(crate) sandbox: Sandbox,
    closing: CancellationToken,
}

impl Runner {
    pub(crate) fn new(options: Options) -> Self {
        let shell = Shell::new(&options);
        Self { shell, sandbox: Sandbox::new(options), closing: CancellationToken::new() }
    }

    /// Whether a command that does not ask to leave the sandbox can be held in.
    pub(crate) fn sandboxing(&self, context: &ToolContext) -> Sandboxing {
        match context.confinement {
            // Finding out takes a process, and would make no difference.
            Confinement::None => Sandboxing::Available,
            Confinement::Sandbox { .. } => self
                .sandbox
                .probe()
                .map_or_else(Sandboxing::Unavailable, |()| Sandboxing::Available),
        }
    }

    /// The confinement that `context` asks for.
    pub(crate) async fn cell(&self, context: &ToolContext) -> io::Result<Option<Cell>> {
        let Confinement::Sandbox { write_project, open_network } = context.confinement else {
            return Ok(None);
        };
        self.sandbox.cell(write_project, open_network, context).await.map(Some)
    }
}

impl Drop for Runner {
    fn drop(&mut self) {
        self.closing.cancel();
    }
}

/// A program's `output`, and then in brackets what Mermaid has to say.
pub(crate) fn with_notes(output: &str, notes: &[String]) -> String {
    match (output, notes.join(" ").as_str()) {
        (output, "") => output.into(),
        ("", notes) => format!("[{notes}]"),
        (output, notes) => format!("{output}\n[{notes}]"),
    }
}
