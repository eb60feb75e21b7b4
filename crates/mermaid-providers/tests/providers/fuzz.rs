//! Replies in every protocol, spoilt and cut at random.

use mermaid_core::{Reply, StopReason};
use mermaid_providers::Compat;
use mermaid_testkit::fuzz::{mutated, pieces, seeded};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::{Index, select};
use serde_json::{Value, json};

use crate::{ALL, events, gather};

const TOKENS: [&str; 12] =
    ["data: ", "event: x\n", ": ping\n", "\n\n", "[DONE]", "\"", "{", "}", "[", "null", "-1", "\0"];

/// A whole reply that says `text` and then calls `t` with `arguments`, both in these pieces.
fn frames(compat: Compat, text: &[&str], arguments: &[&str]) -> Vec<Value> {
    let each = |all: &[&str], frame: fn(&str) -> Value| all.iter().map(|it| frame(it)).collect();
    let whole = arguments.concat();
    let object: Value = serde_json::from_str(&whole).unwrap();
    let parts: Vec<Vec<Value>> = match compat {
        Compat::Ollama => vec![
            each(text, |it| json!({"message": {"content": it}})),
            vec![
                json!({"message": {"tool_calls": [{"function": {"name": "t", "arguments": object}}]}}),
                json!({"done": true, "prompt_eval_count": 9, "eval_count": 2}),
            ],
        ],
        Compat::Anthropic => vec![
            vec![
                json!({"type": "message_start", "message": {"usage": {"input_tokens": 9}}}),
                json!({"type": "content_block_start", "index": 0, "content_block": {"type": "text"}}),
            ],
            each(
                text,
                |it| json!({"type": "content_block_delta", "index": 0, "delta": {"text": it}}),
            ),
            vec![
                json!({"type": "content_block_start", "index": 1, "content_block": {"type": "tool_use", "name": "t"}}),
            ],
            each(
                arguments,
                |it| json!({"type": "content_block_delta", "index": 1, "delta": {"partial_json": it}}),
            ),
            vec![json!({"type": "message_delta", "delta": {"stop_reason": "tool_use"}})],
        ],
        Compat::Gemini => vec![
            each(text, |it| json!({"candidates": [{"content": {"parts": [{"text": it}]}}]})),
            vec![json!({"usageMetadata": {"promptTokenCount": 9}, "candidates": [{
                "content": {"parts": [{"functionCall": {"name": "t", "args": object}, "thoughtSignature": "s"}]},
                "finishReason": "STOP",
            }]})],
        ],
        Compat::OpenAiResponses => vec![
            each(text, |it| json!({"type": "response.output_text.delta", "delta": it})),
            vec![
                json!({"type": "response.output_item.done", "item": {"type": "function_call", "name": "t", "arguments": whole}}),
                json!({"type": "response.completed", "response": {"usage": {"input_tokens": 9}}}),
            ],
        ],
        _ => vec![
            each(text, |it| json!({"choices": [{"delta": {"content": it}}]})),
            vec![
                json!({"choices": [{"delta": {"tool_calls": [{"index": 0, "id": "a", "function": {"name": "t"}}]}}]}),
            ],
            each(
                arguments,
                |it| json!({"choices": [{"delta": {"tool_calls": [{"index": 0, "function": {"arguments": it}}]}}]}),
            ),
            vec![
                json!({"choices": [{"finish_reason": "tool_calls"}], "usage": {"prompt_tokens": 9}}),
            ],
        ],
    };
    parts.concat()
}

fn body(compat: Compat, frames: Vec<Value>) -> String {
    match compat {
        Compat::Ollama => frames.iter().map(|it| format!("{it}\n")).collect(),
        _ => events(frames),
    }
}

