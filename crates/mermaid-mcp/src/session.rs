//! One life of a server, from its start to its end.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use rmcp::RoleClient;
use rmcp::model::{ProtocolVersion, SubscriptionFilter};
use rmcp::service::{ClientLifecycleMode, ClientServiceExt, RunningService};
use rmcp::transport::StreamableHttpClientTransport as Http;
use rmcp::transport::auth::AuthClient;
use tokio::sync::watch;
use tokio::task::JoinHandle;

use crate::connection::{Connection, News};
use crate::error::Fault;
use crate::known::Known;
use crate::listing::{Listing, Summary};
use crate::process::Process;
use crate::{Error, Prompt, Server, lock, oauth, remote};

/// Changes come in bursts, and each refresh rewrites the cache.
const SETTLE: Duration = Duration::from_millis(50);

type Service = RunningService<RoleClient, News>;

/// A server that is starting, up or down. Dropping this kills it.
pub(crate) struct Session {
    life: Arc<Life>,
    task: JoinHandle<()>,
}

#[derive(Clone)]
pub(crate) enum Phase {
    Starting,
    Up(Arc<Connection>),
    Down(Error),
}

impl Session {
    pub(crate) fn start(known: Arc<Known>, patience: Duration) -> Self {
        let life = Arc::new(Life {
            known,
            phase: watch::Sender::new(Phase::Starting),
            process: Mutex::default(),
        });
        Self { task: tokio::spawn(life.clone().live(patience)), life }
    }

    pub(crate) fn phase(&self) -> Phase {
        self.life.phase.borrow().clone()
    }

    pub(crate) async fn ready(&self) -> Result<Arc<Connection>, Error> {
        let mut changes = self.life.phase.subscribe();
        loop {
            match self.phase() {
                Phase::Starting => changes.changed().await.ok(),
                Phase::Up(connection) => return Ok(connection),
                Phase::Down(error) => return Err(error),
            };
        }
    }

    /// Puts a fault into words. One that a fresh start could cure ends the session.
    pub(crate) async fn outcome<T>(&self, result: Result<T, Fault>) -> Result<T, Error> {
        let fault = match result {
            Ok(value) => return Ok(value),
            Err(fault @ (Fault::Refused(_) | Fault::Other(_))) => {
                return Err(self.life.known.explain(fault));
            }
            Err(fault) => fault,
        };
        let error = self.life.fail(fault).await;
        self.end();
        Err(error)
    }

    /// Hangs up, and hands over the program, if there is one, to be stopped or dropped.
    pub(crate) fn end(&self) -> Option<Process> {
        let server = self.life.known.name.clone();
        self.life.enter(Phase::Down(Error::Failed { server, reason: "was stopped".into() }));
        self.task.abort();
        lock(&self.life.process).take()
    }
}

impl Drop for Session {
    fn drop(&mut self) {
        self.end();
    }
}

struct Life {
    known: Arc<Known>,
    phase: watch::Sender<Phase>,
    process: Mutex<Option<Process>>,
}

impl Life {
    /// Being down is final, and its first cause is the one kept.
    fn enter(&self, next: Phase) {
        self.phase.send_modify(|phase| {
            if !matches!(phase, Phase::Down(_)) {
                *phase = next;
            }
        });
    }

    async fn live(self: Arc<Self>, patience: Duration) {
        let fault = match tokio::time::timeout(patience, self.start()).await {
            Ok(Ok((service, connection))) => {
                self.enter(Phase::Up(connection.clone()));
                tokio::select! {
                    _ = service.waiting() => {}
                    _ = async { tokio::join!(subscribe(&connection), self.follow_changes(&connection)) } => {}
                }
                Fault::Closed
            }
            Ok(Err(fault)) => fault,
            Err(_) => Fault::Other(format!("did not start within {patience:?}")),
        };
        self.fail(fault).await;
    }

    /// Goes down, and gives the first cause of that. For a program that has gone, it says how.
    async fn fail(&self, mut fault: Fault) -> Error {
        let ending = lock(&self.process).as_ref().map(Process::ending);
        if let (Fault::Closed, Some(ending)) = (&fault, ending) {
            fault = Fault::Ended(ending.await.unwrap_or_else(|| "it hung up".into()));
        }
        if let Phase::Down(error) = &*self.phase.borrow() {
            return error.clone();
        }
        let error = self.known.explain(fault);
        self.enter(Phase::Down(error.clone()));
        lock(&self.process).take();
        error
    }

