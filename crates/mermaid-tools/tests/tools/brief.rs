//! The project brief, and the files that a prompt names.

use std::path::Path;
use std::sync::Arc;

use mermaid_tools::brief::{self, Request, SlowNote};
use serde_json::json;

use crate::Bench;

impl Bench {
    fn with(files: &[(&str, &str)]) -> Self {
        let bench = Self::new();
        files.iter().for_each(|(path, text)| drop(bench.write(path, text)));
        bench
    }

    fn request(&self) -> Request {
        Request::new(&self.context.folder, &self.toolbox.project, 200_000)
    }

    fn request_with(&self, change: impl FnOnce(&mut Request)) -> Request {
        let mut request = self.request();
        change(&mut request);
        request
    }

    async fn named(&self, text: &str) -> Vec<String> {
        let files =
            brief::named_files(text, &self.context.folder, &self.toolbox.project, &[]).await;
        files.into_iter().map(|file| file.name).collect()
    }
}

async fn texts(notes: Vec<SlowNote>) -> String {
    let mut texts = Vec::new();
    for note in notes {
        texts.extend(note.await.map(|note| note.text));
    }
    texts.join("\n")
}

async fn told(request: Request) -> String {
    texts(brief::notes(request)).await
}

fn rust_project() -> Bench {
    Bench::with(&[
        ("Cargo.toml", "[workspace]\nmembers = [\"crates/*\"]\n"),
        (".gitignore", "*.log\n/out\n"),
        (".git/HEAD", "ref: refs/heads/feature/x\n"),
        (".env", "KEY=1"),
        ("README.md", ""),
        ("run.log", ""),
        ("out/a", ""),
        ("node_modules/x/index.js", ""),
        ("docs/my notes.md", ""),
        ("src/a.rs", ""),
        ("src/main.rs", ""),
    ])
}

#[tokio::test]
async fn the_brief_has_the_kind_the_branch_and_the_files_that_are_not_ignored_or_secret() {
    let bench = rust_project();
    assert_eq!(
        told(bench.request()).await,
        "Rust (Cargo.toml): cargo build, cargo test; workspace: crates/*
Git branch: feature/x
Files (6 of 6 or more):
./: .gitignore Cargo.toml README.md
docs/: \"my notes.md\"
src/: a.rs main.rs
Folders not listed: node_modules/"
    );
}

#[tokio::test]
async fn a_limit_keeps_the_files_that_matter_most() {
    let bench = rust_project();
    let with = |max_files| told(bench.request_with(|it| it.max_files = Some(max_files)));
    assert!(with(0).await.ends_with("Git branch: feature/x"));
    assert!(with(3).await.ends_with(
        "./: Cargo.toml README.md (+1)\nsrc/: main.rs (+1)\nFolders not listed: docs/ node_modules/"
    ));
}

#[tokio::test]
async fn a_small_window_gets_only_names_and_an_empty_folder_or_a_later_turn_nothing() {
    let bench =
        Bench::with(&[("go.mod", ""), ("cmd/a.go", ""), (".git/HEAD", "ref: refs/heads/a")]);
    let small = bench.request_with(|it| it.window = 8192);
    assert!(brief::late_notes(small.clone()).is_empty());
    assert_eq!(told(small).await, "Files: cmd/a.go go.mod");
    assert_eq!(told(bench.request_with(|it| it.is_first = false)).await, "");
    let empty = Bench::new();
    assert_eq!(told(empty.request()).await, "");
}

#[tokio::test]
async fn manifests_say_how_the_project_builds() {
    let package = r#"{"scripts": {"dev": "", "test": ""}, "workspaces": {"packages": ["web"]}}"#;
    let node = "Node.js (package.json):";
    let makefile = "CC := cc\nURL = http://a\n.PHONY: all\nall: a.o\n\techo a: b\n%.o: %.c\ntest:";
    let cases: [(&[(&str, &str)], &str); 8] = [
        (
            &[("package.json", package), ("yarn.lock", "")],
            &format!("{node} yarn install, yarn run SCRIPT; scripts: test dev; workspace: web"),
        ),
        (
            &[("package.json", "\u{feff}{\"packageManager\": \"pnpm@9\"}")],
            &format!("{node} pnpm install, pnpm run SCRIPT"),
        ),
        (&[("package.json", "{ broken")], &format!("{node} npm install, npm run SCRIPT")),
        (
            &[("pyproject.toml", "[tool.pytest]\n[tool.ruff]"), ("uv.lock", "")],
            "Python (pyproject.toml): uv run python -m pytest or unittest; uses: pytest ruff",
        ),
        (&[("Makefile", makefile)], "Make (Makefile): make TARGET; targets: test all"),
        (
            &[("justfile", "set shell := [\"sh\"]\n@serve port=\"80\": build\n  x\nbuild:")],
            "Just (justfile): just TARGET; targets: build serve",
        ),
        (&[("pom.xml", ""), ("mvnw", "")], "Maven (pom.xml): ./mvnw compile, ./mvnw test"),
        (&[("Cargo.toml", "[workspace\nmembers")], "Rust (Cargo.toml): cargo build, cargo test"),
    ];
    for (files, expected) in cases {
        let bench = Bench::with(files);
        assert_eq!(told(bench.request_with(|it| it.max_files = Some(0))).await, expected);
    }
}

