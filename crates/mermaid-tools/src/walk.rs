//! Which files count as part of a project.

use std::path::{MAIN_SEPARATOR, Path, PathBuf};
use std::sync::mpsc::{self, Receiver};

use globset::{GlobBuilder, GlobSet};
use ignore::{DirEntry, WalkBuilder};
use mermaid_core::ToolError;

/// A walk below `root` that honours ignore files, takes in dotfiles and keeps out of `.git`. The
/// receiver gets the folders that it could not enter because their ignore file might never end.
pub(crate) fn walk(root: &Path) -> (WalkBuilder, Receiver<PathBuf>) {
    // Requiring git is also what stops a `.gitignore` above a repository from reaching into it.
    let in_repository = root.ancestors().any(|folder| folder.join(".git").exists());
    let readable = !root.ancestors().any(has_endless_ignore_file);
    let (avoid, avoided) = mpsc::channel();
    let wanted = move |entry: &DirEntry| {
        let is_folder = entry.file_type().is_some_and(|kind| kind.is_dir());
        if readable && is_folder && has_endless_ignore_file(entry.path()) {
            drop(avoid.send(entry.path().into()));
            return false;
        }
        entry.file_name() != ".git"
    };
    let mut walk = WalkBuilder::new(root);
    walk.standard_filters(readable).hidden(false).require_git(in_repository);
    walk.current_dir(root).filter_entry(wanted);
    (walk, avoided)
}

/// Up to `limit` of the files below `root` that `search` would look in: relative, with `/`, sorted.
pub fn project_files(root: &Path, limit: usize) -> Vec<String> {
    let files = walk(root)
        .0
        .build()
        .flatten()
        .filter(|it| it.file_type().is_some_and(|kind| !kind.is_dir()));
    let relative = |file: DirEntry| {
        Some(file.path().strip_prefix(root).ok()?.to_str()?.replace(MAIN_SEPARATOR, "/"))
    };
    let mut paths: Vec<_> = files.filter_map(relative).take(limit).collect();
    paths.sort_unstable();
    paths
}

/// The matcher for [`ToolContext::unreadable`](mermaid_core::ToolContext::unreadable).
pub(crate) fn unreadable(globs: &[String]) -> Result<GlobSet, ToolError> {
    let build = |glob: &String| {
        GlobBuilder::new(glob).literal_separator(true).case_insensitive(true).build()
    };
    let globs = globs.iter().map(build).collect::<Result<Vec<_>, _>>();
    globs.and_then(GlobSet::new).map_err(|error| ToolError::new(error.to_string()))
}

/// The walker would open even a pipe or a device that has the name of an ignore file.
fn has_endless_ignore_file(folder: &Path) -> bool {
    let is_special =
        |name| folder.join(name).metadata().is_ok_and(|it| !it.is_file() && !it.is_dir());
    [".gitignore", ".ignore"].into_iter().any(is_special)
}
