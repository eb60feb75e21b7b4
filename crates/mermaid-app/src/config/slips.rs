//! What pasting from a web page or from Windows does to settings, which no parser's words point to.

use std::path::Path;

use toml::{Table, Value};

use crate::Error;

const BACKSLASHES: &str = r"in a path, write / or \\ for each \";

/// What to add to the fault that a parser found in `line`. It may be empty.
pub(crate) fn advice(line: &str) -> String {
    let advice = if line.contains(['“', '”', '„', '‘', '’']) {
        "type straight quotes for the curly ones"
    } else if line.contains(['\u{a0}', '\u{200b}', '\u{feff}']) {
        "the line has an invisible character, so type it again"
    } else if line.replace(r"\\", "").replace("\\\"", "").contains('\\') {
        BACKSLASHES
    } else if line.trim_start().starts_with("//") {
        "take out the // comment"
    } else {
        return String::new();
    };
    format!("; {advice}")
}

/// Fails on a value such as `"C:\tools"`, which parses, but with a tab in it.
pub(crate) fn refuse_mangled_paths(file: &Path, settings: &Table) -> Result<(), Error> {
    settings.iter().try_for_each(|(key, value)| match value {
        Value::Table(inner) => refuse_mangled_paths(file, inner),
        _ if is_mangled(value) => {
            Err(Error::config(file.display(), format!("`{key}`: {BACKSLASHES}")))
        }
        _ => Ok(()),
    })
}

fn is_mangled(value: &Value) -> bool {
    let is_path = |text: &str| match text.as_bytes() {
        [b'A'..=b'Z' | b'a'..=b'z', b':', next, ..] | [b'.', next, ..] => next.is_ascii_control(),
        _ => false,
    };
    match value {
        Value::String(text) => text.split(['(', '=']).any(is_path),
        Value::Array(items) => items.iter().any(is_mangled),
        _ => false,
    }
}
