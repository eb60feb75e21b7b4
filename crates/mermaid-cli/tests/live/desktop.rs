//! A scripted model drives a real program through the binary, on displays that the tests start.

mod images;
mod model;
#[path = "../../../mermaid-computer/tests/live/rig/mod.rs"]
mod rig;
mod virtual_display;

use std::process::Command;

use mermaid_testkit::{Answer, Home, Run, Terminal};
use serde_json::json;
use x11rb::protocol::xproto::ConnectionExt;

use self::model::Model;
use self::rig::{Probe, Running, Screen};

const TEXT: &str = "-rf \"yz\" 'YZ' @{|} äß/日本 Éé€ 🙂\nсъешь ещё αβγ";
const RUN: [&str; 4] = ["run", "--allow", "desktop", "go"];

/// A home whose model has vision. `more` is added to its config.
fn home_with_model(more: &str) -> (Home, Model) {
    let (home, model) = (crate::home(), Model::new());
    home.use_server(&model.server, &format!("vision = true\n{more}"));
    (home, model)
}

/// The binary, started by a user who sits at `screen`.
fn mermaid(home: &Home, screen: &Screen, args: &[&str]) -> Command {
    let mut command = home.command(args);
    command.envs(screen.variables.iter().filter(|it| it.0 != "HOME").cloned());
    command
}

fn display_of(screen: &Screen) -> &str {
    &screen.variables.iter().find(|it| it.0 == "DISPLAY").unwrap().1
}

/// Ends the turn, and waits for the binary to end well.
fn finish(model: &mut Model, mut run: Running) {
    model.answer(Answer::text("Done."));
    assert!(run.0.wait().unwrap().success());
}

/// Clicks, types, presses a shortcut and scrolls. `slack` is how far off the click may land.
fn exercise(model: &mut Model, probe: &Probe, slack: f64) {
    let (x, y) = model.find_target();
    for (name, arguments) in [
        ("click", json!({"x": x, "y": y})),
        ("type_text", json!({"text": TEXT})),
        ("press_key", json!({"key": "ctrl+s"})),
        ("scroll", json!({"direction": "down", "x": x, "y": y})),
    ] {
        let result = model.call(name, arguments);
        assert!(result.contains("The same view now"), "{name}: {result}");
    }
    let report = probe.when(|it| it["scrolled"] == json!([0, 3]) && it["held"] == 0);
    assert_eq!((&report["text"], &report["shortcuts"]), (&json!(TEXT), &json!(["ctrl+s"])));
    let clicks: Vec<(f64, f64, u8)> = serde_json::from_value(report["clicks"].clone()).unwrap();
    assert!(matches!(clicks[..], [(x, y, 1)] if x.abs().max(y.abs()) <= slack), "{clicks:?}");
}

fn exercise_on(screen: &Screen, slack: f64) {
    let (probe, (home, mut model)) = (screen.open_probe(), home_with_model(""));
    let run = Running::start(&mut mermaid(&home, screen, &RUN));
    exercise(&mut model, &probe, slack);
    finish(&mut model, run);
}

#[test]
fn a_program_gets_every_input_on_x11() {
    exercise_on(&Screen::x11(1920, 1080), 2.0);
}

#[test]
fn a_program_gets_every_input_on_x11_at_4k() {
    // One pixel of the picture is nearly three of the screen.
    exercise_on(&Screen::x11(3840, 2160), 3.0);
}

#[test]
fn a_program_gets_every_input_on_sway() {
    exercise_on(&Screen::sway(&["mode 1920x1080 scale 1.5"]), 2.0);
}

/// Returns in the middle of a long text, which takes Shift and a key that the layout lacks.
fn start_typing(model: &mut Model, probe: &Probe) {
    probe.when(|it| it["focused"] == true);
    model.answer(Answer::call("type_text", json!({"text": "日AAAA".repeat(2000)})));
    probe.when(|it| it["text"].as_str().unwrap().len() > 20);
}

/// Checks that the typing was cut short. One more letter shows that all before it has arrived.
fn assert_stopped_cleanly(model: &mut Model, probe: &Probe) {
    model.call("type_text", json!({"text": "z"}));
    let report = probe.when(|it| it["text"].as_str().unwrap().ends_with('z') && it["held"] == 0);
    assert!(report["text"].as_str().unwrap().chars().count() < 10_000);
}

fn has_borrowed_key(screen: &Screen) -> bool {
    const UNICODE: u32 = 0x0100_0000;
    let (server, _) = x11rb::connect(Some(display_of(screen))).unwrap();
    let layout = server.get_keyboard_mapping(8, 248).unwrap().reply().unwrap();
    layout.keysyms.contains(&(UNICODE | u32::from('日')))
}

#[test]
fn an_interrupt_while_typing_leaves_no_key_held_or_borrowed() {
    let screen = Screen::x11(800, 600);
    let (probe, (home, mut model)) = (screen.open_probe(), home_with_model(""));
    let mut run = Running::start(&mut mermaid(&home, &screen, &RUN));
    start_typing(&mut model, &probe);
    assert!(has_borrowed_key(&screen));
    // SAFETY: `kill` takes no pointers, and the child has not been waited for, so the id is still its.
    unsafe { libc::kill(run.0.id().cast_signed(), libc::SIGINT) };
    assert_eq!(run.0.wait().unwrap().code(), Some(130));
    assert!(!has_borrowed_key(&screen));

    let run = Running::start(&mut mermaid(&home, &screen, &RUN));
    assert_stopped_cleanly(&mut model, &probe);
    finish(&mut model, run);
}

#[test]
fn the_terminal_app_types_only_without_the_focus_and_until_esc() {
    const FOCUS_GAINED: &str = "\x1b[I";
    const FOCUS_LOST: &str = "\x1b[O";
    let screen = Screen::x11(800, 600);
    let probe = screen.open_probe();
    let (home, mut model) = home_with_model("[permissions]\nallow = [\"desktop\"]\n");
    let mut terminal = Terminal::start(&mermaid(&home, &screen, &[]), 80, 24);
    terminal.wait_for("auto · ");
    terminal.send(&format!("{FOCUS_GAINED}go\r"));
    let refusal = model.call("type_text", json!({"text": "y"}));
    assert!(refusal.contains("Nothing was typed. The keyboard is in the window"), "{refusal}");

    terminal.send(&format!("{FOCUS_LOST}again"));
    terminal.wait_for("› again");
    start_typing(&mut model, &probe);
    terminal.send("\x1b");
    terminal.wait_for_no("Esc stops");
    terminal.send("\r");
    assert_stopped_cleanly(&mut model, &probe);
    model.answer(Answer::text("Done."));
    terminal.wait_for("Done.");
    terminal.wait_for_no("Esc stops");
    assert!(has_borrowed_key(&screen));
    terminal.send("\x03");
    assert_eq!(terminal.exit_code(), 0);
    assert!(!has_borrowed_key(&screen));
}

#[test]
fn the_binary_needs_no_graphics_library() {
    let mut readelf = crate::home().program("readelf");
    readelf.current_dir("/").args(["--dynamic", env!("CARGO_BIN_EXE_mermaid")]);
    let listing = Run::of(&mut readelf).succeeded().stdout;
    let names = listing.split("Shared library: [").skip(1).filter_map(|it| it.split('.').next());
    let mut names: Vec<_> = names.filter(|name| !name.starts_with("ld-linux")).collect();
    names.sort_unstable();
    assert_eq!(names, ["libc", "libgcc_s", "libm"]);
}
