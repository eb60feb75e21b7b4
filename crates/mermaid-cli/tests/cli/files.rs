//! The file tools, as a model meets them.

pub(crate) mod documents;

use std::fs;
use std::os::unix::fs::{MetadataExt, chown};
use std::process::Command;

use mermaid_testkit::{Answer, Home, ModelServer, Run, Step};
use serde_json::json;

/// The arguments of a run in which every call is allowed.
pub(crate) const GO: [&str; 4] = ["run", "--permissions", "full", "go"];

/// Runs the binary while the model takes `steps`, and gives the result of each call.
pub(crate) fn results<S: Into<Step>>(
    home: &Home,
    steps: impl IntoIterator<Item = S>,
) -> Vec<String> {
    results_of(&mut home.command(GO), home, steps)
}

/// The same, for a binary that is started by `command`.
pub(crate) fn results_of<S: Into<Step>>(
    command: &mut Command,
    home: &Home,
    steps: impl IntoIterator<Item = S>,
) -> Vec<String> {
    let server = ModelServer::start(steps);
    server.push([Answer::text("ok")]);
    home.use_server(&server, "");
    Run::of(command).succeeded();
    server.tool_results()
}

fn read(path: &str) -> Answer {
    Answer::call("read_file", json!({"path": path}))
}

fn write(path: &str, content: &str) -> Answer {
    Answer::call("write_file", json!({"path": path, "content": content}))
}

fn edit(path: &str, old: &str, new: &str) -> Answer {
    Answer::call("edit_file", json!({"path": path, "old_string": old, "new_string": new}))
}

fn delete(path: &str) -> Answer {
    Answer::call("delete_file", json!({"path": path}))
}

/// The user saves a file just before the model gives `answer`.
fn after_saving(home: &Home, path: &str, content: &'static str, answer: Answer) -> Step {
    let path = home.project().join(path);
    Step::with(move |_| {
        fs::write(path, content).unwrap();
        answer
    })
}

fn numbered(lines: usize) -> String {
    (1..=lines).map(|number| format!("value_{number} = compute({number})\n")).collect()
}

#[track_caller]
pub(crate) fn assert_says(result: &str, expected: &str) {
    assert!(result.contains(expected), "{expected:?} is not in:\n{result}");
}

#[test]
fn line_endings_survive_and_new_lines_take_the_local_one() {
    let home = crate::home();
    let files = [
        ("crlf", "a\r\nb\r\nc\r\n", "a\r\nB\r\nnew\r\nc\r\n"),
        ("mixed", "a\nb\r\nc\n", "a\nB\r\nnew\r\nc\n"),
        ("unended", "a\nb\nc", "a\nB\nnew\nc"),
    ];
    let edits = files.map(|(name, before, _)| {
        home.write(name, before);
        edit(name, "a\nb\nc", "a\nB\nnew\nc")
    });
    results(&home, edits);
    assert_eq!(files.map(|(name, ..)| home.read(name)), files.map(|(.., after)| after));

    let results = results(&home, [read("crlf"), write("crlf", "a\nz\n")]);
    assert_eq!((&*results[0], &*home.read("crlf")), ("a\nB\nnew\nc\n", "a\r\nz\r\n"));
}

#[test]
fn encodings_and_their_marks_survive() {
    let home = crate::home();
    let encodings: [fn(String) -> Vec<u8>; 3] = [
        String::into_bytes,
        |text| text.encode_utf16().flat_map(u16::to_le_bytes).collect(),
        |text| text.encode_utf16().flat_map(u16::to_be_bytes).collect(),
    ];
    for encode in encodings {
        let path = home.write("a", encode("\u{feff}café 🐟\n".into()));
        let results = results(&home, [read("a"), edit("a", "café", "日本")]);
        assert_eq!(results, ["café 🐟\n", "Edited a at line 1."]);
        assert_eq!(fs::read(path).unwrap(), encode("\u{feff}日本 🐟\n".into()));
    }
}

#[test]
fn a_file_that_is_not_unicode_takes_ascii_edits_only() {
    let home = crate::home();
    let path = home.write("a", b"caf\xe9 = 1\n\x93x\x94 = 2\n");
    let results = results(
        &home,
        [
            read("a"),
            edit("a", "= 2", "= 3"),
            edit("a", "caf\u{fffd} = 1", "caf\u{fffd} = 4"),
            edit("a", "= 3", "= é"),
            write("a", "\u{fffd}\u{fffd}\u{fffd}"),
        ],
    );
    assert_says(&results[0], "caf\u{fffd} = 1");
    assert_says(&results[3], "would mix encodings");
    assert_says(&results[4], "would mix encodings");
    assert_eq!(fs::read(path).unwrap(), b"caf\xe9 = 4\n\x93x\x94 = 3\n");
}