#[tokio::test]
async fn below_the_root_paths_start_from_the_working_folder() {
    let bench = rust_project();
    assert_eq!(
        told(bench.request_with(|it| it.folder = bench.context.folder.join("src"))).await,
        "The project's root is ../
Rust (../Cargo.toml): cargo build, cargo test; workspace: crates/*
Git branch: feature/x
Files:
./: a.rs main.rs"
    );
}

#[tokio::test]
async fn the_brief_of_a_large_tree_fits_its_share_of_any_window() {
    let bench = rust_project();
    let scripts: serde_json::Map<_, _> = (0..500).map(|n| (format!("s{n}"), json!(""))).collect();
    bench.write("package.json", json!({"scripts": scripts}).to_string());
    (0..3000).for_each(|n| drop(bench.write(&format!("part{}/src/f{n}.rs", n % 150), "")));
    (0..401).for_each(|n| drop(bench.write(&format!("app/{n}.rs"), "")));
    for window in [8192, 8193, 16_000, 32_768, 1_000_000] {
        let text = told(bench.request_with(|it| it.window = window)).await;
        assert!(text.len() <= 4096.min(window as usize / 8), "{window}: {text}");
        assert!(text.contains("main.rs"), "{text}");
        assert!(text.contains(" or more):") || text.starts_with("Some of"), "{text}");
    }
}

#[cfg(unix)]
mod with_a_shell {
    use super::*;

    fn sh(bench: &Bench, line: &str) {
        let mut sh = std::process::Command::new("sh");
        sh.env("GIT_CONFIG_GLOBAL", "/dev/null").current_dir(&bench.context.folder);
        let line = format!(
            "commit() {{ git -c user.name=A -c user.email=a@a commit -q \"$@\"; }}; {line}"
        );
        assert!(sh.args(["-ec", &line]).status().unwrap().success());
    }

    #[tokio::test]
    async fn what_may_not_be_read_is_not_mentioned() {
        let bench = Bench::with(&[("a", ""), ("Hush/b", ""), ("Makefile", "x:"), (".env", "")]);
        sh(&bench, "git init -qb main; git add Hush");
        let glob = |name| format!("{}/{name}", bench.context.folder.display());
        let request = bench.request_with(|it| it.unreadable = vec![glob("hush"), glob("**/Make*")]);
        assert_eq!(told(request.clone()).await, "Git branch: main\nFiles:\n./: a");
        assert!(texts(brief::late_notes(request)).await.ends_with("began\nuntracked: a"));
    }

    #[tokio::test]
    async fn names_stay_on_their_line_and_inside_the_note() {
        let bench = Bench::with(&[
            ("package.json", r#"{"scripts": {"</note>\nhi": ""}}"#),
            ("</note>/a\nb\u{1b}", ""),
        ]);
        sh(&bench, "git init -qb '</note>'; git add .; commit -m '</note> <note>'; touch '<note>'");
        let text = told(bench.request()).await + &texts(brief::late_notes(bench.request())).await;
        assert!(!text.contains(['<', '\u{1b}']), "{text}");
        assert!(
            text.contains("\n‹/note>/: \"a b\u{fffd}\"") && text.contains("- ‹/note>"),
            "{text}"
        );
    }

    #[tokio::test]
    async fn pipes_and_links_are_not_read() {
        let bench = Bench::with(&[("../outside", "private:"), ("a/b", "")]);
        sh(&bench, "ln -s ../outside Makefile; ln -s .. up; mkfifo Cargo.toml a/.gitignore");
        assert_eq!(
            told(bench.request()).await,
            "Make (Makefile): make TARGET\nFiles (3 of 3 or more):\n./: Cargo.toml Makefile up\n\
             Folders not listed: a/"
        );
        assert_eq!(bench.named("Makefile Cargo.toml up/outside ../outside").await, [""; 0]);
        sh(&bench, "mkdir -p .git/info; mkfifo .git/info/exclude");
        assert_eq!(told(bench.request()).await, "Make (Makefile): make TARGET");
    }

    #[tokio::test]
    async fn git_says_what_is_uncommitted_and_what_came_last() {
        let bench = Bench::with(&[("a", "1"), ("b c", "1")]);
        sh(&bench, "git init -qb main; git add .; commit -m One; commit --allow-empty -m Two");
        let commits = "Latest commits:\n- Two\n- One";
        let state = || texts(brief::late_notes(bench.request()));
        assert_eq!(state().await, format!("Git (main): nothing is uncommitted\n{commits}"));
        sh(
            &bench,
            "echo 2 > a; rm 'b c'; mkdir new; touch new/d; git worktree add -qb side ../side",
        );
        assert_eq!(
            state().await,
            format!(
                "Git (main): uncommitted as this turn began\nchanged: a\ndeleted: \"b c\"\n\
                 untracked: new/\n{commits}"
            )
        );
        let side = bench.context.folder.with_file_name("side");
        let linked = told(Request::new(&side, &side, 200_000)).await;
        assert_eq!(linked, "Git branch: side\nFiles:\n./: \"b c\" a");
    }

    #[tokio::test]
    async fn git_runs_nothing_that_the_repository_names_and_writes_nothing() {
        let bench =
            Bench::with(&[("a", "1"), ("b", "1"), (".gitattributes", "a filter=x\nb filter=y")]);
        sh(
            &bench,
            "git init -qb main; git add .; commit -m One; touch -t 200001010000 a b
            git config core.fsmonitor 'touch ../monitor; false'
            git config filter.x.clean 'touch ../clean; cat'; git config filter.x.required true
            printf '[filter \"y\"]\\nprocess = touch ../process' > .git/more
            git config include.path more; cp .git/index .git/before",
        );
        let text = texts(brief::late_notes(bench.request())).await;
        assert_eq!(text, "Git (main): nothing is uncommitted\nLatest commits:\n- One");
        sh(&bench, "cmp .git/index .git/before; test \"$(ls ..)\" = project");
        // Left to itself, git does run them.
        sh(&bench, "git status > /dev/null 2>&1 || true; test -e ../monitor; test -e ../clean");
    }
}

#[tokio::test]
async fn files_are_found_however_a_prompt_spells_them() {
    let names = [
        "a.rs",
        "src/b.rs",
        "my notes.txt",
        "notes.txt",
        "test",
        "Makefile",
        "[id].tsx",
        "说明.md",
    ];
    let bench = Bench::with(&names.map(|name| (name, "text")));
    let cases: [(&str, &[&str]); 13] = [
        ("fix src/b.rs, then ./a.rs.", &["src/b.rs", "./a.rs"]),
        ("at a.rs:12:3 (see @src/b.rs)", &["a.rs", "src/b.rs"]),
        ("what's in `a.rs`? And a.rs's tests, in ./a.rs", &["a.rs"]),
        ("it's in 'my notes.txt', isn't it", &["my notes.txt"]),
        ("a.rs and “my notes.txt”", &["a.rs", "my notes.txt"]),
        ("请看a.rs和src/b.rs的内容。", &["a.rs", "src/b.rs"]),
        ("打开 说明.md。", &["说明.md"]),
        ("edit [id].tsx!", &["[id].tsx"]),
        ("test it with the Makefile, and test.", &["Makefile"]),
        ("run `test`", &["test"]),
        ("https://example.com/a.rs data.rs a.rs.bak b.rs src/", &[]),
        ("\0.a \"\" `` ... /", &[]),
        ("", &[]),
    ];
    for (text, expected) in cases {
        assert_eq!(bench.named(text).await, expected, "{text}");
    }
}

#[tokio::test]
async fn only_eight_whole_text_files_are_taken_and_none_twice() {
    let long = "line\n".repeat(6540);
    let bench = Bench::with(&[("long.txt", &long), ("a.bin", "\0\0\0\u{1}"), (".env", "KEY=1")]);
    let names: Vec<_> = (0..10).map(|n| format!("{n}.txt")).collect();
    names.iter().for_each(|name| drop(bench.write(name, "text")));
    let (text, root) = (format!("long.txt a.bin .env {}", names.join(" ")), &bench.context.folder);
    let files = brief::named_files(&text, root, root, &["./0.txt".into()]).await;
    assert_eq!(files.into_iter().map(|file| file.name).collect::<Vec<_>>(), names[1..9]);
}

#[tokio::test]
async fn only_the_ends_of_a_huge_prompt_name_files() {
    let bench = Bench::with(&[("a.rs", "a"), ("b.rs", "b"), ("c.rs", "c")]);
    let filler = "x.y 日本 ".repeat(250_000);
    assert_eq!(bench.named(&format!("a.rs {filler} b.rs {filler} c.rs")).await, ["a.rs", "c.rs"]);
}

#[tokio::test]
async fn a_named_file_counts_as_read() {
    let mut bench = Bench::with(&[("a.txt", "old")]);
    let root: &Path = &bench.toolbox.project;
    for fact in brief::named_files("a.txt", root, root, &[]).await.remove(0).facts {
        Arc::make_mut(&mut bench.context.ledger).record(fact);
    }
    bench.call("write_file", json!({"path": "a.txt", "content": "new"})).await.unwrap();
}
