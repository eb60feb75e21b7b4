//! The bundled table: well-known models, and the prices that no server tells.

use mermaid_core::ReasoningLevel::{self, High, Low, Max, Medium, Minimal, None as Off, XHigh};
use mermaid_core::{ModelInfo, Price};

use super::{Description, Sampling, Style, Surcharge};
use crate::{Compat, Endpoint};

/// The facts of `model`, if it is in the table by itself or with a date after its name.
pub(super) fn find(endpoint: &Endpoint, model: &str) -> Option<Description> {
    let is_date = |it: &str| it.len() > 8 && it.bytes().all(|it| it.is_ascii_digit() || it == b'-');
    let is_named = |Row(name, ..): &&Row| {
        model.strip_prefix(name).is_some_and(|rest| rest.is_empty() || is_date(rest))
    };
    Some(maker(endpoint)?.rows.iter().find(is_named)?.describe())
}

/// The facts of the newest model of the family that `model` belongs to, without its price.
pub(super) fn newest(endpoint: &Endpoint, model: &str) -> Option<Description> {
    let Maker { family, rows, .. } = maker(endpoint)?;
    let is_kin = model.starts_with((*family)?) && !model.contains("gpt-oss");
    let mut known = rows.first().filter(|_| is_kin || endpoint.is_at_vendor())?.describe();
    known.info.price = None;
    Some(known)
}

fn maker(endpoint: &Endpoint) -> Option<&'static Maker> {
    let own = MAKERS.iter().find(|it| Some(it.vendor) == endpoint.vendor_name());
    let of_protocol = match endpoint.compat {
        Compat::Anthropic => "anthropic",
        Compat::Gemini => "gemini",
        Compat::OpenAiResponses if own.is_none() => "openai",
        _ => return own,
    };
    MAKERS.iter().find(|it| it.vendor == of_protocol)
}

struct Maker {
    vendor: &'static str,
    /// How its models' names begin, if they are alike enough for the first row to stand for a new one.
    family: Option<&'static str>,
    rows: &'static [Row],
}

/// A name; its size; its reasoning levels; its style; and dollars for a million tokens of input,
/// cached input, input written to the cache, and output.
struct Row(&'static str, Size, &'static [ReasoningLevel], Style, Option<[f64; 4]>);

#[derive(Clone, Copy)]
struct Size {
    /// The longest prompt, where that is less than the window.
    window: u32,
    max_output: Option<u32>,
    vision: bool,
    surcharge: Option<Surcharge>,
}

impl Row {
    fn describe(&self) -> Description {
        let &Self(_, Size { window, max_output, vision, surcharge }, levels, style, price) = self;
        let price = price.map(|[input, cached, cache_write, output]| Price {
            input,
            cached,
            cache_write,
            output,
        });
        let info = ModelInfo {
            max_output,
            vision,
            reasoning: levels.into(),
            price,
            ..ModelInfo::new(window)
        };
        Description { info, style, surcharge, parameters: None, provisional: false }
    }
}

const fn size(window: u32, max_output: u32) -> Size {
    Size { max_output: Some(max_output), ..window_of(window) }
}

const fn window_of(window: u32) -> Size {
    Size { window, max_output: None, vision: true, surcharge: None }
}

impl Size {
    const fn blind(self) -> Self {
        Self { vision: false, ..self }
    }

    const fn dearer(self, above: u64, input: f64, output: f64) -> Self {
        Self { surcharge: Some(Surcharge { above, input, output }), ..self }
    }
}

const CLAUDE: Size = size(1_000_000, 128_000);
const GPT_LONG: Size = size(922_000, 128_000).dearer(272_000, 2.0, 1.5);
const GPT: Size = size(272_000, 128_000);
const GEMINI_4: Size = window_of(1_048_576);
const GEMINI: Size = size(1_048_576, 65_536);
const GEMINI_PRO: Size = GEMINI.dearer(200_000, 2.0, 1.5);

const LOW_TO_HIGH: &[ReasoningLevel] = &[Low, Medium, High];
const LOW_TO_XHIGH: &[ReasoningLevel] = &[Low, Medium, High, XHigh];
const LOW_TO_MAX: &[ReasoningLevel] = &[Low, Medium, High, XHigh, Max];
const OFF_TO_HIGH: &[ReasoningLevel] = &[Off, Low, Medium, High];
const OFF_TO_XHIGH: &[ReasoningLevel] = &[Off, Low, Medium, High, XHigh];
const OFF_TO_MAX: &[ReasoningLevel] = &[Off, Low, Medium, High, XHigh, Max];
const NO_XHIGH: &[ReasoningLevel] = &[Off, Low, Medium, High, Max];
const MINIMAL_TO_HIGH: &[ReasoningLevel] = &[Minimal, Low, Medium, High];
const ALL_TO_HIGH: &[ReasoningLevel] = &[Off, Minimal, Low, Medium, High];
const MEDIUM_TO_XHIGH: &[ReasoningLevel] = &[Medium, High, XHigh];

