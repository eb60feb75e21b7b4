//! How each agent is set up and started. Beyond the server and the window, all is at its default.

use std::path::PathBuf;
use std::process::Command;

use anyhow::{Context, Result};
use clap::ValueEnum;
use serde_json::{Value, json};

use super::events::{self, Event};
use super::folder::Folder;
use super::server::Server;
use super::{MAX_STEPS, Options, WINDOW};
use crate::shell;

#[derive(Clone, Copy, ValueEnum)]
pub(super) enum Peer {
    Pi,
}

pub(super) struct Agent {
    /// Unset for Mermaid.
    peer: Option<Peer>,
    is_unguided: bool,
    program: PathBuf,
    server: Server,
    model: String,
}

impl Agent {
    pub(super) fn new(options: &Options, server: Server, model: &str) -> Result<Self> {
        let find = |path: PathBuf| {
            path.canonicalize().with_context(|| format!("no {}: see --binary", path.display()))
        };
        let program = match (&options.binary, options.peer) {
            (Some(path), _) => find(path.clone())?,
            (None, None) => find(shell::root().join("target/release/mermaid"))?,
            (None, Some(Peer::Pi)) => "pi".into(),
        };
        server.prepare(model, options.peer.is_none())?;
        Ok(Self {
            peer: options.peer,
            is_unguided: options.unguided,
            program,
            server,
            model: model.into(),
        })
    }

    /// Writes the agent's settings, and returns the command that gives it `prompt`.
    pub(super) fn command(&self, folder: &Folder, prompt: &str) -> Command {
        let mut command = folder.program(&self.program);
        match self.peer {
            None => self.mermaid(folder, &mut command),
            Some(Peer::Pi) => self.pi(folder, &mut command),
        }
        command.args(["--", prompt]);
        command
    }

    pub(super) fn events(&self, line: &Value) -> Vec<Event> {
        match self.peer {
            None => events::mermaid(line),
            Some(Peer::Pi) => events::pi(line),
        }
    }

    fn mermaid(&self, folder: &Folder, command: &mut Command) {
        let (provider, config) = match &self.server {
            Server::Ollama(url) => {
                command.env("OLLAMA_HOST", url);
                ("ollama", format!("[ollama]\nnum_ctx = {WINDOW}\n[providers.ollama]"))
            }
            Server::OpenAi(url) => {
                let url = toml::Value::from(url.as_str());
                ("eval", format!("[providers.eval]\nbase_url = {url}\ncontext_window = {WINDOW}"))
            }
        };
        folder.home.configure(&(config + if self.is_unguided { "\nguided = false" } else { "" }));
        command.args(["run", "-f", "jsonl", "--max-steps", &MAX_STEPS.to_string()]);
        command.args(["--model", &format!("{provider}/{}", self.model)]);
    }

    fn pi(&self, folder: &Folder, command: &mut Command) {
        let settings = json!({"providers": {"eval": {
            "baseUrl": self.server.openai_url(),
            "api": "openai-completions",
            "apiKey": "none",
            "models": [{"id": self.model, "contextWindow": WINDOW, "maxTokens": WINDOW}],
        }}});
        folder.home.write("../.pi/agent/models.json", settings.to_string());
        command.envs([("PI_OFFLINE", "1"), ("PI_TELEMETRY", "0"), ("PI_SKIP_VERSION_CHECK", "1")]);
        command.args(["--print", "--mode", "json", "--provider", "eval", "--model", &self.model]);
    }
}
