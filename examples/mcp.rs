//! `mermaid-mcp` alone: reach a server by its command or URL and list its tools. Each line of
//! input, `TOOL {JSON}`, is then called.
//!
//! ```sh
//! echo 'get_current_time {"timezone": "UTC"}' | cargo run -p examples --example mcp -- uvx mcp-server-time
//! ```

use anyhow::Context;
use mermaid_core::ToolContext;
use mermaid_mcp::{Mcp, Options, Server};

#[tokio::main]
async fn main() -> anyhow::Result<()> {
    let mut args = std::env::args().skip(1);
    let server = match args.next().context("give a COMMAND or a URL")? {
        url if url.contains("://") => Server::url(url),
        program => Server::command(program, args),
    };
    let mcp = Mcp::new(Options::default());
    mcp.add("it", server);
    mcp.start("it").await?;

    let tools = mcp.all_tools();
    for tool in &tools {
        println!("{}", tool.spec().signature().trim_start_matches("mcp__it__").escape_debug());
    }

    let context = ToolContext::new(std::env::current_dir()?);
    for line in std::io::stdin().lines() {
        let line = line?;
        let (name, arguments) = line.split_once(' ').unwrap_or((&line, "{}"));
        let tool = tools.iter().find(|it| it.spec().name == format!("mcp__it__{name}"));
        let tool = tool.with_context(|| format!("the server has no tool {name:?}"))?;
        let output = tool.call(&serde_json::from_str(arguments)?, &context).await?;
        println!("{:?}", output.to_text());
    }
    mcp.close().await;
    Ok(())
}
