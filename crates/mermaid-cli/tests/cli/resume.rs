//! Saved conversations, and what a crash or an interrupt leaves of them.

use std::fs;
use std::path::PathBuf;
use std::time::Duration;

use mermaid_testkit::{Answer, Home, Run, Step, wait_until};
use serde_json::json;

use crate::terminal::{enter, open};
use crate::{command, contents, scripted, signal};

pub(crate) fn logs(home: &Home) -> Vec<PathBuf> {
    let found = home.sh("find .. -path '*/mermaid/projects/*' -name '2*.jsonl' | sort");
    found.lines().map(|path| home.project().join(path)).collect()
}

#[test]
fn a_resumed_request_extends_the_last_one_whatever_changed_meanwhile() {
    let (home, server) = scripted([
        command("echo hi"),
        Answer::text("one"),
        Answer::text("two"),
        Answer::text("three"),
    ]);
    let first = home.run(["run", "--permissions", "full", "-f", "json", "go"]).succeeded().json();
    let elsewhere = |args: &[&str]| Run::of(home.command(args).env("TZ", "AAA-24")).succeeded();
    elsewhere(&["run", "--continue", "--permissions", "read-only", "more"]);
    elsewhere(&["run", "--resume", first["session"].as_str().unwrap(), "again"]);

    let chats = server.chats();
    for pair in chats.windows(2) {
        let messages = |index: usize| pair[index]["messages"].as_array().unwrap();
        assert!(messages(1).starts_with(messages(0)) && pair[0]["tools"] == pair[1]["tools"]);
    }
    let last = contents(&chats[3]);
    assert!(last[4].contains("Today is") && last[4].contains("read-only now"), "{last:?}");
    assert_eq!(last[6], "<note>The project is no longer read-only.</note>\n\nagain");
}

#[test]
fn stopped_in_the_second_of_three_calls_each_has_one_result_and_none_runs_again() {
    for (stop, second, third) in
        [(libc::SIGINT, "nterrupt", "Not run"), (libc::SIGKILL, "stopped before", "stopped before")]
    {
        let lines = [
            "echo 2 >> ran; while [ ! -e over ] && [ -e ran ]; do sleep 0.05; done",
            "echo 3 >> ran",
        ];
        let three = lines.iter().fold(command("echo 1 >> ran; echo first"), |answer, line| {
            answer.and_call("execute_command", json!({"command": line}))
        });
        let (home, server) = scripted([three, Answer::text("ok")]);
        home.write("ran", "");
        let mut child = home.command(["run", "--permissions", "full", "go"]).spawn().unwrap();
        wait_until("the second call runs", || home.read("ran") == "1\n2\n");
        signal(&child, stop);
        child.wait().unwrap();
        home.write("over", "");

        home.run(["run", "--permissions", "full", "--continue", "go on"]).succeeded();
        let results = server.tool_results();
        assert!(
            results[0].contains("first")
                && results[1].contains(second)
                && results[2].contains(third),
            "{results:?}"
        );
        assert_eq!((results.len(), home.read("ran").as_str()), (3, "1\n2\n"));
    }
}

#[test]
fn killed_at_any_moment_it_resumes_with_all_that_it_had_sent() {
    let mut dice = fastrand::Rng::with_seed(1);
    for _ in 0..20 {
        let step = |n| {
            command(&format!("echo step {n}"))
                .and_call("write_file", json!({"path": format!("{n}"), "content": "x"}))
        };
        let (home, server) = scripted((0..30).map(|n| step(n).into()).chain([Step::hang()]));
        let mut child = home.command(["run", "--permissions", "full", "go"]).spawn().unwrap();
        wait_until("it has begun", || !server.requests().is_empty() && !server.chats().is_empty());
        std::thread::sleep(Duration::from_micros(dice.u64(..80_000)));
        child.kill().unwrap();
        child.wait().unwrap();

        // The server turns down any request in which a call lacks its result.
        let fresh = mermaid_testkit::ModelServer::start([Answer::text("ok")]);
        home.use_server(&fresh, "");
        home.run(["run", "--permissions", "full", "--continue", "go on"]).succeeded();
        assert!(contents(&fresh.chats()[0]).starts_with(&contents(server.chats().last().unwrap())));
    }
}

#[test]
fn a_damaged_log_loads_what_is_whole_with_a_warning() {
    let (home, server) = scripted(["one", "two", "three", "four"].map(Answer::text));
    home.run(["run", "first"]).succeeded();
    home.run(["run", "--continue", "second"]).succeeded();
    let log = &logs(&home)[0];
    let text = fs::read_to_string(log).unwrap().replace("\"one\"", "\0\0\0\0\0");
    fs::write(log, &text[..text.len() - 20]).unwrap();

    assert!(
        home.run(["run", "--continue", "third"]).succeeded().stderr.contains("2 of its records")
    );
    home.run(["run", "--continue", "fourth"]).succeeded();
    let last = server.chats().pop().unwrap();
    let kept: Vec<_> = ["first", "second", "third", "three", "fourth"]
        .iter()
        .map(|it| last.to_string().contains(it))
        .collect();
    assert_eq!(kept, [true; 5]);
}

#[test]
fn a_conversation_that_is_open_elsewhere_is_refused() {
    let (home, server) = scripted([Step::hang()]);
    let mut first = home.command(["run", "go"]).spawn().unwrap();
    wait_until("it has asked", || !server.chats().is_empty());
    assert!(home.run(["run", "--continue", "me too"]).exited(2).stderr.contains("open in another"));
    signal(&first, libc::SIGINT);
    first.wait().unwrap();
}

