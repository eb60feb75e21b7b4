//! `mermaid run`: its input, its output and its exit codes.

use std::io::{BufRead, BufReader, Read, Write};
use std::process::Stdio;

use mermaid_testkit::{Answer, Home, HttpResponse, Run, Step, wait_until};
use serde_json::{Value, json};

use crate::{command, contents, home, scripted, signal};

fn write_a() -> Answer {
    Answer::call("write_file", json!({"path": "a.txt", "content": "a\n"}))
}

fn piping(home: &Home, args: &[&str], input: &[u8]) -> Run {
    let mut child = home.command(args).stdin(Stdio::piped()).spawn().unwrap();
    // Input past the limit is refused before it has all been written.
    child.stdin.take().unwrap().write_all(input).ok();
    child.wait_with_output().unwrap().into()
}

#[test]
fn only_the_answer_goes_to_standard_output() {
    let first = Answer::text("Writing it.")
        .with_reasoning("Hm.")
        .and_call("write_file", json!({"path": "a.txt", "content": "a\n"}));
    let (home, _server) = scripted([first, Answer::text("Done.")]);
    let run = home.run(["run", "make a"]).succeeded();
    assert_eq!((run.stdout.as_str(), home.read("a.txt").as_str()), ("Done.\n", "a\n"));
    assert_eq!(run.stderr, "Writing it.\n• write_file a.txt\n  @@ -0,0 +1 @@\n  +a\n");
}

#[test]
fn json_is_one_object_that_lists_every_call() {
    let (home, server) = scripted([write_a().and_call("nope", json!({})), Answer::text("Done.")]);
    let report = home.run(["run", "-f", "json", "go"]).succeeded().json();
    let sent: usize = server.requests().iter().map(|request| request.body.len() / 4).sum();
    let expected = json!({
        "session": report["session"].as_str().unwrap(), "model": "mock/m", "status": "done", "response": "Done.", "error": null,
        "tool_calls": [
            {"name": "write_file", "arguments": {"path": "a.txt", "content": "a\n"}, "ok": true},
            {"name": "nope", "arguments": {}, "ok": false},
        ],
        "usage": {"input_tokens": sent, "cached_tokens": 0, "output_tokens": 20}, "cost_usd": null,
    });
    assert_eq!(report, expected);
}

#[test]
fn jsonl_streams_the_events() {
    let (home, _server) = scripted([write_a(), Answer::text("Done.")]);
    let stdout = home.run(["run", "-f", "jsonl", "go"]).succeeded().stdout;
    let kinds: Vec<_> = stdout
        .lines()
        .map(|line| serde_json::from_str::<Value>(line).unwrap()["type"].clone())
        .collect();
    let expected = "turn_started model_ready prompted requested usage replied tool_started tool_finished \
                    requested text usage replied turn_ended";
    assert_eq!(kinds, expected.split(' ').collect::<Vec<_>>());
}

#[test]
fn a_failure_before_the_turn_is_json_too() {
    let home = home();
    for (args, cause) in [
        (&["--model", "nope/m"][..], "unknown provider `nope`"),
        (&["--max-steps", "x"], "--max-steps"),
        (&[], "mermaid setup"),
    ] {
        let report = home.run([&["run", "-f", "json", "go"], args].concat()).exited(2).json();
        assert_eq!(report["status"], "failed");
        assert!(report["error"].as_str().unwrap().contains(cause), "{report}");
    }
}

#[test]
fn each_way_to_end_has_its_exit_code_and_says_why_once() {
    let bad_key = HttpResponse::json(401, json!({"error": {"message": "Incorrect API key"}}));
    let cases: [(Vec<Step>, &[&str], _, _, _); 4] = [
        (vec![bad_key.into()], &[], 1, "failed", "Incorrect API key"),
        (vec![write_a().into()], &["--max-steps", "1"], 3, "limit", "step limit of 1"),
        (vec![Answer::text("It begi").cut_off().into()], &[], 3, "limit", "cut off"),
        (
            vec![write_a().into(), Answer::text("No.").into()],
            &["--permissions", "ask"],
            4,
            "blocked",
            "needed approval",
        ),
    ];
    for (script, args, code, status, cause) in cases {
        let requests = script.len();
        let (home, server) = scripted(script);
        let run = home.run([&["run", "-f", "json", "go"], args].concat()).exited(code);
        assert_eq!((&run.json()["status"], server.chats().len()), (&json!(status), requests));
        assert_eq!(run.stderr.matches(cause).count(), 1, "{}", run.stderr);
    }
}

