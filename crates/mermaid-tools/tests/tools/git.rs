use std::process::Command;
use std::sync::Arc;

use mermaid_core::{Change, ContentHash, Fact, Supervisor, async_trait};
use mermaid_testkit::Run;
use serde_json::{Value, json};

use crate::Bench;

const INIT: &str = "git init -qb main; git config user.name A; git config user.email a@a.test
    git config commit.gpgsign false; git config core.hooksPath \"$PWD/.git/hooks\"";
const FIRST: &str = "for f in a b c d e; do echo 1 > $f; done; git add .; git commit -qm first";

impl Bench {
    fn repository(setup: &str) -> Self {
        let mut bench = Self::new();
        bench.by_user(&format!("{INIT}; {setup}"));
        bench.toolbox = mermaid_tools::standard(&bench.context.folder).unwrap();
        bench
    }

    fn by_user(&self, line: &str) -> String {
        let mut sh = Command::new("sh");
        Run::of(sh.args(["-ec", line]).current_dir(&self.context.folder)).succeeded().stdout
    }

    /// Writes or removes a file, as a file tool would.
    fn change(&mut self, name: &str, content: Option<&str>) {
        let path = self.context.folder.join(name);
        let before = std::fs::read(&path).ok().map(|it| ContentHash::of(&it));
        match content {
            Some(content) => drop(self.write(name, content)),
            None => std::fs::remove_file(&path).unwrap(),
        }
        let after = content.map(|it| ContentHash::of(it.as_bytes()));
        Arc::make_mut(&mut self.context.ledger).record(Fact::Changed(Change {
            path,
            before,
            after,
        }));
    }

    async fn commit(&mut self, paths: Value) -> Result<String, String> {
        self.call("git_commit", json!({"message": "Do it", "paths": paths})).await
    }

    /// The files of the latest commit, and then the status.
    fn state(&self) -> String {
        self.by_user(
            "git show --format= --name-status --no-renames; echo -; git status --porcelain",
        )
    }
}

#[test]
fn they_are_offered_in_a_work_tree_and_described_briefly() {
    let specs = |bench: Bench| {
        let specs = bench.toolbox.tools.iter().map(|it| it.spec());
        specs.filter(|it| it.name.starts_with("git_")).collect::<Vec<_>>()
    };
    assert_eq!(specs(Bench::new()), []);
    let specs = specs(Bench::repository(":"));
    let bytes = crate::wire_size(&specs);
    assert!(specs.len() == 3 && bytes <= 700, "{bytes} bytes: {specs:?}");
}

#[tokio::test]
async fn status_and_diff_show_changes_and_new_files_but_no_secrets() {
    let mut bench = Bench::repository(&format!(
        "echo old > .env; mkdir closed; echo old > closed/x; {FIRST}
        echo 2 | tee a b .env closed/x new id_rsa; git add b .env; echo 3 > .env; printf '\\0' > blob"
    ));
    bench.context.unreadable = vec![format!("{}/CLOSED", bench.context.folder.display())];
    let withheld = "Secret or unreadable files, not shown: 3.]";
    assert_eq!(
        bench.call("git_status", json!({})).await.unwrap(),
        format!("On branch main\n M a\nM  b\n?? blob\n?? new\n[{withheld}")
    );
    let edit = |name| {
        format!(
            "diff --git a/{name} b/{name}\nindex d00491f..0cfbf08 100644\n--- a/{name}\n+++ b/{name}\n@@ -1 +1 @@\n-1\n+2\n"
        )
    };
    assert_eq!(
        bench.call("git_diff", json!({})).await.unwrap(),
        edit("a")
            + "New, and not a small text file: blob\n--- /dev/null\n+++ b/new\n@@ -0,0 +1 @@\n+2\n[There are staged changes too: set staged. "
            + withheld
    );
    assert_eq!(
        bench.call("git_diff", json!({"staged": true})).await.unwrap(),
        edit("b") + "[" + withheld
    );
    assert_eq!(bench.call("git_diff", json!({"path": "a"})).await.unwrap(), edit("a").trim_end());
    assert!(!bench.call("git_diff", json!({"path": ".env"})).await.unwrap().contains("@@"));
    assert!(bench.call("git_diff", json!({"path": "f"})).await.unwrap_err().contains("not exist"));
}

#[tokio::test]
async fn status_and_diff_run_no_program_of_the_repositorys_and_leave_the_index() {
    let mut bench = Bench::repository(&format!(
        r#"mkdir sub; (cd sub; {INIT}; {FIRST}); {FIRST}
        printf '#!/bin/sh\ntouch "%s/../ran"\n' "$PWD" > .git/hooks/post-index-change
        chmod +x .git/hooks/post-index-change; run="$PWD/.git/hooks/post-index-change"
        for at in . sub; do
            printf '* filter=x.y diff=x\nb filter=z\n' > $at/.git/info/attributes
            for key in core.fsmonitor core.pager diff.external diff.x.textconv diff.x.command filter.x.y.clean filter.z.process
            do git -C $at config $key "$run"; done
            git -C $at config filter.z.required true; git -C $at config diff.submodule diff
            echo 2 | tee $at/a $at/b; touch -t 200101010000 $at/c
        done; cp .git/index ../index"#
    ));
    assert_eq!(bench.call("git_status", json!({})).await.unwrap(), "On branch main\n M a\n M b");
    assert_eq!(bench.call("git_diff", json!({})).await.unwrap().matches("diff --git").count(), 2);
    bench.call("git_diff", json!({"staged": true})).await.unwrap();
    bench.by_user("test ! -e ../ran; cmp .git/index ../index; git status || :; test -e ../ran");
}

