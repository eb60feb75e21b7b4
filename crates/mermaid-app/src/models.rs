//! From a model's name to the provider that serves it.

use std::str::FromStr;
use std::sync::Arc;

use mermaid_core::{ModelId, ParseError, Provider, ReasoningLevel};
use mermaid_providers::{Ollama, is_cloud_model, vendors};

use crate::config::Config;
use crate::endpoints::{self, OLLAMA};
use crate::setup::{self, Guide, Setup, Wanted};
use crate::{App, Error};

/// A model as the user names it.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub enum ModelChoice {
    /// `PROVIDER/NAME`, or an Ollama model's bare name.
    Served(ModelId),
    /// `hf:OWNER/REPO`: imported into Ollama from huggingface.co.
    HuggingFace(String),
}

impl FromStr for ModelChoice {
    type Err = ParseError;

    fn from_str(text: &str) -> Result<Self, ParseError> {
        let Some(repo) = text.trim().strip_prefix("hf:") else {
            return text.parse().map(Self::Served);
        };
        setup::hugging_face_model(repo).map_err(|error| ParseError(error.to_string()))?;
        Ok(Self::HuggingFace(repo.into()))
    }
}

impl App {
    /// The model that the settings name, if they name one.
    pub fn default_model(&self) -> Result<Option<ModelChoice>, Error> {
        named_in(&self.config, &self.config)
    }

    /// The best model that a server on this machine already has.
    pub async fn find_local(&self) -> Option<ModelId> {
        self.setup().ok()?.find_local().await
    }

    /// The reasoning level that the settings give `model`.
    pub fn reasoning_for(&self, model: &ModelId) -> Option<ReasoningLevel> {
        self.config.reasoning_per_model.get(model).copied().or(self.config.default_model.reasoning)
    }

    /// The provider of `model`. Nothing is contacted yet.
    pub fn provider(&self, model: &ModelId) -> Result<Arc<dyn Provider>, Error> {
        Ok(self.endpoint(&model.provider)?.connect(&model.name)?)
    }

    /// Makes sure of a working model: `choice`, or else the best local one. Whatever it must
    /// install or download, it asks `guide` about first.
    pub async fn set_up(
        &self,
        choice: Option<ModelChoice>,
        guide: &dyn Guide,
    ) -> Result<ModelId, Error> {
        let wanted = match choice.map(|choice| expand(choice, &self.config)) {
            None => Wanted::Best,
            Some(ModelChoice::HuggingFace(repo)) => Wanted::HuggingFace(repo),
            Some(ModelChoice::Served(model))
                if model.provider == OLLAMA && !is_cloud_model(&model.name) =>
            {
                Wanted::Ollama(model.name)
            }
            Some(ModelChoice::Served(model)) => return self.provider(&model).map(|_| model),
        };
        Ok(self.setup()?.run(&wanted, guide).await?)
    }

    /// The model that `choice` stands for. With none, it is the best that a local server has.
    pub(crate) async fn resolve(&self, choice: Option<ModelChoice>) -> Result<ModelId, Error> {
        match choice.map(|choice| expand(choice, &self.config)) {
            None => self.setup()?.find_local().await.ok_or(Error::NoModel),
            // Some providers share their name with one of Ollama's models, but a user's own does not.
            Some(ModelChoice::Served(model))
                if model.provider == OLLAMA && self.config.providers.contains_key(&model.name) =>
            {
                let name = model.name;
                Err(Error::config(
                    &name,
                    format!("that is a provider: write {name}/MODEL, or give it a `default_model`"),
                ))
            }
            Some(ModelChoice::Served(model)) => Ok(model),
            Some(ModelChoice::HuggingFace(repo)) => {
                // Checked here, because the provider would look for a missing one in Ollama's registry.
                let (model, ollama) =
                    (setup::hugging_face_model(&repo)?, Ollama::new(&self.endpoint(OLLAMA)?)?);
                ollama.start(&|_| {}).await?;
                if ollama.has(&model.name).await? {
                    Ok(model)
                } else {
                    Err(Error::NotImported(repo))
                }
            }
        }
    }

    fn setup(&self) -> Result<Setup, Error> {
        let others = vendors().iter().filter(|vendor| vendor.local && vendor.name != OLLAMA);
        Ok(Setup {
            ollama: self.endpoint(OLLAMA)?,
            other_servers: others
                .map(|vendor| self.endpoint(vendor.name))
                .collect::<Result<_, _>>()?,
            data_folder: self.places.data.clone(),
            cache_folder: self.places.cache.clone(),
        })
    }
}

/// The model that `settings` name, with the providers of `known`.
pub(crate) fn named_in(settings: &Config, known: &Config) -> Result<Option<ModelChoice>, Error> {
    let default = &settings.default_model;
    let text = match (&settings.last_used_model, &default.provider, &default.name) {
        (Some(model), ..) => return Ok(Some(expand(ModelChoice::Served(model.clone()), known))),
        (None, None, None) => return Ok(None),
        (None, None, Some(name)) => name.clone(),
        (None, Some(provider), Some(name)) => format!("{provider}/{name}"),
        (None, Some(provider), None) => match default_of(provider, known) {
            Some(model) => model.to_string(),
            None => {
                return Err(Error::config("[default_model]", "it has a `provider` but no `name`"));
            }
        },
    };
    let choice = text.parse().map_err(|fault| Error::config("[default_model]", fault))?;
    Ok(Some(expand(choice, known)))
}

fn default_of(provider: &str, config: &Config) -> Option<ModelId> {
    Some(ModelId::new(
        provider.to_lowercase(),
        config.providers.get(provider)?.default_model.as_ref()?,
    ))
}

/// A provider's name alone stands for its `default_model`.
fn expand(choice: ModelChoice, config: &Config) -> ModelChoice {
    match &choice {
        ModelChoice::Served(model) if model.provider == OLLAMA => {
            default_of(&model.name, config).map_or(choice, ModelChoice::Served)
        }
        _ => choice,
    }
}

/// Whether using the model keeps code on this machine and fetches nothing from a stranger's host.
pub(crate) fn is_local(choice: &ModelChoice, config: &Config) -> bool {
    let ModelChoice::Served(model) = choice else { return false };
    let from_elsewhere = model.provider == OLLAMA && model.name.contains('/');
    let vendor_is_hosted = vendors().iter().any(|it| it.name == model.provider && !it.local);
    !(is_cloud_model(&model.name) || from_elsewhere || vendor_is_hosted)
        && endpoints::configured(&model.provider, config).is_ok_and(|it| it.is_loopback())
}
