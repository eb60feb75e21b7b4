//! What is known of a model: from the bundled table, else from its server, else assumed.

mod listing;
mod table;

pub(crate) use listing::list;
use mermaid_core::{ModelInfo, Price, ReasoningLevel as Level, Usage};

use crate::api::{Api, LIST_DEADLINE, within};
use crate::fault::Fault;
use crate::{Compat, Endpoint};
use listing::Entry;

/// The windows that are assumed where a server does not tell.
const HOSTED_WINDOW: u32 = 128_000;
const LOCAL_WINDOW: u32 = 32_768;

/// Below this many weights, a model that has tools rarely gets a call right.
const TINY: u64 = 2_000_000_000;

/// Keeps what hosted servers said of their models, so that the next run need not ask. It may forget
/// an entry whenever it likes, and should do so after a day or so.
pub trait FactCache: Send + Sync {
    /// What was last put under `key`. A key is any text, and holds no secret.
    fn get(&self, key: &str) -> Option<String>;

    /// Keeps `value` under `key`, if it can.
    fn put(&self, key: &str, value: &str);
}

/// What is known of a model.
#[derive(Clone)]
pub(crate) struct Description {
    pub info: ModelInfo,
    pub style: Style,
    /// How many weights it has, if the server says.
    pub parameters: Option<u64>,
    surcharge: Option<Surcharge>,
    /// The server was too busy to tell, so it is worth asking again.
    pub provisional: bool,
}

/// What a model wants of a request, where models of one protocol differ.
#[derive(Clone, Copy)]
pub(crate) struct Style {
    /// It takes reasoning as a number of tokens, not as a level.
    pub budgeted: bool,
    /// It is known to reason when no level is sent.
    pub reasons_unasked: bool,
    /// The `thinking.type` that stops it in Anthropic's protocol, if leaving the field out does not.
    pub off: Option<&'static str>,
    pub sampling: Sampling,
}

/// When a model accepts a temperature.
#[derive(Clone, Copy)]
pub(crate) enum Sampling {
    Always,
    WithoutReasoning,
    Never,
}

/// The factors on the price of a whole request whose prompt has more tokens than `above`.
#[derive(Clone, Copy)]
struct Surcharge {
    above: u64,
    input: f64,
    output: f64,
}

impl Style {
    const PLAIN: Self =
        Self { budgeted: false, reasons_unasked: false, off: None, sampling: Sampling::Always };
    const OPT_IN: Self = Self { sampling: Sampling::WithoutReasoning, ..Self::PLAIN };
}

impl Description {
    pub(crate) fn new(info: ModelInfo) -> Self {
        Self { info, style: Style::PLAIN, parameters: None, surcharge: None, provisional: false }
    }

    /// Whether it does better in a [dialogue](crate::guide) than by calling tools. The small models
    /// that reason were trained on tools.
    pub(crate) fn needs_guide(&self, endpoint: &Endpoint) -> bool {
        let is_tiny =
            self.parameters.is_some_and(|count| count < TINY) && self.info.reasoning.is_empty();
        let can_steer = endpoint.compat.protocol().serves_open_models();
        !self.info.tools || endpoint.guided.unwrap_or(is_tiny && can_steer)
    }

    /// What `usage` costs in dollars, if the price is known.
    pub(crate) fn cost(&self, usage: &Usage) -> Option<f64> {
        let price = self.info.price?;
        let (input, output) = match self.surcharge {
            Some(it) if usage.input_tokens > it.above => (it.input, it.output),
            _ => (1.0, 1.0),
        };
        let prompt = price.of(&Usage { output_tokens: 0, ..*usage });
        let reply = price.of(&Usage { output_tokens: usage.output_tokens, ..Usage::default() });
        Some(prompt * input + reply * output)
    }
}

pub(crate) async fn describe(api: &Api, model: &str) -> Result<Description, Fault> {
    let endpoint = &api.endpoint;
    let mut known = match table::find(endpoint, model) {
        Some(known) => known,
        None => discover(api, model).await?,
    };
    known.info.context_window = endpoint.context_window.unwrap_or(known.info.context_window);
    if endpoint.is_local_vendor() {
        known.info.price = Some(Price::FREE);
    }
    Ok(known)
}

async fn discover(api: &Api, model: &str) -> Result<Description, Fault> {
    let endpoint = &api.endpoint;
    let mut known = table::newest(endpoint, model).unwrap_or_else(|| assumed(endpoint, model));
    if endpoint.context_window.is_none() {
        match within(LIST_DEADLINE, Entry::of(api, model)).await {
            Ok(entry) => entry.amend(&mut known),
            Err(fault @ (Fault::Unreachable(_) | Fault::Explained(_))) => return Err(fault),
            // A server that cannot list its models, or not with this key, may still answer.
            Err(fault) => known.provisional = fault.may_pass(),
        }
    }
    Ok(known)
}

/// A model of no known family.
fn assumed(endpoint: &Endpoint, model: &str) -> Description {
    let is_far = endpoint.is_hosted() && !endpoint.is_loopback();
    let mut known = Description::new(ModelInfo {
        // Servers of these protocols say so when they cannot take an image.
        vision: matches!(endpoint.compat, Compat::Anthropic | Compat::OpenAiResponses),
        reasoning: levels(endpoint, model),
        ..ModelInfo::new(if is_far { HOSTED_WINDOW } else { LOCAL_WINDOW })
    });
    known.style = match endpoint.compat {
        // The older form of thinking is the one that other makers' servers have copied.
        Compat::Anthropic => Style { budgeted: true, off: Some("disabled"), ..Style::OPT_IN },
        Compat::OpenAiResponses => Style::OPT_IN,
        _ => Style::PLAIN,
    };
    known
}

fn levels(endpoint: &Endpoint, model: &str) -> Vec<Level> {
    let quirks = endpoint.quirks();
    let usual: &[Level] = match endpoint.compat {
        Compat::OpenAi if quirks.switch.is_none() => return Vec::new(),
        Compat::OpenRouter => &Level::ALL[..=Level::XHigh as usize],
        _ => &[Level::None, Level::Low, Level::Medium, Level::High],
    };
    let mut levels = quirks.levels.unwrap_or(usual).to_vec();
    levels.retain(|&level| level != Level::None || !model.contains("gpt-oss"));
    levels
}
