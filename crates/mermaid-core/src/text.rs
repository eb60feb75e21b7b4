//! Small jobs on text that several crates share.

use std::borrow::Cow;
use std::error::Error;
use std::path::Path;

use crate::ParseError;

/// Cuts the middle out of `text` if it is longer than `cap` bytes, and says how much went.
pub fn clip(text: &str, cap: usize) -> Cow<'_, str> {
    const ROOM_FOR_MARKER: usize = 48;
    if text.len() <= cap {
        return text.into();
    }
    let each_end = cap.saturating_sub(ROOM_FOR_MARKER) / 2;
    let head = &text[..text.floor_char_boundary(each_end)];
    let tail = &text[text.ceil_char_boundary(text.len() - each_end)..];
    let left_out = text.len() - head.len() - tail.len();
    format!("{head}\n[… {left_out} bytes left out …]\n{tail}").into()
}

/// [`clip`] for a text that is kept whole in `file`, which the result names.
pub fn clip_to_file(text: &str, cap: usize, file: &Path) -> String {
    let pointer = format!("\n[All of it is in {}]", file.display());
    clip(text, cap.saturating_sub(pointer.len())).into_owned() + &pointer
}

/// `text` on one line of at most `max` characters, ending in `…` if it was longer.
pub fn one_line(text: &str, max: usize) -> String {
    let mut chars =
        text.split_whitespace().flat_map(|word| " ".chars().chain(word.chars())).skip(1);
    let mut line: String = chars.by_ref().take(max).collect();
    if chars.next().is_some() {
        line.pop();
        line.push('…');
    }
    line
}

/// [`one_line`] for another program's words: each control character counts as a space.
pub fn plain_line(text: &str, max: usize) -> String {
    one_line(&text.replace(char::is_control, " "), max)
}

/// `text` as it is safe to print: each character that a terminal would obey is spelt out, line
/// feeds and tabs aside. Carriage returns are dropped.
pub fn printable(text: &str) -> Cow<'_, str> {
    let is_obeyed = |it: char| it.is_control() && it != '\n' && it != '\t';
    if !text.contains(is_obeyed) {
        return text.into();
    }
    let mut safe = String::with_capacity(text.len());
    for it in text.chars().filter(|&it| it != '\r') {
        if is_obeyed(it) { safe.extend(it.escape_default()) } else { safe.push(it) }
    }
    safe.into()
}

/// What the innermost error says. Of an HTTP client's, it tells what happened and has no URL.
pub fn root_cause(mut error: &dyn Error) -> String {
    while let Some(source) = error.source() {
        error = source;
    }
    error.to_string()
}

/// A number of bytes for people to read, such as `1.8 GB`.
pub fn size(bytes: u64) -> String {
    match bytes {
        ..1_000 => format!("{bytes} B"),
        1_000..1_000_000 => format!("{} KB", bytes / 1_000),
        1_000_000..1_000_000_000 => format!("{:.1} MB", bytes as f64 / 1e6),
        _ => format!("{:.1} GB", bytes as f64 / 1e9),
    }
}

/// The one of `choices` that `text` names, in any letter case. The error lists them all.
pub fn choose<T: Copy>(
    what: &str,
    text: &str,
    choices: &[T],
    name: impl Fn(T) -> &'static str,
) -> Result<T, ParseError> {
    let named = |choice: &T| name(*choice).eq_ignore_ascii_case(text.trim());
    choices.iter().copied().find(named).ok_or_else(|| {
        let names: Vec<_> = choices.iter().copied().map(&name).collect();
        ParseError(format!("`{text}` is not a {what}: use one of {}", names.join(", ")))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn clipping_keeps_both_ends_and_whole_characters() {
        let text = format!("start{}end", "日".repeat(500));
        for cap in 100..110 {
            let clipped = clip(&text, cap);
            assert!(
                clipped.len() <= cap && clipped.starts_with("start") && clipped.ends_with("end")
            );
        }
        assert_eq!(clip("short", 5), "short");
    }

    #[test]
    fn one_line_folds_spacing_and_marks_a_cut() {
        assert_eq!(one_line(" a\n\n b ", 3), "a b");
        assert_eq!(one_line("abc def", 5), "abc …");
        assert_eq!(plain_line("a\x1b\0 b\x07", 3), "a b");
    }
}
