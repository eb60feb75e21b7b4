//! What the editor's menus choose: the permission mode, the model, its reasoning and the agent.

use mermaid_agent::{Mode, Op, Profile};
use mermaid_app::{App, ListedModel, Listing, Opened};
use mermaid_core::{ModelId, ReasoningLevel};
use serde_json::{Value, json};

use crate::rpc::Failure;

/// The reasoning level that leaves it to the model.
const DEFAULT: &str = "default";

pub(crate) struct Selectors {
    mode: Mode,
    model: ModelId,
    /// The agent's own model, if it is the one that answers.
    agents_model: Option<ModelId>,
    reasoning: Option<ReasoningLevel>,
    agent: String,
    models: Vec<ListedModel>,
    agents: Vec<Profile>,
}

impl Selectors {
    pub(crate) fn new(app: &App, opened: &Opened) -> Self {
        Self {
            mode: opened.mode,
            model: opened.model.clone(),
            agents_model: opened.agents_model.clone(),
            reasoning: opened.reasoning,
            agent: opened.agent.clone(),
            models: Vec::new(),
            agents: app.agents(),
        }
    }

    pub(crate) fn offer_models(&mut self, listings: Vec<Listing>) {
        self.models = listings.into_iter().flat_map(|it| it.models.unwrap_or_default()).collect();
    }

    /// Takes up a choice, and gives the op that tells the conversation.
    pub(crate) fn select(&mut self, app: &App, selector: &str, value: &str) -> Result<Op, Failure> {
        Ok(match selector {
            "mode" => {
                self.mode = value.parse().map_err(Failure::params)?;
                Op::SetMode { mode: self.mode }
            }
            "model" => {
                let model: ModelId = value.parse().map_err(Failure::params)?;
                app.provider(&model).map_err(Failure::params)?;
                (self.model, self.agents_model) = (model.clone(), None);
                Op::SetModel { model }
            }
            "reasoning" => {
                let level = (value != DEFAULT).then(|| value.parse());
                self.reasoning = level.transpose().map_err(Failure::params)?;
                Op::SetReasoning { level: self.reasoning }
            }
            "agent" => {
                let agent = Profile::find(&self.agents, value).map_err(Failure::params)?;
                (self.agent, self.agents_model) = (agent.name.clone(), agent.model.clone());
                Op::SetAgent { name: self.agent.clone() }
            }
            _ => return Err(Failure::params("the options are mode, model, reasoning and agent")),
        })
    }

    /// What a session opens with. Editors that know no config options use the `modes`.
    pub(crate) fn describe(&self) -> Value {
        let modes = Mode::ALL.map(|it| json!({"id": it, "name": it, "description": explain(it)}));
        json!({
            "modes": {"currentModeId": self.mode, "availableModes": modes},
            "configOptions": self.options(),
        })
    }

    pub(crate) fn update(&self) -> Value {
        json!({"sessionUpdate": "config_option_update", "configOptions": self.options()})
    }

    pub(crate) fn options(&self) -> Value {
        let modes = Mode::ALL.map(|it| choice(it.name(), Some(explain(it)))).into();

        let model = self.agents_model.as_ref().unwrap_or(&self.model);
        let unlisted = self.models.iter().all(|it| it.id != *model).then(|| model.to_string());
        let listed = self
            .models
            .iter()
            .map(|it| choice(&it.id.to_string(), Some(if it.hosted { "hosted" } else { "local" })));
        let models = unlisted.iter().map(|it| choice(it, None)).chain(listed).collect();

        let level = self.reasoning.map_or(DEFAULT, ReasoningLevel::name);
        let levels = [DEFAULT].into_iter().chain(ReasoningLevel::ALL.map(ReasoningLevel::name));
        let levels = levels.map(|it| choice(it, None)).collect();

        let agents = self.agents.iter().map(|it| choice(&it.name, Some(&it.description))).collect();
        json!([
            menu(["mode", "Permissions", "mode"], self.mode.name(), modes),
            menu(["model", "Model", "model"], &model.to_string(), models),
            menu(["reasoning", "Reasoning", "thought_level"], level, levels),
            menu(["agent", "Agent", "_agent"], &self.agent, agents),
        ])
    }
}

fn menu([id, name, category]: [&str; 3], current: &str, options: Vec<Value>) -> Value {
    json!({
        "type": "select", "id": id, "name": name, "category": category,
        "currentValue": current, "options": options,
    })
}

fn choice(value: &str, description: Option<&str>) -> Value {
    json!({"value": value, "name": value, "description": description})
}

fn explain(mode: Mode) -> &'static str {
    match mode {
        Mode::ReadOnly => "Reads, and changes nothing",
        Mode::Ask => "Asks before every change and command",
        Mode::Auto => "Changes the project and runs sandboxed commands; asks for the rest",
        Mode::Full => "Does everything unasked, with no sandbox",
    }
}
