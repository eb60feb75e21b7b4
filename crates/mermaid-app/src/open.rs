//! Assembling an agent from the settings, and opening a conversation with it.

use std::num::NonZeroU32;

use mermaid_agent::{
    Agent, AgentBuilder, Conversation, Mode, Op, Permissions, Profile, Recording, Rule, Settings,
};
use mermaid_core::{ModelId, ReasoningLevel};
use mermaid_session::{Entry, Epoch, Saved};
use mermaid_tools::Jobs;

use crate::host::Machine;
use crate::setup::Guide;
use crate::{App, Error, ModelChoice, hooks, scratch};

/// What the command line or a frontend decides. Whatever is unset comes from the settings.
#[derive(Clone, Default)]
#[non_exhaustive]
pub struct Choices<'a> {
    /// The model. A resumed conversation otherwise keeps its own.
    pub model: Option<ModelChoice>,
    /// That model gives way to the agent's own, as one from the settings does.
    pub model_is_fallback: bool,
    /// How hard it thinks.
    pub reasoning: Option<ReasoningLevel>,
    /// The name of the agent to talk to. A resumed conversation otherwise keeps its own.
    pub agent: Option<String>,
    /// A line of shell that must pass before a turn is done.
    pub check: Option<String>,
    /// The permission mode.
    pub mode: Option<Mode>,
    /// More rules to allow.
    pub allow: Vec<Rule>,
    /// The conversation to go on with.
    pub resume: Option<Resume>,
    /// The most requests in a turn.
    pub max_steps: Option<u32>,
    /// The most dollars in a turn.
    pub max_cost_usd: Option<f64>,
    /// Show tool calls and run none.
    pub no_execute: bool,
    /// Somebody will answer approvals. Otherwise the `[non_interactive]` settings apply.
    pub attended: bool,
    /// Record the conversation there.
    pub recording: Option<Recording>,
    /// Install and download whatever the model needs first, with this guide.
    pub set_up: Option<&'a dyn Guide>,
}

/// Which saved conversation.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub enum Resume {
    /// This project's latest.
    Latest,
    /// The one with this id.
    Id(String),
}

/// A conversation that is ready for its first prompt.
#[non_exhaustive]
pub struct Opened {
    /// Where ops go and events come from.
    pub conversation: Conversation,
    /// The model that it begins with.
    pub model: ModelId,
    /// The name of the agent that it begins with.
    pub agent: String,
    /// That agent's own model, if it is the one that answers.
    pub agents_model: Option<ModelId>,
    /// Its background commands.
    pub jobs: Jobs,
    /// The permission mode that it begins in.
    pub mode: Mode,
    /// The reasoning level that it asks for.
    pub reasoning: Option<ReasoningLevel>,
    /// What the user should be told first.
    pub warnings: Vec<String>,
}

impl App {
    /// Opens a new or saved conversation. Call this inside a Tokio runtime.
    pub async fn open(&self, choices: Choices<'_>) -> Result<Opened, Error> {
        let saved = match choices.resume.clone() {
            Some(which) => Some(self.saved(which).await?),
            None => None,
        };
        let mut warnings = Vec::from_iter(self.settings_left_out());
        warnings.extend(self.places.strays());
        warnings.extend((!self.untrusted.is_empty()).then(|| Self::UNTRUSTED.into()));
        if let Some(lost) = saved.as_ref().map(|saved| saved.lost).filter(|&lost| lost > 0) {
            warnings.push(format!(
                "the saved conversation is damaged: {lost} of its records could not be read"
            ));
        }

        let epoch = saved.as_ref().and_then(last_epoch);
        let name = choices.agent.as_deref().or(epoch.map(|it| it.agent.as_str()));
        let profile = self.agent_named(name.unwrap_or(Profile::DEFAULT))?;
        let choice =
            match choices.model.clone().or(epoch.map(|it| ModelChoice::Served(it.model.clone()))) {
                None => self.default_model()?.or(profile.model.clone().map(ModelChoice::Served)),
                chosen => chosen,
            };
        let model = match choices.set_up {
            Some(guide) => self.set_up(choice, guide).await?,
            None => self.resolve(choice).await?,
        };
        let is_chosen = choices.model.is_some() && !choices.model_is_fallback;
        let agents_model = profile.model.clone().filter(|_| !is_chosen);
        let answering = agents_model.as_ref().unwrap_or(&model);
        if choices.max_cost_usd.is_some()
            && self.provider(answering)?.prepare(&|_| {}).await?.price.is_none()
        {
            return Err(Error::UnknownPrice(answering.clone()));
        }
        let reasoning = choices.reasoning.or(self.reasoning_for(&model));
        let mode = choices.mode.unwrap_or(self.config.permissions.mode);
        let (name, jobs) = (choices.agent.as_ref().map(|_| profile.name.clone()), Jobs::default());
        let choices = Choices { reasoning, mode: Some(mode), agent: name, ..choices };
        let agent = self.agent(&model, choices, jobs.clone())?;
        let conversation = match saved {
            Some(saved) => agent.resume(saved),
            None => agent.spawn(),
        };
        if agents_model != profile.model {
            conversation.send(Op::SetModel { model: model.clone() });
        }
        Ok(Opened {
            conversation,
            model,
            agent: profile.name,
            agents_model,
            jobs,
            mode,
            reasoning,
            warnings,
        })
    }

