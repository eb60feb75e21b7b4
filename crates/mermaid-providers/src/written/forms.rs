//! The ways in which families of models write a call.

use mermaid_core::{Arguments, ToolCall};
use serde_json::{Map, Value};

const OPENINGS: [&str; 3] = ["<tool_call>", "[TOOL_CALLS]", "<|python_tag|>"];
const CLOSING: &str = "</tool_call>";

/// What the end of a reply turns out to be.
#[derive(Debug)]
pub(super) enum Reading {
    /// Calls, with a tag that says so.
    Tagged(Vec<ToolCall>),
    /// JSON in the shape of calls.
    Bare(Vec<ToolCall>),
    /// A call that breaks off.
    Unfinished,
    /// A whole call whose JSON has this fault.
    Broken(String),
    /// Something else, or something more.
    Prose,
}

pub(super) fn read(text: &str) -> Reading {
    let (mut rest, mut calls, mut is_tagged) = (unfenced(text.trim()), Vec::new(), false);
    loop {
        rest = rest.trim_start_matches(|it: char| it.is_whitespace() || it == ';');
        if let Some(after) =
            OPENINGS.iter().chain([&CLOSING]).find_map(|tag| rest.strip_prefix(tag))
        {
            (rest, is_tagged) = (after, true);
            continue;
        }
        let outcome = match rest.strip_prefix("<function=") {
            _ if rest.is_empty() => break,
            Some(after) => {
                is_tagged = true;
                function(after, &mut calls)
            }
            None if rest.starts_with(['{', '[']) => json_calls(rest, &mut calls),
            None if is_tagged => named(rest, &mut calls),
            None => Err(Reading::Prose),
        };
        match outcome {
            Ok(after) => rest = after,
            Err(Reading::Unfinished) if text.trim_end().ends_with(CLOSING) => {
                return Reading::Broken("it ends too soon".into());
            }
            Err(Reading::Broken(_)) if !text.trim_end().ends_with(CLOSING) => {
                return Reading::Prose;
            }
            Err(Reading::Unfinished) if !is_tagged => return Reading::Prose,
            Err(reading) => return reading,
        }
    }
    match is_tagged {
        _ if calls.is_empty() => Reading::Prose,
        true => Reading::Tagged(calls),
        false => Reading::Bare(calls),
    }
}

/// The markup less whatever a model may add or drop when it repeats it.
pub(super) fn core(text: &str) -> &str {
    let text = unfenced(text.trim());
    let text = OPENINGS.iter().fold(text, |text, tag| text.trim_start_matches(tag));
    text.trim_end_matches(CLOSING).trim_matches(|it: char| it.is_whitespace() || "[]".contains(it))
}

fn unfenced(text: &str) -> &str {
    let inside = text.strip_prefix("```").and_then(|it| it.strip_suffix("```"));
    inside.map_or(text, |it| it.trim_start_matches("json").trim())
}

/// The rest of the text after the calls that were read.
type Rest<'a> = Result<&'a str, Reading>;

/// `{"name": …, "arguments": {…}}`, or a list of them: Hermes, Qwen, Llama, Mistral, SmolLM.
fn json_calls<'a>(text: &'a str, calls: &mut Vec<ToolCall>) -> Rest<'a> {
    let (value, rest) = json(text)?;
    for mut item in if let Value::Array(items) = value { items } else { vec![value] } {
        let name = item["name"].as_str().ok_or(Reading::Prose)?.to_owned();
        let field = ["arguments", "parameters"].into_iter().find(|field| item.get(field).is_some());
        // Without its arguments, a tool's description looks much like a call.
        if item.get("description").is_some() {
            return Err(Reading::Prose);
        }
        calls.push(call(&name, field.map(|field| item[field].take()).unwrap_or_default()));
    }
    Ok(rest)
}

/// `NAME><parameter=KEY>…</parameter></function>` as Qwen's coders write it, or with JSON as Llama does.
fn function<'a>(text: &'a str, calls: &mut Vec<ToolCall>) -> Rest<'a> {
    let (name, rest) = text.split_once('>').ok_or(Reading::Unfinished)?;
    let (arguments, rest) = match rest.trim_start().starts_with('{') {
        true => json(rest)?,
        false => pairs(rest, ["<parameter=", ">", "", "</parameter>"])?,
    };
    calls.push(call(name, arguments));
    rest.trim_start().strip_prefix("</function>").ok_or(Reading::Unfinished)
}

/// `NAME[ARGS]{…}` as Mistral writes it, or `NAME<arg_key>…</arg_key><arg_value>…</arg_value>` as GLM does.
fn named<'a>(text: &'a str, calls: &mut Vec<ToolCall>) -> Rest<'a> {
    let end = text.find(|it: char| !it.is_ascii_alphanumeric() && !"_-".contains(it));
    let (name, rest) = text.split_at(end.filter(|&end| end > 0).ok_or(Reading::Prose)?);
    let (arguments, rest) = match rest.trim_start().trim_start_matches("[ARGS]") {
        rest if rest.starts_with('{') => json(rest)?,
        rest if rest.starts_with("<arg_key>") || rest.starts_with(CLOSING) => {
            pairs(rest, ["<arg_key>", "</arg_key>", "<arg_value>", "</arg_value>"])?
        }
        _ => return Err(Reading::Prose),
    };
    calls.push(call(name, arguments));
    Ok(rest)
}

/// Every value is text, which the loop turns into the type that the tool takes.
fn pairs<'a>(mut rest: &'a str, tags: [&str; 4]) -> Result<(Value, &'a str), Reading> {
    let ([key_start, key_end, value_start, value_end], mut arguments) = (tags, Map::new());
    while let Some(pair) = rest.trim_start().strip_prefix(key_start) {
        let (key, pair) = pair.split_once(key_end).ok_or(Reading::Unfinished)?;
        let (_, pair) = pair.split_once(value_start).ok_or(Reading::Unfinished)?;
        let (value, after) = pair.split_once(value_end).ok_or(Reading::Unfinished)?;
        let value =
            value.strip_prefix('\n').map_or(value, |it| it.strip_suffix('\n').unwrap_or(it));
        arguments.insert(key.trim().into(), value.into());
        rest = after;
    }
    Ok((arguments.into(), rest))
}

fn json(text: &str) -> Result<(Value, &str), Reading> {
    let mut values = serde_json::Deserializer::from_str(text).into_iter();
    match values.next() {
        Some(Ok(value)) => Ok((value, &text[values.byte_offset()..])),
        Some(Err(fault)) if !fault.is_eof() => Err(Reading::Broken(fault.to_string())),
        _ => Err(Reading::Unfinished),
    }
}

fn call(name: &str, arguments: Value) -> ToolCall {
    ToolCall { id: String::new(), name: name.trim().into(), arguments: Arguments::from(arguments) }
}
