//! Measures what the sandbox adds to a command, in the current folder.

#![expect(clippy::print_stdout, reason = "the figures are the output")]

use std::error::Error;
use std::time::{Duration, Instant};

use mermaid_core::{Confinement, ToolContext};
use mermaid_tools::Options;
use serde_json::json;

const RUNS: usize = 300;

#[tokio::main(worker_threads = 1)]
async fn main() -> Result<(), Box<dyn Error>> {
    let folder = std::env::current_dir()?;
    let tool = mermaid_tools::tool("execute_command", Options::new(&folder))?;
    let sandbox = Confinement::Sandbox { write_project: true, open_network: false };
    let mut kinds = [("plain", Confinement::None, vec![]), ("sandboxed", sandbox, vec![])];
    for _ in 0..RUNS {
        for (_, confinement, times) in &mut kinds {
            let context = ToolContext { confinement: *confinement, ..ToolContext::new(&folder) };
            let start = Instant::now();
            tool.call(&json!({"command": "true"}), &context).await?;
            times.push(start.elapsed());
        }
    }
    for (name, _, mut times) in kinds {
        let first: Duration = times[0];
        times.sort();
        let (median, slow) = (times[RUNS / 2], times[RUNS * 95 / 100]);
        println!("{name}: first {first:.2?}, median {median:.2?}, 95th percentile {slow:.2?}");
    }
    Ok(())
}