#[test]
fn a_near_match_is_applied_in_the_style_of_the_file() {
    let home = crate::home();
    home.write("a.py", "# “Hi”  \nif a:\n\tsay(‘x’) \n\tgo()\n");
    let new = "    say('x')\n    if b:\n        go()\n";
    results(&home, [edit("a.py", "    say('x')\n    go()\n", new)]);
    assert_eq!(home.read("a.py"), "# “Hi”  \nif a:\n\tsay(‘x’) \n\tif b:\n\t\tgo()\n");
}

#[test]
fn an_edit_with_no_single_match_writes_nothing_and_shows_the_way() {
    let home = crate::home();
    home.write("small", "x\ny\nx\n");
    home.write("large", numbered(2000));
    let results = results(
        &home,
        [
            edit("small", "", "z"),
            edit("small", "w", "z"),
            edit("small", "x", "z"),
            edit("large", "value_700 = calculate(700)", "z"),
        ],
    );
    assert_says(&results[0], "old_string is empty");
    assert_says(&results[1], "The file now holds:\nx\ny\nx\n");
    assert_says(&results[2], "2 times, at lines 1, 3.");
    assert_says(&results[3], "\nvalue_700 = compute(700)\n");
    assert_says(&results[3], "Lines 697-703 of 2000");
    assert_eq!([home.read("small"), home.read("large")], ["x\ny\nx\n".into(), numbered(2000)]);
}

#[test]
fn edits_in_one_reply_build_on_each_other_and_a_command_sees_them() {
    let home = crate::home();
    home.write("a", "one one");
    let all = json!({"path": "a", "old_string": "one", "new_string": "two", "replace_all": true});
    let reply = Answer::call("edit_file", all)
        .and_call("edit_file", json!({"path": "a", "old_string": "two ", "new_string": "three "}))
        .and_call("edit_file", json!({"path": "a", "old_string": "three", "new_string": "four"}))
        .and_call("execute_command", json!({"command": "cat a"}));
    assert_eq!(results(&home, [reply])[3], "four two");
}

#[test]
fn what_the_user_changed_since_a_read_survives() {
    let home = crate::home();
    home.write("a", "one\ntwo\n");
    let results = results(
        &home,
        [
            read("a").into(),
            after_saving(&home, "a", "one\ntwo\n", write("a", "1\ntwo\n")),
            after_saving(&home, "a", "1\nTWO\n", edit("a", "1", "uno")),
            write("a", "lost\n").into(),
            after_saving(&home, "a", "uno\nTWO\nmine\n", delete("a")),
        ],
    );
    assert_eq!(results[1..3], ["Wrote a.", "Edited a at line 1."]);
    assert_says(&results[3], "a has changed since you read it");
    assert_says(&results[4], "a has changed since you read it");
    assert_eq!(home.read("a"), "uno\nTWO\nmine\n");
}

#[test]
fn an_unread_file_is_shown_before_it_can_be_overwritten() {
    let home = crate::home();
    home.write("a", "precious\n");
    let refusal = &results(&home, [write("a", "new\n")])[0];
    assert_says(refusal, "The file now holds:\nprecious\n");
    assert_eq!(home.read("a"), "precious\n");

    results(&home, [write("a", "new\n"), write("a", "precious\nnew\n")]);
    assert_eq!(home.read("a"), "precious\nnew\n");
}

#[test]
fn a_comment_cannot_stand_in_for_the_rest_of_a_file() {
    let home = crate::home();
    home.write("a", numbered(500));
    let lazy = numbered(9) + "# ... rest unchanged ...\n";
    let results = results(&home, [read("a"), write("a", &lazy), edit("a", &numbered(500), &lazy)]);
    assert_says(&results[1], "Write every line in full");
    assert_says(&results[2], "Write every line in full");
    assert_eq!(home.read("a"), numbered(500));
}

#[test]
fn awkward_files_get_a_short_answer_that_says_how_to_go_on() {
    let home = crate::home();
    let log = home.write("log", numbered(20_000));
    fs::File::options().write(true).open(log).unwrap().set_len(2_000_000_000).unwrap();
    home.write("line", "x".repeat(2_000_000));
    home.write("binary", b"\x7fELF\0\0\0");
    home.write("empty", "");
    let part =
        |offset| Answer::call("read_file", json!({"path": "log", "offset": offset, "limit": 1}));
    let results = results(
        &home,
        [
            read("log"),
            part(19_000),
            read("line"),
            read("binary"),
            read("empty"),
            edit("log", "a", "b"),
        ],
    );
    assert!(results.iter().all(|result| result.len() < 200_000));
    assert_says(&results[0], "of a 2.0 GB file. For more, use read_file with offset");
    assert_says(&results[1], "value_19000 = compute(19000)\n[Lines 19000-19000 ");
    assert_says(&results[2], "Line 1 of 1 is too long");
    assert_says(&results[3], "binary is a binary file of 7 B");
    assert_eq!(results[4], "[The file is empty.]");
    assert_says(&results[5], "it is 2.0 GB, over the limit of 16.0 MB");
}

