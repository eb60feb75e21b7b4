//! May this call run? Keys that were meant for the draft never say.

use std::time::{Duration, Instant};

use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};
use mermaid_agent::{Approval, Decision, Mode};
use mermaid_core::{Access, text};
use ratatui::layout::Position;
use ratatui::style::Style;
use ratatui::text::Line;

use super::Rows;
use crate::chat::{diff_lines, text_lines, tool_name};
use crate::composer::Field;
use crate::theme::Theme;

/// How long the question must have been in view, with no key pressed, before a key can answer it.
const SETTLING: Duration = Duration::from_millis(400);
const TASK_LENGTH: usize = 120;
const ANSWERS: usize = 3;
/// The title, a gap, the answers and the hint.
const FRAME_ROWS: usize = ANSWERS + 3;

pub(crate) struct Asking {
    pub(crate) approval: Approval,
    /// What the subagent that asks was given to do.
    task: Option<String>,
    focus: Focus,
    selected: usize,
    /// What would happen, laid out for this width and theme.
    body: (Option<(u16, Theme)>, Vec<Line<'static>>),
    top: usize,
    page: usize,
}

enum Focus {
    /// Keys answer from this time on, unless there is a draft.
    From(Instant),
    /// The user has turned to the question.
    Taken,
    Reason(Box<Field>),
}

/// What a key came to.
pub(crate) enum Verdict {
    Decided(Decision),
    Used,
    NotMine,
}

impl Asking {
    pub(crate) fn new(approval: Approval, task: Option<&str>, now: Instant) -> Self {
        let focus = Focus::From(now + SETTLING);
        let task = task.map(|task| text::one_line(task, TASK_LENGTH));
        Self { approval, task, focus, selected: 0, body: (None, Vec::new()), top: 0, page: 1 }
    }

    /// Leaves the keys to the draft until they pause.
    pub(crate) fn hold(&mut self, now: Instant) {
        self.focus = Focus::From(now + SETTLING);
    }

    pub(crate) fn settles_at(&self) -> Option<Instant> {
        if let Focus::From(time) = self.focus { Some(time) } else { None }
    }

    fn has_focus(&self, has_draft: bool, now: Instant) -> bool {
        self.settles_at().is_none_or(|time| now >= time && !has_draft)
    }

    pub(crate) fn reason(&mut self) -> Option<&mut Field> {
        if let Focus::Reason(field) = &mut self.focus { Some(field) } else { None }
    }

    pub(crate) fn key(&mut self, key: KeyEvent, has_draft: bool, now: Instant) -> Verdict {
        if let Some(field) = self.reason() {
            if key.code != KeyCode::Enter {
                return if field.key(key) { Verdict::Used } else { Verdict::NotMine };
            }
            let reason = Some(field.text().trim().to_owned()).filter(|it| !it.is_empty());
            return Verdict::Decided(Decision::No { reason });
        }
        let has_focus = self.has_focus(has_draft, now);
        let has_settled = self.settles_at().is_none_or(|time| now >= time);
        let code = if key.modifiers == KeyModifiers::NONE { key.code } else { KeyCode::Null };
        match code {
            KeyCode::Tab if has_settled && !has_focus => {}
            KeyCode::Up if has_focus => self.selected = (self.selected + ANSWERS - 1) % ANSWERS,
            KeyCode::Down | KeyCode::Tab if has_focus => {
                self.selected = (self.selected + 1) % ANSWERS;
            }
            KeyCode::Enter if has_focus => return self.choose(self.selected),
            KeyCode::Char('1' | 'y') if has_focus => return self.choose(0),
            KeyCode::Char('2') if has_focus => return self.choose(1),
            KeyCode::Char('3' | 'n') if has_focus => return self.choose(2),
            _ => {
                self.hold(now);
                return Verdict::NotMine;
            }
        }
        self.focus = Focus::Taken;
        Verdict::Used
    }

    fn choose(&mut self, answer: usize) -> Verdict {
        match answer {
            0 => Verdict::Decided(Decision::Once),
            1 => Verdict::Decided(Decision::Always),
            _ => {
                (self.selected, self.focus) = (answer, Focus::Reason(Box::new(Field::new())));
                Verdict::Used
            }
        }
    }

    /// Returns whether there is anything to scroll.
    pub(crate) fn scroll(&mut self, lines: isize, pages: isize) -> bool {
        self.top = self.top.saturating_add_signed(lines + pages * self.page as isize);
        self.body.1.len() > self.page
    }

    pub(crate) fn height(&mut self, width: u16, theme: Theme) -> u16 {
        if self.body.0 != Some((width, theme)) {
            self.body = (Some((width, theme)), self.lay_out(width.saturating_sub(2).max(1), theme));
        }
        (self.body.1.len() + FRAME_ROWS).try_into().unwrap_or(u16::MAX)
    }

    fn rules(&self) -> String {
        self.approval.rules.iter().map(ToString::to_string).collect::<Vec<_>>().join(", ")
    }