#[tokio::test]
async fn a_commit_takes_only_what_is_the_conversations_own() {
    let mut bench = Bench::repository(&format!(
        "{FIRST}; echo user | tee b d e theirs; git add d e; echo 1 > e"
    ));
    for name in ["a", "b", "c", "e", "new", ".env"] {
        bench.change(name, Some("ours\n"));
    }
    bench.by_user("echo user >> c");
    let text = bench.commit(Value::Null).await.unwrap();
    assert_eq!(
        text.lines().last().unwrap(),
        "[Committed to main. Left out (had uncommitted changes before yours): b. Left out (changed \
         by somebody else since, or too large to tell): c. Left out (staged with somebody else's \
         changes): e. Left out (may hold secrets): .env. Changed files that you did not touch, left \
         out: 2. If the user wants such a file committed whole, name it in paths.]"
    );
    assert_eq!(bench.state(), "M\ta\nA\tnew\n-\n M b\n M c\nM  d\nMM e\n?? .env\n?? theirs\n");
    assert!(bench.commit(json!(["."])).await.unwrap_err().contains("no change of yours"));

    bench.commit(json!(["b"])).await.unwrap();
    bench.change("a", None);
    bench.change("b", Some("again\n"));
    bench.commit(json!([])).await.unwrap();
    assert!(bench.state().starts_with("D\ta\nM\tb\n-\n M c\nM  d\n"));
}

#[tokio::test]
async fn a_folder_or_a_glob_only_narrows() {
    let mut bench =
        Bench::repository("mkdir src; touch src/theirs theirs.md staged; git add staged");
    for name in ["src/ours", "docs/ours.md", "other"] {
        bench.change(name, Some(name));
    }
    bench.commit(json!(["src", "*.md"])).await.unwrap();
    assert_eq!(
        bench.state(),
        "A\tdocs/ours.md\nA\tsrc/ours\n-\nA  staged\n?? other\n?? src/theirs\n?? theirs.md\n"
    );
}

#[tokio::test]
async fn odd_names_and_converted_line_endings_commit_in_a_worktree() {
    let mut bench = Bench::repository(&format!(
        "{FIRST}; git config core.autocrlf true; git worktree add -q ../tree; touch ../tree/x.txt"
    ));
    bench.toolbox = mermaid_tools::standard(bench.context.folder.join("../tree")).unwrap();
    bench.context.folder = bench.toolbox.folder.clone();
    for name in ["a", "*.txt", "-f", ":(top)b", "a b\n\"日\""] {
        bench.change(name, Some("2\r\n"));
    }
    assert!(bench.commit(Value::Null).await.unwrap().contains("5 files changed"));
    assert_eq!(bench.by_user("git status --porcelain"), "?? x.txt\n");
}

struct Checkpoints(Vec<Change>);

#[async_trait]
impl Supervisor for Checkpoints {
    async fn changes(&self) -> Option<Vec<Change>> {
        Some(self.0.clone())
    }
}

#[tokio::test]
async fn commands_that_stash_or_move_the_users_work_do_not_make_it_ours() {
    let mut bench = Bench::repository(&format!("{FIRST}; echo user > a; echo moved > b"));
    // As if by commands: `git stash` and back, `mv`, and a formatter before and after a commit.
    for (name, content) in [
        ("a", Some("1\n")),
        ("a", Some("user\n")),
        ("b", None),
        ("to", Some("moved\n")),
        ("c", Some("2\n")),
    ] {
        bench.change(name, content);
    }
    bench.by_user("git commit -qm second c");
    bench.change("c", Some("3\n"));
    let changes = std::mem::take(&mut bench.context.ledger).changes().to_vec();
    bench.context.supervisor = Arc::new(Checkpoints(changes));
    assert!(bench.commit(Value::Null).await.unwrap().contains("before yours): a, b, to."));
    assert_eq!(bench.state(), "M\tc\n-\n M a\n D b\n?? to\n");
}

#[tokio::test]
async fn a_failed_hook_is_heard_and_leaves_the_index_as_it_was() {
    let mut bench = Bench::repository(&format!(
        "{FIRST}; echo 2 > b; git add b; cp .git/index ../index; ls .git > ../list
        printf '#!/bin/sh\\necho lint >&2; exit 1' > .git/hooks/pre-commit; chmod +x .git/hooks/pre-commit"
    ));
    bench.change("new", Some("1\n"));
    assert!(
        bench
            .commit(Value::Null)
            .await
            .unwrap_err()
            .starts_with("lint\n[git failed. Nothing was committed.")
    );
    bench.by_user("cmp .git/index ../index; ls .git | cmp - ../list");

    bench.by_user(
        "printf '#!/bin/sh\\necho tidy | tee new made; git add new made' > .git/hooks/pre-commit",
    );
    bench.commit(Value::Null).await.unwrap();
    assert_eq!(bench.state(), "A\tmade\nA\tnew\n-\nM  b\n");
}

#[tokio::test]
async fn nothing_is_committed_halfway_through_a_merge_or_a_rebase() {
    for operation in ["merge", "rebase"] {
        let mut bench = Bench::repository(&format!(
            "{FIRST}; git branch side; echo 2 > a; git commit -qam second; git checkout -q side
            echo 3 > a; git commit -qam third; git {operation} main || :"
        ));
        bench.change("a", Some("4\n"));
        let under_way = format!("A git {operation} is under way.");
        assert!(bench.commit(json!(["a"])).await.unwrap_err().contains(&under_way));
        let status = bench.call("git_status", json!({})).await.unwrap();
        assert!(status.ends_with(&format!("\nUU a\n[{under_way}]")), "{status}");
    }
}
