//! What is sent, checked by a server as strict as any real one.

use mermaid_core::{
    Image, Message, ModelId, ModelInfo, Part, ReasoningLevel, Reply, Request, StopReason, ToolCall,
    ToolResult, ToolSpec,
};
use mermaid_providers::{Compat, Endpoint};
use mermaid_testkit::{Answer, ModelServer};
use serde_json::{Value, json};

use crate::{ALL, call, connect, endpoint, gather, request, say_hi, vendor};

const BOTH: [Compat; 2] = [Compat::OpenAi, Compat::Ollama];

/// The body that `endpoint` sends for `request`, which the server must accept.
pub(crate) async fn sent(server: &ModelServer, endpoint: &Endpoint, request: Request) -> Value {
    server.push([Answer::text("ok")]);
    let outcome = gather(endpoint.connect("m").unwrap().stream(request)).await;
    assert_eq!(outcome.end, Ok(StopReason::Done));
    server.chats().pop().unwrap()
}

pub(crate) fn server() -> ModelServer {
    ModelServer::serving::<Answer>(ModelInfo::new(4096), [])
}

fn reply(text: &str, calls: &[ToolCall]) -> Reply {
    Reply { text: text.into(), calls: calls.into(), ..Reply::new(ModelId::new("test", "m")) }
}

pub(crate) fn calling(calls: &[ToolCall]) -> Message {
    Message::Assistant(reply("", calls))
}

pub(crate) fn result(id: &str, parts: &[Part]) -> Message {
    Message::Tool(ToolResult {
        call_id: id.into(),
        name: "t".into(),
        ok: true,
        parts: parts.into(),
    })
}

pub(crate) fn text(text: &str) -> Part {
    Part::Text(text.into())
}

pub(crate) fn image() -> Part {
    Part::Image(Image { media_type: "image/png".into(), base64: "QUJD".into() })
}

pub(crate) fn tool() -> ToolSpec {
    ToolSpec { name: "t".into(), description: "d".into(), parameters: json!({"type": "object"}) }
}

