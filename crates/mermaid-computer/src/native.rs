//! macOS and Windows, through xcap and enigo.

use std::fmt;

use enigo::{Axis, Enigo, Keyboard, Mouse, NewConError, Settings};
use mermaid_core::CancellationToken;

use crate::desktop::tap;
use crate::error::Result;
use crate::{Button, Desktop, Direction, Error, Frame, Key, Point, Rect, Window};

/// These systems have one desktop, which needs no address.
#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Address;

impl Address {
    pub(crate) fn find(variable: &dyn Fn(&str) -> Option<String>) -> Result<Self, &'static str> {
        match variable("SSH_CONNECTION") {
            Some(_) => Err("An SSH session has no desktop. Start Mermaid at the machine itself."),
            None => Ok(Self),
        }
    }

    pub(crate) fn connect(&self, _: &CancellationToken) -> Result<Box<dyn Desktop>> {
        // Without this Windows scales coordinates but not captures. It fails if it is already set.
        #[cfg(windows)]
        let _ = enigo::set_dpi_awareness();
        Ok(Box::new(Native { input: None }))
    }
}

impl fmt::Display for Address {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(if cfg!(windows) { "Windows" } else { "macOS" })
    }
}

struct Native {
    /// Made at the first input, since looking needs no permission to control.
    input: Option<Enigo>,
}

impl Native {
    fn input(&mut self) -> Result<&mut Enigo> {
        let input = self.input.take().map_or_else(|| Enigo::new(&Settings::default()), Ok);
        Ok(self.input.insert(input.map_err(|error| match error {
            NewConError::NoPermission => not_allowed("Accessibility"),
            other => Error::lost(other),
        })?))
    }
}

impl Desktop for Native {
    fn monitors(&mut self) -> Result<Vec<Rect>> {
        let mut monitors = xcap::Monitor::all()?;
        monitors.sort_by_key(|monitor| !monitor.is_primary().unwrap_or(false));
        monitors.iter().map(area_of).collect()
    }

    fn windows(&mut self) -> Result<Vec<Window>> {
        // A window that closes meanwhile is left out.
        let shown = |window: &&xcap::Window| !window.is_minimized().unwrap_or(true);
        Ok(xcap::Window::all()?.iter().filter(shown).filter_map(|it| describe(it).ok()).collect())
    }

    fn focused_window(&mut self) -> Result<Option<Window>> {
        let windows = xcap::Window::all()?;
        windows.iter().find(|it| it.is_focused().unwrap_or(false)).map(describe).transpose()
    }

    fn capture(&mut self, area: Rect, _: &CancellationToken) -> Result<Vec<Frame>> {
        // Without the permission macOS gives a picture of the wallpaper, and no error.
        #[cfg(target_os = "macos")]
        if !CGPreflightScreenCaptureAccess() && !CGRequestScreenCaptureAccess() {
            return Err(not_allowed("Screen Recording"));
        }
        let mut frames = Vec::new();
        for monitor in xcap::Monitor::all()? {
            let shown = area_of(&monitor)?;
            if shown.overlap(area).is_some() {
                frames.push(Frame::from_rgba(shown, monitor.capture_image()?));
            }
        }
        Ok(frames)
    }

    fn move_pointer(&mut self, point: Point) -> Result<()> {
        let (x, y) = (point.x.floor() as i32, point.y.floor() as i32);
        #[cfg(target_os = "macos")]
        self.input()?.move_mouse(x, y, enigo::Coordinate::Abs)?;
        // enigo's own move reaches only the primary monitor.
        #[cfg(windows)]
        if SetCursorPos(x, y) == 0 || self.input()?.location()? != (x, y) {
            return Err(Error::Denied(
                "The pointer did not move: the screen is locked, or a program holds it. Ask the user to free it.".into(),
            ));
        }
        Ok(())
    }

    fn click(&mut self, button: Button, count: u8) -> Result<()> {
        let button = match button {
            Button::Left => enigo::Button::Left,
            Button::Right => enigo::Button::Right,
            Button::Middle => enigo::Button::Middle,
        };
        let input = self.input()?;
        (0..count).try_for_each(|_| tap(&[button], |it, down| Ok(input.button(it, stroke(down))?)))
    }