fn sample(compat: Compat) -> Vec<Value> {
    frames(compat, &["<think>Hm", "</think>日本", " 🐟"], &[r#"{"path":"#, r#""é"}"#])
}

/// The reply and its end, when the body comes in packets of `size` bytes.
fn read(compat: Compat, body: &[u8], size: usize) -> (Reply, Result<StopReason, String>) {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_time().build().unwrap();
    let outcome =
        runtime.block_on(gather(compat.decode(body.chunks(size).map(Vec::from).collect())));
    (outcome.reply, outcome.end.map_err(|error| error.message))
}

fn words() -> impl Strategy<Value = String> {
    let samples = ["<think>a < b</think>\n\nYes.", "Use <think>x</think> tags.", "fn a() {}{}\n"];
    mutated(samples, &["<think>", "</think>", "<", "{", "}", "\"", "data: ", "\0"])
}

/// Puts `other` in the place of one of the values in `value`, at any depth.
fn replace_within(value: &mut Value, path: &[Index], other: Value) {
    let mut inner: Vec<_> = match &mut *value {
        Value::Array(items) => items.iter_mut().collect(),
        Value::Object(fields) => fields.values_mut().collect(),
        _ => Vec::new(),
    };
    match path {
        [step, rest @ ..] if !inner.is_empty() => {
            replace_within(inner.swap_remove(step.index(inner.len())), rest, other);
        }
        _ => *value = other,
    }
}

proptest! {
    #![proptest_config(seeded(200))]

    #[test]
    fn what_a_model_says_arrives_whole_however_it_is_divided(
        compat in select(&ALL), text in words(), sizes in vec(1..40usize, 1..4), size in 1..99usize,
    ) {
        let arguments = json!({"content": text, "edits": [{}, {}]});
        let written = arguments.to_string();
        let divided = frames(compat, &pieces(&text, &sizes), &pieces(&written, &sizes));
        let (reply, end) = read(compat, body(compat, divided).as_bytes(), size);
        let whole = body(compat, frames(compat, &[&text], &[&written]));
        let (at_once, _) = read(compat, whole.as_bytes(), usize::MAX);
        prop_assert_eq!(end, Ok(StopReason::Done));
        prop_assert_eq!((&reply.reasoning, &reply.text), (&at_once.reasoning, &at_once.text));
        prop_assert_eq!(json!([reply.calls[0].arguments, reply.calls.len()]), json!([arguments, 1]));
        let bare = |text: &str| text.replace("<think>", "").replace("</think>", "").replace(char::is_whitespace, "");
        prop_assert_eq!(bare(&reply.reasoning) + &bare(&reply.text), bare(&text));
    }

    #[test]
    fn a_spoilt_body_reads_the_same_in_packets_of_any_size(
        (compat, body) in select(&ALL)
            .prop_flat_map(|it| (Just(it), mutated([body(it, sample(it))], &TOKENS))),
        bad_byte: Option<(Index, u8)>,
        size in 1..99usize,
    ) {
        let mut body = body.into_bytes();
        bad_byte.inspect(|(at, byte)| body.insert(at.index(body.len() + 1), *byte));
        prop_assert_eq!(read(compat, &body, size), read(compat, &body, usize::MAX));
    }

    #[test]
    fn a_body_that_is_cut_short_is_never_a_finished_reply(compat in select(&ALL), cut: Index) {
        let body = body(compat, sample(compat));
        let (reply, end) = read(compat, &body.as_bytes()[..cut.index(body.trim_end().len())], 7);
        prop_assert!(end.is_err() && "日本 🐟".starts_with(&reply.text), "{:?}", (reply, end));
    }

    #[test]
    fn a_field_of_the_wrong_type_loses_nothing_that_came_before_it(
        compat in select(&ALL),
        frame: Index,
        path in vec(any::<Index>(), 0..8),
        other in select(vec![
            json!(null), json!(true), json!(-1), json!(u64::MAX), json!(0.5), json!(""), json!("{"),
            json!([]), json!([1]), json!({}), json!({"text": 1}),
        ]),
    ) {
        let mut frames = sample(compat);
        let at = frame.index(frames.len());
        let (before, _) = read(compat, body(compat, frames[..at].into()).as_bytes(), 64);
        replace_within(&mut frames[at], &path, other);
        let (reply, _) = read(compat, body(compat, frames).as_bytes(), 64);
        prop_assert!(reply.text.starts_with(&before.text) && reply.reasoning.starts_with(&before.reasoning));
    }
}
