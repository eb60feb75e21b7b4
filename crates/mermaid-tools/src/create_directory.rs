//! The `create_directory` tool.

use mermaid_core::{Access, Fact, Intent, Output, Tool, ToolContext, ToolError, async_trait};

use crate::blocking::blocking;
use crate::file::create_folders;
use crate::place::Place;

/// Creates a folder, and any that are missing above it.
#[derive(Debug, Clone)]
pub(crate) struct CreateDirectory;

/// Create a folder.
#[derive(serde::Deserialize, schemars::JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Args {
    path: String,
}

#[async_trait]
impl Tool for CreateDirectory {
    const NAME: &str = "create_directory";
    type Args = Args;

    fn intent(&self, args: &Args, context: &ToolContext) -> Result<Intent, ToolError> {
        Ok(Place::of(&args.path, context)?.intent(Access::Write))
    }

    async fn run(&self, args: Args, context: &ToolContext) -> Result<Output, ToolError> {
        blocking(context, move |context| {
            let place = Place::of(&args.path, context)?;
            if place.real.is_dir() {
                return Ok(Output::text(format!("The folder {place} already exists.")));
            }
            create_folders(&place.real).map_err(|error| place.cannot("create", error))?;
            let output = Output::text(format!("Created the folder {place}."));
            Ok(output.with_fact(Fact::Changed(mermaid_core::Change {
                path: place.real,
                before: None,
                after: None,
            })))
        })
        .await
    }
}
