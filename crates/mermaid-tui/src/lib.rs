#![doc = include_str!("../README.md")]

// `ui` holds what is on screen: it takes messages, returns effects and does no I/O. `driver` feeds
// it from the `terminal` and the agent, and performs the effects. Whatever takes time or asks
// questions is one of the `flows`, which run beside it.
mod chat;
mod composer;
mod dialog;
mod driver;
mod flows;
mod terminal;
mod theme;
mod ui;

use std::io::{self, IsTerminal};

use mermaid_app::{App, Choices};

/// What the app begins with.
#[non_exhaustive]
pub struct Start {
    /// The settings.
    pub app: App,
    /// What the command line decides.
    pub choices: Choices<'static>,
    /// Sent as soon as there is a model.
    pub prompt: Option<String>,
    /// Begin with the list of saved conversations.
    pub pick_session: bool,
}

impl Start {
    /// With an empty input, and no list.
    pub fn new(app: App, choices: Choices<'static>) -> Self {
        Self { app, choices, prompt: None, pick_session: false }
    }
}

/// Takes over the terminal until the user quits. Drawing blocks the calling thread, so call this
/// under `block_on` of a runtime that has a worker thread for the agent.
pub async fn run(start: Start) -> Result<(), Error> {
    if !io::stdin().is_terminal() || !io::stdout().is_terminal() {
        return Err(Error::NoTerminal);
    }
    let servers = start.app.mcp.clone();
    let outcome = driver::run(start).await;
    servers.close().await;
    outcome
}

/// Why the app could not start or go on.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// Input or output is a pipe or a file.
    #[error("the app needs a terminal: use `mermaid run PROMPT` in scripts and pipes")]
    NoTerminal,
    /// The terminal could not be set up.
    #[error("cannot use the terminal: {0}")]
    Terminal(#[from] io::Error),
    /// What the command line names cannot be opened.
    #[error(transparent)]
    App(#[from] mermaid_app::Error),
}

impl Error {
    /// Whether the fix is to change the command line or a setting.
    pub fn is_usage(&self) -> bool {
        match self {
            Self::NoTerminal => true,
            Self::Terminal(_) => false,
            Self::App(error) => error.is_usage(),
        }
    }
}
