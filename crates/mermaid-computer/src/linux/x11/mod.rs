//! X11: the core protocol to look, and XTEST to act.

mod keyboard;
mod windows;

use std::thread;
use std::time::Duration;

use mermaid_core::CancellationToken;
use x11rb::connection::{Connection, RequestConnection};
use x11rb::errors::{ConnectionError, ReplyError};
use x11rb::protocol::randr::ConnectionExt as _;
use x11rb::protocol::xkb::ConnectionExt as _;
use x11rb::protocol::xproto::{self, ConnectionExt as _, ImageFormat, ImageOrder};
use x11rb::protocol::xtest::{self, ConnectionExt as _};
use x11rb::rust_connection::RustConnection;

use crate::desktop::tap;
use crate::error::Result;
use crate::{Button, Desktop, Direction, Error, Frame, Key, Point, Rect, Window};

/// With no gap, GTK under openbox often gets only one press of a double click.
const BETWEEN_CLICKS: Duration = Duration::from_millis(20);

x11rb::atom_manager! {
    Atoms: AtomsCookie {
        WM_PROTOCOLS,
        _NET_CLIENT_LIST,
        _NET_CLIENT_LIST_STACKING,
        _NET_FRAME_EXTENTS,
        _NET_WM_NAME,
        _NET_WM_PID,
        _NET_WM_PING,
    }
}

pub(super) struct X11 {
    connection: RustConnection,
    root: xproto::Window,
    atoms: Atoms,
    layout: keyboard::Layout,
    /// Keys that the layout left empty, and the symbol that each has been given.
    borrowed: Vec<(xproto::Keycode, xproto::Keysym)>,
}

impl X11 {
    pub(super) fn connect(display: &str) -> Result<Self> {
        let (connection, screen) = RustConnection::connect(Some(display)).map_err(|cause| {
            Error::Unavailable(format!(
                "The X display {display} cannot be opened ({}). Check DISPLAY and XAUTHORITY.",
                cause.to_string().trim()
            ))
        })?;
        Self::over(connection, screen)
    }

    pub(super) fn over(connection: RustConnection, screen: usize) -> Result<Self> {
        let unusable = |reason: &str| Err(Error::Unavailable(reason.into()));
        if connection.extension_information("XWAYLAND")?.is_some() {
            return unusable(
                "DISPLAY leads to Xwayland, which cannot see the screen. Set WAYLAND_DISPLAY, or use the virtual display.",
            );
        }
        if connection.extension_information(xtest::X11_EXTENSION_NAME)?.is_none() {
            return unusable(
                "The X server takes no input from programs. Enable its XTEST extension, or use ssh -Y in place of -X.",
            );
        }
        let (setup, screen) = (connection.setup(), &connection.setup().roots[screen]);
        if !matches!(screen.root_depth, 24 | 32) || setup.image_byte_order != ImageOrder::LSB_FIRST
        {
            return unusable(
                "The X server's pixel format cannot be read. Run it at a depth of 24, or use the virtual display.",
            );
        }
        connection.xkb_use_extension(1, 0)?.reply()?;
        let (root, atoms) = (screen.root, Atoms::new(&connection)?.reply()?);
        Ok(Self { connection, root, atoms, layout: Default::default(), borrowed: Vec::new() })
    }

    fn whole(&self) -> Result<Rect> {
        let root = self.connection.get_geometry(self.root)?.reply()?;
        Ok(Rect::new(0, 0, root.width.into(), root.height.into()))
    }

    /// Sends one input event, and waits until the server has taken it.
    fn fake(&self, kind: u8, detail: u8, (x, y): (i16, i16)) -> Result<()> {
        let time = x11rb::CURRENT_TIME;
        Ok(self.connection.xtest_fake_input(kind, detail, time, self.root, x, y, 0)?.check()?)
    }

