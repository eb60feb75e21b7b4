//! Several users of one folder, and those that die.

use std::os::unix::process::ExitStatusExt;
use std::{env, thread};

use super::*;

const CUT_SHORT: &str = "./ (the turn was cut short)";

#[test]
fn what_another_conversation_records_during_a_command_is_not_ours() {
    let scene = Scene::new("printf 'a\\nb\\nc\\n' > shared");
    let (other, ours) = (scene.other(), begin(&scene.checkpoints, "ours", 1, Reach::Project));
    scene.shell("echo > ours; printf 'A\\nb\\nc\\n' > shared");
    let theirs = begin(&other, "theirs", 1, Reach::Project);
    scene.shell("echo > theirs; printf 'A\\nb\\nC\\n' > shared");
    other.end(theirs).unwrap();
    let unfinished = begin(&other, "theirs", 1, scene.paths(&["unfinished"]));
    scene.shell("echo > unfinished");
    scene.checkpoints.end(ours).unwrap();
    other.end(unfinished).unwrap();

    assert_eq!(scene.undo(), ["removed ours", "merged shared"]);
    assert_eq!(scene.read("shared"), "a\nb\nC\n");
    assert_eq!(
        lines(other.undo(None, false).unwrap()),
        ["merged shared", "removed theirs", "removed unfinished"]
    );
}

#[test]
fn many_at_once_each_undo_their_own() {
    let scene = Scene::new("");
    thread::scope(|scope| {
        for name in ["a", "b", "c", "d"] {
            let (scene, checkpoints) = (&scene, scene.other());
            scope.spawn(move || {
                for turn in 1..20 {
                    checkpoints.warm(&CancellationToken::new()).unwrap();
                    let watcher = begin(&checkpoints, "ours", turn, Reach::Project);
                    let bracket = begin(&checkpoints, name, turn, scene.paths(&[name]));
                    fs::write(scene.project.join(name), turn.to_string()).unwrap();
                    checkpoints.end(bracket).unwrap();
                    checkpoints.end(watcher).unwrap();
                }
                assert_eq!(
                    lines(checkpoints.undo(Some(name), false).unwrap()),
                    [format!("restored {name}")]
                );
                assert_eq!(scene.read(name), "18");
            });
        }
    });
    assert_eq!(scene.undo(), ["nothing"]);
}

#[test]
fn a_process_killed_during_a_command_can_still_be_undone() {
    const VICTIM: &str = "CHECKPOINT_VICTIM";
    if let Some(top) = env::var_os(VICTIM).map(PathBuf::from) {
        let checkpoints = Checkpoints::new(top.join("project"), top.join("data"));
        let _bracket = begin(&checkpoints, "ours", 1, Reach::Project);
        let line = format!("rm -r src; echo b > a; kill -9 {}", std::process::id());
        Command::new("sh").args(["-c", &line]).current_dir(top.join("project")).status().unwrap();
        unreachable!();
    }
    let scene = Scene::new("mkdir src; echo a | tee a > src/a");
    let before = scene.tree();
    let mut victim = Command::new(env::current_exe().unwrap());
    let output = victim.arg("a_process_killed_during").env(VICTIM, &scene.top).output().unwrap();
    assert_eq!(output.status.signal(), Some(9));
    scene.checkpoints.warm(&CancellationToken::new()).unwrap();
    assert_eq!(scene.undo(), ["restored a", "restored src/", "restored src/a", CUT_SHORT]);
    assert_eq!(scene.tree(), before);
}

#[test]
fn a_call_under_way_is_left_open_and_an_abandoned_one_is_ended() {
    let scene = Scene::new("echo a > file");
    let bracket = begin(&scene.checkpoints, "ours", 1, scene.paths(&["file"]));
    scene.shell("rm file");
    assert_eq!(scene.undo(), ["nothing"]);
    drop(bracket);
    assert_eq!(scene.undo(), ["restored file", CUT_SHORT]);
}

#[test]
fn the_draft_of_a_tool_that_was_killed_is_removed() {
    let scene = Scene::new("mkdir src; echo a | tee src/file > src/.mermaid-config");
    let before = scene.tree();
    drop(begin(&scene.checkpoints, "ours", 1, scene.paths(&["src/file"])));
    scene.shell("echo half > src/.mermaid-draft-x7Kq2p");
    scene.command(2, "true");
    assert_eq!(scene.tree(), before);
}

#[test]
fn work_done_long_after_a_command_was_cut_short_is_not_undone() {
    let scene = Scene::new("echo a | tee gone > edited");
    drop(begin(&scene.checkpoints, "ours", 1, Reach::Project));
    scene.shell(r#"sed -i.old 's/"began":"..../"began":"2001/' ../data/open/*.json; rm gone; echo b > edited"#);
    assert_eq!(
        scene.undo(),
        ["restored gone", CUT_SHORT, "edited (changed long after the command was cut short)"]
    );
}

#[test]
fn a_conversations_changes_are_listed_from_inside_a_call_without_those_undone() {
    let scene = Scene::new("printf 1 > a");
    assert_eq!(scene.checkpoints.changes("ours").unwrap(), []);
    scene.command(1, "printf 2 > a; mkdir d; ln -s a d/link");
    scene.call("theirs", 1, Reach::Project, "printf 1 > theirs");
    scene.call("ours", 2, scene.paths(&["a"]), "rm a");
    scene.command(3, "printf 1 > undone");
    scene.undo();

    let _open = begin(&scene.checkpoints, "ours", 4, Reach::Project);
    let hash = |text: Option<&str>| text.map(|it| mermaid_core::ContentHash::of(it.as_bytes()));
    let expected =
        [("a", Some("1"), Some("2")), ("d/link", None, Some("a")), ("a", Some("2"), None)];
    let expected = expected.map(|(name, before, after)| mermaid_core::Change {
        path: scene.project.join(name),
        before: hash(before),
        after: hash(after),
    });
    assert_eq!(scene.checkpoints.changes("ours").unwrap(), expected);
}

#[test]
fn a_scan_is_used_again_only_within_its_turn_and_while_nobody_else_has_recorded() {
    let reuse = std::time::Duration::from_secs(600);
    let scene =
        Scene::new("printf 1 > a; sleep 0.1").limited(Limits { reuse, ..Limits::default() });
    let after_a_quiet_call = |turn, meanwhile: &dyn Fn(), next_turn| {
        scene.command(turn, "true");
        meanwhile();
        scene.command(next_turn, "printf 1 > ours");
        scene.undo()
    };
    let user = || scene.shell("printf 1 > users");
    assert_eq!(after_a_quiet_call(1, &user, 1), ["removed ours", "removed users"]);
    assert_eq!(after_a_quiet_call(2, &user, 3), ["removed ours"]);

    let other = || {
        let (other, reach) = (scene.other(), scene.paths(&["theirs"]));
        let bracket = begin(&other, "theirs", 1, reach);
        scene.shell("printf 1 > theirs; sleep 0.1");
        other.end(bracket).unwrap();
    };
    scene.shell("sleep 0.1");
    assert_eq!(after_a_quiet_call(4, &other, 4), ["removed ours"]);
}

#[test]
fn a_file_that_was_left_out_stays_so_after_its_process_has_died() {
    let scene = Scene::new("printf 1 > tape");
    let recording = scene.other().leaving_out([scene.project.join("tape")]);
    drop(begin(&recording, "ours", 1, Reach::Project));
    scene.shell("printf 2 >> tape; printf 1 > made");
    assert_eq!(scene.undo(), ["removed made", CUT_SHORT]);
}
