//! `mermaid acp` under the protocol's official Python client. The checks are in `acp_client.py`.

use mermaid_testkit::{Answer, Launch, McpServer, ModelServer, Run, Step, wait_until};
use serde_json::json;

use crate::provided;

#[test]
fn the_official_client_accepts_all_that_is_sent() {
    let edit = json!({"path": "a.txt", "old_string": "old", "new_string": "new"});
    let model = ModelServer::start::<Step>([
        Answer::text("A red dot.").with_reasoning("It is small.").into(),
        Answer::call("edit_file", edit).into(),
        Answer::call("execute_command", json!({"command": "echo early; sleep 1"})).into(),
        Answer::call("mcp__editor__echo", json!({"text": "sea"})).into(),
        Answer::text("Done.").into(),
        Answer::call("write_file", json!({"path": "never.txt", "content": "no"})).into(),
        Answer::text("Still here.").into(),
    ]);
    let (home, mcp) = (crate::home(), McpServer::start());
    home.use_server(&model, "vision = true");
    home.write("a.txt", "old\n");

    let mut client = home.program(provided("ACP_PYTHON"));
    client.args([
        "-c",
        include_str!("acp_client.py"),
        env!("CARGO_BIN_EXE_mermaid"),
        &mcp.command(),
    ]);
    assert_eq!(Run::of(&mut client).succeeded().stderr, "");

    let first = model.chats()[0].to_string();
    assert!(first.contains("data:image/png;base64,") && first.contains("unsaved words"), "{first}");
    assert_eq!((home.sh("ls"), home.read("a.txt")), ("a.txt\n".into(), "new\n".into()));
    assert_eq!(mcp.received("tools/call").len(), 1);
    wait_until("no server is left", || mcp.launches().iter().all(Launch::is_gone));
}
