//! What comes out of a response body, however it is cut.

use mermaid_core::{Arguments, ErrorKind, StopReason, Usage};
use mermaid_providers::Compat;
use serde_json::{Value, json};

use crate::{Outcome, call, events, gather};

pub(crate) async fn decode(compat: Compat, body: impl AsRef<[u8]>) -> Outcome {
    let body = body.as_ref();
    let whole = gather(compat.decode(vec![body.into()])).await;
    let bytewise = gather(compat.decode(body.chunks(1).map(Vec::from).collect())).await;
    assert_eq!((&whole.reply, &whole.end), (&bytewise.reply, &bytewise.end));
    whole
}

async fn chat(deltas: impl IntoIterator<Item = Value>, finish: &str) -> Outcome {
    let chunks = deltas.into_iter().map(|delta| json!({"choices": [{"delta": delta}]}));
    let last = json!({"choices": [{"finish_reason": finish}]});
    decode(Compat::OpenAi, events(chunks.chain([last]))).await
}

fn fragment(index: Option<u32>, id: &str, name: &str, arguments: &str) -> Value {
    json!({"tool_calls": [{"index": index, "id": id, "function": {"name": name, "arguments": arguments}}]})
}

#[tokio::test]
async fn only_a_leading_think_block_is_reasoning() {
    for (said, reasoning, text) in [
        ("\n<think>a < b 日</think>\n\nYes.", "a < b 日", "Yes."),
        ("Use <think>x</think> tags.", "", "Use <think>x</think> tags."),
        ("<think>a</think>b<think>c</think>", "a", "b<think>c</think>"),
        ("<think> opens a block.", " opens a block.", "<think> opens a block."),
        (" <thin", "", " <thin"),
        ("<thing>", "", "<thing>"),
    ] {
        let chars: Vec<_> = said.chars().collect();
        for size in [1, 3, 100] {
            let deltas = chars.chunks(size).map(|it| json!({"content": String::from_iter(it)}));
            let reply = chat(deltas, "stop").await.reply;
            assert_eq!((&*reply.reasoning, &*reply.text), (reasoning, text));
        }
    }
    let cut_off = chat([json!({"content": "<think>so</thi"})], "length").await.reply;
    assert_eq!((&*cut_off.reasoning, &*cut_off.text), ("so</thi", ""));
}

#[tokio::test]
async fn a_tag_after_a_long_gap_is_text_whether_or_not_it_comes_with_the_gap() {
    let (gap, rest) = (" ".repeat(70), "<think>a</think>b");
    let said = gap.clone() + rest;
    for pieces in [vec![&*said], vec![&gap, rest]] {
        let reply = chat(pieces.iter().map(|it| json!({"content": it})), "stop").await.reply;
        assert_eq!((&*reply.reasoning, &reply.text), ("", &said));
    }
}

#[tokio::test]
async fn reasoning_is_shown_once_and_kept_under_its_own_name() {
    let detail = |text| json!([{"type": "reasoning.text", "index": 0, "text": text}]);
    let signature = json!([{"type": "reasoning.text", "index": 0, "signature": "s"}]);
    let thought = |text| json!({"content": [{"type": "thinking", "thinking": [{"text": text}]}]});
    for (deltas, native) in [
        (
            vec![json!({"reasoning_content": "ab", "reasoning": "ab"})],
            json!({"reasoning_content": "ab"}),
        ),
        (vec![json!({"reasoning_content": "", "reasoning": "ab"})], json!({"reasoning": "ab"})),
        (vec![thought("a"), thought("b")], json!({"thinking": "ab"})),
        (
            vec![
                json!({"reasoning": "a", "reasoning_details": detail("a")}),
                json!({"reasoning": "b", "reasoning_details": detail("b")}),
                json!({"reasoning_details": signature}),
            ],
            json!({"reasoning_details": [{"type": "reasoning.text", "index": 0, "text": "ab", "signature": "s"}]}),
        ),
    ] {
        let reply = chat(deltas, "stop").await.reply;
        assert_eq!((&*reply.reasoning, reply.native), ("ab", Some(native)));
    }
}

