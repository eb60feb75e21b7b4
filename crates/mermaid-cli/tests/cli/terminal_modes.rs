//! How the terminal app takes the terminal, and how it gives it back.

use std::time::Duration;

use mermaid_testkit::{Answer, Terminal, wait_until};

use crate::terminal::{EMPTY_INPUT, ask, enter, open, quit};
use crate::{command, home, scripted};

fn is_restored(terminal: &Terminal) -> bool {
    let screen = terminal.screen();
    let output = terminal.output();
    terminal.echoes()
        && !(screen.alternate_screen() || screen.hide_cursor() || screen.bracketed_paste())
        && screen.mouse_protocol_mode() == Default::default()
        && output.matches("\x1b[>1u").count() == output.matches("\x1b[<u").count()
}

fn kill(id: i32, signal: i32) -> bool {
    // SAFETY: `kill` takes no pointers.
    unsafe { libc::kill(id, signal) == 0 }
}

#[test]
fn every_way_out_restores_the_terminal_saves_and_leaves_no_child() {
    for signal in [None, Some(libc::SIGTERM), Some(libc::SIGHUP)] {
        let (home, _server) =
            scripted([command("echo $$ > pid; echo pid$((1))is; exec sleep 600")]);
        let mut terminal =
            Terminal::start(&home.command(["--permissions", "full", "wait"]), 80, 24);
        terminal.wait_for("pid1is");
        assert!(!is_restored(&terminal));
        match signal {
            Some(signal) => assert!(kill(terminal.id() as i32, signal)),
            None => quit(&mut terminal),
        }
        terminal.exit_code();
        assert!(is_restored(&terminal));
        let child = home.read("pid");
        let state = format!("ps -o stat= -p {} | grep -v Z || true", child.trim());
        wait_until("the command is gone", || home.sh(&state).is_empty());
        open(&home, &["--continue"]).wait_for("› wait");
    }
}

#[test]
fn suspending_gives_the_terminal_to_the_shell_and_takes_it_back() {
    let (home, _server) = scripted([Answer::text("unused")]);
    let script = "set -m; \"$0\"; echo Suspended; read line; fg";
    let mut shell = home.program("sh");
    let mut terminal =
        Terminal::start(shell.args(["-c", script, env!("CARGO_BIN_EXE_mermaid")]), 80, 24);
    terminal.wait_for(EMPTY_INPUT);
    terminal.send("draft\x1a");
    terminal.wait_for("Suspended");
    assert!(is_restored(&terminal));
    enter(&mut terminal, "", "› draft");
    quit(&mut terminal);
    assert!(is_restored(&terminal));
}

#[test]
fn the_theme_follows_the_terminals_answer_and_keys_around_it_are_kept() {
    let (home, _server) = scripted([Answer::text("unused")]);
    let mut terminal = open(&home, &[]);
    let accent =
        |terminal: &Terminal| format!("{:?}", terminal.screen().cell(21, 1).unwrap().fgcolor());
    assert_eq!(accent(&terminal), "Idx(6)");
    terminal.send("ab\x1b]11;rgb:ffff/ffff/dddd\x07cd");
    terminal.wait_for("› abcd\n");
    assert_eq!(accent(&terminal), "Idx(4)");
}

#[test]
fn with_no_colour_the_selected_choice_is_still_marked() {
    let (home, _server) = scripted([Answer::text("```rust\nfn main() {}\n```")]);
    let mut terminal = Terminal::start(home.command(["go"]).env("NO_COLOR", "1"), 80, 24);
    terminal.wait_for("fn main");
    enter(&mut terminal, "/permissions", "❯ auto");
    assert!(!terminal.output().contains("38;") && !terminal.output().contains("48;"));
}

#[test]
fn nothing_is_drawn_while_idle() {
    let (home, _server) = scripted([Answer::text("Done.")]);
    let mut terminal = open(&home, &[]);
    ask(&mut terminal, "go", "Done.");
    wait_until("the frame is whole", || terminal.output().ends_with("\x1b[?2026l"));
    let before = terminal.output();
    std::thread::sleep(Duration::from_millis(500));
    assert_eq!(terminal.output(), before);
}

#[test]
fn with_no_terminal_it_points_to_run() {
    assert!(home().run(["hello"]).exited(2).stderr.contains("mermaid run"));
}

#[test]
fn a_conversation_that_is_not_there_is_a_usage_error() {
    let home = home();
    let mut terminal = Terminal::start(&home.command(["--continue"]), 80, 24);
    assert_eq!(terminal.exit_code(), 2);
    assert!(is_restored(&terminal) && terminal.text().contains("no saved conversation"));
}

#[test]
fn with_the_mouse_off_the_terminal_keeps_its_own_selection() {
    let (home, server) = scripted([Answer::text("unused")]);
    for mouse in [true, false] {
        home.use_server(&server, &format!("[ui]\nmouse = {mouse}"));
        let is_taken = open(&home, &[]).screen().mouse_protocol_mode() != Default::default();
        assert_eq!(is_taken, mouse);
    }
}
