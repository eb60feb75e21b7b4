//! Getting a turn's model, tools and notes ready.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use futures_util::future::{MaybeDone, join_all, maybe_done};
use futures_util::{FutureExt, StreamExt};
use mermaid_core::{
    AnyTool, ErrorKind, Message, Note, OnProgress, Provider, ProviderError, Request, ToolSpec,
};
use mermaid_session::Epoch;

use super::delegate::{self, Delegate};
use super::scope::SlowNote;
use super::{Runtime, Signal};
use crate::reducer::{Input, Msg, Outcome, Prepared, Ticket, Wish};
use crate::secrets::Secrets;
use crate::{Agent, AgentId, Briefing, Occasion, Profile, prompt};

/// How long a turn waits for the host's slow notes.
const PATIENCE: Duration = Duration::from_millis(70);

/// The handles behind the names in a [`Prepared`].
#[derive(Clone)]
pub(super) struct Kit {
    pub(super) provider: Arc<dyn Provider>,
    /// Every tool that there has been, since the epoch in force may offer one that has gone.
    pub(super) tools: HashMap<String, Arc<dyn AnyTool>>,
    /// The tool named `agent`, if it is ours.
    pub(super) delegate: Option<Arc<Delegate>>,
}

impl Kit {
    pub(super) fn bare(provider: Arc<dyn Provider>) -> Self {
        Self { provider, tools: HashMap::new(), delegate: None }
    }

    /// Takes in `tools`, and describes those that `is_offered`. A later one replaces its namesake.
    fn stock(
        &mut self,
        tools: impl Iterator<Item = Arc<dyn AnyTool>>,
        is_offered: impl Fn(&dyn AnyTool, &str) -> bool,
    ) -> Vec<ToolSpec> {
        let mut specs = Vec::<ToolSpec>::new();
        for tool in tools {
            let spec = tool.spec();
            let offered = is_offered(&*tool, &spec.name);
            if self.tools.insert(spec.name.clone(), tool).is_some() {
                specs.retain(|earlier| earlier.name != spec.name);
            }
            specs.extend(offered.then_some(spec));
        }
        specs
    }
}

/// A [`Prepared`], and what the reducer must not see.
pub(super) struct Gathered {
    kit: Kit,
    prepared: Box<Prepared>,
    /// The notes that were waited for in vain.
    slow: Vec<SlowNote>,
    /// Those that were not waited for.
    late: Vec<SlowNote>,
}

impl Runtime {
    /// Keeps the handles, and leaves the data for the reducer.
    pub(super) fn unpack(
        &mut self,
        ticket: Ticket,
        Gathered { kit, prepared, slow, late }: Gathered,
    ) -> Msg {
        let agent = ticket.agent;
        self.worker(agent).kit = kit;
        while self.background.try_join_next().is_some() {}
        let slow = slow.into_iter().map(|note| (note, None));
        for (note, turn) in slow.chain(late.into_iter().map(|note| (note, Some(ticket.turn)))) {
            let (news, secrets) = (self.news.clone(), self.secrets.clone());
            self.background.spawn(async move {
                let Some(mut note) = note.await else { return };
                note.text = secrets.mask(note.text);
                news.send(Msg { agent, input: Input::Note { note, turn } }).ok();
            });
        }
        ticket.answer(Outcome::Prepared(Ok(prepared)))
    }

    /// Has a local server load the model and read the fixed prompt. Whatever goes wrong will go
    /// wrong again with the first turn, which tells the user.
    pub(super) fn warm(&mut self, wish: Wish) {
        let (agent, secrets, news) = (self.agent.clone(), self.secrets.clone(), self.news.clone());
        let kit = self.worker(AgentId::MAIN).kit.clone();
        let began = self.first_turn.clone();
        let task = async move {
            let profiles = agent.0.host.agents().await;
            let has_own_model = Profile::find(&profiles, &wish.agent).ok()?.model.is_some();
            if has_own_model
                || *kit.provider.model() != wish.model
                || !kit.provider.is_at_hand().await
            {
                return None;
            }
            secrets.learn(agent.0.host.secrets().await);
            let wish = Wish { is_first: false, ..wish };
            let Gathered { kit, prepared, .. } =
                gather(&agent, kit, wish, &secrets, &|_| {}).await.ok()?;
            for notice in prepared.notices {
                news.send(Msg { agent: AgentId::MAIN, input: Input::Notice(notice) }).ok();
            }
            let request = Request {
                system: prepared.epoch.whole_system(),
                tools: prepared.epoch.tools,
                messages: vec![Message::user(".").into()],
                text_only: true,
                reasoning: agent.0.settings.reasoning,
                max_tokens: Some(1),
                ..Request::default()
            };
            // A prompt that was pasted is on its way already.
            began.run_until_cancelled(tokio::time::sleep(PATIENCE)).await?;
            Some(kit.provider.stream(request).count().await)
        };
        self.background.spawn(task.map(drop));
    }

