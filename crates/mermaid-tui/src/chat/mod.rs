//! The conversation on screen.
//!
//! Events become entries of source text, which is cut into pieces of a few kilobytes. Only the
//! pieces on screen are parsed and laid out, so a frame costs the same however long the chat is.
//! Every glyph knows its bytes of the source, which is what is found, selected and copied.

mod call;
mod context;
mod entry;
mod export;
mod find;
#[cfg_attr(not(feature = "highlight"), path = "no_highlight.rs")]
mod highlight;
mod log;
mod look;
mod markdown;
mod pages;
mod select;
mod sheet;
mod split;
mod subagents;
mod table;
#[cfg(test)]
mod tests;
mod view;

use std::time::Instant;

use mermaid_agent::{AgentId, Event, EventKind, Prompt};
use ratatui::layout::Rect;
use ratatui::style::Style;
use ratatui::text::Line;

pub(crate) use self::call::tool_name;
use self::entry::{Entry, Kind};
use self::find::Search;
pub(crate) use self::log::Log;
use self::pages::{Pages, Placed};
use self::select::Selection;
use self::sheet::Sheet;
use self::view::Anchor;
use crate::theme::Theme;

/// The chat view. It does no I/O, and time is an argument.
pub(crate) struct Chat {
    pages: Pages,
    /// Unset while the view follows the end.
    anchor: Option<Anchor>,
    /// Where the last frame was, and what was in it.
    area: Rect,
    screen: Vec<Placed>,
    search: Search,
    selection: Option<Selection>,
}

/// How Mermaid's own words are meant.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Tone {
    Plain,
    Warning,
    Error,
}

/// A move of the view. Negative is up.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Scroll {
    Lines(i32),
    Pages(i32),
    Top,
    Bottom,
}

impl Chat {
    pub(crate) fn new(theme: Theme) -> Self {
        Self {
            pages: Pages::new(theme),
            anchor: None,
            area: Rect::ZERO,
            screen: Vec::new(),
            search: Search::default(),
            selection: None,
        }
    }

    pub(crate) fn set_theme(&mut self, theme: Theme) {
        self.pages.set_theme(theme);
    }

    pub(crate) fn apply(&mut self, Event { agent, kind }: &Event, now: Instant) {
        match kind {
            _ if *agent != AgentId::MAIN => {
                return self.pages.log.apply_of_subagent(*agent, kind, now);
            }
            EventKind::Rewound { .. } => self.reset_view(),
            EventKind::Prompted { .. } => self.selection = None,
            _ => {}
        }
        self.pages.log.apply(kind, now);
    }

    /// Shows the prompt that opens a turn at once. It goes again if the turn ends without it.
    pub(crate) fn show_sending(&mut self, prompt: &Prompt) {
        let log = &mut self.pages.log;
        log.sending = Some(log.add(Entry::new(Kind::Sending, prompt.text.trim_end())));
    }

    /// What a running subagent was asked to do.
    pub(crate) fn task_of(&self, agent: AgentId) -> Option<&str> {
        Some(self.entries().get(*self.pages.log.subagents.get(&agent)?)?.subject())
    }

    pub(crate) fn running_subagents(&self) -> usize {
        self.pages.log.subagents.len()
    }

    /// Shows Mermaid's own words, with their lines and spaces as they are.
    pub(crate) fn say(&mut self, tone: Tone, text: &str) {
        self.pages.log.say(tone, text);
    }

    pub(crate) fn say_markdown(&mut self, markdown: &str) {
        self.pages.log.add(Entry::new(Kind::SaidMarkdown, markdown));
    }

    /// Shows another conversation.
    pub(crate) fn replace(&mut self, log: Log) {
        self.pages.log = log;
        self.reset_view();
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.entries().iter().all(Entry::is_blank)
    }

    /// The source of the last reply that has text, even if it was cut short.
    pub(crate) fn last_answer(&self) -> Option<&str> {
        let is_answer = |entry: &&Entry| matches!(entry.kind, Kind::Reply) && !entry.is_blank();
        self.entries().iter().rfind(is_answer).map(|entry| entry.text.as_str())
    }

    /// The prompts, oldest first, each with the place to rewind to.
    pub(crate) fn prompts(&self) -> Vec<(usize, &Prompt)> {
        let prompts = self.entries().iter().filter_map(|entry| match &entry.kind {
            Kind::Prompt { prompt, place } => Some((*place, prompt)),
            _ => None,
        });
        prompts.collect()
    }

    fn entries(&self) -> &[Entry] {
        &self.pages.log.entries
    }

    /// Drops all that points into the entries.
    fn reset_view(&mut self) {
        (self.anchor, self.selection, self.search) = (None, None, Search::default());
        self.screen.clear();
        self.pages.forget();
    }
}

/// All of a unified diff, coloured, wrapped and safe to draw.
pub(crate) fn diff_lines(diff: &str, width: u16, theme: Theme) -> Vec<Line<'static>> {
    let mut sheet = Sheet::new(width, 0);
    look::diff(&mut sheet, diff, 0..diff.len(), 0, theme);
    sheet.into_lines()
}

/// All of `text`, wrapped and safe to draw.
pub(crate) fn text_lines(text: &str, width: u16, style: Style) -> Vec<Line<'static>> {
    let mut sheet = Sheet::new(width, 0);
    look::plain(&mut sheet, text, 0..text.len(), style);
    sheet.into_lines()
}
