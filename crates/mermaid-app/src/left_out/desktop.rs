//! A build without the desktop tools.

use mermaid_core::Toolbox;
use mermaid_tools::Options;

use crate::{App, Check, Error, left_out};

impl App {
    /// Never, in a build without the `desktop` feature.
    pub fn needs_focus_reports(&self) -> bool {
        false
    }

    pub(crate) fn toolbox(&self, options: Options) -> Result<Toolbox, Error> {
        Ok(mermaid_tools::toolbox(options)?)
    }

    pub(crate) fn check_desktop(&self) -> Check {
        left_out::check_of("desktop", "desktop")
    }
}
