//! The `screenshot` and `list_windows` tools.

use mermaid_core::Output;
use mermaid_core::text::one_line;
use schemars::JsonSchema;
use serde::Deserialize;

use super::call::title;
use super::{Action, Call};
use crate::error::Result;
use crate::{Error, Rect, Window, picture};

/// See the screen. Coordinates in other calls are pixels of the last screenshot.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Screenshot {
    mode: Option<Mode>,
    /// From 1
    monitor: Option<usize>,
    /// [x, y, width, height] in the last screenshot, to see it closer
    region: Option<Vec<i32>>,
    /// Part of a title
    window: Option<String>,
}

#[derive(Clone, Copy, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Mode {
    Fullscreen,
    Focused,
    Monitor,
    Region,
    Window,
}

impl Screenshot {
    fn mode(&self) -> Mode {
        let implied = [
            self.region.as_ref().map(|_| Mode::Region),
            self.window.as_ref().map(|_| Mode::Window),
            self.monitor.map(|_| Mode::Monitor),
        ];
        self.mode.or(implied.into_iter().flatten().next()).unwrap_or(Mode::Fullscreen)
    }

    /// What to call the picture, and its area.
    fn target(&self, call: &mut Call) -> Result<(String, Rect)> {
        let of_window = |window: Window| (format!("The window {}", title(&window)), window.area);
        match self.mode() {
            Mode::Fullscreen => Ok(("The whole screen".into(), call.screen()?)),
            Mode::Focused => call.desktop.focused_window()?.map(of_window).ok_or_else(|| {
                Error::Refused("No window has the focus. Take a fullscreen screenshot.".into())
            }),
            Mode::Monitor => {
                let (number, monitors) = (self.monitor.unwrap_or(1), call.desktop.monitors()?);
                let area = number.checked_sub(1).and_then(|index| monitors.get(index));
                area.map(|&area| (format!("Monitor {number}"), area)).ok_or_else(|| {
                    Error::Refused(format!(
                        "There is no monitor {number}: use 1 to {}.",
                        monitors.len()
                    ))
                })
            }
            Mode::Region => Ok(("The region".into(), region(call, self.region.as_deref())?)),
            Mode::Window => titled(call, self.window.as_deref().unwrap_or_default()).map(of_window),
        }
    }
}

impl Action for Screenshot {
    const NAME: &str = "screenshot";

    fn subject(&self) -> String {
        match self.mode() {
            Mode::Fullscreen => "the whole screen".into(),
            Mode::Focused => "the focused window".into(),
            Mode::Monitor => format!("monitor {}", self.monitor.unwrap_or(1)),
            Mode::Region => "a region".into(),
            Mode::Window => self.window.clone().unwrap_or_default(),
        }
    }

    fn perform(self, call: &mut Call) -> Result<Output> {
        let (name, area) = self.target(call)?;
        let area = call.screen()?.overlap(area).ok_or_else(|| {
            Error::Refused(format!("{name} is off the screen. Take a fullscreen screenshot."))
        })?;
        let frames = call.desktop.capture(area, &call.cancel)?;
        let view = picture::fit(area, &frames);
        let mut text = format!("{name}, {}x{}.", view.image_width, view.image_height);
        if view.image_width * 3 < area.width * 2 {
            text += " It is much reduced: take a region to read small text.";
        }
        call.show(text, view, &frames)
    }
}

fn region(call: &Call, region: Option<&[i32]>) -> Result<Rect> {
    let Some(&[x, y, width @ 1..=i32::MAX, height @ 1..=i32::MAX]) = region else {
        return Err(Error::Refused(
            "Give `region` as [x, y, width, height], with a width and height above 0.".into(),
        ));
    };
    let view = call.view_with(x.into(), y.into())?;
    let [x, y, width, height] = [x, y, width, height].map(f64::from);
    let from = picture::on_desktop(view, x, y);
    let to = picture::on_desktop(view, x + width, y + height);
    let [left, top, right, bottom] =
        [from.x.floor(), from.y.floor(), to.x.ceil(), to.y.ceil()].map(|edge| edge as i32);
    Ok(Rect::between(left, top, right, bottom))
}

/// The window with that very title, or else the frontmost whose title or program has it as a part.
fn titled(call: &mut Call, wanted: &str) -> Result<Window> {
    if wanted.is_empty() {
        return Err(Error::Refused("Give `window`: a title from list_windows.".into()));
    }
    let (windows, part) = (call.desktop.windows()?, wanted.to_lowercase());
    let found = (windows.iter().find(|it| it.title == wanted))
        .or_else(|| windows.iter().find(|it| it.title.to_lowercase().contains(&part)))
        .or_else(|| windows.iter().find(|it| it.app.to_lowercase().contains(&part)));
    found.cloned().ok_or_else(|| {
        let wanted = one_line(wanted, 100);
        Error::Refused(format!("No window is titled {wanted:?}.\n{}", listing(&windows)))
    })
}

fn listing(windows: &[Window]) -> String {
    if windows.is_empty() {
        return "No window is on show.".into();
    }
    let line = |window: &Window| {
        let focus = if window.focused { ", focused" } else { "" };
        format!("\n{} ({}, {}{focus})", title(window), one_line(&window.app, 40), window.area)
    };
    format!("Windows, front first:{}", windows.iter().map(line).collect::<String>())
}

/// List the windows and monitors.
#[derive(Deserialize, JsonSchema)]
pub(super) struct ListWindows {}

impl Action for ListWindows {
    const NAME: &str = "list_windows";

    fn subject(&self) -> String {
        String::new()
    }

    fn perform(self, call: &mut Call) -> Result<Output> {
        let mut text = listing(&call.desktop.windows()?);
        for (number, monitor) in (1..).zip(call.desktop.monitors()?) {
            text += &format!("\nMonitor {number}: {monitor}");
        }
        Ok(Output::text(text))
    }
}
