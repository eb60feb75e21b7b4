//! The `delete_file` tool.

use std::path::{Path, PathBuf};
use std::{fs, io};

use mermaid_core::{
    Access, ContentHash, Fact, Intent, Output, Tool, ToolContext, ToolError, async_trait,
};

use crate::blocking::blocking;
use crate::file::{self, Change, TextFile};
use crate::place::Place;

/// The largest file that is read only to be hashed.
const HASHED_BYTES: u64 = 64 << 20;

/// Deletes a file, an empty folder, or a link (and not what it leads to).
#[derive(Debug, Clone)]
pub(crate) struct DeleteFile {
    /// The real path of the project, where a file is looked for when its path is wrong.
    pub(crate) project: PathBuf,
}

/// Delete a file or empty folder.
#[derive(serde::Deserialize, schemars::JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Args {
    path: String,
}

#[async_trait]
impl Tool for DeleteFile {
    const NAME: &str = "delete_file";
    type Args = Args;

    fn intent(&self, args: &Args, context: &ToolContext) -> Result<Intent, ToolError> {
        let place = self.place(args, context)?;
        let diff = text_at(&place).map(|file| Change::erase(&place, &file).diff());
        Ok(Intent { diff, ..place.intent(Access::Delete) })
    }

    async fn run(&self, args: Args, context: &ToolContext) -> Result<Output, ToolError> {
        let tool = self.clone();
        blocking(context, move |context| delete(&tool.place(&args, context)?, context)).await
    }
}

impl DeleteFile {
    fn place(&self, args: &Args, context: &ToolContext) -> Result<Place, ToolError> {
        Place::of_entry(&args.path, context)?.existing(&self.project)
    }
}

fn delete(place: &Place, context: &ToolContext) -> Result<Output, ToolError> {
    let file = text_at(place);
    if let Some(file) = file.as_ref().filter(|file| file.is_stale(place, context)) {
        let problem = format!(
            "Nothing was deleted: {place} has changed since you read it. Delete it again only if \
             it should still go."
        );
        return Err(file.refuse(&problem, || None, place, context));
    }
    let path = &place.real;
    let before = file.as_ref().map(TextFile::hash).or_else(|| hash_at(path).ok().flatten());
    // Windows takes a link to a folder for a folder.
    let is_folder = path.is_dir() && (cfg!(windows) || !path.is_symlink());
    let removed = file::Pinned::new(path).and_then(|it| {
        if is_folder { fs::remove_dir(&it.path) } else { fs::remove_file(&it.path) }
    });
    removed.map_err(|error| match error.kind() {
        io::ErrorKind::DirectoryNotEmpty => {
            place.cannot("delete", "the folder is not empty. Delete what is in it first")
        }
        _ => place.cannot("delete", error),
    })?;
    let diff = file.map(|file| Change::erase(place, &file).diff());
    let output = Output { diff, ..Output::text(format!("Deleted {place}.")) };
    Ok(output.with_fact(Fact::Changed(mermaid_core::Change {
        path: path.clone(),
        before,
        after: None,
    })))
}

/// The text that deleting `place` would lose.
fn text_at(place: &Place) -> Option<TextFile> {
    if place.real.is_symlink() { None } else { file::load(place).ok() }
}

/// What a [`mermaid_core::Change`] says of `path`: the hash of a file, or of where a link leads.
pub(crate) fn hash_at(path: &Path) -> io::Result<Option<ContentHash>> {
    let bytes = match path.symlink_metadata() {
        Ok(it) if it.is_symlink() => fs::read_link(path)?.into_os_string().into_encoded_bytes(),
        Ok(it) if it.len() > HASHED_BYTES => return Err(io::ErrorKind::FileTooLarge.into()),
        Ok(it) if it.is_file() => fs::read(path)?,
        _ => return Ok(None),
    };
    Ok(Some(ContentHash::of(&bytes)))
}
