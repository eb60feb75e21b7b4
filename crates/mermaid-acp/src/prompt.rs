//! From the blocks of an editor's prompt to the op that they stand for.

use std::path::Path;

use base64::prelude::{BASE64_STANDARD, Engine};
use mermaid_agent::{Op, Prompt};
use mermaid_app::mention::{mention, mentions};
use mermaid_app::{App, SlashCommand, images};
use mermaid_core::Image;
use serde::Deserialize;
use serde_json::Value;
use url::Url;

use crate::rpc::{self, Failure};
use crate::{blocking, commands};

#[derive(Deserialize)]
struct Params {
    prompt: Vec<Block>,
}

#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum Block {
    Text { text: String },
    Image { data: String },
    ResourceLink { uri: String },
    Resource { resource: Resource },
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Resource {
    uri: String,
    mime_type: Option<String>,
    text: Option<String>,
    blob: Option<String>,
}

#[derive(Default)]
struct Draft {
    /// The user's words, with the name of each resource in its place.
    text: String,
    /// Where in that the words begin, since an editor may put its own context first.
    first_word: Option<usize>,
    /// The user's words alone. Only these may name more to attach.
    typed: String,
    linked: Vec<String>,
    /// Each one's name and text.
    embedded: Vec<(String, String)>,
    /// In base64.
    pictures: Vec<String>,
}

pub(crate) async fn read(app: App, params: Value) -> Result<Op, Failure> {
    let mut draft = Draft::default();
    for block in rpc::params::<Params>(params)?.prompt {
        draft.add(block, &app.places.folder);
    }
    let Draft { text, first_word, typed, mut linked, embedded, pictures } = draft;

    let line = text[first_word.unwrap_or_default()..].trim();
    if let Some((command, argument)) = SlashCommand::parse(line)
        && let Some(op) = commands::op(command, argument)?
    {
        return Ok(op);
    }
    let mut prompt = match app.expand_command(line).await? {
        Some(prompt) => prompt,
        None if line.starts_with('/') && !line.contains(char::is_whitespace) => {
            return Err(Failure::params(format!("there is no command {line}")));
        }
        None => text.into(),
    };

    let mentioned = mentions(&typed).into_iter().filter(|path| !linked.contains(path));
    linked.extend(mentioned.collect::<Vec<_>>());
    linked.retain(|path| embedded.iter().all(|(name, _)| name != path));
    let mut files = Prompt::default();
    app.attach(&mut files, &linked).await;
    app.attach_resources(&mut files, &typed).await?;
    prompt.attachments.extend(files.attachments);
    prompt.images.extend(files.images);
    embedded.iter().for_each(|(name, text)| App::attach_text(&mut prompt, name, text));
    for data in pictures {
        prompt.images.push(blocking(move || picture(&data)).await??);
    }
    Ok(Op::Prompt(prompt))
}

impl Draft {
    fn add(&mut self, block: Block, folder: &Path) {
        match block {
            Block::Text { text } => {
                self.first_word.get_or_insert(self.text.len());
                self.typed.extend([&text, "\n"]);
                self.write(&text);
            }
            Block::Image { data } => self.pictures.push(data),
            Block::Resource { resource: Resource { uri, text: Some(text), .. } } => {
                let (name, _) = self.name(uri, folder);
                self.embedded.push((name, text));
            }
            Block::Resource {
                resource: Resource { mime_type: Some(kind), blob: Some(data), .. },
            } if kind.starts_with("image/") => {
                self.pictures.push(data);
            }
            Block::ResourceLink { uri } | Block::Resource { resource: Resource { uri, .. } } => {
                let (_, path) = self.name(uri, folder);
                self.linked.extend(path);
            }
        }
    }

    /// Names a resource in the text. Gives that name, and its path if it is a file.
    fn name(&mut self, uri: String, folder: &Path) -> (String, Option<String>) {
        let url = Url::parse(&uri).ok().filter(|url| url.scheme() == "file");
        let Some((file, url)) = url.and_then(|url| Some((url.to_file_path().ok()?, url))) else {
            self.write(&uri);
            return (uri, None);
        };
        let inside = file.strip_prefix(folder).ok().filter(|it| !it.as_os_str().is_empty());
        let path = inside.unwrap_or(&file).display().to_string();
        // A fragment says which lines are selected.
        let name = url.fragment().map_or(path.clone(), |lines| format!("{path}#{lines}"));
        self.write(&mention(&name));
        (name, Some(path))
    }

    fn write(&mut self, piece: &str) {
        let is_word = |it: char| !it.is_whitespace();
        if self.text.ends_with(is_word) && piece.starts_with(is_word) {
            self.text.push(' ');
        }
        self.text += piece;
    }
}

fn picture(data: &str) -> Result<Image, Failure> {
    const FAULT: &str = "the image cannot be used";
    let bytes = BASE64_STANDARD.decode(data);
    let bytes = bytes.map_err(|_| Failure::params(format!("{FAULT}: it is not in base64")))?;
    images::from_bytes(FAULT, &bytes).map_err(|error| Failure::params(error.to_string()))
}
