//! The desktops of Linux. Each is spoken to over its socket, so no graphics library is linked.

mod keysym;
mod portal;
mod virtual_display;
mod wlroots;
mod x11;

use std::fmt;
use std::path::{Path, PathBuf};

use mermaid_core::CancellationToken;

use self::portal::Portal;
pub use self::virtual_display::VirtualDisplay;
use self::wlroots::Wlroots;
use self::x11::X11;
use crate::error::Result;
use crate::{Button, Desktop};

/// Where a session's servers listen.
#[derive(Debug, Clone, PartialEq)]
pub(crate) enum Address {
    X11(String),
    Wayland { socket: PathBuf, sway: Option<PathBuf>, bus: String },
}

impl Address {
    pub(crate) fn find(variable: &dyn Fn(&str) -> Option<String>) -> Result<Self, &'static str> {
        // Under Wayland, DISPLAY leads to Xwayland, which sees and reaches only X11 programs.
        let Some(name) = variable("WAYLAND_DISPLAY") else {
            return variable("DISPLAY").map(Self::X11).ok_or(
                "There is no desktop: neither DISPLAY nor WAYLAND_DISPLAY is set. Start Mermaid in \
                 a graphical session.",
            );
        };
        let runtime = variable("XDG_RUNTIME_DIR").unwrap_or_default();
        let socket = Path::new(&runtime).join(name);
        if socket.is_relative() {
            return Err(
                "WAYLAND_DISPLAY is set but XDG_RUNTIME_DIR is not. Set it, as a login does.",
            );
        }
        let bus = variable("DBUS_SESSION_BUS_ADDRESS");
        let bus = bus.unwrap_or_else(|| format!("unix:path={runtime}/bus"));
        Ok(Self::Wayland { socket, sway: variable("SWAYSOCK").map(PathBuf::from), bus })
    }

    pub(crate) fn connect(&self, cancel: &CancellationToken) -> Result<Box<dyn Desktop>> {
        Ok(match self {
            Self::X11(display) => Box::new(X11::connect(display)?),
            Self::Wayland { socket, sway, bus } => match Wlroots::connect(socket, sway.clone())? {
                Some(wlroots) => Box::new(wlroots),
                None => Box::new(Portal::connect(bus, cancel)?),
            },
        })
    }
}

impl fmt::Display for Address {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::X11(display) => write!(formatter, "X11 ({display})"),
            Self::Wayland { socket, .. } => write!(formatter, "Wayland ({})", socket.display()),
        }
    }
}

/// The kernel's number for a button, which Wayland and the portal use too.
fn button_code(button: Button) -> u16 {
    match button {
        Button::Left => 0x110,
        Button::Right => 0x111,
        Button::Middle => 0x112,
    }
}
