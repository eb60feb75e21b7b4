//! File, search, shell and web tools for a coding agent.
//!
//! [`standard`] gives them all, ready for an agent. Each also works alone:
//!
//! ```
//! use mermaid_core::{AnyTool, Part, ToolContext};
//! use serde_json::json;
//!
//! # #[tokio::main(flavor = "current_thread")]
//! # async fn main() -> Result<(), Box<dyn std::error::Error>> {
//! let toolbox = mermaid_tools::standard(".")?;
//! let read_file = mermaid_tools::ReadFile { project: toolbox.project };
//! let context = ToolContext::new(toolbox.folder);
//! let output = read_file.call(&json!({"path": "Cargo.toml"}), &context).await?;
//! assert!(Part::join_text(&output.parts).starts_with("[package]"));
//! # Ok(())
//! # }
//! ```

mod blocking;
pub mod brief;
pub mod commands;
mod create_directory;
mod delete_file;
mod edit;
mod edit_file;
mod execute_command;
mod file;
pub mod pdf;
pub mod picture;
mod place;
mod read_file;
mod sandbox;
mod search;
mod shell;
mod walk;
pub mod web;
mod write_file;

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::{env, io};

pub use create_directory::CreateDirectory;
pub use delete_file::DeleteFile;
pub use edit_file::EditFile;
pub use execute_command::ExecuteCommand;
use mermaid_core::{AnyTool, Toolbox};
pub use read_file::ReadFile;
pub use sandbox::{SandboxStatus, sandbox_status};
pub use search::Search;
pub use walk::project_files;
pub use write_file::WriteFile;

/// Every tool, working in `folder`, which is also the project.
pub fn standard(folder: impl AsRef<Path>) -> Result<Toolbox, Error> {
    toolbox(Options::new(folder))
}

/// Every tool, set up as `options` say. Drop it to end what its commands left running.
pub fn toolbox(options: Options) -> Result<Toolbox, Error> {
    let folder = real_folder(options.folder.clone())?;
    let project = real_folder(options.project.clone())?;
    let mut tools: Vec<Arc<dyn AnyTool>> = vec![
        Arc::new(ReadFile { project: project.clone() }.with_pdf(options.pdf.clone())),
        Arc::new(WriteFile { project: project.clone() }),
        Arc::new(EditFile { project: project.clone() }),
        Arc::new(DeleteFile { project: project.clone() }),
        Arc::new(CreateDirectory),
        Arc::new(Search { project: project.clone() }),
    ];
    #[cfg(feature = "web")]
    let web = web::tools(options.search.clone(), options.pdf.clone());
    tools.extend(commands::tools(Options {
        folder: folder.clone(),
        project: project.clone(),
        ..options
    }));
    #[cfg(feature = "web")]
    tools.extend(web);
    Ok(Toolbox { folder, project, tools })
}

/// Where and how the tools work.
#[derive(Debug, Clone)]
pub struct Options {
    /// The working folder, which relative paths and commands start from.
    pub folder: PathBuf,
    /// The working folder or one above it.
    pub project: PathBuf,
    /// Environment variables that commands never get.
    pub hidden_env: Vec<String>,
    /// A screen for the windows of commands, in place of the user's.
    pub display: Option<Display>,
    /// The calling program's own files and folders, which sandboxed commands cannot read.
    pub private: Vec<PathBuf>,
    /// Where the sandbox looks for credentials to hide, build caches to open, and mirrors.
    pub home: Option<PathBuf>,
    /// Where background commands are listed. Keep a clone to see and stop them.
    pub jobs: commands::Jobs,
    /// What answers `web_search`. Without one, that tool is not offered.
    pub search: Option<web::SearchService>,
    /// How `read_file` and `web_fetch` read a PDF.
    pub pdf: pdf::Reader,
}

impl Options {
    /// Work in `folder`, which is also the project, for the current user, with nothing private.
    pub fn new(folder: impl AsRef<Path>) -> Self {
        let folder = folder.as_ref();
        Self {
            folder: folder.into(),
            project: folder.into(),
            hidden_env: Vec::new(),
            display: None,
            private: Vec::new(),
            home: env::home_dir(),
            jobs: commands::Jobs::default(),
            search: None,
            pdf: pdf::Reader::None,
        }
    }
}

/// A display server that commands may use.
#[derive(Debug, Clone)]
pub struct Display {
    /// The variables that lead to it. One with no value is unset.
    pub environment: Vec<(&'static str, Option<OsString>)>,
    /// The device and inode of its socket file, which the sandbox on Linux lets commands reach. A
    /// path would not do: they can write to the temp folder, and could link it to another socket.
    pub socket: (u64, u64),
}

/// The working folder or the project is not a folder that can be reached.
#[derive(Debug, thiserror::Error)]
#[error("cannot work in {}: {cause}", folder.display())]
pub struct Error {
    /// The path as it was given.
    pub folder: PathBuf,
    /// What is wrong with it.
    pub cause: io::Error,
}

fn real_folder(folder: PathBuf) -> Result<PathBuf, Error> {
    match dunce::canonicalize(&folder) {
        Ok(real) if real.is_dir() => Ok(real),
        Ok(_) => Err(Error { folder, cause: io::ErrorKind::NotADirectory.into() }),
        Err(cause) => Err(Error { folder, cause }),
    }
}