    pub(super) fn prepare(&mut self, ticket: Ticket, wish: Wish) {
        self.first_turn.cancel();
        let (agent, signals, secrets) =
            (self.agent.clone(), self.signals.clone(), self.secrets.clone());
        let worker = self.worker(ticket.agent);
        let kit = worker.kit.clone();
        let failed = move |error| ticket.signal(Outcome::Prepared(Err(error)));
        let on_progress =
            move |progress| drop(signals.try_send(ticket.signal(Outcome::Progress(progress))));
        let task = async move {
            let gathered = gather(&agent, kit, wish, &secrets, &on_progress).await;
            gathered.map_or_else(failed, |gathered| Signal::Prepared(ticket, gathered))
        };
        let crashed = ProviderError::new(ErrorKind::Server, "preparing the model crashed");
        worker.scope.spawn(task, failed(crashed));
    }
}

async fn gather(
    Agent(agent): &Agent,
    mut kit: Kit,
    wish: Wish,
    secrets: &Secrets,
    on_progress: &OnProgress<'_>,
) -> Result<Gathered, ProviderError> {
    let (profiles, is_main) = (agent.host.agents().await, wish.parent.is_none());
    let profile = Profile::find(&profiles, &wish.agent)
        .map_err(|fault| ProviderError::new(ErrorKind::Config, fault))?
        .clone();
    let model = profile.model.clone().filter(|_| !wish.overrides_agent).unwrap_or(wish.model);
    let known =
        [&kit.provider, &agent.provider].into_iter().find(|it| *it.model() == model).cloned();
    kit.provider = match known {
        Some(known) => known,
        None => agent.host.provider(&model).await?,
    };
    let mut info = kit.provider.prepare(on_progress).await?;
    info.context_window =
        info.context_window.min(agent.settings.max_context_tokens.unwrap_or(u32::MAX));
    if agent.settings.max_cost_usd.is_some() && info.price.is_none() && profile.model.is_some() {
        let fault =
            format!("the cost limit cannot be kept, since the price of {model} is not known");
        return Err(ProviderError::new(ErrorKind::Config, fault));
    }

    let occasion = Occasion { model: &info, is_first: wish.is_first, unreadable: &wish.unreadable };
    let Briefing { mut standing, mut notes, slow_notes, late_notes, notices } =
        agent.host.briefing(occasion).await;
    let ((timely, slow), hosted) = tokio::join!(wait_for(slow_notes), agent.host.tools(&info));
    notes.extend(timely);
    for note in standing.iter_mut().chain(&mut notes) {
        note.text = secrets.mask(std::mem::take(&mut note.text));
    }

    let own = agent.toolbox.tools.iter().cloned().chain(hosted);
    let suits = |tool: &dyn AnyTool, name: &str| {
        let mut profiles = wish.parent.iter().chain([&profile]);
        info.tools && tool.suits_model(&info) && profiles.all(|it| it.gets(name) || it.needs(name))
    };
    let mut specs = kit.stock(own, suits);
    // Subagents start no subagents, and an agent with no project has no use for them.
    let may_delegate = is_main && agent.toolbox.project.has_root() && !specs.is_empty();
    kit.delegate = None;
    if may_delegate && specs.iter().all(|spec| spec.name != delegate::NAME) {
        let delegate = kit.delegate.insert(Arc::new(Delegate(profiles))).clone();
        specs.extend(kit.stock([delegate as Arc<dyn AnyTool>].into_iter(), suits));
    }

    let standard = || prompt::system(&info, !specs.is_empty(), &agent.toolbox.folder);
    let system = agent.system.clone().unwrap_or_else(standard);
    let system = prompt::with_role(system, &secrets.mask(&profile.instructions), is_main).into();
    let (model, name) = (kit.provider.model().clone(), profile.name.clone());
    let epoch = Epoch { model, agent: name, system, standing, tools: specs.into() };
    let prepared = Box::new(Prepared { info, profile, epoch, notes, notices });
    Ok(Gathered { kit, prepared, slow, late: late_notes })
}

/// The notes that are ready in time, in their order, and the work on the others.
async fn wait_for(notes: Vec<SlowNote>) -> (Vec<Note>, Vec<SlowNote>) {
    let mut notes: Vec<_> = notes.into_iter().map(maybe_done).collect();
    tokio::time::timeout(PATIENCE, join_all(&mut notes)).await.ok();
    let (mut timely, mut late) = (Vec::new(), Vec::new());
    for note in notes {
        match note {
            MaybeDone::Done(note) => timely.extend(note),
            MaybeDone::Future(work) => late.push(work),
            MaybeDone::Gone => {}
        }
    }
    (timely, late)
}
