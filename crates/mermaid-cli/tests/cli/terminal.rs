//! Working in the terminal app: whole tasks, the queue, approvals and the chat.

use std::sync::mpsc;

use mermaid_testkit::{Answer, Home, HttpResponse, Step, Terminal, wait_until};
use serde_json::json;

use crate::{command, contents, scripted};

pub(crate) const ESC: &str = "\x1b";
pub(crate) const UP: &str = "\x1b[A";
pub(crate) const CTRL_C: &str = "\x03";
const PAGE_UP: &str = "\x1b[5~";
const PAGE_DOWN: &str = "\x1b[6~";
pub(crate) const EMPTY_INPUT: &str = "Ask anything";
pub(crate) const WORKING: &str = "Esc stops";
pub(crate) const READY_FOR_ANSWER: &str = "Enter or a number answers";

pub(crate) fn open(home: &Home, args: &[&str]) -> Terminal {
    let terminal = Terminal::start(&home.command(args), 80, 24);
    terminal.wait_for("auto · ");
    terminal
}

pub(crate) fn open_asking(home: &Home) -> Terminal {
    let terminal = Terminal::start(&home.command(["--permissions", "ask"]), 80, 24);
    terminal.wait_for("ask · mock/m");
    terminal
}

/// Types a line and Enter, and waits for what that should bring.
pub(crate) fn enter(terminal: &mut Terminal, line: &str, then: &str) {
    terminal.send(&format!("{line}\r"));
    terminal.wait_for(then);
}

/// Sends a prompt and waits for the end of its turn.
pub(crate) fn ask(terminal: &mut Terminal, prompt: &str, answer: &str) {
    enter(terminal, prompt, answer);
    terminal.wait_for_no(WORKING);
}

pub(crate) fn quit(terminal: &mut Terminal) {
    terminal.send(CTRL_C);
    assert_eq!(terminal.exit_code(), 0);
}

/// A reply that never ends.
pub(crate) fn unfinished(text: &str) -> Step {
    let event = json!({"choices": [{"delta": {"content": text}}]});
    HttpResponse::chunked(200, "text/event-stream", [format!("data: {event}\n\n")])
        .then_hang()
        .into()
}

/// A step that waits until the sender is dropped.
pub(crate) fn held(step: impl Into<Step> + Send + 'static) -> (mpsc::Sender<()>, Step) {
    let (release, released) = mpsc::channel();
    let step = Step::with(move |_| {
        released.recv().ok();
        step
    });
    (release, step)
}

fn numbered(word: &str, count: usize) -> String {
    (1..=count).map(|number| format!("{word} {number:03}\n\n")).collect()
}

#[track_caller]
fn assert_screen(terminal: &Terminal, expected: &str) {
    wait_until("the screen is as expected", || terminal.text() == expected);
}

#[test]
fn a_whole_task_can_be_done_and_resumed() {
    let edit = json!({"path": "a.txt", "old_string": "old", "new_string": "new"});
    let (home, server) = scripted([
        Answer::call("read_file", json!({"path": "a.txt"})).into(),
        Answer::call("edit_file", edit).into(),
        Answer::text("I changed **a.txt**.").into(),
        unfinished("Let me think"),
        Answer::text("The other model speaks.").into(),
        Answer::text("Still here.").into(),
    ]);
    home.write("a.txt", "old\n");
    let mut terminal = open_asking(&home);
    assert_screen(&terminal, include_str!("screens/welcome.txt"));

    enter(&mut terminal, "change it", READY_FOR_ANSWER);
    assert_eq!(home.read("a.txt"), "old\n");
    terminal.send("y");
    terminal.wait_for("I changed a.txt.");
    terminal.wait_for_no(WORKING);
    assert_eq!(home.read("a.txt"), "new\n");

    enter(&mut terminal, "ponder", "Let me think");
    enter(&mut terminal, "and then this", "Queued 1: and then this");
    terminal.send(ESC);
    terminal.wait_for_no("Queued");
    terminal.wait_for("› and then this");
    wait_until("the connection closes", || server.hangups() == 1);
    terminal.send(ESC);
    terminal.wait_for(EMPTY_INPUT);

    enter(&mut terminal, "/model mock/other", "ask · mock/other");
    ask(&mut terminal, "who is there?", "The other model speaks.");
    assert_eq!(server.chats()[4]["model"], "other");

    enter(&mut terminal, "/undo", "Undo these changes?");
    assert_eq!(home.read("a.txt"), "new\n");
    terminal.send("\r");
    wait_until("the file is back", || home.read("a.txt") == "old\n");

    quit(&mut terminal);
    let left = terminal.text();
    let (answer, id) = left.trim().split_once("To go on: mermaid --resume ").unwrap();
    assert_eq!(answer, "The other model speaks.\n\n");
    assert!(home.read(home.config_file()).contains("last_used_model = \"mock/other\""));

    let mut terminal = open(&home, &["--resume", id]);
    terminal.wait_for("The other model speaks.");
    ask(&mut terminal, "again", "Still here.");
    assert!(contents(&server.chats()[5])[0].contains("change it"));
}

