//! Comparing texts by their lines. Each use of the library costs half a megabyte of code, so the
//! crates share this one.

use std::time::Instant;

use similar::{TextDiff, TextMerge};

/// A unified diff between two named texts, which is empty if they are the same. Past `deadline`
/// it is still right, but no longer the shortest.
pub fn unified(names: [&str; 2], [old, new]: [&[u8]; 2], deadline: Instant) -> String {
    lines(old, new, deadline).unified_diff().header(names[0], names[1]).to_string()
}

/// `base` with the changes of both sides. Unset if they conflict, or have so little in common with
/// it that `deadline` passes.
pub fn merge(base: &[u8], sides: [&[u8]; 2], deadline: Instant) -> Option<Vec<u8>> {
    // A merge takes no deadline, so its two comparisons are tried under one first.
    sides.iter().for_each(|side| drop(lines(base, side, deadline)));
    if Instant::now() >= deadline {
        return None;
    }
    let (merge, mut bytes) = (TextMerge::from_lines(base, sides[0], sides[1]), Vec::new());
    (!merge.is_conflicted() && merge.to_writer(&mut bytes).is_ok()).then_some(bytes)
}

fn lines<'a>(old: &'a [u8], new: &'a [u8], deadline: Instant) -> TextDiff<'a, 'a, [u8]> {
    TextDiff::configure().deadline(deadline).diff_lines(old, new)
}
