//! For a system that has no sandbox.

use std::io;
use std::path::Path;
use std::process::Command;
use std::time::Duration;

use mermaid_core::ToolContext;

use super::SandboxStatus;
use crate::Options;
use crate::shell::Process;

const REASON: &str = "Mermaid has none for this operating system";

#[derive(Debug)]
pub(crate) struct Sandbox;

impl Sandbox {
    pub(crate) fn new(_: Options) -> Self {
        Self
    }

    pub(super) fn status() -> SandboxStatus {
        SandboxStatus::Unavailable { reason: REASON.into() }
    }

    pub(crate) fn probe(&self) -> Result<(), String> {
        Err(REASON.into())
    }

    pub(crate) async fn cell(&self, _: bool, _: bool, _: &ToolContext) -> io::Result<Cell> {
        Err(io::Error::other(format!("it needs a sandbox, and {REASON}")))
    }

    pub(crate) async fn put_back(&self) -> Option<String> {
        None
    }

    pub(crate) async fn accept_changes(&self) {}
}

pub(crate) enum Cell {}

impl Cell {
    pub(crate) fn command(&self, _: &Path) -> Command {
        match *self {}
    }

    pub(crate) fn spawn(&self, _: Command) -> io::Result<Process> {
        match *self {}
    }

    pub(crate) async fn count_down(&self, _: Duration) {
        match *self {}
    }

    pub(crate) async fn go_to_background(&mut self) -> Option<String> {
        match *self {}
    }

    pub(crate) async fn close(self, _: Option<&str>) -> Vec<String> {
        match self {}
    }
}
