mod looks;
mod moving;
mod properties;
mod work;

use std::time::Duration;

use mermaid_agent::{Reversal, Status};
use mermaid_core::{Arguments, Part, ToolCall, ToolResult};
use ratatui::buffer::{Buffer, CellWidth};
use ratatui::layout::Position;

use super::*;

/// A chat on a screen, with a clock that moves only when told.
struct Rig {
    chat: Chat,
    area: Rect,
    now: Instant,
}

impl Rig {
    fn new(width: u16, height: u16) -> Self {
        let area = Rect::new(0, 0, width, height);
        Self { chat: Chat::new(Theme::Dark), area, now: Instant::now() }
    }

    fn send(&mut self, kind: EventKind) {
        self.chat.apply(&Event { agent: AgentId::MAIN, kind }, self.now);
    }

    fn ask(&mut self, text: &str, place: usize) {
        self.send(EventKind::Prompted { prompt: text.into(), place });
    }

    fn stream(&mut self, delta: &str) {
        self.send(EventKind::Text { delta: delta.into() });
    }

    fn reply(&mut self, text: &str) {
        self.send(EventKind::Replied { text: text.into(), calls: Vec::new() });
    }

    /// Starts a call whose id is its tool's name.
    fn start(&mut self, name: &str, subject: &str) {
        let (call_id, name, subject) = (name.into(), name.into(), subject.into());
        self.send(EventKind::ToolStarted { call_id, name, subject });
    }

    fn finish(&mut self, name: &str, ok: bool, output: &str, diff: Option<&str>) {
        let parts = vec![Part::Text(output.into())];
        let result = ToolResult { call_id: name.into(), name: name.into(), ok, parts };
        self.send(EventKind::ToolFinished { result, diff: diff.map(Into::into) });
    }

    fn draw(&mut self) -> Buffer {
        let mut buffer = Buffer::empty(self.area);
        self.chat.render(self.area, &mut buffer, self.now);
        buffer
    }

    fn screen(&mut self) -> String {
        let buffer = self.draw();
        let mut screen = String::new();
        for row in self.area.rows() {
            let (mut line, mut x) = (String::new(), row.x);
            while x < row.right() {
                let symbol = buffer[(x, row.y)].symbol();
                line += symbol;
                x += symbol.cell_width();
            }
            screen += line.trim_end();
            screen.push('\n');
        }
        screen.trim_end().into()
    }

    /// Where `text` begins on a row of narrow characters.
    fn position(&mut self, text: &str) -> Position {
        let screen = self.screen();
        let found = screen.lines().enumerate().find_map(|(y, line)| {
            Some(Position::new(line[..line.find(text)?].chars().count() as u16, y as u16))
        });
        found.unwrap_or_else(|| panic!("no {text} in\n{screen}"))
    }

    /// Drags from the start of `from` to the end of `to`.
    fn select(&mut self, from: &str, to: &str) -> Option<String> {
        let (start, end) = (self.position(from), self.position(to));
        self.chat.press(start);
        self.chat.drag(Position::new(end.x + to.len() as u16 - 1, end.y));
        self.chat.release()
    }
}

fn numbered(lines: std::ops::Range<usize>) -> String {
    lines.map(|number| format!("line {number} of the text\n")).collect()
}
