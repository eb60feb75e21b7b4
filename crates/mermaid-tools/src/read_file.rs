//! The `read_file` tool.

use std::io::{self, BufReader};
use std::path::PathBuf;

use encoding_rs_io::DecodeReaderBytesBuilder;
use mermaid_core::text::size;
use mermaid_core::{Access, Intent, Output, Tool, ToolContext, ToolError, async_trait};

use crate::blocking::{Interruptible, blocking};
use crate::file::{self, Content, Excerpt, Lines, ROOM_FOR_NOTES};
use crate::place::Place;
use crate::{pdf, picture};

/// Reads a text file, an image or a PDF, or lists a folder.
#[derive(Debug, Clone)]
pub(crate) struct ReadFile {
    /// The real path of the project, where a file is looked for when its path is wrong.
    pub(crate) project: PathBuf,
    pub(crate) pdf: pdf::Reader,
}

/// Read a text file, image or PDF, or list a folder.
#[derive(serde::Deserialize, schemars::JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Args {
    path: String,
    /// First line or page
    offset: Option<usize>,
    /// How many
    limit: Option<usize>,
}

#[async_trait]
impl Tool for ReadFile {
    const NAME: &str = "read_file";
    type Args = Args;

    fn intent(&self, args: &Args, context: &ToolContext) -> Result<Intent, ToolError> {
        Ok(self.place(args, context)?.intent(Access::Read))
    }

    async fn run(&self, args: Args, context: &ToolContext) -> Result<Output, ToolError> {
        self.read(args, context).await
    }
}

impl ReadFile {
    fn place(&self, args: &Args, context: &ToolContext) -> Result<Place, ToolError> {
        Place::of(&args.path, context)?.existing(&self.project)
    }

    async fn read(&self, args: Args, context: &ToolContext) -> Result<Output, ToolError> {
        let first = args.offset.unwrap_or(1).max(1);
        let count = args.limit.filter(|limit| *limit > 0).unwrap_or(usize::MAX);
        let room = context.output_cap.saturating_sub(ROOM_FOR_NOTES);
        let (tool, surroundings) = (self.clone(), context.clone());
        let found = tokio::task::spawn_blocking(move || {
            let place = tool.place(&args, &surroundings)?;
            Ok((pdf_at(&place)?, place))
        });
        let (bytes, place) =
            found.await.unwrap_or_else(|it| Err(ToolError::new(it.to_string())))?;
        let Some(bytes) = bytes else {
            let lines = Lines { first, count };
            return blocking(context, move |context| read(&place, lines, room, context)).await;
        };
        let pages = self.pdf.read(bytes, pdf::Wanted { first, count, room }, context).await;
        let pages = pages.map_err(|error| place.cannot("read", error))?;
        Ok(Output::text(
            pages.describe(|next| format!("For more, use read_file with offset {next}.")),
        ))
    }
}

/// The bytes of the file at `place`, if it is a PDF. Some have no NUL, so they would pass for text.
fn pdf_at(place: &Place) -> Result<Option<Vec<u8>>, ToolError> {
    let is_pdf = !place.real.is_dir() && pdf::is_pdf(&file::start(place, 8)?);
    is_pdf.then(|| file::start(place, pdf::MAX_BYTES as u64 + 1)).transpose()
}

fn read(
    place: &Place,
    lines: Lines,
    room: usize,
    context: &ToolContext,
) -> Result<Output, ToolError> {
    let failed = |error| place.cannot("read", error);
    let in_range = |excerpt: Excerpt| match excerpt.past_the_end() {
        Some(last) => {
            Err(ToolError::new(format!("{place} ends at line {last}. Lower the offset.")))
        }
        None => Ok(excerpt),
    };
    if place.real.is_dir() {
        let names = list(place).map_err(failed)?;
        if names.is_empty() {
            return Ok(Output::text("[The folder is empty.]"));
        }
        let excerpt = Excerpt::read(names.join("\n").as_bytes(), lines, room).map_err(failed)?;
        return Ok(Output::text(in_range(excerpt)?.describe(&names.len().to_string())));
    }
    match file::open(place)? {
        Content::Text(file) if file.text.is_empty() => Ok(Output::text("[The file is empty.]")),
        Content::Text(file) => {
            let (mut text, facts) = file.show(in_range(file.excerpt(lines, room))?, place, context);
            if file.lossy {
                text += "\n[Bytes that are not valid Unicode show as \u{fffd}. Edits keep them.]";
            }
            Ok(Output { facts, ..Output::text(text) })
        }
        Content::Large(reader, bytes) => {
            let reader = Interruptible(reader, &context.cancel);
            let decoded = DecodeReaderBytesBuilder::new().strip_bom(true).build(reader);
            let excerpt = Excerpt::read(BufReader::with_capacity(1 << 16, decoded), lines, room);
            let total = format!("a {} file", size(bytes));
            Ok(Output::text(in_range(excerpt.map_err(failed)?)?.describe(&total)))
        }
        Content::Binary(_) if picture::format_of(&file::start(place, 32)?).is_some() => {
            let bytes = file::start(place, picture::MAX_FILE_BYTES + 1)?;
            picture::output(place, &bytes).map_err(|error| place.cannot("read", error))
        }
        Content::Binary(bytes) => Err(ToolError::new(format!(
            "{place} is a binary file of {}, not text. To inspect it, use execute_command with \
             file, strings or od.",
            size(bytes)
        ))),
    }
}

/// The names in a folder, in order. Those of folders end in a slash.
fn list(place: &Place) -> io::Result<Vec<String>> {
    let name = |entry: io::Result<std::fs::DirEntry>| {
        let entry = entry?;
        let kind = entry.file_type()?;
        let is_folder = kind.is_dir() || kind.is_symlink() && entry.path().is_dir();
        let name = entry.file_name().to_string_lossy().replace('\n', "\\n");
        Ok(if is_folder { name + "/" } else { name })
    };
    let mut names = place.real.read_dir()?.map(name).collect::<io::Result<Vec<_>>>()?;
    names.sort_unstable();
    Ok(names)
}
