//! `MERMAID.md`, `AGENTS.md` and `CLAUDE.md`.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::{BYTES_PER_TOKEN, Document, Knowledge, Source};

/// The last is read only in a folder that has neither of the others.
pub(crate) const INSTRUCTIONS: [&str; 3] = ["MERMAID.md", "AGENTS.md", "CLAUDE.md"];
const MAX_TOKENS: usize = 10_000;
const HEADING: &str = "Follow these instructions. Where two files differ, the later one holds.";

impl Knowledge {
    /// The instructions, in at most a quarter of a window of this many bytes.
    pub(super) fn instructions_note(&mut self, window: usize) -> Option<String> {
        let budget = (MAX_TOKENS * BYTES_PER_TOKEN).min(window / 4);
        let (mut room, mut sections) = (budget, Vec::new());
        for (path, document) in self.instructions().iter().rev() {
            let (file, text) = (self.shown(path), document.text.trim_end());
            let mut kept = &text[..text.floor_char_boundary(room)];
            room -= kept.len();
            let mut marker = String::new();
            if kept.len() < text.len() || !document.is_whole {
                // At the end of a line, unless that loses much.
                kept = kept.rsplit_once('\n').filter(|it| it.1.len() < 400).map_or(kept, |it| it.0);
                let (line, tokens) = (kept.lines().count(), budget / BYTES_PER_TOKEN);
                marker = format!("\n[Cut after line {line}. The rest is in the file.]");
                self.notices.push(format!(
                    "{file} is cut after line {line}: instructions get about {tokens} tokens in all \
                     with this model, so shorten them or move details into a skill"
                ));
            }
            sections
                .push(format!("<instructions file=\"{file}\">\n{kept}{marker}\n</instructions>"));
        }
        sections.reverse();
        (!sections.is_empty()).then(|| format!("{HEADING}\n\n{}", sections.join("\n\n")))
    }

    /// The files that have instructions, and what would be cut with the largest window.
    pub(crate) fn instruction_files(&mut self) -> Vec<String> {
        self.instructions_note(usize::MAX);
        let notices = self.notices.len();
        let files = self.instructions().iter().map(|(path, _)| self.shown(path)).collect();
        self.notices.truncate(notices);
        files
    }

    /// The file that `/init` should write: the project's nearest, or else a new one at its top.
    pub(super) fn file_to_improve(&mut self) -> String {
        let nearest = self.instructions().pop().map(|(path, _)| path);
        let project = &self.app.places.project;
        let own = nearest.filter(|it| it.starts_with(project));
        self.shown(&own.unwrap_or_else(|| project.join(INSTRUCTIONS[0])))
    }

    /// Each file once, the most general first.
    fn instructions(&mut self) -> Vec<(PathBuf, Arc<Document>)> {
        let mut found: Vec<(PathBuf, Arc<Document>)> = Vec::new();
        for Source { path: folder, within } in self.folders() {
            let mut read = |name| {
                let source = Source { path: folder.join(name), within: within.clone() };
                self.read(&source).map(|outcome| (source.path, outcome))
            };
            let [names @ .., fallback] = INSTRUCTIONS;
            let mut files: Vec<_> = names.into_iter().rev().filter_map(&mut read).collect();
            if files.is_empty() {
                files.extend(read(fallback));
            }
            for (path, outcome) in files {
                let is_known = |real: &Path| found.iter().any(|(_, it)| it.real == real);
                match outcome {
                    Ok(document) if is_known(&document.real) => {}
                    Ok(document) if document.text.trim().is_empty() && document.is_whole => {}
                    Ok(document) => found.push((path, document)),
                    Err(_) if dunce::canonicalize(&path).is_ok_and(|it| is_known(&it)) => {}
                    Err(error) => self.skip(&error),
                }
            }
        }
        found
    }

    /// The config folder, then those from the git root or the home folder down to the working one.
    fn folders(&self) -> Vec<Source> {
        let places = &self.app.places;
        let has_root = places.project != places.folder || places.project.join(".git").exists();
        // Above a folder outside home lie places such as /tmp, where anybody can leave a file.
        let goes_home = !has_root && places.folder.starts_with(&places.home);
        let top = if goes_home { &places.home } else { &places.project };
        let source = |folder: &Path| {
            let within = if goes_home { folder } else { &places.project };
            Source { path: folder.into(), within: (folder != places.home).then(|| within.into()) }
        };
        let upwards = places.folder.ancestors().take_while(|it| it.starts_with(top)).map(source);
        let mut folders: Vec<_> =
            upwards.chain([Source { path: places.config.clone(), within: None }]).collect();
        folders.reverse();
        folders
    }
}
