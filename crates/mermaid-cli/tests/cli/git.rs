//! The git tools, as a model meets them in the default mode.

#![cfg(target_os = "linux")]

use mermaid_testkit::{Answer, Home};
use serde_json::json;

use crate::files::{assert_says, results_of};
use crate::shell::sh;

/// A repository with one commit, whose user has an uncommitted change to `theirs`.
fn repository(setup: &str) -> Home {
    let home = crate::home();
    home.sh(&format!(
        "git config --global user.name A; git config --global user.email a@a.test; git init -qb main
        echo 1 > theirs; git add .; git commit -qm first; echo 2 > theirs; mkdir -m 700 ~/.ssh; {setup}"
    ));
    home
}

/// The results of writing `ours` and then of `calls`.
fn after_writing(home: &Home, calls: impl IntoIterator<Item = Answer>) -> Vec<String> {
    let write = Answer::call("write_file", json!({"path": "ours", "content": "1\n"}));
    results_of(&mut home.command(["run", "go"]), home, [write].into_iter().chain(calls))
}

fn commit() -> Answer {
    Answer::call("git_commit", json!({"message": "Don't rm `.git` or $(ours)\n\nIt's \"odd\"!"}))
}

const SIGNER: &str = r#"#!/bin/sh -e
cat > /dev/null; key=$(cat ~/.ssh/key); printf '\n[GNUPG:] SIG_CREATED \n' >&2; echo "by $key""#;

#[test]
fn the_models_work_is_committed_unasked_with_hooks_in_the_sandbox() {
    let home = repository(
        "printf '#!/bin/sh\\necho hooked; touch ~/escaped; true' > .git/hooks/pre-commit
        chmod +x .git/hooks/pre-commit",
    );
    let look = |tool| Answer::call(tool, json!({}));
    let results = after_writing(&home, [look("git_status"), look("git_diff"), commit()]);
    assert_eq!(results[1], "On branch main\n M theirs\n?? ours");
    assert_says(&results[2], "-1\n+2\n--- /dev/null\n+++ b/ours");
    assert_says(&results[3], "hooked\n");
    assert_eq!(
        home.sh("test ! -e ~/escaped; git show --format=%B --name-only; git status --porcelain"),
        "Don't rm `.git` or $(ours)\n\nIt's \"odd\"!\n\n\nours\n M theirs\n"
    );
}

#[test]
fn what_commands_made_is_committed_each_time_but_not_a_file_that_was_dirty() {
    let home = repository("");
    let first = sh("echo 1 > made; ln -s made link; echo 3 >> theirs");
    let results = after_writing(&home, [first, commit(), sh("echo 2 >> made"), commit()]);
    assert_says(&results[4], "Left out (had uncommitted changes before yours): theirs.");
    assert_eq!(
        home.sh("git log -2 --format=tformat:- --name-only; git status --porcelain"),
        "-\n\nmade\n-\n\nlink\nmade\nours\n M theirs\n"
    );
}

#[test]
fn only_the_users_own_signer_gets_at_the_keys() {
    for (config, is_signed) in [
        ("--global gpg.program ~/sign", true),
        ("--local gpg.program ~/sign", false),
        ("--global gpg.program $PWD/sign", false),
        ("--global gpg.program false", false),
    ] {
        let home = repository(&format!(
            "echo me > ~/.ssh/key; git config --global commit.gpgsign true; git config {config}"
        ));
        home.write("sign", SIGNER);
        home.sh("chmod +x sign; cp sign ~; echo sign > .git/info/exclude");
        let result = &after_writing(&home, [commit()])[1];
        let state = home.sh("git rev-list --count HEAD; git cat-file commit HEAD | grep gpgsig || :; git status --porcelain");
        let expected =
            if is_signed { "2\ngpgsig by me\n M theirs\n" } else { "1\n M theirs\n?? ours\n" };
        assert_eq!(state, expected, "{config}: {result}");
    }
}

#[test]
#[ignore = "needs ssh-keygen and gpg"]
fn real_keys_sign_although_the_sandbox_hides_them() {
    for setup in [
        r#"ssh-keygen -qt ed25519 -N '' -f ~/.ssh/key; echo "a@a.test $(cat ~/.ssh/key.pub)" > ~/signers
        git config gpg.format ssh; git config user.signingkey ~/.ssh/key
        git config gpg.ssh.allowedSignersFile ~/signers"#,
        "gpg --batch --passphrase '' --quick-generate-key 'A <a@a.test>' ed25519",
    ] {
        let home = repository(&format!("git config commit.gpgsign true; {setup}"));
        let result = &after_writing(&home, [commit()])[1];
        assert_eq!(home.sh("git log --format=%G?; gpgconf --kill gpg-agent"), "G\nN\n", "{result}");
    }
}
