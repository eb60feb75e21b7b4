//! Getting a turn's model and tools ready.

use std::collections::HashMap;
use std::sync::Arc;

use mermaid_core::{AnyTool, ErrorKind, ModelId, OnProgress, Provider, ProviderError, ToolSpec};
use mermaid_session::Epoch;

use super::{Runtime, Signal};
use crate::reducer::{Input, Outcome, Prepared, Ticket};
use crate::{Agent, prompt};

/// The handles behind the names in a [`Prepared`].
pub(super) struct Kit {
    pub(super) provider: Arc<dyn Provider>,
    pub(super) tools: HashMap<String, Arc<dyn AnyTool>>,
}

impl Kit {
    pub(super) fn bare(agent: &Agent) -> Self {
        Self { provider: agent.0.provider.clone(), tools: HashMap::new() }
    }
}

impl Runtime {
    pub(super) fn prepare(&mut self, ticket: Ticket, model: ModelId) {
        let (agent, provider, signals) =
            (self.agent.clone(), self.kit.provider.clone(), self.signals.clone());
        let failed = move |error| Input::Outcome(ticket, Outcome::Prepared(Err(error)));
        let on_progress = move |progress| {
            signals
                .try_send(Signal::Input(Input::Outcome(ticket, Outcome::Progress(progress))))
                .ok();
        };
        let task = async move {
            match gather(&agent, provider, model, &on_progress).await {
                Ok((kit, prepared)) => Signal::Prepared(ticket, kit, prepared),
                Err(error) => Signal::Input(failed(error)),
            }
        };
        self.scope.spawn(
            task,
            failed(ProviderError::new(ErrorKind::Server, "preparing the model crashed")),
        );
    }
}

async fn gather(
    Agent(agent): &Agent,
    current: Arc<dyn Provider>,
    model: ModelId,
    on_progress: &OnProgress<'_>,
) -> Result<(Kit, Prepared), ProviderError> {
    let provider = match [&current, &agent.provider].into_iter().find(|it| *it.model() == model) {
        Some(known) => known.clone(),
        None => agent.host.provider(&model).await?,
    };
    let mut info = provider.prepare(on_progress).await?;
    info.context_window =
        info.context_window.min(agent.settings.max_context_tokens.unwrap_or(u32::MAX));

    let (mut specs, mut tools) = (Vec::<ToolSpec>::new(), HashMap::new());
    for tool in agent.toolbox.tools.iter().filter(|tool| info.tools && tool.suits_model(&info)) {
        let spec = tool.spec();
        if tools.insert(spec.name.clone(), tool.clone()).is_some() {
            specs.retain(|earlier| earlier.name != spec.name);
        }
        specs.push(spec);
    }
    let standard = || prompt::system(&info, !specs.is_empty(), &agent.toolbox.folder);
    let system = agent.system.clone().unwrap_or_else(standard).into();
    let epoch = Epoch { model: provider.model().clone(), system, tools: specs.into() };
    let notes = agent
        .host
        .briefing(crate::Occasion { model: &info, is_first: false, unreadable: &[] })
        .await
        .notes;
    Ok((Kit { provider, tools }, Prepared { info, epoch, notes }))
}
