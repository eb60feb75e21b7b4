//! `mermaid undo` and `redo`.

use mermaid_testkit::{Answer, Home, wait_until};
use serde_json::json;

use crate::{command, scripted};

fn tree(home: &Home) -> String {
    home.sh("find . -name .git -prune -o -print | sort; find . -name .git -prune -o -type f -print | sort | xargs cksum /dev/null")
}

#[test]
fn removing_everything_is_undone_and_what_was_lost_is_named() {
    let (home, _server) = scripted([command("rm -rf *"), Answer::text("Gone.")]);
    home.sh("git init -q; mkdir -p src/empty; echo code > src/a; echo 'build/\n*.log' > .gitignore; echo kept > x.log; ln -s src/a link");
    let before = tree(&home);
    home.write("build/out", "made");
    home.run(["run", "clean up"]).succeeded();
    assert_eq!(home.sh("ls"), "");

    let expected = "restored link\nrestored src/\nrestored src/a\nrestored src/empty/\nrestored x.log\n\
                    could not restore build/ (an ignored folder)\n";
    assert!(home.run(["undo", "--dry-run"]).succeeded().stdout.ends_with(expected));
    assert_eq!(home.sh("ls"), "");
    assert_eq!(home.run(["undo"]).succeeded().stdout, expected);
    assert_eq!(tree(&home), before);
}

#[test]
fn a_repository_that_a_script_removed_comes_back() {
    let (home, _server) = scripted([command("sh clean"), Answer::text("Gone.")]);
    home.sh("git init -q; echo 'rm -rf $(ls -A)' > clean; git add -A; git -c user.name=a -c user.email=a@localhost commit -qm first");
    home.run(["run", "--permissions", "full", "clean up"]).succeeded();
    assert_eq!(home.sh("ls -A"), "");
    assert_eq!(home.run(["undo"]).succeeded().stdout, "restored .git/\nrestored clean\n");
    assert_eq!(home.sh("git fsck; git status --short; git log --format=%s"), "first\n");
}

#[test]
fn a_turn_by_tool_and_shell_is_one_step_and_later_edits_stay() {
    let edit =
        Answer::call("edit_file", json!({"path": "a", "old_string": "one", "new_string": "ONE"}));
    let (home, server) =
        scripted([edit, command("sed -i.bak s/b/B/ b && rm b.bak untracked"), Answer::text("ok")]);
    home.sh("printf 'one\\n2\\n3\\n4\\nfive\\n' > a; echo b > b; echo u > untracked");
    home.run(["run", "--permissions", "full", "go"]).succeeded();
    server.push([Answer::text("just talk")]);
    home.run(["run", "--continue", "thanks"]).succeeded();
    home.sh("sed -i.bak s/five/mine/ a; echo mine > new");
    let after = tree(&home);

    assert_eq!(home.run(["undo"]).succeeded().stdout, "merged a\nrestored b\nrestored untracked\n");
    assert_eq!(home.sh("cat a b untracked new"), "one\n2\n3\n4\nmine\nb\nu\nmine\n");
    assert!(home.run(["undo"]).succeeded().stdout.contains("nothing to undo"));
    home.run(["redo"]).succeeded();
    assert_eq!(tree(&home), after);
}

#[test]
fn turns_are_undone_one_at_a_time_wherever_a_tool_wrote() {
    let edit = |old, new| {
        [
            Answer::call(
                "edit_file",
                json!({"path": "../notes", "old_string": old, "new_string": new}),
            ),
            Answer::text("ok"),
        ]
    };
    let (home, _server) = scripted([edit("1", "2"), edit("2", "3")].concat());
    home.write("../notes", "1");
    home.run(["run", "--allow", "write(~/notes)", "go"]).succeeded();
    home.run(["run", "--allow", "write(~/notes)", "--continue", "again"]).succeeded();
    for expected in ["2", "1"] {
        home.run(["undo"]).succeeded();
        assert_eq!(home.read("../notes"), expected);
    }
}

#[test]
fn a_command_is_undone_though_mermaid_was_killed_during_it() {
    let (home, _server) = scripted([command(
        "rm precious; while [ ! -e precious ] && [ -e keep ]; do sleep 0.05; done",
    )]);
    home.sh("echo work > precious; touch keep");
    let mut child = home.command(["run", "--permissions", "full", "go"]).spawn().unwrap();
    wait_until("it is removed", || !home.project().join("precious").exists());
    child.kill().unwrap();
    child.wait().unwrap();
    home.write("mine", "later");
    assert_eq!(
        home.run(["undo"]).succeeded().stdout,
        "removed mine\nrestored precious\nThe turn was cut short, so some of these changes may be \
         your own. After an undo, `mermaid redo` brings them back.\n"
    );
    assert_eq!(home.read("precious"), "work\n");
    home.run(["redo"]).succeeded();
    assert_eq!(home.read("mine"), "later");
    home.sh("rm keep");
}

#[test]
fn an_undo_that_only_meets_conflicts_fails() {
    let (home, _server) = scripted([command("echo theirs > a"), Answer::text("ok")]);
    home.write("a", "old\n");
    home.run(["run", "--permissions", "full", "go"]).succeeded();
    home.write("a", "mine\n");
    assert_eq!(home.run(["undo"]).exited(1).stdout, "kept a: it has changed since\n");
    assert_eq!(home.read("a"), "mine\n");
}

#[test]
fn a_turn_that_broke_the_settings_can_be_undone() {
    let broken = json!({"path": ".mermaid/config.toml", "content": "[permisions]\n"});
    let (home, _server) = scripted([Answer::call("write_file", broken), Answer::text("Done.")]);
    home.run(["run", "--permissions", "full", "go"]).succeeded();
    home.run(["run", "more"]).exited(2);
    home.run(["undo"]).succeeded();
    assert_eq!(home.sh("ls -A"), "");
}
