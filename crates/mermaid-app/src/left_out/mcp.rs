//! A build without MCP servers.

use std::collections::BTreeMap;
use std::sync::Arc;

use mermaid_agent::Prompt;
use mermaid_core::{AnyTool, ModelInfo};
use serde_json::Value;

use crate::config::McpServer;
use crate::{App, Check, CustomCommand, Error, Places, left_out};

/// There are none, in a build without the `mcp` feature.
#[derive(Clone, Default)]
pub struct Servers(());

impl Servers {
    /// Does nothing.
    pub async fn close(&self) {}

    pub(crate) fn faults(&self) -> BTreeMap<String, String> {
        BTreeMap::new()
    }

    pub(crate) fn follow(&self, _: &App) {}
}

impl App {
    /// Only warns when a conversation opens, in a build without the `mcp` feature.
    pub fn lend_mcp(&mut self, name: String, server: McpServer) {
        self.config.mcp_servers.insert(name, server);
    }

    /// Never, in a build without the `mcp` feature.
    pub fn mentions_resources(&self, _text: &str) -> bool {
        false
    }

    /// Does nothing, in a build without the `mcp` feature.
    pub async fn attach_resources(&self, _prompt: &mut Prompt, _text: &str) -> Result<(), Error> {
        Ok(())
    }

    pub(crate) async fn mcp_notices(&self, _: &ModelInfo) -> Vec<String> {
        Vec::new()
    }

    pub(crate) async fn mcp_tools(&self, _: &ModelInfo) -> Vec<Arc<dyn AnyTool>> {
        Vec::new()
    }

    pub(crate) fn mcp_commands(&self) -> Vec<CustomCommand> {
        Vec::new()
    }

    pub(crate) async fn expand_mcp_command(
        &self,
        _: &str,
        _: &str,
    ) -> Result<Option<Prompt>, Error> {
        Ok(None)
    }

    pub(crate) fn check_mcp(&self) -> Check {
        left_out::check_of("mcp", "mcp")
    }
}

pub(crate) fn in_project_file(_: &Places) -> Result<BTreeMap<String, McpServer>, Error> {
    Ok(BTreeMap::new())
}

pub(crate) fn inner_arguments(_: &Value) -> Option<Value> {
    None
}
