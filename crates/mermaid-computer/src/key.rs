//! Keys, and how a model names them.

use mermaid_core::text::one_line;

use crate::Error;
use crate::error::Result;

/// What a key means, wherever the layout puts it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[expect(missing_docs, reason = "the names are those on the keys")]
#[non_exhaustive]
pub enum Key {
    /// The key, or keys, that give this character.
    Char(char),
    /// F1 to F20.
    F(u8),
    Ctrl,
    Shift,
    Alt,
    /// The Windows or Command key.
    Super,
    Enter,
    Tab,
    Escape,
    Backspace,
    Delete,
    Insert,
    Home,
    End,
    PageUp,
    PageDown,
    Up,
    Down,
    Left,
    Right,
}

impl Key {
    /// The keys of a chord such as `ctrl+shift+t`: different modifiers, then any one key.
    pub(crate) fn chord(text: &str) -> Result<Vec<Self>> {
        let text = text.trim();
        // The last character is always part of the key, so that `ctrl++` has one.
        let last = text.floor_char_boundary(text.len().saturating_sub(1));
        let (held, key) = text.split_at(text[..last].rfind('+').map_or(0, |plus| plus + 1));
        let mut keys = Vec::new();
        for name in held.split_terminator('+').chain([key]) {
            let key = Self::named(name.trim())?;
            if keys.contains(&key) || !keys.iter().all(|held: &Self| held.is_modifier()) {
                return Err(Error::Refused(
                    "Give one key, after any of ctrl, shift, alt and super, as in ctrl+shift+t."
                        .into(),
                ));
            }
            keys.push(match key {
                // `Ctrl+S` is how shortcuts are written, and it does not mean Shift.
                Self::Char(letter) if !keys.is_empty() => Self::Char(letter.to_ascii_lowercase()),
                key => key,
            });
        }
        Ok(keys)
    }

    /// The keys that type `text`.
    pub(crate) fn typing(text: &str) -> Result<Vec<Self>> {
        let key = |character: char| match character {
            '\n' | '\r' => Ok(Self::Enter),
            '\t' => Ok(Self::Tab),
            _ if character.is_control() => Err(Error::Refused(format!(
                "The text holds the control character U+{:04X}. Use press_key for such keys.",
                u32::from(character)
            ))),
            _ => Ok(Self::Char(character)),
        };
        text.replace("\r\n", "\n").chars().map(key).collect()
    }

    fn is_modifier(self) -> bool {
        matches!(self, Self::Ctrl | Self::Shift | Self::Alt | Self::Super)
    }

    fn named(name: &str) -> Result<Self> {
        if let Ok(character) = name.parse::<char>()
            && !character.is_control()
        {
            return Ok(Self::Char(character));
        }
        let plain = name.to_ascii_lowercase().replace(['_', ' '], "");
        Ok(match plain.trim_start_matches("arrow") {
            "ctrl" | "control" => Self::Ctrl,
            "shift" => Self::Shift,
            "alt" | "option" => Self::Alt,
            "super" | "cmd" | "command" | "meta" | "win" => Self::Super,
            "enter" | "return" => Self::Enter,
            "tab" => Self::Tab,
            "escape" | "esc" => Self::Escape,
            "backspace" => Self::Backspace,
            "delete" | "del" => Self::Delete,
            "insert" => Self::Insert,
            "home" => Self::Home,
            "end" => Self::End,
            "pageup" | "pgup" => Self::PageUp,
            "pagedown" | "pgdn" => Self::PageDown,
            "up" => Self::Up,
            "down" => Self::Down,
            "left" => Self::Left,
            "right" => Self::Right,
            "space" => Self::Char(' '),
            "plus" => Self::Char('+'),
            "minus" => Self::Char('-'),
            other => match other.strip_prefix('f').and_then(|number| number.parse().ok()) {
                Some(number @ 1..=20) => Self::F(number),
                _ => {
                    return Err(Error::Refused(format!(
                        "`{}` is not a key. Use one character, or enter, tab, escape, space, \
                         backspace, delete, insert, home, end, pageup, pagedown, up, down, left, \
                         right or f1 to f20, after any of ctrl+, shift+, alt+ and super+.",
                        one_line(name, 40)
                    )));
                }
            },
        })
    }
}
