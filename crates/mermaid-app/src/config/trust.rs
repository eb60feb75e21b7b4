//! A cloned project may make Mermaid stricter at once. Whatever else its files ask for waits
//! until the user has seen it and said `mermaid trust`.

use mermaid_agent::Mode;
use mermaid_core::ContentHash;

use super::Config;
use super::layers::Layer;
use crate::{Error, Places, files, models};

/// What cannot run a program, loosen permissions or send code elsewhere. A key that is not listed
/// here needs trust, so a new setting is safe until somebody decides otherwise.
const HARMLESS: [&str; 11] = [
    "default_model.reasoning",
    "default_model.temperature",
    "default_model.max_tokens",
    "reasoning_per_model",
    "ollama.num_ctx",
    "ollama.num_gpu",
    "non_interactive.output_format",
    "non_interactive.max_tokens",
    "context",
    "ui",
    "permissions.deny",
];

/// Removes from a project's settings those that need trust, and returns them.
pub(crate) fn hold_back(project: &mut Layer, user: &Config) -> Result<Layer, Error> {
    let wanted = project.config()?;
    let mut harmless = project.take(&HARMLESS);
    // `read-only` runs sandboxed commands that `ask` would ask about.
    let modes = (wanted.permissions.mode, user.permissions.mode);
    if modes.0 <= modes.1 && modes != (Mode::ReadOnly, Mode::Ask) {
        harmless.cover(project.take(&["permissions.mode"]));
    }
    if wanted.non_interactive.no_execute >= user.non_interactive.no_execute {
        harmless.cover(project.take(&["non_interactive.no_execute"]));
    }
    if models::named_in(&wanted, user)
        .is_ok_and(|it| it.is_some_and(|it| models::is_local(&it, user)))
    {
        harmless.cover(project.take_model());
    }
    Ok(std::mem::replace(project, harmless))
}

impl Layer {
    /// The settings as the user would write them. Empty if there are none.
    pub(crate) fn to_text(&self) -> String {
        self.0.to_string()
    }
}

/// Something that the project asks for, and that the user has not trusted.
#[derive(Clone)]
pub struct Untrusted {
    /// The file that will hold its hash. Each has its own, so a change to one leaves the others in force.
    record: &'static str,
    /// What it asks for, as TOML.
    pub text: String,
}

impl Untrusted {
    /// Unset if `text` is empty, or is exactly what the user has trusted for this project.
    pub(crate) fn find(
        record: &'static str,
        text: String,
        places: &Places,
    ) -> Result<Option<Self>, Error> {
        if text.is_empty() {
            return Ok(None);
        }
        let trusted = files::read(&places.project_data().join(record))?;
        let is_trusted = trusted.as_deref() == Some(ContentHash::of(text.as_bytes()).as_str());
        Ok((!is_trusted).then_some(Self { record, text }))
    }

    pub(crate) fn grant(&self, places: &Places) -> Result<(), Error> {
        let hash = ContentHash::of(self.text.as_bytes());
        files::update(&places.project_data().join(self.record), |_| Ok(hash.as_str().into()))
    }
}
