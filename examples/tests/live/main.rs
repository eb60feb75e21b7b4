//! The examples that need a browser or a desktop.

#![cfg(test)]
#![cfg(target_os = "linux")]

mod browser;
#[path = "../examples/rig.rs"]
mod rig;

use std::process::Command;

use mermaid_computer::VirtualDisplay;
use mermaid_testkit::{Answer, Home, ModelServer, Run, Step, wait_until};
use serde_json::json;

use self::browser::Browser;
use self::rig::{Running, with_model};

const MARKUP: &str = "<img src=x onerror=\"document.title='ran'\">";

/// Builds it first, which `cargo test --test live` does not.
fn example(name: &str) -> Home {
    let mut cargo = Command::new(env!("CARGO"));
    // With all of the workspace's features, its other builds are reused.
    cargo.args(["build", "--locked", "--workspace", "--example", name]);
    // Build scripts watch these, and would run again.
    for (variable, _) in std::env::vars() {
        if variable.starts_with("CARGO_PKG_") || variable.starts_with("CARGO_MANIFEST_") {
            cargo.env_remove(variable);
        }
    }
    Run::of(&mut cargo).succeeded();
    rig::example(name)
}

#[test]
fn the_page_streams_asks_stops_and_shows_markup_as_text() {
    let write = |path| Answer::call("write_file", json!({"path": path, "content": MARKUP}));
    let server = ModelServer::start([
        Answer::text(format!("I will add {MARKUP} to the page."))
            .and_call("write_file", json!({"path": "a.html", "content": MARKUP}))
            .into(),
        write("b.html").into(),
        write("c.html").into(),
        write("d.html").into(),
        Step::hang(),
        Answer::text("Still here.").into(),
    ]);
    let home = example("web_frontend");
    let mut site = Running::start(&mut with_model(&home, &server));
    let url = site.lines.next().unwrap().unwrap();
    let browser = Browser::start(&home);
    browser.open(&url);
    browser.type_in("input", "Add an <b>image</b>\n");
    browser.wait_for(&format!("+{MARKUP}"));
    assert_eq!(home.sh("ls"), "");

    // The question outlives a reload.
    browser.open(&url);
    browser.wait_for(&format!("I will add {MARKUP} to the page."));
    browser.wait_for("Add an <b>image</b>");
    for (file, button) in [("a.html", 1), ("b.html", 3), ("c.html", 2)] {
        browser.wait_for(&format!("{file}\n"));
        let harm = browser.evaluate("[document.title, document.querySelector('main img, main b')]");
        assert_eq!(harm, json!(["Mermaid", null]));
        browser.save_screenshot("web_frontend.png");
        browser.click(&format!(".approval button:nth-of-type({button})"));
    }
    wait_until("the model is asked again", || server.chats().len() == 5);
    assert_eq!(home.sh("ls"), "a.html\nc.html\nd.html\n");

    browser.click("#stop");
    browser.wait_for("interrupted");
    wait_until("the request is dropped", || server.hangups() == 1);
    browser.type_in("input", "Hello?\n");
    browser.wait_for("Still here.\ndone");
    assert_eq!(browser.evaluate("document.querySelector('.approval, #stop:enabled')"), json!(null));
}

#[test]
fn the_computer_lists_a_window_and_saves_a_picture_of_it() {
    let (home, display) = (example("computer"), VirtualDisplay::reserve((800, 600)).unwrap());
    let on_display = |program: fn(&Home) -> Command| {
        let mut command = program(&home);
        command.envs(display.environment().into_iter().filter_map(|it| Some((it.0, it.1?))));
        command
    };
    let mut xterm = on_display(|home| home.program("xterm"));
    let _window = Running::start(xterm.args(["-T", "Red sea", "-bg", "red", "-e", "sleep", "600"]));
    let run = || Run::of(&mut on_display(|home| home.command([""; 0])));

    wait_until("the window is listed and pictured", || {
        home.sh("rm -f screenshot.*");
        let Run { stdout, .. } = run().succeeded();
        assert!(stdout.ends_with("The whole screen, 800x600.\nSaved screenshot.png\n"), "{stdout}");
        let picture = image::open(home.project().join("screenshot.png")).unwrap().into_rgb8();
        stdout.contains("Red sea") && picture.pixels().any(|it| it.0 == [255, 0, 0])
    });
    assert!(run().exited(1).stderr.contains("create screenshot.png"));
}
