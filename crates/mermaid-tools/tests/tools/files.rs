use mermaid_core::Fact;
use serde_json::{Value, json};

use crate::Bench;

fn numbered(lines: usize) -> String {
    (1..=lines).map(|number| format!("line {number}\n")).collect()
}

fn edit(old: &str, new: &str) -> Value {
    json!({"path": "a", "old_string": old, "new_string": new})
}

impl Bench {
    async fn read(&mut self, offset: usize, limit: usize) {
        let args = json!({"path": "a", "offset": offset, "limit": limit});
        self.call("read_file", args).await.unwrap();
    }

    /// The line that a refused overwrite says to read from. Unset if it was not refused.
    async fn overwrite(&mut self) -> Option<usize> {
        let refusal =
            self.call("write_file", json!({"path": "a", "content": "new"})).await.err()?;
        Some(refusal.rsplit(' ').next()?.trim_end_matches('.').parse().unwrap())
    }
}

#[tokio::test]
async fn only_consecutive_reads_add_up_to_knowing_a_file() {
    let mut bench = Bench::new();
    bench.write("a", numbered(300));
    bench.read(1, 100).await;
    bench.read(201, 100).await;
    assert_eq!(bench.overwrite().await, Some(101));
    bench.read(90, 120).await;
    bench.read(1, 5).await;
    assert_eq!(bench.overwrite().await, Some(210));
    bench.read(210, 100).await;
    assert_eq!(bench.overwrite().await, None);
}

#[tokio::test]
async fn an_edit_leaves_the_model_knowing_no_more_and_no_less() {
    let mut bench = Bench::new();
    bench.write("a", numbered(300));
    bench.call("edit_file", edit("line 7\n", "seven\n")).await.unwrap();
    assert_eq!(bench.overwrite().await, Some(1));

    bench.read(1, 150).await;
    bench.call("edit_file", edit("line 8\nline 9\n", "")).await.unwrap();
    assert_eq!(bench.overwrite().await, Some(149));

    bench.read(149, 200).await;
    bench.write("a", numbered(301));
    bench.call("edit_file", edit("line 7\n", "seven\n")).await.unwrap();
    assert_eq!(bench.overwrite().await, Some(1));

    bench.read(1, 150).await;
    bench.read(151, 200).await;
    bench.call("edit_file", edit("seven", "7")).await.unwrap();
    assert_eq!(bench.overwrite().await, None);
}

#[tokio::test]
async fn following_the_offsets_gives_every_line_once() {
    let mut bench = Bench::new();
    bench.write("a", numbered(1000));
    let (mut text, mut offset) = (String::new(), Some(1));
    while let Some(first) = offset {
        let page = bench.call("read_file", json!({"path": "a", "offset": first})).await.unwrap();
        let (lines, note) = page.rsplit_once('[').unwrap();
        text += lines;
        offset =
            note.split_once("offset ").map(|(_, it)| it.replace(".]", "").parse::<u32>().unwrap());
    }
    assert_eq!(text, numbered(1000));
}

#[tokio::test]
async fn the_preview_is_the_diff_that_is_made() {
    let bench = Bench::new();
    let path = bench.context.folder.join("a");
    let calls = [
        (
            "write_file",
            json!({"path": "a", "content": "x\n"}),
            "/dev/null\n+++ a\n@@ -0,0 +1 @@\n+x",
        ),
        ("edit_file", edit("x", "y"), "a\n+++ a\n@@ -1 +1 @@\n-x\n+y"),
        ("delete_file", json!({"path": "a"}), "a\n+++ a\n@@ -1 +0,0 @@\n-y"),
    ];
    for (name, args, diff) in calls {
        let diff = Some(format!("--- {diff}\n"));
        assert_eq!(bench.intent(name, args.clone()).unwrap().diff, diff);
        let output = bench.tool(name).call(&args, &bench.context).await.unwrap();
        assert_eq!(output.diff, diff);
        assert!(matches!(&output.facts[0], Fact::Changed(change) if change.path == path));
    }
}

#[tokio::test]
async fn a_change_made_while_approval_is_pending_survives() {
    let mut bench = Bench::new();
    let args = json!({"path": "a", "content": "the model's"});
    bench.intent("write_file", args.clone()).unwrap();
    let path = bench.write("a", "the user's");
    bench.call("write_file", args).await.unwrap_err();

    bench.intent("edit_file", edit("user's", "owner's")).unwrap();
    bench.write("a", "the user's, again");
    bench.call("edit_file", edit("user's", "owner's")).await.unwrap();
    assert_eq!(std::fs::read_to_string(path).unwrap(), "the owner's, again");
}

#[tokio::test]
async fn text_is_not_given_away_before_permission_or_from_a_secret_file() {
    let mut bench = Bench::new();
    bench.write("a", "private");
    assert_eq!(bench.intent("edit_file", edit("absent", "x")).unwrap().diff, None);

    bench.write(".env", "KEY=private");
    let args = json!({"path": ".env", "old_string": "KEY=1", "new_string": "x"});
    assert!(!bench.call("edit_file", args).await.unwrap_err().contains("private"));
    let args = json!({"path": ".env", "content": "x"});
    assert!(!bench.call("write_file", args).await.unwrap_err().contains("private"));
}

#[tokio::test]
async fn every_result_fits_the_smallest_cap() {
    let mut bench = Bench::new();
    bench.write("a", [&b"\xff"[..], "日".repeat(9000).as_bytes(), b"\nx\n"].concat());
    for number in 0..300 {
        bench.write(&format!("many/file-{number}"), "x\n".repeat(300));
    }
    for (name, args) in [
        ("read_file", json!({"path": "a"})),
        ("read_file", json!({"path": "many"})),
        ("search", json!({"pattern": "."})),
        ("search", json!({})),
    ] {
        assert!(bench.call(name, args).await.unwrap().len() > 1000);
    }
    bench.call("edit_file", edit("日", "x")).await.unwrap_err();
    bench.call("edit_file", edit("x y", "z")).await.unwrap_err();
}

#[tokio::test]
async fn an_interrupted_search_is_not_an_empty_one() {
    let mut bench = Bench::new();
    bench.write("a", "x");
    bench.context.cancel.cancel();
    let result = bench.call("search", json!({"pattern": "x"})).await;
    assert_eq!(result, Err("The search was interrupted.".into()));
}
