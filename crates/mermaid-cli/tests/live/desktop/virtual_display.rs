//! The model's own screen, while the user sits at another.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::Path;

use mermaid_testkit::{Answer, Terminal};
use serde_json::json;

use super::model::Model;
use super::rig::{Probe, Running, Screen};
use super::{RUN, display_of, exercise, finish, home_with_model, mermaid};

const VIRTUAL: &str = "[computer]\ndisplay = \"virtual\"\n";
const PROBE: &str = include_str!("../../../../mermaid-computer/tests/live/rig/probe.py");

fn sh(model: &mut Model, line: &str) -> String {
    model.call("execute_command", json!({"command": line}))
}

#[test]
fn a_program_that_the_model_starts_in_the_sandbox_gets_every_input() {
    let (screen, (home, mut model)) = (Screen::empty(), home_with_model(VIRTUAL));
    home.write("probe.py", PROBE);
    let report = home.write("report", "");
    let run = Running::start(&mut mermaid(&home, &screen, &RUN));
    let start = json!({"command": "python3 probe.py >> report", "background": true});
    let started = model.call("execute_command", start);
    assert!(started.contains("Running as job 1"), "{started}");
    assert!(model.request["tools"].to_string().contains("GUI programs that you start"));
    let probe = Probe::start(screen.command("tail").args(["-n", "+1", "-f"]).arg(report));
    exercise(&mut model, &probe, 2.0);
    finish(&mut model, run);
}

#[test]
fn the_sandbox_opens_that_one_socket_file() {
    let (screen, (home, mut model)) = (Screen::bare_x11(640, 480), home_with_model(VIRTUAL));
    let run = Running::start(&mut mermaid(&home, &screen, &RUN));
    let own = sh(&mut model, "setxkbmap -query > /dev/null && echo opened; false");
    assert_eq!(own, "opened\n[Exit code 1.]");

    // Commands can usually write to /tmp, so the name must be worth nothing.
    let socket = |display: &str| format!("/tmp/.X11-unix/X{}", &display[1..]);
    let (own, users) = (socket(&sh(&mut model, "echo $DISPLAY")), socket(display_of(&screen)));
    fs::remove_file(&own).and_then(|()| symlink(&users, &own)).unwrap();
    for path in [users, own] {
        let connect = format!("import socket; socket.socket(socket.AF_UNIX).connect({path:?})");
        let result = sh(&mut model, &format!("python3 -c '{connect}'"));
        let is_named = result.contains(&format!("the socket {path}"));
        assert!(result.contains("PermissionError") && is_named, "{result}");
    }
    finish(&mut model, run);
}

#[test]
fn commands_with_no_sandbox_are_led_there_too_but_not_the_users_own() {
    let (mut screen, (home, mut model)) = (Screen::bare_x11(640, 480), home_with_model(VIRTUAL));
    screen.set("WAYLAND_DISPLAY", "wayland-0").set("SWAYSOCK", "sway");
    let mut terminal =
        Terminal::start(&mermaid(&home, &screen, &["--permissions", "full"]), 80, 24);
    terminal.wait_for("full · ");
    terminal.send("go\r");
    let ways =
        sh(&mut model, "echo \"$WAYLAND_DISPLAY,${SWAYSOCK-unset},$DBUS_SESSION_BUS_ADDRESS\"");
    assert_eq!(ways, ",unset,disabled:");
    let found = sh(&mut model, "setxkbmap -query > /dev/null && echo $DISPLAY $XAUTHORITY");
    let (display, authority) = found.split_once(' ').unwrap();
    assert!(display != display_of(&screen) && Path::new(authority).exists(), "{found}");
    assert!(model.call("screenshot", json!({})).starts_with("The whole screen, 1366x768."));
    model.answer(Answer::text("Done."));
    terminal.wait_for("Done.");
    terminal.wait_for_no("Esc stops");

    terminal.send("!echo on$DISPLAY\r");
    terminal.wait_for(&format!("on{}\n", display_of(&screen)));
    // SAFETY: `kill` takes no pointers, and the child has not been waited for, so the id is still its.
    unsafe { libc::kill(terminal.id().cast_signed(), libc::SIGHUP) };
    terminal.exit_code();
    // It is the last of the display's files to go, and the only one whose name is not reused.
    assert!(!Path::new(authority).exists());
}
