//! Starts one server and lists what it offers. Each line of input, `TOOL {JSON}`, is then called.
//!
//! ```sh
//! echo 'get_current_time {"timezone": "UTC"}' | cargo run -p mermaid-mcp --example probe -- uvx mcp-server-time
//! ```

#![expect(clippy::print_stdout, reason = "this is a program")]

use mermaid_core::{Part, ToolContext};
use mermaid_mcp::{Mcp, Options, Server};

#[tokio::main]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    let mut args = std::env::args().skip(1);
    let target = args.next().ok_or("give a command or a URL")?;
    let mcp = Mcp::new(Options::default());
    mcp.add(
        "it",
        if target.contains("://") { Server::url(target) } else { Server::command(target, args) },
    );
    println!("{}", serde_json::to_string(&mcp.start("it").await?)?);

    let tools = mcp.all_tools();
    for line in std::io::stdin().lines() {
        let line = line?;
        let (name, arguments) = line.split_once(' ').unwrap_or((&line, "{}"));
        let tool = tools.iter().find(|it| it.spec().name == format!("mcp__it__{name}"));
        let tool = tool.ok_or("no such tool")?;
        let output = tool.call(&serde_json::from_str(arguments)?, &ToolContext::new(".")).await?;
        println!(
            "{} [{} images]",
            Part::join_text(&output.parts),
            Part::images(&output.parts).count()
        );
    }
    mcp.close().await;
    Ok(())
}
