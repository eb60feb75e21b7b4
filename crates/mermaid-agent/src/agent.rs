//! An agent, and how to put one together.

use std::path::PathBuf;
use std::sync::Arc;

use mermaid_core::{AnyTool, Provider, Toolbox};
use mermaid_session::{Saved, Store};

use crate::host::NoHost;
use crate::{
    Conversation, Host, Mode, Permissions, Prompt, Recording, Report, Rule, Settings, Unfinished,
    runtime,
};

/// A model with its tools and rules. Cloning is cheap, and any number of conversations can run on
/// one agent at once.
#[derive(Clone)]
pub struct Agent(pub(crate) Arc<AgentBuilder>);

impl Agent {
    /// Begins with a model that has no tools, stores nothing and is in [`Mode::Auto`].
    pub fn builder(provider: Arc<dyn Provider>) -> AgentBuilder {
        AgentBuilder {
            provider,
            toolbox: Toolbox { folder: PathBuf::new(), project: PathBuf::new(), tools: Vec::new() },
            system: None,
            settings: Settings::default(),
            permissions: Permissions::default(),
            store: None,
            scratch: None,
            recording: None,
            host: Arc::new(NoHost),
        }
    }

    /// Does one task in a new conversation. Dropping the future stops the work.
    pub async fn run(&self, prompt: impl Into<Prompt>) -> Result<Report, Unfinished> {
        self.spawn().ask(prompt).await
    }

    /// Begins a conversation. Call this inside a Tokio runtime.
    pub fn spawn(&self) -> Conversation {
        runtime::spawn(self.clone(), self.0.store.as_ref().map(Store::create), Vec::new())
    }

    /// Goes on with a conversation from [`Store::open`]. Call this inside a Tokio runtime.
    pub fn resume(&self, saved: Saved) -> Conversation {
        runtime::spawn(self.clone(), Some(saved.log), saved.entries)
    }
}

/// An [`Agent`] in the making.
#[must_use]
pub struct AgentBuilder {
    pub(crate) provider: Arc<dyn Provider>,
    pub(crate) toolbox: Toolbox,
    pub(crate) system: Option<String>,
    pub(crate) settings: Settings,
    pub(crate) permissions: Permissions,
    pub(crate) store: Option<Store>,
    pub(crate) scratch: Option<PathBuf>,
    pub(crate) recording: Option<Recording>,
    pub(crate) host: Arc<dyn Host>,
}

impl AgentBuilder {
    /// Adds these tools, and makes their folder the place where the agent works.
    pub fn tools(mut self, mut toolbox: Toolbox) -> Self {
        toolbox.tools.splice(..0, self.toolbox.tools);
        self.toolbox = toolbox;
        self
    }

    /// Adds one tool. It takes the place of an earlier one with the same name.
    pub fn tool(self, tool: impl AnyTool) -> Self {
        self.more_tools([Arc::new(tool) as _])
    }

    /// Adds tools that have no folder of their own, such as the desktop's or an MCP server's.
    pub fn more_tools(mut self, tools: impl IntoIterator<Item = Arc<dyn AnyTool>>) -> Self {
        self.toolbox.tools.extend(tools);
        self
    }

    /// Replaces the system prompt.
    pub fn system(self, prompt: impl Into<String>) -> Self {
        Self { system: Some(prompt.into()), ..self }
    }

    /// Sets limits and sampling.
    pub fn settings(self, settings: Settings) -> Self {
        let attended = settings.attended || self.settings.attended;
        Self { settings: Settings { attended, ..settings }, ..self }
    }

    /// Says that a frontend will answer approvals. Otherwise each is refused at once.
    pub fn attended(mut self) -> Self {
        self.settings.attended = true;
        self
    }

    /// Sets all that runs unasked, in place of any mode and rules so far.
    pub fn permissions(self, permissions: Permissions) -> Self {
        Self { permissions, ..self }
    }

    /// Sets the permission mode.
    pub fn mode(mut self, mode: Mode) -> Self {
        self.permissions.mode = mode;
        self
    }

    /// Lets this run unasked.
    pub fn allow(mut self, rule: Rule) -> Self {
        self.permissions.allow.push(rule);
        self
    }

    /// Keeps this from running, in any mode.
    pub fn deny(mut self, rule: Rule) -> Self {
        self.permissions.deny.push(rule);
        self
    }

    /// Saves conversations there.
    pub fn store(self, store: Store) -> Self {
        Self { store: Some(store), ..self }
    }

    /// Keeps output that is too long for the model's window under this real path, in a folder for
    /// each stored conversation. Otherwise it goes to a temporary folder that ends with it.
    pub fn scratch(self, folder: impl Into<PathBuf>) -> Self {
        Self { scratch: Some(folder.into()), ..self }
    }

    /// Records each conversation there, for [`Replay`](crate::Replay).
    pub fn record(self, recording: Recording) -> Self {
        Self { recording: Some(recording), ..self }
    }

    /// Connects it to the program around it.
    pub fn host(self, host: impl Host + 'static) -> Self {
        Self { host: Arc::new(host), ..self }
    }

    /// Finishes it. Nothing is opened or started yet.
    pub fn build(mut self) -> Agent {
        let own_home = || dunce::canonicalize(std::env::home_dir()?).ok();
        self.permissions.home = self.permissions.home.or_else(own_home);
        Agent(Arc::new(self))
    }
}
