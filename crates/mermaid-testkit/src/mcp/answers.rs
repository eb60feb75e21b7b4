//! What the MCP server does about each message.

use serde_json::{Value, json};

use super::{Act, McpServer, State};

const PAGE: usize = 50;
const SUBSCRIPTION: &str = "io.modelcontextprotocol/subscriptionId";

pub(super) fn to(state: &mut State, message: Value) -> Vec<Act> {
    state.received.push(message.clone());
    let (Some(id), Some(method)) = (message.get("id"), message["method"].as_str()) else {
        return Vec::new();
    };
    let (params, is_stateless) = (&message["params"], state.behaviour.is_stateless);
    let refuse = |code: i32, why: &str| {
        vec![send(json!({"id": id, "error": {"code": code, "message": why}}))]
    };
    if is_stateless && params["_meta"]["io.modelcontextprotocol/protocolVersion"] != "2026-07-28" {
        return refuse(-32022, "Unsupported protocol version");
    }
    let capabilities = json!({"tools": {"listChanged": true}, "prompts": {}, "resources": {}});
    let mut acts = Vec::new();
    let mut result = match method {
        "initialize" => json!({
            "protocolVersion": "2025-06-18",
            "capabilities": capabilities,
            "serverInfo": {"name": "mock", "version": "1"},
        }),
        "server/discover" if is_stateless => json!({
            "supportedVersions": ["2026-07-28"], "capabilities": capabilities, "ttlMs": 0, "cacheScope": "private",
        }),
        "server/discover" => return vec![Act::Hang],
        "subscriptions/listen" => {
            state.subscription = Some(id.clone());
            let params =
                json!({"notifications": params["notifications"], "_meta": {SUBSCRIPTION: id}});
            return vec![notify("subscriptions/acknowledged", params), Act::Hang];
        }
        "tools/list" => {
            let start =
                params["cursor"].as_str().map_or(0, |it| it.parse().expect("our own cursor"));
            let tools = &state.behaviour.tools[start..];
            let next = (tools.len() > PAGE).then(|| (start + PAGE).to_string());
            json!({"tools": tools[..tools.len().min(PAGE)], "nextCursor": next})
        }
        "tools/call" => match call(state, params, &mut acts) {
            Some(result) => result,
            None => return acts,
        },
        "prompts/list" => json!({"prompts": [{
            "name": "greet",
            "description": "Say hello",
            "arguments": [{"name": "name", "required": true}, {"name": "mood"}],
        }]}),
        "prompts/get" => json!({"messages": [
            {"role": "user", "content": {"type": "text", "text": format!("Greet {}", params["arguments"])}},
        ]}),
        "resources/list" => json!({"resources": [{"uri": "note://a", "name": "a"}]}),
        "resources/read" if params["uri"] == "note://a" => {
            json!({"contents": [{"uri": "note://a", "text": "The note."}]})
        }
        _ => return refuse(-32601, "Not found"),
    };
    if is_stateless && result.get("resultType").is_none() {
        result["resultType"] = "complete".into();
    }
    acts.push(send(json!({"id": id, "result": result})));
    acts
}

fn call(state: &mut State, params: &Value, acts: &mut Vec<Act>) -> Option<Value> {
    let (name, arguments) = (params["name"].as_str().unwrap_or_default(), &params["arguments"]);
    match name {
        // A request that comes back with state has been through `reply` once.
        "reply" if params.get("requestState").is_none() => return Some(arguments.clone()),
        "flood" => {
            return Some(json!({"content": [{"type": "text", "text": "flood\n".repeat(900_000)}]}));
        }
        "hang" => acts.push(Act::Hang),
        "freeze" => acts.push(Act::Freeze),
        "die" => acts.extend([
            Act::Complain(arguments["text"].as_str().unwrap_or_default().into()),
            Act::Exit,
        ]),
        "grow" => {
            state.behaviour.tools.push(McpServer::tool("grown"));
            let params = state
                .subscription
                .as_ref()
                .map_or(json!({}), |id| json!({"_meta": {SUBSCRIPTION: id}}));
            acts.push(notify("tools/list_changed", params));
        }
        "noisy" => {
            let token = &params["_meta"]["progressToken"];
            let progress =
                json!({"progressToken": token, "progress": 1, "total": 2, "message": "half way"});
            acts.extend([
                notify("progress", progress),
                Act::Print("Working...".into()),
                Act::Print(json!({"level": "info"}).to_string()),
                send(json!({"id": "ping", "method": "ping"})),
                send(json!({"id": "odd", "method": "odd/request"})),
                Act::Complain("chatter\n".repeat(200_000) + "last words"),
            ]);
        }
        _ => {}
    }
    let answers = !["hang", "freeze", "die"].contains(&name);
    answers.then(|| json!({"content": [{"type": "text", "text": format!("{name} {arguments}")}]}))
}

fn notify(what: &str, params: Value) -> Act {
    send(json!({"method": format!("notifications/{what}"), "params": params}))
}

fn send(mut message: Value) -> Act {
    message["jsonrpc"] = "2.0".into();
    Act::Send(message)
}
