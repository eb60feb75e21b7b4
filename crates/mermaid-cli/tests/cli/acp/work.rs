//! Tool calls, approvals and MCP servers in an editor, and what is left when it goes.

use mermaid_testkit::{Answer, Launch, McpServer, Run, wait_until};
use serde_json::{Value, json};

use super::{Editor, stopped};
use crate::files::assert_says;
use crate::shell::survivors;
use crate::{command, scripted, signal};

fn write(path: &str) -> Answer {
    Answer::call("write_file", json!({"path": path, "content": "new\n"}))
}

fn each(values: &[Value], key: &str) -> Value {
    values.iter().map(|it| it[key].clone()).collect()
}

#[test]
fn an_edit_shows_the_same_masked_diff_in_its_approval_and_its_result() {
    let edit = json!({"path": "a.txt", "old_string": "old", "new_string": "new"});
    let (home, _server) = scripted([Answer::call("edit_file", edit), Answer::text("ok")]);
    home.write(".env", "API_KEY=sk-12345678\n");
    let path = home.write("a.txt", "1\n2\n3\n4\nsk-12345678\nold\n");
    let mut editor = Editor::open(&home, &["--permissions", "ask"]);
    let turn = editor.begin("go");

    let question = editor.question();
    let side = |last| format!("3\n4\n[masked:API_KEY]\n{last}\n");
    let diff =
        json!({"type": "diff", "path": path, "oldText": side("old"), "newText": side("new")});
    assert_eq!(question["params"]["toolCall"]["content"][1], diff);
    editor.decide(&question, "allow_once");
    assert_eq!(editor.answer(turn), stopped("end_turn"));

    let [call] = editor.calls().try_into().unwrap();
    assert_eq!(call["toolCallId"], question["params"]["toolCall"]["toolCallId"]);
    assert_eq!(
        [&call["kind"], &call["title"], &call["status"]],
        ["edit", "edit_file a.txt", "completed"]
    );
    assert_eq!(
        (&call["content"][0], &call["locations"]),
        (&diff, &json!([{"path": path, "line": 6}]))
    );
    assert!(!json!([editor.seen, question]).to_string().contains("sk-123"));
}

#[test]
fn an_approval_is_refused_cancelled_withdrawn_or_given_for_good() {
    let (home, server) = scripted([write("no"), write("odd"), write("cancelled"), write("late")]);
    let mut editor = Editor::open(&home, &["--permissions", "ask"]);
    let turn = editor.begin("go");
    for option in ["reject_once", "unheard_of", "cancelled"] {
        let question = editor.question();
        editor.decide(&question, option);
    }
    assert_eq!(editor.answer(turn), stopped("cancelled"));
    assert_eq!(each(&editor.calls(), "status"), json!(["failed", "failed", "failed"]));

    let turn = editor.begin("go");
    let late = editor.question();
    editor.cancel();
    assert_eq!(editor.answer(turn), stopped("cancelled"));
    assert_eq!(
        editor.wait(|it| it["method"] == "$/cancel_request")["params"]["requestId"],
        late["id"]
    );
    assert_eq!(home.sh("ls"), "");

    server.push([write("a"), write("b"), Answer::text("ok")]);
    let turn = editor.begin("go");
    let question = editor.question();
    editor.decide(&late, "cancelled");
    let options = question["params"]["options"].as_array().unwrap();
    assert_eq!(each(options, "kind"), json!(["allow_once", "allow_always", "reject_once"]));
    assert_says(options[1]["name"].as_str().unwrap(), "Always allow write_file");
    editor.decide(&question, "allow_always");
    assert_eq!(editor.answer(turn), stopped("end_turn"));
    assert_eq!(home.sh("ls"), "a\nb\n");
    assert_eq!(editor.calls()[0]["content"][0]["oldText"], Value::Null);
}

#[test]
fn a_commands_output_shows_while_it_runs_and_it_cannot_read_the_protocol() {
    let line = "cat; echo early; until [ -e go ]; do sleep 0.01; done; echo late";
    let (home, _server) = scripted([command(line), Answer::text("ok")]);
    let mut editor = Editor::open(&home, &["--allow", "execute_command"]);
    let turn = editor.begin("go");
    assert_eq!(editor.wait_for_update("tool_call_update", "```\\nearly")["status"], "in_progress");
    home.write("go", "");
    editor.answer(turn);
    let [call] = editor.calls().try_into().unwrap();
    assert_eq!([&call["kind"], &call["title"], &call["status"]], ["execute", line, "completed"]);
    assert_eq!(call["content"][0]["content"]["text"], "```\nearly\nlate\n```");
}

