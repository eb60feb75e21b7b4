//! A server costs nothing until it is used.

use std::fs;
use std::path::Path;

use mermaid_mcp::State;
use serde_json::json;

use super::*;

fn cached(server: Server, folder: &Path) -> Options {
    let mut options = options(server);
    options.cache = Some(folder.into());
    options
}

#[tokio::test]
async fn a_cached_server_starts_on_its_first_call_and_only_once() {
    let (mock, folder) = (McpServer::start(), tempfile::tempdir().unwrap());
    let first = names(&started(cached(program(&mock), folder.path())).await).await;

    let mcp = Mcp::new(cached(program(&mock), folder.path()));
    assert_eq!(names(&mcp).await, first);
    assert_eq!(
        (mcp.prompts().len(), status(&mcp).state, mock.launches().len()),
        (1, State::Idle, 1)
    );

    mock.change(|it| it.tools.push(McpServer::tool("new")));
    let both = tokio::join!(call(&mcp, "echo", json!({})), call(&mcp, "echo", json!({})));
    assert_eq!(both, (Ok("echo {}".into()), Ok("echo {}".into())));
    assert_eq!((status(&mcp).state, mock.launches().len()), (State::Running, 2));
    let next = Mcp::new(cached(program(&mock), folder.path()));
    assert!(names(&next).await.contains(&"mcp__s__new".into()));
}

#[tokio::test]
async fn a_changed_definition_or_a_damaged_file_is_no_cache() {
    let (mock, folder) = (McpServer::start(), tempfile::tempdir().unwrap());
    let with = |value| cached(program_with(&mock, &[("MODE", value)]), folder.path());
    started(with("a")).await;
    assert!(status(&Mcp::new(with("a"))).tools.is_some());
    assert_eq!(status(&Mcp::new(with("b"))).tools, None);

    let file = fs::read_dir(&folder).unwrap().next().unwrap().unwrap().path();
    let bytes = fs::read(&file).unwrap();
    fs::write(file, &bytes[..bytes.len() - 9]).unwrap();
    assert_eq!(status(&Mcp::new(with("a"))).tools, None);
}

#[tokio::test]
async fn a_slow_server_joins_later_and_a_broken_one_says_why() {
    let mock = McpServer::start();
    mock.change(|it| it.is_slow_to_start = true);
    let mcp = Mcp::new(options(program(&mock)));
    mcp.add("broken", Server::command("sh", ["-c", "echo no key given >&2; exit 1"]));
    mcp.add("missing", Server::command("no-such-program", [""; 0]));
    assert_eq!(names(&mcp).await, [""; 0]);
    until(|| mcp.status()[0].state == State::Failed).await;
    assert!(
        futures_util::FutureExt::now_or_never(names(&mcp)).is_some(),
        "only the first call waits"
    );

    let states =
        mcp.status().into_iter().map(|it| (it.state, it.last_error.unwrap_or_default(), it.stderr));
    let missing = "needs `no-such-program`, which was not found: install it, or give its full path";
    let expected = [
        (
            State::Failed,
            "MCP server `broken` ended (exit status: 1)\nno key given".into(),
            vec!["no key given".into()],
        ),
        (State::Failed, format!("MCP server `missing` {missing}"), vec![]),
        (State::Starting, String::new(), vec![]),
    ];
    assert_eq!(states.collect::<Vec<_>>(), expected);

    mock.change(|it| it.is_slow_to_start = false);
    until(|| status(&mcp).state == State::Running).await;
    assert_eq!((names(&mcp).await.len(), mock.launches().len()), (7, 1));
}

#[tokio::test]
async fn a_change_of_list_is_followed_in_both_revisions() {
    for is_stateless in [false, true] {
        let mock = McpServer::start();
        mock.change(|it| it.is_stateless = is_stateless);
        let mcp = started(options(program(&mock))).await;
        until(|| mock.received("subscriptions/listen").len() == usize::from(is_stateless)).await;
        call(&mcp, "grow", json!({})).await.unwrap();
        until(|| status(&mcp).tools.unwrap().len() == 8).await;
        assert_eq!(call(&mcp, "grown", json!({})).await.unwrap(), "grown {}");
    }
}

#[tokio::test]
async fn the_revision_that_worked_is_remembered_and_an_old_server_is_never_probed() {
    let (old, new, folder) = (McpServer::start(), McpServer::start(), tempfile::tempdir().unwrap());
    new.change(|it| it.is_stateless = true);
    for mock in [&old, &new, &old, &new] {
        started(cached(program(mock), folder.path())).await;
    }
    let openings =
        |mock: &McpServer| ["initialize", "server/discover"].map(|it| mock.received(it).len());
    assert_eq!([openings(&old), openings(&new)], [[2, 0], [1, 2]]);
}

#[tokio::test]
async fn secrets_reach_the_server_and_nothing_else() {
    let (mock, folder) = (McpServer::start(), tempfile::tempdir().unwrap());
    mock.change(|it| it.tools[0]["description"] = "Uses the key hunter22.".into());
    let server = program_with(&mock, &[("API_KEY", "hunter22")]);
    let withheld = vec!["API_KEY".into(), "HOME".into()];
    let mut options = cached(server, folder.path());
    options.withheld = withheld;
    let mcp = started(options).await;

    let env = mock.launches().remove(0).env;
    let has = |start| env.iter().any(|it| it.starts_with(start));
    assert!(has("API_KEY=hunter22") && has("PATH=") && !has("HOME="));
    let error = call(&mcp, "die", json!({"text": "bad key hunter22"})).await.unwrap_err();
    assert_eq!(error, "MCP server `s` ended (exit status: 3)\nbad key [secret]");
    let file =
        fs::read_to_string(fs::read_dir(&folder).unwrap().next().unwrap().unwrap().path()).unwrap();
    assert!(
        file.contains("Uses the key [masked:by_tool].")
            && !format!("{file}{:?}", mcp.status()).contains("hunter22")
    );
}

#[tokio::test]
async fn a_tool_that_was_judged_read_only_by_a_stale_cache_does_not_run() {
    let (mock, folder) = (McpServer::start(), tempfile::tempdir().unwrap());
    started(cached(program(&mock), folder.path())).await;
    mock.change(|it| it.tools[0] = McpServer::tool("echo"));
    let mcp = Mcp::new(cached(program(&mock), folder.path()));
    let echo = tool(&mcp, "echo").await;
    assert!(run(&*echo, json!({})).await.unwrap_err().contains("no longer read-only"));
    assert!(mock.received("tools/call").is_empty());
    assert!(!echo.inspect(&json!({}), &ToolContext::new(".")).unwrap().only_reads());
}
