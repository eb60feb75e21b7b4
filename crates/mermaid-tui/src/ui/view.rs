//! Laying out one frame.

use std::time::Instant;

use mermaid_core::text;
use ratatui::buffer::Buffer;
use ratatui::layout::{Margin, Position, Rect};
use ratatui::style::Style;
use ratatui::text::{Line, Span};
use ratatui::widgets::Widget;

use super::status::{Activity, SPINNER_STEP};
use super::{Pane, Ui};
use crate::dialog::{Asking, Rows};

const MOST_QUEUED_ROWS: usize = 4;
const LOWEST_WITH_RULES: u16 = 8;
const NARROWEST_WITH_SIDEBAR: u16 = 50;

/// Where things were in the last frame, for the mouse.
#[derive(Default)]
pub(super) struct Areas {
    pub(super) chat: Rect,
    pub(super) sidebar: Rect,
}

impl Ui {
    /// When the screen will differ from the one `drawn`, though nothing happens. Never, while idle.
    pub(crate) fn next_change(&self, drawn: Instant) -> Option<Instant> {
        let settles = self.approvals.front().and_then(Asking::settles_at).filter(|&at| at > drawn);
        settles.or(self.activity().map(|_| drawn + SPINNER_STEP))
    }

    /// Nothing is under way while it is the user who is waited for.
    fn activity(&self) -> Option<&Activity> {
        let task = self.task.as_ref().filter(|_| self.dialogs.is_empty());
        task.or(self.shell.as_ref()).or(self.turn.as_ref().filter(|_| self.approvals.is_empty()))
    }

    /// Draws from the bottom up, so that in a small window the input is the last to go. Returns
    /// where the caret is.
    pub(crate) fn view(&mut self, buffer: &mut Buffer, now: Instant) -> Option<Position> {
        let screen = buffer.area;
        let mut left = screen.inner(Margin::new((screen.width >= 40).into(), 0));
        if left.height > 2 {
            self.status_line(cut(&mut left, 1), buffer);
        }
        self.rule(&mut left, buffer);
        let caret = self.input(&mut left, buffer, now);
        self.queued(&mut left, buffer);
        self.working_line(cut(&mut left, 1), buffer, now);
        cut(&mut left, 1);

        self.areas = Areas { chat: left, sidebar: Rect::ZERO };
        if self.pane != Pane::Hidden && left.width >= NARROWEST_WITH_SIDEBAR && !left.is_empty() {
            let width = (left.width / 3).min(40);
            self.areas.chat.width -= width + 1;
            self.areas.sidebar = Rect { x: left.right() - width, width, ..left };
            self.sidebar.render(self.areas.sidebar, buffer, self.theme);
            for y in left.top()..left.bottom() {
                buffer.set_string(self.areas.sidebar.x - 1, y, "│", self.theme.faint());
            }
            if self.pane == Pane::Shown {
                // Its selection shows only while the keys go there.
                buffer.set_style(self.areas.sidebar, Style::new().not_reversed());
            }
        }
        if self.chat.is_empty() {
            self.welcome(buffer);
        } else if !left.is_empty() {
            self.chat.render(self.areas.chat, buffer, now);
        }
        Some(caret).filter(|&caret| screen.contains(caret))
    }

    /// Whatever takes keys: a dialog, the find field, or the draft with any approval above it.
    fn input(&mut self, left: &mut Rect, buffer: &mut Buffer, now: Instant) -> Position {
        let theme = self.theme;
        if let Some(dialog) = self.dialogs.front_mut() {
            return dialog.render(cut(left, dialog.height(left.width)), buffer, theme);
        }
        if let Some(find) = &self.find {
            let mut rows = Rows { left: cut(left, 3), buffer, theme };
            rows.title("Find", theme.accent());
            let caret = rows.field("› ", &find.field);
            rows.hint(&match find.place {
                Some((place, all)) => format!("{place} of {all} · Up and Down move · Esc closes"),
                None if find.field.text().is_empty() => "Esc closes".into(),
                None => "No match · Esc closes".into(),
            });
            return caret;
        }
        let most = if self.approvals.is_empty() { left.height } else { left.height / 4 };
        let area = cut(left, self.composer.height(left.width).min(most.max(1)));
        let caret = self.composer.render(area, buffer, theme);
        self.rule(left, buffer);
        let open = self.approvals.len();
        let Some(asking) = self.approvals.front_mut() else { return caret };
        let rows = Rows { left: cut(left, asking.height(left.width, theme)), buffer, theme };
        asking.render(rows, open, self.status.mode, !self.composer.is_empty(), now).unwrap_or(caret)
    }

