//! From a machine with nothing on it to a working local model.

mod error;
mod fetch;
mod hub;
mod import;
mod install;
mod local;
mod machine;
mod ranked;
mod search;

use std::path::PathBuf;

use async_trait::async_trait;
use mermaid_core::{ModelId, Progress};
use mermaid_providers::Endpoint;

pub use error::SetupError;
use fetch::Fetcher;
pub(crate) use install::installed_ollama;

/// The servers to look at, and the folders that set-up may fill.
pub(crate) struct Setup {
    /// The Ollama that gets the model. It is installed and started if need be.
    pub(crate) ollama: Endpoint,
    /// Other servers whose models will do if they are running on this machine.
    pub(crate) other_servers: Vec<Endpoint>,
    /// Where Ollama goes if it comes from conda-forge, and the installer's log.
    pub(crate) data_folder: PathBuf,
    /// Where downloads wait until they are imported.
    pub(crate) cache_folder: PathBuf,
}

/// The model to end up with.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) enum Wanted {
    /// One that is already here and calls tools, else the best that fits this machine.
    Best,
    /// This one from Ollama's registry.
    Ollama(String),
    /// This `OWNER/REPO` from Hugging Face.
    HuggingFace(String),
}

/// The frontend, through which set-up talks to the user.
#[async_trait]
pub trait Guide: Send + Sync {
    /// Asks whether to go ahead. The plan has one line for each thing to install or download.
    async fn confirm(&self, plan: &str) -> bool;

    /// Shows how a long step is going.
    fn progress(&self, progress: Progress);

    /// Tells the user something that should stay on the screen.
    fn say(&self, message: &str);
}

impl Setup {
    /// The best model that a server on this machine already has. An installed Ollama is started if
    /// it is stopped, but nothing is installed or downloaded.
    pub(crate) async fn find_local(&self) -> Option<ModelId> {
        local::best(self).await.map(|model| model.id)
    }

    /// Does whatever is still needed to have the `wanted` model. If it is there already, nothing is
    /// asked or said.
    pub(crate) async fn run(
        &self,
        wanted: &Wanted,
        guide: &dyn Guide,
    ) -> Result<ModelId, SetupError> {
        match wanted {
            Wanted::Best => match local::best(self).await {
                Some(model) if model.tools != Some(false) => Ok(model.id),
                _ => Fetcher::new(self, guide).await?.best().await,
            },
            Wanted::Ollama(name) => Fetcher::new(self, guide).await?.pull(name).await,
            Wanted::HuggingFace(repo) => {
                let repo = repo.parse()?;
                Fetcher::new(self, guide).await?.import(&repo).await
            }
        }
    }
}

/// The Ollama model that the Hugging Face repository `OWNER/REPO` is imported as.
pub(crate) fn hugging_face_model(repo: &str) -> Result<ModelId, SetupError> {
    Ok(repo.parse::<hub::Repo>()?.model())
}
