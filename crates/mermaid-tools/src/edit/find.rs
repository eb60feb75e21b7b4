//! Finding the text that a model quoted.

use std::collections::{HashMap, HashSet};
use std::iter;
use std::ops::Range;

/// How closely a match follows the quotation. Line endings never count.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Likeness {
    Exact,
    /// Indentation, trailing spaces, the width of other gaps and the shape of quotes may differ.
    Near,
}

/// Where `old` is in `text`, in order. Unless they must be `disjoint`, a lone match is joined by
/// any that overlaps it, because that makes it no less ambiguous.
pub(super) fn matches(
    text: &str,
    old: &str,
    likeness: Likeness,
    disjoint: bool,
) -> Vec<Range<usize>> {
    let [haystack, needle]: [String; 2] =
        [text, old].map(|text| fold(text, likeness).map(|(character, _)| character).collect());
    if likeness == Likeness::Near && needle.trim().is_empty() {
        return Vec::new();
    }
    let starts = haystack.match_indices(&needle).map(|(at, _)| at);
    let mut starts: Vec<_> = starts.take(super::MAX_MATCHES + 1).collect();
    let are_too_many = starts.len() > super::MAX_MATCHES;
    if let [only] = starts[..]
        && !disjoint
    {
        starts.extend(haystack.rfind(&needle).filter(|last| *last != only));
    }
    let firsts = unfold(text, likeness, starts.iter().copied());
    let last_character = needle.floor_char_boundary(needle.len() - 1);
    let lasts = unfold(text, likeness, starts.iter().map(|start| start + last_character));
    let found = firsts.zip(lasts).map(|(first, last)| first.start..last.end);
    match likeness {
        Likeness::Near if !are_too_many => {
            found.filter_map(|found| with_margins(text, found, old)).collect()
        }
        _ => found.collect(),
    }
}

/// The characters of `text` that count, each with the bytes that it stands for.
fn fold(text: &str, likeness: Likeness) -> impl Iterator<Item = (char, Range<usize>)> {
    let near = likeness == Likeness::Near;
    let mut rest = text;
    iter::from_fn(move || {
        loop {
            let start = text.len() - rest.len();
            let (character, after) = match rest.chars().next()? {
                '\r' if !text[..start].ends_with('\r') && ends_line(rest) => {
                    ('\n', &rest.trim_start_matches('\r')[1..])
                }
                blank if near && is_blank(blank) => (' ', rest.trim_start_matches(is_blank)),
                quote @ ('‘' | '’') if near => ('\'', &rest[quote.len_utf8()..]),
                quote @ ('“' | '”') if near => ('"', &rest[quote.len_utf8()..]),
                other => (other, &rest[other.len_utf8()..]),
            };
            rest = after;
            if !(near && character == ' ' && (starts_line(text, start) || ends_line(rest))) {
                return Some((character, start..text.len() - rest.len()));
            }
        }
    })
}

/// The bytes of `text` behind the character at each of these rising `offsets` in its folded form.
fn unfold(
    text: &str,
    likeness: Likeness,
    offsets: impl Iterator<Item = usize>,
) -> impl Iterator<Item = Range<usize>> {
    let mut characters = fold(text, likeness);
    let mut next = 0;
    offsets.filter_map(move |offset| {
        characters.find_map(|(character, bytes)| {
            let at = next;
            next += character.len_utf8();
            (at == offset).then_some(bytes)
        })
    })
}

/// Widens a near match over its indentation, and over the gaps that `old` has at its ends. Where
/// `old` has a gap and the text runs on, as in `x = 1 ` and `x = 10`, it is no match.
fn with_margins(text: &str, mut found: Range<usize>, old: &str) -> Option<Range<usize>> {
    let core = old.trim_matches(is_blank);
    let start = text[..found.start].trim_end_matches(is_blank).len();
    let after = text[found.end..].trim_start_matches(is_blank);
    let end = text.len() - after.len();
    let (gap_before, gap_after) = (old.starts_with(is_blank), old.ends_with(is_blank));
    if gap_before && start == found.start && !starts_line(text, start) && !core.starts_with('\n')
        || gap_after && end == found.end && !ends_line(after) && !core.ends_with('\n')
    {
        return None;
    }
    if gap_before || starts_line(text, start) && !core.starts_with('\n') {
        found.start = start;
    }
    if gap_after {
        found.end = end;
    }
    Some(found)
}

pub(super) fn is_blank(character: char) -> bool {
    matches!(character, ' ' | '\t' | '\u{a0}')
}

pub(super) fn starts_line(text: &str, offset: usize) -> bool {
    offset == 0 || text[..offset].ends_with('\n')
}

/// A file that was converted twice has more than one CR before each LF.
fn ends_line(rest: &str) -> bool {
    rest.is_empty() || rest.trim_start_matches('\r').starts_with('\n')
}

/// The line, from 1, that starts the stretch of `text` most like `old`, if any shares a word.
/// A word counts for more the rarer it is.
pub(crate) fn closest_line(text: &str, old: &str) -> Option<usize> {
    fn words(text: &str) -> impl Iterator<Item = &str> {
        text.split(|it: char| !it.is_alphanumeric()).filter(|word| !word.is_empty())
    }
    let mut uses: HashMap<_, u64> = words(old).map(|word| (word, 0)).collect();
    for word in words(text) {
        uses.entry(word).and_modify(|count| *count += 1);
    }
    let score = |line| {
        let shared: HashSet<_> = words(line).filter(|word| uses.contains_key(word)).collect();
        shared.iter().map(|word| u64::from(u32::MAX) / uses[word]).sum()
    };
    let scores: Vec<u64> = text.lines().map(score).collect();
    let height = old.lines().count();
    let (mut sum, mut best) = (0, (0, None));
    for (index, score) in scores.iter().enumerate() {
        sum = sum + score - index.checked_sub(height).map_or(0, |gone| scores[gone]);
        if sum > best.0 {
            best = (sum, Some((index + 1).saturating_sub(height) + 1));
        }
    }
    best.1
}
