//! Places on the desktop, in its own units: pixels on X11 and Windows, and points before scaling on
//! Wayland and macOS. They are negative left of and above the primary monitor.

use std::fmt;

/// A place on the desktop. A unit may be several pixels wide, hence the fractions.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Point {
    /// Rightwards.
    pub x: f64,
    /// Downwards.
    pub y: f64,
}

/// An area of the desktop.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, serde::Deserialize)]
pub struct Rect {
    /// The left edge.
    pub x: i32,
    /// The top edge.
    pub y: i32,
    /// How far it reaches to the right.
    pub width: u32,
    /// How far it reaches down.
    pub height: u32,
}

impl Rect {
    /// The area with this top left corner and size.
    pub const fn new(x: i32, y: i32, width: u32, height: u32) -> Self {
        Self { x, y, width, height }
    }

    /// Whether `point` is in it. Its right and bottom edges are not.
    pub fn contains(self, point: Point) -> bool {
        (f64::from(self.x)..f64::from(self.right())).contains(&point.x)
            && (f64::from(self.y)..f64::from(self.bottom())).contains(&point.y)
    }

    /// What it shares with `other`, if anything.
    pub fn overlap(self, other: Self) -> Option<Self> {
        let (x, y) = (self.x.max(other.x), self.y.max(other.y));
        let (right, bottom) = (self.right().min(other.right()), self.bottom().min(other.bottom()));
        (x < right && y < bottom).then(|| Self::between(x, y, right, bottom))
    }

    /// The smallest area that holds all of `areas`.
    pub(crate) fn around(areas: impl IntoIterator<Item = Self>) -> Option<Self> {
        areas.into_iter().reduce(|a, b| {
            let (right, bottom) = (a.right().max(b.right()), a.bottom().max(b.bottom()));
            Self::between(a.x.min(b.x), a.y.min(b.y), right, bottom)
        })
    }

    pub(crate) fn between(left: i32, top: i32, right: i32, bottom: i32) -> Self {
        Self::new(left, top, right.abs_diff(left), bottom.abs_diff(top))
    }

    pub(crate) fn right(self) -> i32 {
        self.x.saturating_add_unsigned(self.width)
    }

    pub(crate) fn bottom(self) -> i32 {
        self.y.saturating_add_unsigned(self.height)
    }
}

impl fmt::Display for Rect {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "{}x{}", self.width, self.height)
    }
}
