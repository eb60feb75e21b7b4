//! Calls tools as the loop does, keeping the ledger.

use std::sync::Arc;

use mermaid_computer::Computer;
use mermaid_core::{AnyTool, Image, Part, ToolContext};
use serde_json::Value;

pub(crate) struct Caller {
    tools: Vec<Arc<dyn AnyTool>>,
    pub(crate) context: ToolContext,
    /// The last screenshot.
    pub(crate) image: Option<Image>,
}

impl Caller {
    pub(crate) fn new(computer: Computer) -> Self {
        Self { tools: computer.tools(), context: ToolContext::new("."), image: None }
    }

    /// The text of the result or of the error.
    pub(crate) async fn call(&mut self, name: &str, arguments: Value) -> Result<String, String> {
        let tool = self.tools.iter().find(|tool| tool.spec().name == name).unwrap();
        let output = tool.call(&arguments, &self.context).await.map_err(|error| error.message)?;
        for fact in output.facts {
            Arc::make_mut(&mut self.context.ledger).record(fact);
        }
        match &output.parts[..] {
            [Part::Text(text)] => Ok(text.clone()),
            [Part::Text(text), Part::Image(image)] => {
                self.image = Some(image.clone());
                Ok(text.clone())
            }
            other => panic!("unexpected parts: {other:?}"),
        }
    }

    /// Where the last screenshot shows the target.
    pub(crate) fn target(&self) -> Option<(u32, u32)> {
        crate::target::find(&self.image.as_ref()?.base64)
    }
}
