//! The desktop tools, where there is a desktop.

use std::sync::{Arc, Mutex, PoisonError};

use mermaid_computer::{Computer, OwnWindow, Session};
use mermaid_core::Toolbox;
use mermaid_tools::Options;

use crate::status::check;
use crate::{App, Check, Error, Health};

/// Whether the frontend's own window has the keyboard, for frontends that can tell.
#[derive(Debug, Clone, Default)]
pub struct Focus(Arc<Mutex<Option<bool>>>);

impl Focus {
    /// Tells every conversation of this app.
    pub fn set(&self, has_focus: bool) {
        *self.0.lock().unwrap_or_else(PoisonError::into_inner) = Some(has_focus);
    }

    fn get(&self) -> Option<bool> {
        *self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl App {
    /// The standard tools and the desktop's.
    pub(crate) fn toolbox(&self, options: Options) -> Result<Toolbox, Error> {
        let mut toolbox = mermaid_tools::toolbox(options)?;
        if let (true, Ok(session)) = (self.config.computer.enabled, Session::from_env()) {
            let focus = self.focus.clone();
            let own_window = OwnWindow::of_this_process().reporting_focus(move || focus.get());
            toolbox.tools.extend(Computer::new(session).sparing(own_window).tools());
        }
        Ok(toolbox)
    }

    pub(crate) fn check_desktop(&self) -> Check {
        match Session::from_env() {
            Ok(session) => check("desktop", Health::Ok, session),
            Err(error) => check("desktop", Health::Off, error),
        }
    }
}