    fn tap_button(&self, button: u8) -> Result<()> {
        tap(&[button], |button, down| {
            let kind = if down { xproto::BUTTON_PRESS_EVENT } else { xproto::BUTTON_RELEASE_EVENT };
            self.fake(kind, button, (0, 0))
        })
    }
}

impl Desktop for X11 {
    fn monitors(&mut self) -> Result<Vec<Rect>> {
        // Servers without RandR 1.5, as some for VNC are, have one monitor.
        let reply =
            self.connection.randr_get_monitors(self.root, true).ok().and_then(|it| it.reply().ok());
        let mut monitors = reply.map(|reply| reply.monitors).unwrap_or_default();
        if monitors.is_empty() {
            return Ok(vec![self.whole()?]);
        }
        monitors.sort_by_key(|monitor| !monitor.primary);
        let areas = monitors
            .iter()
            .map(|it| Rect::new(it.x.into(), it.y.into(), it.width.into(), it.height.into()));
        Ok(areas.collect())
    }

    fn windows(&mut self) -> Result<Vec<Window>> {
        let clients = self.clients()?;
        let focused = self.focus_among(&clients)?;
        Ok(clients.into_iter().filter_map(|id| self.describe(id, focused == Some(id))).collect())
    }

    fn focused_window(&mut self) -> Result<Option<Window>> {
        Ok(self.focus_among(&self.clients()?)?.and_then(|id| self.describe(id, true)))
    }

    fn window_at(&mut self, point: Point) -> Result<Option<Window>> {
        if self.is_menu_at(pixel(point))? {
            return Ok(None);
        }
        Ok(self.windows()?.into_iter().find(|window| window.area.contains(point)))
    }

    fn capture(&mut self, area: Rect, _: &CancellationToken) -> Result<Vec<Frame>> {
        let Some(area) = self.whole()?.overlap(area) else { return Ok(Vec::new()) };
        let Rect { x, y, width, height } = area;
        let image = self.connection.get_image(
            ImageFormat::Z_PIXMAP,
            self.root,
            x as i16,
            y as i16,
            width as u16,
            height as u16,
            u32::MAX,
        )?;
        Ok(vec![Frame { area, width, height, pixels: image.reply()?.data }])
    }

    fn move_pointer(&mut self, point: Point) -> Result<()> {
        self.fake(xproto::MOTION_NOTIFY_EVENT, 0, pixel(point))?;
        let pointer = self.connection.query_pointer(self.root)?.reply()?;
        if (pointer.root_x, pointer.root_y) != pixel(point) {
            return Err(Error::Refused(
                "The pointer did not get there: a program holds it, or the user is moving it. Try again, or press escape first.".into(),
            ));
        }
        Ok(())
    }

    fn click(&mut self, button: Button, count: u8) -> Result<()> {
        self.focus_if_unmanaged()?;
        let button = match button {
            Button::Left => 1,
            Button::Middle => 2,
            Button::Right => 3,
        };
        (0..count).try_for_each(|done| {
            if done > 0 {
                thread::sleep(BETWEEN_CLICKS);
            }
            self.tap_button(button)
        })
    }

    fn scroll(&mut self, direction: Direction) -> Result<()> {
        self.tap_button(match direction {
            Direction::Up => 4,
            Direction::Down => 5,
            Direction::Left => 6,
            Direction::Right => 7,
        })
    }

    fn prepare_keys(&mut self, keys: &[Key], cancel: &CancellationToken) -> Result<usize> {
        self.bind(keys, cancel)
    }

    fn press(&mut self, chord: &[Key]) -> Result<()> {
        self.strike(chord)
    }
}

impl Drop for X11 {
    fn drop(&mut self) {
        let _ = self.give_back_keys();
    }
}

fn pixel(point: Point) -> (i16, i16) {
    (point.x as i16, point.y as i16)
}

impl From<ConnectionError> for Error {
    fn from(error: ConnectionError) -> Self {
        Self::lost(error)
    }
}

impl From<ReplyError> for Error {
    fn from(error: ReplyError) -> Self {
        Self::lost(error)
    }
}
