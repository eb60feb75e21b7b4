//! The private display.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;
use std::sync::Arc;

use mermaid_computer::{Button, Computer, VirtualDisplay};
use serde_json::json;

use crate::caller::Caller;
use crate::rig::{Running, Screen, eventually};
use crate::{as_child, click_target, exercise, is_child};

fn reserve() -> (Arc<VirtualDisplay>, Screen, PathBuf) {
    let display = Arc::new(VirtualDisplay::reserve(VirtualDisplay::DEFAULT_SIZE).unwrap());
    let mut screen = Screen::empty();
    for (name, value) in display.environment() {
        screen.variables.extend(value.map(|value| (name.into(), value.into_string().unwrap())));
    }
    let authority = screen.variables.iter().find(|it| it.0 == "XAUTHORITY").unwrap().1.clone();
    (display, screen, authority.into())
}

/// The id and name of each live child of `parent` that was given this authority file.
fn programs(parent: u32, authority: &str) -> Vec<(u32, String)> {
    let read = |pid: u32, part: &str| {
        fs::read_to_string(format!("/proc/{pid}/{part}")).unwrap_or_default()
    };
    let pids =
        fs::read_dir("/proc").unwrap().filter_map(|it| it.ok()?.file_name().to_str()?.parse().ok());
    let children =
        pids.filter(|&pid| read(pid, "status").contains(&format!("\nPPid:\t{parent}\n")));
    let named = children.map(|pid| (pid, read(pid, "comm").trim().to_owned()));
    let serves = |(pid, name): &(u32, String)| match name.as_str() {
        "Xvfb" => read(*pid, "cmdline").contains(authority),
        "openbox" => read(*pid, "environ").contains(authority),
        _ => false,
    };
    let mut found: Vec<_> = named.filter(serves).collect();
    found.sort_by(|a, b| a.1.cmp(&b.1));
    found
}

fn is_running(pid: u32) -> bool {
    fs::read(format!("/proc/{pid}/cmdline")).is_ok_and(|line| !line.is_empty())
}

#[tokio::test]
async fn it_starts_for_the_first_window_and_leaves_nothing_behind() {
    let (display, screen, authority) = reserve();
    let running = || programs(std::process::id(), authority.to_str().unwrap());
    let socket = display.socket().to_owned();
    let inode = socket.metadata().unwrap().ino();
    assert_eq!(running(), []);
    assert_ne!(reserve().0.name(), display.name());

    // It starts through the relay, since only the file is listening.
    let probe = screen.open_probe();
    let started = running();
    assert_eq!(started.iter().map(|it| &it.1).collect::<Vec<_>>(), ["Xvfb", "openbox"]);
    assert_eq!(socket.metadata().unwrap().ino(), inode);
    exercise(&mut Caller::new(Computer::on_virtual_display(display)), &probe).await;
    assert!(!started.iter().any(|it| is_running(it.0)) && !authority.exists());
}

#[tokio::test]
async fn only_the_holder_of_the_cookie_gets_in() {
    let (display, screen, authority) = reserve();
    assert_eq!(
        [display.socket(), &authority].map(|it| it.metadata().unwrap().mode() & 0o777),
        [0o600; 2]
    );
    let gets_in = |authority| {
        screen
            .command("setxkbmap")
            .arg("-query")
            .env("XAUTHORITY", authority)
            .output()
            .unwrap()
            .status
            .success()
    };
    assert_eq!((gets_in(authority), gets_in(screen.path("none"))), (true, false));
}

#[tokio::test]
async fn a_server_that_died_is_started_again() {
    let (display, _, authority) = reserve();
    let mut caller = Caller::new(Computer::on_virtual_display(display));
    assert_eq!(caller.call("screenshot", json!({})).await.unwrap(), "The whole screen, 1366x768.");
    let xvfb = programs(std::process::id(), authority.to_str().unwrap())[0].0;
    // SAFETY: it takes no pointer, and the id is that of a child of this process.
    unsafe { libc::kill(xvfb.cast_signed(), libc::SIGKILL) };
    let status = || fs::read_to_string(format!("/proc/{xvfb}/status")).unwrap();
    assert!(eventually(|| status().contains("zombie") && status().contains("Threads:\t1\n")));
    let error = caller.call("screenshot", json!({})).await.unwrap_err();
    assert!(error.starts_with("The desktop stopped answering"), "{error}");
    caller.call("screenshot", json!({})).await.unwrap();
}

#[test]
fn it_does_not_outlive_a_killed_process() {
    if is_child() {
        let (display, ..) = reserve();
        // The thread that starts it may end long before the process does.
        std::thread::scope(|scope| {
            scope.spawn(|| drop(display.connect().unwrap())).join().unwrap()
        });
        fs::write("ready", "").unwrap();
        return std::thread::sleep(crate::PATIENCE);
    }
    let screen = Screen::empty();
    let mut command = screen.command("env");
    command.env("TMPDIR", screen.path("")).stdout(std::process::Stdio::null());
    let mut owner = Running::start(as_child(
        &mut command,
        "virtual_display::it_does_not_outlive_a_killed_process",
    ));
    assert!(eventually(|| screen.path("ready").exists()));
    let started = programs(owner.0.id(), "mermaid-xauthority");
    assert_eq!(started.len(), 2);
    owner.0.kill().unwrap();
    assert!(eventually(|| !started.iter().any(|it| is_running(it.0))));
}

#[tokio::test]
async fn its_window_manager_offers_no_menu_of_programs() {
    let mut caller = Caller::new(Computer::on_virtual_display(reserve().0));
    caller.call("screenshot", json!({})).await.unwrap();
    let empty = caller.image.clone();
    caller.call("click", json!({"x": 50, "y": 50, "button": "right"})).await.unwrap();
    assert!(caller.image == empty);
}

#[tokio::test]
async fn both_presses_of_every_double_click_arrive() {
    let (display, screen, _) = reserve();
    let (probe, mut desktop) = (screen.open_probe(), display.connect().unwrap());
    click_target(
        &mut Caller::new(Computer::on_virtual_display(display.clone())),
        &probe,
        json!({}),
    )
    .await;
    for round in 1..=30 {
        desktop.click(Button::Right, 2).unwrap();
        probe.when(|it| it["clicks"][2 * round][2] == 3 && it["held"] == 0);
        // Two rounds must not run together.
        std::thread::sleep(std::time::Duration::from_millis(20));
    }
}
