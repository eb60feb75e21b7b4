//! Servers that chatter, hang and die, and what is left of them afterwards.

use std::sync::Mutex;

use mermaid_core::Supervisor;
use mermaid_mcp::State;
use serde_json::json;

use super::*;

#[derive(Default)]
struct Shown(Mutex<String>);

impl Supervisor for Shown {
    fn show(&self, output: &str) {
        self.0.lock().unwrap().push_str(output);
    }
}

#[tokio::test]
async fn a_call_completes_through_banners_floods_and_the_servers_own_requests() {
    let mock = McpServer::start();
    let mcp = started(options(program(&mock))).await;
    let shown = Arc::new(Shown::default());
    let context = ToolContext { supervisor: shown.clone(), ..ToolContext::new(".") };
    let output = tool(&mcp, "noisy").await.call(&json!({}), &context).await.unwrap();
    assert_eq!(output.parts, [Part::Text("noisy {}".into())]);
    assert_eq!(*shown.0.lock().unwrap(), "1/2 half way\n");

    let answer = |id: &str| mock.received("").into_iter().find(|it| it["id"] == id);
    until(|| answer("ping").and(answer("odd")).is_some()).await;
    assert_eq!(answer("odd").unwrap()["error"]["code"], -32601);
    until(|| status(&mcp).stderr.last().unwrap() == "last words").await;
    assert_eq!(status(&mcp).stderr.len(), 20);
}

#[tokio::test]
async fn a_server_that_dies_fails_the_call_and_the_next_restarts_it() {
    let mock = McpServer::start();
    let mcp = started(options(program(&mock))).await;
    let error = call(&mcp, "die", json!({"text": "out of \u{1b}cheese"})).await.unwrap_err();
    assert_eq!(error, "MCP server `s` ended (exit status: 3)\nout of  cheese");
    assert_eq!(status(&mcp).state, State::Failed);
    until(|| mock.launches()[0].is_gone()).await;
    assert_eq!(call(&mcp, "echo", json!({})).await.unwrap(), "echo {}");
    assert_eq!(status(&mcp).last_error, Some(error));
}

#[tokio::test]
async fn an_interrupt_tells_the_server_and_a_healthy_one_is_kept() {
    let mock = McpServer::start();
    let mcp = started(options(program(&mock))).await;
    let (hang, args, context) = (tool(&mcp, "hang").await, json!({}), ToolContext::new("."));
    let interrupt = async {
        until(|| mock.received("tools/call").len() == 1).await;
        context.cancel.cancel();
    };
    let (outcome, ()) = tokio::join!(hang.call(&args, &context), interrupt);
    assert!(outcome.unwrap_err().message.starts_with("Interrupted"));
    until(|| mock.received("notifications/cancelled").len() == 1).await;
    let cancelled = mock.received("notifications/cancelled").remove(0);
    assert_eq!(cancelled["params"]["requestId"], mock.received("tools/call")[0]["id"]);
    assert_eq!(
        (call(&mcp, "echo", args).await.unwrap(), mock.launches().len()),
        ("echo {}".into(), 1)
    );
}

#[tokio::test]
async fn a_stuck_server_times_out_and_the_next_call_replaces_it() {
    let mock = McpServer::start();
    let mut options = options(program(&mock));
    options.timeouts.call = Duration::from_secs(2);
    options.timeouts.recovery = Duration::from_millis(50);
    let mcp = started(options).await;
    assert_eq!(
        call(&mcp, "freeze", json!({})).await.unwrap_err(),
        "MCP server `s` gave no answer for 2s"
    );
    assert_eq!(
        (call(&mcp, "echo", json!({})).await.unwrap(), mock.launches().len()),
        ("echo {}".into(), 2)
    );
    until(|| mock.launches()[0].is_gone()).await;
}

#[tokio::test]
async fn a_server_that_never_starts_is_given_up() {
    let mut options = options(Server::command("sleep", ["600"]));
    options.timeouts.first_start = Duration::from_millis(50);
    let mcp = Mcp::new(options);
    assert_eq!(
        mcp.restart("s").await.unwrap_err().to_string(),
        "MCP server `s` did not start within 50ms"
    );
}

#[tokio::test]
async fn no_process_is_left_by_a_restart_a_removal_a_close_or_a_drop() {
    let mock = McpServer::start();
    let mcp = started(options(program(&mock))).await;
    let echo = tool(&mcp, "echo").await;
    let running = || mock.launches().iter().filter(|it| !it.is_gone()).count();
    mcp.restart("s").await.unwrap();
    until(|| running() == 1).await;
    mcp.close().await;
    until(|| running() == 0).await;
    run(&*echo, json!({})).await.unwrap();
    mcp.remove("s").await.unwrap();
    until(|| running() == 0).await;
    assert_eq!(
        run(&*echo, json!({})).await.unwrap_err(),
        "there is no MCP tool named `mcp__s__echo`."
    );

    mcp.add("s", program(&mock));
    mcp.restart("s").await.unwrap();
    run(&*echo, json!({})).await.unwrap();
    drop(mcp);
    // This blocks the runtime, as a program that exits at once would.
    mermaid_testkit::wait_until("the server has gone", || running() == 0);
}

/// The test runs itself as the client that is killed.
#[cfg(target_os = "linux")]
#[tokio::test]
async fn a_server_does_not_outlive_a_killed_client() {
    if let Ok(command) = std::env::var("MOCK_MCP_SERVER") {
        let _ = call(&started(options(Server::command(command, [""; 0]))).await, "hang", json!({}))
            .await;
        return;
    }
    let mock = McpServer::start();
    let mut client = tokio::process::Command::new(std::env::current_exe().unwrap());
    client.arg("a_server_does_not_outlive_a_killed_client").env("MOCK_MCP_SERVER", mock.command());
    let mut client = client.stdout(std::process::Stdio::null()).kill_on_drop(true).spawn().unwrap();
    until(|| mock.received("tools/call").len() == 1).await;
    assert!(!mock.launches()[0].is_gone());
    client.kill().await.unwrap();
    until(|| mock.launches()[0].is_gone()).await;
}