#[test]
fn continue_takes_this_projects_latest() {
    let (home, server) = scripted(["a", "b", "c", "d"].map(Answer::text));
    home.write("../other/keep", "");
    home.sh("git init -q; mkdir sub");
    assert!(
        home.run(["run", "--continue", "go"]).exited(2).stderr.contains("no saved conversation")
    );
    for args in [
        ["run", "-C", ".", "old"],
        ["run", "-C", "sub", "latest"],
        ["run", "-C", "../other", "foreign"],
    ] {
        home.run(args).succeeded();
    }
    home.run(["run", "--continue", "go on"]).succeeded();
    assert_eq!(contents(&server.chats()[3])[1..], ["b", "go on"]);
    assert!(
        home.run(["run", "--resume", "nope", "go"])
            .exited(2)
            .stderr
            .contains("no conversation `nope`")
    );
}

#[test]
fn what_the_model_has_read_is_remembered_across_a_resume() {
    let write = Answer::call("write_file", json!({"path": "a", "content": "new"}));
    let (home, _server) = scripted([
        Answer::call("read_file", json!({"path": "a"})),
        Answer::text("ok"),
        write,
        Answer::text("ok"),
    ]);
    home.write("a", "old");
    home.run(["run", "read it"]).succeeded();
    home.run(["run", "--continue", "replace it"]).succeeded();
    assert_eq!(home.read("a"), "new");
}

#[test]
fn a_log_that_cannot_be_written_is_reported_once_and_the_work_goes_on() {
    let (home, _server) = scripted([Answer::text("ok")]);
    home.write(home.data_folder().join("projects"), "a file in the way");
    let run = home.run(["run", "go"]);
    let run = run.succeeded();
    assert_eq!((run.stdout.as_str(), run.stderr.matches("not being saved").count()), ("ok\n", 1));
}

#[test]
fn a_conversation_outlives_a_year_and_a_rename_but_trust_and_undo_stay_behind() {
    let write = Answer::call("write_file", json!({"path": "a", "content": "new"}));
    let (home, server) = scripted([write]);
    server.push(["one", "two", "three"].map(Answer::text));
    home.write("../old/.mermaid/config.toml", "[permissions]\nmode = \"full\"\n");
    home.run(["-C", "../old", "trust"]).succeeded();
    let first = home.run(["-C", "../old", "run", "-f", "json", "go"]).succeeded().json();
    home.sh(&format!("touch -t 200001010000 '{}'", logs(&home)[0].display()));
    home.sh("mv ../old ../new; cp -Rp ../new ../copy; cp -Rp ../new ../old");

    home.run(["-C", "../copy", "run", "--continue", "no"]).exited(2);
    let renamed = home.run(["-C", "../new", "run", "--continue", "more"]).succeeded();
    assert!(renamed.stderr.contains("mermaid trust"), "{}", renamed.stderr);
    assert!(contents(&server.chats()[2]).contains(&"one"));
    home.run(["-C", "../old", "run", "--continue", "no"]).exited(2);
    home.run(["-C", "../new", "undo"]);
    assert_eq!([home.read("../old/a"), home.read("../new/a")], ["new", "new"]);
    open(&home, &["-C", "../new", "--sessions"]).wait_for("❯ go");

    home.run(["run", "--resume", first["session"].as_str().unwrap(), "again"]).succeeded();
    let last = &server.chats()[3];
    assert!(contents(last).contains(&"two"));
    assert!(last.to_string().contains(home.project().to_str().unwrap()), "{last}");
}

#[test]
fn all_that_is_saved_is_the_owners_alone() {
    let write = Answer::call("write_file", json!({"path": "a", "content": "new"}));
    let (home, _server) = scripted([write, Answer::text("ok")]);
    home.run(["run", "go"]).succeeded();
    let open_to_others = "-perm -040 -o -perm -020 -o -perm -004 -o -perm -002";
    assert_eq!(home.sh(&format!("find '{}' {open_to_others}", home.data_folder().display())), "");
}

#[test]
fn the_picker_finds_one_of_two_thousand_without_reading_a_huge_one() {
    let (home, _server) = scripted([Answer::text("Alpha.")]);
    home.run(["run", "needle"]).succeeded();
    let log = &logs(&home)[0];
    let other = fs::read_to_string(log).unwrap().replace("needle", "hay");
    for n in 0..2000 {
        fs::write(log.with_file_name(format!("{n}.jsonl")), &other).unwrap();
    }
    let huge = fs::File::options().write(true).open(log.with_file_name("0.jsonl"));
    huge.unwrap().set_len(200_000_000).unwrap();

    let mut terminal = open(&home, &["--sessions"]);
    terminal.wait_for("❯ hay");
    terminal.send("needle");
    terminal.wait_for("❯ needle");
    enter(&mut terminal, "", "Alpha.");
}

#[test]
fn a_change_in_git_leaves_each_request_the_start_of_the_next() {
    let (home, server) = scripted((0..2).flat_map(|_| [command("sleep 0.3"), Answer::text("ok")]));
    home.sh("git init -qb main");
    home.run(["run", "--permissions", "full", "go"]).succeeded();
    home.sh("touch new; git checkout -qb side");
    home.run(["run", "--permissions", "full", "--continue", "more"]).succeeded();
    for pair in server.chats().windows(2) {
        let messages = |index: usize| pair[index]["messages"].as_array().unwrap();
        assert!(messages(1).starts_with(messages(0)) && pair[0]["tools"] == pair[1]["tools"]);
    }
}
