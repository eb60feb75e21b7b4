//! The tests that need real programs. Whatever cannot be installed or started fails the run.

mod acp;
mod mcp;
mod server;

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};

use self::server::Server;
use crate::shell::{self, cargo};

const REPOSITORY: &str = "hf:HuggingFaceTB/SmolLM2-1.7B-Instruct";

pub(crate) fn run(recordings: Option<PathBuf>, filter: Option<String>) -> Result<()> {
    if let Some(folder) = recordings {
        let mut decode = cargo("test --locked --workspace --test recordings");
        shell::run(decode.env("MERMAID_RECORDINGS", folder.canonicalize()?))?;
    }
    // Built first, because a model crawls beside a compiler.
    shell::run(&mut cargo("test --locked --workspace --test live --no-run"))?;

    install_searx()?;
    let mcp_servers = mcp::install()?;
    let acp_python = acp::install(&mcp_servers)?;
    let program = shell::conda("ollama", &["ollama=0.24.0=cpu*"])?.join("bin/ollama");
    let home = shell::cache()?.join("home");
    let ollama = Server::start("ollama", "/api/version", |address| {
        let mut serve = at_home(&program, &home, &address.to_string());
        serve.arg("serve").env("OLLAMA_NO_CLOUD", "1");
        serve
    })?;
    let model = import_model(&home, &ollama)?;
    let recipe = shell::output(at_home(&program, &home, &ollama.url()).args([
        "show",
        "--modelfile",
        &model,
    ]))?;
    let weights = recipe
        .lines()
        .find_map(|line| line.strip_prefix("FROM "))
        .context("the model has no weights")?;
    let llama = start_llama(&model, weights)?;

    let mut tests = cargo("test --locked --workspace --test live -- --test-threads 1");
    tests.env("MERMAID_LIVE_OLLAMA", ollama.url()).env("MERMAID_LIVE_LLAMA", llama.url());
    tests.env("MERMAID_LIVE_OLLAMA_PROGRAM", program).env("MERMAID_LIVE_MODEL", model);
    tests.env("MERMAID_LIVE_MCP", mcp_servers).env("MERMAID_LIVE_ACP_PYTHON", acp_python);
    shell::run(tests.args(filter))
}

/// SearXNG's ancestor, which has the same search API. Debian has it and conda-forge has neither.
fn install_searx() -> Result<()> {
    let install = "command -v searx-run || { apt-get update && \
                   apt-get install --yes --no-install-recommends searx; }";
    shell::run(Command::new("sh").args(["-c", install]))
        .context("install Debian's `searx` package, which takes root")
}

/// `program` with a home of its own, so that the user's models and settings are left alone.
fn at_home(program: &Path, home: &Path, ollama: &str) -> Command {
    let mut command = Command::new(program);
    command.env("HOME", home).env("OLLAMA_HOST", ollama).env("OLLAMA_MODELS", home.join("models"));
    for variable in ["XDG_CONFIG_HOME", "XDG_DATA_HOME", "XDG_CACHE_HOME"] {
        command.env(variable, home);
    }
    command
}

/// Has Mermaid's own set-up fetch the model, and returns the name that it got.
fn import_model(home: &Path, ollama: &Server) -> Result<String> {
    let mut setup = at_home(&shell::root().join("target/debug/mermaid"), home, &ollama.url());
    let said = shell::output(setup.args(["setup", "--yes", "--model", REPOSITORY]))?;
    let name = said.split_whitespace().find_map(|word| word.strip_prefix("ollama/"));
    Ok(name.context("set-up named no model")?.into())
}

fn start_llama(model: &str, weights: &str) -> Result<Server> {
    let program = shell::conda("llama", &["llama.cpp=9222=cpu*"])?.join("bin/llama-server");
    Server::start("llama", "/health", |address| {
        let mut serve = Command::new(program);
        serve.args(["--host", &address.ip().to_string(), "--port", &address.port().to_string()]);
        serve.args(["--model", weights, "--alias", model, "--ctx-size", "4096", "--parallel", "1"]);
        serve.args(["--offline", "--temp", "0", "--jinja", "--chat-template-file"]);
        serve.arg(shell::root().join("xtask/src/live/smollm2.jinja"));
        serve
    })
}
