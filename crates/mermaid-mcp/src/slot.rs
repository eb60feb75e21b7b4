//! One configured server: started when it is needed, and again when it has died.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use serde_json::Value;

use crate::connection::{Connection, Show};
use crate::known::Known;
use crate::process::Process;
use crate::session::{Phase, Session};
use crate::{Error, State, Status, lock};

pub(crate) struct Slot {
    pub known: Arc<Known>,
    session: Mutex<Option<Arc<Session>>>,
}

/// A way to a server that was up a moment ago.
pub(crate) struct Link {
    session: Arc<Session>,
    connection: Arc<Connection>,
}

impl Slot {
    pub(crate) fn new(known: Known) -> Self {
        Self { known: Arc::new(known), session: Mutex::default() }
    }

    /// Starts it if nothing is known of its tools and it has not been tried.
    pub(crate) fn discover(&self) -> Option<Arc<Session>> {
        let mut session = lock(&self.session);
        let is_unknown = session.is_none() && self.known.listing().is_none();
        is_unknown.then(|| {
            session.insert(self.start(self.known.settings.options.timeouts.first_start)).clone()
        })
    }

    /// Starts it, unless it is up or on its way.
    pub(crate) async fn link(&self) -> Result<Link, Error> {
        let current = lock(&self.session).clone();
        if let Some(session) = current {
            let is_usable = match session.phase() {
                Phase::Starting => true,
                Phase::Up(connection) => connection.is_alive().await,
                Phase::Down(_) => false,
            };
            if !is_usable {
                session.end();
                // Another call may have replaced it already.
                lock(&self.session).take_if(|it| Arc::ptr_eq(it, &session));
            }
        }
        let timeouts = self.known.settings.options.timeouts;
        self.link_within(if self.known.listing().is_some() {
            timeouts.start
        } else {
            timeouts.first_start
        })
        .await
    }

    pub(crate) async fn link_within(&self, patience: Duration) -> Result<Link, Error> {
        let session = lock(&self.session).get_or_insert_with(|| self.start(patience)).clone();
        Ok(Link { connection: session.ready().await?, session })
    }

    fn start(&self, patience: Duration) -> Arc<Session> {
        Arc::new(Session::start(self.known.clone(), patience))
    }

    /// Hangs up. Dropping the result kills the program.
    pub(crate) fn end(&self) -> Option<Process> {
        lock(&self.session).take()?.end()
    }

    pub(crate) async fn stop(&self) {
        if let Some(process) = self.end() {
            process.stop().await;
        }
        lock(&self.known.last_error).take();
    }

    /// What the user should hear of it now.
    pub(crate) fn notices(&self) -> Vec<String> {
        let (name, listing) = (&self.known.name, self.known.listing());
        match (lock(&self.session).as_ref().map(|it| it.phase()), listing) {
            (Some(Phase::Starting), None) => {
                vec![format!(
                    "MCP server `{name}` is still starting, so the model goes on without it"
                )]
            }
            (Some(Phase::Down(error)), _) => vec![error.to_string()],
            (Some(Phase::Up(_)), Some(listing)) => {
                let warnings = listing.summary.warnings.iter();
                warnings.map(|it| format!("MCP server `{name}`: {it}")).collect()
            }
            _ => Vec::new(),
        }
    }

    pub(crate) fn status(&self) -> Status {
        let known = &self.known;
        let state = match lock(&self.session).as_ref().map(|it| it.phase()) {
            None => State::Idle,
            Some(Phase::Starting) => State::Starting,
            Some(Phase::Up(_)) => State::Running,
            Some(Phase::Down(Error::SignInNeeded { .. })) => State::SignInNeeded,
            Some(Phase::Down(_)) => State::Failed,
        };
        let listing = known.listing();
        let summary = listing.as_ref().map(|it| &it.summary);
        Status {
            name: known.name.clone(),
            target: known.server.to_string(),
            state,
            tools: listing
                .as_ref()
                .map(|it| it.tools().iter().map(|it| it.spec.name.clone()).collect()),
            prompts: summary.map(|it| it.prompts.clone()).unwrap_or_default(),
            has_resources: summary.is_some_and(|it| it.has_resources),
            warnings: summary.map(|it| it.warnings.clone()).unwrap_or_default(),
            last_error: lock(&known.last_error).as_ref().map(Error::to_string),
            stderr: known.stderr(),
        }
    }
}

impl Link {
    pub(crate) async fn request(
        &self,
        method: &str,
        params: Value,
        show: Show<'_>,
    ) -> Result<Value, Error> {
        self.session.outcome(self.connection.request(method, params, show).await).await
    }

    pub(crate) async fn list(&self, kind: &str) -> Result<Vec<Value>, Error> {
        self.session.outcome(self.connection.list(kind).await).await
    }
}
