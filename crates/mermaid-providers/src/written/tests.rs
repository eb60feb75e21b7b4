use futures_util::{FutureExt, StreamExt, TryStreamExt, stream};
use mermaid_core::{
    ErrorKind, Message, Request, StopReason, StreamEvent, ToolCall, ToolResult, ToolSpec,
};
use mermaid_testkit::fuzz::{mutated, pieces, seeded};
use proptest::collection::vec;
use proptest::prelude::*;
use serde_json::{Value, json};

const CALL: &str = r#"{"name": "read", "arguments": {"path": "é.rs"}}"#;

/// The text and the calls of a reply in these `pieces`, after a tool gave this `result`.
fn read(pieces: &[&str], result: &str, stop: StopReason) -> Result<(String, Value), ErrorKind> {
    let call = ToolCall { id: "1".into(), name: "read".into(), arguments: json!({}).into() };
    let tool = ToolSpec { name: "read".into(), description: String::new(), parameters: json!({}) };
    let messages = vec![Message::Tool(ToolResult::failure(&call, result)).into()];
    let request = Request { tools: [tool].into(), messages, ..Request::default() };
    let events: Vec<_> = pieces.iter().map(|&piece| StreamEvent::Text(piece.into())).collect();
    let events = stream::iter(events).chain(stream::iter([StreamEvent::End(stop)])).map(Ok);
    let events = super::recover(request, events.boxed()).try_collect::<Vec<_>>();
    let (mut text, mut calls) = (String::new(), Vec::new());
    for event in events.now_or_never().unwrap().map_err(|error| error.kind)? {
        match event {
            StreamEvent::Text(piece) => text += &piece,
            StreamEvent::Call(call) => calls.push(json!([call.name, call.arguments])),
            _ => {}
        }
    }
    Ok((text, calls.into()))
}

/// The same for a `reply` that must read alike wherever it is cut.
fn outcome(reply: &str, result: &str, stop: StopReason) -> Result<(String, Value), ErrorKind> {
    let whole = read(&pieces(reply, &[1]), result, stop);
    for (cut, _) in reply.char_indices() {
        let halves = [&reply[..cut], &reply[cut..]];
        assert_eq!(read(&halves, result, stop), whole, "{reply} cut at {cut}");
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

/// Work in the square of the length would not end in hours.
#[test]
fn a_long_run_of_openings_is_read_in_one_pass() {
    for opening in ["[", "<tool_", "`", "{\n", "<tool_call>", "<function=a><parameter="] {
        let reply = opening.repeat(200_000 / opening.len());
        let (text, _) = read(&pieces(&reply, &[5]), "", StopReason::Done).unwrap();
        assert!(text == reply, "{opening}");
    }
}

fn replies() -> impl Strategy<Value = String> {
    let samples = [
        format!("Reading `it`.\n<tool_call>\n{CALL}\n</tool_call>"),
        format!("```json\n{CALL}\n```"),
        format!("```rust\nlet a = [1];\n```\n[TOOL_CALLS] [{CALL}]"),
        "<function=read>\n<parameter=path>\né.rs\n</parameter>\n</function>".into(),
        "<tool_call>read\n<arg_key>path</arg_key>\n<arg_value>a</arg_value>\n</tool_call>".into(),
        r#"[TOOL_CALLS]read[ARGS]{"path": "é.rs"}"#.into(),
        CALL.into(),
    ];
    mutated(samples, &["<tool_call>", "</tool_call>", "`", "```", "~~~", "{", "[", "<", "\""])
}

proptest! {
    #![proptest_config(seeded(1000))]

    #[test]
    fn no_text_is_lost_and_no_division_changes_a_call(
        reply in replies(), sizes in vec(1..20usize, 1..4), is_cut_off: bool,
    ) {
        let stop = if is_cut_off { StopReason::Length } else { StopReason::Done };
        let whole = read(&[&reply], "", stop);
        prop_assert_eq!(&read(&pieces(&reply, &sizes), "", stop), &whole);
        if let Ok((text, calls)) = whole {
            prop_assert!(reply.starts_with(&text));
            prop_assert_eq!(text == reply, calls == json!([]));
        }
    }

    #[test]
    fn whatever_is_copied_from_a_result_or_set_in_a_fence_never_runs(markup in replies()) {
        let as_text = |reply: &str| Ok((reply.to_owned(), json!([])));
        prop_assert_eq!(read(&[&markup], &markup, StopReason::Done), as_text(&markup));
        let fence = if markup.contains("~~~") { "`".repeat(300) } else { "~~~".into() };
        let quoted = format!("It says\n{fence}\n{markup}\n{fence}");
        prop_assert_eq!(read(&[&quoted], "", StopReason::Done), as_text(&quoted));
    }

    #[test]
    fn a_value_comes_through_a_call_unchanged(value in replies()) {
        let call = json!({"name": "read", "arguments": {"path": value}});
        let mut forms = vec![format!("<tool_call>{call}</tool_call>"), call.to_string()];
        if !value.contains("</parameter>") {
            forms.push(format!("<function=read><parameter=path>\n{value}\n</parameter></function>"));
        }
        for reply in forms {
            let expected = (String::new(), json!([["read", {"path": value}]]));
            prop_assert_eq!(read(&[&reply], "", StopReason::Done), Ok(expected));
        }
    }
}
