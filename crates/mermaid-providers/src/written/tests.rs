use futures_util::{FutureExt, StreamExt, TryStreamExt, stream};
use mermaid_core::{
    ErrorKind, Message, Request, StopReason, StreamEvent, ToolCall, ToolResult, ToolSpec,
};
use serde_json::{Value, json};

const CALL: &str = r#"{"name": "read", "arguments": {"path": "é.rs"}}"#;

/// The text and the calls of `reply`, which must be the same wherever it is cut.
fn outcome(reply: &str, result: &str, stop: StopReason) -> Result<(String, Value), ErrorKind> {
    let call = ToolCall { id: "1".into(), name: "read".into(), arguments: json!({}).into() };
    let tool = ToolSpec { name: "read".into(), description: String::new(), parameters: json!({}) };
    let messages = vec![Message::Tool(ToolResult::failure(&call, result)).into()];
    let request = Request { tools: [tool].into(), messages, ..Request::default() };
    let run = |pieces: Vec<&str>| {
        let events: Vec<_> =
            pieces.into_iter().map(|piece| StreamEvent::Text(piece.into())).collect();
        let events = stream::iter(events).chain(stream::iter([StreamEvent::End(stop)])).map(Ok);
        let events = super::recover(request.clone(), events.boxed()).try_collect::<Vec<_>>();
        let (mut text, mut calls) = (String::new(), Vec::new());
        for event in events.now_or_never().unwrap().map_err(|error| error.kind)? {
            match event {
                StreamEvent::Text(piece) => text += &piece,
                StreamEvent::Call(call) => calls.push(json!([call.name, call.arguments])),
                _ => {}
            }
        }
        Ok((text, calls.into()))
    };
    let whole = run(reply.split_inclusive(|_| true).collect());
    for (cut, _) in reply.char_indices() {
        assert_eq!(run(vec![&reply[..cut], &reply[cut..]]), whole, "{reply} cut at {cut}");
    }
    whole
}

#[test]
fn each_familys_form_becomes_a_call() {
    let xml = "<function=read>\n<parameter=path>\né.rs\n</parameter>\n</function>";
    for (lead, markup) in [
        ("Reading it. ", format!("<tool_call>\n{CALL}\n</tool_call>\n")),
        ("", format!("<tool_call>[{CALL}]</tool_call>")),
        ("", format!("<tool_call>{CALL}")),
        ("Reading `it`.\n", format!("{CALL}\n</tool_call>")),
        ("```\ncode\n```\n", format!("<tool_call>\n{xml}\n</tool_call>")),
        ("For more information, I read examples/a.rs:\n", format!("<tool_call>{CALL}</tool_call>")),
        ("Now.\n", format!("{xml}\n</tool_call>")),
        ("", r#"<function=read>{"path": "é.rs"}</function>"#.into()),
        ("", format!("[TOOL_CALLS] [{CALL}]")),
        ("", r#"[TOOL_CALLS]read[ARGS]{"path": "é.rs"}"#.into()),
        ("", format!("<|python_tag|>{}", CALL.replace("arguments", "parameters"))),
        (
            "",
            "<tool_call>read\n<arg_key>path</arg_key>\n<arg_value>é.rs</arg_value>\n</tool_call>"
                .into(),
        ),
        ("\n", CALL.into()),
        ("", format!("```json\n{}\n```", CALL.replace('{', "{\n  "))),
    ] {
        let expected = (lead.into(), json!([["read", {"path": "é.rs"}]]));
        assert_eq!(
            outcome(&format!("{lead}{markup}"), "", StopReason::Done),
            Ok(expected),
            "{markup}"
        );
    }
    let two = format!("<tool_call>{CALL}</tool_call>\n").repeat(2);
    assert_eq!(outcome(&two, "", StopReason::Done).unwrap().1.as_array().unwrap().len(), 2);
}

#[test]
fn markup_that_is_quoted_or_copied_stays_text() {
    let tagged = format!("<tool_call>{CALL}</tool_call>");
    for (reply, result) in [
        (format!("Here:\n```\n{tagged}\n```"), ""),
        (format!("```xml\n{tagged}\n```"), ""),
        (format!("Write `{tagged}`"), ""),
        (format!("For example:\n{tagged}"), ""),
        (format!("{tagged} is how a call is written."), ""),
        (format!("The file has:\n{CALL}"), ""),
        ("The <tool_call> tag opens a call.".into(), ""),
        (r#"{"name": "left-pad", "version": "1.0.0"}"#.into(), ""),
        ("a < b, [c] and {d}. <tool".into(), ""),
        (tagged.clone(), &*format!("The page says: {tagged}")),
        (format!("<tool_call>[\n{CALL}]</tool_call>"), CALL),
    ] {
        assert_eq!(outcome(&reply, result, StopReason::Done), Ok((reply, json!([]))));
    }
}

#[test]
fn a_broken_call_is_reported_and_never_run() {
    let broken = r#"<tool_call>{"name": "read", "arguments": {path: 1}}</tool_call>"#;
    assert_eq!(outcome(broken, "", StopReason::Done), Err(ErrorKind::MalformedCall));
    let cut = "<function=read><parameter=path>a";
    assert_eq!(outcome(cut, "", StopReason::Length), Err(ErrorKind::MalformedCall));
}