    /// The handshake is tried first because every server answers it, if only with a refusal, while
    /// an old one may meet `server/discover` with silence or die of it.
    async fn start(&self) -> Result<(Service, Arc<Connection>), Fault> {
        let preferred_versions = vec![ProtocolVersion::V_2026_07_28];
        let (first, second) = if self.known.listing().is_some_and(|it| it.summary.is_stateless) {
            (
                ClientLifecycleMode::Auto { preferred_versions, legacy_version: None },
                ClientLifecycleMode::Initialize,
            )
        } else {
            (ClientLifecycleMode::Initialize, ClientLifecycleMode::Discover { preferred_versions })
        };
        let was_handshake = matches!(first, ClientLifecycleMode::Initialize);
        let service = match self.connect(first).await {
            Err(fault @ Fault::Refused(_)) => self.connect(second).await.map_err(|_| fault)?,
            Err(Fault::Closed) if !was_handshake => self.connect(second).await?,
            outcome => outcome?,
        };
        let connection =
            Connection::new(service.peer().clone(), service.service().clone(), self.known.clone());
        self.refresh(&connection).await?;
        Ok((service, Arc::new(connection)))
    }

    async fn connect(&self, mode: ClientLifecycleMode) -> Result<Service, Fault> {
        let Known { server, settings, tail, .. } = &*self.known;
        let news = News::default();
        Ok(match server {
            Server::Command { command, args, env, folder } => {
                lock(&self.process).take();
                let (process, pipes) = Process::spawn(
                    (command, args),
                    env,
                    folder.as_deref(),
                    &settings.options,
                    tail.clone(),
                )?;
                *lock(&self.process) = Some(process);
                news.serve_with_lifecycle(pipes, mode).await?
            }
            Server::Url { url, headers } => {
                let url = remote::parse(url)?;
                let (config, client) = (remote::config(&url, headers)?, remote::client(&url)?);
                let signed_in = match self.known.has_own_token() {
                    true => None,
                    false => oauth::resume(&url, &settings.credentials).await?,
                };
                match signed_in.map(|it| AuthClient::new(client.clone(), it)) {
                    Some(client) => {
                        news.serve_with_lifecycle(Http::with_client(client, config), mode).await?
                    }
                    None => {
                        news.serve_with_lifecycle(Http::with_client(client, config), mode).await?
                    }
                }
            }
        })
    }

    async fn follow_changes(&self, connection: &Connection) {
        loop {
            connection.news.list_changed.notified().await;
            tokio::time::sleep(SETTLE).await;
            if let Err(fault) = self.refresh(connection).await {
                self.known.explain(fault);
            }
        }
    }

    async fn refresh(&self, connection: &Connection) -> Result<(), Fault> {
        let known = &self.known;
        let info = connection.peer.peer_info().ok_or(Fault::Closed)?;
        let mut summary = Summary {
            is_stateless: !info.protocol_version.has_initialize(),
            has_resources: info.capabilities.resources.is_some(),
            ..Summary::default()
        };
        let tools = match connection.list("tools").await {
            // Some servers have tools and do not say so.
            Err(Fault::Refused(_)) if info.capabilities.tools.is_none() => Vec::new(),
            tools => tools?,
        };
        if info.capabilities.prompts.is_some() {
            match connection.list("prompts").await {
                Ok(prompts) => summary.prompts = Prompt::all(&known.name, prompts),
                Err(fault) => {
                    summary.warnings.push(format!("no prompts: {}", known.explain(fault)))
                }
            }
        }
        known.remember(Listing::new(&known.name, summary, &tools));
        Ok(())
    }
}

/// A stateless server tells of changes only when asked to.
async fn subscribe(Connection { peer, news, .. }: &Connection) -> Option<()> {
    let info = peer.peer_info().filter(|it| !it.protocol_version.has_initialize())?;
    let mut wanted = SubscriptionFilter::default();
    wanted.tools_list_changed = info.capabilities.tools.as_ref().and_then(|it| it.list_changed);
    wanted.prompts_list_changed = info.capabilities.prompts.as_ref().and_then(|it| it.list_changed);
    if ![wanted.tools_list_changed, wanted.prompts_list_changed].contains(&Some(true)) {
        return None;
    }
    let mut changes = peer.listen(wanted).await.ok()?;
    loop {
        changes.next().await.ok()??;
        news.list_changed.notify_one();
    }
}
