//! Screenshots, and when they are taken.

use mermaid_computer::{Error, Rect};
use serde_json::json;

use crate::fake::{Fake, window};

#[tokio::test]
async fn a_screen_is_pictured_with_as_much_detail_as_models_take() {
    for (area, scale, expected) in [
        (Rect::new(0, 0, 200, 100), 2.0, "The whole screen, 400x200."),
        (Rect::new(0, 0, 1920, 1080), 1.0, "The whole screen, 1365x768."),
        (
            Rect::new(0, 0, 40, 3136),
            1.0,
            "The whole screen, 20x1568. It is much reduced: take a region to read small text.",
        ),
    ] {
        let fake = Fake::default();
        fake.state().monitors = vec![(area, scale)];
        assert_eq!(fake.caller().call("screenshot", json!({})).await.unwrap(), expected);
    }
}

#[tokio::test]
async fn windows_are_listed_and_a_title_stays_on_its_line() {
    let fake = Fake::default();
    let area = Rect::new(0, 0, 30, 20);
    fake.state().windows =
        Some(vec![window("Mail\n\"Draft\"", area, true), window("Mail", area, false)]);
    let mut caller = fake.caller();
    let windows = "Windows, front first:\n\"Mail \\\"Draft\\\"\" (demo, 30x20, focused)\n\"Mail\" (demo, 30x20)";
    let listed = caller.call("list_windows", json!({})).await.unwrap();
    assert_eq!(listed, format!("{windows}\nMonitor 1: 320x200"));
    let exact = caller.call("screenshot", json!({"window": "Mail"})).await.unwrap();
    assert_eq!(exact, "The window \"Mail\", 30x20.");
    let missing = caller.call("screenshot", json!({"window": "Maps"})).await.unwrap_err();
    assert_eq!(missing, format!("No window is titled \"Maps\".\n{windows}"));
}

#[tokio::test]
async fn a_view_that_does_not_exist_is_an_error_with_a_way_out() {
    let fake = Fake::default();
    fake.state().windows = Some(vec![window("Gone", Rect::new(900, 0, 30, 20), false)]);
    for (arguments, expected) in [
        (json!({"monitor": 0}), "There is no monitor 0: use 1 to 1."),
        (json!({"mode": "focused"}), "No window has the focus."),
        (json!({"mode": "window"}), "Give `window`"),
        (json!({"window": "Gone"}), "The window \"Gone\" is off the screen."),
        (json!({"region": [0, 0, 0, 5]}), "Give `region` as"),
        (json!({"region": [0, 0, 5, 5]}), "Coordinates refer to the last screenshot"),
    ] {
        let error = fake.caller().call("screenshot", arguments).await.unwrap_err();
        assert!(error.starts_with(expected), "{error}");
    }
}

#[tokio::test]
async fn a_black_screen_is_a_failure_but_a_black_monitor_is_not() {
    let fake = Fake::default();
    fake.state().grey = 0;
    fake.state().monitors.push((Rect::new(320, 0, 50, 50), 1.0));
    let mut caller = fake.caller();
    caller.call("screenshot", json!({"monitor": 2})).await.unwrap();
    fake.state().target = Rect::default();
    let error = caller.call("click", json!({"x": 1, "y": 1})).await.unwrap_err();
    let expected = "Clicked at (1, 1). No screenshot followed. The whole screen came back black";
    assert!(error.starts_with(expected), "{error}");
}

#[tokio::test]
async fn an_action_is_pictured_once_the_screen_has_stopped_changing() {
    let fake = Fake::default();
    fake.script(|state| {
        state.target.x = 33 * state.captures.min(3) as i32;
        Ok(())
    });
    let mut caller = fake.caller();
    caller.call("press_key", json!({"key": "enter"})).await.unwrap();
    assert_eq!(caller.target(), Some((109, 60)));
}

#[tokio::test]
async fn a_video_is_not_waited_for() {
    let fake = Fake::default();
    fake.script(|state| {
        state.grey = 1 + state.captures as u8;
        Ok(())
    });
    fake.caller().call("press_key", json!({"key": "enter"})).await.unwrap();
    // One look to begin with, four to know it for a video, and six for the rest to be still.
    assert!(fake.state().captures <= 11);
}

#[tokio::test]
async fn a_lost_connection_is_made_again_and_no_other_is() {
    let fake = Fake::default();
    fake.script(
        |state| if state.captures == 2 { Err(Error::Lost("reset".into())) } else { Ok(()) },
    );
    let mut caller = fake.caller();
    let mut outcomes = Vec::new();
    for _ in 0..4 {
        outcomes
            .push((caller.call("screenshot", json!({})).await.is_ok(), fake.state().connections));
    }
    assert_eq!(outcomes, [(true, 1), (false, 1), (true, 2), (true, 2)]);
}