    fn lay_out(&self, width: u16, theme: Theme) -> Vec<Line<'static>> {
        let Approval { intent, reason, .. } = &self.approval;
        let command = intent.access.iter().find_map(|access| match access {
            Access::Command { line, .. } => Some(line),
            _ => None,
        });
        let mut lines = text_lines(command.unwrap_or(&intent.subject), width, Style::new().bold());
        lines.extend(text_lines(&format!("Asked because {reason}."), width, theme.faint()));
        if let Some(task) = &self.task {
            lines.extend(text_lines(&format!("Its task: {task}"), width, theme.faint()));
        }
        lines.extend(intent.diff.iter().flat_map(|diff| diff_lines(diff, width, theme)));
        // Beside its answer, a long rule is cut off.
        if self.rules().len() + "2. Yes, always  ".len() > width.into() {
            lines.extend(text_lines(&format!("Always: {}", self.rules()), width, theme.faint()));
        }
        lines.iter_mut().for_each(|line| line.spans.insert(0, "  ".into()));
        lines
    }

    fn title(&self, open: usize) -> String {
        let (tool, subagent) = (tool_name(&self.approval.tool), &self.approval.subagent);
        let whom = subagent.as_ref().map(|name| format!(" for {name}")).unwrap_or_default();
        let place = if open > 1 { format!(" 1 of {open}") } else { String::new() };
        format!("Allow {tool}{whom}?{place}")
    }

    /// `open` counts this approval and those behind it. Returns where the caret is, unless the
    /// draft has it.
    pub(crate) fn render(
        &mut self,
        mut rows: Rows,
        open: usize,
        mode: Mode,
        has_draft: bool,
        now: Instant,
    ) -> Option<Position> {
        let (lines, has_focus) = (&self.body.1, self.has_focus(has_draft, now));
        self.page = usize::from(rows.left.height).saturating_sub(FRAME_ROWS).max(1);
        self.top = self.top.min(lines.len().saturating_sub(self.page));
        let end = lines.len().min(self.top + self.page);
        rows.title(&self.title(open), rows.theme.warning());
        lines[self.top..end].iter().for_each(|line| rows.line(line.clone()));
        rows.hint(&match lines.len() {
            all if all > self.page => {
                format!("Lines {}–{end} of {all} · PageUp and PageDown scroll", self.top + 1)
            }
            _ => String::new(),
        });
        let mut caret = Position::new(rows.left.x, rows.left.y + self.selected as u16);
        let rules = self.rules();
        let lasts = mode == Mode::Auto && self.approval.intent.access == [Access::Desktop];
        let yes = match lasts {
            true => ("1. Yes, for the rest of this conversation", "screen, mouse and keyboard"),
            false => ("1. Yes, once", ""),
        };
        let answers = [yes, ("2. Yes, always", &rules), ("3. No", "and say why")];
        for (place, (label, detail)) in answers.into_iter().enumerate() {
            match self.reason().filter(|_| place == ANSWERS - 1) {
                Some(field) => caret = rows.field("❯ 3. No, because ", field),
                None => rows.choice(label, detail, has_focus && place == self.selected),
            }
        }
        rows.hint(match self.focus {
            Focus::Reason(_) => "Enter refuses, with or without a reason · Esc goes back",
            _ if has_focus => "Enter or a number answers · Esc stops the turn",
            Focus::From(time) if now >= time => "Tab leaves your draft and comes here",
            _ => "",
        });
        has_focus.then_some(caret)
    }
}

#[cfg(test)]
mod tests {
    use mermaid_agent::ApprovalId;
    use mermaid_core::Intent;
    use ratatui::buffer::Buffer;
    use ratatui::layout::Rect;

    use super::*;

    fn screen(tool: &str, access: Access, mode: Mode) -> String {
        let approval = Approval {
            id: ApprovalId(1),
            subagent: None,
            call_id: String::new(),
            tool: tool.into(),
            intent: Intent::new("", access),
            reason: String::new(),
            rules: Vec::new(),
        };
        let (now, mut buffer) = (Instant::now(), Buffer::empty(Rect::new(0, 0, 80, 10)));
        let mut asking = Asking::new(approval, None, now);
        let rows = Rows { left: buffer.area, buffer: &mut buffer, theme: Theme::Plain };
        asking.render(rows, 1, mode, false, now);
        buffer.content.iter().map(|cell| cell.symbol()).collect()
    }

    #[test]
    fn a_yes_that_lasts_is_never_called_once() {
        assert!(screen("click", Access::Desktop, Mode::Auto).contains("rest of this conversation"));
        assert!(screen("click", Access::Desktop, Mode::Ask).contains("Yes, once"));
        let query = screen("mcp__docs__find", Access::Query, Mode::Auto);
        assert!(query.contains("Allow docs: find?") && query.contains("Yes, once"));
    }
}
