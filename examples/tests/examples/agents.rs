//! The examples that do one task.

use mermaid_testkit::{Answer, ModelServer, Run};
use serde_json::{Value, json};

use crate::rig::{example, with_model};

#[test]
fn the_agent_works_in_its_folder_prints_only_text_and_stores_nothing() {
    let server = ModelServer::start([
        Answer::call("write_file", json!({"path": "a.txt", "content": "hello\n"})),
        Answer::call("execute_command", json!({"command": "cp a.txt b.txt"})),
        Answer::text("Copied.\n\x1b[2J"),
    ]);
    let home = example("agent");
    // The sandbox makes Cargo's empty lock files, so that commands can be let in to them.
    let files = || home.sh("find ../.. -type f ! -path '*/project/*' ! -name '.package-cache*'");
    let before = files();

    let run = Run::of(with_model(&home, &server).arg("Make two files")).succeeded();
    assert!(run.stdout.starts_with("Copied.\n") && !run.stdout.contains('\x1b'), "{run:?}");
    assert_eq!(server.chats()[0]["messages"][1]["content"], "Make two files");
    assert_eq!(home.read("b.txt"), "hello\n");
    assert_eq!((home.sh("ls -A"), files()), ("a.txt\nb.txt\n".into(), before));
}

#[test]
fn the_agent_says_why_it_cannot_go_on() {
    let home = example("agent");
    assert_eq!(home.run(["one"]).exited(1).stderr, "Error: \"usage: agent MODEL PROMPT\"\n");

    let server = ModelServer::start([
        Answer::call("write_file", json!({"path": "../outside", "content": "x"})),
        Answer::text("I may not."),
    ]);
    let Run { stderr, .. } = Run::of(with_model(&home, &server).arg("go")).exited(1);
    assert!(stderr.contains("needed approval") && !stderr.contains("Report"), "{stderr}");
    assert!(!home.path().join("outside").exists());
}

#[test]
fn a_custom_tool_changes_the_programs_data_and_explains_a_failure() {
    let reserve = |count| Answer::call("reserve", json!({"item": "anchor", "count": count}));
    let server = ModelServer::start([reserve(9), reserve(3), Answer::text("Three, then.")]);
    let home = example("custom_tool");
    let run = Run::of(with_model(&home, &server).arg("Nine anchors")).succeeded();

    assert_eq!(run.stdout, "Answer: \"Three, then.\"\nStock: {\"anchor\": 2, \"rope\": 12}\n");
    let results = server.tool_results();
    assert!(results[0].ends_with(r#"The stock is {"anchor": 5, "rope": 12}."#), "{results:?}");
    assert_eq!(results[1], "Reserved. 2 left.");
    let offered = &server.chats()[0]["tools"][0]["function"];
    assert_eq!(offered["description"], "Reserve goods from the stock.");
}

#[test]
fn a_custom_provider_calls_a_tool_and_answers_from_its_result() {
    let home = example("custom_provider");
    home.write("poem.txt", "Full fathom five\nthy father lies\n");
    assert_eq!(home.run(["poem.txt"]).succeeded().stdout, "I read 6 words.\n");
    assert_eq!(home.run(["prose.txt"]).succeeded().stdout, "I could not read that.\n");
}

#[test]
fn the_reducer_goes_through_a_turn_with_no_runtime() {
    let run = example("reducer").run([""; 0]).succeeded();
    let events: Vec<Value> = run.stdout.lines().map(|it| it.parse().unwrap()).collect();
    let kinds: Vec<_> = events.iter().map(|it| it["type"].as_str().unwrap()).collect();
    assert_eq!(
        kinds.join(" "),
        "turn_started model_ready prompted requested replied tool_started tool_finished \
         requested text replied turn_ended"
    );
    assert_eq!([&events[9]["text"], &events[10]["status"]], ["It is noon.", "done"]);
}