const PLAIN: Style = Style::PLAIN;
const OPT_IN: Style = Style::OPT_IN;
const OPT_OUT: Style = Style { reasons_unasked: true, ..OPT_IN };
const BUDGET: Style = Style { budgeted: true, ..OPT_IN };
const GEMINI_BUDGET: Style = Style { budgeted: true, ..PLAIN };
const ADAPTIVE_OPT_IN: Style = Style { sampling: Sampling::Never, ..PLAIN };
const ADAPTIVE: Style = Style { reasons_unasked: true, off: Some("disabled"), ..ADAPTIVE_OPT_IN };
const BETWEEN_TOOLS: Style = Style { off: Some("between_tools"), ..ADAPTIVE };

#[rustfmt::skip]
const MAKERS: &[Maker] = &[
    Maker { vendor: "anthropic", family: Some("claude-"), rows: &[
        Row("claude-opus-5-6", CLAUDE, LOW_TO_MAX, ADAPTIVE, Some([4.0, 0.2, 5.0, 20.0])),
        Row("claude-sonnet-5-6", CLAUDE, LOW_TO_MAX, ADAPTIVE, Some([2.0, 0.1, 2.5, 10.0])),
        Row("claude-fable-5-2", CLAUDE, LOW_TO_MAX, ADAPTIVE, Some([8.0, 0.2, 10.0, 40.0])),
        Row("claude-fable-5-1", CLAUDE, LOW_TO_MAX, ADAPTIVE, Some([10.0, 0.25, 12.5, 50.0])),
        Row("claude-fable-5", CLAUDE, LOW_TO_MAX, ADAPTIVE, Some([10.0, 1.0, 12.5, 50.0])),
        Row("claude-opus-5-5", CLAUDE, LOW_TO_MAX, ADAPTIVE, Some([4.0, 0.2, 5.0, 20.0])),
        Row("claude-sonnet-5-5", CLAUDE, OFF_TO_MAX, BETWEEN_TOOLS, Some([2.0, 0.1, 2.5, 10.0])),
        Row("claude-haiku-5-5", CLAUDE.dearer(100_000, 5.0, 5.0), OFF_TO_MAX, ADAPTIVE, Some([0.1, 0.01, 0.125, 0.5])),
        Row("claude-opus-5", CLAUDE, OFF_TO_MAX, ADAPTIVE, Some([5.0, 0.5, 6.25, 25.0])),
        Row("claude-sonnet-5", CLAUDE, OFF_TO_MAX, ADAPTIVE, Some([2.0, 0.2, 2.5, 10.0])),
        Row("claude-opus-4-8", CLAUDE, OFF_TO_MAX, ADAPTIVE_OPT_IN, Some([5.0, 0.5, 6.25, 25.0])),
        Row("claude-opus-4-7", CLAUDE, OFF_TO_MAX, ADAPTIVE_OPT_IN, Some([5.0, 0.5, 6.25, 25.0])),
        Row("claude-opus-4-6", CLAUDE, NO_XHIGH, OPT_IN, Some([5.0, 0.5, 6.25, 25.0])),
        Row("claude-sonnet-4-6", CLAUDE, NO_XHIGH, OPT_IN, Some([3.0, 0.3, 3.75, 15.0])),
        Row("claude-opus-4-5", size(200_000, 64_000), &ReasoningLevel::ALL, BUDGET, Some([5.0, 0.5, 6.25, 25.0])),
        Row("claude-sonnet-4-5", size(200_000, 64_000), &ReasoningLevel::ALL, BUDGET, Some([3.0, 0.3, 3.75, 15.0])),
        Row("claude-haiku-4-5", size(200_000, 64_000), &ReasoningLevel::ALL, BUDGET, Some([1.0, 0.1, 1.25, 5.0])),
    ] },
    Maker { vendor: "openai", family: Some("gpt-"), rows: &[
        Row("gpt-6.3-astra", GPT_LONG, LOW_TO_MAX, OPT_OUT, Some([8.0, 0.4, 10.0, 40.0])),
        Row("gpt-6.2-astra", GPT_LONG, LOW_TO_MAX, OPT_OUT, Some([8.0, 0.4, 10.0, 40.0])),
        Row("gpt-6-astra", GPT_LONG, LOW_TO_MAX, OPT_OUT, Some([10.0, 1.0, 12.5, 50.0])),
        Row("gpt-6.2-sol", GPT_LONG, LOW_TO_MAX, OPT_OUT, Some([2.0, 0.1, 2.5, 10.0])),
        Row("gpt-6.1-sol", GPT_LONG, LOW_TO_MAX, OPT_OUT, Some([2.0, 0.1, 2.5, 10.0])),
        Row("gpt-6.1-terra", GPT_LONG, OFF_TO_MAX, OPT_OUT, Some([1.0, 0.05, 1.25, 5.0])),
        Row("gpt-6-sol", GPT_LONG, OFF_TO_MAX, OPT_OUT, Some([2.0, 0.2, 2.5, 10.0])),
        Row("gpt-6-luna", GPT_LONG, OFF_TO_MAX, OPT_OUT, Some([0.1, 0.01, 0.125, 0.5])),
        Row("gpt-5.6-sol", GPT_LONG, OFF_TO_MAX, OPT_OUT, Some([5.0, 0.5, 6.25, 30.0])),
        Row("gpt-5.6-terra", GPT_LONG, OFF_TO_MAX, OPT_OUT, Some([2.0, 0.2, 2.5, 12.0])),
        Row("gpt-5.6-luna", GPT_LONG, OFF_TO_MAX, OPT_OUT, Some([0.2, 0.02, 0.25, 1.2])),
        Row("gpt-5.5", GPT_LONG, OFF_TO_XHIGH, OPT_OUT, Some([5.0, 0.5, 5.0, 30.0])),
        Row("gpt-5.5-pro", GPT_LONG, MEDIUM_TO_XHIGH, OPT_OUT, Some([30.0, 30.0, 30.0, 180.0])),
        Row("gpt-5.4", GPT_LONG, OFF_TO_XHIGH, OPT_IN, Some([2.5, 0.25, 2.5, 15.0])),
        Row("gpt-5.4-pro", GPT_LONG, MEDIUM_TO_XHIGH, OPT_OUT, Some([30.0, 30.0, 30.0, 180.0])),
        Row("gpt-5.4-mini", GPT, OFF_TO_XHIGH, OPT_IN, Some([0.75, 0.075, 0.75, 4.5])),
        Row("gpt-5.4-nano", GPT, OFF_TO_XHIGH, OPT_IN, Some([0.2, 0.02, 0.2, 1.25])),
        Row("gpt-5.3-codex", GPT, OFF_TO_XHIGH, OPT_IN, Some([1.75, 0.175, 1.75, 14.0])),
        Row("gpt-5.2", GPT, OFF_TO_XHIGH, OPT_IN, Some([1.75, 0.175, 1.75, 14.0])),
        Row("gpt-5.2-pro", GPT, MEDIUM_TO_XHIGH, OPT_OUT, Some([21.0, 21.0, 21.0, 168.0])),
        Row("gpt-5.1", GPT, OFF_TO_HIGH, OPT_IN, Some([1.25, 0.125, 1.25, 10.0])),
        Row("gpt-4.1", size(1_047_576, 32_768), &[], PLAIN, Some([2.0, 0.5, 2.0, 8.0])),
        Row("gpt-4.1-mini", size(1_047_576, 32_768), &[], PLAIN, Some([0.4, 0.1, 0.4, 1.6])),
        Row("gpt-4o", size(128_000, 16_384), &[], PLAIN, Some([2.5, 1.25, 2.5, 10.0])),
        Row("gpt-4o-mini", size(128_000, 16_384), &[], PLAIN, Some([0.15, 0.075, 0.15, 0.6])),
    ] },
    Maker { vendor: "gemini", family: Some(""), rows: &[
        Row("gemini-4-neon", GEMINI_4, LOW_TO_XHIGH, PLAIN, Some([3.0, 0.15, 3.0, 15.0])),
        Row("gemini-4-hydrogen", GEMINI_4, LOW_TO_XHIGH, PLAIN, Some([1.5, 0.075, 1.5, 7.5])),
        Row("gemini-helium", GEMINI_4, &[Minimal, Low, Medium, High, XHigh], PLAIN, None),
        Row("gemini-4-carbon", GEMINI_4, LOW_TO_HIGH, PLAIN, Some([4.0, 0.2, 4.0, 20.0])),
        Row("gemini-4-argon", GEMINI_4, LOW_TO_HIGH, PLAIN, Some([4.0, 0.2, 4.0, 20.0])),
        Row("gemini-pro-latest", GEMINI, LOW_TO_HIGH, PLAIN, None),
        Row("gemini-flash-latest", GEMINI, LOW_TO_HIGH, PLAIN, None),
        Row("gemini-3.8-flash", GEMINI, LOW_TO_HIGH, PLAIN, Some([0.75, 0.075, 0.75, 3.75])),
        Row("gemini-3.7-flash", GEMINI, LOW_TO_HIGH, PLAIN, Some([0.75, 0.075, 0.75, 3.75])),
        Row("gemini-3.6-flash", GEMINI, MINIMAL_TO_HIGH, PLAIN, Some([0.75, 0.075, 0.75, 3.75])),
        Row("gemini-3.5-flash", GEMINI, MINIMAL_TO_HIGH, PLAIN, Some([1.5, 0.15, 1.5, 9.0])),
        Row("gemini-3.5-flash-lite", GEMINI, MINIMAL_TO_HIGH, PLAIN, Some([0.3, 0.03, 0.3, 2.5])),
        Row("gemini-3.1-pro-preview", GEMINI_PRO, LOW_TO_HIGH, PLAIN, Some([2.0, 0.2, 2.0, 12.0])),
        Row("gemini-3.1-flash-lite", GEMINI, MINIMAL_TO_HIGH, PLAIN, Some([0.25, 0.025, 0.25, 1.5])),
        Row("gemini-3-flash-preview", GEMINI, MINIMAL_TO_HIGH, PLAIN, Some([0.5, 0.05, 0.5, 3.0])),
        Row("gemini-2.5-pro", GEMINI_PRO, &[Minimal, Low, Medium, High, Max], GEMINI_BUDGET, Some([1.25, 0.125, 1.25, 10.0])),
        Row("gemini-2.5-flash", GEMINI, ALL_TO_HIGH, GEMINI_BUDGET, Some([0.3, 0.03, 0.3, 2.5])),
        Row("gemini-2.5-flash-lite", GEMINI, ALL_TO_HIGH, GEMINI_BUDGET, Some([0.1, 0.01, 0.1, 0.4])),
    ] },
    Maker { vendor: "xai", family: Some("grok-"), rows: &[
        Row("grok-4.7", window_of(500_000).dearer(200_000, 2.0, 2.0), LOW_TO_XHIGH, PLAIN, Some([2.0, 0.5, 2.0, 6.0])),
        Row("grok-4.3", window_of(1_000_000).dearer(200_000, 2.0, 2.0), OFF_TO_XHIGH, PLAIN, Some([1.25, 0.2, 1.25, 2.5])),
    ] },
    Maker { vendor: "deepseek", family: Some("deepseek-"), rows: &[
        Row("deepseek-flash", size(1_000_000, 393_216), &[Off, Low, High, Max], PLAIN, Some([0.3, 0.006, 0.3, 1.2])),
        Row("deepseek-v4-pro", size(1_000_000, 393_216).blind(), &[Off, High, Max], PLAIN, Some([1.32, 0.044, 1.32, 3.96])),
    ] },
    Maker { vendor: "mistral", family: None, rows: &[
        Row("mistral-large-latest", window_of(1_048_576), LOW_TO_HIGH, PLAIN, Some([0.7, 0.07, 0.7, 2.1])),
        Row("mistral-medium-latest", window_of(262_144), &[Off, High], PLAIN, Some([1.5, 0.15, 1.5, 7.5])),
        Row("mistral-small-latest", window_of(262_144), &[Off, High], PLAIN, Some([0.15, 0.015, 0.15, 0.6])),
    ] },
    Maker { vendor: "groq", family: None, rows: &[
        Row("openai/gpt-oss-120b", size(131_072, 65_536).blind(), LOW_TO_HIGH, PLAIN, Some([0.33, 0.165, 0.33, 0.71])),
        Row("qwen/qwen3.8-27b", size(131_072, 16_384), OFF_TO_HIGH, PLAIN, Some([0.8, 0.8, 0.8, 4.0])),
    ] },
    Maker { vendor: "cerebras", family: None, rows: &[
        Row("gpt-oss-120b", size(131_072, 32_768).blind(), LOW_TO_HIGH, PLAIN, Some([0.35, 0.35, 0.35, 0.75])),
        Row("qwen-3.8-27b", size(65_536, 32_768), OFF_TO_HIGH, PLAIN, Some([0.99, 0.99, 0.99, 1.49])),
    ] },
];
