//! The desktop tools, as far as that takes no display.
#![cfg(target_os = "linux")]

use std::os::unix::net::UnixListener;
use std::process::Command;

use mermaid_core::ModelInfo;
use mermaid_testkit::{Answer, Home, ModelServer, Run, Terminal, wait_until};
use serde_json::json;

use crate::files::assert_says;
use crate::terminal::{READY_FOR_ANSWER, ask, enter, open, quit};
use crate::{home, scripted};

const VISION: &str = "vision = true\n";
const DISABLED: &str = "vision = true\n[computer]\nenabled = false\n";
const VIRTUAL: &str = "vision = true\n[computer]\ndisplay = \"virtual\"\n";

/// The binary in a session whose compositor would listen on `wayland` in the home.
fn on_desktop(home: &Home, args: &[&str]) -> Command {
    let mut command = home.command(args);
    command.env("XDG_RUNTIME_DIR", home.path()).env("WAYLAND_DISPLAY", "wayland");
    command
}

fn screenshot() -> Answer {
    Answer::call("screenshot", json!({}))
}

fn desktop_status(command: &mut Command) -> String {
    let status = Run::of(command.args(["status", "-f", "json"])).json();
    let check = status["checks"].as_array().unwrap().iter().find(|it| it["name"] == "desktop");
    ["health", "detail"].map(|field| check.unwrap()[field].as_str().unwrap()).join(": ")
}

#[test]
fn the_tools_need_vision_a_desktop_the_setting_and_room() {
    const TOOLS: [&str; 7] =
        ["screenshot", "list_windows", "click", "mouse_move", "scroll", "type_text", "press_key"];
    for (config, has_desktop, window, expected) in [
        (VISION, true, 8193, 7),
        (VISION, true, 8192, 0),
        (VISION, false, 100_000, 0),
        (DISABLED, true, 100_000, 0),
        ("", true, 100_000, 0),
    ] {
        let server = ModelServer::serving(ModelInfo::new(window), [Answer::text("Hello.")]);
        let (home, args) = (home(), ["run", "go"]);
        home.use_server(&server, config);
        Run::of(&mut if has_desktop { on_desktop(&home, &args) } else { home.command(args) })
            .succeeded();
        let chat = &server.chats()[0];
        let names = chat["tools"].as_array().unwrap().iter().map(|it| &it["function"]["name"]);
        let offered = names.filter(|name| TOOLS.contains(&name.as_str().unwrap())).count();
        assert_eq!(offered, expected, "{config:?}, {has_desktop}, {window}");
    }
}

#[test]
fn nothing_connects_until_a_call_is_allowed() {
    let (home, server) = scripted([screenshot(), Answer::text("I may not.")]);
    home.use_server(&server, VISION);
    let compositor = UnixListener::bind(home.path().join("wayland")).unwrap();
    compositor.set_nonblocking(true).unwrap();
    desktop_status(&mut on_desktop(&home, &[]));
    let refused = Run::of(&mut on_desktop(&home, &["run", "go"]));
    assert_says(&refused.stderr, "--allow 'desktop'");
    assert!(compositor.accept().is_err());

    server.push([screenshot(), Answer::text("It hung up.")]);
    let allowed = on_desktop(&home, &["run", "--allow", "desktop", "go"]).spawn().unwrap();
    wait_until("it connects", || compositor.accept().is_ok());
    Run::from(allowed.wait_with_output().unwrap()).succeeded();
}

#[test]
fn one_yes_lasts_for_the_conversation() {
    let list = Answer::call("list_windows", json!({}));
    let (home, server) = scripted([screenshot(), Answer::text("One."), list, Answer::text("Two.")]);
    home.use_server(&server, VISION);
    let mut terminal = Terminal::start(&on_desktop(&home, &[]), 80, 24);
    terminal.wait_for("auto · ");
    enter(&mut terminal, "look", READY_FOR_ANSWER);
    terminal.send("y");
    terminal.wait_for("One.");
    ask(&mut terminal, "again", "Two.");
    // Both were run, and found no compositor.
    let tried = server.tool_results().into_iter().map(|it| it.contains("home/wayland"));
    assert_eq!(Vec::from_iter(tried), [true; 2], "{:?}", server.tool_results());
}

#[test]
fn focus_is_reported_only_on_a_desktop_and_only_while_the_app_has_the_terminal() {
    const CTRL_G: &str = "\x07";
    let switches = |terminal: &Terminal| -> String {
        terminal.output().split("\x1b[?1004").skip(1).map(|rest| &rest[..1]).collect()
    };
    let (home, server) = scripted([Answer::text("Hello.")]);
    let mut terminal = open(&home, &[]);
    quit(&mut terminal);
    assert_eq!(switches(&terminal), "l");

    for (config, expected) in [(VISION, "hlhl"), (DISABLED, "ll")] {
        home.use_server(&server, config);
        let mut command = on_desktop(&home, &[]);
        let mut terminal = Terminal::start(command.env("EDITOR", "echo edited >"), 80, 24);
        terminal.wait_for("auto · ");
        terminal.send(CTRL_G);
        terminal.wait_for("› edited");
        // SAFETY: `kill` takes no pointers, and the child has not been waited for.
        unsafe { libc::kill(terminal.id() as i32, libc::SIGTERM) };
        terminal.exit_code();
        assert_eq!(switches(&terminal), expected);
    }
}

#[test]
fn a_virtual_display_that_cannot_be_had_is_not_replaced_by_the_users() {
    let (home, server) = scripted([screenshot()]);
    home.use_server(&server, VIRTUAL);
    let fault = "[computer] display = \"virtual\": The virtual display needs Xvfb";
    let run = Run::of(on_desktop(&home, &["run", "go"]).env("PATH", home.path())).exited(2);
    assert_says(&run.stderr, fault);
    assert!(server.chats().is_empty());
    let status = desktop_status(on_desktop(&home, &[]).env("PATH", home.path()));
    assert_says(&status, &format!("fault: {fault}"));
}

#[test]
fn status_names_the_desktop_or_the_setting_that_gives_one() {
    let (home, server) = scripted::<Answer>([]);
    assert_eq!(
        desktop_status(&mut home.command::<&str>([])),
        "off: There is no desktop: neither DISPLAY nor WAYLAND_DISPLAY is set. Start Mermaid in a \
         graphical session. On Linux, `[computer] display = \"virtual\"` works without one."
    );
    assert_says(&desktop_status(&mut on_desktop(&home, &[])), "ok: your own, Wayland (");
    home.use_server(&server, DISABLED);
    assert_eq!(desktop_status(&mut on_desktop(&home, &[])), "off: `[computer] enabled` is false");
}