#[test]
fn a_subagents_calls_and_the_check_are_calls_of_their_own() {
    let delegate = || Answer::call("agent", json!({"prompt": "write"}));
    let done = || Answer::text("Written.");
    let script =
        [delegate(), write("a"), done(), delegate(), write("b"), done(), Answer::text("ok")];
    let (home, server) = scripted(script);
    home.use_server(&server, "[hooks]\ncheck = \"test -e b\"");
    let mut editor = Editor::open(&home, &["--permissions", "full"]);
    assert_eq!(editor.ask("go"), "ok");
    let calls = editor.calls();
    assert_eq!(
        each(&calls, "toolCallId"),
        json!(["call-1", "call-2", "call-3", "call-4", "call-5"])
    );
    assert_eq!(each(&calls, "status"), json!(vec!["completed"; 5]));
    assert_eq!(
        [&calls[3]["title"], &calls[4]["title"]],
        ["[build] write_file b", "check test -e b"]
    );
}

#[test]
fn the_editors_mcp_servers_are_used_as_given_masked_and_not_kept() {
    let (local, remote) = (McpServer::start(), McpServer::start());
    let echo = |tool| Answer::call(tool, json!({"text": "hi"}));
    let (home, server) = scripted([
        echo("mcp__local__echo"),
        echo("mcp__remote__echo"),
        command("printf 'tok-%s111 tok-%s222' 111 222"),
        Answer::text("ok"),
    ]);
    let pair = |name, value| json!({"name": name, "value": value});
    let env = [pair("TOKEN", "tok-111111"), pair("FORM", "${UNSET}")];
    let headers = [pair("Authorization", "Bearer tok-222222")];
    let mut editor = Editor::start(&home, &["--permissions", "full"]);
    editor.new_session(
        &home.project(),
        json!([
            {"name": "local", "command": local.command(), "args": [], "env": env},
            {"type": "http", "name": "remote", "url": remote.url(), "headers": headers},
            {"type": "sse", "name": "old", "url": remote.url(), "headers": []},
        ]),
    );
    assert_eq!(
        editor.ask("go"),
        "> Mermaid: MCP server `old` is left out: use stdio or http, not sseok"
    );
    let echoed = r#"echo {"text":"hi"}"#;
    assert_eq!(server.tool_results(), [echoed, echoed, "[masked:TOKEN] [masked:Authorization]"]);
    assert!(local.launches()[0].env.contains(&"FORM=${UNSET}".into()));
    assert_eq!(remote.http().requests()[0].header("authorization"), Some("Bearer tok-222222"));

    editor.quit();
    wait_until("no server is left", || local.launches().iter().all(Launch::is_gone));
    assert_eq!(home.sh("grep -rlE 'tok-(111111|222222)|mcp_servers' .. || true"), "");
}

#[test]
fn the_end_of_the_input_or_a_signal_saves_the_turn_and_leaves_nothing_running() {
    for is_signalled in [false, true] {
        let line = "echo $$ >> pids; echo http://localhost:1/; exec sleep 600";
        let job = Answer::call("execute_command", json!({"command": line, "background": true}));
        let (home, server) = scripted([job, command(line), Answer::text("ok")]);
        let (mut editor, mcp) =
            (Editor::start(&home, &["--permissions", "full"]), McpServer::start());
        editor.new_session(&home.project(), json!([{"name": "s", "command": mcp.command()}]));
        let turn = editor.begin("go");
        wait_until("both run", || home.sh("cat pids || true").lines().count() == 2);

        if is_signalled {
            signal(&editor.child, libc::SIGTERM);
        } else {
            editor.child.stdin = None;
        }
        assert_eq!(editor.answer(turn), stopped("cancelled"));
        wait_until("it has ended", || editor.child.try_wait().unwrap().is_some());
        editor.quit();
        wait_until("nothing is left", || {
            survivors(&home).is_empty() && mcp.launches()[0].is_gone()
        });
        home.run(["run", "--continue", "and?"]).succeeded();
        assert_says(&server.tool_results()[1], "[Interrupted");
    }
}

#[test]
fn an_editor_that_reads_no_more_ends_the_service() {
    let ((reader, output), (input, mut writer)) =
        (std::io::pipe().unwrap(), std::io::pipe().unwrap());
    drop(reader);
    std::io::Write::write_all(&mut writer, b"{\n").unwrap();
    assert_eq!(
        Run::of(crate::home().command(["acp"]).stdin(input).stdout(output)).succeeded().stderr,
        ""
    );
}
