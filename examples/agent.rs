//! A whole coding agent: it does one task in the current folder, and prints the answer.
//!
//! `cargo run -p examples --example agent -- ollama/qwen3.5:9b "What does this project do?"`

use mermaid_agent::Agent;

#[tokio::main]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    let mut args = std::env::args().skip(1);
    let (model, prompt) = args.next().zip(args.next()).ok_or("usage: agent MODEL PROMPT")?;

    let provider = mermaid_providers::connect(&model)?;
    let agent = Agent::builder(provider).tools(mermaid_tools::standard(".")?).build();
    println!("{}", agent.run(prompt).await?);
    Ok(())
}