#[tokio::test]
async fn a_reply_arrives_whole_in_every_protocol() {
    for compat in ALL {
        let answer = Answer::text("Looking at 日本.").with_reasoning("Let me see.");
        let answer = answer.and_call("a", json!({"z": 1, "b": "two"})).and_call("b", json!({}));
        let server = ModelServer::start([answer, Answer::text("and th").cut_off()]);
        let provider = connect(&server, compat);
        let outcome = say_hi(&provider).await;
        let Reply { text, reasoning, calls, usage, .. } = outcome.reply;
        let calls: Vec<_> =
            calls.iter().map(|it| json!([it.name, it.arguments]).to_string()).collect();
        assert_eq!((&*text, &*reasoning), ("Looking at 日本.", "Let me see."));
        assert_eq!(calls, [r#"["a",{"z":1,"b":"two"}]"#, r#"["b",{}]"#]);
        let cost = (compat == Compat::Ollama).then_some(0.0);
        assert_eq!(usage.map(|it| (it.output_tokens, it.cost_usd)), Some((10, cost)));
        assert_eq!(outcome.end, Ok(StopReason::Done));
        assert_eq!(say_hi(&provider).await.end, Ok(StopReason::Length));
    }
}

#[tokio::test]
async fn nothing_is_sent_that_was_not_set() {
    let server = server();
    let plain =
        Request { system: "S".into(), tools: [tool()].into(), ..request([Message::user("Hi")]) };
    let tools = json!([{"type": "function", "function": tool()}]);
    let messages = json!([{"role": "system", "content": "S"}, {"role": "user", "content": "Hi"}]);
    let [chat, ollama] = BOTH.map(|compat| endpoint(&server, compat));
    assert_eq!(
        sent(&server, &chat, plain.clone()).await,
        json!({"model": "m", "stream": true, "stream_options": {"include_usage": true}, "tools": tools, "messages": messages})
    );
    assert_eq!(
        sent(&server, &ollama, plain.clone()).await,
        json!({"model": "m", "stream": true, "truncate": false, "shift": false, "options": {"num_ctx": 4096}, "tools": tools, "messages": messages})
    );

    let tuned = Request { temperature: Some(0.5), max_tokens: Some(9), ..plain };
    let body = sent(&server, &chat, tuned.clone()).await;
    assert_eq!(json!([body["temperature"], body["max_tokens"]]), json!([0.5, 9]));
    let options = &sent(&server, &ollama, tuned).await["options"];
    assert_eq!(*options, json!({"num_ctx": 4096, "temperature": 0.5, "num_predict": 9}));
}

#[tokio::test]
async fn results_follow_their_calls_in_order() {
    let calls = [
        call("a", "t", json!({"n": 1})),
        call("a b", "no such", json!("{\"n\":")),
        call("c", "t", json!({})),
    ];
    let history = [
        Message::user("Go"),
        calling(&calls),
        result("a b", &[]),
        result("orphan", &[text("?")]),
        result("a", &[text("one")]),
        Message::user("Stop"),
    ];
    let server = server();
    let body = sent(&server, &endpoint(&server, Compat::OpenAi), request(history)).await;
    let wire = |id, name, arguments| json!({"type": "function", "id": id, "function": {"name": name, "arguments": arguments}});
    let calls = [
        wire("a", "t", r#"{"n":1}"#),
        wire("c00000001", "unknown_tool", "{}"),
        wire("c", "t", "{}"),
    ];
    let expected = json!([
        {"role": "user", "content": "Go"},
        {"role": "assistant", "content": "", "tool_calls": calls},
        {"role": "tool", "content": "one", "tool_call_id": "a"},
        {"role": "tool", "content": "(empty)", "tool_call_id": "c00000001"},
        {"role": "tool", "content": "This call did not finish.", "tool_call_id": "c"},
        {"role": "assistant", "content": "Understood."},
        {"role": "user", "content": "Stop"},
    ]);
    assert_eq!(body["messages"], expected);
}

#[tokio::test]
async fn any_history_is_accepted_and_each_request_extends_the_last() {
    let mut random = fastrand::Rng::with_seed(7);
    let calls = [call("a", "t", json!({})), call("", "t", json!("{"))];
    let steps = [
        vec![Message::user("Hi")],
        vec![Message::user(" ")],
        vec![Message::User { parts: vec![image()] }],
        vec![Message::Assistant(reply("", &[])), Message::user("Well?")],
        vec![
            Message::Assistant(reply("a", &[])),
            Message::Assistant(reply("b", &[])),
            Message::user("c"),
        ],
        vec![calling(&calls), result("", &[text("b")]), result("a", &[image()])],
        vec![calling(&calls)],
    ];
    for (compat, tools, vision) in [
        (Compat::OpenAi, true, true),
        (Compat::OpenAi, true, false),
        (Compat::Ollama, true, true),
        (Compat::Ollama, false, false),
        (Compat::Anthropic, true, true),
        (Compat::Gemini, true, true),
        (Compat::OpenAiResponses, true, true),
    ] {
        let server =
            ModelServer::serving::<Answer>(ModelInfo { tools, ..ModelInfo::new(4096) }, []);
        let mut endpoint = endpoint(&server, compat);
        endpoint.vision = Some(vision);
        let (mut history, mut before) = (Vec::new(), Vec::new());
        for _ in 0..30 {
            history.extend(random.choice(&steps).unwrap().clone());
            let body = sent(&server, &endpoint, request(history.clone())).await;
            let messages = crate::history(&body);
            assert_eq!(messages[..before.len()], before);
            before.clone_from(messages);
        }
    }
}

#[tokio::test]
async fn images_go_where_the_model_can_see_them() {
    let history = [
        Message::user("Look"),
        calling(&[call("a", "t", json!({}))]),
        result("a", &[text("shot"), image()]),
    ];
    let server = server();
    let last = async |compat, vision| {
        let mut endpoint = endpoint(&server, compat);
        endpoint.vision = Some(vision);
        let body = sent(&server, &endpoint, request(history.clone())).await;
        body["messages"].as_array().unwrap().last().unwrap().clone()
    };
    let moved = json!([
        {"type": "image_url", "image_url": {"url": "data:image/png;base64,QUJD"}},
        {"type": "text", "text": "These are the images from the tool results above."},
    ]);
    assert_eq!(last(Compat::OpenAi, true).await, json!({"role": "user", "content": moved}));
    assert_eq!(
        last(Compat::Ollama, true).await,
        json!({"role": "tool", "content": "shot", "images": ["QUJD"], "tool_name": "t", "tool_call_id": "a"})
    );
    for compat in BOTH {
        let blind = last(compat, false).await.to_string();
        assert!(blind.contains("cannot see images") && !blind.contains("QUJD"), "{blind}");
    }
}

#[tokio::test]
async fn reasoning_goes_back_only_to_the_model_that_wrote_it() {
    let server = server();
    let replayed = async |endpoint: &Endpoint, writer: &str, native: Value| {
        let reply =
            Reply { model: writer.parse().unwrap(), native: Some(native), ..reply("a", &[]) };
        let history = [Message::user("1"), Message::Assistant(reply), Message::user("2")];
        sent(&server, endpoint, request(history)).await["messages"][1].take()
    };
    let chat = endpoint(&server, Compat::OpenAi);
    for (field, value) in [
        ("reasoning", json!("r")),
        ("reasoning_content", json!("r")),
        ("reasoning_details", json!([{"data": "x"}])),
    ] {
        let own = replayed(&chat, "test/m", json!({field: value})).await;
        assert_eq!(own, json!({"role": "assistant", "content": "a", field: value}));
        let foreign = replayed(&chat, "other/m", json!({field: value})).await;
        assert_eq!(foreign, json!({"role": "assistant", "content": "a"}));
    }
    assert_eq!(
        replayed(&chat, "test/m", json!({"thinking": "r"})).await["content"],
        json!([{"type": "thinking", "thinking": [{"type": "text", "text": "r"}]}, {"type": "text", "text": "a"}])
    );
    let deepseek = replayed(&vendor("deepseek", &server), "other/m", json!({})).await;
    assert_eq!(deepseek["reasoning_content"], "");
}

#[tokio::test]
async fn a_reasoning_level_is_sent_in_each_vendors_way() {
    let thinker = ModelInfo { reasoning: vec![ReasoningLevel::High], ..ModelInfo::new(4096) };
    let server = ModelServer::serving::<Answer>(thinker, []);
    for (name, level, field, value) in [
        ("groq", "max", "reasoning_effort", json!("high")),
        ("xai", "none", "reasoning_effort", json!("low")),
        ("openrouter", "minimal", "reasoning", json!({"effort": "minimal"})),
        ("deepseek", "none", "thinking", json!({"type": "disabled"})),
        ("qwen", "low", "enable_thinking", json!(true)),
        ("vllm", "none", "chat_template_kwargs", json!({"enable_thinking": false})),
        ("nvidia", "high", "reasoning_effort", Value::Null),
        ("ollama", "minimal", "think", json!(true)),
        ("ollama", "none", "think", json!(false)),
    ] {
        let request = Request { reasoning: level.parse().ok(), ..request([Message::user("Hi")]) };
        assert_eq!(sent(&server, &vendor(name, &server), request).await[field], value, "{name}");
    }
}

#[tokio::test]
async fn mistral_gets_its_own_kind_of_id_and_no_unknown_field() {
    let server = server();
    let history = [Message::user("Go"), calling(&[call("call_1", "t", json!({}))])];
    let body = sent(&server, &vendor("mistral", &server), request(history)).await;
    assert_eq!(body["messages"][2]["tool_call_id"], "c00000000");
    assert_eq!(body.get("stream_options"), None);
}

#[tokio::test]
async fn a_model_without_tools_or_thinking_is_sent_neither() {
    let server =
        ModelServer::serving::<Answer>(ModelInfo { tools: false, ..ModelInfo::new(4096) }, []);
    let history = [
        Message::user("Go"),
        calling(&[call("a", "t", json!({"n": 1}))]),
        result("a", &[text("one")]),
    ];
    let request = Request { reasoning: Some(ReasoningLevel::High), ..request(history) };
    let body = sent(&server, &endpoint(&server, Compat::Ollama), request).await;
    assert_eq!((body.get("tools"), body.get("think")), (None, None));
    let retold = json!([
        {"role": "user", "content": "Go"},
        {"role": "assistant", "content": "[Called t with {\"n\":1}]"},
        {"role": "user", "content": "[t returned]\none"},
    ]);
    assert_eq!(body["messages"], retold);
}
