//! The entries as one long run of rows, of which only those that are visited are laid out.

use std::collections::HashMap;
use std::rc::Rc;
use std::time::Instant;

use super::entry::{Entry, Kind};
use super::highlight::Highlighter;
use super::log::Log;
use super::look::{Look, Part};
use super::sheet::{Row, Sheet};
use crate::theme::Theme;

/// About how many glyphs stay laid out: several screens of them.
const CACHED_GLYPHS: usize = 60_000;

pub(super) struct Pages {
    pub(super) log: Log,
    pub(super) theme: Theme,
    pub(super) width: u16,
    /// Whether what can fold is open, unless the user has clicked it.
    pub(super) expanded: bool,
    pub(super) now: Option<Instant>,
    highlighter: Highlighter,
    cache: HashMap<(usize, usize), Laid>,
    cached_glyphs: usize,
}

struct Laid {
    part: Part,
    revision: u32,
    rows: Rc<[Row]>,
}

/// A row's address. An entry's parts are its head, its pieces if it is open, and its foot.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Place {
    pub(super) entry: usize,
    pub(super) part: usize,
    pub(super) row: usize,
}

/// A byte of the source.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Spot {
    pub(super) entry: usize,
    pub(super) at: usize,
}

/// A row with its address.
pub(super) struct Placed {
    pub(super) place: Place,
    rows: Rc<[Row]>,
}

impl Placed {
    pub(super) fn row(&self) -> &Row {
        &self.rows[self.place.row]
    }
}

impl Pages {
    pub(super) fn new(theme: Theme) -> Self {
        Self {
            log: Log::default(),
            theme,
            width: 0,
            expanded: false,
            now: None,
            highlighter: Highlighter::new(theme),
            cache: HashMap::new(),
            cached_glyphs: 0,
        }
    }

    pub(super) fn set_theme(&mut self, theme: Theme) {
        self.theme = theme;
        self.highlighter.set_theme(theme);
        self.forget();
    }

    /// Drops all that is laid out.
    pub(super) fn forget(&mut self) {
        self.cache.clear();
        self.cached_glyphs = 0;
    }

    /// Just after the last row.
    pub(super) fn end(&self) -> Place {
        Place { entry: self.log.entries.len(), part: 0, row: 0 }
    }

    /// The rows from `place` on.
    pub(super) fn rows_from(&mut self, mut place: Place) -> impl Iterator<Item = Placed> {
        std::iter::from_fn(move || {
            while place.entry < self.log.entries.len() {
                match self.rows(place) {
                    Some(rows) if place.row < rows.len() => {
                        let placed = Placed { place, rows };
                        place.row += 1;
                        return Some(placed);
                    }
                    Some(_) => place = Place { part: place.part + 1, row: 0, ..place },
                    None => place = Place { entry: place.entry + 1, part: 0, row: 0 },
                }
            }
            None
        })
    }

    /// The place `count` rows above `place`, or the first.
    pub(super) fn above(&mut self, mut place: Place, mut count: usize) -> Place {
        while count > place.row {
            count -= place.row;
            if place.part == 0 {
                let Some(entry) = place.entry.checked_sub(1) else { return Place::default() };
                place = Place { entry, part: self.parts(entry), row: 0 };
            }
            place.part = place.part.saturating_sub(1);
            place.row = self.rows(place).map_or(0, |rows| rows.len());
        }
        Place { row: place.row - count, ..place }
    }

    /// The row that shows `spot`, or the nearest before it.
    pub(super) fn locate(&mut self, Spot { entry, at }: Spot) -> Place {
        let part = match self.log.entries.get_mut(entry) {
            Some(it) if it.is_open(self.expanded) => {
                it.pieces().partition_point(|piece| piece.range.start <= at)
            }
            Some(_) => 0,
            None => return self.end(),
        };
        let place = Place { entry, part, row: 0 };
        let rows = self.rows(place).unwrap_or_default();
        let shows = |row: &Row| row.glyphs.0.iter().any(|glyph| glyph.source.contains(&at));
        let row = rows.iter().position(shows).or_else(|| rows.iter().rposition(|it| it.at <= at));
        Place { row: row.unwrap_or(0), ..place }
    }

    fn parts(&mut self, entry: usize) -> usize {
        match self.log.entries.get_mut(entry) {
            Some(entry) if entry.is_blank() => 0,
            Some(entry) if entry.is_open(self.expanded) => entry.pieces().len() + 2,
            Some(_) => 2,
            None => 0,
        }
    }

    /// All rows of the part that `place` is in, if there is such a part.
    fn rows(&mut self, place: Place) -> Option<Rc<[Row]>> {
        let part = match self.parts(place.entry).checked_sub(place.part + 1)? {
            0 => Part::Foot,
            _ if place.part == 0 => self.head(place.entry),
            _ => Part::Body(self.log.entries[place.entry].pieces()[place.part - 1].clone()),
        };
        let (key, entry) = ((place.entry, place.part), &self.log.entries[place.entry]);
        let revision = entry.revision;
        if let Some(laid) =
            self.cache.get(&key).filter(|it| it.part == part && it.revision == revision)
        {
            return Some(laid.rows.clone());
        }
        let mut sheet = Sheet::new(self.width, 0);
        Look { sheet: &mut sheet, entry, theme: self.theme }.write(&part, &mut self.highlighter);
        let rows: Rc<[Row]> = sheet.rows.into();
        if self.cached_glyphs > CACHED_GLYPHS {
            self.forget();
        }
        let weight =
            |rows: &[Row]| rows.iter().map(|row| row.glyphs.0.len() + 1).sum::<usize>() + 4;
        let replaced = self.cache.insert(key, Laid { part, revision, rows: rows.clone() });
        self.cached_glyphs += weight(&rows);
        self.cached_glyphs -= replaced.map_or(0, |laid| weight(&laid.rows));
        Some(rows)
    }

    fn head(&self, index: usize) -> Part {
        let entry = &self.log.entries[index];
        let is_one_line = |entry: &Entry| match &entry.kind {
            _ if entry.is_open(self.expanded) => false,
            Kind::Call(call) => call.is_quiet(),
            Kind::Summary { .. } => false,
            _ => true,
        };
        // A run of reads and thoughts, or of subagents at work, is set close, as one list.
        let above = self.log.entries[..index].iter().rfind(|entry| !entry.is_blank());
        let is_live = |it: &Entry| matches!(&it.kind, Kind::Call(call) if call.doing().is_some());
        let gap = above.is_some_and(|above| {
            !(is_one_line(above) && entry.can_fold() || is_live(above) && is_live(entry))
        });
        let seconds = match (&entry.kind, self.now) {
            (Kind::Call(call), Some(now)) => call.elapsed(now).as_secs(),
            _ => 0,
        };
        Part::Head { gap, open: entry.is_open(self.expanded), seconds, length: entry.text.len() }
    }
}
