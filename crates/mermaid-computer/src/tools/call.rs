//! What the tools have in common: finding a pictured point, and showing the screen.

use mermaid_core::text::one_line;
use mermaid_core::{CancellationToken, Fact, Output, Part, Viewport};

use crate::error::Result;
use crate::own_window::Guard;
use crate::picture::{self, area_of};
use crate::settle::settled;
use crate::{Desktop, Error, Frame, OwnWindow, Point, Rect, Window};

/// One call's hold on the desktop.
pub(crate) struct Call<'a> {
    pub(crate) desktop: &'a mut dyn Desktop,
    pub(crate) own_window: Option<&'a OwnWindow>,
    /// What the last screenshot showed.
    pub(crate) view: Option<Viewport>,
    pub(crate) cancel: CancellationToken,
}

impl<'a> Call<'a> {
    /// The area that holds every monitor.
    pub(super) fn screen(&mut self) -> Result<Rect> {
        Rect::around(self.desktop.monitors()?).ok_or_else(|| {
            Error::Unavailable("No monitor is on. Ask the user to wake or connect one.".into())
        })
    }

    pub(super) fn guard(&mut self) -> Result<Option<Guard<'a>>> {
        self.own_window.map(|own| own.guard(self.desktop)).transpose()
    }

    /// The last screenshot, provided that it has a pixel at `x`, `y`.
    pub(super) fn view_with(&self, x: i64, y: i64) -> Result<&Viewport> {
        let view = self.view.as_ref().ok_or_else(|| {
            Error::Refused("Coordinates refer to the last screenshot: take one first.".into())
        })?;
        let (width, height) = (view.image_width, view.image_height);
        if (0..width.into()).contains(&x) && (0..height.into()).contains(&y) {
            return Ok(view);
        }
        Err(Error::Refused(format!(
            "({x}, {y}) is outside the last screenshot, which is {width}x{height}. Give pixels of that image."
        )))
    }

    /// The place on the desktop that the middle of a pixel of the last screenshot shows.
    pub(super) fn locate(&mut self, x: i64, y: i64) -> Result<Point> {
        let point = picture::on_desktop(self.view_with(x, y)?, x as f64 + 0.5, y as f64 + 0.5);
        if self.desktop.monitors()?.iter().any(|monitor| monitor.contains(point)) {
            return Ok(point);
        }
        Err(Error::Refused(format!(
            "({x}, {y}) is on no monitor. Take a new screenshot, and pick a point that is not blank."
        )))
    }

    /// Says what was `done`, with a screenshot of what came of it. The view stays as it was, since
    /// later calls of the same reply were aimed by it.
    pub(super) fn show_result(&mut self, done: String) -> Result<Output> {
        let mut look = || {
            let screen = self.screen()?;
            let kept =
                self.view.take().filter(|it| screen.overlap(area_of(it)) == Some(area_of(it)));
            let area = kept.as_ref().map_or(screen, area_of);
            let frames = settled(self.desktop, area, &self.cancel)?;
            let mut text = format!(
                "{done} {}",
                if kept.is_some() { "The same view now" } else { "The whole screen now" }
            );
            let view = kept.unwrap_or_else(|| picture::fit(area, &frames));
            text += &format!(", {}x{}.", view.image_width, view.image_height);
            if let Ok(Some(window)) = self.desktop.focused_window()
                && screen.overlap(window.area).is_some_and(|it| area.overlap(it) != Some(it))
            {
                text += &format!(" The focused window, {}, reaches outside it.", title(&window));
            }
            self.show(text, view, &frames)
        };
        look().map_err(|error| error.after(format!("{done} No screenshot followed.")))
    }

    pub(super) fn show(
        &mut self,
        text: String,
        view: Viewport,
        frames: &[Frame],
    ) -> Result<Output> {
        // One black window is only a black window.
        if picture::is_black(frames) {
            let screen = self.screen()?;
            if screen == area_of(&view)
                || picture::is_black(&self.desktop.capture(screen, &self.cancel)?)
            {
                return Err(Error::Denied(
                    "The whole screen came back black: it is asleep, locked or empty, or may not be \
                     recorded. Ask the user to wake it and to allow screen recording."
                        .into(),
                ));
            }
        }
        let parts = vec![Part::Text(text), Part::Image(picture::render(&view, frames)?)];
        Ok(Output { parts, ..Output::default() }.with_fact(Fact::Screenshot(view)))
    }
}

/// A window's title in quotes. Any web page can set one, so it is kept to a short line.
pub(super) fn title(window: &Window) -> String {
    format!("{:?}", one_line(&window.title, 100))
}
