//! The `click`, `mouse_move` and `scroll` tools.

use std::time::Duration;

use mermaid_core::Output;
use schemars::JsonSchema;
use serde::Deserialize;

use super::{Action, Call};
use crate::error::{Result, check, pause};
use crate::{Button, Direction, Error};

/// Some programs take no click on what they have not yet seen the pointer enter.
const AFTER_MOVING: Duration = Duration::from_millis(30);
const BETWEEN_NOTCHES: Duration = Duration::from_millis(10);

/// Click, and see the result.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Click {
    x: i64,
    y: i64,
    button: Option<Button>,
    /// 2 for a double click
    count: Option<i64>,
}

impl Action for Click {
    const NAME: &str = "click";

    fn subject(&self) -> String {
        format!("{}, {}", self.x, self.y)
    }

    fn perform(self, call: &mut Call) -> Result<Output> {
        let count = from_one_to(3, "count", self.count.unwrap_or(1))?;
        let point = call.locate(self.x, self.y)?;
        let guard = call.guard()?;
        check(&call.cancel)?;
        call.desktop.move_pointer(point)?;
        pause(AFTER_MOVING, &call.cancel)?;
        if let Some(guard) = guard {
            guard.allow_click(call.desktop, point)?;
        }
        call.desktop.click(self.button.unwrap_or(Button::Left), count)?;
        call.show_result(format!("Clicked at ({}).", self.subject()))
    }
}

/// Move the pointer.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct MouseMove {
    x: i64,
    y: i64,
}

impl Action for MouseMove {
    const NAME: &str = "mouse_move";

    fn subject(&self) -> String {
        format!("{}, {}", self.x, self.y)
    }

    fn perform(self, call: &mut Call) -> Result<Output> {
        let point = call.locate(self.x, self.y)?;
        call.desktop.move_pointer(point)?;
        Ok(Output::text(format!("Moved the pointer to ({}).", self.subject())))
    }
}

/// Scroll at x, y or else at the pointer, and see the result.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Scroll {
    direction: Direction,
    /// Wheel notches, default 3
    amount: Option<i64>,
    x: Option<i64>,
    y: Option<i64>,
}

impl Action for Scroll {
    const NAME: &str = "scroll";

    fn subject(&self) -> String {
        format!("{:?}", self.direction).to_lowercase()
    }

    fn perform(self, call: &mut Call) -> Result<Output> {
        let amount = from_one_to(100, "amount", self.amount.unwrap_or(3))?;
        match (self.x, self.y) {
            (Some(x), Some(y)) => {
                MouseMove { x, y }.perform(call)?;
                pause(AFTER_MOVING, &call.cancel)?;
            }
            (None, None) => {}
            _ => return Err(Error::Refused("Give both `x` and `y`, or neither.".into())),
        }
        for _ in 0..amount {
            pause(BETWEEN_NOTCHES, &call.cancel)?;
            call.desktop.scroll(self.direction)?;
        }
        call.show_result(format!("Scrolled {} by {amount}.", self.subject()))
    }
}

fn from_one_to(most: u8, name: &str, value: i64) -> Result<u8> {
    let allowed = u8::try_from(value).ok().filter(|value| (1..=most).contains(value));
    allowed.ok_or_else(|| Error::Refused(format!("`{name}` must be from 1 to {most}.")))
}
