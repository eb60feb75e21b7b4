//! What a frontend looks back on: this project's conversations, and what was typed in it.

use std::path::PathBuf;

use mermaid_agent::Secret;
use mermaid_core::text;
use mermaid_session::Summary;

use mermaid_session::{Restored, Store};

use crate::{App, Error, Places, files};

const HISTORY_BYTES: usize = 500_000;

/// These need no settings, so that a turn which broke them can be undone.
impl Places {
    /// This project's conversations.
    pub fn store(&self) -> Store {
        Store::of_project(self.project_data(), &self.project)
    }

    /// Takes back the file changes of this project's last turn that made any. Unset if none did.
    pub fn undo(&self, dry_run: bool) -> Result<Option<Restored>, Error> {
        Ok(self.store().checkpoints(&self.project).undo(None, dry_run)?)
    }

    /// Takes back the last undo. Unset if there is none.
    pub fn redo(&self, dry_run: bool) -> Result<Option<Restored>, Error> {
        Ok(self.store().checkpoints(&self.project).redo(None, dry_run)?)
    }
}

impl App {
    /// This project's conversations, the latest first. Each title is one short line.
    pub fn conversations(&self) -> Result<Vec<Summary>, Error> {
        let listed = |mut it: Summary| {
            it.title = text::one_line(&it.title, 120);
            it
        };
        Ok(self.places.store().summaries()?.map(listed).collect())
    }

    /// Gives a saved conversation a name.
    pub fn name_conversation(&self, id: &str, name: &str) -> Result<(), Error> {
        Ok(self.places.store().name(id, name)?)
    }

    /// What was typed in this project, oldest first.
    pub fn input_history(&self) -> Vec<String> {
        files::read_loosely(&self.history_file())
            .lines()
            .filter_map(|line| serde_json::from_str(line).ok())
            .collect()
    }

    /// Adds to the [`input_history`](Self::input_history), which keeps the latest 500 KB. Input
    /// that holds one of Mermaid's keys is left out.
    pub fn remember_input(&self, input: &str) -> Result<(), Error> {
        let line = format!("{}\n", serde_json::Value::from(input));
        let holds = |key: &Secret| input.contains(&key.value);
        if input.trim().is_empty()
            || line.len() > files::MAX_BYTES as usize
            || self.keys().iter().any(holds)
        {
            return Ok(());
        }
        files::update(&self.history_file(), |old| {
            let old = old.unwrap_or_default();
            let mut kept = old.strip_suffix(&line).unwrap_or(&old);
            while !kept.is_empty() && kept.len() + line.len() > HISTORY_BYTES {
                kept = kept.split_once('\n').map_or("", |(_, rest)| rest);
            }
            Ok(format!("{kept}{line}"))
        })
    }

    fn history_file(&self) -> PathBuf {
        self.places.project_data().join("input-history")
    }
}
