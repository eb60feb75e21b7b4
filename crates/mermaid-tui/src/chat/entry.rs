//! One thing in the chat: a prompt, a reply, a call, a notice.

use std::ops::Range;
use std::time::Instant;

use mermaid_agent::{ContextUse, Prompt};
use mermaid_core::{Image, Part, ToolResult};

use super::Tone;
use super::call::{AGENT, Call, Glimpse, OWN_COMMAND, Stage};
use super::split::{Form, PIECE_BYTES, Piece, Splitter};

/// How much of a running call's output is kept: between this and twice this.
const LIVE_BYTES: usize = 64 * 1024;
const OUTPUT_PREVIEW_LINES: usize = 4;
const DIFF_PREVIEW_LINES: usize = 16;

pub(super) struct Entry {
    pub(super) kind: Kind,
    /// The source, which finding and selecting work on. A call's begins with its subject.
    pub(super) text: String,
    /// Where the text after the subject begins.
    pub(super) body: usize,
    /// Whether the user has opened or folded this one.
    pub(super) open: Option<bool>,
    /// Counts the changes other than appending.
    pub(super) revision: u32,
    splitter: Splitter,
}

pub(super) enum Kind {
    Prompt {
        prompt: Prompt,
        place: usize,
    },
    /// A prompt that has yet to join the conversation, as while the model is downloaded.
    Sending,
    Reply,
    Reasoning,
    Call(Call),
    Diff,
    Context(ContextUse),
    /// What a compaction wrote, and the tokens on either side of it.
    Summary {
        before: u64,
        after: u64,
    },
    Said(Tone),
    SaidMarkdown,
}

impl Entry {
    pub(super) fn new(kind: Kind, text: &str) -> Self {
        let splitter = Splitter::default();
        Self { kind, text: text.into(), body: 0, open: None, revision: 0, splitter }
    }

    pub(super) fn call(call: Call, subject: &str) -> Self {
        let mut entry = Self::new(Kind::Call(call), "");
        entry.set_subject(subject);
        entry
    }

    pub(super) fn start(&mut self, subject: &str, now: Instant) {
        if let Kind::Call(call) = &mut self.kind {
            call.stage = Stage::Running(now);
            // A subagent's task reads best as the model wrote it.
            if call.name != AGENT || self.subject().is_empty() {
                self.set_subject(subject);
            }
            self.revision += 1;
        }
    }

    pub(super) fn add_output(&mut self, delta: &str) {
        self.text += delta;
        if self.text.len() - self.body > 2 * LIVE_BYTES {
            let kept =
                self.text.split_off(self.text.ceil_char_boundary(self.text.len() - LIVE_BYTES));
            self.set_body(&kept);
        }
    }

    pub(super) fn finish(&mut self, result: &ToolResult, diff: Option<&str>, now: Instant) {
        let Kind::Call(call) = &mut self.kind else { return };
        call.stage = Stage::Finished { ok: result.ok, took: call.elapsed(now) };
        call.images = Part::images(&result.parts).cloned().collect();
        let hunks =
            diff.filter(|_| result.ok).and_then(|diff| Some(&diff[diff.find("\n@@")? + 1..]));
        call.change = hunks.map(|hunks| {
            let count = |sign| hunks.lines().filter(|line| line.starts_with(sign)).count();
            (count('+'), count('-'))
        });
        match (hunks, Part::join_text(&result.parts).trim_end()) {
            (Some(hunks), _) => self.set_body(hunks),
            (None, "") => self.revision += 1,
            (None, output) => match &mut call.work {
                Some(work) => {
                    work.answer_length = output.len() + 1;
                    let body = format!("{output}\n{}", &self.text[self.body..]);
                    self.set_body(body.trim_end());
                }
                None => self.set_body(output),
            },
        }
    }

    fn set_subject(&mut self, subject: &str) {
        self.text = format!("{}\n", subject.trim_end());
        self.body = self.text.len();
        self.set_body("");
    }

