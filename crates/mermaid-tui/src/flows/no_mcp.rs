//! A build without MCP servers.

use mermaid_agent::Prompt;
use mermaid_app::Error;

use super::{Flow, Outcome};
use crate::ui::Msg;

impl Flow {
    pub(super) async fn manage_mcp(&self) -> Outcome {
        Err(Error::LeftOut("mcp").into())
    }

    pub(super) async fn attach_resources(&self, typed: Prompt) -> Outcome {
        self.tell(Msg::Unsent(typed));
        self.manage_mcp().await
    }
}
