//! The settings in force for one working folder.

use std::collections::BTreeMap;
use std::path::Path;

use mermaid_tools::pdf;

use crate::config::layers::{self, Layer, MODEL_VARIABLE};
use crate::config::{Config, McpServer, Untrusted, trust};
use crate::{Error, Focus, ModelChoice, Places, mcp};

/// Mermaid as this user has set it up, in one working folder.
#[derive(Clone)]
#[non_exhaustive]
pub struct App {
    /// Where things are.
    pub places: Places,
    /// The user's settings, then the project's, then the environment's.
    pub config: Config,
    /// The project's settings that are ignored until it is trusted.
    pub untrusted: Vec<Untrusted>,
    /// How the tools read PDFs. They refuse them until this is set.
    pub pdf: pdf::Reader,
    /// Keeps the desktop tools from typing into the frontend itself.
    pub focus: Focus,
    /// The MCP servers. Close them before quitting.
    pub mcp: mcp::Servers,
}

impl App {
    /// What to tell the user when something is [`untrusted`](Self::untrusted).
    pub const UNTRUSTED: &str =
        "some of this project's settings are ignored until you run `mermaid trust`";

    /// Reads the settings for work in `folder`. It writes nothing.
    pub fn load(folder: impl AsRef<Path>) -> Result<Self, Error> {
        let places = Places::find(folder.as_ref())?;
        let mut settings = Layer::read(&places.user_config())?;

        let mut project = Layer::read(&places.project_config())?;
        let dotenv = places.project.join(".env");
        if let Some(model) = layers::model_in_dotenv(&dotenv) {
            set_model(&mut project, &model, format!("{MODEL_VARIABLE} in {}", dotenv.display()))?;
        }
        let mut held_back = trust::hold_back(&mut project, &settings.config()?)?;
        settings.cover(project);

        let mcp = mcp::Servers::default();
        let mut servers = mcp::in_project_file(&places).unwrap_or_else(|error| {
            mcp.faults().insert(".mcp.json".into(), format!("skipped {error}"));
            BTreeMap::new()
        });
        let new_servers = Untrusted::find("trusted-mcp", as_text(&servers)?, &places)?;
        servers.retain(|_, _| new_servers.is_none());
        let new_settings = Untrusted::find("trusted", held_back.to_text(), &places)?;
        if new_settings.is_none() {
            servers.extend(held_back.take_servers()?);
            settings.cover(held_back);
        }
        let untrusted = new_settings.into_iter().chain(new_servers).collect();

        settings.cover(Layer::read(&places.saved_rules())?);
        set_model(
            &mut settings,
            &std::env::var(MODEL_VARIABLE).unwrap_or_default(),
            MODEL_VARIABLE,
        )?;
        let (pdf, focus) = (pdf::Reader::None, Focus::default());
        let mut config = settings.config()?;
        servers.values_mut().for_each(|server| server.is_projects = true);
        config.mcp_servers.extend(servers);
        Ok(Self { config, places, untrusted, pdf, focus, mcp })
    }

    /// Reads the settings again.
    pub fn reload(&mut self) -> Result<(), Error> {
        let (pdf, focus) = (self.pdf.clone(), self.focus.clone());
        let fresh = Self::load(&self.places.folder)?;
        self.mcp.follow(&fresh);
        *self = Self { pdf, focus, mcp: self.mcp.clone(), ..fresh };
        Ok(())
    }

    /// A line on each file of settings or instructions that is misnamed, and on a broken `.mcp.json`.
    pub fn skipped_files(&self) -> Vec<String> {
        let broken = self.mcp.faults().get(".mcp.json").cloned();
        self.places.strays().into_iter().chain(broken).collect()
    }

    /// Lets the [`untrusted`](Self::untrusted) settings take effect from the next load on, and the
    /// project's agents use hosted models, until they change. Returns all that, to show the user.
    pub fn trust(&self) -> Result<Vec<String>, Error> {
        self.untrusted.iter().try_for_each(|it| it.grant(&self.places))?;
        let agents = Self::load(&self.places.folder)?.trust_agents()?;
        Ok(self.untrusted.iter().map(|it| it.text.clone()).chain(agents).collect())
    }
}

/// The servers of `.mcp.json`, as they would be written in a config. Empty if there are none.
fn as_text(servers: &BTreeMap<String, McpServer>) -> Result<String, Error> {
    if servers.is_empty() {
        return Ok(String::new());
    }
    let text = toml::to_string(&BTreeMap::from([("mcp_servers", servers)]));
    Ok(format!("# From .mcp.json\n{}", text.map_err(|it| Error::config(".mcp.json", it))?))
}

/// An empty variable counts as unset.
fn set_model(layer: &mut Layer, model: &str, source: impl ToString) -> Result<(), Error> {
    if !model.trim().is_empty() {
        model.parse::<ModelChoice>().map_err(|fault| Error::config(source, fault))?;
        layer.set_model(model);
    }
    Ok(())
}