    fn scroll(&mut self, direction: Direction) -> Result<()> {
        let (sideways, sign) = direction.axis_and_sign();
        Ok(self.input()?.scroll(sign, if sideways { Axis::Horizontal } else { Axis::Vertical })?)
    }

    fn press(&mut self, chord: &[Key]) -> Result<()> {
        let input = self.input()?;
        if let [Key::Char(character)] = chord {
            // Sent as text, which neither the layout nor Caps Lock alters.
            return Ok(input.text(&character.to_string())?);
        }
        let keys = chord.iter().map(|&key| native_key(key)).collect::<Vec<_>>();
        tap(&keys, |key, down| Ok(input.key(key, stroke(down))?))
    }
}

fn area_of(monitor: &xcap::Monitor) -> Result<Rect> {
    Ok(Rect::new(monitor.x()?, monitor.y()?, monitor.width()?, monitor.height()?))
}

fn describe(window: &xcap::Window) -> Result<Window> {
    Ok(Window {
        id: window.id()?.into(),
        title: window.title().unwrap_or_default(),
        app: window.app_name().unwrap_or_default(),
        pid: window.pid().ok(),
        area: Rect::new(window.x()?, window.y()?, window.width()?, window.height()?),
        focused: window.is_focused()?,
    })
}

fn stroke(down: bool) -> enigo::Direction {
    if down { enigo::Direction::Press } else { enigo::Direction::Release }
}

fn native_key(key: Key) -> enigo::Key {
    use enigo::Key as K;
    #[rustfmt::skip]
    const FUNCTION_KEYS: [K; 20] = [
        K::F1, K::F2, K::F3, K::F4, K::F5, K::F6, K::F7, K::F8, K::F9, K::F10,
        K::F11, K::F12, K::F13, K::F14, K::F15, K::F16, K::F17, K::F18, K::F19, K::F20,
    ];
    match key {
        Key::Char(' ') => K::Space,
        Key::Char(character) => K::Unicode(character),
        Key::F(number) => FUNCTION_KEYS[usize::from(number.clamp(1, 20)) - 1],
        Key::Ctrl => K::Control,
        Key::Shift => K::Shift,
        Key::Alt => K::Alt,
        Key::Super => K::Meta,
        Key::Enter => K::Return,
        Key::Tab => K::Tab,
        Key::Escape => K::Escape,
        Key::Backspace => K::Backspace,
        Key::Delete => K::Delete,
        #[cfg(windows)]
        Key::Insert => K::Insert,
        // What a Mac takes the Insert key of a PC keyboard for.
        #[cfg(target_os = "macos")]
        Key::Insert => K::Help,
        Key::Home => K::Home,
        Key::End => K::End,
        Key::PageUp => K::PageUp,
        Key::PageDown => K::PageDown,
        Key::Up => K::UpArrow,
        Key::Down => K::DownArrow,
        Key::Left => K::LeftArrow,
        Key::Right => K::RightArrow,
    }
}

fn not_allowed(permission: &str) -> Error {
    Error::Denied(format!(
        "The terminal lacks the {permission} permission. Ask the user to give it in System Settings, \
         under Privacy & Security, and to restart the terminal."
    ))
}

impl From<xcap::XCapError> for Error {
    fn from(error: xcap::XCapError) -> Self {
        Self::lost(error)
    }
}

impl From<enigo::InputError> for Error {
    fn from(error: enigo::InputError) -> Self {
        Self::Denied(format!(
            "The input was not delivered ({error}). Ask the user to unlock the screen, or to do this step."
        ))
    }
}

// SAFETY: these are the system's declarations. They take nothing, and any thread may call them.
#[cfg(target_os = "macos")]
#[link(name = "CoreGraphics", kind = "framework")]
unsafe extern "C" {
    safe fn CGPreflightScreenCaptureAccess() -> bool;
    safe fn CGRequestScreenCaptureAccess() -> bool;
}

// SAFETY: this is the system's declaration, and any two numbers are valid for it.
#[cfg(windows)]
#[link(name = "user32")]
unsafe extern "system" {
    safe fn SetCursorPos(x: i32, y: i32) -> i32;
}
