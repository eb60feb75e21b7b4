//! A task that needs a provider, the file tools and the sandbox.

use std::path::Path;

use anyhow::{Result, ensure};
use mermaid_testkit::{Answer, Home, ModelServer, Run};
use serde_json::json;

/// Runs `program` in a throw-away home with `args`, then a scripted model's name, then a prompt.
pub(super) fn give(program: &Path, args: &[&str]) -> Result<()> {
    let server = ModelServer::start([
        Answer::call("write_file", json!({"path": "a.txt", "content": "Hello\n"})),
        Answer::call("execute_command", json!({"command": "touch ~/outside; cp a.txt b.txt"})),
        Answer::text("Copied."),
    ]);
    let home = Home::new(program);
    let mut command = home.command(args.iter().chain(&["openai/m", "Write a file, and copy it."]));
    command.env("OPENAI_BASE_URL", server.url() + "/v1").env("OPENAI_API_KEY", "made-up");
    let run = Run::of(&mut command);

    let (name, copy) = (program.display(), home.project().join("b.txt"));
    let is_done = run.code == Some(0) && run.stdout == "Copied.\n" && copy.exists();
    ensure!(is_done && home.read(copy) == "Hello\n", "{name} did not do the task: {run:#?}");
    ensure!(!home.path().join("outside").exists(), "{name} ran a command with no sandbox");
    eprintln!("{name} did the task.");
    Ok(())
}
