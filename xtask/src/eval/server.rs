//! The model server that the environment names.

use std::env;
use std::process::Command;

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};

use super::WINDOW;
use crate::shell;

/// A server, and its URL.
pub(super) enum Server {
    Ollama(String),
    OpenAi(String),
}

impl Server {
    pub(super) fn from_environment() -> Result<Self> {
        let ollama = env::var("OLLAMA_HOST").map(|host| match host.trim_end_matches('/') {
            url if url.contains("://") => Self::Ollama(url.into()),
            address if address.contains(':') => Self::Ollama(format!("http://{address}")),
            host => Self::Ollama(format!("http://{host}:11434")),
        });
        let server = ollama.or_else(|_| env::var("OPENAI_BASE_URL").map(Self::OpenAi));
        server.ok().context("set OLLAMA_HOST or OPENAI_BASE_URL to the model's server")
    }

    pub(super) fn openai_url(&self) -> String {
        match self {
            Self::Ollama(url) => format!("{url}/v1"),
            Self::OpenAi(url) => url.trim_end_matches('/').into(),
        }
    }

    /// Fails unless the server answers, and has Ollama load `model`, so that the first task is not
    /// charged for it. An agent that speaks to `/v1` cannot ask for a window: it gets the server's
    /// default, to which longer prompts are cut in silence. So that default must be the right one.
    pub(super) fn prepare(&self, model: &str, agent_sets_window: bool) -> Result<()> {
        let Self::Ollama(url) = self else {
            return fetch(&format!("{}/models", self.openai_url()), None).map(drop);
        };
        let options = if agent_sets_window { json!({"num_ctx": WINDOW}) } else { json!({}) };
        fetch(&format!("{url}/api/generate"), Some(json!({"model": model, "options": options})))
            .with_context(|| format!("Ollama at {url} did not load {model}"))?;
        let loaded = fetch(&format!("{url}/api/ps"), None)?;
        let mut loaded = loaded["models"].as_array().into_iter().flatten();
        let ours = loaded.find(|it| it["name"] == model || it["name"] == format!("{model}:latest"));
        let window =
            &ours.with_context(|| format!("{model} did not stay loaded"))?["context_length"];
        ensure!(
            *window == WINDOW,
            "{model} has a window of {window}: start Ollama with OLLAMA_CONTEXT_LENGTH={WINDOW}, \
             and use a model that takes as much"
        );
        Ok(())
    }
}

fn fetch(url: &str, body: Option<Value>) -> Result<Value> {
    let mut curl = Command::new("curl");
    curl.args(["-fsS", "--noproxy", "*", "--max-time", "600", "--url", url]);
    if let Some(body) = body {
        curl.args(["--data", &body.to_string()]);
    }
    Ok(serde_json::from_str(&shell::output(&mut curl)?)?)
}
