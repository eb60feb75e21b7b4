//! The command tool, as a model meets it.

use mermaid_testkit::{Answer, Home, ModelServer, Run, wait_until};
use serde_json::json;

use crate::files::{GO, assert_says, results, results_of};

/// A pipeline that ignores SIGTERM, with a child that has left both its session and its parent.
/// Each process adds its id to `pids`, and `ready` appears once they all have.
const STUBBORN: &str = r#"touch pids; echo began; trap '' TERM
    stay='echo $$ >> pids; exec sleep 600'
    (perl -MPOSIX -e 'setsid; exec @ARGV' sh -c "$stay" &)
    (until [ $(wc -l < pids) = 3 ]; do sleep 0.01; done; touch ready) &
    sh -c "$stay" | env -i sh -c "$stay""#;

pub(crate) fn sh(command: &str) -> Answer {
    Answer::call("execute_command", json!({"command": command}))
}

/// Those of the processes named in `pids` that have not ended.
pub(crate) fn survivors(home: &Home) -> String {
    home.sh(
        "for pid in $(cat pids); do ps -o stat= -o args= -p $pid | grep -v '^ *Z' || true; done",
    )
}

#[test]
fn both_streams_come_in_order_and_then_how_it_ended() {
    let home = crate::home();
    let results =
        results(&home, ["echo a; echo b >&2; echo c; exit 3", "true", "kill -9 $$"].map(sh));
    assert_says(&results[0], "a\nb\nc\n[Exit code 3.]");
    assert_eq!(results[1], "[Done, with no output.]");
    assert_says(&results[2], "SIGKILL");
}

