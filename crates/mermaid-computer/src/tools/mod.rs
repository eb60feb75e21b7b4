//! The seven tools. Each is the arguments that a model gives, and what they do to a desktop.

mod call;
mod keyboard;
mod mouse;
mod screen;

use std::marker::PhantomData;
use std::sync::Arc;

use mermaid_core::{
    Access, AnyTool, Intent, ModelInfo, Output, Tool, ToolContext, ToolError, ToolSpec, async_trait,
};
use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde_json::Value;

pub(crate) use self::call::Call;
use crate::Computer;
use crate::error::Result;

pub(crate) fn all(computer: &Computer) -> Vec<Arc<dyn AnyTool>> {
    fn tool<A: Action>(computer: &Computer) -> Arc<dyn AnyTool> {
        Arc::new(DesktopTool::<A>(computer.clone(), PhantomData))
    }
    vec![
        Arc::new(Noted(tool::<screen::Screenshot>(computer), computer.note)),
        tool::<screen::ListWindows>(computer),
        tool::<mouse::Click>(computer),
        tool::<mouse::MouseMove>(computer),
        tool::<mouse::Scroll>(computer),
        tool::<keyboard::TypeText>(computer),
        tool::<keyboard::PressKey>(computer),
    ]
}

trait Action: DeserializeOwned + JsonSchema + Send + Sync + 'static {
    const NAME: &str;

    /// What the user is shown beside the name.
    fn subject(&self) -> String;

    fn perform(self, call: &mut Call) -> Result<Output>;
}

struct DesktopTool<A>(Computer, PhantomData<A>);

#[async_trait]
impl<A: Action> Tool for DesktopTool<A> {
    const NAME: &str = A::NAME;
    type Args = A;

    fn suits(&self, model: &ModelInfo) -> bool {
        model.vision && !model.has_small_window()
    }

    fn intent(&self, action: &A, _: &ToolContext) -> Result<Intent, ToolError> {
        Ok(Intent::new(action.subject(), Access::Desktop))
    }

    async fn run(&self, action: A, context: &ToolContext) -> Result<Output, ToolError> {
        self.0.perform(context, |call| action.perform(call)).await
    }
}

/// A tool with more words at the end of its description.
struct Noted(Arc<dyn AnyTool>, &'static str);

#[async_trait]
impl AnyTool for Noted {
    fn spec(&self) -> ToolSpec {
        let mut spec = self.0.spec();
        spec.description += self.1;
        spec
    }

    fn suits_model(&self, model: &ModelInfo) -> bool {
        self.0.suits_model(model)
    }

    fn inspect(&self, args: &Value, context: &ToolContext) -> Result<Intent, ToolError> {
        self.0.inspect(args, context)
    }

    async fn call(&self, args: &Value, context: &ToolContext) -> Result<Output, ToolError> {
        self.0.call(args, context).await
    }
}