    pub(super) fn set_body(&mut self, body: &str) {
        self.text.truncate(self.body);
        self.text.push_str(body);
        self.text.shrink_to_fit();
        self.splitter = Splitter::starting_at(self.body);
        self.revision += 1;
    }

    pub(super) fn subject(&self) -> &str {
        &self.text[..self.body.saturating_sub(1)]
    }

    /// Whether it has nothing to show, as a reply that turned out void.
    pub(super) fn is_blank(&self) -> bool {
        use Kind::*;
        !matches!(self.kind, Prompt { .. } | Call(_) | Context(_) | Summary { .. })
            && self.text.trim_start().is_empty()
    }

    pub(super) fn can_fold(&self) -> bool {
        matches!(self.kind, Kind::Reasoning | Kind::Call(_) | Kind::Summary { .. })
    }

    pub(super) fn is_open(&self, expanded: bool) -> bool {
        let is_own = matches!(&self.kind, Kind::Call(call) if call.name == OWN_COMMAND);
        !self.can_fold() || self.open.unwrap_or(expanded || is_own)
    }

    pub(super) fn is_diff(&self) -> bool {
        matches!(self.kind, Kind::Diff | Kind::Call(Call { change: Some(_), .. }))
    }

    pub(super) fn images(&self) -> &[Image] {
        match &self.kind {
            Kind::Prompt { prompt, .. } => &prompt.images,
            Kind::Call(call) => &call.images,
            _ => &[],
        }
    }

    pub(super) fn pieces(&mut self) -> &[Piece] {
        self.splitter.catch_up(&self.text, matches!(self.kind, Kind::Reply | Kind::SaidMarkdown));
        &self.splitter.pieces
    }

    /// The lines of the body that show while it is folded: the end of a command's output, the
    /// start of anything else.
    pub(super) fn preview(&self) -> Range<usize> {
        let body = self.text[self.body..].trim_end();
        let head = |count| {
            let window = &body[..body.floor_char_boundary(PIECE_BYTES)];
            let length: usize = window.split_inclusive('\n').take(count).map(str::len).sum();
            self.body..self.body + length
        };
        match &self.kind {
            Kind::Call(call) if call.change.is_some() => head(DIFF_PREVIEW_LINES),
            Kind::Call(call) if call.is_quiet() || call.doing().is_some() => head(0),
            Kind::Call(Call { work: Some(work), .. }) => {
                self.body..head(OUTPUT_PREVIEW_LINES).end.min(self.body + work.answer_length)
            }
            Kind::Call(call) if call.glimpse() == Glimpse::End => {
                let window =
                    &body[body.ceil_char_boundary(body.len().saturating_sub(PIECE_BYTES))..];
                let lines = window.split_inclusive('\n').rev().take(OUTPUT_PREVIEW_LINES);
                let end = self.body + body.len();
                end - lines.map(str::len).sum::<usize>()..end
            }
            Kind::Call(_) => head(OUTPUT_PREVIEW_LINES),
            Kind::Summary { .. } => head(0),
            _ => {
                let start = body.len() - body.trim_start().len();
                let window = &body[start..body.floor_char_boundary(start + PIECE_BYTES)];
                start..start + window.lines().next().map_or(0, str::len)
            }
        }
    }

    /// The source in `range`, less what is folded away and the indentation of a fence around it.
    pub(super) fn copy(&mut self, range: Range<usize>, expanded: bool) -> String {
        let piece = self.pieces().iter().find(|piece| piece.range.contains(&range.start)).cloned();
        let within = |shown: Range<usize>| {
            let shared = shown.start.max(range.start)..shown.end.min(range.end);
            self.text.get(shared).unwrap_or_default()
        };
        let all = within(0..self.text.len());
        match piece.map(|piece| piece.form) {
            Some(Form::Code(fence)) => {
                let (first, rest) = all.split_at(all.find('\n').map_or(all.len(), |end| end + 1));
                let rest = rest.split_inclusive('\n').map(|line| fence.dedent(line));
                std::iter::once(first).chain(rest).collect()
            }
            _ if self.is_open(expanded) => all.into(),
            _ => [within(0..self.body), within(self.preview())].concat(),
        }
    }
}
