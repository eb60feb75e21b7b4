//! MCP servers in a conversation.

mod adding;
mod project;
mod terminal;

use std::os::unix::fs::symlink;
use std::process::Command;

use mermaid_core::ModelInfo;
use mermaid_testkit::{Answer, Home, Launch, McpServer, ModelServer, Run, wait_until};
use serde_json::{Value, json};

use crate::{command, contents, home, scripted, signal};

const FULL: [&str; 4] = ["run", "--permissions", "full", "go"];
const PIXEL: &str = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8BQDwAEhQGAhKmMIQAAAABJRU5ErkJggg==";

fn table(name: &str, server: &McpServer) -> String {
    format!("[mcp_servers.{name}]\ncommand = {:?}\n", server.command())
}

/// A home with `server` as `s`, whose tools are in the cache.
fn connected(server: &McpServer, model: &ModelServer, more: &str) -> Home {
    let home = home();
    home.use_server(model, &format!("vision = true\n{more}\n{}", table("s", server)));
    home.run(["mcp"]).succeeded();
    home
}

/// A model that makes these calls in turn, and then answers.
fn calling(window: u32, calls: impl IntoIterator<Item = Answer>) -> ModelServer {
    let model = ModelServer::serving(ModelInfo { vision: true, ..ModelInfo::new(window) }, calls);
    model.push([Answer::text("ok")]);
    model
}

fn call(tool: &str, text: &str) -> Answer {
    Answer::call(&format!("mcp__s__{tool}"), json!({"text": text}))
}

fn through_call_tool(tool: &str) -> Answer {
    Answer::call(
        "call_tool",
        json!({"name": format!("mcp__s__{tool}"), "arguments": {"text": "x"}}),
    )
}

fn crowded() -> McpServer {
    let server = McpServer::start();
    server.change(|it| it.tools.extend((0..150).map(|n| McpServer::tool(&format!("t{n}")))));
    server
}

fn offered(request: &Value) -> Vec<String> {
    let tools = request["tools"].as_array().unwrap().iter();
    let names = tools.map(|it| it["function"]["name"].as_str().unwrap().to_owned());
    names.filter(|it| it.starts_with("mcp__") || it == "find_tools" || it == "call_tool").collect()
}

fn called(server: &McpServer) -> Vec<Value> {
    server.received("tools/call").iter().map(|it| it["params"]["name"].clone()).collect()
}

fn all_end(server: &McpServer) {
    wait_until("no server is left", || server.launches().iter().all(Launch::is_gone));
}

/// The binary, with `server` standing in for the catalogue's launchers.
fn with_launchers(home: &Home, server: &McpServer, args: &[&str]) -> Command {
    let folder = home.write("../bin/.keep", "").with_file_name("");
    for launcher in ["npx", "uvx"].map(|it| folder.join(it)).iter().filter(|it| !it.exists()) {
        symlink(server.command(), launcher).unwrap();
    }
    let mut command = home.command(args);
    command.env("PATH", folder);
    command
}

