//! What version 1 of each stored format holds, every later version must still use.
//!
//! The binary wrote the files in `formats/1`, for a project in `/home/user/project`. Never change
//! them: a new format gets a folder of its own.

use std::fs;
use std::path::{Path, PathBuf};

use mermaid_core::ContentHash;
use mermaid_session::Store;
use mermaid_testkit::{Answer, Home, ModelServer};
use serde_json::Value;

use crate::command;

const CONVERSATION: &str = "20270102-150418-7f9eef";
/// The records of a turn that was rewound.
const ABANDONED: [u64; 2] = [20, 21];

fn fixture(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/cli/formats/1").join(name)
}

fn text(name: &str) -> String {
    fs::read_to_string(fixture(name)).unwrap()
}

/// A home with the stored config, and the folder where it keeps what belongs to the project.
fn home_with(server: &ModelServer) -> (Home, PathBuf) {
    let home = crate::home();
    home.configure(&text("settings/config.toml").replace("http://127.0.0.1:8000", &server.url()));
    let hash = ContentHash::of(home.project().as_os_str().as_encoded_bytes());
    let store = home.data_folder().join(format!("projects/project-{}", &hash.as_str()[..16]));
    fs::create_dir_all(&store).unwrap();
    (home, store)
}

fn copy(home: &Home, name: &str, to: &Path) {
    home.sh(&format!("cp -R '{}' '{}'", fixture(name).display(), to.display()));
}

/// Whether all that was `stored` has been `read`. An image's bytes are stored apart.
fn is_kept(stored: &Value, read: &Value) -> bool {
    match (stored, read) {
        (Value::Object(stored), _) => {
            stored.iter().all(|(key, it)| key == "base64" || is_kept(it, &read[key]))
        }
        (Value::Array(stored), Value::Array(read)) => {
            stored.len() == read.len() && stored.iter().zip(read).all(|(a, b)| is_kept(a, b))
        }
        _ => stored == read,
    }
}

#[test]
fn a_log_opens_with_every_entry_fact_and_field() {
    let (home, folder) = home_with(&ModelServer::start::<Answer>([]));
    copy(&home, "conversation/.", &folder);
    let store = Store::new(folder);
    assert_eq!(store.list().unwrap()[0].title, "fixture");
    let saved = store.open(CONVERSATION).unwrap();

    let log = text(&format!("conversation/{CONVERSATION}.jsonl"));
    let records = log.lines().skip(1).map(|line| serde_json::from_str::<Value>(line).unwrap());
    let records: Vec<_> = records.filter(|it| ABANDONED.iter().all(|id| it["id"] != *id)).collect();
    assert_eq!((saved.lost, saved.entries.len()), (0, records.len()));
    for (record, entry) in records.iter().zip(&saved.entries) {
        assert!(is_kept(&record["entry"], &serde_json::to_value(entry).unwrap()), "{record}");
    }
}

#[test]
fn a_log_resumes_into_the_same_request() {
    let server = ModelServer::start([Answer::text("Yes.")]);
    let (home, folder) = home_with(&server);
    copy(&home, "conversation/.", &folder);
    home.run(["run", "--continue", "Still there?"]).succeeded();
    let expected: Vec<Value> = serde_json::from_str(&text("messages.json")).unwrap();
    let request = server.chats().remove(0);
    let [_system, history @ .., _prompt] = &request["messages"].as_array().unwrap()[..] else {
        panic!("{request}")
    };
    assert_eq!(history, expected);
}

/// The store has a turn that was undone and redone, and then one whose process was killed.
#[test]
fn checkpoints_undo_and_redo_bytes_modes_and_links() {
    const FIRST: &str = r"printf 'one\r\ntwo' > notes.txt; echo 'echo hi' > run.sh; chmod 755 run.sh
        mkdir -m 700 private; printf '\0\377\n' > private/data; chmod 600 private/data
        ln -s notes.txt link";
    const CHANGED: &str = r"printf 'one\r\ntrês' > notes.txt; chmod 600 notes.txt
        mkdir new; echo made > new/made.txt; ln -s new link";
    const LAST: &str = "echo last > last; chmod 640 last";
    let make = |home: &Home, lines: &[&str]| {
        home.sh(&format!("umask 022; echo 'Be brief.' > AGENTS.md; {}", lines.join("; ")));
    };
    let tree = |home: &Home| {
        home.sh("for path in $(find . -mindepth 1 | sort); do
            echo $path $(ls -ld $path | cut -c-10) $(readlink $path || od -c $path 2>/dev/null)
        done")
    };
    let (home, folder) = home_with(&ModelServer::start::<Answer>([]));
    copy(&home, "checkpoints", &folder);
    make(&home, &[CHANGED]);
    for (verb, lines) in [
        ("undo", &[CHANGED, LAST][..]),
        ("undo", &[FIRST, LAST]),
        ("redo", &[CHANGED, LAST]),
        ("redo", &[CHANGED]),
    ] {
        let (said, expected) = (home.run([verb]).succeeded().stdout, crate::home());
        make(&expected, lines);
        assert_eq!(tree(&home), tree(&expected), "{said}");
    }
}

#[test]
fn a_key_saved_rules_and_trust_still_hold() {
    let server =
        ModelServer::start([command("mkdir saved"), command("touch trusted"), Answer::text("ok")]);
    let (home, folder) = home_with(&server);
    copy(&home, "settings/credentials.toml", &home.data_folder());
    for name in ["allowed.toml", "trusted", "trusted-mcp"] {
        copy(&home, &format!("settings/{name}"), &folder);
    }
    home.write(".mermaid/config.toml", text("settings/project.toml"));
    home.write(".mcp.json", text("settings/mcp.json"));

    assert!(home.run(["trust"]).succeeded().stdout.starts_with("Nothing in"));
    home.run(["run", "--permissions", "ask", "--allow", "execute_command(touch checked)", "go"])
        .succeeded();
    assert_eq!(home.sh("ls"), "checked\nsaved\ntrusted\n");
    let request = server.requests().pop().unwrap();
    assert_eq!(request.header("authorization"), Some("Bearer made-up-stored-key"));
}

#[test]
fn a_config_with_every_key_is_still_accepted() {
    let home = crate::home();
    home.configure(&text("settings/every_key.toml"));
    // It reads the settings, and contacts none of what they name.
    home.run(["undo"]).succeeded();
}
