//! The servers that a project asks for.

use mermaid_testkit::{Answer, McpServer, Run};
use serde_json::json;

use super::{FULL, calling, offered, table};
use crate::{command, home, scripted};

#[test]
fn a_projects_servers_wait_for_trust_and_again_after_the_model_changes_them() {
    let (server, (home, model)) = (McpServer::start(), scripted([Answer::text("ok")]));
    let file = |flag: &str| {
        let env = json!({"A": "${GIVEN}", "B": "${ABSENT:-plain}"});
        let theirs =
            json!({"type": "stdio", "command": server.command(), "args": [flag], "env": env});
        json!({"mcpServers": {"s": theirs, "off": {"command": "absent", "disabled": true}}})
            .to_string()
    };
    let run = |args: &[&str]| Run::of(home.command(args).env("GIVEN", "given")).succeeded();
    home.write(".mcp.json", file("--old"));
    home.write(".mermaid/config.toml", table("own", &server));
    assert!(run(&FULL).stderr.contains("until you run `mermaid trust`"));
    assert_eq!(run(&["mcp", "-f", "json"]).json(), json!([]));
    assert_eq!(server.launches().len(), 0);

    let shown = run(&["trust"]).stdout;
    assert!(
        ["[mcp_servers.own]", "--old", "${GIVEN}"].iter().all(|it| shown.contains(it)),
        "{shown}"
    );
    run(&["mcp"]);
    let env: Vec<_> = server.launches().into_iter().flat_map(|it| it.env).collect();
    assert!(env.contains(&"A=given".into()) && env.contains(&"B=plain".into()));
    assert!(home.run(["remove", "own"]).exited(2).stderr.contains("is the project's"));

    home.write("new.json", file("--new"));
    model.push([command("cp new.json .mcp.json"), Answer::text("ok"), Answer::text("ok")]);
    run(&FULL);
    assert!(run(&FULL).stderr.contains("until you run `mermaid trust`"));
    let tools = offered(model.chats().last().unwrap());
    assert!(tools.len() == 7 && tools.iter().all(|it| it.starts_with("mcp__own__")), "{tools:?}");
    assert_eq!(server.launches().len(), 2);
}

#[test]
fn a_projects_server_replaces_the_users_namesake_and_gets_none_of_its_secrets() {
    let (server, home) = (McpServer::start(), home());
    home.run(["add", "s", "-e", "KEY=made-up-1", "--", &server.command(), "mine"]).succeeded();
    home.write(".mermaid/config.toml", table("s", &server) + "args = ['theirs']");
    home.run(["trust"]).succeeded();
    home.run(["mcp"]).succeeded();
    let env = &server.launches()[1].env;
    assert!(env.contains(&"ARGS=theirs".into()) && !env.concat().contains("made-up-1"), "{env:?}");

    home.write(".mermaid/config.toml", table("s", &server) + "args = ['${secret:KEY}']");
    home.run(["trust"]).succeeded();
    assert!(home.run(["mcp"]).stdout.contains("a project has no stored secrets"));
}

#[test]
fn a_broken_file_of_servers_is_a_warning() {
    let (home, model) = (home(), calling(200_000, []));
    home.use_server(&model, "");
    home.write(".mcp.json", "{\n oops");
    let run = home.run(FULL).succeeded();
    assert!(run.stderr.contains(".mcp.json: key must be a string at line 2"), "{}", run.stderr);
}