    pub(crate) fn tool_options(&self) -> mermaid_tools::Options {
        let mut options = mermaid_tools::Options::new(&self.places.folder);
        options.project = self.places.project.clone();
        options.hidden_env = self.key_variables();
        options.private = vec![self.places.config.clone(), self.places.data.clone()];
        options.read_anywhere = true;
        options.home = Some(self.places.home.clone());
        options.search = self.search_service();
        options.pdf = self.pdf.clone();
        options
    }

    /// A long log takes seconds to read, so that is kept off the runtime's threads.
    async fn saved(&self, which: Resume) -> Result<Saved, Error> {
        let store = self.places.store();
        let load = move || {
            let id = match which {
                Resume::Id(id) => id,
                Resume::Latest => store.summaries()?.next().ok_or(Error::NothingToContinue)?.id,
            };
            Ok(store.open(&id)?)
        };
        let loaded = tokio::task::spawn_blocking(load).await;
        loaded.map_err(|error| Error::io(&self.places.data)(error.into()))?
    }

    fn agent(&self, model: &ModelId, choices: Choices<'_>, jobs: Jobs) -> Result<Agent, Error> {
        let provider = self.provider(model)?;
        let config = &self.config;
        let headless = (!choices.attended).then_some(&config.non_interactive);
        let settings = Settings {
            agent: choices.agent,
            check_only_after_changes: choices.check.is_none(),
            check: hooks::line(&choices.check.or(config.hooks.check.clone())).map(String::from),
            reasoning: choices.reasoning,
            temperature: config.default_model.temperature,
            max_tokens: headless
                .and_then(|it| it.max_tokens)
                .or(config.default_model.max_tokens)
                .map(NonZeroU32::get),
            max_context_tokens: config.context.max_context_tokens.map(NonZeroU32::get),
            max_steps: choices.max_steps,
            max_cost_usd: choices.max_cost_usd,
            no_execute: choices.no_execute || headless.is_some_and(|it| it.no_execute),
            attended: choices.attended,
        };
        let allow = config.permissions.allow.iter().cloned().chain(choices.allow);
        let permissions = Permissions {
            mode: choices.mode.unwrap_or_default(),
            allow: allow.chain(self.places.rule_for_skills()).collect(),
            deny: config.permissions.deny.clone(),
            read_anywhere: true,
            home: Some(self.places.home.clone()),
            private: self.places.private(),
        };
        let mut options = self.tool_options();
        options.jobs = jobs;
        let tools = self.toolbox(options)?;
        let builder =
            Agent::builder(provider).tools(tools).settings(settings).permissions(permissions);
        let builder = builder.scratch(scratch::folder(&self.places));
        let builder = choices.recording.into_iter().fold(builder, AgentBuilder::record);
        Ok(builder.store(self.places.store()).host(Machine::new(self.clone())).build())
    }
}

fn last_epoch(saved: &Saved) -> Option<&Epoch> {
    saved.entries.iter().rev().find_map(|entry| match entry {
        Entry::Epoch(epoch) => Some(epoch),
        _ => None,
    })
}