#[test]
fn queued_messages_can_be_taken_back_and_the_rest_reach_the_next_step() {
    let (release, first) = held(Answer::call("read_file", json!({"path": "."})));
    let (home, server) = scripted([first, Answer::text("Noted.").into()]);
    let mut terminal = open(&home, &["begin"]);
    wait_until("the model is asked", || server.chats().len() == 1);
    for (number, text) in [(1, "first"), (2, "second"), (3, "mistake")] {
        enter(&mut terminal, text, &format!("Queued {number}: {text}"));
    }
    terminal.send(UP);
    terminal.wait_for("› mistake");
    drop(release);
    terminal.wait_for("Noted.");
    let sent = contents(&server.chats()[1]).join("\n");
    assert!(
        sent.find("first").unwrap() < sent.find("second").unwrap() && !sent.contains("mistake")
    );
}

#[test]
fn an_error_gives_the_queue_back() {
    let (release, failure) = held(HttpResponse::json(400, json!({"error": {"message": "broken"}})));
    let (home, server) = scripted([failure]);
    let mut terminal = open(&home, &["begin"]);
    wait_until("the model is asked", || server.chats().len() == 1);
    enter(&mut terminal, "keep me", "Queued 1");
    drop(release);
    terminal.wait_for("broken");
    terminal.wait_for_no("Queued");
    terminal.wait_for("keep me");
}

#[test]
fn typing_never_answers_an_approval_and_a_refusal_carries_its_reason() {
    let (release, call) = held(command("touch made"));
    let (home, server) = scripted([call, Answer::text("Understood.").into()]);
    let mut terminal = open_asking(&home);
    enter(&mut terminal, "go", WORKING);
    terminal.send("ma");
    terminal.wait_for("› ma");
    drop(release);
    terminal.wait_for("Tab leaves your draft");
    terminal.send("y12n");
    terminal.wait_for("› may12n");
    terminal.wait_for("Tab leaves your draft");
    terminal.send("\t");
    terminal.wait_for(READY_FOR_ANSWER);
    terminal.send("n");
    terminal.wait_for("No, because");
    enter(&mut terminal, "wrong name", "Understood.");
    assert_eq!(server.tool_results(), ["Not run: the user declined. They said: wrong name"]);
    assert!(terminal.text().contains("› may12n") && !home.project().join("made").exists());
}

#[test]
fn a_long_diff_can_be_read_to_its_end_and_always_holds() {
    let write = |content| Answer::call("write_file", json!({"path": "a.txt", "content": content}));
    let (home, _server) =
        scripted([write(numbered("row", 12)), write("again".into()), Answer::text("Written.")]);
    let mut terminal = open_asking(&home);
    enter(&mut terminal, "write", READY_FOR_ANSWER);
    assert_screen(&terminal, include_str!("screens/approval.txt"));
    terminal.send(&PAGE_DOWN.repeat(2));
    terminal.wait_for("row 012");
    terminal.send("2");
    terminal.wait_for("Written.");
    assert_eq!(home.read("a.txt").trim(), "again");
}

#[test]
fn the_view_stays_put_while_a_long_answer_arrives() {
    let (release, long) = held(Answer::text(numbered("later", 500)));
    let (home, _server) = scripted([Answer::text(numbered("early", 60)).into(), long]);
    let mut terminal = open(&home, &[]);
    ask(&mut terminal, "one", "early 060");
    enter(&mut terminal, "two", "› two");
    terminal.wait_for(WORKING);
    terminal.send(PAGE_UP);
    terminal.wait_for("More below");
    let chat = |terminal: &Terminal| terminal.text().lines().take(18).collect::<String>();
    let before = chat(&terminal);
    drop(release);
    terminal.wait_for_no(WORKING);
    assert_eq!(chat(&terminal), before);
    assert_eq!(terminal.output().matches("\x1b[2J").count(), 1);
    terminal.send("\x06later 250");
    terminal.wait_for("1 of 1");
    terminal.wait_for("later 249");
}