#[test]
fn nothing_waits_for_a_person() {
    let home = crate::home();
    home.sh("git init -q; git config user.name A; git config user.email a@example.com
        git config core.editor 'sleep 600 #'; git config core.pager 'sleep 600'
        echo 1 > a; git add a; git commit -qm first; git branch side
        echo 2 > a; git commit -qam second; git checkout -q side; echo 3 > a; git commit -qam third
        git rebase - || git add a");
    let mut binary = home.command(GO);
    binary.envs(["EDITOR", "VISUAL", "GIT_EDITOR", "PAGER"].map(|name| (name, "sleep 600 #")));
    let commands = [
        "git commit",
        "git rebase --continue",
        "read -p 'Sure? ' answer",
        "head -1 /dev/tty",
        "cat; git -p log -1 --format=%s | $PAGER",
        "GIT_EDITOR=true git rebase --continue",
    ];
    let results = results_of(&mut binary, &home, commands.map(sh));
    assert_says(&results[0], "No editor can open here.");
    assert_says(&results[1], "No editor can open here.");
    assert_says(&results[2], "Commands get no input or terminal");
    assert_says(&results[3], "Commands get no input or terminal");
    assert_eq!(results[4], "second");
    assert_says(&results[5], "Successfully rebased");
}

#[test]
fn background_processes_are_not_waited_for_and_last_until_the_end() {
    let home = crate::home();
    let commands = [
        "sleep 600 & echo $! >> pids; echo ok",
        "perl -MPOSIX -e 'setsid; sleep 600' & echo $! >> pids; echo ok",
        "yes & echo $! >> pids",
        // It can finish only if its output is still being read after its command has returned.
        "(until [ -e go ]; do sleep 0.01; done; seq 500000 && touch done) & echo ok",
        "touch go; until [ -e done ]; do sleep 0.01; done; kill -0 $(cat pids) && echo ok",
    ];
    let mut results = results(&home, commands.map(sh));
    results.remove(2);
    assert_eq!(results, ["ok"; 4]);
    assert_eq!(survivors(&home), "");
}

#[test]
fn a_timeout_ends_the_whole_tree_and_keeps_the_output() {
    let home = crate::home();
    let stubborn = Answer::call("execute_command", json!({"command": STUBBORN, "timeout": 2}));
    let check = sh("ls ready; for pid in $(cat pids); do ps -o stat= -p $pid; done | grep -vc Z");
    let results = results(&home, [stubborn, check]);
    assert_says(&results[0], "began\n[Timed out after 2 s");
    assert_says(&results[1], "ready\n0\n");
}

#[test]
fn an_interrupt_ends_the_whole_tree_and_keeps_the_output() {
    let home = crate::home();
    let server = ModelServer::start([sh(STUBBORN), Answer::text("ok")]);
    home.use_server(&server, "");
    let binary = home.command(GO).spawn().unwrap();
    wait_until("the command is under way", || home.project().join("ready").exists());
    home.sh(&format!("kill -INT {}", binary.id()));
    Run::from(binary.wait_with_output().unwrap()).exited(130);
    assert_eq!(survivors(&home), "");

    home.run(["run", "--continue", "and now?"]).succeeded();
    assert_says(&server.tool_results()[0], "began\n[Interrupted");
}

#[test]
fn a_gigabyte_of_output_gives_both_ends_and_takes_no_memory() {
    let home = crate::home();
    let memory = || sh("ps -o rss= -p $PPID");
    let flood = "echo first; yes 0123456789 | head -c 1000000000; ps -o rss= -p $PPID > after
        echo; echo 'error: last' >&2; exit 2";
    let results = results(&home, [memory(), sh(flood)]);
    assert_says(&results[1], "first\n0123456789\n");
    assert_says(&results[1], " MB left out");
    assert_says(&results[1], "\nerror: last\n[Exit code 2.]");
    let kilobytes = |text: &str| text.trim().parse::<u64>().unwrap();
    assert!(kilobytes(&home.read("after")) < kilobytes(&results[0]) + 20_000);
}

#[test]
fn only_clean_text_reaches_the_model_and_the_terminal() {
    let home = crate::home();
    home.write("noise", b"\x1b[31mred\x1b[0m\x1b]0;title\x07\n1%\r50%\r100%\r\na\0b\xff\x1b[2J");
    let server = ModelServer::start([sh("cat noise"), Answer::text("ok")]);
    home.use_server(&server, "");
    let run = home.run(GO).succeeded();
    assert_eq!(server.tool_results(), ["red\n100%\na b\u{fffd}"]);
    assert!(!(run.stdout + &run.stderr).contains(['\x1b', '\x07', '\0']));
}

#[test]
fn a_command_runs_after_the_working_folder_is_deleted() {
    let home = crate::home();
    let results = results(&home, [r#"rmdir "$PWD""#, "pwd"].map(sh));
    let note = "[The working folder had been deleted, so it was made again.]";
    assert_eq!(results[1], format!("{}\n{note}", home.project().display()));
}

#[test]
#[cfg(target_os = "linux")]
fn killing_mermaid_ends_commands_jobs_and_all_that_they_left() {
    use std::os::unix::process::CommandExt;

    // Only its ancestry gives the first away, and only its session the second.
    let left = r#"stay='echo $$ >> others; exec sleep 600'; touch others
        (env -i setsid sh -c "$stay"; true) & env -i sh -c "$stay" &
        until [ $(wc -l < others) = 2 ]; do sleep 0.01; done"#;
    let job = "echo $$ >> others; trap 'touch tidied; exit' TERM; echo http://localhost:1/
        sleep 600 & wait";
    for permissions in ["auto", "full"] {
        let start = json!({"command": "bash job", "background": true});
        let steps = [sh("bash left"), Answer::call("execute_command", start), sh("bash stubborn")];
        let (home, _server) = crate::scripted(steps);
        for (name, script) in [("left", left), ("job", job), ("stubborn", STUBBORN)] {
            home.write(name, script);
        }
        let mut command = home.command(["run", "--permissions", permissions, "go"]);
        let mut binary = command.process_group(0).spawn().unwrap();
        wait_until("the command is under way", || home.project().join("ready").exists());
        home.sh("cat others >> pids");
        assert_eq!(survivors(&home).lines().count(), 6);
        home.sh(&format!("kill -s KILL -- -{}", binary.id()));
        binary.wait().unwrap();
        wait_until("they have all ended", || survivors(&home).is_empty());
        assert!(home.project().join("tidied").exists());
    }
}
