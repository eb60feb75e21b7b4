//! Keys, clicks and pastes, also from terminals that do not mark a paste.

use std::io;
use std::time::Duration;

use crossterm::event::{self, Event, EventStream, KeyCode, KeyEventKind, KeyModifiers};
use futures_util::StreamExt;
use mermaid_app::Focus;

use super::background::{Answer, Heard};
use crate::ui::Msg;

/// Only what is there already. With no time at all, crossterm would not look.
const GLANCE: Duration = Duration::from_micros(30);
/// The longest pause inside a paste.
const PASTE_GAP: Duration = Duration::from_millis(40);
/// More characters than this at one instant were not typed.
const MOST_TYPED: usize = 64;

/// Reads the terminal until it is dropped.
pub(crate) struct Keyboard {
    events: EventStream,
    background: Answer,
    focus: Focus,
}

impl Keyboard {
    /// It passes the terminal's focus reports on to `focus`.
    pub(crate) fn new(focus: Focus) -> Self {
        Self { events: EventStream::new(), background: Answer::default(), focus }
    }

    /// All that arrived together. Nothing is lost if this is cancelled.
    pub(crate) async fn next(&mut self) -> io::Result<Vec<Msg>> {
        let mut event = self.events.next().await.ok_or(io::ErrorKind::UnexpectedEof)??;
        let mut burst = Burst::default();
        loop {
            match event {
                Event::Key(key) if key.kind == KeyEventKind::Release => {}
                Event::Key(key) => match self.background.hear(key) {
                    Heard::Key => burst.push(Msg::Key(key)),
                    Heard::Part | Heard::Whole(None) => {}
                    Heard::Whole(Some(theme)) => burst.push(Msg::Theme(theme)),
                },
                Event::Paste(text) => burst.push(Msg::Paste(text)),
                Event::Mouse(mouse) => burst.push(Msg::Mouse(mouse)),
                Event::Resize(..) => burst.push(Msg::Resized),
                Event::FocusGained => self.focus.set(Some(true)),
                Event::FocusLost => self.focus.set(Some(false)),
            }
            if !event::poll(if burst.may_be_paste() { PASTE_GAP } else { GLANCE })? {
                burst.end_text();
                return Ok(burst.messages);
            }
            event = event::read()?;
        }
    }
}

impl Drop for Keyboard {
    /// A turn goes on while an editor has the terminal, and must not trust the last report.
    fn drop(&mut self) {
        self.focus.set(None);
    }
}

/// Input that came with no pause. The keys that spell text are held until it is clear what they are.
#[derive(Default)]
struct Burst {
    messages: Vec<Msg>,
    text: String,
}

impl Burst {
    fn push(&mut self, msg: Msg) {
        match spelled(&msg) {
            Some(letter) => self.text.push(letter),
            None => {
                self.end_text();
                self.messages.push(msg);
            }
        }
    }

    fn may_be_paste(&self) -> bool {
        self.text.len() > MOST_TYPED || self.text.len() > 1 && self.text.contains(['\r', '\n'])
    }

    /// One line and its Enter count as typed, since a slow link delivers typing that way.
    fn end_text(&mut self) {
        let text = std::mem::take(&mut self.text);
        let line = text.strip_suffix('\r').unwrap_or(&text);
        if line.len() > 1 && line.contains(['\r', '\n']) {
            return self.messages.push(Msg::Paste(text));
        }
        let (pasted, typed) = text.split_at(if line.len() > MOST_TYPED { line.len() } else { 0 });
        self.messages.extend((!pasted.is_empty()).then(|| Msg::Paste(pasted.into())));
        self.messages.extend(typed.chars().map(key_for));
    }
}

fn spelled(msg: &Msg) -> Option<char> {
    let Msg::Key(key) = msg else { return None };
    match (key.code, key.modifiers) {
        (KeyCode::Char(letter), KeyModifiers::NONE | KeyModifiers::SHIFT) => Some(letter),
        (KeyCode::Enter, KeyModifiers::NONE) => Some('\r'),
        (KeyCode::Char('j'), KeyModifiers::CONTROL) => Some('\n'),
        (KeyCode::Tab, KeyModifiers::NONE) => Some('\t'),
        _ => None,
    }
}

fn key_for(letter: char) -> Msg {
    Msg::Key(match letter {
        '\r' => KeyCode::Enter.into(),
        '\n' => event::KeyEvent::new(KeyCode::Char('j'), KeyModifiers::CONTROL),
        '\t' => KeyCode::Tab.into(),
        _ => KeyCode::Char(letter).into(),
    })
}
