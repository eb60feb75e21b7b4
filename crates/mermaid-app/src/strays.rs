//! Files that look meant for Mermaid, but whose name or place keeps them from being read.

use std::fs;
use std::path::Path;

use crate::Places;
use crate::knowledge::INSTRUCTIONS;

const IN_OWN_FOLDER: [&str; 4] = ["config.toml", "agents", "commands", "skills"];
/// What the files in one of Mermaid's own folders are about, if they are meant for it.
const SUBJECTS: [&str; 8] =
    ["config", "setting", "agent", "command", "skill", "mermaid", "claude", "mcp"];
/// How many names of a folder are looked at.
const MAX_NAMES: usize = 1000;

impl Places {
    /// A line on each such file, with the fix.
    pub(crate) fn strays(&self) -> Vec<String> {
        let in_config = [&IN_OWN_FOLDER[..], &INSTRUCTIONS].concat();
        let mut strays = in_own_folder(&self.config, &in_config);
        strays.extend(in_own_folder(&self.project.join(".mermaid"), &IN_OWN_FOLDER));
        for name in names(&self.project) {
            let mut proper = INSTRUCTIONS.iter().chain(&[".mermaid", ".mcp.json"]);
            let proper =
                proper.find(|it| plain(it) == plain(&name) && !self.project.join(it).exists());
            strays.extend(proper.map(|proper| match name == *proper {
                true => line(&self.project.join(&name), "a link leads nowhere"),
                false => line(&self.project.join(&name), &format!("name it {proper}")),
            }));
        }
        let below = self.folder.ancestors().take_while(|it| *it != self.project);
        let misplaced = below.map(|it| it.join(".mermaid")).filter(|it| it.is_dir());
        strays.extend(misplaced.map(|it| line(&it, "move it to the top of the project")));
        strays
    }
}

fn in_own_folder(folder: &Path, known: &[&str]) -> Vec<String> {
    let is_stray = |name: &String| {
        let plain = plain(name);
        let mut kinds = [".md", ".toml", ".json", ".yaml", ".yml"].into_iter();
        let stem = kinds.find_map(|it| plain.strip_suffix(it)).unwrap_or(&plain);
        // Some file systems find a name in any letter case.
        let is_read = |it: &&str| it.eq_ignore_ascii_case(name) && folder.join(it).exists();
        SUBJECTS.contains(&stem.trim_start_matches('.').trim_end_matches('s'))
            && !known.iter().any(is_read)
    };
    let advice = |name: &str| match known.contains(&name) {
        true => "a link leads nowhere".into(),
        false => format!("only these are read there: {}", known.join(", ")),
    };
    names(folder)
        .iter()
        .filter(|it| is_stray(it))
        .map(|it| line(&folder.join(it), &advice(it)))
        .collect()
}

fn names(folder: &Path) -> Vec<String> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten().take(MAX_NAMES);
    let mut names: Vec<_> = entries.filter_map(|it| it.file_name().into_string().ok()).collect();
    names.sort();
    names
}

/// `name` in lower case, less what Notepad adds.
fn plain(name: &str) -> String {
    name.to_lowercase().trim_end_matches(".txt").into()
}

fn line(path: &Path, advice: &str) -> String {
    format!("skipped {}: {advice}", path.display())
}
