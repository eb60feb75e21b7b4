//! Headless sway.

use serde_json::json;

use crate::rig::Screen;
use crate::{caller_on, click_target, exercise};

#[tokio::test]
async fn a_program_gets_every_input_at_each_scale() {
    for scale in ["1", "1.5", "2"] {
        let screen = Screen::sway(&[&format!("mode 1920x1080 scale {scale}")]);
        exercise(&mut caller_on(&screen), &screen.open_probe()).await;
    }
}

#[tokio::test]
async fn a_click_lands_on_a_turned_monitor_left_of_the_first() {
    for turn in ["90", "flipped-270"] {
        let left = format!("mode 1200x1200 scale 2 position -600 -100 transform {turn}");
        let screen = Screen::sway(&["mode 800x600 position 0 0", &left]);
        let (mut caller, probe) = (caller_on(&screen), screen.open_probe());
        for view in [json!({}), json!({"window": "probe"})] {
            click_target(&mut caller, &probe, view).await;
        }
        assert!(caller.context.ledger.viewport().unwrap().x < 0);
    }
}
