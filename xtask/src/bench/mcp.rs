//! What MCP servers add to a start once their tools are cached.

use anyhow::{Result, ensure};
use mermaid_testkit::McpServer;
use serde_json::{Map, Value, json};

use super::row::{Row, medians};
use super::stage::{Stage, WINDOW, timed};
use super::{Settings, inputs};

/// For each server, with about 1 KB of schema each.
const TOOLS: usize = 11;

pub(super) fn start(settings: &Settings) -> Result<Vec<Row>> {
    let (server, count) = (McpServer::start(), 10 * settings.scale);
    server.change(|it| it.tools = (0..TOOLS).map(tool).collect());
    let command = server.command();
    let define = |n| format!("[mcp_servers.s{n}]\ncommand = {command:?}\nargs = [\"{n}\"]\n");
    let config: String = (0..count).map(define).collect();

    let mut rows = Vec::new();
    for (window, offered, how) in [
        (WINDOW, "find_tools".into(), "behind `find_tools`"),
        (1_000_000 * settings.scale as u32, format!("mcp__s{}__tool0", count - 1), "all offered"),
    ] {
        let (bare, stage) =
            (Stage::with(settings, window, ""), Stage::with(settings, window, &config));
        timed(&mut stage.command(["mcp"]))?;
        let launches = server.launches().len();
        let turn = stage.run(&[])?;
        ensure!(turn.request.json()?["tools"].to_string().contains(&offered), "no {offered}");
        turn.finish()?;
        let [with, without] = medians(settings.runs * 10, |_| {
            Ok([stage.run(&[])?.finish()?, bare.run(&[])?.finish()?])
        })?;
        ensure!(server.launches().len() == launches, "a cached server was started");
        let measure = format!("Start with {count} cached MCP servers, {how}");
        rows.push(Row::new(measure, with).beside("With none", without));
    }
    Ok(rows)
}

fn tool(number: usize) -> Value {
    let argument = json!({"type": "string", "description": inputs::text(80)});
    let properties: Map<_, _> =
        (0..6).map(|n| (format!("argument{n}"), argument.clone())).collect();
    let schema = json!({"type": "object", "properties": properties});
    json!({"name": format!("tool{number}"), "description": inputs::text(200), "inputSchema": schema})
}
