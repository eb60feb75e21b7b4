//! Telling from the environment which desktop there is.

use mermaid_computer::{Computer, Session};
use serde_json::json;

use crate::caller::Caller;

fn session(variables: &[(&str, &str)]) -> Result<Session, String> {
    let variable = |name: &str| variables.iter().find(|it| it.0 == name).map(|it| it.1.into());
    Session::from_variables(variable).map_err(|error| error.to_string())
}

#[test]
fn wayland_outranks_the_x_display_that_it_carries() {
    let x11 = [("DISPLAY", ":7"), ("WAYLAND_DISPLAY", "")];
    assert_eq!(session(&x11).unwrap().to_string(), "X11 (:7)");
    let both = [("DISPLAY", ":7"), ("WAYLAND_DISPLAY", "w"), ("XDG_RUNTIME_DIR", "/r")];
    assert_eq!(session(&both).unwrap().to_string(), "Wayland (/r/w)");
    assert!(session(&both[..2]).unwrap_err().contains("XDG_RUNTIME_DIR is not"));
    assert!(session(&[]).unwrap_err().starts_with("There is no desktop"));
}

#[tokio::test]
async fn a_display_that_is_not_there_fails_at_the_first_call() {
    let folder = tempfile::tempdir().unwrap();
    let socket = folder.path().join("wayland-0");
    let session = session(&[("WAYLAND_DISPLAY", socket.to_str().unwrap())]).unwrap();
    let error =
        Caller::new(Computer::new(session)).call("screenshot", json!({})).await.unwrap_err();
    assert!(
        error.contains("cannot be opened") && error.ends_with("Check WAYLAND_DISPLAY."),
        "{error}"
    );
}
