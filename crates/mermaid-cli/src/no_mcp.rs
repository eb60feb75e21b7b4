//! `add`, `remove` and `mcp`, in a build without MCP servers.

use std::process::ExitCode;

use anyhow::Result;
use mermaid_app::{App, Error};

use crate::args::{AddArgs, McpArgs};
use crate::console::Console;

const LEFT_OUT: Error = Error::LeftOut("mcp");

pub(crate) async fn add(_: &App, _: AddArgs, _: &Console) -> Result<ExitCode> {
    Err(LEFT_OUT.into())
}

pub(crate) fn remove(_: &App, _: &str) -> Result<ExitCode> {
    Err(LEFT_OUT.into())
}

pub(crate) async fn show(_: &App, _: McpArgs, _: &Console) -> Result<ExitCode> {
    Err(LEFT_OUT.into())
}
