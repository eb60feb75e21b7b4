//! The tools that run programs.

use std::sync::Arc;

use mermaid_core::AnyTool;

use crate::{ExecuteCommand, Options};

/// The background commands of one toolbox.
#[derive(Debug, Clone, Default)]
pub struct Jobs {}

pub(crate) fn tools(options: Options) -> Vec<Arc<dyn AnyTool>> {
    vec![Arc::new(ExecuteCommand::new(options))]
}
