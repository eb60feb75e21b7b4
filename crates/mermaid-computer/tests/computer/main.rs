//! The tools, over a desktop that is only a record of what it was told.

#![cfg(test)]

mod caller;
mod fake;
mod keys;
mod looking;
mod pointing;
#[cfg(target_os = "linux")]
mod session;
#[path = "../live/rig/target.rs"]
mod target;

use mermaid_core::{Access, ModelInfo, ToolContext};
use serde_json::json;

use crate::fake::Fake;

#[test]
fn the_tools_are_lean_and_only_for_models_that_see_and_have_room() {
    let tools = Fake::default().computer().tools();
    let specs: Vec<_> = tools.iter().map(|tool| tool.spec()).collect();
    assert_eq!(
        specs.iter().map(|spec| spec.signature()).collect::<Vec<_>>(),
        [
            "screenshot(mode?: string, monitor?: integer, region?: array, window?: string)",
            "list_windows()",
            "click(x: integer, y: integer, button?: string, count?: integer)",
            "mouse_move(x: integer, y: integer)",
            "scroll(direction: string, amount?: integer, x?: integer, y?: integer)",
            "type_text(text: string)",
            "press_key(key: string)",
        ]
    );
    let sent = serde_json::to_string(&specs).unwrap();
    assert!(sent.len() < 2000 && !sent.contains(r#""description":"""#), "{sent}");
    for (vision, window, suits) in
        [(true, 32_768, true), (false, 32_768, false), (true, 8192, false)]
    {
        let model = ModelInfo { vision, ..ModelInfo::new(window) };
        assert!(tools.iter().all(|tool| tool.suits_model(&model) == suits));
    }
}

#[test]
fn every_call_needs_the_desktop_and_asking_connects_nothing() {
    let fake = Fake::default();
    let (none, point) = (json!({}), json!({"x": 1, "y": 2}));
    let others = [json!({"direction": "up"}), json!({"text": "a"}), json!({"key": "a"})];
    let arguments = [&none, &none, &point, &point].into_iter().chain(&others);
    for (tool, arguments) in fake.computer().tools().iter().zip(arguments) {
        assert_eq!(
            tool.inspect(arguments, &ToolContext::new(".")).unwrap().access,
            [Access::Desktop]
        );
    }
    assert_eq!(fake.state().connections, 0);
}