#[tokio::test]
async fn each_call_comes_once_whatever_its_index_and_id() {
    let (one, two) = (r#"{"p":"日"}"#, r#"{"p":2}"#);
    let (head, tail) = one.split_at(5);
    let f = fragment;
    for (ids, fragments) in [
        (
            ["a", "b"],
            vec![f(Some(1), "a", "t", head), f(Some(2), "b", "t", two), f(Some(1), "", "", tail)],
        ),
        (["a", "b"], vec![f(None, "a", "t", head), f(None, "", "", tail), f(None, "b", "t", two)]),
        (
            ["a", "b"],
            vec![f(Some(0), "a", "t", one), f(Some(0), "b", "t", ""), f(Some(0), "", "", two)],
        ),
        (
            ["a", "b"],
            vec![f(Some(0), "a", "t", head), f(Some(0), "a", "t", tail), f(Some(1), "b", "t", two)],
        ),
        (
            ["a", "b"],
            vec![f(Some(0), "a", "t", one), f(Some(0), "a", "t", one), f(Some(1), "b", "t", two)],
        ),
        (
            ["a", "b"],
            vec![f(Some(0), "a", "t", "{}"), f(Some(0), "", "", one), f(Some(1), "b", "t", two)],
        ),
        (["a", ""], vec![f(Some(0), "a", "t", one), f(Some(1), "a", "t", two)]),
        (["a", ""], vec![f(Some(0), "a", "t", one), f(Some(0), "a", "t", two)]),
        (["", ""], vec![f(None, "", "t", one), f(None, "", "t", ""), f(None, "", "", two)]),
    ] {
        let expected = [call(ids[0], "t", one.into()), call(ids[1], "t", two.into())];
        assert_eq!(chat(fragments.clone(), "stop").await.reply.calls, expected, "{fragments:?}");
    }
}

#[tokio::test]
async fn arguments_that_were_cut_off_are_malformed() {
    for (arguments, finish) in [(r#"{"p":"#, "tool_calls"), (r#"{"p":"#, "length"), ("", "length")]
    {
        let calls = chat([fragment(Some(0), "a", "t", arguments)], finish).await.reply.calls;
        assert_eq!(calls[0].arguments, Arguments::Malformed(arguments.into()));
    }
}

#[tokio::test]
async fn a_refusal_is_not_an_answer() {
    assert_eq!(chat([json!({"refusal": "No."})], "stop").await.end, Ok(StopReason::Refusal));
    assert_eq!(chat([], "content_filter").await.end, Ok(StopReason::Refusal));
}

#[tokio::test]
async fn odd_framing_is_read() {
    let body = b"\xef\xbb\xbf: hello\r\n\r\ndata:{\"choices\":[{\"delta\":{\"content\":\"a\xffb\"}}]}\r\n\r\ndata: [DONE]";
    let outcome = decode(Compat::OpenAi, body).await;
    assert_eq!((&*outcome.reply.text, outcome.end), ("a\u{fffd}b", Ok(StopReason::Done)));

    let unstreamed = json!({"choices": [{"message": {"content": "a"}, "finish_reason": "stop"}]});
    let outcome = decode(Compat::OpenAi, format!("\n{unstreamed:#}")).await;
    assert_eq!((&*outcome.reply.text, outcome.end), ("a", Ok(StopReason::Done)));
}

#[tokio::test]
async fn usage_counts_cache_reasoning_and_cost() {
    let counts = json!({
        "prompt_tokens": 10, "prompt_cache_hit_tokens": 4, "completion_tokens": 2, "total_tokens": 17, "cost": 0.5,
    });
    let body = events([json!({"choices": [{"finish_reason": "stop"}]}), json!({"usage": counts})]);
    let usage = Usage {
        input_tokens: 10,
        cached_tokens: 4,
        cache_write_tokens: 0,
        output_tokens: 7,
        cost_usd: Some(0.5),
    };
    assert_eq!(decode(Compat::OpenAi, body).await.reply.usage, Some(usage));
}

#[tokio::test]
async fn a_broken_reply_is_never_a_finished_one() {
    let text = json!({"choices": [{"delta": {"content": "a"}}]});
    let stop = json!({"choices": [{"finish_reason": "stop"}]});
    for (compat, body, words) in [
        (Compat::OpenAi, String::new(), "ended early"),
        (Compat::OpenAi, events([text.clone()]), "ended early"),
        (Compat::OpenAi, events([text, stop, json!({"error": {"message": "oops"}})]), "oops"),
        (Compat::OpenAi, events([json!({"choices": [{"finish_reason": "error"}]})]), "broke off"),
        (Compat::OpenAi, json!({"object": "error", "message": "oops"}).to_string(), "oops"),
        (Compat::OpenAi, "data: {\"choi".into(), "not a reply"),
        (Compat::OpenAi, "\n<!DOCTYPE html>\n<p>Sign in".into(), "web page"),
        (Compat::Ollama, "<html>".into(), "web page"),
        (Compat::Ollama, "{\"message\":{\"content\":\"a\"}}\n".into(), "ended early"),
        (
            Compat::Ollama,
            "{\"message\":{\"content\":\"a\"}}\n{\"error\":\"oops\"}\n".into(),
            "oops",
        ),
    ] {
        let error = decode(compat, &body).await.end.unwrap_err();
        assert!(
            error.kind == ErrorKind::Server && error.message.contains(words),
            "{body}: {error:?}"
        );
    }
}
