//! Turns what a server returns into what a model can take.

use std::collections::HashSet;
use std::io::Cursor;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use image::{ImageReader, Limits};
use mermaid_core::text::{one_line, size};
use mermaid_core::{Image, Part};
use serde_json::Value;

// An image that a provider refuses would make the whole conversation unsendable.
const LONGEST_SIDE: u32 = 8000;
const MOST_IMAGES: usize = 8;

/// Runs one of the `of_` functions where decoding images holds nothing up.
pub(crate) async fn convert(result: Value, of: fn(&Value) -> Vec<Part>) -> Vec<Part> {
    let mut parts = tokio::task::spawn_blocking(move || of(&result)).await.unwrap_or_default();
    parts.retain(|it| it.as_text().is_none_or(|text| !text.trim().is_empty()));
    if parts.is_empty() {
        parts.push(Part::Text("(no content)".into()));
    }
    parts
}

pub(crate) fn of_call(result: &Value) -> Vec<Part> {
    let (content, structured) = (&result["content"], &result["structuredContent"]);
    let mut parts = parts(items(content));
    if !structured.is_null() && (parts.is_empty() || !words(structured).is_subset(&words(content)))
    {
        parts.push(Part::Text(structured.to_string()));
    }
    parts
}

/// A prompt is sent as one message from the user, so any other speaker is named.
pub(crate) fn of_prompt(result: &Value) -> Vec<Part> {
    let messages = items(&result["messages"]);
    let mut parts = parts(messages.clone().map(|it| &it["content"]));
    for (message, part) in messages.zip(&mut parts) {
        if let (Part::Text(text), Some("assistant")) = (part, message["role"].as_str()) {
            text.insert_str(0, "Assistant: ");
        }
    }
    parts
}

pub(crate) fn of_resource(result: &Value) -> Vec<Part> {
    parts(items(&result["contents"]))
}

fn items(list: &Value) -> std::slice::Iter<'_, Value> {
    list.as_array().map_or([].iter(), |it| it.iter())
}

/// One part for each block of content or of a resource.
fn parts<'a>(blocks: impl Iterator<Item = &'a Value>) -> Vec<Part> {
    let mut images = 0;
    let part = |outer: &Value| {
        let block = outer.get("resource").unwrap_or(outer);
        let field = |name| block[name].as_str().unwrap_or_default();
        if let Some(text) = block["text"].as_str() {
            let is_embedded = outer["type"] == "resource";
            return Part::Text(if is_embedded {
                format!("{}:\n{text}", one_line(field("uri"), 300))
            } else {
                text.into()
            });
        }
        let about = ["uri", "name", "mimeType", "description"].map(field).join(" ");
        let about = one_line(&about, 500);
        let Some(data) = block["data"].as_str().or(block["blob"].as_str()) else {
            return Part::Text(format!("[{}: {about}]", one_line(field("type"), 40)));
        };
        let is_image = field("type") == "image" || field("mimeType").starts_with("image/");
        let shown = match STANDARD.decode(data.replace(char::is_whitespace, "")) {
            Err(_) => Err("it is not valid base64".into()),
            Ok(_) if is_image && images == MOST_IMAGES => {
                Err(format!("only {MOST_IMAGES} images are kept"))
            }
            Ok(bytes) if is_image => {
                images += 1;
                image(&bytes).map(Part::Image)
            }
            Ok(bytes) => {
                let binary = format!("it is {} of binary data", size(bytes.len() as u64));
                String::from_utf8(bytes)
                    .ok()
                    .filter(|it| !it.contains('\0'))
                    .map(Part::Text)
                    .ok_or(binary)
            }
        };
        shown.unwrap_or_else(|why| Part::Text(format!("[{about} is not shown: {why}]")))
    };
    blocks.map(part).collect()
}

/// Its type comes from its bytes, as providers refuse one that is mislabelled.
fn image(bytes: &[u8]) -> Result<Image, String> {
    use image::ImageFormat::{Gif, Jpeg, Png, WebP};
    let format = image::guess_format(bytes).ok().filter(|it| [Gif, Jpeg, Png, WebP].contains(it));
    let format = format.ok_or("it is not a PNG, JPEG, GIF or WebP image")?;
    if bytes.len() > Image::MAX_BYTES {
        return Err(format!("it is over {}", size(Image::MAX_BYTES as u64)));
    }
    let mut limits = Limits::default();
    (limits.max_image_width, limits.max_image_height) = (Some(LONGEST_SIDE), Some(LONGEST_SIDE));
    let mut reader = ImageReader::with_format(Cursor::new(bytes), format);
    reader.limits(limits);
    reader.decode().map_err(|error| match error {
        image::ImageError::Limits(_) => format!("it is over {LONGEST_SIDE} pixels a side"),
        _ => "it is damaged".into(),
    })?;
    Ok(Image { media_type: format.to_mime_type().into(), base64: STANDARD.encode(bytes).into() })
}

/// The words of all the values in `value`, and in any JSON that its strings hold. Servers repeat
/// structured content as text in many layouts, and this is the same for all of them.
fn words(value: &Value) -> HashSet<Box<str>> {
    fn gather(value: &Value, found: &mut HashSet<Box<str>>) {
        let mut add = |text: &str| {
            let words = text.split(|it: char| !it.is_alphanumeric()).filter(|it| !it.is_empty());
            found.extend(words.map(Box::from));
        };
        match value {
            Value::String(text) => match serde_json::from_str(text) {
                Ok(inner @ (Value::Array(_) | Value::Object(_))) => gather(&inner, found),
                _ => add(text),
            },
            Value::Array(items) => items.iter().for_each(|it| gather(it, found)),
            Value::Object(fields) => fields.values().for_each(|it| gather(it, found)),
            Value::Null => {}
            Value::Bool(_) | Value::Number(_) => add(&value.to_string()),
        }
    }
    let mut found = HashSet::new();
    gather(value, &mut found);
    found
}
