//! The desktop tools, on the user's screen or on a virtual one.

use std::io::{self, IsTerminal};

use mermaid_computer::{Computer, OwnWindow, Session};
use mermaid_core::Toolbox;
use mermaid_tools::Options;

use crate::config::Display;
use crate::status::check;
use crate::{App, Check, Error, Health};

const VIRTUAL: &str = "[computer] display = \"virtual\"";

impl App {
    /// Whether the model may work on the user's own desktop, so that [`Self::focus`] matters.
    pub fn needs_focus_reports(&self) -> bool {
        self.display() == Some(Display::Current) && Session::from_env().is_ok()
    }

    /// The standard tools and the desktop's.
    pub(crate) fn toolbox(&self, mut options: Options) -> Result<Toolbox, Error> {
        let computer = match self.display() {
            None => None,
            Some(Display::Current) => {
                Session::from_env().ok().map(|it| Computer::new(it).sparing(self.own_window()))
            }
            Some(Display::Virtual) => Some(virtual_display::reserve(&mut options)?),
        };
        let mut toolbox = mermaid_tools::toolbox(options)?;
        toolbox.tools.extend(computer.iter().flat_map(Computer::tools));
        Ok(toolbox)
    }

    /// Judged from the environment, since connecting may put a dialog on the screen.
    pub(crate) fn check_desktop(&self) -> Check {
        let (health, detail) = match (self.display(), Session::from_env()) {
            (None, _) => (Health::Off, "`[computer] enabled` is false".into()),
            (Some(Display::Virtual), _) => match virtual_display::check() {
                Ok(()) => (Health::Ok, format!("Xvfb, started when first used, by `{VIRTUAL}`")),
                Err(error) => (Health::Fault, error.to_string()),
            },
            (_, Ok(session)) => {
                (Health::Ok, format!("your own, {session}; `[computer] enabled` turns it off"))
            }
            (_, Err(error)) => {
                (Health::Off, format!("{error} On Linux, `{VIRTUAL}` works without one."))
            }
        };
        check("desktop", health, detail)
    }

    fn display(&self) -> Option<Display> {
        self.config.computer.enabled.then_some(self.config.computer.display)
    }

    fn own_window(&self) -> OwnWindow {
        let (own, focus) = (OwnWindow::of_this_process(), self.focus.clone());
        // With no terminal, no report would ever come to allow a key.
        let in_terminal = io::stdin().is_terminal() || io::stderr().is_terminal();
        if in_terminal { own.reporting_focus(move || focus.get()) } else { own }
    }
}

#[cfg(target_os = "linux")]
mod virtual_display {
    use std::sync::Arc;

    use mermaid_computer::VirtualDisplay;

    use super::{Computer, Error, Options, VIRTUAL};

    pub(super) fn check() -> Result<(), Error> {
        VirtualDisplay::check().map_err(|fault| Error::config(VIRTUAL, fault))
    }

    /// Points the commands of `options` at a new display, which lasts as long as its tools.
    pub(super) fn reserve(options: &mut Options) -> Result<Computer, Error> {
        let display = VirtualDisplay::reserve(VirtualDisplay::DEFAULT_SIZE)
            .map_err(|fault| Error::config(VIRTUAL, fault))?;
        let (environment, socket) = (display.environment(), display.socket_id());
        options.display = Some(mermaid_tools::Display { environment, socket });
        Ok(Computer::on_virtual_display(Arc::new(display)))
    }
}

#[cfg(not(target_os = "linux"))]
mod virtual_display {
    use super::{Computer, Error, Options, VIRTUAL};

    const ONLY_LINUX: &str =
        "only Linux has it. Use \"current\" for your own screen, or set `enabled = false`.";

    pub(super) fn check() -> Result<(), Error> {
        Err(Error::config(VIRTUAL, ONLY_LINUX))
    }

    pub(super) fn reserve(_: &mut Options) -> Result<Computer, Error> {
        Err(Error::config(VIRTUAL, ONLY_LINUX))
    }
}
