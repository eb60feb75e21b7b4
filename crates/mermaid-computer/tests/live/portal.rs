//! A mock of the desktop portal, on a real bus of its own. It shows what is sent and how answers are
//! read, and nothing of how GNOME or KDE behave.

use std::fs;

use image::{Rgb, RgbImage};
use serde_json::json;

use crate::caller_on;
use crate::rig::{Probe, Screen};

/// With no folder of services, so that the bus starts no program.
const BUS: &str = r#"<busconfig><type>session</type><listen>unix:path=bus</listen>
<policy context="default"><allow send_destination="*"/><allow receive_sender="*"/><allow own="*"/></policy>
</busconfig>"#;

/// `user` says how the dialog is answered.
fn desktop(user: &str) -> (Screen, Probe) {
    let mut screen = Screen::empty();
    fs::write(screen.path("bus.xml"), BUS).unwrap();
    screen.start(screen.command("dbus-daemon").args(["--config-file=bus.xml", "--print-address"]));
    screen.set("WAYLAND_DISPLAY", "wayland-0");
    // Two monitors of 200x100 at twice the density, with the target at (-150, 30).
    let is_target = |x, y| (90..111).contains(&x) && (50..71).contains(&y);
    let picture = RgbImage::from_fn(800, 200, |x, y| {
        Rgb(if is_target(x, y) { [255, 0, 128] } else { [90; 3] })
    });
    picture.save(screen.path("screen.png")).unwrap();
    let portal =
        Probe::start(screen.command("python3").args(["-c", include_str!("portal.py"), user]));
    (screen, portal)
}

#[tokio::test]
async fn input_goes_to_the_stream_of_the_monitor_and_no_picture_is_left_on_disk() {
    let (screen, portal) = desktop("allows");
    let mut caller = caller_on(&screen);
    caller.call("screenshot", json!({})).await.unwrap();
    let (x, y) = caller.target().unwrap();
    caller.call("click", json!({"x": x, "y": y})).await.unwrap();
    let typed = caller.call("type_text", json!({"text": "日"})).await.unwrap();
    assert!(typed.contains("may drop characters"), "{typed}");
    caller.call("press_key", json!({"key": "ctrl+s"})).await.unwrap();
    caller.call("scroll", json!({"direction": "up", "amount": 1})).await.unwrap();
    let key = |symbol: u32, down: u8| json!(["NotifyKeyboardKeysym", symbol, down]);
    let expected = json!([
        ["CreateSession"],
        ["SelectDevices", 3],
        ["SelectSources", 1],
        ["Start"],
        ["NotifyPointerMotionAbsolute", 8, 50.25, 30.25],
        ["NotifyPointerButton", 272, 1],
        ["NotifyPointerButton", 272, 0],
        key(0x0100_65e5, 1),
        key(0x0100_65e5, 0),
        key(0xffe3, 1),
        key(0x73, 1),
        key(0x73, 0),
        key(0xffe3, 0),
        ["NotifyPointerAxisDiscrete", 0, -1],
    ]);
    portal.when(|it| it["calls"] == expected);
    assert!(!screen.path("shot ä.png").exists());
    let error = caller.call("list_windows", json!({})).await.unwrap_err();
    assert!(error.starts_with("This desktop does not list its windows."), "{error}");
}

#[tokio::test]
async fn less_than_full_consent_is_a_failure_that_says_what_to_ask_for() {
    for (user, expected) in [
        ("refuses", "The desktop refused. Ask the user"),
        ("only shows", "allow remote interaction"),
        ("shares one monitor", "share them all"),
        ("has no portal", "Install xdg-desktop-portal"),
    ] {
        let (screen, _portal) = desktop(user);
        let error = caller_on(&screen).call("screenshot", json!({})).await.unwrap_err();
        assert!(error.contains(expected), "{user}: {error}");
    }
}

#[tokio::test]
async fn an_interrupt_takes_the_dialog_away() {
    let (screen, portal) = desktop("is away");
    let mut caller = caller_on(&screen);
    let cancel = caller.context.cancel.clone();
    let watcher = std::thread::spawn(move || {
        portal.when(|it| it["calls"][3][0] == "Start");
        cancel.cancel();
        portal.when(|it| it["calls"][4][0] == "Close");
    });
    assert_eq!(caller.call("screenshot", json!({})).await.unwrap_err(), "Interrupted.");
    watcher.join().unwrap();
}
