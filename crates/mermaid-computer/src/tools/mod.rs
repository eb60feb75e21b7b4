//! The seven tools. Each is the arguments that a model gives, and what they do to a desktop.

mod call;
mod keyboard;
mod mouse;
mod screen;

use std::marker::PhantomData;
use std::sync::Arc;

use mermaid_core::{
    Access, AnyTool, Intent, ModelInfo, Output, Tool, ToolContext, ToolError, async_trait,
};
use schemars::JsonSchema;
use serde::de::DeserializeOwned;

pub(crate) use self::call::Call;
use crate::Computer;
use crate::error::Result;

pub(crate) fn all(computer: &Computer) -> Vec<Arc<dyn AnyTool>> {
    fn tool<A: Action>(computer: &Computer) -> Arc<dyn AnyTool> {
        Arc::new(DesktopTool::<A>(computer.clone(), PhantomData))
    }
    vec![
        tool::<screen::Screenshot>(computer),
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
