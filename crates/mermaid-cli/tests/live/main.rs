//! The real binary against real programs. Run these with `cargo xtask live`.
#![cfg(test)]

#[cfg(unix)]
mod acp;
#[cfg(target_os = "linux")]
mod desktop;
#[cfg(target_os = "linux")]
mod full_disk;
#[cfg(target_os = "linux")]
mod mcp;
mod models;
#[cfg(target_os = "linux")]
mod privacy;
mod protocols;
#[cfg(target_os = "linux")]
mod sandbox;
mod search;

use mermaid_testkit::Home;

/// The README's, which even the weakest model gets right.
const TASK: &str = "Create a file named hello.txt with the content \"Hello from Mermaid\"";

fn home() -> Home {
    Home::new(env!("CARGO_BIN_EXE_mermaid"))
}

/// Something that `cargo xtask live` has set up, such as the address in `OLLAMA`.
fn provided(name: &str) -> String {
    std::env::var(format!("MERMAID_LIVE_{name}")).expect("run this with `cargo xtask live`")
}
