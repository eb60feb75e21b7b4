//! What the model and the gate are told.

use std::collections::BTreeSet;

use mermaid_core::{Access, Intent};
use serde_json::json;

use super::*;

async fn listing(tools: Vec<Value>) -> (McpServer, Mcp) {
    let mock = McpServer::start();
    mock.change(|it| it.tools = tools);
    let mcp = started(options(Server::url(mock.url()))).await;
    (mock, mcp)
}

#[tokio::test]
async fn awkward_names_become_valid_and_stable_and_reach_the_right_tool() {
    let long = "x".repeat(100);
    let remote = ["a.b", "a_b", "a/b", "日本", &format!("{long}1"), &format!("{long}2")];
    let (_mock, mcp) = listing(remote.map(McpServer::tool).into()).await;
    let mut reached = BTreeSet::new();
    for tool in mcp.tools(&ModelInfo::new(1_000_000)).await {
        let name = tool.spec().name;
        assert!(
            name.len() <= 64
                && name.chars().all(|it| it.is_ascii_alphanumeric() || "_-".contains(it))
        );
        let answer = run(&*tool, json!({})).await.unwrap();
        assert_eq!(
            tool.spec().description,
            format!("The {} tool.", answer.trim_end_matches(" {}"))
        );
        reached.insert(answer);
    }
    assert_eq!(reached.len(), remote.len());

    let (_mock, reversed) = listing(remote.into_iter().rev().map(McpServer::tool).collect()).await;
    let (_mock, alone) = listing(vec![McpServer::tool("a.b")]).await;
    assert_eq!(names(&reversed).await, names(&mcp).await);
    assert!(
        names(&mcp).await.contains(&names(&alone).await[0])
            && names(&alone).await != ["mcp__s__a_b"]
    );
}

#[tokio::test]
async fn an_unusable_tool_is_skipped_with_a_warning() {
    let (_mock, mcp) = listing(vec![
        json!({"name": "bare"}),
        json!({"name": "bare"}),
        json!({"name": "lost", "inputSchema": {"properties": {"a": {"$ref": "#/gone"}}}}),
        json!({"name": "odd", "inputSchema": 7}),
        json!({"name": "typo", "inputSchema": {"properties": {"a": {"type": "str"}}}}),
    ])
    .await;
    assert_eq!(names(&mcp).await, ["mcp__s__bare"]);
    let warnings = [
        r#"skipped the tool "bare": its name is taken"#,
        r#"skipped the tool "lost": its schema refers to #/gone, which it lacks"#,
        r#"skipped the tool "odd": its schema is not an object"#,
        r#"skipped the tool "typo": "str" is not a type"#,
    ];
    assert_eq!(status(&mcp).warnings, warnings);
}

#[tokio::test]
async fn the_gate_learns_whether_a_call_changes_anything_and_all_its_arguments() {
    let mock = McpServer::start();
    let (mcp, context) = (started(options(Server::url(mock.url()))).await, ToolContext::new("."));
    let short = tool(&mcp, "echo").await.inspect(&json!({"text": "hi", "n": 1}), &context);
    assert_eq!(short, Ok(Intent::new(r#"text: "hi", n: 1"#, Access::Query)));

    let args = json!({"text": "y".repeat(99)});
    let long = tool(&mcp, "grow").await.inspect(&args, &context).unwrap();
    assert_eq!(long.access, [Access::Other]);
    assert_eq!(serde_json::from_str::<Value>(long.diff.as_ref().unwrap()).unwrap(), args);

    let call_tool = mcp.tools(&ModelInfo::new(1000)).await.remove(1);
    let indirect = call_tool.inspect(&json!({"name": "mcp__s__grow", "arguments": args}), &context);
    assert_eq!(indirect, Ok(Intent { on_behalf_of: Some("mcp__s__grow".into()), ..long }));
    let error = call_tool.inspect(&json!({"name": "grow"}), &context).unwrap_err().message;
    assert_eq!(error, "there is no MCP tool named `grow`: did you mean mcp__s__grow?");
}

#[tokio::test]
async fn many_tools_fit_a_small_window_and_all_stay_reachable() {
    let (_mock, mcp) =
        listing((0..150).map(|n| McpServer::tool(&format!("job{n}x"))).collect()).await;
    let tools = mcp.tools(&ModelInfo::new(16_384)).await;
    let specs: Vec<_> = tools.iter().map(|it| it.spec()).collect();
    assert_eq!(specs.iter().map(|it| &it.name).collect::<Vec<_>>(), ["find_tools", "call_tool"]);
    assert!(serde_json::to_string(&specs).unwrap().len() <= 2048 * 4 / 10);

    let all = run(&*tools[0], json!({})).await.unwrap();
    assert_eq!(all.lines().skip(1).collect::<Vec<_>>(), names(&mcp).await);
    for n in 0..150 {
        let found = run(&*tools[0], json!({"query": format!("the job{n}x tool")})).await.unwrap();
        let name = found.split_once(':').unwrap().0;
        let answer = run(&*tools[1], json!({"name": name, "arguments": r#"{"text":"a"}"#})).await;
        assert_eq!(answer.unwrap(), format!(r#"job{n}x {{"text":"a"}}"#));
    }
}

#[tokio::test]
async fn a_few_tools_are_offered_directly_even_in_the_smallest_window() {
    let (_mock, mcp) = listing(vec![McpServer::tool("now")]).await;
    assert_eq!(mcp.tools(&ModelInfo::new(4096)).await[0].spec().name, "mcp__s__now");
    assert!(Mcp::new(Options::default()).tools(&ModelInfo::new(1)).await.is_empty());
}
