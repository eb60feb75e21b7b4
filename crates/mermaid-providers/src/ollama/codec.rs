//! Requests for a reply, and the lines that answer them.

use mermaid_core::{ReasoningLevel, Request, StopReason, StreamEvent, Usage};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::cloud;
use crate::chat::{Function, declarations};
use crate::events::Events;
use crate::fault::{Fault, Report};
use crate::framing::parse;
use crate::history::{self, Content, Said, ToolImages, Turn};
use crate::protocol::{Decoder, Target};
use crate::tools::Declaration;

pub(super) fn encode(target: &Target, request: &Request) -> serde_json::Result<Vec<u8>> {
    let turns = history::adapt(&request.messages, target, ToolImages::InResult);
    let system = Message { role: "system", content: &request.system, ..Message::default() };
    let system = Some(system).filter(|it| !it.content.is_empty());
    let is_loaded_here = !cloud::runs_there(target.api, &target.id.name);
    serde_json::to_vec(&Body {
        model: cloud::sent_name(target.api, &target.id.name),
        stream: true,
        truncate: false,
        shift: false,
        think: target.reasoning(request).map(|level| think(level, &target.info.reasoning)),
        format: target.schema(),
        options: Options {
            num_ctx: is_loaded_here.then_some(target.info.context_window),
            num_gpu: target.api.endpoint.ollama.num_gpu.filter(|_| is_loaded_here),
            num_predict: request.max_tokens,
            temperature: request.temperature,
            repeat_penalty: target.steering.map(|_| 1.0),
        },
        tools: declarations(target, request),
        messages: system.into_iter().chain(turns.iter().map(|it| message(it, target))).collect(),
    })
}

fn think(level: ReasoningLevel, levels: &[ReasoningLevel]) -> Value {
    let is_graded = levels.iter().filter(|&&it| it != ReasoningLevel::None).count() > 1;
    match level {
        ReasoningLevel::None => false.into(),
        _ if is_graded => level.name().into(),
        _ => true.into(),
    }
}

fn message<'a>(turn: &'a Turn, target: &Target) -> Message<'a> {
    let with = |role, content: &'a Content| Message {
        role,
        content: &content.text,
        images: content.images.iter().map(|image| &*image.base64).collect(),
        ..Message::default()
    };
    match turn {
        Turn::User(content) => with("user", content),
        Turn::Result(call, content) => {
            Message { tool_name: call.name, tool_call_id: &call.id, ..with("tool", content) }
        }
        Turn::Assistant(Said { text, calls, own }) => {
            let can_think = !target.info.reasoning.is_empty();
            let calls = calls.iter().enumerate().map(|(index, call)| Function {
                id: Some(&call.id),
                function: Invocation { index, name: call.name, arguments: &call.arguments },
            });
            Message {
                role: "assistant",
                content: text,
                thinking: own.filter(|_| can_think).map_or("", |reply| &reply.reasoning),
                tool_calls: calls.collect(),
                ..Message::default()
            }
        }
    }
}

#[derive(Serialize)]
struct Body<'a> {
    model: &'a str,
    stream: bool,
    /// Left on, this and `shift` drop the oldest messages without a word.
    truncate: bool,
    shift: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    think: Option<Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    format: Option<&'a Value>,
    options: Options,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    tools: Vec<Function<'a, Declaration<'a>>>,
    messages: Vec<Message<'a>>,
}

#[derive(Serialize)]
struct Options {
    #[serde(skip_serializing_if = "Option::is_none")]
    num_ctx: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    num_gpu: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    num_predict: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    temperature: Option<f64>,
    /// The default pushes a model away from the very text that it is asked to copy.
    #[serde(skip_serializing_if = "Option::is_none")]
    repeat_penalty: Option<f64>,
}

#[derive(Default, Serialize)]
struct Message<'a> {
    role: &'static str,
    content: &'a str,
    #[serde(skip_serializing_if = "str::is_empty")]
    thinking: &'a str,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    images: Vec<&'a str>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    tool_calls: Vec<Function<'a, Invocation<'a>>>,
    #[serde(skip_serializing_if = "str::is_empty")]
    tool_name: &'a str,
    #[serde(skip_serializing_if = "str::is_empty")]
    tool_call_id: &'a str,
}

#[derive(Serialize)]
struct Invocation<'a> {
    index: usize,
    name: &'a str,
    arguments: &'a Map<String, Value>,
}

pub(super) struct Reader;

#[derive(Default, Deserialize)]
#[serde(default)]
struct Line {
    error: Option<Value>,
    message: Delta,
    done: bool,
    done_reason: String,
    prompt_eval_count: Option<u64>,
    prompt_eval_cached_count: u64,
    eval_count: u64,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Delta {
    content: String,
    thinking: String,
    tool_calls: Option<Vec<Value>>,
}

impl Decoder for Reader {
    fn frame(&mut self, frame: &str, events: &mut Events) -> Result<(), Fault> {
        let line: Line = parse(frame)?;
        if let Some(error) = &line.error {
            return Err(Report::in_stream(error).into());
        }
        events.reasoning(&line.message.thinking);
        events.text(&line.message.content);
        for call in line.message.tool_calls.iter().flatten() {
            events.whole_call(
                &call["id"],
                &call["function"]["name"],
                &call["function"]["arguments"],
            );
        }
        if !line.done {
            return Ok(());
        }
        if let Some(input_tokens) = line.prompt_eval_count {
            events.push(StreamEvent::Usage(Usage {
                input_tokens,
                cached_tokens: line.prompt_eval_cached_count.min(input_tokens),
                output_tokens: line.eval_count,
                ..Usage::default()
            }));
        }
        events.close(if line.done_reason == "length" {
            StopReason::Length
        } else {
            StopReason::Done
        });
        Ok(())
    }
}
