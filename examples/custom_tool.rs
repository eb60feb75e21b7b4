//! A tool of your own, which changes your program's data, and the rule that lets it run unasked.
//!
//! `cargo run -p examples --example custom_tool -- ollama/qwen3.5:9b "Reserve three anchors"`

use std::collections::BTreeMap;
use std::sync::Arc;

use anyhow::Context;
use mermaid_agent::Agent;
use mermaid_core::{Access, Intent, Output, Tool, ToolContext, ToolError, async_trait};
use tokio::sync::Mutex;

/// Reserve goods from the stock.
#[derive(serde::Deserialize, schemars::JsonSchema)]
struct Args {
    /// In the singular, like rope
    item: String,
    count: u32,
}

struct Reserve {
    stock: Arc<Mutex<BTreeMap<&'static str, u32>>>,
}

#[async_trait]
impl Tool for Reserve {
    const NAME: &str = "reserve";
    type Args = Args;

    // The policy judges this before anything runs. `Other` needs an approval or a rule.
    fn intent(&self, args: &Args, _: &ToolContext) -> Result<Intent, ToolError> {
        Ok(Intent::new(format!("{} × {}", args.count, args.item), Access::Other))
    }

    async fn run(&self, args: Args, _: &ToolContext) -> Result<Output, ToolError> {
        let mut stock = self.stock.lock().await;
        match stock.get_mut(args.item.as_str()) {
            Some(left) if *left >= args.count => {
                *left -= args.count;
                Ok(Output::text(format!("Reserved. {left} left.")))
            }
            // The model reads an error, so it holds what the next try needs.
            _ => Err(ToolError::new(format!("Not reserved. The stock is {stock:?}."))),
        }
    }
}

#[tokio::main]
async fn main() -> anyhow::Result<()> {
    let mut args = std::env::args().skip(1);
    let (model, prompt) = args.next().zip(args.next()).context("give a MODEL and a PROMPT")?;
    let stock = Arc::new(Mutex::new(BTreeMap::from([("anchor", 5), ("rope", 12)])));

    let agent = Agent::builder(mermaid_providers::connect(&model)?)
        .system("You keep the stock of a ship's chandler.")
        .tool(Reserve { stock: stock.clone() })
        .allow("reserve".parse()?)
        .build();
    println!("Answer: {:?}", agent.run(prompt).await?.response);
    println!("Stock: {:?}", stock.lock().await);
    Ok(())
}
