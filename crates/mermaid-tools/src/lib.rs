#![doc = include_str!("../README.md")]

mod blocking;
pub mod brief;
mod commands;
mod create_directory;
mod delete_file;
mod edit;
mod edit_file;
mod execute_command;
mod file;
mod options;
pub mod pdf;
pub mod picture;
mod place;
mod read_file;
mod sandbox;
mod search;
mod shell;
mod walk;
#[cfg(feature = "web")]
mod web;
mod write_file;

use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

pub use commands::{JobInfo, Jobs};
pub use execute_command::NO_OUTPUT;
use mermaid_core::{AnyTool, Toolbox};
pub use options::{Display, Options, SearchService};
pub use sandbox::{SandboxStatus, sandbox_status};
pub use walk::project_files;

/// The [`toolbox`] that works in `folder`, which is also the project.
pub fn standard(folder: impl AsRef<Path>) -> Result<Toolbox, Error> {
    toolbox(Options::new(folder))
}

/// Every tool, set up as `options` say. Drop it to end what its commands left running.
///
/// Sandboxed commands keep to the project, but they can reach loopback, list folders, and write to
/// the build caches under [`Options::home`].
pub fn toolbox(mut options: Options) -> Result<Toolbox, Error> {
    options.folder = real_folder(options.folder)?;
    options.project = real_folder(options.project)?;
    let Options { folder, project, pdf, .. } = options.clone();
    let mut tools: Vec<Arc<dyn AnyTool>> = vec![
        Arc::new(read_file::ReadFile { project: project.clone(), pdf }),
        Arc::new(write_file::WriteFile { project: project.clone() }),
        Arc::new(edit_file::EditFile { project: project.clone() }),
        Arc::new(delete_file::DeleteFile { project: project.clone() }),
        Arc::new(create_directory::CreateDirectory),
        Arc::new(search::Search { project: project.clone() }),
    ];
    tools.extend(commands::tools(options.clone()));
    #[cfg(feature = "web")]
    tools.extend(web::tools(&options));
    Ok(Toolbox { folder, project, tools })
}

/// The one tool of a [`toolbox`] that models call `name`, for a program to call itself.
///
/// No permission policy judges such a call, and a command is held in only as its
/// [`ToolContext::confinement`](mermaid_core::ToolContext::confinement) says.
pub fn tool(name: &str, options: Options) -> Result<Arc<dyn AnyTool>, Error> {
    let found = toolbox(options)?.tools.into_iter().find(|tool| tool.spec().name == name);
    found.ok_or_else(|| Error::NotOffered(name.into()))
}

/// Why there is no tool to be had.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The working folder or the project is not a folder that can be reached.
    #[error("cannot work in {}: {cause}", folder.display())]
    Folder {
        /// The path as it was given.
        folder: PathBuf,
        /// What is wrong with it.
        cause: io::Error,
    },
    /// No tool has this name, or it lacks what it needs: git, a search service or a Cargo feature.
    #[error("no tool `{0}` is offered here: check its name, and that it has what it needs")]
    NotOffered(String),
}

fn real_folder(folder: PathBuf) -> Result<PathBuf, Error> {
    match dunce::canonicalize(&folder) {
        Ok(real) if real.is_dir() => Ok(real),
        Ok(_) => Err(Error::Folder { folder, cause: io::ErrorKind::NotADirectory.into() }),
        Err(cause) => Err(Error::Folder { folder, cause }),
    }
}
