//! The real binary, in a throw-away home, against scripted servers.
#![cfg(test)]
#![cfg(unix)]

mod accounts;
mod acp;
mod agents;
mod brief;
mod compaction;
mod completions;
mod config;
mod desktop;
mod files;
mod formats;
mod git;
mod guided;
mod headless;
mod jobs;
mod knowledge;
#[cfg(target_os = "linux")]
mod limits;
mod local_models;
mod mcp;
#[cfg(target_os = "linux")]
mod network;
mod permissions;
mod providers;
mod replay;
mod resume;
#[cfg(target_os = "linux")]
mod sandbox;
mod search;
mod secrets;
mod setup;
mod shell;
mod slips;
mod terminal;
mod terminal_input;
mod terminal_modes;
mod terminal_settings;
mod terminal_work;
mod undo;
mod variants;
mod web;

use std::process::Child;

use mermaid_testkit::{Answer, Home, ModelServer, Step};
use serde_json::{Value, json};

fn home() -> Home {
    Home::new(env!("CARGO_BIN_EXE_mermaid"))
}

/// A home whose default model follows `script`.
fn scripted<S: Into<Step>>(script: impl IntoIterator<Item = S>) -> (Home, ModelServer) {
    let (home, server) = (home(), ModelServer::start(script));
    home.use_server(&server, "");
    (home, server)
}

fn command(line: &str) -> Answer {
    Answer::call("execute_command", json!({"command": line}))
}

/// The text of each message in a request, the system prompt aside.
fn contents(request: &Value) -> Vec<&str> {
    let messages = request["messages"].as_array().unwrap().iter().skip(1);
    messages.map(|message| message["content"].as_str().unwrap_or_default()).collect()
}

fn signal(child: &Child, signal: i32) {
    // SAFETY: `kill` takes no pointers, and the child has not been waited for, so the id is still its.
    assert_eq!(unsafe { libc::kill(child.id() as i32, signal) }, 0);
}
