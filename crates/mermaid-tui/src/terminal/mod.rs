//! The real terminal: its modes, what is drawn on it and what comes from it.

mod background;
mod editor;
mod input;

use std::io::{self, Write};
use std::{mem, panic, thread};

use crossterm::cursor::{Hide, MoveTo, Show};
use crossterm::terminal::{self, BeginSynchronizedUpdate, Clear, ClearType, EndSynchronizedUpdate};
use crossterm::{execute, queue};
use ratatui::backend::{Backend, CrosstermBackend};
use ratatui::buffer::Buffer;
use ratatui::layout::{Position, Rect};

pub(crate) use self::background::first_theme;
pub(crate) use self::editor::edit;
pub(crate) use self::input::Keyboard;

/// Bracketed paste, and unambiguous keys from terminals that have them. The others ignore it.
const KEYS_ON: &str = "\x1b[?2004h\x1b[>1u";
const KEYS_OFF: &str = "\x1b[<u\x1b[?2004l";
/// Clicks, drags and the wheel. Crossterm's own would also wake the app for each bare movement.
const MOUSE_ON: &str = "\x1b[?1000h\x1b[?1002h\x1b[?1006h";
const MOUSE_OFF: &str = "\x1b[?1006l\x1b[?1002l\x1b[?1000l";
const FOCUS_ON: &str = "\x1b[?1004h";
const FOCUS_OFF: &str = "\x1b[?1004l";

/// The terminal in full-screen mode, until this is dropped.
pub(crate) struct Screen {
    mouse: bool,
    reports_focus: bool,
    shown: Buffer,
    next: Buffer,
    cursor: Option<Position>,
}

impl Screen {
    pub(crate) fn open(mouse: bool, reports_focus: bool) -> io::Result<Self> {
        let (report, owner) = (panic::take_hook(), thread::current().id());
        panic::set_hook(Box::new(move |panic| {
            // Before the report, which would otherwise vanish with the alternate screen.
            if thread::current().id() == owner {
                leave();
            }
            report(panic);
        }));
        let (shown, next) = Default::default();
        let mut screen = Self { mouse, reports_focus, shown, next, cursor: None };
        screen.enter()?;
        Ok(screen)
    }

    /// Takes the terminal, at the start and after [`leave`].
    pub(crate) fn enter(&mut self) -> io::Result<()> {
        terminal::enable_raw_mode()?;
        execute!(io::stdout(), terminal::EnterAlternateScreen)?;
        #[cfg(windows)]
        if self.mouse {
            execute!(io::stdout(), crossterm::event::EnableMouseCapture)?;
        }
        let mouse = if self.mouse { MOUSE_ON } else { "" };
        send(&[KEYS_ON, mouse, if self.reports_focus { FOCUS_ON } else { "" }].concat());
        self.refresh();
        Ok(())
    }

    /// Makes the next frame a whole one, at the terminal's present size.
    pub(crate) fn refresh(&mut self) {
        let size = terminal::size().ok().filter(|&(width, height)| width > 0 && height > 0);
        let (width, height) = size.unwrap_or((80, 24));
        self.next = Buffer::empty(Rect::new(0, 0, width, height));
        self.shown = Buffer::default();
    }

    /// Sends what differs from the last frame, in one write. `view` says where the caret is.
    pub(crate) fn draw(
        &mut self,
        view: impl FnOnce(&mut Buffer) -> Option<Position>,
    ) -> io::Result<()> {
        self.next.reset();
        let cursor = view(&mut self.next);
        let mut frame = Vec::new();
        queue!(frame, BeginSynchronizedUpdate, Hide)?;
        let is_whole = self.shown.area != self.next.area;
        if is_whole {
            self.shown = Buffer::empty(self.next.area);
            queue!(frame, Clear(ClearType::All))?;
        }
        let changes = self.shown.diff(&self.next);
        if changes.is_empty() && cursor == self.cursor && !is_whole {
            return Ok(());
        }
        CrosstermBackend::new(&mut frame).draw(changes.into_iter())?;
        if let Some(Position { x, y }) = cursor {
            queue!(frame, MoveTo(x, y), Show)?;
        }
        queue!(frame, EndSynchronizedUpdate)?;
        mem::swap(&mut self.shown, &mut self.next);
        self.cursor = cursor;
        let mut out = io::stdout().lock();
        out.write_all(&frame).and_then(|()| out.flush())
    }
}

impl Drop for Screen {
    fn drop(&mut self) {
        leave();
    }
}

/// Gives the terminal back as it was. It may be gone already, so failures are passed over.
pub(crate) fn leave() {
    if terminal::is_raw_mode_enabled().unwrap_or(true) {
        send(&[FOCUS_OFF, MOUSE_OFF, KEYS_OFF].concat());
        #[cfg(windows)]
        execute!(io::stdout(), crossterm::event::DisableMouseCapture).ok();
        execute!(io::stdout(), terminal::LeaveAlternateScreen, Show).ok();
        terminal::disable_raw_mode().ok();
    }
}

/// Stops the job as Ctrl+Z does, and returns when the shell continues it.
pub(crate) fn suspend() {
    #[cfg(unix)]
    // SAFETY: `kill` takes no pointers, and 0 names this process's own group.
    unsafe {
        libc::kill(0, libc::SIGTSTP);
    }
}

/// Writes to the terminal outside a frame. If it has closed, the next frame will tell.
pub(crate) fn send(text: &str) {
    let mut out = io::stdout().lock();
    out.write_all(text.as_bytes()).and_then(|()| out.flush()).ok();
}

#[cfg(all(test, unix))]
mod tests {
    use std::{env, process::Command};

    use mermaid_testkit::Terminal;

    #[test]
    fn a_panic_is_reported_on_a_restored_terminal() {
        const IS_CHILD: &str = "MERMAID_TEST_PANIC";
        if env::var_os(IS_CHILD).is_some() {
            let _screen = super::Screen::open(true, true).unwrap();
            panic!("on purpose");
        }
        let mut itself = Command::new(env::current_exe().unwrap());
        itself.args(["--nocapture", "a_panic_is_reported"]).env(IS_CHILD, "1");
        let mut terminal = Terminal::start(itself.current_dir(env::temp_dir()), 120, 40);
        assert_eq!(terminal.exit_code(), 101);
        let screen = terminal.screen();
        assert!(
            terminal.output().contains("\x1b[?1049h") && terminal.text().contains("on purpose")
        );
        assert!(terminal.echoes() && !screen.alternate_screen() && !screen.bracketed_paste());
        assert!(terminal.output().contains(super::FOCUS_OFF));
    }
}