#[test]
fn dragging_copies_a_wrapped_command_as_it_was_written() {
    let line = format!("echo {}END", "ab ".repeat(40));
    let (home, _server) = scripted([Answer::text(format!("```sh\n{line}\n```"))]);
    let mut terminal = open(&home, &[]);
    ask(&mut terminal, "show", "END");
    let row = |text| terminal.text().lines().position(|row| row.contains(text)).unwrap() + 1;
    let (first, last) = (row("echo"), row("END"));
    terminal.send(&format!("\x1b[<0;2;{first}M\x1b[<32;79;{last}M\x1b[<0;79;{last}m"));
    terminal.wait_for("Copied");
    let encoded = home.sh(&format!("printf %s '{line}' | base64 | tr -d '\\n'"));
    assert!(terminal.output().contains(&format!("\x1b]52;c;{encoded}")));
}

#[test]
fn no_size_of_window_loses_text_or_leaves_any_behind() {
    let (home, _server) = scripted([unfinished(&"Some 日本 words. ".repeat(30))]);
    let mut terminal = Terminal::start(&home.command(["go"]), 200, 30);
    terminal.wait_for("words");
    let chat = |terminal: &Terminal| terminal.text().lines().take(20).collect::<String>();
    let before = chat(&terminal);
    for (columns, rows) in [(20, 30), (2, 5), (1, 1), (200, 30)] {
        let frames = terminal.output().matches("\x1b[2J").count();
        terminal.resize(columns, rows);
        wait_until("it is drawn anew", || terminal.output().matches("\x1b[2J").count() > frames);
    }
    wait_until("the chat is as it was", || chat(&terminal) == before);
    quit(&mut terminal);
}

#[test]
fn a_finished_turn_is_laid_out_calmly() {
    let edit = json!({"path": "a.rs", "old_string": "helo", "new_string": "hello"});
    let (home, _server) = scripted([
        Answer::call("read_file", json!({"path": "a.rs"})),
        Answer::call("edit_file", edit),
        Answer::text("I fixed **one** word:\n\n- `helo` is now `hello`"),
    ]);
    home.write("a.rs", "// helo\n");
    let mut terminal = open(&home, &[]);
    ask(&mut terminal, "fix the typo", "is now");
    assert_screen(&terminal, include_str!("screens/turn.txt"));
}

#[test]
fn conversations_are_named_exported_rewound_and_loaded() {
    let (home, _server) = scripted([Answer::text("Alpha."), Answer::text("Beta.")]);
    let mut terminal = open(&home, &[]);
    ask(&mut terminal, "one", "Alpha.");
    ask(&mut terminal, "two", "Beta.");
    enter(&mut terminal, "/save greek", "Saved as greek");
    home.write("mine.md", "mine");
    enter(&mut terminal, "/export mine.md", "exists already");
    enter(&mut terminal, "/export new.md", "Wrote new.md");
    assert!(home.read("mine.md") == "mine" && home.read("new.md").contains("Beta."));

    enter(&mut terminal, "/rewind", "go back to just before");
    terminal.send("\r");
    terminal.wait_for_no("Beta.");
    terminal.wait_for("› two");
    terminal.send(ESC);
    terminal.wait_for(EMPTY_INPUT);
    enter(&mut terminal, "/clear", "Mermaid in");
    enter(&mut terminal, "/list", "❯ greek");
    enter(&mut terminal, "", "Alpha.");
    quit(&mut terminal);

    let mut terminal = open(&home, &["--sessions"]);
    terminal.wait_for("❯ greek");
    enter(&mut terminal, "", "Alpha.");
}

#[test]
fn an_always_covers_the_next_similar_command_after_a_restart() {
    let turn = |line| [command(line), Answer::text("Made.")];
    let (home, _server) = scripted([turn("touch a"), turn("touch b")].concat());
    let mut terminal = open_asking(&home);
    enter(&mut terminal, "go", READY_FOR_ANSWER);
    terminal.send("2");
    terminal.wait_for("Made.");
    quit(&mut terminal);
    home.run(["run", "--permissions", "ask", "again"]).succeeded();
    assert_eq!(home.sh("ls"), "a\nb\n");
}

#[test]
fn a_command_that_wants_the_terminal_gets_none_of_its_keys() {
    let (home, server) = scripted([command("head -1 /dev/tty"), Answer::text("It cannot.")]);
    let mut terminal = open(&home, &["--allow", "execute_command"]);
    ask(&mut terminal, "go", "It cannot.");
    terminal.send("still mine");
    terminal.wait_for("› still mine");
    assert!(server.tool_results()[0].contains("Commands get no input or terminal"));
}

#[test]
fn the_time_is_shown_while_a_server_is_silent() {
    let (home, server) = scripted([Step::hang()]);
    let terminal = open(&home, &["go"]);
    let time =
        || Some(terminal.text().split_once(" · Esc stops")?.0.rsplit(" · ").next()?.to_owned());
    terminal.wait_for(WORKING);
    let first = time();
    wait_until("it has moved on", || time().is_some_and(|now| Some(now) != first));
    assert_eq!(server.chats().len(), 1);
}
