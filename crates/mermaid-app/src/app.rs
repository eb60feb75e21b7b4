//! The settings in force for one working folder.

use std::path::Path;

use mermaid_tools::pdf;

use crate::config::layers::{self, Layer, MODEL_VARIABLE};
use crate::config::{Config, trust};
use crate::{Error, Focus, ModelChoice, Places};

/// Mermaid as this user has set it up, in one working folder.
#[derive(Clone)]
pub struct App {
    /// Where things are.
    pub places: Places,
    /// The user's settings, then the project's, then the environment's.
    pub config: Config,
    /// The project's settings that are ignored until it is trusted, as TOML.
    pub untrusted: Option<String>,
    /// How the tools read PDFs. They refuse them until this is set.
    pub pdf: pdf::Reader,
    /// Keeps the desktop tools from typing into the frontend itself.
    pub focus: Focus,
}

impl App {
    /// Reads the settings for work in `folder`. It writes nothing.
    pub fn load(folder: impl AsRef<Path>) -> Result<Self, Error> {
        let places = Places::find(folder.as_ref())?;
        let mut settings = Layer::read(&places.user_config())?;

        let mut project = Layer::read(&places.project_config())?;
        let dotenv = places.project.join(".env");
        if let Some(model) = layers::model_in_dotenv(&dotenv) {
            set_model(&mut project, &model, format!("{MODEL_VARIABLE} in {}", dotenv.display()))?;
        }
        let held_back = trust::hold_back(&mut project, &settings.config()?)?;
        let mut untrusted = Some(held_back.to_text()).filter(|text| !text.is_empty());
        settings.cover(project);
        if let Some(text) = &untrusted
            && trust::is_trusted(text, &places)?
        {
            settings.cover(held_back);
            untrusted = None;
        }

        settings.cover(Layer::read(&places.saved_rules())?);
        set_model(
            &mut settings,
            &std::env::var(MODEL_VARIABLE).unwrap_or_default(),
            MODEL_VARIABLE,
        )?;
        let (pdf, focus) = (pdf::Reader::None, Focus::default());
        Ok(Self { config: settings.config()?, places, untrusted, pdf, focus })
    }

    /// Reads the settings again.
    pub fn reload(&mut self) -> Result<(), Error> {
        let (pdf, focus) = (self.pdf.clone(), self.focus.clone());
        *self = Self { pdf, focus, ..Self::load(&self.places.folder)? };
        Ok(())
    }

    /// Lets the [`untrusted`](Self::untrusted) settings take effect from the next load on, and the
    /// project's agents use hosted models, until they change. Returns all that, to show the user.
    pub fn trust(&self) -> Result<Vec<String>, Error> {
        self.untrusted.iter().try_for_each(|settings| trust::grant(settings, &self.places))?;
        let agents = Self::load(&self.places.folder)?.trust_agents()?;
        Ok(self.untrusted.iter().cloned().chain(agents).collect())
    }
}

/// An empty variable counts as unset.
fn set_model(layer: &mut Layer, model: &str, source: impl ToString) -> Result<(), Error> {
    if !model.trim().is_empty() {
        model.parse::<ModelChoice>().map_err(|fault| Error::config(source, fault))?;
        layer.set_model(model);
    }
    Ok(())
}
