//! What a prompt names with `@`.

use std::collections::HashSet;

/// What may end a sentence or clause right after a mention.
const CLOSERS: [char; 9] = ['.', ',', ';', ':', '!', '?', ')', '\'', '"'];
/// No mention is looked for further back from the cursor than this many bytes.
const MAX_QUERY: usize = 256;

/// The paths written as `@path` or `@"a b"`, each once.
pub fn mentions(text: &str) -> Vec<String> {
    let (mut paths, mut seen, mut end) = (Vec::new(), HashSet::new(), 0);
    for (at, _) in text.match_indices('@') {
        if at < end || !may_start_mention(&text[..at]) {
            continue;
        }
        let rest = &text[at + 1..];
        let path = match rest.strip_prefix('"') {
            Some(quoted) => quoted.split(['"', '\n']).next(),
            None => rest.split(char::is_whitespace).next().map(|it| it.trim_end_matches(CLOSERS)),
        };
        let path = path.unwrap_or_default();
        end = at + 1 + path.len();
        if !path.is_empty() && seen.insert(path) {
            paths.push(path.to_owned());
        }
    }
    paths
}

/// `path` written so that [`mentions`] finds it.
pub fn mention(path: &str) -> String {
    if path.contains(char::is_whitespace) || path.ends_with(CLOSERS) {
        format!("@\"{path}\"")
    } else {
        format!("@{path}")
    }
}

/// Where the unfinished mention at the end of `text` starts, and its path so far.
pub fn open_mention(text: &str) -> Option<(usize, &str)> {
    let near = text.ceil_char_boundary(text.len().saturating_sub(MAX_QUERY));
    let mut signs = text[near..].rmatch_indices('@').map(|(at, _)| near + at);
    let start = signs.find(|&at| may_start_mention(&text[..at]))?;
    let typed = &text[start + 1..];
    match typed.strip_prefix('"') {
        Some(quoted) => (!quoted.contains(['"', '\n'])).then_some((start, quoted)),
        None => (!typed.contains(char::is_whitespace)).then_some((start, typed)),
    }
}

fn may_start_mention(before: &str) -> bool {
    before.chars().next_back().is_none_or(|c| c.is_whitespace() || c == '(')
}
