//! From what a model asks for to the smallest change in a file's text. Nothing here does I/O.

mod find;
mod indent;
mod placeholder;

use std::ops::Range;
use std::time::{Duration, Instant};

use find::Likeness;
pub(crate) use find::closest_line;
use indent::Indentation;
pub(crate) use placeholder::refuse_placeholder;
use similar::{Algorithm, DiffTag};

use crate::file::{MAX_BYTES, Splice};

/// Each match costs a hundred times the memory of a short `old`.
pub(crate) const MAX_MATCHES: usize = 100_000;

/// A replacement, ready to be made.
#[derive(Debug)]
pub(crate) struct Edit {
    pub(crate) splices: Vec<Splice>,
    /// The line, from 1, that each match starts on.
    pub(crate) lines: Vec<usize>,
}

/// Why there is nothing to replace.
#[derive(Debug, PartialEq)]
pub(crate) enum Mismatch {
    Absent,
    /// It is on each of these lines, and could be replaced on them all if it is `exact`.
    Ambiguous {
        lines: Vec<usize>,
        exact: bool,
    },
    /// The result would be larger than any file that can be edited.
    TooLarge,
    /// It is there more than [`MAX_MATCHES`] times.
    TooMany,
}

/// Replaces `old`, which is not empty, with `new`: its only match, or `all` its exact ones.
pub(crate) fn replace(text: &str, old: &str, new: &str, all: bool) -> Result<Edit, Mismatch> {
    let (old, new) = (with_plain_endings(old), with_plain_endings(new));
    let (mut old, mut new) = (old.as_str(), new.as_str());
    let mut matches = find::matches(text, old, Likeness::Exact, all);
    let exact = !matches.is_empty();
    if !exact {
        matches = find::matches(text, old, Likeness::Near, false);
    }
    // Models end a file's last line even where the file does not.
    if matches.is_empty()
        && let Some(unended) = old.strip_suffix('\n')
    {
        (old, new) = (unended, new.strip_suffix('\n').unwrap_or(new));
        matches = find::matches(text, old, Likeness::Near, false);
        matches.retain(|found| found.end == text.len());
    }

    let target = Target::new(text);
    let lines: Vec<_> = matches.iter().map(|found| target.line_at(found.start) + 1).collect();
    let indentation = match matches.as_slice() {
        [] => return Err(Mismatch::Absent),
        _ if matches.len() > MAX_MATCHES => return Err(Mismatch::TooMany),
        [_, _, ..] if !(all && exact) => return Err(Mismatch::Ambiguous { lines, exact }),
        _ if matches.len().saturating_mul(new.len()) > MAX_BYTES => return Err(Mismatch::TooLarge),
        _ if exact => None,
        [found, ..] => Some(Indentation::learn(text, found, old, new).ok_or(Mismatch::Absent)?),
    };
    let hunks = hunks(old, new, |index, line| match &indentation {
        Some(indentation) => indentation.apply(index, line),
        None => line.into(),
    });
    let splices = matches.iter().flat_map(|found| target.splices(found, &hunks)).collect();
    Ok(Edit { splices, lines })
}

/// Turns all of `text` into `new`. Unless `new` has line endings of its own, the file's are kept.
pub(crate) fn rewrite(text: &str, new: &str) -> Vec<Splice> {
    if new.contains("\r\n") {
        return vec![narrowed(text, 0..text.len(), new)];
    }
    let hunks = hunks(&with_plain_endings(text), new, |_, line| line.into());
    Target::new(text).splices(&(0..text.len()), &hunks).collect()
}

fn with_plain_endings(text: &str) -> String {
    let lines = text.split_inclusive('\n').flat_map(|line| match line.strip_suffix('\n') {
        Some(body) => [body.trim_end_matches('\r'), "\n"],
        None => [line, ""],
    });
    lines.collect()
}

/// Some lines of the old text, counted from 0, and what takes their place.
type Hunk = (Range<usize>, String);

/// The lines that differ. The others are only context, and stay as the file has them.
fn hunks(old: &str, new: &str, restyle: impl Fn(usize, &str) -> String) -> Vec<Hunk> {
    let [old, new] = [old, new].map(|text| text.split_inclusive('\n').collect::<Vec<_>>());
    let deadline = Some(Instant::now() + Duration::from_millis(500));
    let steps = similar::capture_diff_slices_deadline(Algorithm::Myers, &old, &new, deadline);
    let mut done = 0;
    let hunk = |step: &similar::DiffOp| {
        let lines = done..done + step.old_range().len();
        done = lines.end;
        let added = step.new_range().map(|index| restyle(index, new[index]));
        (step.tag() != DiffTag::Equal).then(|| (lines, added.collect()))
    };
    steps.iter().filter_map(hunk).collect()
}

/// The text being edited.
struct Target<'a> {
    text: &'a str,
    /// The offset just past each line feed.
    line_ends: Vec<usize>,
}

impl<'a> Target<'a> {
    fn new(text: &'a str) -> Self {
        Self { text, line_ends: text.match_indices('\n').map(|(at, _)| at + 1).collect() }
    }

    /// The line, from 0, that `offset` is on.
    fn line_at(&self, offset: usize) -> usize {
        self.line_ends.partition_point(|end| *end <= offset)
    }

    /// The ending of the line at `offset`, or of the one before if that has none.
    fn ending_at(&self, offset: usize) -> &'a str {
        match self.line_ends.get(self.line_at(offset)).or(self.line_ends.last()) {
            Some(&end) => &self.text[self.text[..end - 1].trim_end_matches('\r').len()..end],
            None => "\n",
        }
    }

    /// Applies `hunks` to the match at `found`, which has the same lines as their old text.
    fn splices(&self, found: &Range<usize>, hunks: &[Hunk]) -> impl Iterator<Item = Splice> {
        let first_line = self.line_at(found.start);
        let start_of = move |line: usize| match line {
            0 => found.start,
            _ => {
                self.line_ends.get(first_line + line - 1).map_or(found.end, |at| found.end.min(*at))
            }
        };
        hunks.iter().map(move |(lines, new)| {
            let range = start_of(lines.start)..start_of(lines.end);
            // Each line ends as the one that it replaces did, or else as the line before it.
            let mut at = if range.is_empty() { range.start.saturating_sub(1) } else { range.start };
            let mut text = String::new();
            for (index, line) in new.split_inclusive('\n').enumerate() {
                if index < lines.len() {
                    at = start_of(lines.start + index);
                }
                text += &line.replace('\n', self.ending_at(at));
            }
            narrowed(self.text, range, &text)
        })
    }
}

/// Puts `new` in `range`, less whatever the two share at either end.
fn narrowed(text: &str, range: Range<usize>, new: &str) -> Splice {
    fn shared(pairs: impl Iterator<Item = (char, char)>) -> usize {
        pairs.take_while(|(a, b)| a == b).map(|(it, _)| it.len_utf8()).sum()
    }
    let old = &text[range.clone()];
    let head = shared(old.chars().zip(new.chars()));
    let tail = shared(old[head..].chars().rev().zip(new[head..].chars().rev()));
    Splice { range: range.start + head..range.end - tail, text: new[head..new.len() - tail].into() }
}

#[cfg(test)]
mod tests;
#[cfg(test)]
pub(crate) use tests::seeded;
