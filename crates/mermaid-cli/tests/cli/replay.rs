//! `--record` and `mermaid replay`.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use mermaid_testkit::{Answer, Home, ModelServer, Run, Terminal};
use serde_json::json;

use crate::{command, scripted};

/// A recorded run that writes a file and runs a command, and the events that it printed.
fn recorded() -> (Home, ModelServer, String) {
    let (home, server) = scripted([
        Answer::call("write_file", json!({"path": "a.txt", "content": "one\n"}))
            .with_reasoning("A file first."),
        command("cat a.txt; sleep 0.1; echo ran >> count"),
        Answer::text("Both are done."),
    ]);
    let run = home.run(["run", "-f", "jsonl", "--record", "tape", "do both"]).succeeded();
    (home, server, run.stdout)
}

#[test]
fn a_replay_shows_what_the_run_showed_and_neither_asks_nor_runs_anything() {
    let (home, server, events) = recorded();
    home.sh("rm a.txt count");
    home.configure("not even = valid");

    assert_eq!(home.run(["replay", "tape", "-f", "jsonl"]).succeeded().stdout, events);
    let replay = home.run(["replay", "tape"]).succeeded();
    assert_eq!(
        replay.stdout,
        "> do both\n• write_file a.txt\n  @@ -0,0 +1 @@\n  +one\n\
         • execute_command cat a.txt; sleep 0.1; echo ran >> count\nBoth are done.\n"
    );
    assert!(replay.stderr.ends_with(" steps are as recorded.\n"), "{}", replay.stderr);
    assert_eq!((server.chats().len(), home.sh("ls").as_str()), (3, "tape\n"));
}

#[test]
fn the_first_step_that_differs_is_named_and_a_new_recording_accepts_it() {
    let (home, ..) = recorded();
    let tape = home.read("tape");
    home.write("tape", tape.replace(r#""status":"done""#, r#""status":"limit""#));
    let lines = tape.lines().count();

    let expected = format!(
        "error: step {}, on line {lines}, differs at cmds[4].emit.status\n  \
         recorded: \"limit\"\n  now:      \"done\"\n  after:    {{\"outcome\":",
        lines - 2
    );
    let replay = home.run(["replay", "tape", "--record", "new"]).exited(1);
    assert!(replay.stderr.starts_with(&expected), "{}", replay.stderr);
    assert_eq!(home.read("new"), tape);
}

#[test]
fn no_secret_is_in_a_recording_and_it_replays_all_the_same() {
    let (key, token) = ("sk-made-up-key-123", "tok_made_up_456");
    let (home, server) = scripted([command(&format!("grep {token} .env")), Answer::text("Yes.")]);
    home.use_server(&server, "api_key_env = \"MOCK_KEY\"");
    home.write(".env", format!("SITE_TOKEN={token}\n"));
    home.write("../tape", "");
    let check = format!("test {key} = {key}");
    let args = ["run", "--record", "../tape", "--check", &check, &format!("use {key}")];
    Run::of(home.command(args).env("MOCK_KEY", key)).succeeded();

    let tape = home.read("../tape");
    assert!(tape.contains("[masked:") && !tape.contains(key) && !tape.contains(token), "{tape}");
    let mode = fs::metadata(home.path().join("tape")).unwrap().permissions().mode();
    assert_eq!(mode & 0o777, 0o600);
    home.run(["replay", "../tape"]).succeeded();
}

#[test]
fn a_recording_in_the_project_is_no_change_of_the_models() {
    let (home, ..) = recorded();
    let undo = home.run(["undo"]).succeeded();
    assert!(!undo.stdout.contains("tape"), "{}", undo.stdout);
    assert_eq!(home.sh("ls"), "tape\n");
}

#[test]
fn a_recording_replaces_only_a_recording_and_never_the_one_being_replayed() {
    let (home, server, _) = recorded();
    let refusal = home.run(["run", "--record", "a.txt", "hi"]).exited(2).stderr;
    assert_eq!(
        refusal,
        "error: cannot record to a.txt: it exists and is not a recording: choose another name\n"
    );
    home.run(["replay", "tape", "--record", "tape"]).exited(2);
    home.run(["run", "--record", "tape", "--model", "misspelt/m", "hi"]).exited(2);
    assert!(home.run(["replay", "tape"]).succeeded().stdout.starts_with("> do both"));
    assert_eq!(home.read("a.txt"), "one\n");

    server.push([Answer::text("Again.")]);
    home.run(["run", "--continue", "--record", "tape", "more"]).succeeded();
    assert_eq!(home.run(["replay", "tape"]).succeeded().stdout, "> more\nAgain.\n");
}

#[test]
fn a_recording_that_a_crash_cut_replays_and_any_other_damage_is_named() {
    let (home, ..) = recorded();
    let tape = home.read("tape");
    home.write("cut", &tape.as_bytes()[..tape.len() - 20]);
    home.write("crlf", tape.replace('\n', "\r\n"));
    home.write("holed", tape.replacen(r#"{"step""#, r#"{"stop""#, 1));
    home.run(["replay", "cut"]).succeeded();
    home.run(["replay", "crlf"]).succeeded();

    let fault = |file| home.run(["replay", file]).exited(2).stderr;
    assert!(fault("holed").starts_with("error: cannot replay holed: line 3 cannot be read"));
    for file in ["a.txt", "/dev/zero"] {
        assert!(fault(file).ends_with("it is not a recording: make one with --record FILE\n"));
    }
}

#[test]
fn the_terminal_app_records_each_of_its_conversations() {
    let (home, _server) = scripted([Answer::text("First answer."), Answer::text("Second answer.")]);
    let mut terminal = Terminal::start(&home.command(["--record", "tape", "one"]), 100, 30);
    terminal.wait_for("First answer.");
    terminal.wait_for_no("Esc");
    terminal.send("/clear");
    terminal.wait_for("/clear");
    terminal.send("\r");
    terminal.wait_for_no("First answer.");
    terminal.send("two");
    terminal.wait_for("two");
    terminal.send("\r");
    terminal.wait_for("Second answer.");
    terminal.wait_for_no("Esc");
    terminal.send("\x03");
    terminal.exit_code();

    let replay = home.run(["replay", "tape"]).succeeded();
    assert_eq!(replay.stdout, "> one\nFirst answer.\n> two\nSecond answer.\n");
}
