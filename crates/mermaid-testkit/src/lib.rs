#![doc = include_str!("../README.md")]
#![expect(clippy::expect_used, reason = "a broken fixture should fail the test that uses it")]

mod answer;
pub mod fuzz;
mod home;
mod http;
mod mcp;
mod provider;
mod server;
mod terminal;
mod wire;

use std::time::{Duration, Instant};

pub use answer::Answer;
pub use home::{Home, Run};
pub use http::{HttpRequest, HttpResponse, HttpServer};
#[cfg(unix)]
pub use mcp::Launch;
pub use mcp::{McpBehaviour, McpServer};
pub use provider::ScriptedProvider;
pub use server::{ModelServer, Step};
pub use terminal::Terminal;

/// Waits until `check` holds, and panics with `what` if it never does. The limit is generous
/// because it is there to end a hang, not to measure speed.
pub fn wait_until(what: &str, mut check: impl FnMut() -> bool) {
    let deadline = Instant::now() + Duration::from_secs(30);
    while !check() {
        assert!(Instant::now() < deadline, "gave up waiting until {what}");
        std::thread::sleep(Duration::from_millis(5));
    }
}
