//! The library against a server that misbehaves on request.

#![cfg(test)]
#![cfg(unix)]

mod cache;
mod faults;
mod remote;
mod results;
mod tools;

use std::sync::Arc;
use std::time::Duration;

use mermaid_core::{AnyTool, ModelInfo, Part, ToolContext};
use mermaid_mcp::{Mcp, Options, Server, Status};
use mermaid_testkit::McpServer;
use serde_json::Value;

/// It is there to end a hang, not to measure speed.
const PATIENCE: Duration = Duration::from_secs(30);

fn program(mock: &McpServer) -> Server {
    program_with(mock, &[])
}

fn program_with(mock: &McpServer, env: &[(&str, &str)]) -> Server {
    let env = env.iter().map(|&(name, value)| (name.into(), value.into())).collect();
    Server::Command { command: mock.command(), args: Vec::new(), env, folder: None }
}

/// Options with `server` under the name `s`.
fn options(server: Server) -> Options {
    let mut options = Options::default();
    options.servers.insert("s".into(), server);
    options
}

async fn started(options: Options) -> Mcp {
    let mcp = Mcp::new(options);
    mcp.start("s").await.unwrap();
    mcp
}

fn status(mcp: &Mcp) -> Status {
    mcp.status().pop().unwrap()
}

async fn names(mcp: &Mcp) -> Vec<String> {
    mcp.tools(&ModelInfo::new(1_000_000)).await.iter().map(|it| it.spec().name).collect()
}

async fn tool(mcp: &Mcp, name: &str) -> Arc<dyn AnyTool> {
    let tools = mcp.tools(&ModelInfo::new(1_000_000)).await;
    tools.into_iter().find(|it| it.spec().name == format!("mcp__s__{name}")).unwrap()
}

async fn run(tool: &dyn AnyTool, args: Value) -> Result<String, String> {
    let context = ToolContext::new(".");
    let outcome = tokio::time::timeout(PATIENCE, tool.call(&args, &context)).await;
    let output = outcome.expect("the call returns").map_err(|it| it.message)?;
    Ok(Part::join_text(&output.parts).into())
}

async fn call(mcp: &Mcp, name: &str, args: Value) -> Result<String, String> {
    run(&*tool(mcp, name).await, args).await
}

/// Waits, with the runtime free to work, until `check` holds.
async fn until(mut check: impl FnMut() -> bool) {
    let held = async {
        while !check() {
            tokio::time::sleep(Duration::from_millis(5)).await;
        }
    };
    tokio::time::timeout(PATIENCE, held).await.expect("it comes to hold");
}
