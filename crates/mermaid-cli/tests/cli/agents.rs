//! Subagents with real tools, a real sandbox and real checkpoints.

use mermaid_testkit::{Answer, Step, wait_until};
use serde_json::{Value, json};

use crate::{command, contents, scripted, signal};

fn delegate(agent: &str) -> Answer {
    Answer::call("agent", json!({"prompt": "look", "agent": agent}))
}

fn repeat_result() -> Step {
    Step::with(|request: &Value| Answer::text(*contents(request).last().unwrap()))
}

#[test]
fn a_subagents_changes_are_undone_with_the_turn() {
    let script = [
        delegate("build"),
        command("echo made > a.txt"),
        Answer::text("Made."),
        Answer::text("Done."),
    ];
    let (home, _server) = scripted(script);
    let report = home.run(["run", "-f", "json", "go"]).succeeded().json();
    assert_eq!(
        report["tool_calls"],
        json!([{"name": "agent", "arguments": {"prompt": "look", "agent": "build"}, "ok": true}])
    );
    assert_eq!(home.read("a.txt"), "made\n");
    home.run(["undo"]).succeeded();
    assert!(!home.project().join("a.txt").exists());
}

#[test]
#[cfg(target_os = "linux")]
fn a_read_only_subagent_is_held_in_even_in_full_mode() {
    let script = [
        delegate("explore").into(),
        command("echo x > a.txt").into(),
        repeat_result(),
        repeat_result(),
    ];
    let (home, _server) = scripted(script);
    let run = home.run(["run", "--permissions", "full", "go"]).succeeded();
    assert!(run.stdout.contains("Permission denied") && !home.project().join("a.txt").exists());
}

#[test]
fn a_subagents_approval_is_refused_at_once_and_blocks_the_run() {
    let script =
        [delegate("build").into(), command("touch a").into(), repeat_result(), repeat_result()];
    let (home, _server) = scripted(script);
    let run = home.run(["run", "--permissions", "ask", "go"]).exited(4);
    assert!(run.stderr.contains("--allow") && !home.project().join("a").exists(), "{}", run.stderr);
}

#[test]
fn an_interrupt_ends_a_subagents_command_and_the_conversation_resumes() {
    let (home, server) = scripted([
        delegate("build"),
        command("echo $$ > pid.part; mv pid.part pid; exec sleep 600"),
    ]);
    let mut child = home.command(["run", "go"]).spawn().unwrap();
    wait_until("the command runs", || home.project().join("pid").exists());
    signal(&child, libc::SIGINT);
    assert_eq!(child.wait().unwrap().code(), Some(130));
    assert_eq!(home.sh("kill -0 $(cat pid) 2>/dev/null || echo gone").trim(), "gone");

    server.push([Answer::text("Back.")]);
    home.run(["run", "--continue", "again"]).succeeded();
    assert_eq!(server.tool_results(), ["The user interrupted the subagent."]);
}

#[test]
fn a_resumed_conversation_keeps_its_agent() {
    let write = Answer::call("write_file", json!({"path": "a.txt", "content": "x"}));
    let (home, _server) = scripted([Answer::text("A plan."), write, Answer::text("Refused.")]);
    home.run(["run", "--agent", "plan", "think"]).succeeded();
    home.run(["run", "--continue", "do it"]).exited(4);
    assert!(!home.project().join("a.txt").exists());
}
