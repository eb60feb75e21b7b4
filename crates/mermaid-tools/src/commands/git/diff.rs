//! The `git_diff` tool.

use std::ffi::OsString;
use std::fs;
use std::path::Path;
use std::sync::Arc;
use std::time::Instant;

use mermaid_core::{
    Access, Intent, ModelInfo, Output, Tool, ToolContext, ToolError, async_trait, diff,
};

use super::repository::Repository;
use super::status::{Entry, Status, withheld_note};
use super::{Git, label, os_string};
use crate::commands::with_notes;
use crate::place::Place;
use crate::shell::Capture;

/// How many untracked files are shown, and the size of the largest whose lines are.
const NEW_FILES: usize = 100;
const NEW_FILE_BYTES: u64 = 100_000;

#[rustfmt::skip]
const DIFF: [&str; 13] = [
    // Refreshing the index would lock it.
    "-c", "diff.autoRefreshIndex=false", "--no-optional-locks", "diff",
    "--no-ext-diff", "--no-textconv", "--ignore-submodules=dirty", "--submodule=short",
    "--no-color", "--find-renames", "--src-prefix=a/", "--dst-prefix=b/", "--unified=3",
];

pub(super) struct GitDiff(pub(super) Arc<Git>);

/// Show unstaged changes and new files, or staged changes.
#[derive(serde::Deserialize, schemars::JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Args {
    path: Option<String>,
    staged: Option<bool>,
}

#[async_trait]
impl Tool for GitDiff {
    const NAME: &str = "git_diff";
    type Args = Args;

    fn suits(&self, model: &ModelInfo) -> bool {
        !model.has_small_window()
    }

    fn intent(&self, args: &Args, context: &ToolContext) -> Result<Intent, ToolError> {
        Ok(match self.place(args, context)? {
            Some(place) => place.intent(Access::Read),
            None => Intent::new("", Access::Read(self.0.project.clone())),
        })
    }

    async fn run(&self, args: Args, context: &ToolContext) -> Result<Output, ToolError> {
        let (project, staged) = (&self.0.project, args.staged == Some(true));
        let place = self.place(&args, context)?;
        let root = place.as_ref().map_or(project, |it| &it.real).clone();
        let repository = Repository::for_reading(&self.0, context).await?;
        let mut status = Status::read(&repository, "all").await?;
        status.entries.retain(|it| it.path.starts_with(&root));
        if let Some(place) = place.filter(|_| status.entries.is_empty()) {
            place.existing(project)?;
            return Ok(Output::text("[No changes.]"));
        }
        let withheld = status.withhold(project, context)?;

        let mut command = repository.command(&DIFF);
        command.args(staged.then_some("--cached")).arg("--");
        let below = root.strip_prefix(project).unwrap_or(&root);
        command.arg(pathspec("literal", Path::new(".").join(below).into()));
        let tracked = withheld.iter().filter(|it| !it.is_untracked());
        command.args(tracked.map(|it| pathspec("literal,exclude", os_string(&it.name))));
        let mut capture = Capture::quiet(context);
        repository.stream(command, &[], &mut |bytes| capture.push(bytes)).await?;

        let new: Vec<_> = status.entries.iter().filter(|it| it.is_untracked() && !staged).collect();
        for entry in new.iter().take(NEW_FILES) {
            capture.push(addition(entry, context).as_bytes());
        }
        let mut notes = Vec::new();
        if capture.is_empty() {
            notes.push(if staged { "No staged changes." } else { "No unstaged changes." }.into());
        } else if context.folder != *project {
            notes.push(format!("Paths after a/ and b/ start from {}.", project.display()));
        }
        if new.len() > NEW_FILES {
            notes.push(format!("More new files: {}. Give a path.", new.len() - NEW_FILES));
        }
        if !staged && status.entries.iter().any(Entry::has_staged_change) {
            notes.push("There are staged changes too: set staged.".into());
        }
        notes.extend(withheld_note(withheld.len()));
        Ok(Output::text(with_notes(&capture.take(context.output_cap), &notes)))
    }
}

impl GitDiff {
    fn place(&self, args: &Args, context: &ToolContext) -> Result<Option<Place>, ToolError> {
        let Some(path) = args.path.as_deref().filter(|it| !it.is_empty()) else { return Ok(None) };
        let place = Place::of_entry(path, context)?;
        if !place.real.starts_with(&self.0.project) {
            return Err(place.cannot("compare", "it is outside the repository"));
        }
        Ok(Some(place))
    }
}

fn pathspec(magic: &str, name: OsString) -> OsString {
    OsString::from_iter([format!(":({magic})").into(), name])
}

/// An untracked file, as a diff that adds it.
fn addition(entry: &Entry, context: &ToolContext) -> String {
    let is_modest = |it: fs::Metadata| it.is_file() && it.len() <= NEW_FILE_BYTES;
    let text =
        entry.path.symlink_metadata().is_ok_and(is_modest).then(|| fs::read_to_string(&entry.path));
    let Some(text) = text.and_then(Result::ok).filter(|it| !it.contains('\0')) else {
        return format!("New, and not a small text file: {}\n", label(&entry.path, context));
    };
    let name = String::from_utf8_lossy(&entry.name).replace(char::is_control, "?");
    match text.as_bytes() {
        [] => format!("New, and empty: {name}\n"),
        text => diff::unified(["/dev/null", &format!("b/{name}")], [&[], text], Instant::now()),
    }
}