#[test]
fn a_cached_server_starts_on_its_first_call_in_the_project_and_without_providers_keys() {
    let (server, model) = (McpServer::start(), calling(200_000, []));
    let home = connected(&server, &model, "");
    let config = home.read(home.config_file());
    home.run(["run", "hi"]).succeeded();
    assert_eq!((offered(&model.chats()[0]).len(), server.launches().len()), (7, 1));

    model.push([call("echo", "hi"), Answer::text("ok")]);
    home.sh("git init -q; mkdir inner");
    let mut run = home.command(["-C", "inner", "run", "go"]);
    Run::of(run.env("GROQ_API_KEY", "gsk-12345678").env("EDITOR", "ed")).succeeded();
    assert_eq!(model.tool_results(), [r#"echo {"text":"hi"}"#]);
    let env = &server.launches()[1].env;
    assert!(env.contains(&format!("PWD={}", home.project().display())), "{env:?}");
    assert!(env.contains(&"EDITOR=ed".into()) && !env.concat().contains("GROQ"), "{env:?}");
    assert_eq!(home.read(home.config_file()), config);
    all_end(&server);
}

#[test]
fn a_slow_a_dead_and_a_misdefined_server_each_cost_one_warning() {
    let (slow, home, model) = (McpServer::start(), home(), calling(200_000, [command("true")]));
    slow.change(|it| it.is_slow_to_start = true);
    let others = "[mcp_servers.dead]\ncommand = 'sh'\nargs = ['-c', 'echo no luck >&2; exit 7']\n\
                  [mcp_servers.unset]\nurl = '${NOWHERE}'\n[mcp_servers.empty]\n";
    home.use_server(&model, &(table("slow", &slow) + others));
    let run = home.run(FULL).succeeded();
    for warning in [
        "`slow` is still starting",
        "`dead` ended (exit status: 7)\nno luck",
        "`unset` cannot be used: set the variable NOWHERE",
        "`empty` cannot be used: give it a command",
    ] {
        assert_eq!(run.stderr.matches(warning).count(), 1, "{warning}: {}", run.stderr);
    }
    all_end(&slow);
}

#[test]
fn noise_is_ignored_and_a_server_that_died_starts_again() {
    let calls = [call("noisy", "a"), call("die", "out of luck"), call("echo", "b")];
    let (server, model) = (McpServer::start(), calling(200_000, calls));
    connected(&server, &model, "").run(FULL).succeeded();
    let results = model.tool_results();
    assert_eq!([&results[0], &results[2]], [r#"noisy {"text":"a"}"#, r#"echo {"text":"b"}"#]);
    assert!(results[1].contains("ended (exit status: 3)") && results[1].contains("out of luck"));
    all_end(&server);
}

#[test]
fn a_signal_during_a_call_leaves_no_server() {
    for number in [libc::SIGINT, libc::SIGTERM, libc::SIGHUP] {
        let (server, model) = (McpServer::start(), calling(200_000, [call("freeze", "")]));
        let home = connected(&server, &model, "");
        let child = home.command(FULL).spawn().unwrap();
        wait_until("the call arrives", || called(&server) == ["freeze"]);
        signal(&child, number);
        Run::from(child.wait_with_output().unwrap()).exited(130);
        all_end(&server);
    }
}

#[test]
fn odd_names_reach_their_tools_and_an_unusable_schema_is_skipped() {
    let (server, long) = (McpServer::start(), "x".repeat(90));
    let recursive = json!({"type": "object", "properties": {"next": {"$ref": "#"}}});
    server.change(|it| {
        it.tools = ["a.b", "a_b", &long].map(McpServer::tool).into();
        it.tools.push(json!({"name": "tree", "inputSchema": recursive}));
        it.tools.push(json!({"name": "bad", "inputSchema": {"$ref": "#/missing"}}));
    });
    let (home, model) = scripted([Answer::text("ok")]);
    home.use_server(&model, &table("s", &server));
    assert!(home.run(["mcp"]).stdout.contains("warning  skipped the tool \"bad\""));
    home.run(FULL).succeeded();
    model.push(offered(&model.chats()[0]).iter().map(|name| Answer::call(name, json!({}))));
    model.push([Answer::text("ok")]);
    home.run(FULL).succeeded();
    assert_eq!(called(&server), ["a_b", "a.b", "tree", &long]);
}

#[test]
fn a_crowd_of_tools_is_found_and_called_through_two() {
    let find = Answer::call("find_tools", json!({"query": "t149"}));
    let (server, model) = (crowded(), calling(16_384, [find, through_call_tool("t149")]));
    connected(&server, &model, "").run(FULL).succeeded();
    assert_eq!(offered(&model.chats()[0]), ["find_tools", "call_tool"]);
    let results = model.tool_results();
    assert!(results[0].starts_with("mcp__s__t149: The t149 tool."), "{results:?}");
    assert_eq!(results[1], r#"t149 {"text":"x"}"#);
}

#[test]
fn a_huge_result_is_cut_and_an_image_stays_an_image() {
    let reply = |block| Answer::call("mcp__s__reply", json!({"content": [block]}));
    let image = json!({"type": "image", "mimeType": "image/png", "data": PIXEL});
    let (server, model) = (McpServer::start(), calling(200_000, [call("flood", ""), reply(image)]));
    server.change(|it| it.tools.push(McpServer::tool("flood")));
    connected(&server, &model, "").run(FULL).succeeded();
    let results = model.tool_results();
    assert!(results[0].starts_with("flood") && results[0].len() < 100_000, "{}", results[0].len());
    assert!(!results[1].contains(PIXEL));
    assert!(model.chats()[2].to_string().contains(&format!("data:image/png;base64,{PIXEL}")));
}

#[test]
fn rules_and_hooks_see_the_tool_behind_call_tool() {
    let (server, model) = (crowded(), calling(16_384, ["t1", "t2", "t3"].map(through_call_tool)));
    let more = "[permissions]\ndeny = ['mcp__s__t1']\n\
                [hooks]\nbefore_tool = 'echo $MERMAID_TOOL; cat; test $MERMAID_TOOL != mcp__s__t2'\n";
    connected(&server, &model, more).run(FULL).succeeded();
    assert_eq!(called(&server), ["t3"]);
    let refusal = &model.tool_results()[1];
    assert!(refusal.contains("mcp__s__t2\n{\"text\":\"x\"}"), "{refusal}");
}

#[test]
fn by_default_only_a_read_only_tool_runs_unasked() {
    let (server, model) =
        (McpServer::start(), calling(200_000, [call("echo", ""), call("grow", "")]));
    connected(&server, &model, "").run(["run", "go"]);
    assert_eq!(called(&server), ["echo"]);
}

#[test]
fn a_named_agent_keeps_to_its_list_through_call_tool() {
    let (server, model) = (crowded(), calling(16_384, ["t1", "t2"].map(through_call_tool)));
    let home = connected(&server, &model, "");
    home.write(".mermaid/agents/narrow.md", "---\ntools: read_file, mcp__s__t2\n---\nBe brief.");
    home.run(["run", "--agent", "narrow", "--permissions", "full", "go"]).succeeded();
    assert_eq!(offered(&model.chats()[0]), ["find_tools", "call_tool"]);
    assert_eq!(called(&server), ["t2"]);
}

#[test]
fn a_prompt_is_a_command_and_a_resource_is_a_mention() {
    let (server, (home, model)) = (McpServer::start(), scripted(["a", "b"].map(Answer::text)));
    home.use_server(&model, &table("s", &server));
    home.run(["run", "/s:greet Ada very well"]).succeeded();
    home.run(["run", "Read @s:note://a, not @other:thing."]).succeeded();
    let sent: Vec<_> = model.chats().iter().map(|it| contents(it).concat()).collect();
    assert!(sent[0].contains(r#"Greet {"name":"Ada","mood":"very well"}"#), "{sent:?}");
    assert!(sent[1].contains("Resource note://a of the MCP server s:\nThe note."), "{sent:?}");

    assert!(home.run(["run", "/s:greet"]).exited(2).stderr.contains("`name` is missing"));
    assert!(home.run(["run", "@s:note://none"]).exited(1).stderr.contains("Not found"));
    all_end(&server);
}
