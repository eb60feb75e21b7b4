//! Typing, shortcuts, and where and when they stop.

use mermaid_computer::Key::{self, Char, Ctrl, Enter, Shift};
use mermaid_computer::{OwnWindow, Rect, Window};
use mermaid_core::CancellationToken;
use serde_json::json;

use crate::caller::Caller;
use crate::fake::{Fake, Input, window};

/// A desktop with this process's window on the left, and another on the right.
fn beside_own_window(own_has_focus: bool) -> (Fake, Caller) {
    let fake = Fake::default();
    let own = Window {
        pid: Some(std::process::id()),
        ..window("Terminal", Rect::new(0, 0, 100, 200), own_has_focus)
    };
    fake.state().windows =
        Some(vec![window("Notes", Rect::new(50, 0, 200, 200), !own_has_focus), own]);
    let caller = Caller::new(fake.computer().sparing(OwnWindow::of_process(std::process::id())));
    (fake, caller)
}

#[tokio::test]
async fn text_is_typed_key_by_key() {
    let fake = Fake::default();
    fake.caller().call("type_text", json!({"text": "-\"ä日\r\n\tZ"})).await.unwrap();
    let keys = [Char('-'), Char('"'), Char('ä'), Char('日'), Enter, Key::Tab, Char('Z')];
    assert_eq!(fake.state().inputs, keys.map(|key| Input::Press(vec![key])));
}

#[tokio::test]
async fn shortcuts_are_read_as_people_write_them() {
    for (key, chord) in [
        ("Ctrl+Shift+T", vec![Ctrl, Shift, Char('t')]),
        ("ctrl++", vec![Ctrl, Char('+')]),
        ("cmd + Page_Down", vec![Key::Super, Key::PageDown]),
        ("F12", vec![Key::F(12)]),
        ("Ä", vec![Char('Ä')]),
    ] {
        let fake = Fake::default();
        fake.caller().call("press_key", json!({"key": key})).await.unwrap();
        assert_eq!(fake.state().inputs, [Input::Press(chord)]);
    }
}

#[tokio::test]
async fn bad_keys_and_text_send_nothing() {
    let fake = Fake::default();
    for key in ["", "ctrl+", "f99", "a+b", "ctrl+ctrl+a", "hello", "\u{1b}", "++"] {
        let error = fake.caller().call("press_key", json!({"key": key})).await.unwrap_err();
        assert!(error.contains("after any of ctrl"), "{key}: {error}");
    }
    for (text, expected) in
        [("ok\u{1b}", "U+001B"), ("", "from 1 to"), (&"a".repeat(10_001), "to 10000")]
    {
        let error = fake.caller().call("type_text", json!({"text": text})).await.unwrap_err();
        assert!(error.contains(expected), "{error}");
    }
    assert_eq!(fake.state().inputs, []);
}

#[tokio::test]
async fn the_agents_own_window_gets_no_keys_and_no_clicks() {
    let (fake, mut caller) = beside_own_window(true);
    caller.call("screenshot", json!({})).await.unwrap();
    for (tool, arguments) in [
        ("type_text", json!({"text": "y"})),
        ("press_key", json!({"key": "shift+tab"})),
        ("click", json!({"x": 49, "y": 5})),
    ] {
        let error = caller.call(tool, arguments).await.unwrap_err();
        assert!(error.contains("the window that Mermaid runs in"), "{error}");
    }
    assert!(matches!(fake.state().inputs[..], [Input::Move(_)]));
    caller.call("click", json!({"x": 50, "y": 5})).await.unwrap();
}

#[tokio::test]
async fn typing_stops_when_the_focus_falls_to_the_agents_own_window() {
    let (fake, mut caller) = beside_own_window(false);
    fake.script(|state| {
        if state.inputs.last() == Some(&Input::Press(vec![Enter])) {
            state.windows.iter_mut().flatten().for_each(|it| it.focused = it.pid.is_some());
        }
        Ok(())
    });
    let error = caller.call("type_text", json!({"text": "ok\nyes"})).await.unwrap_err();
    assert!(
        error.starts_with("Typed only the first 3 of 6 characters. The keyboard is in"),
        "{error}"
    );
    assert_eq!(fake.state().inputs.len(), 3);
}

#[tokio::test]
async fn where_windows_are_hidden_the_terminal_must_say_that_it_lacks_the_focus() {
    for (has_focus, presses) in [(None, 0), (Some(true), 0), (Some(false), 1)] {
        let fake = Fake::default();
        fake.state().windows = None;
        let own = OwnWindow::of_process(std::process::id()).reporting_focus(move || has_focus);
        let outcome =
            Caller::new(fake.computer().sparing(own)).call("press_key", json!({"key": "y"})).await;
        assert_eq!((outcome.is_ok(), fake.state().inputs.len()), (presses == 1, presses));
    }
}

/// Fires `signal` at the third key.
fn fake_that_fires(signal: CancellationToken) -> Fake {
    let fake = Fake::default();
    fake.script(move |state| {
        if state.inputs.len() == 3 {
            signal.cancel();
        }
        Ok(())
    });
    fake
}

#[tokio::test]
async fn an_interrupt_stops_before_the_next_key() {
    let cancel = CancellationToken::new();
    let fake = fake_that_fires(cancel.clone());
    let mut caller = fake.caller();
    caller.context.cancel = cancel;
    let error = caller.call("type_text", json!({"text": "abcdefgh"})).await.unwrap_err();
    assert_eq!(error, "Typed only the first 3 of 8 characters. Interrupted.");
    assert_eq!(fake.state().inputs.len(), 3);
}

#[tokio::test]
async fn dropping_the_call_stops_the_typing() {
    let under_way = CancellationToken::new();
    let fake = fake_that_fires(under_way.clone());
    let mut caller = fake.caller();
    let typing = caller.call("type_text", json!({"text": "a".repeat(10_000)}));
    assert_eq!(under_way.run_until_cancelled(typing).await, None);
    // Calls take turns, so this returns only when the typing is over.
    caller.call("list_windows", json!({})).await.unwrap();
    assert!(fake.state().inputs.len() < 10_000);
}
