//! Content blocks. Editors read their text as Markdown.

use mermaid_core::Image;
use serde_json::{Value, json};

pub(crate) fn text(text: &str) -> Value {
    json!({"type": "text", "text": text})
}

pub(crate) fn image(image: &Image) -> Value {
    json!({"type": "image", "mimeType": image.media_type, "data": image.base64})
}

/// A block as part of a tool call.
pub(crate) fn of_call(block: Value) -> Value {
    json!({"type": "content", "content": block})
}

/// `text` in a fence that nothing in it can close.
pub(crate) fn fenced(language: &str, text: &str) -> String {
    let longest = text.split(|it| it != '`').map(str::len).max().unwrap_or_default();
    let fence = "`".repeat(longest.max(2) + 1);
    format!("{fence}{language}\n{}\n{fence}", text.trim_end_matches('\n'))
}

/// `text` on one line, in which nothing becomes a link, a picture or a tag.
pub(crate) fn inert(text: &str) -> String {
    let line = mermaid_core::text::one_line(text, usize::MAX);
    // The joiner cannot be seen, and unlike a backslash it cannot itself be escaped.
    line.replace("](", "]\u{2060}(").replace('<', "<\u{2060}")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn foreign_text_cannot_become_markup() {
        assert_eq!(fenced("", "a\n````\n![](b)\n"), "`````\na\n````\n![](b)\n`````");
        assert_eq!(inert("![a](b)\n<img>"), "![a]\u{2060}(b) <\u{2060}img>");
    }
}
