//! The `type_text` and `press_key` tools.

use std::time::Duration;

use mermaid_core::Output;
use schemars::JsonSchema;
use serde::Deserialize;

use super::{Action, Call};
use crate::error::{Result, check, pause};
use crate::own_window::Guard;
use crate::{Error, Key};

const MOST_CHARACTERS: usize = 10_000;
/// Keys that have been sent cannot be called back, so they are not sent far ahead of the program.
const BETWEEN_KEYS: Duration = Duration::from_millis(3);
/// Enter may close a window, and the focus takes a moment to land on the next.
const AFTER_ENTER: Duration = Duration::from_millis(60);

/// Type into the focused window, and see the result.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct TypeText {
    text: String,
}

impl Action for TypeText {
    const NAME: &str = "type_text";

    fn subject(&self) -> String {
        self.text.clone()
    }

    fn perform(self, call: &mut Call) -> Result<Output> {
        if !(1..=MOST_CHARACTERS).contains(&self.text.chars().count()) {
            return Err(Error::Refused(format!(
                "Give from 1 to {MOST_CHARACTERS} characters at a time."
            )));
        }
        let keys = Key::typing(&self.text)?;
        let mut typed = 0;
        type_keys(call, &keys, &mut typed).map_err(|error| match typed {
            0 => error.after("Nothing was typed."),
            _ => error.after(format!("Typed only the first {typed} of {} characters.", keys.len())),
        })?;
        let doubt = if self.text.is_ascii() || call.desktop.types_any_character() {
            ""
        } else {
            " This desktop may drop characters that its keyboard layout lacks: check them."
        };
        call.show_result(format!("Typed the text.{doubt}"))
    }
}

fn type_keys(call: &mut Call, keys: &[Key], typed: &mut usize) -> Result<()> {
    let guard = call.guard()?;
    while *typed < keys.len() {
        let rest = &keys[*typed..];
        for &key in &rest[..call.desktop.prepare_keys(rest, &call.cancel)?] {
            press(call, guard.as_ref(), &[key])?;
            *typed += 1;
            pause(if key == Key::Enter { AFTER_ENTER } else { BETWEEN_KEYS }, &call.cancel)?;
        }
    }
    Ok(())
}

fn press(call: &mut Call, guard: Option<&Guard>, chord: &[Key]) -> Result<()> {
    if let Some(guard) = guard {
        guard.allow_keys(call.desktop)?;
    }
    check(&call.cancel)?;
    call.desktop.press(chord)
}

/// Press a key or shortcut, and see the result.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct PressKey {
    /// Such as enter or ctrl+s
    key: String,
}

impl Action for PressKey {
    const NAME: &str = "press_key";

    fn subject(&self) -> String {
        self.key.clone()
    }

    fn perform(self, call: &mut Call) -> Result<Output> {
        let chord = Key::chord(&self.key)?;
        let guard = call.guard()?;
        call.desktop.prepare_keys(&chord, &call.cancel)?;
        press(call, guard.as_ref(), &chord)?;
        call.show_result(format!("Pressed {}.", self.key.trim()))
    }
}
