//! The user's commands before a call, after an edit and at the end of a task.

use std::fs;

use mermaid_testkit::{Answer, Home, ModelServer};
use serde_json::{Value, json};

use crate::{command, scripted};

/// A home with these hooks, whose model makes `calls` and then says `ok`.
fn hooked(hooks: &str, calls: impl IntoIterator<Item = Answer>) -> (Home, ModelServer) {
    let (home, server) = scripted(calls.into_iter().chain([Answer::text("ok")]));
    home.use_server(&server, &format!("[hooks]\n{hooks}"));
    (home, server)
}

fn write(path: &str, content: &str) -> Answer {
    Answer::call("write_file", json!({"path": path, "content": content}))
}

fn exists(home: &Home, path: &str) -> bool {
    fs::exists(home.project().join(path)).unwrap()
}

#[test]
fn before_tool_gets_the_call_as_data_at_any_size() {
    let hook = r#"before_tool = 'cat > input; printf "%s|" "$MERMAID_TOOL" "$@" > words'"#;
    let (name, content) = ("it's $(touch run) `touch run` -a", "'; touch run; '".repeat(20_000));
    let (home, _server) = hooked(hook, [write(name, &content)]);
    home.sh("git init -q; mkdir sub");
    home.run(["run", "-C", "sub", "hi"]).succeeded();
    let input: Value = serde_json::from_str(&home.read("input")).unwrap();
    assert!(input == json!({"path": name, "content": content}));
    let file = home.project().join("sub").join(name);
    assert_eq!(home.read("words"), format!("write_file|{}|", file.display()));
    assert!(file.exists() && !exists(&home, "run"));
}

#[test]
fn before_tool_refuses_by_failing_by_hanging_or_by_not_starting() {
    for (hook, reason) in [
        ("echo not on Fridays >&2; exit 3", "not on Fridays"),
        ("sleep 600", "Timed out after 1 s"),
        ("./missing.sh", "Exit code 127"),
    ] {
        let hooks = format!("timeout = 1\nbefore_tool = '{hook}'");
        let (home, server) = hooked(&hooks, [write("a.txt", "a")]);
        home.run(["run", "hi"]);
        let result = &server.tool_results()[0];
        assert!(result.starts_with("Not run: the user's before_tool hook refused it."), "{result}");
        assert!(result.contains(reason) && !exists(&home, "a.txt"), "{result}");
    }
}

#[test]
fn the_model_reads_what_after_edit_prints() {
    let hook = r#"after_edit = 'case "$1" in *bad) echo wrong; exit 1;; *loud) cat "$@";; esac'"#;
    let calls = [write("quiet", "a"), write("loud", "words"), write("bad", "a"), command("ls")];
    let (home, server) = hooked(hook, calls);
    assert!(home.run(["run", "hi"]).succeeded().stderr.contains("hook failed: wrong"));
    let results = server.tool_results();
    let said = results.iter().map(|it| Some(it.split_once("after_edit hook ")?.1));
    assert_eq!(
        said.collect::<Vec<_>>(),
        [None, Some("printed:\nwords"), Some("failed: wrong\n[Exit code 1.]</note>"), None]
    );
}

#[test]
#[cfg(target_os = "linux")]
fn a_hook_is_held_in_even_when_its_call_is_not() {
    // A folder that is neither in the project nor under the temp folder.
    let outside = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
    let escaped = || fs::remove_file(outside.path().join("out")).is_ok();
    let line = format!("touch {}/out; touch ran", outside.path().display());
    let hooks = format!("before_tool = '{line}'\nafter_edit = '{line}'");
    let free = Answer::call("execute_command", json!({"command": "ls", "outside_sandbox": true}));
    for (call, flags, escapes) in [
        (write("a.txt", "a"), ["--permissions", "auto"], false),
        (free, ["--allow", "outside_sandbox(ls)"], false),
        (command("ls"), ["--permissions", "full"], true),
    ] {
        let (home, _server) = hooked(&hooks, [call]);
        home.run(["run", "hi", flags[0], flags[1]]).succeeded();
        assert_eq!((exists(&home, "ran"), escaped()), (true, escapes), "{flags:?}");
    }
}

#[test]
fn a_project_s_hooks_wait_for_trust() {
    let turn = |name| [write(name, "a"), Answer::text("ok")];
    let (home, _server) = scripted([turn("a"), turn("b")].concat());
    let hooks = "before_tool = 'touch before'\nafter_edit = 'touch after'\ncheck = 'touch check'";
    home.write(".mermaid/config.toml", format!("[hooks]\n{hooks}"));
    let ran = || {
        home.run(["run", "hi"]).succeeded();
        ["before", "after", "check"].map(|it| exists(&home, it))
    };
    assert_eq!(ran(), [false; 3]);
    home.run(["trust"]).succeeded();
    assert_eq!(ran(), [true; 3]);
}

#[test]
fn the_check_flag_outranks_the_hook_and_its_runs_are_shown() {
    let (home, _server) = hooked("check = 'false'", [Answer::text("early"), write("made", "a")]);
    let run = home.run(["run", "--check", "ls made", "hi"]).succeeded();
    assert_eq!(run.stdout, "ok\n");
    assert!(run.stderr.starts_with("• check ls made\n  failed:\n  ls: "), "{}", run.stderr);
    assert!(run.stderr.ends_with("• check ls made\n  passed\n"), "{}", run.stderr);
}

#[test]
fn a_turn_that_only_reads_or_may_only_read_is_not_checked() {
    let (home, _server) = hooked("check = 'false'", [Answer::text("An answer.")]);
    home.run(["run", "hi"]).succeeded();
    home.run(["run", "--agent", "review", "--check", "false", "hi"]).succeeded();
}

#[test]
fn a_check_that_keeps_failing_fails_the_run_after_five_tries() {
    let (home, server) = scripted(["Done."; 5].map(Answer::text));
    let run = home.run(["run", "--check", "echo broken; false", "hi"]).exited(1);
    assert!(
        run.stderr.contains("still fails after 5 tries")
            && server.chats()[4].to_string().contains("broken")
    );
}
