//! The git tools, on the `git` program.

mod authorship;
mod commit;
mod diff;
pub(crate) mod inert;
mod repository;
mod sign;
mod status;

use std::env;
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use mermaid_core::{AnyTool, ToolContext};

use super::Runner;
use crate::place::{real_path, shown};

/// Nothing, unless `project` is a work tree and git is installed.
pub(super) fn tools(project: PathBuf, runner: &Arc<Runner>) -> Vec<Arc<dyn AnyTool>> {
    let Some(git) = Git::find(project, runner).map(Arc::new) else { return Vec::new() };
    vec![
        Arc::new(status::GitStatus(git.clone())),
        Arc::new(diff::GitDiff(git.clone())),
        Arc::new(commit::GitCommit(git)),
    ]
}

struct Git {
    program: PathBuf,
    /// See [`find_git`].
    search_path: OsString,
    project: PathBuf,
    runner: Arc<Runner>,
}

impl Git {
    fn find(project: PathBuf, runner: &Arc<Runner>) -> Option<Self> {
        let entry = project.join(".git");
        if !entry.is_file() && !entry.join("HEAD").exists() {
            return None;
        }
        let (program, search_path) = find_git(&project)?;
        Some(Self { program, search_path, project, runner: runner.clone() })
    }

    /// Where `program` is, unless it is missing or in the project.
    fn installed(&self, program: &OsStr) -> Option<PathBuf> {
        installed(program, &self.search_path, &self.project)
    }
}

/// Git, and `PATH` without the folders of `project`, where the model could put a program.
pub(crate) fn find_git(project: &Path) -> Option<(PathBuf, OsString)> {
    let path = env::var_os("PATH")?;
    let search_path =
        env::join_paths(env::split_paths(&path).filter(|it| is_outside(it, project))).ok()?;
    Some((installed("git".as_ref(), &search_path, project)?, search_path))
}

fn installed(program: &OsStr, search_path: &OsStr, project: &Path) -> Option<PathBuf> {
    let found = which::which_in(program, Some(search_path), project).ok()?;
    is_outside(&found, project).then_some(found)
}

fn is_outside(path: &Path, project: &Path) -> bool {
    path.is_absolute()
        && !path.starts_with(project)
        && real_path(path).is_some_and(|real| !real.starts_with(project))
}

/// A path as the model should write it, on one line.
fn label(path: &Path, context: &ToolContext) -> String {
    let name = shown(path, &context.folder);
    if name.contains(char::is_control) { format!("{name:?}") } else { name }
}

/// A path as git prints it.
fn os_string(bytes: &[u8]) -> OsString {
    #[cfg(unix)]
    return std::os::unix::ffi::OsStringExt::from_vec(bytes.into());
    #[cfg(not(unix))]
    return String::from_utf8_lossy(bytes).into_owned().into();
}

/// The parts of what git prints with `-z`.
fn records(output: &[u8]) -> impl Iterator<Item = &[u8]> {
    output.split(|byte| *byte == 0).filter(|it| !it.is_empty())
}
