//! The MCP servers of the user and the project. They outlast a conversation, and end with the app.

mod add;
mod definition;
mod prompts;
mod stored;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};
use std::time::Duration;

use mermaid_core::{AnyTool, ModelInfo, Progress};
pub(crate) use mermaid_mcp::inner_arguments;
use mermaid_mcp::{Mcp, Options};
pub use mermaid_mcp::{Resource, State, Status, catalogue};

pub use self::add::NewServer;
pub(crate) use self::definition::in_project_file;
use crate::config::{McpServer, edit};
use crate::setup::Guide;
use crate::status::check;
use crate::{App, Check, Error, Health, images};

/// How long a list of the servers waits for those that have never run.
const SURVEY_WAIT: Duration = Duration::from_secs(30);

/// What every copy of an [`App`] shares. Nothing is built until it is used.
#[derive(Clone, Default)]
pub struct Servers(Arc<Shared>);

#[derive(Default)]
struct Shared {
    mcp: OnceLock<Mcp>,
    /// What is wrong with each definition that cannot be used, by its name.
    faults: Mutex<BTreeMap<String, String>>,
    /// The names of the servers that a frontend has lent.
    lent: Mutex<BTreeSet<String>>,
}

impl Servers {
    /// Lets the servers that are running tidy up, and stops them.
    pub async fn close(&self) {
        if let Some(mcp) = self.0.mcp.get() {
            mcp.close().await;
        }
    }

    pub(crate) fn faults(&self) -> MutexGuard<'_, BTreeMap<String, String>> {
        self.0.faults.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn lent(&self) -> MutexGuard<'_, BTreeSet<String>> {
        self.0.lent.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Goes over to the servers that `app` defines. Those that are the same keep running.
    pub(crate) fn follow(&self, app: &App) {
        let (servers, mut faults) = app.defined_servers();
        faults.extend(app.mcp.faults().clone());
        self.0.mcp.get_or_init(|| Mcp::new(app.mcp_options())).set_servers(servers);
        *self.faults() = faults;
    }
}

impl App {
    /// Adds a frontend's own server, in place of any with that name, until the settings are read
    /// again. Its values are taken as they are, and written nowhere. Call this before the app is used.
    pub fn lend_mcp(&mut self, name: String, server: McpServer) {
        self.mcp.lent().insert(name.clone());
        self.config.mcp_servers.insert(name, server);
    }

    /// How each server is doing, by name. Nothing is started.
    pub fn mcp_status(&self) -> Vec<Status> {
        let mut all = self.client().status();
        all.extend(self.mcp.faults().iter().map(|(name, fault)| {
            let mut status = Status::default();
            (status.name, status.state) = (name.clone(), State::Failed);
            status.last_error = Some(fault.clone());
            status
        }));
        all.sort_by(|a, b| a.name.cmp(&b.name));
        all
    }

    /// The same, after starting those that have never listed their tools.
    pub async fn survey_mcp(&self) -> Vec<Status> {
        self.client().discover(SURVEY_WAIT).await;
        self.mcp_status()
    }

    /// Reads the servers' definitions again, for every copy of this app.
    pub fn reload_mcp(&self) -> Result<(), Error> {
        self.mcp.follow(&Self::load(&self.places.folder)?);
        Ok(())
    }

    /// Starts a server afresh.
    pub async fn restart_mcp(&self, name: &str) -> Result<Status, Error> {
        Ok(self.client_for(name)?.restart(name).await?)
    }

    /// Has the user sign in to a remote server, in a browser.
    pub async fn sign_in_to_mcp(&self, name: &str, guide: &dyn Guide) -> Result<Status, Error> {
        let mcp = self.client_for(name)?;
        // A refusal says where to sign in.
        if mcp.status_of(name)?.target.starts_with("http") {
            mcp.restart(name).await.ok();
        }
        sign_in(mcp, name, guide).await
    }

    /// Takes a server out of the user's config, with its secrets and its sign-in.
    pub fn remove_mcp(&self, name: &str) -> Result<(), Error> {
        let mcp = self.client();
        if !edit::remove_table(&self.places.user_config(), [definition::TABLE, name])? {
            self.client_for(name)?.status_of(name)?;
            let files = ".mcp.json or .mermaid/config.toml";
            return Err(usage(format!("`{name}` is the project's: take it out of {files}")));
        }
        stored::replace_secrets(&self.places, name, &BTreeMap::new())?;
        if mcp.status_of(name).is_ok() {
            mcp.sign_out(name)?;
        }
        self.reload_mcp()
    }

    /// What a server has to attach. It is started if need be.
    pub async fn mcp_resources(&self, name: &str) -> Result<Vec<Resource>, Error> {
        Ok(self.client_for(name)?.resources(name).await?)
    }

    /// Starts the servers whose tools are not known, and says which will not serve this turn.
    pub(crate) async fn mcp_notices(&self, model: &ModelInfo) -> Vec<String> {
        if !model.tools {
            return Vec::new();
        }
        self.client().discover(Mcp::DISCOVERY_WAIT).await;
        self.client().notices().into_iter().chain(self.mcp.faults().values().cloned()).collect()
    }

    pub(crate) async fn mcp_tools(&self, model: &ModelInfo) -> Vec<Arc<dyn AnyTool>> {
        if model.tools { self.client().tools(model).await } else { Vec::new() }
    }

    pub(crate) fn check_mcp(&self) -> Check {
        let all = self.mcp_status();
        let lines: Vec<_> = all.iter().map(|it| format!("{}: {}", it.name, it.summary())).collect();
        let is_faulty = |it: &&Status| matches!(it.state, State::Failed | State::SignInNeeded);
        let faults: Vec<_> =
            all.iter().filter(is_faulty).filter_map(|it| it.last_error.clone()).collect();
        match (all.is_empty(), faults.is_empty()) {
            (true, _) => check("mcp", Health::Off, "no servers: `mermaid add NAME` adds one"),
            (_, true) => check("mcp", Health::Ok, lines.join("\n")),
            (_, false) => check("mcp", Health::Fault, [lines, faults].concat().join("\n")),
        }
    }

    fn client(&self) -> &Mcp {
        self.mcp.0.mcp.get_or_init(|| {
            let (servers, faults) = self.defined_servers();
            self.mcp.faults().extend(faults);
            let mut options = self.mcp_options();
            options.servers = servers;
            Mcp::new(options)
        })
    }

    fn client_for(&self, name: &str) -> Result<&Mcp, Error> {
        let mcp = self.client();
        self.mcp.faults().get(name).map_or(Ok(mcp), |fault| Err(usage(fault.clone())))
    }

    fn mcp_options(&self) -> Options {
        let mut options = Options::default();
        options.cache = Some(self.places.cache.join("mcp"));
        options.folder = Some(self.places.project.clone());
        options.withheld = self.key_variables();
        options.credentials = Some(Arc::new(stored::SignIns(self.places.clone())));
        options
    }
}

async fn sign_in(mcp: &Mcp, name: &str, guide: &dyn Guide) -> Result<Status, Error> {
    let sign_in = mcp.sign_in(name).await?;
    guide.say(&format!("Sign in to {name} in a browser on this machine:\n{}", sign_in.url()));
    // The address has been shown, should there be nothing to open it with.
    images::hand_to_system(sign_in.url().as_ref()).ok();
    guide.progress(Progress::step("Waiting for you to sign in"));
    sign_in.finish().await?;
    Ok(mcp.restart(name).await?)
}

fn usage(message: impl Into<String>) -> Error {
    mermaid_mcp::Error::Usage(message.into()).into()
}
