//! What a tool call would touch, and how it is held in.

use std::path::{Path, PathBuf};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// One thing that a call needs permission for. Paths are real: absolute, with links followed.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Access {
    /// Read a file, or list or search a folder.
    Read(PathBuf),
    /// Create or change a file or folder.
    Write(PathBuf),
    /// Remove a file or folder.
    Delete(PathBuf),
    /// Run a line of shell.
    Command {
        /// The line, as the shell will get it.
        line: String,
        /// Whether it can be held in.
        sandbox: Sandboxing,
    },
    /// Connect to another machine.
    Host {
        /// Its name in lower case, or its address.
        name: String,
        /// Whether it is a standard package registry or one of the user's own mirrors.
        registry: bool,
    },
    /// Download a page.
    Fetch {
        /// The name of its machine in lower case, or its address.
        host: String,
        /// Whether the whole URL came from the user or a search, so that it carries nothing out.
        vouched: bool,
    },
    /// Put a question to a service that the user set up, and change nothing there.
    Query,
    /// See the screen, or use the mouse and keyboard.
    Desktop,
    /// Have an effect that none of the other kinds describes.
    Other,
}

impl Access {
    /// Whether it is a command that no sandbox will hold in.
    pub fn runs_outside(&self) -> bool {
        matches!(self, Self::Command { sandbox, .. } if *sandbox != Sandboxing::Available)
    }
}

/// Whether a command can run in a sandbox.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Sandboxing {
    /// It can.
    Available,
    /// The call asks to run outside it.
    Declined,
    /// None works here, for this reason.
    Unavailable(String),
}

/// What a call is about to do. The permission policy judges this, and the user is shown it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Intent {
    /// What to show beside the tool's name: a path, a pattern, a command.
    pub subject: String,
    /// Everything that it needs.
    pub access: Vec<Access>,
    /// The change that it would make, as a unified diff.
    pub diff: Option<String>,
    /// The tool that this call only passes its arguments to. Rules and events then name that one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub on_behalf_of: Option<String>,
}

impl Intent {
    /// A call that needs one `access`.
    pub fn new(subject: impl Into<String>, access: Access) -> Self {
        Self { access: vec![access], ..Self::harmless(subject) }
    }

    /// A call that touches nothing, so it never needs approval.
    pub fn harmless(subject: impl Into<String>) -> Self {
        Self { subject: subject.into(), access: Vec::new(), diff: None, on_behalf_of: None }
    }

    /// The files and folders that it names.
    pub fn paths(&self) -> impl Iterator<Item = &Path> {
        self.access.iter().filter_map(|access| match access {
            Access::Read(path) | Access::Write(path) | Access::Delete(path) => Some(path.as_path()),
            _ => None,
        })
    }

    /// Whether it changes nothing, so that it may run beside other such calls.
    pub fn only_reads(&self) -> bool {
        let reads =
            |it: &Access| matches!(it, Access::Read(_) | Access::Fetch { .. } | Access::Query);
        self.access.iter().all(reads)
    }
}

/// How the programs that a call starts must be held in.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Confinement {
    /// They run as the user would run them.
    None,
    /// They run in a sandbox, or not at all.
    Sandbox {
        /// Whether they may write to the project.
        write_project: bool,
        /// Whether they may reach any host. Otherwise each needs an [`Access::Host`].
        open_network: bool,
    },
}
