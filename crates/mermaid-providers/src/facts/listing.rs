//! What a server says of its models. Each has its own names for the same facts.

use mermaid_core::{ModelId, Price, ReasoningLevel as Level};
use serde_json::Value;

use super::{Description, Sampling, Style, table};
use crate::ListedModel;
use crate::api::Api;
use crate::fault::Fault;

/// A list is read no further than this.
const MAX_PAGES: usize = 20;

/// The window in force comes before the longest that the model could have.
const WINDOW: &[&str] = &[
    "/props/default_generation_settings/n_ctx",
    "/meta/n_ctx",
    "/loaded_instances/0/config/context_length",
    "/max_model_len",
    "/context_window",
    "/context_length",
    "/max_context_length",
    "/metadata/context_length",
    "/max_input_tokens",
    "/inputTokenLimit",
];
const MAX_OUTPUT: &[&str] =
    &["/max_completion_tokens", "/top_provider/max_completion_tokens", "/outputTokenLimit"];
const TOOLS: &[&str] =
    &["/props/chat_template_caps/supports_tools", "/capabilities/function_calling"];
const VISION: &[&str] =
    &["/props/modalities/vision", "/capabilities/vision", "/capabilities/image_input/supported"];
/// Words in the names of models that cannot hold a conversation.
const NOT_FOR_CHAT: &[&str] = &[
    "embed",
    "whisper",
    "tts",
    "transcribe",
    "moderation",
    "dall-e",
    "gpt-image",
    "realtime",
    "sora-",
];

pub(crate) async fn list(api: &Api) -> Result<Vec<ListedModel>, Fault> {
    let endpoint = &api.endpoint;
    let listed = |entry: &Entry| {
        let name = entry.name().filter(|_| entry.can_chat())?;
        let known = table::find(endpoint, name).map(|it| it.info);
        let window = known.as_ref().map(|it| it.context_window).or(entry.tokens(WINDOW));
        Some(ListedModel {
            id: ModelId::new(&endpoint.name, name),
            context_window: endpoint.context_window.or(window),
            tools: known.map(|it| it.tools).or(entry.tools()),
            bytes: entry.find(&["/size_bytes", "/meta/size"], Value::as_u64),
            hosted: endpoint.is_hosted(),
        })
    };
    Ok(entries(api).await?.iter().filter_map(listed).collect())
}

async fn entries(api: &Api) -> Result<Vec<Entry>, Fault> {
    if api.endpoint.quirks().lm_studio_list
        && let Ok(mut list) = api.get(api.url_without("/v1", "/api/v1/models")).await
        && let Some(Value::Array(models)) = list.get_mut("models").map(Value::take)
    {
        return Ok(models.into_iter().map(Entry).collect());
    }
    let mut models = pages(api).await?;
    if let [only] = models.as_mut_slice()
        && only["owned_by"] == "llamacpp"
    {
        only["props"] = api.get(api.url_without("/v1", "/props")).await.unwrap_or_default();
    }
    Ok(models.into_iter().map(Entry).collect())
}

async fn pages(api: &Api) -> Result<Vec<Value>, Fault> {
    let (mut models, mut url) = (Vec::new(), api.url("/models"));
    for _ in 0..MAX_PAGES {
        let page = api.get(url).await?;
        let list = [&page["data"], &page["models"], &page].into_iter().find_map(Value::as_array);
        models.extend_from_slice(list.ok_or(Fault::Garbled("no list of models".into()))?);
        let next = match (page["last_id"].as_str(), page["nextPageToken"].as_str()) {
            (Some(id), _) if page["has_more"] == true => ("after_id", id),
            (_, Some(token)) if !token.is_empty() => ("pageToken", token),
            _ => break,
        };
        url = api.url("/models");
        url.query_pairs_mut().append_pair(next.0, next.1);
    }
    Ok(models)
}

/// One model in a server's list.
#[derive(Default)]
pub(super) struct Entry(Value);

impl Entry {
    /// What the server says of `model`, which may be nothing.
    pub(super) async fn of(api: &Api, model: &str) -> Result<Self, Fault> {
        if let Some(entry) = api.recall(model) {
            return Ok(Self(entry));
        }
        // llama.cpp serves its one model under any name.
        let is_it = |entry: &Self| entry.name() == Some(model) || entry.0["props"].is_object();
        let Some(entry) = entries(api).await?.into_iter().rfind(is_it) else {
            return Ok(Self::default());
        };
        // These two choose their window each time that they start.
        if !matches!(entry.0["owned_by"].as_str(), Some("llamacpp" | "vllm")) {
            api.remember(model, &entry.0);
        }
        Ok(entry)
    }

