//! How each kind of entry looks.

use std::ops::Range;

use mermaid_core::text;
use ratatui::style::Style;

use super::call::{Call, Stage};
use super::entry::{Entry, Kind};
use super::highlight::Highlighter;
use super::sheet::{Glyphs, Sheet, Wrap, lines};
use super::split::{Fence, Form, PIECE_BYTES, Piece};
use super::{Tone, context, markdown};
use crate::theme::Theme;

/// A part of an entry that is laid out alone, with all that its look depends on.
#[derive(Clone, PartialEq)]
pub(super) enum Part {
    /// The line of a call or of reasoning, and all that shows of it while it is folded.
    Head {
        gap: bool,
        open: bool,
        seconds: u64,
        length: usize,
    },
    Body(Piece),
    /// Images, attachments, and what a subagent is doing.
    Foot,
}

pub(super) struct Look<'a> {
    pub(super) sheet: &'a mut Sheet,
    pub(super) entry: &'a Entry,
    pub(super) theme: Theme,
}

impl Look<'_> {
    pub(super) fn write(&mut self, part: &Part, highlighter: &mut Highlighter) {
        match part {
            Part::Head { gap, open, seconds, .. } => {
                if *gap {
                    self.sheet.gap();
                }
                match &self.entry.kind {
                    Kind::Call(call) => self.call(call, *open, *seconds),
                    Kind::Reasoning => self.reasoning(*open),
                    Kind::Summary { before, after } => self.summary(*before, *after, *open),
                    Kind::Context(usage) => context::write(self.sheet, usage, self.theme),
                    _ => {}
                }
            }
            Part::Body(piece) => self.body(piece, highlighter),
            Part::Foot => self.foot(),
        }
    }

    fn call(&mut self, call: &Call, open: bool, seconds: u64) {
        let (theme, subject) = (self.theme, self.entry.subject());
        let (mark, style) = match call.stage {
            Stage::Waiting => ("○ ", theme.faint()),
            Stage::Running(_) => ("● ", theme.accent()),
            Stage::Finished { ok: true, .. } => ("✓ ", theme.good()),
            Stage::Finished { ok: false, .. } => ("✗ ", theme.bad()),
        };
        self.sheet.hang(Glyphs::of(mark, None, style));
        let mut notes = Glyphs::default();
        if let Some((added, removed)) = call.change {
            notes.push(&format!("  +{added}"), None, theme.good());
            notes.push(&format!(" -{removed}"), None, theme.bad());
        }
        match call.work.as_ref().map_or(0, |work| work.calls) {
            0 => {}
            1 => notes.push("  1 call", None, theme.faint()),
            count => notes.push(&format!("  {count} calls"), None, theme.faint()),
        }
        match seconds {
            0 => {}
            1..60 => notes.push(&format!("  {seconds}s"), None, theme.faint()),
            _ => notes.push(&format!("  {}m {}s", seconds / 60, seconds % 60), None, theme.faint()),
        }
        let mut line = Glyphs::of(&text::one_line(&call.verb(), 80), None, Style::new().bold());
        line.append(Glyphs::spaces(1));
        let shown =
            0..subject.floor_char_boundary(if open { 4 * PIECE_BYTES } else { PIECE_BYTES });
        for (index, (at, text)) in
            lines(subject, shown).take(if open { usize::MAX } else { 1 }).enumerate()
        {
            if index > 0 {
                self.sheet.write(std::mem::take(&mut line), Wrap::Words);
            }
            line.push(text, Some(at), Style::new());
        }
        let room = if open { usize::MAX } else { self.sheet.room().saturating_sub(notes.width()) };
        let mut line = line.cut(room, subject.len());
        line.append(notes);
        self.sheet.write(line, Wrap::Words);
        self.sheet.outdent();
        if !open {
            self.preview();
        }
    }

    fn preview(&mut self) {
        let (entry, faint) = (self.entry, self.theme.faint());
        let preview = entry.preview();
        if preview.is_empty() {
            return;
        }
        self.margin(false);
        let more = |sheet: &mut Sheet, hidden: &str| {
            let more = match hidden.trim_end().lines().count() {
                0 => return,
                1 => "… 1 more line".into(),
                count => format!("… {count} more lines"),
            };
            sheet.row(Glyphs::of(&more, None, faint).cut(sheet.room(), 0));
        };
        more(self.sheet, &entry.text[entry.body..preview.start]);
        for (at, line) in lines(&entry.text, preview.clone()) {
            self.sheet.at = at;
            let style = if entry.is_diff() { diff_style(line, self.theme) } else { faint };
            let glyphs = Glyphs::of(line, Some(at), style);
            self.sheet.row(glyphs.cut(self.sheet.room(), at + line.len()));
        }
        more(self.sheet, &entry.text[preview.end..]);
    }

    fn reasoning(&mut self, open: bool) {
        let (faint, first) = (self.theme.faint(), self.entry.preview());
        self.sheet.hang(Glyphs::of(if open { "▾ " } else { "▸ " }, None, faint));
        let mut line = Glyphs::of("Thinking", None, faint);
        if !open {
            line.push(": ", None, faint);
            line.push(&self.entry.text[first.clone()], Some(first.start), faint.italic());
            // Models like to open with a bold title.
            line.0.retain(|glyph| glyph.first != '*');
        }
        self.sheet.row(line.cut(self.sheet.room(), 0));
    }

    fn summary(&mut self, before: u64, after: u64, open: bool) {
        let faint = self.theme.faint();
        self.sheet.hang(Glyphs::of(if open { "▾ " } else { "▸ " }, None, faint));
        let (before, after) = (context::grouped(before), context::grouped(after));
        let mut line = format!("Compacted from {before} to {after} tokens");
        if !open && !self.entry.text.is_empty() {
            line += " · Ctrl+O shows the summary";
        }
        self.sheet.write(Glyphs::of(&line, None, faint), Wrap::Words);
    }

    /// Sets the margin of the body, and gives the style of its text.
    fn margin(&mut self, is_first: bool) -> Style {
        let (theme, plain) = (self.theme, Style::new());
        let (first, rest, style) = match self.entry.kind {
            Kind::Prompt { .. } | Kind::Sending => ("› ", "  ", theme.accent().bold()),
            Kind::Reasoning => ("  ", "  ", theme.faint().italic()),
            Kind::Summary { .. } => ("  ", "  ", theme.faint()),
            Kind::Call(_) => ("  │ ", "  │ ", plain),
            Kind::Said(Tone::Warning) => ("! ", "  ", theme.warning()),
            Kind::Said(Tone::Error) => ("✗ ", "  ", theme.bad()),
            _ => ("  ", "  ", plain),
        };
        let mark =
            |mark| Glyphs::of(mark, None, if style == plain { theme.faint() } else { style });
        self.sheet.indent(mark(if is_first { first } else { rest }), mark(rest));
        style
    }

    fn body(&mut self, piece: &Piece, highlighter: &mut Highlighter) {
        let (text, range) = (self.entry.text.as_str(), piece.range.clone());
        self.sheet.at = range.start;
        if piece.gap {
            self.sheet.gap();
        }
        let style = self.margin(range.start == 0);
        match &piece.form {
            Form::Prose { table } => {
                markdown::write(self.sheet, text, range, table.clone(), self.theme)
            }
            Form::Code(fence) => self.code(range, fence, highlighter),
            Form::Lines if self.entry.is_diff() => {
                diff(self.sheet, text, range, piece.line, self.theme)
            }
            Form::Lines => plain(self.sheet, text, range, style),
        }
    }

    fn code(&mut self, range: Range<usize>, fence: &Fence, highlighter: &mut Highlighter) {
        let text = self.entry.text.as_str();
        let runs = highlighter.runs(&text[fence.language.clone()], &text[range.clone()]);
        let mut runs = runs.into_iter().flatten().peekable();
        self.sheet.hang(Glyphs::spaces(fence.indent.min(16) + 2));
        for (at, line) in lines(text, range.clone()) {
            let code = fence.dedent(line);
            self.sheet.at = at + line.len() - code.len();
            let mut glyphs = Glyphs::of(code, Some(self.sheet.at), Style::new());
            for glyph in &mut glyphs.0 {
                while runs.next_if(|(end, _)| range.start + end <= glyph.source.start).is_some() {}
                glyph.style = runs.peek().map_or(Style::new(), |(_, style)| *style);
            }
            self.sheet.write(glyphs, Wrap::Anywhere);
        }
    }

    fn foot(&mut self) {
        self.sheet.at = self.entry.text.len();
        let faint = self.theme.faint();
        self.margin(self.entry.text.is_empty());
        let mut note = |note: String, image| {
            self.sheet.row(Glyphs::of(&note, None, faint).cut(self.sheet.room(), 0));
            if let Some(row) = self.sheet.rows.last_mut() {
                row.image = image;
            }
        };
        if let Kind::Call(call) = &self.entry.kind
            && let Some(doing) = call.doing()
        {
            note(doing.into(), None);
        }
        for (index, image) in self.entry.images().iter().enumerate() {
            let size = text::size(image.base64.len() as u64 * 3 / 4);
            note(format!("[{}, {size}] Ctrl+Click opens it", image.media_type), Some(index));
        }
        if let Kind::Prompt { prompt, .. } = &self.entry.kind {
            match prompt.attachments.len() {
                0 => {}
                1 => note("[1 attachment]".into(), None),
                count => note(format!("[{count} attachments]"), None),
            }
        }
    }
}

