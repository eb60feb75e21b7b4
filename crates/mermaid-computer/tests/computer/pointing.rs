//! Where clicks land.

use mermaid_computer::{Button, Direction, Point, Rect};
use serde_json::json;

use crate::fake::{Fake, Input, window};

#[tokio::test]
async fn a_pictured_point_is_hit_through_any_scale_and_offset() {
    for scale in [1.0, 1.5, 2.0] {
        let fake = Fake::default();
        fake.state().monitors =
            vec![(Rect::new(0, 0, 1200, 100), 1.0), (Rect::new(-900, -40, 900, 120), scale)];
        fake.state().windows = Some(vec![window("Notes", Rect::new(-700, -90, 400, 150), true)]);
        fake.state().target = Rect::new(-510, -10, 20, 20);
        let mut caller = fake.caller();
        let views = [
            json!({"mode": "focused"}),
            json!({"window": "note"}),
            json!({"mode": "monitor", "monitor": 2}),
            json!({}),
            json!({"region": [200, 5, 300, 60]}),
            json!({"region": [100, 3, 9000, 9000]}),
        ];
        for view in views {
            caller.call("screenshot", view.clone()).await.unwrap();
            let (x, y) = caller.target().unwrap();
            caller.call("mouse_move", json!({"x": x, "y": y})).await.unwrap();
            let Some(Input::Move(hit)) = fake.state().inputs.pop() else { panic!("no move") };
            assert!(
                (hit.x + 500.0).abs() <= 1.5 && hit.y.abs() <= 1.5,
                "{hit:?} by {view} at {scale}"
            );
        }
    }
}

#[tokio::test]
async fn two_clicks_of_one_reply_are_aimed_by_the_same_view() {
    let fake = Fake::default();
    fake.state().windows = Some(vec![window("Notes", Rect::new(90, 40, 60, 50), true)]);
    let mut caller = fake.caller();
    caller.call("screenshot", json!({"window": "Notes"})).await.unwrap();
    fake.state().windows = Some(vec![window("Save as", Rect::new(0, 0, 300, 100), true)]);
    assert_eq!(
        caller.call("click", json!({"x": 5, "y": 6})).await.unwrap(),
        "Clicked at (5, 6). The same view now, 60x50. The focused window, \"Save as\", reaches outside it."
    );
    caller.call("click", json!({"x": 5, "y": 6, "button": "right", "count": 2})).await.unwrap();
    caller.call("scroll", json!({"direction": "down", "amount": 2, "x": 5, "y": 6})).await.unwrap();
    let (aim, notch) = (Input::Move(Point { x: 95.5, y: 46.5 }), Input::Scroll(Direction::Down));
    let (single, double) = (Input::Click(Button::Left, 1), Input::Click(Button::Right, 2));
    assert_eq!(
        fake.state().inputs,
        [aim.clone(), single, aim.clone(), double, aim, notch.clone(), notch]
    );
}

#[tokio::test]
async fn a_view_that_is_no_longer_on_the_screen_gives_way_to_the_whole() {
    let fake = Fake::default();
    let mut caller = fake.caller();
    caller.call("screenshot", json!({})).await.unwrap();
    fake.state().monitors = vec![(Rect::new(0, 0, 160, 100), 1.0)];
    assert_eq!(
        caller.call("click", json!({"x": 200, "y": 6})).await.unwrap_err(),
        "(200, 6) is on no monitor. Take a new screenshot, and pick a point that is not blank."
    );
    let shown = caller.call("click", json!({"x": 5, "y": 6})).await.unwrap();
    assert_eq!(shown, "Clicked at (5, 6). The whole screen now, 160x100.");
}

#[tokio::test]
async fn a_call_that_cannot_be_aimed_sends_nothing() {
    let fake = Fake::default();
    let mut caller = fake.caller();
    let blind = caller.call("click", json!({"x": 1, "y": 1})).await.unwrap_err();
    assert_eq!(blind, "Coordinates refer to the last screenshot: take one first.");
    caller.call("screenshot", json!({})).await.unwrap();
    for (tool, arguments, expected) in [
        (
            "click",
            json!({"x": 320, "y": 0}),
            "(320, 0) is outside the last screenshot, which is 320x200.",
        ),
        ("mouse_move", json!({"x": 0, "y": -1}), "(0, -1) is outside"),
        ("click", json!({"x": 1, "y": 1, "count": 0}), "`count` must be from 1 to 3."),
        ("scroll", json!({"direction": "up", "amount": 999}), "`amount` must be from 1 to 100."),
        ("scroll", json!({"direction": "up", "x": 1}), "Give both"),
    ] {
        let error = caller.call(tool, arguments).await.unwrap_err();
        assert!(error.starts_with(expected), "{error}");
    }
    assert_eq!(fake.state().inputs, []);
}