#[test]
fn no_execute_shows_the_calls_and_runs_none() {
    let (home, _server) = scripted([write_a()]);
    let run = home.run(["run", "--no-execute", "-f", "json", "go"]).succeeded();
    assert_eq!(run.json()["tool_calls"][0]["ok"], false);
    assert!(run.stderr.contains("write_file") && !home.project().join("a.txt").exists());
}

#[test]
fn piped_input_is_added_to_the_prompt() {
    let (home, server) = scripted([Answer::text("a"), Answer::text("b")]);
    piping(&home, &["run", "review"], b"\xef\xbb\xbf+ new line\n").succeeded();
    piping(&home, &["run", "-"], b"the task").succeeded();
    let chats = server.chats();
    assert!(contents(&chats[0])[0].ends_with("</note>\n\nreview\n\n+ new line\n"));
    assert!(contents(&chats[1])[0].ends_with("</note>\n\nthe task"));

    assert!(piping(&home, &["run"], b" \n").exited(2).stderr.contains("no prompt"));
    assert!(
        piping(&home, &["run", "go"], &vec![b'x'; 11_000_000])
            .exited(2)
            .stderr
            .contains("over 10.0 MB")
    );
}

#[test]
fn a_pipe_that_nobody_closes_does_not_hold_up_the_run() {
    let (home, _server) = scripted([Answer::text("ok")]);
    let mut child = home.command(["run", "go"]).stdin(Stdio::piped()).spawn().unwrap();
    let _kept_open = child.stdin.take();
    let run = Run::from(child.wait_with_output().unwrap()).succeeded();
    assert!(run.stdout == "ok\n" && run.stderr.contains("no piped input"), "{run:?}");
}

#[test]
fn the_prompt_reaches_the_model_unchanged() {
    let (home, server) = scripted([Answer::text("ok")]);
    let prompt = "/usr/lib has @scope/pkg; mail a@example.com  $HOME";
    home.run(["run", prompt]).succeeded();
    assert!(contents(&server.chats()[0])[0].ends_with(&format!("\n\n{prompt}")));
}

#[test]
fn a_huge_answer_arrives_whole() {
    let answer = "0123456é\n".repeat(500_000);
    let (home, _server) = scripted([Answer::text(&answer)]);
    assert!(home.run(["run", "-f", "json", "go"]).succeeded().json()["response"] == answer);
}

#[test]
fn a_model_cannot_send_the_terminal_commands() {
    let text = "a\x1b]0;title\x07b\u{9b}2J";
    let (home, _server) = scripted([
        Answer::text(text).and_call(text, json!({})),
        Answer::text(text),
        Answer::text(text),
    ]);
    let (plain, json) =
        (home.run(["run", "go"]).succeeded(), home.run(["run", "-f", "json", "go"]).succeeded());
    for output in [&plain.stdout, &plain.stderr, &json.stdout] {
        assert!(!output.contains(['\x1b', '\x07', '\u{9b}']), "{output:?}");
    }
    assert_eq!(json.json()["response"], text);
}

#[test]
fn sigterm_stops_the_children_and_leaves_a_conversation_to_resume() {
    let (home, server) =
        scripted([command("echo started; echo $$ > pid; exec sleep 600"), Answer::text("ok")]);
    let child = home.command(["run", "--permissions", "full", "-f", "json", "go"]).spawn().unwrap();
    wait_until("the command runs", || home.sh("cat pid 2>&- || true").ends_with('\n'));
    signal(&child, libc::SIGTERM);
    assert_eq!(
        Run::from(child.wait_with_output().unwrap()).exited(130).json()["status"],
        "interrupted"
    );
    home.sh("! kill -0 $(cat pid)");

    home.run(["run", "--continue", "and now?"]).succeeded();
    assert!(server.tool_results()[0].contains("started"));
}

