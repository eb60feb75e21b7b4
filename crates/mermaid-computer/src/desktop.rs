//! What the tools need of a desktop.

use mermaid_core::CancellationToken;
use schemars::JsonSchema;
use serde::Deserialize;

use crate::error::Result;
use crate::{Key, Point, Rect};

/// A screen, a mouse and a keyboard. Every method may block.
///
/// No method returns with a key or button down, so stopping between any two calls is safe.
pub trait Desktop: Send {
    /// The area of each monitor, the primary one first.
    fn monitors(&mut self) -> Result<Vec<Rect>>;

    /// The windows that are on show, front first, or [`crate::Error::WindowsHidden`].
    fn windows(&mut self) -> Result<Vec<Window>>;

    /// The window that keys go to.
    fn focused_window(&mut self) -> Result<Option<Window>> {
        Ok(self.windows()?.into_iter().find(|window| window.focused))
    }

    /// The window that a click at `point` goes to.
    fn window_at(&mut self, point: Point) -> Result<Option<Window>> {
        Ok(self.windows()?.into_iter().find(|window| window.area.contains(point)))
    }

    /// Pictures that together cover all that monitors show of `area`. They may cover more.
    fn capture(&mut self, area: Rect, cancel: &CancellationToken) -> Result<Vec<Frame>>;

    /// Whether a capture is quick and silent enough to be repeated until the screen is still.
    fn captures_quietly(&self) -> bool {
        true
    }

    /// Puts the pointer at `point`, which is on a monitor.
    fn move_pointer(&mut self, point: Point) -> Result<()>;

    /// Clicks `count` times in quick succession where the pointer is.
    fn click(&mut self, button: Button, count: u8) -> Result<()>;

    /// Turns the wheel by one notch.
    fn scroll(&mut self, direction: Direction) -> Result<()>;

    /// Makes the first of `keys` ready to press, whatever the layout, and says how many are. The
    /// rest need another call, once those have been pressed.
    fn prepare_keys(&mut self, keys: &[Key], _cancel: &CancellationToken) -> Result<usize> {
        Ok(keys.len())
    }

    /// Presses keys that are ready, in order, and lets them go in reverse.
    fn press(&mut self, chord: &[Key]) -> Result<()>;

    /// Whether characters that the keyboard layout lacks arrive too.
    fn types_any_character(&self) -> bool {
        true
    }
}

/// An application's window.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Window {
    /// The desktop's own number for it.
    pub id: u64,
    /// What its title bar says.
    pub title: String,
    /// The name of its program.
    pub app: String,
    /// Its process, if known.
    pub pid: Option<u32>,
    /// Where it is.
    pub area: Rect,
    /// Whether keys go to it.
    pub focused: bool,
}

/// A picture of part of the desktop, at the monitor's full resolution.
#[derive(Clone)]
pub struct Frame {
    /// What it shows.
    pub area: Rect,
    /// In pixels.
    pub width: u32,
    /// In pixels.
    pub height: u32,
    /// Row after row, four bytes to a pixel: blue, green, red and one that is ignored.
    pub pixels: Vec<u8>,
}

impl Frame {
    pub(crate) fn from_rgba(area: Rect, image: image::RgbaImage) -> Self {
        let (width, height) = image.dimensions();
        let mut pixels = image.into_raw();
        pixels.as_chunks_mut::<4>().0.iter_mut().for_each(|pixel| pixel.swap(0, 2));
        Self { area, width, height, pixels }
    }
}

/// A mouse button.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[schemars(description = "")]
#[expect(missing_docs, reason = "a model would be sent each comment")]
pub enum Button {
    Left,
    Right,
    Middle,
}

/// Which way to scroll: down brings what is below into view.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[schemars(description = "")]
#[expect(missing_docs, reason = "a model would be sent each comment")]
pub enum Direction {
    Up,
    Down,
    Left,
    Right,
}

impl Direction {
    /// Whether it is sideways, and 1 for down or right or else -1.
    pub(crate) fn axis_and_sign(self) -> (bool, i32) {
        match self {
            Self::Up => (false, -1),
            Self::Down => (false, 1),
            Self::Left => (true, -1),
            Self::Right => (true, 1),
        }
    }
}

/// Presses each of `keys` with `set`, then releases them in reverse, after a failure too.
pub(crate) fn tap<K: Copy>(keys: &[K], mut set: impl FnMut(K, bool) -> Result<()>) -> Result<()> {
    let mut tried = 0;
    let mut outcome = keys.iter().try_for_each(|&key| {
        tried += 1;
        set(key, true)
    });
    for &key in keys[..tried].iter().rev() {
        outcome = outcome.and(set(key, false));
    }
    outcome
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Error;

    #[test]
    fn a_failure_in_a_chord_still_releases_what_was_pressed() {
        let mut log = Vec::new();
        let outcome = tap(&['a', 'b', 'c'], |key, down| {
            log.push((key, down));
            if key == 'b' { Err(Error::lost("gone")) } else { Ok(()) }
        });
        assert!(outcome.is_err());
        assert_eq!(log, [('a', true), ('b', true), ('b', false), ('a', false)]);
    }
}
