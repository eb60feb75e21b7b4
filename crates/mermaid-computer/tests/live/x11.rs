//! Xvfb.

use std::fs;

use mermaid_computer::{Computer, Session};
use serde_json::json;
use x11rb::protocol::xproto::{KEY_PRESS_EVENT, KEY_RELEASE_EVENT};
use x11rb::protocol::xtest::ConnectionExt;

use crate::caller::Caller;
use crate::rig::{Running, Screen, eventually};
use crate::{TEXT, as_child, caller_on, click_target, exercise, is_child};

#[tokio::test]
async fn a_program_gets_every_input_at_1080p_and_4k() {
    for (width, height) in [(1920, 1080), (3840, 2160)] {
        let screen = Screen::x11(width, height);
        exercise(&mut caller_on(&screen), &screen.open_probe()).await;
    }
}

#[tokio::test]
async fn no_window_manager_is_needed() {
    let screen = Screen::bare_x11(800, 600);
    exercise(&mut caller_on(&screen), &screen.open_probe()).await;
}

#[tokio::test]
async fn text_is_exact_under_a_german_layout_with_caps_lock_and_both_are_left_as_they_were() {
    const CAPS_LOCK: u8 = 66;
    let screen = Screen::x11(800, 600);
    assert!(screen.command("setxkbmap").arg("de").status().unwrap().success());
    let (keyboard, _) = x11rb::connect(Some(&screen.variables.last().unwrap().1)).unwrap();
    for kind in [KEY_PRESS_EVENT, KEY_RELEASE_EVENT] {
        keyboard.xtest_fake_input(kind, CAPS_LOCK, 0, 0, 0, 0, 0).unwrap().check().unwrap();
    }
    let keyboard_state = || {
        use x11rb::protocol::xproto::ConnectionExt;
        let root = x11rb::connection::Connection::setup(&keyboard).roots[0].root;
        let layout = keyboard.get_keyboard_mapping(8, 248).unwrap().reply().unwrap().keysyms;
        (u16::from(keyboard.query_pointer(root).unwrap().reply().unwrap().mask), layout)
    };
    let before = keyboard_state();
    assert_eq!(before.0, 2, "Caps Lock is on");
    exercise(&mut caller_on(&screen), &screen.open_probe()).await;
    assert_eq!(keyboard_state(), before);
}

#[tokio::test]
async fn an_interrupt_leaves_no_key_held() {
    let screen = Screen::x11(800, 600);
    let (mut caller, probe) = (caller_on(&screen), screen.open_probe());
    click_target(&mut caller, &probe, json!({})).await;
    let cancel = caller.context.cancel.clone();
    let watcher = std::thread::spawn(move || {
        probe.when(|it| it["text"] != "");
        cancel.cancel();
        probe
    });
    let error = caller.call("type_text", json!({"text": "A".repeat(10_000)})).await.unwrap_err();
    let typed: usize = error.split(' ').find_map(|word| word.parse().ok()).expect(&error);
    watcher.join().unwrap().when(|it| it["text"] == "A".repeat(typed) && it["held"] == 0);
}

async fn await_focus(caller: &mut Caller) {
    let start = std::time::Instant::now();
    while let Err(error) = caller.call("screenshot", json!({"mode": "focused"})).await {
        assert!(start.elapsed() < crate::PATIENCE, "{error}");
    }
}

#[tokio::test]
async fn text_is_exact_in_a_program_that_answers_no_pings() {
    let screen = Screen::x11(800, 600);
    let _xterm = Running::start(screen.command("xterm").args(["-e", "sh", "-c", "cat >typed"]));
    let mut caller = caller_on(&screen);
    await_focus(&mut caller).await;
    caller.call("type_text", json!({"text": format!("{TEXT}\n")})).await.unwrap();
    let typed = || fs::read_to_string(screen.path("typed")).unwrap_or_default();
    eventually(|| typed().matches('\n').count() == 2);
    assert_eq!(typed().trim_end(), TEXT);
}

#[tokio::test]
async fn the_terminal_that_the_agent_runs_in_is_spared_also_through_tmux() {
    if is_child() {
        let mut caller = Caller::new(Computer::new(Session::from_env().unwrap()));
        await_focus(&mut caller).await;
        let key = caller.call("press_key", json!({"key": "y"})).await;
        let click = caller.call("click", json!({"x": 50, "y": 50})).await;
        return fs::write("outcome", format!("{key:?} {click:?}\n")).unwrap();
    }
    for between in [&[][..], &["tmux", "-S", "tmux", "-f", "/dev/null", "new-session"]] {
        let screen = Screen::x11(800, 600);
        let mut xterm = screen.command("xterm");
        xterm.args(["-e", "env", "-u", "WINDOWID"]).args(between);
        let test = "x11::the_terminal_that_the_agent_runs_in_is_spared_also_through_tmux";
        let _xterm = Running::start(as_child(&mut xterm, test));
        let outcome = || fs::read_to_string(screen.path("outcome")).unwrap_or_default();
        eventually(|| outcome().ends_with('\n'));
        assert_eq!(
            outcome().matches("the window that Mermaid runs in").count(),
            2,
            "{}",
            outcome()
        );
    }
}
