//! Ollama's models: which it has, what they can do, and getting one ready.

use futures_util::{StreamExt, stream};
use mermaid_core::{
    ErrorKind, ModelId, ModelInfo, OnProgress, Price, ProviderError, ReasoningLevel as Level,
};
use serde_json::{Value, json};
use tokio::time::{Instant, timeout_at};

use super::{cloud, server, start, window};
use crate::ListedModel;
use crate::api::{self, Api, LIST_DEADLINE};
use crate::facts::Description;
use crate::fault::Fault;
use crate::vendor::ON_OR_OFF;

/// Starts the server and pulls `model` as needed, and says what the model can do.
pub(super) async fn ready(
    api: &Api,
    model: &str,
    on_progress: &OnProgress<'_>,
) -> Result<Description, Fault> {
    let card = match api.endpoint.is_ollama_cloud() {
        true => cloud_card(api, model).await?,
        false => installed_card(api, model, on_progress).await?,
    };
    let card = card.ok_or_else(|| Fault::Missing(server::no_such_model(model)))?;
    if card.can("completion") == Some(false) {
        let message = format!("{model} cannot hold a conversation: choose a chat model");
        return Err(ProviderError::new(ErrorKind::Config, message).into());
    }
    let is_cloud = cloud::runs_there(api, model) || card.0["remote_host"].is_string();
    let mut known = Description::new(ModelInfo {
        context_window: window::choose(&api.endpoint, &card, is_cloud),
        max_output: None,
        tools: card.can("tools").unwrap_or(true),
        vision: card.can("vision").unwrap_or(false),
        reasoning: card.reasoning(),
        price: (!is_cloud).then_some(Price::FREE),
    });
    known.parameters = card.0["model_info"]["general.parameter_count"].as_u64();
    Ok(known)
}

async fn installed_card(
    api: &Api,
    model: &str,
    on_progress: &OnProgress<'_>,
) -> Result<Option<Card>, Fault> {
    let found = match show(api, model).await {
        Err(Fault::Unreachable(_)) if api.endpoint.is_loopback() => {
            start::start(api, on_progress).await?;
            show(api, model).await
        }
        other => other,
    };
    if let Some(card) = found? {
        return Ok(Some(card));
    }
    server::pull(api, model, on_progress).await.map_err(Fault::Missing)?;
    show(api, model).await
}

/// Whether a server that is running has `model`, and runs it itself.
pub(crate) async fn is_installed(api: &Api, model: &str) -> bool {
    !cloud::runs_there(api, model)
        && matches!(show(api, model).await, Ok(Some(card)) if card.0["remote_host"].is_null())
}

async fn cloud_card(api: &Api, model: &str) -> Result<Option<Card>, Fault> {
    if let Some(card) = api.recall(model) {
        return Ok(Some(Card(card)));
    }
    Ok(show(api, model).await?.inspect(|card| api.remember(model, &card.0)))
}

pub(super) async fn list(api: &Api) -> Result<Vec<ListedModel>, Fault> {
    // A model that is slow to describe is still listed, with less known of it.
    let deadline = Instant::now() + LIST_DEADLINE / 2;
    let tags = api.get(api.url("/api/tags")).await?;
    let tags = tags["models"].as_array().cloned().unwrap_or_default();
    let listed = stream::iter(tags).map(|tag| async move {
        let name = tag["name"].as_str()?;
        let card = timeout_at(deadline, show(api, name)).await.ok().and_then(Result::ok);
        let card = card.flatten().unwrap_or_else(|| Card(tag.clone()));
        let hosted = cloud::runs_there(api, name) || tag["remote_host"].is_string();
        (card.can("completion") != Some(false)).then(|| ListedModel {
            id: ModelId::new(&api.endpoint.name, cloud::shown_name(api, name)),
            context_window: card.trained_length(),
            tools: card.can("tools"),
            bytes: tag["size"].as_u64().filter(|_| !hosted),
            hosted,
        })
    });
    Ok(listed.buffered(8).collect::<Vec<_>>().await.into_iter().flatten().collect())
}

/// The server's description of `model`, if it has the model.
pub(super) async fn show(api: &Api, model: &str) -> Result<Option<Card>, Fault> {
    match api
        .post(api.url("/api/show"), json!({"model": cloud::sent_name(api, model)}).to_string())
        .await
    {
        Ok(body) => Ok(Some(Card(api::json(body).await?))),
        // Any other 404 is from a server that is not Ollama.
        Err(fault) if fault.kind() == ErrorKind::UnknownModel => Ok(None),
        Err(fault) => Err(fault),
    }
}

/// What `/api/show` says of a model.
pub(super) struct Card(pub Value);

impl Card {
    /// A fact about the model's architecture, such as `block_count`.
    pub(super) fn fact(&self, name: &str) -> &Value {
        &self.0["model_info"][format!("{}.{name}", self.architecture())]
    }

    pub(super) fn trained_length(&self) -> Option<u32> {
        let length =
            self.fact("context_length").as_u64().or(self.0["details"]["context_length"].as_u64());
        length?.try_into().ok().filter(|&it| it > 0)
    }

    fn architecture(&self) -> &str {
        self.0["model_info"]["general.architecture"].as_str().unwrap_or_default()
    }

    /// Old servers do not say.
    fn can(&self, capability: &str) -> Option<bool> {
        Some(self.0["capabilities"].as_array()?.iter().any(|it| it == capability))
    }

    fn reasoning(&self) -> Vec<Level> {
        let values = self.0["thinking"]["values"].as_array().map_or(&[][..], Vec::as_slice);
        let is_listed = |level: &Level| match level {
            Level::None => values.contains(&false.into()),
            level => values.contains(&level.name().into()),
        };
        let listed: Vec<_> = Level::ALL.into_iter().filter(is_listed).collect();
        match self.architecture() {
            _ if self.can("thinking") != Some(true) => Vec::new(),
            _ if listed.iter().any(|&level| level != Level::None) => listed,
            "gptoss" | "gpt-oss" => vec![Level::Low, Level::Medium, Level::High],
            _ => ON_OR_OFF.into(),
        }
    }
}
