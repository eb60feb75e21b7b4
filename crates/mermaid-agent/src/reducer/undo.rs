//! Going back: the files alone, or the conversation with them.

use mermaid_core::{Message, Note, text};
use mermaid_session::{Entry, Restored};

use super::history::History;
use super::{Cmd, Restore, Step, topic};
use crate::{EventKind, Reversal};

impl Step<'_> {
    pub(super) fn rewind(&mut self, place: usize) {
        let entries = &self.lasting.history.entries;
        if !matches!(entries.get(place), Some(Entry::Message { message, .. }) if matches!(**message, Message::User { .. }))
        {
            return self.fail_op(format!("there is no prompt at place {place} to go back to"));
        }
        // The files go first. If that fails, the conversation is still there to try again from.
        self.cmds.push(Cmd::Restore(Restore::Rewind { keep: place }));
    }

    /// Drops the entry at `place` and all after it.
    pub(super) fn cut_back(&mut self, place: usize) {
        let mut entries = std::mem::take(&mut self.lasting.history.entries);
        entries.truncate(place);
        self.lasting.history = History::of(entries);
        self.cmds.push(Cmd::Rewind(place));
        self.log(Entry::Rewound);
        self.emit(EventKind::Rewound { place });
    }

    pub(super) fn on_restored(&mut self, task: Restore, files: Option<Restored>) {
        let (reversal, dry_run, verb) = match task {
            Restore::Undo { dry_run } => (Reversal::Undo, dry_run, Some("undid")),
            Restore::Redo { dry_run } => (Reversal::Redo, dry_run, Some("brought back")),
            // The model no longer remembers making these changes.
            Restore::Rewind { keep } => {
                self.lasting.news = Default::default();
                self.cut_back(keep);
                (Reversal::Rewind, false, None)
            }
        };
        let paths: Vec<_> =
            files.iter().flat_map(|it| &it.files).map(|file| file.path.as_str()).collect();
        if let Some(verb) = verb.filter(|_| !dry_run && !paths.is_empty()) {
            let paths = text::one_line(&paths.join(", "), 400);
            let text = format!("The user {verb} your changes to: {paths}");
            self.lasting.news.notes.push(Note::new(topic::UNDO, text));
        }
        self.emit(EventKind::Restored { reversal, dry_run, files });
    }
}
