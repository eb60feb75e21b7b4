//! The tools that run programs.

mod jobs;

use std::sync::Arc;

pub use jobs::{JobInfo, Jobs};
use mermaid_core::AnyTool;

use crate::{ExecuteCommand, Options};

pub(crate) fn tools(options: Options) -> Vec<Arc<dyn AnyTool>> {
    vec![Arc::new(ExecuteCommand::new(options))]
}
