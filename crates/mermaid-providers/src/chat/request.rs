//! The body of a request, which borrows the conversation.

use mermaid_core::{Image, ReasoningLevel, Request};
use serde::ser::Error;
use serde::{Serialize, Serializer};
use serde_json::{Map, Value, json};

use crate::history::{self, Call, Said, ToolImages, Turn};
use crate::protocol::Target;
use crate::tools::Declaration;
use crate::vendor::{Quirks, Switch};
use crate::{Compat, Endpoint};

pub(super) fn encode(target: &Target, request: &Request) -> serde_json::Result<Vec<u8>> {
    let endpoint = &target.api.endpoint;
    let quirks = endpoint.quirks();
    let turns = history::adapt(&request.messages, target, ToolImages::InUserMessage);
    let system = (!request.system.is_empty()).then(|| Message::new("system", &request.system));
    let limit = target.max_tokens(request);
    // OpenRouter caches other makers' models unasked.
    let must_ask_for_cache =
        endpoint.compat == Compat::OpenRouter && target.id.name.contains("anthropic/");
    let wants_completion_limit = quirks.completion_limit && endpoint.is_at_vendor();
    serde_json::to_vec(&Body {
        model: &target.id.name,
        stream: true,
        stream_options: (!quirks.usage_unasked).then(|| json!({"include_usage": true})),
        temperature: target.temperature(request),
        cache_control: must_ask_for_cache.then(|| json!({"type": "ephemeral"})),
        max_tokens: limit.filter(|_| !wants_completion_limit),
        max_completion_tokens: limit.filter(|_| wants_completion_limit),
        reasoning: target.reasoning(request).and_then(|level| reasoning(endpoint, level)),
        response_format: target.schema().filter(|_| !endpoint.is_hosted()).map(|schema| {
            json!({"type": "json_schema", "json_schema": {"name": "action", "schema": schema}})
        }),
        tools: declarations(target, request),
        messages: system.into_iter().chain(turns.iter().map(|it| message(it, quirks))).collect(),
    })
}

pub(crate) fn declarations<'a>(
    target: &Target,
    request: &'a Request,
) -> Vec<Function<'a, Declaration<'a>>> {
    target.tools(request).map(|function| Function { id: None, function }).collect()
}

fn reasoning(endpoint: &Endpoint, level: ReasoningLevel) -> Option<Value> {
    let on = level != ReasoningLevel::None;
    Some(match endpoint.compat {
        Compat::OpenAiEffort => json!({"reasoning_effort": level}),
        Compat::OpenRouter => json!({"reasoning": {"effort": level}}),
        _ => match endpoint.quirks().switch? {
            Switch::EnableThinking => json!({"enable_thinking": on}),
            Switch::ReasoningEnabled => json!({"reasoning": {"enabled": on}}),
            Switch::TemplateArgument => json!({"chat_template_kwargs": {"enable_thinking": on}}),
            Switch::ThinkingType if on => {
                json!({"thinking": {"type": "enabled"}, "reasoning_effort": level})
            }
            Switch::ThinkingType => json!({"thinking": {"type": "disabled"}}),
        },
    })
}

fn message<'a>(turn: &'a Turn, quirks: &Quirks) -> Message<'a> {
    match turn {
        Turn::User(content) => {
            let images =
                content.images.iter().map(|&url| Part::ImageUrl { image_url: Url { url } });
            Message::new("user", &content.text).opening_with(images.collect())
        }
        Turn::Result(call, content) => {
            Message { tool_call_id: Some(&call.id), ..Message::new("tool", &content.text) }
        }
        Turn::Assistant(Said { text, calls, own }) => {
            let native = |field| own.and_then(|reply| reply.native.as_ref()?.get(field));
            let native_text = |field| native(field).and_then(Value::as_str);
            let thinking = native_text("thinking")
                .map(|text| Part::Thinking { thinking: vec![Part::Text { text }] });
            Message {
                reasoning_content: native_text("reasoning_content")
                    .or(quirks.always_reasoning_content.then_some("")),
                reasoning: native_text("reasoning"),
                reasoning_details: native("reasoning_details"),
                tool_calls: calls.iter().map(call).collect(),
                ..Message::new("assistant", text).opening_with(Vec::from_iter(thinking))
            }
        }
    }
}

fn call<'a>(call: &'a Call) -> Function<'a, Invocation<'a>> {
    Function {
        id: Some(&call.id),
        function: Invocation { name: call.name, arguments: &call.arguments },
    }
}

#[derive(Serialize)]
struct Body<'a> {
    model: &'a str,
    stream: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    stream_options: Option<Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    temperature: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    cache_control: Option<Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    max_tokens: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    max_completion_tokens: Option<u32>,
    /// Local servers hold a reply to it. Hosted ones refuse it for the models that would need it.
    #[serde(skip_serializing_if = "Option::is_none")]
    response_format: Option<Value>,
    #[serde(flatten)]
    reasoning: Option<Value>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    tools: Vec<Function<'a, Declaration<'a>>>,
    messages: Vec<Message<'a>>,
}

#[derive(Serialize)]
struct Message<'a> {
    role: &'static str,
    content: Content<'a>,
    #[serde(skip_serializing_if = "Option::is_none")]
    reasoning_content: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    reasoning: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    reasoning_details: Option<&'a Value>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    tool_calls: Vec<Function<'a, Invocation<'a>>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    tool_call_id: Option<&'a str>,
}

impl<'a> Message<'a> {
    fn new(role: &'static str, text: &'a str) -> Self {
        Self {
            role,
            content: Content::Text(text),
            reasoning_content: None,
            reasoning: None,
            reasoning_details: None,
            tool_calls: Vec::new(),
            tool_call_id: None,
        }
    }

    /// Puts `parts` before the text. Without any it stays a string, which every server reads.
    fn opening_with(mut self, mut parts: Vec<Part<'a>>) -> Self {
        if let (Content::Text(text), false) = (&self.content, parts.is_empty()) {
            parts.extend((!text.trim().is_empty()).then_some(Part::Text { text }));
            self.content = Content::Parts(parts);
        }
        self
    }
}

#[derive(Serialize)]
#[serde(untagged)]
enum Content<'a> {
    Text(&'a str),
    Parts(Vec<Part<'a>>),
}

#[derive(Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum Part<'a> {
    Text { text: &'a str },
    ImageUrl { image_url: Url<'a> },
    Thinking { thinking: Vec<Part<'a>> },
}

#[derive(Serialize)]
struct Url<'a> {
    #[serde(serialize_with = "as_data_url")]
    url: &'a Image,
}

/// The wrapping of a tool's declaration, or of a call to it.
#[derive(Serialize)]
#[serde(tag = "type", rename = "function")]
pub(crate) struct Function<'a, T> {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub id: Option<&'a str>,
    pub function: T,
}

#[derive(Serialize)]
struct Invocation<'a> {
    name: &'a str,
    #[serde(serialize_with = "as_json_text")]
    arguments: &'a Map<String, Value>,
}

pub(crate) fn as_data_url<S: Serializer>(image: &Image, to: S) -> Result<S::Ok, S::Error> {
    to.collect_str(&format_args!("data:{};base64,{}", image.media_type, image.base64))
}

pub(crate) fn as_json_text<S: Serializer>(
    object: &Map<String, Value>,
    to: S,
) -> Result<S::Ok, S::Error> {
    to.serialize_str(&serde_json::to_string(object).map_err(S::Error::custom)?)
}