#[test]
fn a_reader_that_leaves_ends_the_run_without_a_panic() {
    let (home, server) =
        scripted([command("while echo more; do sleep 0.01; done"), Answer::text("ok")]);
    let mut child =
        home.command(["run", "--permissions", "full", "-f", "jsonl", "go"]).spawn().unwrap();
    let mut lines = BufReader::new(child.stdout.take().unwrap()).lines();
    lines.find(|line| line.as_ref().unwrap().contains("tool_output"));
    drop(lines);
    assert!(!Run::from(child.wait_with_output().unwrap()).exited(130).stderr.contains("panic"));

    home.run(["run", "--continue", "and now?"]).succeeded();
    assert!(server.tool_results()[0].contains("more"));
}

#[test]
fn a_rate_limit_is_a_visible_wait_that_can_be_cancelled() {
    let busy = |seconds| {
        HttpResponse::json(429, json!({"error": {"message": "Slow down"}}))
            .with_header("retry-after", seconds)
    };
    let (home, _server) =
        scripted([busy("0").into(), Answer::text("ok").into(), Step::from(busy("100"))]);
    assert!(home.run(["run", "go"]).succeeded().stderr.contains("Slow down"));

    let mut child = home.command(["run", "go"]).spawn().unwrap();
    let mut stderr = BufReader::new(child.stderr.take().unwrap()).lines();
    assert!(stderr.next().unwrap().unwrap().ends_with("attempt 2 in 100.0 s"));
    signal(&child, libc::SIGINT);
    assert_eq!(child.wait().unwrap().code(), Some(130));
}

#[test]
fn another_working_folder_can_be_named() {
    let (home, _server) = scripted([write_a(), Answer::text("ok")]);
    home.write("sub dir/keep", "");
    home.run(["run", "-C", "sub dir", "go"]).succeeded();
    assert_eq!(home.read("sub dir/a.txt"), "a\n");
    assert!(home.run(["-C", "missing", "run", "go"]).exited(2).stderr.contains("missing"));
}

#[test]
fn a_subagent_s_work_is_labelled_and_its_words_stay_off_standard_output() {
    let delegate = Answer::call("agent", json!({"prompt": "look", "agent": "explore"}));
    let look = Answer::text("Let me\nlook.").and_call("read_file", json!({"path": "a.txt"}));
    let (home, _server) = scripted([delegate, look, Answer::text("inner"), Answer::text("outer")]);
    home.write("a.txt", "a");
    let run = home.run(["run", "hi"]).succeeded();
    assert_eq!(run.stdout, "outer\n");
    let lines = ["Let me", "look.", "• read_file a.txt", "done"];
    assert_eq!(
        run.stderr.lines().skip(1).collect::<Vec<_>>(),
        lines.map(|line| format!("  [explore 1] {line}"))
    );
}

#[test]
#[cfg(target_os = "linux")]
fn kept_output_goes_after_thirty_days() {
    let (home, _server) = scripted([crate::command("true"), Answer::text("ok")]);
    home.sh("mkdir -p ~/.cache/mermaid/output; cd ~/.cache/mermaid/output
        mkdir old recent; touch old/1; touch -d '31 days ago' old; touch -d '29 days ago' recent");
    home.run(["run", "hi"]).succeeded();
    assert_eq!(home.sh("ls ~/.cache/mermaid/output | grep -E 'old|recent'"), "recent\n");
}

#[test]
fn json_stays_whole_for_a_slow_reader_and_warnings_stay_out_of_it() {
    let answer = "0123456é\n".repeat(50_000);
    let (home, _server) = scripted([Answer::text(&answer)]);
    home.write(".mermaid/config.toml", "[permissions]\nmode = \"full\"");
    let mut child = home.command(["run", "-f", "json", "go"]).spawn().unwrap();
    let (mut stdout, mut bytes) = (child.stdout.take().unwrap(), Vec::new());
    while stdout.by_ref().take(10_000).read_to_end(&mut bytes).unwrap() > 0 {
        std::thread::sleep(std::time::Duration::from_millis(5));
    }
    assert!(Run::from(child.wait_with_output().unwrap()).succeeded().stderr.contains("trust"));
    assert!(serde_json::from_slice::<Value>(&bytes).unwrap()["response"] == answer);
}