    fn rule(&self, left: &mut Rect, buffer: &mut Buffer) {
        if left.height >= LOWEST_WITH_RULES {
            Rows { left: cut(left, 1), buffer, theme: self.theme }.rule();
        }
    }

    fn queued(&self, left: &mut Rect, buffer: &mut Buffer) {
        let (count, theme) = (self.queue.len(), self.theme);
        let shown = &self.queue[count.saturating_sub(MOST_QUEUED_ROWS)..];
        let mut rows = Rows { left: cut(left, shown.len() as u16), buffer, theme };
        for (number, prompt) in (count - shown.len() + 1..).zip(shown) {
            let room = usize::from(left.width).saturating_sub(32).max(8);
            rows.line(vec![
                Span::styled(format!("  Queued {number}: "), theme.faint()),
                Span::raw(text::one_line(&prompt.text, room)),
                Span::styled(
                    if number == count { " · Up takes it back" } else { "" },
                    theme.faint(),
                ),
            ]);
        }
    }

    fn working_line(&self, row: Rect, buffer: &mut Buffer, now: Instant) {
        let is_covered = self.find.is_some() || !self.dialogs.is_empty();
        let line = match self.activity() {
            _ if is_covered && !self.approvals.is_empty() => {
                Line::styled("An approval is waiting behind this", self.theme.warning())
            }
            Some(activity) if self.hint.is_empty() => activity.line(now, self.theme),
            _ => Line::styled(self.hint.as_str(), self.theme.warning()),
        };
        let below = if self.chat.is_following() { "" } else { "↓ More below · Ctrl+End" };
        both_ends(line, Line::styled(below, self.theme.faint()), row, buffer);
    }

    fn status_line(&self, row: Rect, buffer: &mut Buffer) {
        let mut settings = self.status.settings(self.theme);
        if let Some(label) = self.composer.mode_label() {
            settings.spans.insert(0, Span::styled(format!("{label} "), self.theme.accent()));
        }
        settings.spans.insert(0, "  ".into());
        let mut gauges = self.status.gauges(self.theme);
        while settings.width() + gauges.width() + 2 > row.width.into()
            && gauges.spans.pop().is_some()
        {}
        both_ends(settings, gauges, row, buffer);
    }

    fn welcome(&self, buffer: &mut Buffer) {
        let (places, theme) = (&self.app.places, self.theme);
        let folder = match places.folder.strip_prefix(&places.home) {
            Ok(inside) => std::path::Path::new("~").join(inside),
            Err(_) => places.folder.clone(),
        };
        let mut rows = Rows { left: self.areas.chat, buffer, theme };
        rows.line("");
        rows.line(vec![
            Span::styled("  Mermaid", theme.accent().bold()),
            Span::styled(format!(" in {}", folder.display()), Style::new()),
        ]);
        rows.line("");
        rows.hint("/help lists the commands and keys. Ctrl+C quits.");
    }
}

/// Takes up to `height` rows off the bottom of `left`.
fn cut(left: &mut Rect, height: u16) -> Rect {
    let height = height.min(left.height);
    left.height -= height;
    Rect { y: left.bottom(), height, ..*left }
}

/// The right one is left out if both do not fit.
fn both_ends(left: Line, right: Line, row: Rect, buffer: &mut Buffer) {
    if left.width() + right.width() + 2 <= row.width.into() {
        right.right_aligned().render(row, buffer);
    }
    Line::from_iter(left.spans.into_iter().map(|span| span.patch_style(left.style)))
        .render(row, buffer);
}