pub(super) fn plain(sheet: &mut Sheet, text: &str, range: Range<usize>, style: Style) {
    for (at, line) in lines(text, range) {
        sheet.at = at;
        sheet.write(Glyphs::of(line, Some(at), style), Wrap::Words);
    }
}

/// Writes `text[range]`, whose first line began at `first_line`. Only a line's first row has
/// anything in the column of the signs.
pub(super) fn diff(
    sheet: &mut Sheet,
    text: &str,
    range: Range<usize>,
    first_line: usize,
    theme: Theme,
) {
    for (at, line) in lines(text, range.clone()) {
        let start = if at == range.start { first_line } else { at };
        let mut sign = Glyphs::of(line, Some(at), diff_style(&text[start..], theme));
        let has_sign = start == at && sign.0.first().is_some_and(|glyph| glyph.width == 1);
        let rest = Glyphs(sign.0.split_off(has_sign.into()));
        sheet.at = at;
        sheet.hang(if has_sign { sign } else { Glyphs::spaces(1) });
        sheet.write(rest, Wrap::Anywhere);
        sheet.outdent();
    }
}

fn diff_style(line: &str, theme: Theme) -> Style {
    match line.as_bytes() {
        [b'+', b'+', b'+', b' ', ..] => theme.good().bold(),
        [b'-', b'-', b'-', b' ', ..] => theme.bad().bold(),
        [b'+', ..] => theme.good(),
        [b'-', ..] => theme.bad(),
        [b'@' | b'\\', ..] => theme.faint(),
        _ => Style::new(),
    }
}
