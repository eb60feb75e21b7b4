//! The parts that a build can leave out. The other files here stand in for their modules.

use crate::config::{Config, Display};
use crate::status::check;
use crate::{App, Check, Error, Health};

impl App {
    /// A warning for each setting that this build cannot follow.
    pub(crate) fn settings_left_out(&self) -> impl Iterator<Item = String> {
        let (Config { computer, web, .. }, project) = (&self.config, &self.places.project);
        let is_virtual = computer.enabled && computer.display == Display::Virtual;
        let ignored = [
            ("desktop", "computer.display", !cfg!(feature = "desktop") && is_virtual),
            ("mcp", "mcp_servers", !cfg!(feature = "mcp") && !self.config.mcp_servers.is_empty()),
            ("mcp", ".mcp.json", !cfg!(feature = "mcp") && project.join(".mcp.json").exists()),
            ("web", "web.searxng_url", !cfg!(feature = "web") && web.searxng_url.is_some()),
        ];
        let ignored = ignored.into_iter().filter(|(.., is_ignored)| *is_ignored);
        ignored.map(|(feature, key, _)| format!("{key} is ignored, as {}", Error::LeftOut(feature)))
    }
}

/// The status of the part called `name`, which needs `feature`.
pub(crate) fn check_of(name: &str, feature: &'static str) -> Check {
    check(name, Health::Off, Error::LeftOut(feature))
}
