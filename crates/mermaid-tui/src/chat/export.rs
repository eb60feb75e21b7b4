//! The conversation as a Markdown document.

use super::Chat;
use super::call::Stage;
use super::entry::{Entry, Kind};
use super::sheet::harmless;

impl Chat {
    /// Prompts, reasoning, replies and calls, without Mermaid's own words.
    pub(crate) fn to_markdown(&self) -> String {
        let mut document = String::new();
        let mut speaker = "";
        for entry in self.entries().iter().filter(|entry| !entry.is_blank()) {
            let Some((who, section)) = section(entry) else { continue };
            if std::mem::replace(&mut speaker, who) != who {
                document += &format!("## {who}\n\n");
            }
            document += &format!("{}\n\n", section.trim_end());
            document.extend(entry.images().iter().map(|it| format!("[{}]\n\n", it.media_type)));
        }
        document.pop();
        harmless(&document)
    }
}

fn section(entry: &Entry) -> Option<(&'static str, String)> {
    let section = match &entry.kind {
        Kind::Prompt { .. } => return Some(("You", entry.text.clone())),
        Kind::Reply => entry.text.clone(),
        Kind::Reasoning => entry.text.trim().lines().map(|line| format!("> {line}\n")).collect(),
        Kind::Call(call) => {
            let failed = matches!(call.stage, Stage::Finished { ok: false, .. });
            let shown = if call.is_quiet() { entry.subject() } else { entry.text.trim_end() };
            // Longer than any run of backticks inside.
            let longest = shown.split(|it| it != '`').map(str::len).max().unwrap_or(0);
            let fence = "`".repeat(longest.max(2) + 1);
            let language = if entry.is_diff() { "diff" } else { "" };
            let outcome = if failed { " (failed)" } else { "" };
            format!("**{}**{outcome}\n\n{fence}{language}\n{shown}\n{fence}", call.verb())
        }
        _ => return None,
    };
    Some(("Mermaid", section))
}
