//! The settings in a `.env` file, as people write them for any program and any shell.
//!
//! Each line is read alone, so that one slip hides no other line, and no variable is filled in, so
//! that no file can grow in memory.

const STRAIGHT_QUOTES: [char; 3] = ['"', '\'', '`'];
const CURLY_QUOTES: [char; 5] = ['“', '”', '„', '‘', '’'];

/// `NAME=value` or `NAME: value`, after whatever else, such as `export` or `#`.
#[derive(Debug, PartialEq)]
pub(crate) struct Setting<'a> {
    pub(crate) name: &'a str,
    /// What is between its quotes, which may be several lines, or else what comes before a comment.
    pub(crate) value: &'a str,
    /// The line that it begins on.
    pub(crate) line: &'a str,
}

pub(crate) fn settings(text: &str) -> impl Iterator<Item = Setting<'_>> {
    let mut end = 0;
    text.split_inclusive('\n').filter_map(move |line| {
        end += line.len();
        let separator = line.find('=').into_iter().chain(line.find(": ")).min()?;
        let mut words =
            line[..separator].split(|it: char| !it.is_alphanumeric() && !"_-.".contains(it));
        let name = words.rfind(|it| !it.is_empty())?;
        let written = line[separator + 1..].trim_start();
        let quoted = Some(&text[end - written.len()..]).filter(|_| !written.is_empty());
        Some(Setting { name, value: quoted.and_then(within_quotes).unwrap_or(bare(written)), line })
    })
}

fn within_quotes(text: &str) -> Option<&str> {
    let opening = [text.chars().next()?];
    let quotes: &[char] = match opening[0] {
        straight if STRAIGHT_QUOTES.contains(&straight) => &opening,
        _ => &CURLY_QUOTES,
    };
    let inside = text.strip_prefix(quotes)?;
    let mut ends = inside.match_indices(quotes).map(|(end, _)| &inside[..end]);
    ends.find(|value| !value.ends_with('\\'))
}

fn bare(written: &str) -> &str {
    let comment = written.match_indices('#').find(|(at, _)| written[..*at].ends_with([' ', '\t']));
    let value = &written[..comment.map_or(written.len(), |(at, _)| at)];
    value.trim().trim_matches(|it| STRAIGHT_QUOTES.contains(&it) || CURLY_QUOTES.contains(&it))
}
