//! The numbers by which X11, Wayland and the portal all name what a key means.

use xkeysym::{Keysym, key};

use crate::Key;

pub(super) fn keysym(key: Key) -> u32 {
    match key {
        Key::Char(character) => Keysym::from_char(character).raw(),
        Key::F(number) => key::F1 + u32::from(number) - 1,
        Key::Ctrl => key::Control_L,
        Key::Shift => key::Shift_L,
        Key::Alt => key::Alt_L,
        Key::Super => key::Super_L,
        Key::Enter => key::Return,
        Key::Tab => key::Tab,
        Key::Escape => key::Escape,
        Key::Backspace => key::BackSpace,
        Key::Delete => key::Delete,
        Key::Insert => key::Insert,
        Key::Home => key::Home,
        Key::End => key::End,
        Key::PageUp => key::Page_Up,
        Key::PageDown => key::Page_Down,
        Key::Up => key::Up,
        Key::Down => key::Down,
        Key::Left => key::Left,
        Key::Right => key::Right,
    }
}

/// How many of `keys` can be typed if there is `room` to add that many symbols to the layout, and
/// the symbols to add.
pub(super) fn batch(
    keys: &[Key],
    room: usize,
    in_layout: impl Fn(Key) -> bool,
) -> (usize, Vec<u32>) {
    let mut extra = Vec::new();
    for (count, &key) in keys.iter().enumerate() {
        if !in_layout(key) && !extra.contains(&keysym(key)) {
            if extra.len() == room {
                return (count, extra);
            }
            extra.push(keysym(key));
        }
    }
    (keys.len(), extra)
}
