//! Waiting for the screen to finish answering an action.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use mermaid_core::CancellationToken;

use crate::error::{Result, pause};
use crate::{Desktop, Frame, Rect};

const BETWEEN_LOOKS: Duration = Duration::from_millis(50);
const STILL_FOR: Duration = Duration::from_millis(300);
const AT_MOST: Duration = Duration::from_secs(2);
const WHEN_BLIND: Duration = Duration::from_millis(700);

/// The side, in pixels, of the squares in which changes are counted.
const TILE: usize = 32;
/// A square that changes more often than this is a video, a spinner or a cursor.
const RESTLESS: u32 = 4;

/// The frames of `area`, once nothing in it has changed for a moment but what never stops.
pub(crate) fn settled(
    desktop: &mut dyn Desktop,
    area: Rect,
    cancel: &CancellationToken,
) -> Result<Vec<Frame>> {
    if !desktop.captures_quietly() {
        pause(WHEN_BLIND, cancel)?;
        return desktop.capture(area, cancel);
    }
    let start = Instant::now();
    let mut frames = desktop.capture(area, cancel)?;
    let mut changes = HashMap::new();
    let mut last_change = Instant::now();
    loop {
        pause(BETWEEN_LOOKS, cancel)?;
        let looked = Instant::now();
        let next = desktop.capture(area, cancel)?;
        for (index, (before, after)) in frames.iter().zip(&next).enumerate() {
            for tile in changed_tiles(before, after) {
                let count = changes.entry((index, tile)).or_insert(0);
                *count += 1;
                if *count <= RESTLESS {
                    last_change = looked;
                }
            }
        }
        frames = next;
        if looked - last_change >= STILL_FOR || looked - start >= AT_MOST {
            return Ok(frames);
        }
    }
}

fn changed_tiles(before: &Frame, after: &Frame) -> impl Iterator<Item = usize> {
    let (width, height) = (after.width as usize, after.height as usize);
    let columns = width.div_ceil(TILE);
    let mut changed = vec![false; columns * height.div_ceil(TILE)];
    let rows = before.pixels.chunks(width * 4).zip(after.pixels.chunks(width * 4));
    for (y, (old, new)) in rows.enumerate().filter(|(_, (old, new))| old != new) {
        for (column, (old, new)) in old.chunks(TILE * 4).zip(new.chunks(TILE * 4)).enumerate() {
            changed[y / TILE * columns + column] |= old != new;
        }
    }
    changed.into_iter().enumerate().filter_map(|(tile, changed)| changed.then_some(tile))
}
