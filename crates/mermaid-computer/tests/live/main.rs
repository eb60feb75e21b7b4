//! The tools against real X and Wayland servers, and a mock of the desktop portal.

#![cfg(test)]
#![cfg(target_os = "linux")]

#[path = "../computer/caller.rs"]
mod caller;
mod portal;
mod rig;
mod sway;
mod virtual_display;
mod x11;

use std::process::Command;
use std::time::Instant;

use mermaid_computer::{Computer, Session};
use serde_json::{Value, json};

use crate::caller::Caller;
use crate::rig::{PATIENCE, Probe, Screen, target};

/// More letters than any layout has spare keys for.
const TEXT: &str = "-rf \"yz\" 'YZ' @{|}~\\^` äß/日本 Éé€ 🙂\n\
    съешь же ещё этих мягких французских булок, да выпей ЧАЮ αβγδεζηθικλμνξοπρστυφχψω";

fn caller_on(screen: &Screen) -> Caller {
    let variable =
        |name: &str| screen.variables.iter().find(|it| it.0 == name).map(|it| (&it.1).into());
    let session = Session::from_variables(variable).unwrap();
    Caller::new(Computer::connecting(move |cancel| session.connect(cancel)))
}

/// Looks until the target has been drawn and has come to rest.
async fn await_target(caller: &mut Caller, view: Value) {
    let (start, mut before) = (Instant::now(), None);
    loop {
        let outcome = caller.call("screenshot", view.clone()).await;
        let now = caller.target().filter(|_| outcome.is_ok());
        if now.is_some() && now == before {
            return;
        }
        assert!(start.elapsed() < PATIENCE, "no target by {view}: {outcome:?}");
        before = now;
    }
}

/// Clicks the target where the last screenshot has it, and checks where the program felt it.
async fn click_pictured(caller: &mut Caller, probe: &Probe) -> (u32, u32) {
    let clicks = |report: &Value| report["clicks"].as_array().unwrap().len();
    let before = clicks(&probe.when(|_| true));
    let ((x, y), view) = (caller.target().unwrap(), *caller.context.ledger.viewport().unwrap());
    caller.call("click", json!({"x": x, "y": y})).await.unwrap();
    let click = &probe.when(|it| clicks(it) > before && it["focused"] == true)["clicks"][before];
    // At 4K one pixel of the picture is nearly three of the screen.
    let slack = (f64::from(view.width) / f64::from(view.image_width)).max(2.0);
    let is_near = |axis: usize| click[axis].as_f64().unwrap().abs() <= slack;
    assert!(is_near(0) && is_near(1) && click[2] == 1, "{click} in {view:?}");
    (x, y)
}

async fn click_target(caller: &mut Caller, probe: &Probe, view: Value) -> (u32, u32) {
    await_target(caller, view).await;
    click_pictured(caller, probe).await
}

/// Clicks, types, presses shortcuts and scrolls.
async fn exercise(caller: &mut Caller, probe: &Probe) {
    let (x, y) = click_target(caller, probe, json!({})).await;
    let region = [x - 70, y - 50, 200, 100];
    caller.call("screenshot", json!({"region": region})).await.unwrap();
    click_pictured(caller, probe).await;
    let (x, y) = click_target(caller, probe, json!({"mode": "focused"})).await;
    let windows = caller.call("list_windows", json!({})).await.unwrap();
    assert!(windows.contains("\"Probe\" (") && windows.contains(", focused)"), "{windows}");

    caller.call("type_text", json!({"text": format!("{TEXT}!")})).await.unwrap();
    for key in ["backspace", "ctrl+s", "Ctrl+Shift+Z", "ctrl+f5"] {
        caller.call("press_key", json!({"key": key})).await.unwrap();
    }
    caller.call("scroll", json!({"direction": "down", "x": x, "y": y})).await.unwrap();
    caller.call("scroll", json!({"direction": "left", "amount": 1})).await.unwrap();
    caller.call("click", json!({"x": x, "y": y, "button": "right", "count": 2})).await.unwrap();
    let report = probe.when(|it| it["clicks"][4][2] == 3 && it["held"] == 0);
    assert_eq!(
        (&report["text"], &report["shortcuts"], &report["scrolled"]),
        (&json!(TEXT), &json!(["ctrl+s", "ctrl+Z", "ctrl+F5"]), &json!([-1, 3]))
    );
}

/// Has `command` run one test of this program again, as the child that the test needs.
fn as_child<'a>(command: &'a mut Command, test: &str) -> &'a mut Command {
    command
        .arg(std::env::current_exe().unwrap())
        .args(["--exact", test, "--nocapture"])
        .env("LIVE_CHILD", "1")
}

fn is_child() -> bool {
    std::env::var_os("LIVE_CHILD").is_some()
}