#[test]
fn odd_names_are_taken_as_written_from_creation_to_deletion() {
    let home = crate::home();
    let (folder, file) = ("my app/[id]", "my app/[id]/日本 (1).txt");
    let results = results(
        &home,
        [
            write(file, "x"),
            Answer::call("create_directory", json!({"path": "my app/[id]/a/b"})),
            read("~/project/my app/[id]"),
            delete(folder),
            delete(file),
            delete("my app/[id]/a/b"),
            read(folder),
        ],
    );
    assert_eq!(results[2], "a/\n日本 (1).txt");
    assert_says(&results[3], "the folder is not empty");
    assert_eq!(results[6], "a/");
}

#[test]
fn an_invented_path_is_answered_with_the_real_one() {
    let home = crate::home();
    home.write("src/app/main.py", "x");
    let invented = |path: &str| home.path().join("invented").join(path).display().to_string();
    let results = results(
        &home,
        [
            read(&invented("src/app/main.py")),
            edit("lib/main.py", "x", "y"),
            write(&invented("main.py"), "y"),
            write(&invented("new.py"), "y"),
            Answer::call("read_file", json!({"path": "src/app/main.py", "limit": null})),
        ],
    );
    for result in &results[..3] {
        assert_says(result, "Use this path instead: src/app/main.py");
    }
    assert_says(&results[3], "Use a relative path, like new.py");
    assert_eq!(results[4], "x");
    assert!(!home.path().join("invented").exists());
}

#[test]
fn links_modes_and_owners_survive() {
    let home = crate::home();
    home.sh("for f in script key target first locked; do echo old > $f; done
        chmod 755 script; chmod 600 key; chmod 444 locked; ln -s target link; ln first second");
    // Only the superuser can give a file away. For anyone else it stays their own.
    drop(chown(home.project().join("key"), Some(1234), Some(1234)));
    let names = ["script", "key", "link", "second", "locked"];
    let identity = |name| {
        let it = home.project().join(name).symlink_metadata().unwrap();
        (it.mode(), it.uid(), it.gid(), it.nlink())
    };
    let before = names.map(identity);
    let edits = results(&home, names.map(|name| edit(name, "old", "newer")));
    assert_eq!(names.map(identity), before);
    assert_eq!(home.sh("cat script key target first locked"), "newer\n".repeat(4) + "old\n");
    assert_says(&edits[4], "it is read-only");

    results(&home, [delete("link")]);
    assert_eq!(home.sh("ls -A"), "first\nkey\nlocked\nscript\nsecond\ntarget\n");
}

#[test]
fn old_content_survives_running_out_of_space() {
    let home = crate::home();
    // Five bytes short of the 2,048 blocks of 512 that the binary may put in a file.
    let content = format!("start\n{}", "x".repeat((1 << 20) - 11));
    home.write("plain", &content);
    home.write("linked", &content);
    home.sh("ln linked twin");
    let mut limited = home.program("sh");
    limited.args(["-c", r#"trap '' XFSZ; ulimit -f 2048; exec "$@""#, "sh"]);
    limited.arg(home.command(GO).get_program()).args(GO);
    let edits = ["plain", "linked"].map(|name| edit(name, "start", "a much longer start"));
    for result in results_of(&mut limited, &home, edits) {
        assert_says(&result, "Cannot write");
    }
    assert!(home.read("plain") == content && home.read("linked") == content);
    assert_eq!(home.sh("ls -A"), "linked\nplain\ntwin\n");
}

#[test]
fn a_pipe_hangs_no_tool() {
    let home = crate::home();
    home.sh("mkfifo pipe");
    let search = |path| Answer::call("search", json!({"pattern": "x", "path": path}));
    let refused = [read("pipe"), write("pipe", "x"), edit("pipe", "x", "y"), search("pipe")];
    let results = results(&home, refused.into_iter().chain([search("."), delete("pipe")]));
    for result in &results[..4] {
        assert_says(result, "not a regular file");
    }
    assert_eq!(results[5], "Deleted pipe.");
}
