//! The `write_file` tool.

use std::path::{self, Path, PathBuf};

use mermaid_core::{Access, Intent, Output, Tool, ToolContext, ToolError, async_trait};

use crate::blocking::blocking;
use crate::edit;
use crate::file::{self, Change, TextFile};
use crate::place::Place;

/// Creates a file, or replaces one that the model has seen in full as it now is.
#[derive(Debug, Clone)]
pub(crate) struct WriteFile {
    /// The real path of the project. Missing folders are made only inside it.
    pub(crate) project: PathBuf,
}

/// Create a file, or replace all of one.
#[derive(serde::Deserialize, schemars::JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Args {
    path: String,
    content: String,
}

#[async_trait]
impl Tool for WriteFile {
    const NAME: &str = "write_file";
    type Args = Args;

    fn intent(&self, args: &Args, context: &ToolContext) -> Result<Intent, ToolError> {
        let place = self.place(args, context)?;
        let diff = || Ok(args.change(&place, existing(&place)?.as_ref())?.diff());
        let diff: Result<_, ToolError> = diff();
        Ok(Intent { diff: diff.ok(), ..place.intent(Access::Write) })
    }

    async fn run(&self, args: Args, context: &ToolContext) -> Result<Output, ToolError> {
        let tool = self.clone();
        blocking(context, move |context| args.write(&tool.place(&args, context)?, context)).await
    }
}

impl WriteFile {
    fn place(&self, args: &Args, context: &ToolContext) -> Result<Place, ToolError> {
        let place = Place::of(&args.path, context)?;
        if args.path.ends_with(path::is_separator) {
            return Err(place.cannot("write", "the path names a folder. End it with a file name"));
        }
        file::require_regular(&place)?;
        if place.real.starts_with(&self.project) || place.real.parent().is_some_and(Path::exists) {
            return Ok(place);
        }
        let advice = place.correction(&self.project).unwrap_or_else(|| {
            let name = place.real.file_name().unwrap_or_default().display();
            format!("Use a relative path, like {name}, or else call create_directory first.")
        });
        Err(ToolError::new(format!(
            "The folder of {place} does not exist and is outside the project. {advice}"
        )))
    }
}

impl Args {
    fn write(&self, place: &Place, context: &ToolContext) -> Result<Output, ToolError> {
        let before = existing(place)?;
        let change = self.change(place, before.as_ref())?;
        let output = if change.changes_nothing() {
            Output::text(format!("{place} already has this content."))
        } else {
            if let Some(file) = before.as_ref().filter(|file| !file.text.is_empty()) {
                require_known(file, place, context)?;
                edit::refuse_placeholder(&file.text, &self.content)?;
            }
            change
                .make(format!("{} {place}.", if before.is_some() { "Wrote" } else { "Created" }))?
        };
        Ok(output.with_fact(change.seen(None)))
    }

    fn change<'a>(
        &self,
        place: &'a Place,
        before: Option<&'a TextFile>,
    ) -> Result<Change<'a>, ToolError> {
        let Some(file) = before else { return Ok(Change::create(place, &self.content)) };
        Change::splice(place, file, &edit::rewrite(&file.text, &self.content))
    }
}

fn existing(place: &Place) -> Result<Option<TextFile>, ToolError> {
    place.real.exists().then(|| file::load(place)).transpose()
}

/// Fails unless the model has seen all that it is about to replace.
fn require_known(file: &TextFile, place: &Place, context: &ToolContext) -> Result<(), ToolError> {
    let reason = match file.first_unread_line(place, context) {
        None => return Ok(()),
        Some(_) if file.is_stale(place, context) => "has changed since you read it",
        Some(_) => "already exists and you have not read all of it",
    };
    let problem = format!(
        "Nothing was written: {place} {reason}. Use edit_file, or write it again keeping what \
         should stay."
    );
    Err(file.refuse(&problem, || None, place, context))
}
