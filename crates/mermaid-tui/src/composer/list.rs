//! The list under the draft: commands after `/`, files after `@`.

use mermaid_app::{CustomCommand, SlashCommand};
use ratatui::{
    buffer::Buffer,
    layout::Rect,
    style::Style,
    text::{Line, Span},
};
use unicode_segmentation::UnicodeSegmentation;

use super::{
    editor::Editor,
    fuzzy::Files,
    layout::{printable, width},
    paths,
};
use crate::theme::Theme;

const MAX_ROWS: usize = 8;
const MAX_FILES: usize = 50;
/// The columns for a command's name and argument.
const USAGE_WIDTH: usize = 23;

/// One with no choices is not shown and takes no keys.
pub(super) struct List {
    /// Where the text that a choice replaces starts. It ends at the cursor.
    pub(super) start: usize,
    /// What commands are written with, if this is a list of them.
    lead: Option<char>,
    choices: Vec<Choice>,
    selected: usize,
    top: usize,
}

#[derive(Clone)]
pub(super) enum Choice {
    Command {
        name: String,
        argument: String,
        help: String,
        /// Whether Enter runs it, or only completes it so that arguments can follow.
        runs: bool,
    },
    File(String),
}

impl List {
    /// Matches are literal, since Enter runs the first and `/etc` must not be taken for a command.
    pub(super) fn of_commands(
        editor: &Editor,
        lead: char,
        extras: &[CustomCommand],
    ) -> Option<Self> {
        let at_end = editor.cursor() == editor.text().len();
        let typed = editor.text().strip_prefix(lead).filter(|it| at_end && is_name(it))?;
        let typed = typed.to_lowercase();
        let rank = |names: &[&str]| match names[0].to_lowercase().find(&typed) {
            _ if names.iter().any(|name| name.eq_ignore_ascii_case(&typed)) => Some(0),
            found => found.map(|at| 1 + at.min(1)),
        };
        let choice = |name: &str, argument: &str, help: &str, runs| Choice::Command {
            name: name.into(),
            argument: argument.into(),
            help: help.into(),
            runs,
        };
        let built_in = SlashCommand::ALL.iter().filter_map(|spec| {
            Some((rank(spec.names)?, choice(spec.names[0], spec.argument, spec.help, true)))
        });
        let extras = extras.iter().filter_map(|it| {
            let rank = rank(&[&it.name])?;
            let runs = rank == 0 || it.argument_hint.is_empty();
            Some((rank, choice(&it.name, &it.argument_hint, &it.description, runs)))
        });
        let mut ranked: Vec<_> = built_in.chain(extras).collect();
        ranked.sort_by_key(|(rank, _)| *rank);
        let choices = ranked.into_iter().map(|(_, choice)| choice).collect();
        Some(Self { start: lead.len_utf8(), lead: Some(lead), choices, selected: 0, top: 0 })
    }

    pub(super) fn of_files(editor: &Editor, files: &mut Files) -> Option<Self> {
        let (start, query) = paths::open_mention(editor.before())?;
        let choices = files.find(query, MAX_FILES).into_iter().map(Choice::File).collect();
        Some(Self { start, lead: None, choices, selected: 0, top: 0 })
    }

    pub(super) fn is_of_files(&self) -> bool {
        self.lead.is_none()
    }

    pub(super) fn selected(&self) -> Option<Choice> {
        self.choices.get(self.selected).cloned()
    }

    pub(super) fn step(&mut self, step: isize) {
        let count = self.choices.len().max(1) as isize;
        self.selected = (self.selected as isize + step).rem_euclid(count) as usize;
    }

    pub(super) fn height(&self) -> u16 {
        self.choices.len().min(MAX_ROWS) as u16
    }

    pub(super) fn render(&mut self, area: Rect, buffer: &mut Buffer, theme: Theme) {
        self.top = top_showing(self.selected, self.top, area.height);
        for ((index, choice), row) in
            self.choices.iter().enumerate().skip(self.top).zip(area.rows())
        {
            let (name, help) = match choice {
                Choice::Command { name, argument, help, .. } => {
                    let lead = self.lead.unwrap_or('/');
                    let usage = printable(&format!("{lead}{name} {argument}")).to_string();
                    (format!("{usage:USAGE_WIDTH$}"), printable(help).to_string())
                }
                Choice::File(path) => {
                    (tail(&printable(path), area.width.saturating_sub(2)), String::new())
                }
            };
            let style = if index == self.selected { theme.selected() } else { Style::new() };
            let line = Line::from_iter([
                Span::raw("  "),
                Span::styled(name, style),
                Span::styled(format!(" {help}"), theme.faint()),
            ]);
            buffer.set_line(row.x, row.y, &line, row.width);
        }
    }
}

/// Whether `word` could be the name of a command, as a path could not.
pub(super) fn is_name(word: &str) -> bool {
    word.chars().all(|c| c.is_alphanumeric() || "-_:".contains(c))
}

/// The first visible row that is nearest to `top` and keeps `selected` in view.
pub(super) fn top_showing(selected: usize, top: usize, height: u16) -> usize {
    top.max((selected + 1).saturating_sub(height.into())).min(selected)
}

/// As much of the end of `path` as fits, since that is what tells files apart.
fn tail(path: &str, columns: u16) -> String {
    let mut excess = width(path).saturating_sub(columns.into());
    if excess == 0 {
        return path.into();
    }
    excess += 1;
    let kept = path.graphemes(true).skip_while(|grapheme| {
        let skips = excess > 0;
        excess = excess.saturating_sub(width(grapheme));
        skips
    });
    ["…"].into_iter().chain(kept).collect()
}
