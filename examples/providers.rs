//! `mermaid-providers` alone: one reply from any vendor's model, printed as it arrives.
//!
//! `cargo run -p examples --example providers -- ollama/qwen3.5:9b "Why is the sea salty?"`

use std::io::{self, Write};

use anyhow::Context;
use futures_util::TryStreamExt;
use mermaid_core::text::printable;
use mermaid_core::{Request, StreamEvent, Usage};

#[tokio::main]
async fn main() -> anyhow::Result<()> {
    let mut args = std::env::args().skip(1);
    let (model, prompt) = args.next().zip(args.next()).context("give a MODEL and a PROMPT")?;

    let provider = mermaid_providers::connect(&model)?;
    let info = provider.prepare(&|progress| eprintln!("{}", progress.activity)).await?;

    let (mut reply, mut usage) = (provider.stream(Request::user(prompt)), Usage::default());
    while let Some(event) = reply.try_next().await? {
        match event {
            StreamEvent::Text(text) => {
                // A terminal would obey escape codes.
                print!("{}", printable(&text));
                io::stdout().flush()?;
            }
            StreamEvent::Retry(retry) => eprintln!("\nStarting again: {:?}", retry.reason),
            StreamEvent::Usage(so_far) => usage = so_far,
            _ => {}
        }
    }
    println!();
    eprintln!("{} of {} tokens", usage.input_tokens + usage.output_tokens, info.context_window);
    Ok(())
}
