//! A change to one file: worked out, shown as a diff, and made.

use std::time::{Duration, Instant};

use mermaid_core::{Fact, Output, Sighting, ToolError, diff};

use super::{Splice, TextFile, save};
use crate::place::Place;

/// A file before and after.
pub(crate) struct Change<'a> {
    place: &'a Place,
    /// Unset for a new file.
    before: Option<&'a TextFile>,
    pub(crate) after: TextFile,
}

impl<'a> Change<'a> {
    /// A new file that holds `text`.
    pub(crate) fn create(place: &'a Place, text: &str) -> Self {
        Self { place, before: None, after: TextFile::decode(text.into()) }
    }

    /// The result of `splices` in `file`.
    pub(crate) fn splice(
        place: &'a Place,
        file: &'a TextFile,
        splices: &[Splice],
    ) -> Result<Self, ToolError> {
        let after = file.spliced(splices).map_err(|error| place.cannot("change", error))?;
        Ok(Self { place, before: Some(file), after })
    }

    /// The removal of all of `file`'s text.
    pub(crate) fn erase(place: &'a Place, file: &'a TextFile) -> Self {
        Self { before: Some(file), ..Self::create(place, "") }
    }

    pub(crate) fn changes_nothing(&self) -> bool {
        self.before.is_some_and(|before| before.bytes == self.after.bytes)
    }

    /// The change as a unified diff. One that is slow to work out is right but not the shortest.
    pub(crate) fn diff(&self) -> String {
        let name = self.place.to_string();
        let (old_name, old) = self.before.map_or(("/dev/null", ""), |it| (&name, &it.text));
        let deadline = Instant::now() + Duration::from_millis(200);
        diff::unified([old_name, &name], [old, &self.after.text].map(str::as_bytes), deadline)
    }

    /// Writes the file, and tells the model `summary`.
    pub(crate) fn make(&self, summary: String) -> Result<Output, ToolError> {
        let path = &self.place.real;
        let written = match self.before {
            Some(before) => save::replace(path, &before.bytes, &self.after.bytes),
            None => save::create(path, &self.after.bytes),
        };
        written.map_err(|error| self.place.cannot("write", error))?;
        let output = Output { diff: Some(self.diff()), ..Output::text(summary) };
        let (before, after) = (self.before.map(TextFile::hash), Some(self.after.hash()));
        Ok(output.with_fact(Fact::Changed(mermaid_core::Change {
            path: path.clone(),
            before,
            after,
        })))
    }

    /// The fact that the model knows the changed file up to `first_unread_line`.
    pub(crate) fn seen(&self, first_unread_line: Option<usize>) -> Fact {
        Fact::Seen(self.place.real.clone(), Sighting { hash: self.after.hash(), first_unread_line })
    }
}