    /// Puts what the server tells in place of what was assumed.
    pub(super) fn amend(&self, Description { info, style, parameters, .. }: &mut Description) {
        info.context_window = self.tokens(WINDOW).unwrap_or(info.context_window);
        // Elsewhere than beside Anthropic's name for the window, `max_tokens` is the window.
        let anthropics = self.tokens(&["/max_input_tokens"]).and(self.tokens(&["/max_tokens"]));
        info.max_output = self.tokens(MAX_OUTPUT).or(anthropics).or(info.max_output);
        info.tools = self.tools().unwrap_or(info.tools);
        info.vision = self.vision().unwrap_or(info.vision);
        info.price = self.price();
        *parameters = self.find(&["/meta/n_params"], Value::as_u64);
        if let Some(told) = self.thinking() {
            (info.reasoning, *style) = told;
        } else if self.reasons() == Some(false) {
            info.reasoning.clear();
        }
    }

    fn name(&self) -> Option<&str> {
        let googles = || self.0["name"].as_str()?.strip_prefix("models/");
        self.find(&["/id", "/key"], Value::as_str).or_else(googles)
    }

    fn can_chat(&self) -> bool {
        let words = [self.name(), self.0["type"].as_str()];
        !words.iter().flatten().any(|it| NOT_FOR_CHAT.iter().any(|word| it.contains(word)))
            && self.0["capabilities"]["completion_chat"] != false
            && self.lists("/supportedGenerationMethods", "generateContent") != Some(false)
    }

    /// The levels and the style in Anthropic's description of a model.
    fn thinking(&self) -> Option<(Vec<Level>, Style)> {
        let can = &self.0["capabilities"];
        let types = can["thinking"].get("types")?;
        let has = |name: &str| types[name]["supported"] == true;
        let off = ["disabled", "between_tools"].into_iter().find(|it| has(it));
        let budgeted = !has("adaptive");
        let takes = |level: &Level| match level {
            _ if budgeted => has("enabled"),
            Level::None => off.is_some(),
            level => can["effort"][level.name()]["supported"] == true,
        };
        let style = Style { budgeted, reasons_unasked: !budgeted, off, sampling: Sampling::Never };
        Some((Level::ALL.into_iter().filter(takes).collect(), style))
    }

    fn tools(&self) -> Option<bool> {
        // LM Studio gives tools to a model that was not trained for them too.
        let trained = self.0["capabilities"]["trained_for_tool_use"].as_bool().filter(|&it| it);
        self.find(TOOLS, Value::as_bool)
            .or(self.lists("/supported_parameters", "tools"))
            .or(trained)
    }

    fn vision(&self) -> Option<bool> {
        self.find(VISION, Value::as_bool).or(self.lists("/architecture/input_modalities", "image"))
    }

    fn reasons(&self) -> Option<bool> {
        let flag = self.find(&["/capabilities/reasoning", "/thinking"], Value::as_bool);
        flag.or(self.lists("/supported_parameters", "reasoning"))
    }

    /// OpenRouter's prices are text, in dollars for one token, and negative if they vary.
    fn price(&self) -> Option<Price> {
        let of = |key: &str| {
            let each: f64 = self.0["pricing"][key].as_str()?.parse().ok()?;
            (each >= 0.0).then_some(each * 1e6)
        };
        let input = of("prompt")?;
        Some(Price {
            input,
            cached: of("input_cache_read").unwrap_or(input),
            cache_write: of("input_cache_write").unwrap_or(input),
            output: of("completion")?,
        })
    }

    fn tokens(&self, paths: &[&str]) -> Option<u32> {
        self.find(paths, |value| u32::try_from(value.as_u64()?).ok().filter(|&it| it > 0))
    }

    fn lists(&self, path: &str, item: &str) -> Option<bool> {
        Some(self.0.pointer(path)?.as_array()?.iter().any(|it| it == item))
    }

    fn find<'a, T>(&'a self, paths: &[&str], read: impl Fn(&'a Value) -> Option<T>) -> Option<T> {
        paths.iter().find_map(|path| read(self.0.pointer(path)?))
    }
}
