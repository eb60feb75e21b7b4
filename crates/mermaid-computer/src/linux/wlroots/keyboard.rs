//! A keyboard of our own, which the user's layout and Caps Lock do not touch. It is a US one, with
//! whatever else is to be typed behind AltGr, since browsers go by a key's place as well as its
//! symbol.

use std::io::Write;
use std::os::fd::AsFd;
use std::time::Duration;

use mermaid_core::CancellationToken;
use wayland_client::protocol::wl_keyboard::KeymapFormat;
use wayland_protocols_misc::zwp_virtual_keyboard_v1::client::zwp_virtual_keyboard_v1::ZwpVirtualKeyboardV1;

use super::shared_file;
use crate::desktop::tap;
use crate::error::{Result, pause};
use crate::linux::keysym::{batch, keysym};
use crate::{Error, Key};

/// Each row's name in a keymap, the kernel's number for its first key, and its characters without
/// and with Shift.
const ROWS: [(&str, u32, &str, &str); 4] = [
    ("AE", 2, "1234567890-=", "!@#$%^&*()_+"),
    ("AD", 16, "qwertyuiop[]", "QWERTYUIOP{}"),
    ("AC", 30, "asdfghjkl;'", "ASDFGHJKL:\""),
    ("AB", 44, "zxcvbnm,./", "ZXCVBNM<>?"),
];

const SHIFT: u32 = 1;
const CTRL: u32 = 1 << 2;
const ALT: u32 = 1 << 3;
const SUPER: u32 = 1 << 6;
const ALT_GR: u32 = 1 << 7;

/// Programs under Xwayland look a key up late, and would find the next keymap's symbol on it.
const BEFORE_REUSE: Duration = Duration::from_millis(200);

pub(super) struct Keyboard {
    device: ZwpVirtualKeyboardV1,
    /// What is behind AltGr, in the order of [`places`].
    extra: Vec<u32>,
}

impl Keyboard {
    pub(super) fn new(device: ZwpVirtualKeyboardV1) -> Result<Self> {
        let keyboard = Self { device, extra: Vec::new() };
        keyboard.send_keymap()?;
        Ok(keyboard)
    }

    /// See [`crate::Desktop::prepare_keys`].
    pub(super) fn prepare(&mut self, keys: &[Key], cancel: &CancellationToken) -> Result<usize> {
        let (count, extra) = batch(keys, places().count(), |key| on_us_keyboard(key).is_some());
        if !extra.iter().all(|symbol| self.extra.contains(symbol)) {
            if !self.extra.is_empty() {
                pause(BEFORE_REUSE, cancel)?;
            }
            self.extra = extra;
            self.send_keymap()?;
        }
        Ok(count)
    }

    pub(super) fn press(&self, chord: &[Key], time: u32) -> Result<()> {
        let mut held = 0;
        let strokes = chord.iter().map(|&key| {
            let behind_alt_gr = || {
                let (place, _) = places().zip(&self.extra).find(|it| *it.1 == keysym(key))?;
                Some((place.code, ALT_GR))
            };
            let (code, modifier) = on_us_keyboard(key).or_else(behind_alt_gr)?;
            let before = held;
            held |= modifier;
            Some((code, before, held, matches!(key, Key::Char(_) | Key::F(_))))
        });
        let strokes = strokes.collect::<Option<Vec<_>>>();
        let strokes = strokes.ok_or_else(|| Error::Refused("That key was not prepared.".into()))?;
        // The compositor does not work out the modifiers from the keys. A modifier key takes effect
        // after its press, and a character needs its level before.
        tap(&strokes, |(code, before, during, needs_level), down| {
            if down && needs_level {
                self.device.modifiers(during, 0, 0, 0);
            }
            self.device.key(time, code, down.into());
            self.device.modifiers(if down { during } else { before }, 0, 0, 0);
            Ok(())
        })
    }

    fn send_keymap(&self) -> Result<()> {
        let key = |(Place { row, column, plain, shifted, .. }, extra): (Place, &u32)| {
            let symbols = format!("{plain:#x}, {shifted:#x}, {extra:#x}, {extra:#x}");
            format!("key <{row}{column:02}> {{ type[Group1] = \"FOUR_LEVEL\", [{symbols}] }};\n")
        };
        let keys: String = places().zip(&self.extra).map(key).collect();
        let keymap = format!(
            "xkb_keymap {{\n\
             xkb_keycodes {{ include \"evdev\" }};\n\
             xkb_types {{ include \"complete\" }};\n\
             xkb_compat {{ include \"complete\" }};\n\
             xkb_symbols {{ include \"pc+us\"\n{keys}}};\n\
             }};\n\0"
        );
        let mut file = shared_file()?;
        file.write_all(keymap.as_bytes()).map_err(Error::lost)?;
        self.device.keymap(KeymapFormat::XkbV1.into(), file.as_fd(), keymap.len() as u32);
        Ok(())
    }
}

/// A key in one of the [`ROWS`].
struct Place {
    row: &'static str,
    column: u32,
    code: u32,
    plain: u8,
    shifted: u8,
}

fn places() -> impl Iterator<Item = Place> {
    ROWS.into_iter().flat_map(|(row, first, plain, shifted)| {
        (1..).zip(plain.bytes().zip(shifted.bytes())).map(move |(column, (plain, shifted))| Place {
            row,
            column,
            code: first + column - 1,
            plain,
            shifted,
        })
    })
}

/// The kernel's number for a key, and the modifier that it needs or is.
fn on_us_keyboard(key: Key) -> Option<(u32, u32)> {
    Some(match key {
        Key::Char(' ') => (57, 0),
        Key::Char('`') => (41, 0),
        Key::Char('~') => (41, SHIFT),
        Key::Char('\\') => (43, 0),
        Key::Char('|') => (43, SHIFT),
        Key::Char(character) => {
            let byte = u8::try_from(character).ok()?;
            let place = places().find(|it| it.plain == byte || it.shifted == byte)?;
            (place.code, if place.plain == byte { 0 } else { SHIFT })
        }
        Key::F(number @ 1..=10) => (58 + u32::from(number), 0),
        Key::F(number @ 11..=12) => (76 + u32::from(number), 0),
        Key::F(_) => return None,
        Key::Ctrl => (29, CTRL),
        Key::Shift => (42, SHIFT),
        Key::Alt => (56, ALT),
        Key::Super => (125, SUPER),
        Key::Enter => (28, 0),
        Key::Tab => (15, 0),
        Key::Escape => (1, 0),
        Key::Backspace => (14, 0),
        Key::Delete => (111, 0),
        Key::Insert => (110, 0),
        Key::Home => (102, 0),
        Key::End => (107, 0),
        Key::PageUp => (104, 0),
        Key::PageDown => (109, 0),
        Key::Up => (103, 0),
        Key::Down => (108, 0),
        Key::Left => (105, 0),
        Key::Right => (106, 0),
    })
}
