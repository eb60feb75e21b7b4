//! Each agent's JSON lines, in common terms.

use serde_json::Value;

#[derive(Debug, PartialEq)]
pub(super) enum Event {
    Request,
    /// More of a reply's text or reasoning.
    Delta(String),
    Reply {
        text: String,
        calls: Vec<String>,
    },
    /// `input` counts the whole prompt, cached or not.
    Usage {
        input: u64,
        output: u64,
    },
    Result {
        ok: bool,
        text: String,
    },
    /// Anything else that a reader of the transcript should see.
    Note(String),
}

pub(super) fn mermaid(line: &Value) -> Vec<Event> {
    vec![match line["type"].as_str().unwrap_or_default() {
        "requested" => Event::Request,
        "text" | "reasoning" => Event::Delta(text(&line["delta"])),
        "replied" => Event::Reply { text: text(&line["text"]), calls: calls(&line["calls"]) },
        "usage" => Event::Usage {
            input: count(&line["input_tokens"]),
            output: count(&line["output_tokens"]),
        },
        "tool_finished" => {
            let result = &line["result"];
            Event::Result { ok: result["ok"] == true, text: texts(&result["parts"]) }
        }
        "turn_ended" if line["status"] == "done" => return vec![],
        "turn_started" | "model_ready" | "prompted" | "tool_started" | "tool_output" => {
            return vec![];
        }
        _ => Event::Note(line.to_string()),
    }]
}

pub(super) fn pi(line: &Value) -> Vec<Event> {
    let message = &line["message"];
    match line["type"].as_str().unwrap_or_default() {
        "turn_start" => vec![Event::Request],
        "message_update" => vec![Event::Delta(text(&line["assistantMessageEvent"]["delta"]))],
        "message_end" if message["role"] == "assistant" => {
            let (usage, content) = (&message["usage"], &message["content"]);
            let input = ["input", "cacheRead", "cacheWrite"].map(|it| count(&usage[it]));
            let mut events = vec![
                Event::Usage { input: input.iter().sum(), output: count(&usage["output"]) },
                Event::Reply { text: texts(content), calls: calls(content) },
            ];
            events.extend(message["errorMessage"].as_str().map(|it| Event::Note(it.into())));
            events
        }
        "tool_execution_end" => {
            let text = texts(&line["result"]["content"]);
            vec![Event::Result { ok: line["isError"] == false, text }]
        }
        other if other.contains("compaction") || other.contains("retry") => {
            vec![Event::Note(line.to_string())]
        }
        _ => vec![],
    }
}

fn text(value: &Value) -> String {
    value.as_str().unwrap_or_default().into()
}

fn count(value: &Value) -> u64 {
    value.as_u64().unwrap_or_default()
}

fn texts(parts: &Value) -> String {
    parts.as_array().into_iter().flatten().map(|part| text(&part["text"])).collect()
}

fn calls(parts: &Value) -> Vec<String> {
    let calls = parts.as_array().into_iter().flatten().filter(|part| part["name"].is_string());
    calls.map(|call| format!("{} {}", text(&call["name"]), call["arguments"])).collect()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::{mermaid, pi};

    #[test]
    fn the_same_step_reads_the_same_from_either_agent() {
        let call = json!({"id": "1", "name": "read", "arguments": {"path": "a"}});
        let ours = [
            json!({"type": "requested"}),
            json!({"type": "usage", "input_tokens": 15, "cached_tokens": 5, "output_tokens": 2}),
            json!({"type": "replied", "text": "Hi", "calls": [call]}),
            json!({"type": "tool_finished", "result": {"ok": false, "parts": [{"text": "No"}]}}),
        ];
        let usage = json!({"input": 10, "cacheRead": 5, "output": 2});
        let reply = json!({"role": "assistant", "content": [{"text": "Hi"}, call], "usage": usage});
        let result = json!({"content": [{"text": "No"}]});
        let theirs = [
            json!({"type": "turn_start"}),
            json!({"type": "message_end", "message": reply}),
            json!({"type": "tool_execution_end", "result": result, "isError": true}),
        ];
        let ours: Vec<_> = ours.iter().flat_map(mermaid).collect();
        assert_eq!(ours.len(), 4);
        assert_eq!(ours, theirs.iter().flat_map(pi).collect::<Vec<_>>());
    }
}
