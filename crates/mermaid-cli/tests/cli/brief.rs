//! What the first request says of the project, and the files that go with a prompt.

use mermaid_core::ModelInfo;
use mermaid_testkit::{Answer, ModelServer};
use serde_json::json;

use crate::{contents, home, scripted};

/// A step long enough for any note to be ready by the next request.
fn pause() -> Answer {
    crate::command("sleep 0.5")
}

#[test]
fn a_conversation_is_told_of_the_project_once() {
    let (home, server) = scripted([pause(), Answer::text("one"), Answer::text("two")]);
    home.use_server(&server, "[permissions]\ndeny = [\"read_file(hush)\"]\n");
    home.sh("mkdir hush; touch go.mod main.go hush/plan .env a.log; echo '*.log' > .gitignore");
    home.run(["run", "--permissions", "full", "go"]).succeeded();
    home.run(["run", "--continue", "more"]).succeeded();
    let brief = "<note>Go (go.mod): go build ./..., go test ./...\nFiles:\n\
        ./: .gitignore go.mod main.go</note>";
    let sent = contents(&server.chats()[2]).concat();
    assert_eq!(sent.matches(brief).count(), 1, "{sent}");
}

#[test]
fn a_small_window_gets_only_as_many_names_as_the_settings_allow() {
    let server = ModelServer::serving(ModelInfo::new(8192), [pause(), Answer::text("ok")]);
    let home = home();
    home.use_server(&server, "[context]\nmax_files = 2\n");
    home.sh("touch a.txt go.mod main.go");
    home.run(["run", "--permissions", "full", "go"]).succeeded();
    let sent = contents(&server.chats()[1]).concat();
    assert!(sent.contains("<note>Some of the files: go.mod main.go</note>"), "{sent}");
}

#[test]
fn a_named_file_goes_with_the_prompt_as_read_unless_it_is_secret_or_denied() {
    let write = Answer::call("write_file", json!({"path": "a.txt", "content": "new"}));
    let (home, server) = scripted([write, Answer::text("ok")]);
    home.use_server(&server, "[permissions]\ndeny = [\"read_file(b.txt)\"]\n");
    home.sh("echo alpha > a.txt; echo beta > b.txt; echo '# gamma' > .env");
    home.run(["run", "replace a.txt, and mind b.txt and `.env`."]).succeeded();
    let sent = contents(&server.chats()[0]).concat();
    assert_eq!(["alpha", "beta", "gamma"].map(|it| sent.contains(it)), [true, false, false]);
    assert_eq!(home.read("a.txt"), "new");
}

#[test]
fn git_state_follows_and_is_told_again_only_when_it_differs() {
    let (home, server) = scripted((0..3).flat_map(|_| [pause(), Answer::text("ok")]));
    home.sh("git init -qb main");
    home.run(["run", "--permissions", "full", "go"]).succeeded();
    for change in ["true", "touch a"] {
        home.sh(change);
        home.run(["run", "--permissions", "full", "--continue", "more"]).succeeded();
    }
    let sent = contents(&server.chats()[5]).concat();
    let counts = ["nothing is uncommitted", "untracked: a"].map(|it| sent.matches(it).count());
    assert_eq!(counts, [1, 1], "{sent}");
}

#[test]
fn a_git_that_lies_in_the_project_is_never_run() {
    let (home, _server) = scripted([crate::command("sleep 0.3"), Answer::text("ok")]);
    home.write("bin/git", "#!/bin/sh\ntouch \"$0.ran\"");
    home.sh("git init -q; chmod +x bin/git");
    let path =
        format!("{}:{}", home.project().join("bin").display(), std::env::var("PATH").unwrap());
    mermaid_testkit::Run::of(home.command(["run", "hi"]).env("PATH", path)).succeeded();
    assert!(!home.project().join("bin/git.ran").exists());
}
