//! What a model can do.

use std::borrow::Cow;
use std::path::PathBuf;
use std::sync::Arc;

use async_trait::async_trait;
use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::{Confinement, Fact, Intent, ModelInfo, Part, ToolContext, ToolSpec};

/// A tool whose arguments are a Rust type. The crate's front page has an example.
#[async_trait]
pub trait Tool: Send + Sync + 'static {
    /// What the model calls it: a letter, then up to 63 letters, digits, `_` or `-`.
    const NAME: &str;

    /// Its input. The type's doc comment describes the tool to the model.
    type Args: DeserializeOwned + JsonSchema + Send;

    /// Whether to offer it to this model.
    fn suits(&self, _model: &ModelInfo) -> bool {
        true
    }

    /// Says what the call would do, and changes nothing. It may block.
    ///
    /// This runs before permission is given, so an error must not reveal what a file holds.
    fn intent(&self, args: &Self::Args, context: &ToolContext) -> Result<Intent, ToolError>;

    /// Does it.
    async fn run(&self, args: Self::Args, context: &ToolContext) -> Result<Output, ToolError>;
}

/// A tool whose arguments are JSON. Every [`Tool`] is one; implement this directly only for tools
/// that are not known until run time.
#[async_trait]
pub trait AnyTool: Send + Sync + 'static {
    /// What the model is told.
    fn spec(&self) -> ToolSpec;

    /// See [`Tool::suits`].
    fn suits_model(&self, _model: &ModelInfo) -> bool {
        true
    }

    /// See [`Tool::intent`].
    fn inspect(&self, args: &Value, context: &ToolContext) -> Result<Intent, ToolError>;

    /// See [`Tool::run`].
    async fn call(&self, args: &Value, context: &ToolContext) -> Result<Output, ToolError>;
}

#[async_trait]
impl<T: Tool> AnyTool for T {
    fn spec(&self) -> ToolSpec {
        ToolSpec::of::<T>()
    }

    fn suits_model(&self, model: &ModelInfo) -> bool {
        self.suits(model)
    }

    fn inspect(&self, args: &Value, context: &ToolContext) -> Result<Intent, ToolError> {
        self.intent(&parse::<T>(args)?, context)
    }

    async fn call(&self, args: &Value, context: &ToolContext) -> Result<Output, ToolError> {
        self.run(parse::<T>(args)?, context).await
    }
}

fn parse<T: Tool>(args: &Value) -> Result<T::Args, ToolError> {
    serde::Deserialize::deserialize(args).map_err(|error| {
        ToolError::new(format!("Bad arguments: {error}. Use {}.", ToolSpec::of::<T>().signature()))
    })
}

/// What a successful call gives back.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Output {
    /// What the model reads.
    pub parts: Vec<Part>,
    /// What goes into the ledger.
    pub facts: Vec<Fact>,
    /// The change that was made, as a unified diff. It is for the user, not the model.
    pub diff: Option<String>,
}

impl Output {
    /// Plain text and no facts.
    pub fn text(text: impl Into<String>) -> Self {
        Self { parts: vec![Part::Text(text.into())], ..Self::default() }
    }

    /// The text of its parts.
    pub fn to_text(&self) -> Cow<'_, str> {
        Part::join_text(&self.parts)
    }

    /// Adds a fact.
    pub fn with_fact(mut self, fact: Fact) -> Self {
        self.facts.push(fact);
        self
    }
}

/// Why a call failed. The model reads it, so it should hold what the next try needs.
#[derive(Debug, Clone, PartialEq, thiserror::Error)]
#[error("{message}")]
pub struct ToolError {
    /// The cause and the way out.
    pub message: String,
    /// What goes into the ledger all the same, such as a file that the message shows.
    pub facts: Vec<Fact>,
}

impl ToolError {
    /// A failure with no facts.
    pub fn new(message: impl Into<String>) -> Self {
        Self { message: message.into(), facts: Vec::new() }
    }

    /// Adds a fact.
    pub fn with_fact(mut self, fact: Fact) -> Self {
        self.facts.push(fact);
        self
    }
}

/// Tools, and the place that they work in.
#[derive(Clone)]
pub struct Toolbox {
    /// The real path of the working folder.
    pub folder: PathBuf,
    /// The real path of the project: the working folder or one above it. What lies outside it
    /// needs permission.
    pub project: PathBuf,
    /// The tools, in the order that the model sees them.
    pub tools: Vec<Arc<dyn AnyTool>>,
}

impl Toolbox {
    /// The tool that models call `name`.
    pub fn get(&self, name: &str) -> Option<&Arc<dyn AnyTool>> {
        self.tools.iter().rfind(|tool| tool.spec().name == name)
    }

    /// A context for calling its tools directly. Commands are sandboxed, and may write to the project.
    pub fn context(&self) -> ToolContext {
        let confinement = Confinement::Sandbox { write_project: true, open_network: false };
        ToolContext { confinement, ..ToolContext::new(&self.folder) }
    }
}
