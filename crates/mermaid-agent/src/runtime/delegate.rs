//! The `agent` tool. It only gets a call through the gate: the reducer runs the subagent.

use async_trait::async_trait;
use mermaid_core::{AnyTool, Intent, ModelInfo, Output, ToolContext, ToolError, ToolSpec, text};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::Profile;
use crate::reducer::CallOutcome;

pub(super) const NAME: &str = "agent";

pub(super) struct Delegate(pub(super) Vec<Profile>);

#[derive(Deserialize)]
struct Args {
    prompt: String,
    agent: Option<String>,
}

impl Delegate {
    /// What the reducer hears of a call with these arguments.
    pub(super) fn outcome(&self, args: &Value) -> Result<CallOutcome, ToolError> {
        let (agent, prompt) = self.task(args)?;
        Ok(CallOutcome::Delegated { agent, prompt })
    }

    fn task(&self, args: &Value) -> Result<(String, String), ToolError> {
        let args = Args::deserialize(args).ok().filter(|args| !args.prompt.trim().is_empty());
        let Args { prompt, agent } = args.ok_or_else(|| {
            ToolError::new(format!("Bad arguments. Use {}.", self.spec().signature()))
        })?;
        let name = agent.as_deref().filter(|it| !it.trim().is_empty()).unwrap_or(Profile::DEFAULT);
        let profile =
            Profile::find(&self.0, name).map_err(|it| ToolError::new(format!("Not run: {it}.")))?;
        Ok((profile.name.clone(), prompt))
    }
}

#[async_trait]
impl AnyTool for Delegate {
    fn spec(&self) -> ToolSpec {
        let describe =
            |it: &Profile| format!("{}: {}", it.name, text::one_line(&it.description, 160));
        let agents = self.0.iter().map(describe).collect::<Vec<_>>().join(". ");
        ToolSpec {
            name: NAME.into(),
            description:
                "Give a task to a subagent, which sees only the prompt, and get its answer. \
                          Several run in parallel."
                    .into(),
            parameters: json!({
                "type": "object",
                "properties": {
                    "prompt": {"type": "string"},
                    "agent": {"type": "string", "description": agents},
                },
                "required": ["prompt"],
            }),
        }
    }

    fn suits_model(&self, model: &ModelInfo) -> bool {
        !model.has_small_window()
    }

    /// Each of the subagent's own calls is judged in its turn.
    fn inspect(&self, args: &Value, _: &ToolContext) -> Result<Intent, ToolError> {
        let (agent, prompt) = self.task(args)?;
        Ok(Intent::harmless(format!("{agent}: {}", text::one_line(&prompt, 200))))
    }

    async fn call(&self, _: &Value, _: &ToolContext) -> Result<Output, ToolError> {
        Ok(Output::default())
    }
}
