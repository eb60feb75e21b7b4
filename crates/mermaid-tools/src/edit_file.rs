//! The `edit_file` tool.

use std::path::PathBuf;

use mermaid_core::{Access, Intent, Output, Tool, ToolContext, ToolError, async_trait};

use crate::blocking::blocking;
use crate::edit::{self, Edit, Mismatch};
use crate::file::{self, Change, Lines, Splice, TextFile};
use crate::place::Place;

/// Replaces text in a file, and keeps every other byte.
#[derive(Debug, Clone)]
pub(crate) struct EditFile {
    /// The real path of the project, where a file is looked for when its path is wrong.
    pub(crate) project: PathBuf,
}

/// Change part of a file.
#[derive(serde::Deserialize, schemars::JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Args {
    path: String,
    /// Exact text now in the file
    old_string: String,
    new_string: String,
    #[serde(default)]
    replace_all: bool,
}

#[async_trait]
impl Tool for EditFile {
    const NAME: &str = "edit_file";
    type Args = Args;

    fn intent(&self, args: &Args, context: &ToolContext) -> Result<Intent, ToolError> {
        let place = self.place(args, context)?;
        let diff = file::load(&place).ok().and_then(|file| {
            let edit = args.plan(&file, &place, context).ok()?;
            Some(Change::splice(&place, &file, &edit.splices).ok()?.diff())
        });
        Ok(Intent { diff, ..place.intent(Access::Write) })
    }

    async fn run(&self, args: Args, context: &ToolContext) -> Result<Output, ToolError> {
        let tool = self.clone();
        blocking(context, move |context| args.edit(&tool.place(&args, context)?, context)).await
    }
}

impl EditFile {
    fn place(&self, args: &Args, context: &ToolContext) -> Result<Place, ToolError> {
        let place = Place::of(&args.path, context)?;
        if args.old_string.is_empty() && !place.real.exists() {
            return Err(ToolError::new(format!("{place} does not exist. Use write_file.")));
        }
        file::require_regular(&place)?;
        place.existing(&self.project)
    }
}

impl Args {
    fn edit(&self, place: &Place, context: &ToolContext) -> Result<Output, ToolError> {
        let file = file::load(place)?;
        let Edit { splices, lines } = self.plan(&file, place, context)?;
        let change = Change::splice(place, &file, &splices)?;
        if change.changes_nothing() {
            return Err(ToolError::new(
                "Nothing changed: new_string is the same as the text that it replaces. Put the \
                 current text in old_string and the changed text in new_string.",
            ));
        }
        let output = change.make(format!("Edited {place} at {}.", name_lines(&lines)))?;
        Ok(match file.first_unread_line(place, context) {
            Some(1) => output,
            unread => output.with_fact(change.seen(unread.map(|it| moved(it, &file, &splices)))),
        })
    }

    fn plan(
        &self,
        file: &TextFile,
        place: &Place,
        context: &ToolContext,
    ) -> Result<Edit, ToolError> {
        let Self { old_string: old, new_string: new, .. } = self;
        if file.text.is_empty() {
            return Err(ToolError::new(format!("{place} is empty. Use write_file.")));
        }
        if old.is_empty() {
            let problem = "Nothing changed: old_string is empty. To add text, put a line of the \
                           file in old_string, and that line with the new text in new_string.";
            return Err(file.refuse(problem, || None, place, context));
        }
        edit::refuse_placeholder(old, new)?;
        edit::replace(&file.text, old, new, self.replace_all).map_err(|mismatch| match mismatch {
            Mismatch::Absent => {
                let problem = format!(
                    "Nothing changed: old_string is not in {place}. Copy it exactly from the file."
                );
                let around = |line: usize| Lines {
                    first: line.saturating_sub(3).max(1),
                    count: old.lines().count() + 6,
                };
                let closest = || edit::closest_line(&file.text, old).map(around);
                file.refuse(&problem, closest, place, context)
            }
            Mismatch::Ambiguous { lines, exact } => ToolError::new(format!(
                "Nothing changed: old_string is in {place} {} times, at {}. Add the lines around \
                 the one that you mean to old_string and new_string{}.",
                lines.len(),
                name_lines(&lines),
                if exact { ", or set replace_all to true" } else { "" }
            )),
            Mismatch::TooMany => ToolError::new(format!(
                "Nothing changed: old_string is in {place} over {} times. Add the lines around \
                 the one that you mean, or use execute_command.",
                edit::MAX_MATCHES
            )),
            Mismatch::TooLarge => place.cannot("change", "the result would be too large"),
        })
    }
}

/// Such as `line 3` or `lines 3, 8`.
fn name_lines(lines: &[usize]) -> String {
    const MOST: usize = 20;
    let mut lines = lines.to_vec();
    lines.dedup();
    let numbers: Vec<_> = lines.iter().take(MOST).map(usize::to_string).collect();
    match lines.len() {
        1 => format!("line {}", numbers[0]),
        ..=MOST => format!("lines {}", numbers.join(", ")),
        count => format!("lines {} and {} more", numbers.join(", "), count - MOST),
    }
}

/// The number that `line` of `file` has after `splices`.
fn moved(line: usize, file: &TextFile, splices: &[Splice]) -> usize {
    let start: usize = file.text.split_inclusive('\n').take(line - 1).map(str::len).sum();
    let breaks = |text: &str| text.matches('\n').count();
    let earlier = splices.iter().take_while(|splice| splice.range.start < start);
    earlier.fold(line, |line, Splice { range, text }| {
        line + breaks(text) - breaks(&file.text[range.start..range.end.min(start)])
    })
}
