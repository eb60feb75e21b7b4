//! `skills/NAME/SKILL.md`: instructions that the model reads only when a task calls for them.

use std::collections::BTreeMap;
use std::path::MAIN_SEPARATOR;

use mermaid_agent::Rule;
use mermaid_core::text;

use super::front_matter::Page;
use super::{BYTES_PER_TOKEN, Knowledge, Source};
use crate::Places;

const MAX_TOKENS: usize = 4000;
/// Descriptions are cut to the first of these lengths at which the whole list fits.
const LENGTHS: [usize; 4] = [1024, 400, 160, 80];
const HEADING: &str = "Skills. When a task matches one, first read its file with read_file and \
    follow it. Paths in it start from its folder.";

pub(crate) struct Skill {
    file: String,
    description: String,
}

impl Knowledge {
    /// The list of skills, in at most a sixteenth of a window of this many bytes.
    pub(super) fn skills_note(&mut self, window: usize) -> Option<String> {
        let (skills, room) = (self.skills(), (MAX_TOKENS * BYTES_PER_TOKEN).min(window / 16));
        let lines = |length| {
            let line = move |Skill { file, description }: &Skill| {
                format!("\n- {file}: {}", text::one_line(description, length))
            };
            let fitting = skills.values().map(line).scan(room, |room, line| {
                *room = room.checked_sub(line.len())?;
                Some(line)
            });
            fitting.collect::<Vec<_>>()
        };
        let whole = LENGTHS.into_iter().map(lines).find(|it| it.len() == skills.len());
        let lines = whole.unwrap_or_else(|| lines(LENGTHS[LENGTHS.len() - 1]));
        if lines.len() < skills.len() {
            let (listed, all) = (lines.len(), skills.len());
            self.notices.push(format!("only {listed} of {all} skills fit this model's window"));
        }
        (!lines.is_empty()).then(|| format!("{HEADING}{}", lines.concat()))
    }

    /// By whether they are the user's, then by name: the project's come first, and outrank those.
    pub(crate) fn skills(&mut self) -> BTreeMap<(bool, String), Skill> {
        let own = |path| Source { path, within: None };
        let Places { config, home, .. } = &self.app.places;
        let folders = [
            self.in_project(".mermaid/skills"),
            self.in_project(".agents/skills"),
            own(config.join("skills")),
            own(home.join(".agents/skills")),
        ];
        let entries: Vec<_> = folders.iter().flat_map(|it| self.entries(it)).collect();
        let mut skills = BTreeMap::new();
        for Source { path: folder, within } in entries {
            let name = folder.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
            if [false, true].iter().any(|&is_own| skills.contains_key(&(is_own, name.clone()))) {
                continue;
            }
            let source = |file| Source { path: folder.join(file), within: within.clone() };
            let found = ["SKILL.md", "skill.md", "Skill.md", "SKILL.MD"]
                .into_iter()
                .find_map(|it| self.read(&source(it)));
            let skill = found.map(|document| {
                let document = document?;
                let page =
                    Page::parse(&document.text).map_err(|it| self.fault(&document.real, it))?;
                match page.description(LENGTHS[0]) {
                    empty if empty.is_empty() => {
                        Err(self.fault(&document.real, "it has no `description`"))
                    }
                    description => Ok(Skill { file: self.shown(&document.real), description }),
                }
            });
            match skill {
                Some(Ok(skill)) => drop(skills.insert((within.is_none(), name), skill)),
                Some(Err(error)) => self.skip(&error),
                None if folder.is_dir() || name.ends_with(".md") => {
                    self.skip(
                        &self.fault(&folder, "only files such as skills/NAME/SKILL.md are read"),
                    );
                }
                None => {}
            }
        }
        skills
    }
}

impl Places {
    /// Lets the model read the user's skills, though the rest of the config folder is private.
    pub(crate) fn rule_for_skills(&self) -> Option<Rule> {
        let config = self.config.join("skills").is_dir().then_some(&self.config)?;
        let config = dunce::canonicalize(config).ok()?.to_str()?.replace(MAIN_SEPARATOR, "/");
        format!("read({}/skills)", globset::escape(&config)).parse().ok()
    }
}
