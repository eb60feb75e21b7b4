use insta::assert_snapshot;
use mermaid_core::{Image, Retry};
use ratatui::style::Color;

use super::*;

const DIFF: &str = "--- a/a.rs\n+++ b/a.rs\n@@ -1,2 +1,2 @@\n fn main() {\n-\told();\n+\tnew();\n";

fn task() -> Rig {
    let mut rig = Rig::new(60, 40);
    rig.ask("Fix the test", 0);
    rig.send(EventKind::Reasoning { delta: "**Look first**\nThen change it.".into() });
    let arguments = Arguments::parse(r#"{"path": "old.rs"}"#);
    rig.start("read_file", "a.rs");
    rig.finish("read_file", true, "fn main() {", None);
    rig.start("edit_file", "a.rs");
    rig.finish("edit_file", true, "edited", Some(DIFF));
    let call = ToolCall { id: "delete_file".into(), name: "delete_file".into(), arguments };
    rig.send(EventKind::Replied { text: "Now to tidy up.".into(), calls: vec![call] });
    rig.finish("delete_file", false, "the user said no", None);
    rig.start("execute_command", "cargo test\necho done");
    rig.send(EventKind::ToolOutput { call_id: "execute_command".into(), delta: numbered(0..6) });
    rig.now += Duration::from_secs(75);
    rig
}

#[test]
fn calls_and_reasoning_are_folded_until_expanded() {
    let mut rig = task();
    assert_snapshot!("folded", rig.screen());
    rig.chat.toggle_expanded();
    assert_snapshot!("expanded", rig.screen());
}

#[test]
fn a_conversation_exports_as_markdown() {
    assert_snapshot!("export", task().chat.to_markdown());
}

#[test]
fn markdown_is_laid_out() {
    let mut rig = Rig::new(50, 60);
    rig.reply(
        "# Title\n\nSome **bold** &amp; `code`, a [link](https://example.com) and <b>tags</b>.\n\n\
         - one, which is long enough that it has to be wrapped\n  - [x] nested\n- two\n\n\
         1. Run:\n   ```sh\n   make\n\n   make\ttest\n   ```\n   and wait.\n\n2. Done\n\n\
         > quoted\n>\n> twice\n\n---\n\n\
         | Name | Size | Note |\n|---|--:|---|\n| 日本語 | 1 | short |\n\
         | b | 200 | a cell that is much too long for one row of it |\n\n\
         See [1].\n\n[1]: https://example.com/1\n",
    );
    assert_snapshot!("markdown", rig.screen());
}

#[test]
fn code_is_coloured_unless_colour_is_off() {
    let mut rig = Rig::new(30, 3);
    rig.reply("```rust\nlet a = \"text\";\n```");
    let colours = |rig: &mut Rig| ["let", "a =", "text"].map(|it| rig.draw()[rig.position(it)].fg);
    assert_eq!(colours(&mut rig), [Color::LightMagenta, Color::Reset, Color::Green]);
    rig.chat.set_theme(Theme::Plain);
    assert_eq!(colours(&mut rig), [Color::Reset; 3]);
}

#[test]
fn a_retry_voids_the_reply_and_an_error_shows_once() {
    let mut rig = Rig::new(40, 9);
    rig.stream("void");
    rig.send(EventKind::Retrying(Retry { reason: "busy".into(), attempt: 2, wait_ms: 1500 }));
    rig.stream("Half");
    let error = Some("no route".into());
    rig.send(EventKind::TurnEnded {
        status: Status::Failed,
        error,
        error_kind: None,
        unsent: Vec::new(),
    });
    assert_eq!(rig.screen(), "! busy; attempt 2 in 1.5 s\n\n  Half\n\n✗ no route");
}

#[test]
fn a_transcript_replaces_everything_and_a_rewind_cuts_it() {
    let mut rig = Rig::new(20, 9);
    rig.chat.say_markdown("old");
    let turn = |(place, text): (usize, &str)| {
        let reply = EventKind::Replied { text: text.to_uppercase(), calls: Vec::new() };
        [EventKind::Prompted { prompt: text.into(), place }, reply]
    };
    let events: Vec<_> = [(0, "a"), (2, "b")].into_iter().flat_map(turn).collect();
    rig.chat.replace(Log::of(&events, rig.now));
    assert_eq!(rig.screen(), "› a\n\n  A\n\n› b\n\n  B");
    rig.send(EventKind::Rewound { place: 2 });
    rig.send(EventKind::Restored { reversal: Reversal::Undo, dry_run: false, files: None });
    assert_eq!(rig.screen(), "› a\n\n  A\n\n  Nothing to undo.");
    assert_eq!(rig.chat.prompts(), [(0, &Prompt::from("a"))]);
    assert_eq!(rig.chat.last_answer(), Some("A"));
    rig.chat.replace(Log::default());
    assert!(rig.chat.is_empty());
}

#[test]
fn the_users_own_command_is_not_folded() {
    let mut rig = Rig::new(20, 9);
    rig.start("!", "seq 5");
    rig.finish("!", true, "1\n2\n3\n4\n5\n", None);
    assert_eq!(rig.screen(), "✓ ! seq 5\n  │ 1\n  │ 2\n  │ 3\n  │ 4\n  │ 5");
}

#[test]
fn an_image_is_one_line_that_can_be_clicked() {
    let mut rig = Rig::new(50, 9);
    let image = Image { media_type: "image/png".into(), base64: "AAAA".into() };
    let prompt = Prompt { images: vec![image.clone()], ..Prompt::from("look") };
    rig.send(EventKind::Prompted { prompt, place: 0 });
    let found = [rig.position("look"), rig.position("image/png")].map(|at| rig.chat.image_at(at));
    assert_eq!(found, [None, Some(&image)]);
}

#[test]
fn lines_for_an_approval_are_whole_and_hide_nothing() {
    let text = |lines: Vec<Line>| lines.iter().map(Line::to_string).collect::<Vec<_>>();
    assert_eq!(text(diff_lines("-ab\n+abc-def", 4, Theme::Plain)), ["-ab", "+abc", " -de", " f"]);
    let command = "rm\r\x1b[2K\u{202e} 日本\te\u{301}";
    assert_eq!(text(text_lines(command, 10, Style::new())), ["rm␍␛[2K� ", "日本   e\u{301}"]);
}
