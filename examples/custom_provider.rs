//! A provider of your own. This one needs no server: its "model" reads the file that the prompt
//! names, through the agent's tool, and counts the words.
//!
//! `cargo run -p examples --example custom_provider -- LICENSE-MIT`

use std::sync::Arc;

use anyhow::Context;
use futures_util::{StreamExt, stream};
use mermaid_agent::Agent;
use mermaid_core::{
    Message, ModelId, ModelInfo, OnProgress, Part, Provider, ProviderError, ReplyStream, Request,
    StopReason, StreamEvent, ToolCall, async_trait,
};
use serde_json::json;

struct WordCounter(ModelId);

#[async_trait]
impl Provider for WordCounter {
    fn model(&self) -> &ModelId {
        &self.0
    }

    async fn prepare(&self, _: &OnProgress<'_>) -> Result<ModelInfo, ProviderError> {
        Ok(ModelInfo::new(128_000))
    }

    // Each request holds the whole conversation, so a provider remembers nothing.
    fn stream(&self, request: Request) -> ReplyStream {
        let reply = match request.messages.last().map(Arc::as_ref) {
            Some(Message::User { parts }) => {
                StreamEvent::Call(ToolCall::new("read_file", json!({"path": text(parts)})))
            }
            Some(Message::Tool(result)) if result.ok => {
                let words = text(&result.parts).split_whitespace().count();
                StreamEvent::Text(format!("I read {words} words."))
            }
            _ => StreamEvent::Text("I could not read that.".into()),
        };
        stream::iter([Ok(reply), Ok(StreamEvent::End(StopReason::Done))]).boxed()
    }
}

/// What the user or a tool said, without the loop's notes.
fn text(parts: &[Part]) -> &str {
    let said = parts.iter().find_map(|it| if let Part::Text(it) = it { Some(it) } else { None });
    said.map_or("", String::as_str)
}

#[tokio::main]
async fn main() -> anyhow::Result<()> {
    let file = std::env::args().nth(1).context("give a FILE")?;
    let provider = Arc::new(WordCounter(ModelId::new("example", "word-counter")));
    let agent = Agent::builder(provider).tools(mermaid_tools::standard(".")?).build();
    println!("{}", agent.run(file).await?);
    Ok(())
}
