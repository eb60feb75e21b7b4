//! A SearXNG of the user's own, in a rootless Podman container.

use std::hash::{BuildHasher, RandomState};
use std::io::{self, Write};
use std::net::SocketAddr;
use std::path::PathBuf;
use std::process::Stdio;
use std::time::Duration;

use mermaid_core::Progress;
use mermaid_core::text::{one_line, plain_line};
use serde_json::Value;
use tempfile::NamedTempFile;
use tokio::process::Command;
use tokio::time::{sleep, timeout};

use super::{Guide, SetupError};
use crate::{App, Error};

pub(super) const CONTAINER: &str = "mermaid-searxng";
const IMAGE: &str = "docker.io/searxng/searxng:latest";
const PATIENCE: Duration = Duration::from_secs(90);

impl App {
    /// Starts SearXNG on loopback if need be, and gives its URL once it has answered in JSON.
    pub async fn set_up_search(&self, guide: &dyn Guide) -> Result<String, Error> {
        if !cfg!(feature = "web") {
            return Err(Error::LeftOut("web"));
        }
        let podman = Podman(which::which("podman").map_err(|_| SetupError::NoPodman)?);
        if podman.run(&["info", "--format", "{{.Host.Security.Rootless}}"]).await? != "true" {
            return Err(SetupError::RootPodman.into());
        }
        let names = podman.run(&["ps", "--all", "--format", "{{.Names}}"]).await?;
        if !names.lines().any(|name| name == CONTAINER) {
            guide.progress(Progress::step(format!("Pulling {IMAGE}")));
            podman.create().await?;
        }
        guide.progress(Progress::step("Starting SearXNG"));
        podman.run(&["start", CONTAINER]).await?;
        let url = format!("http://{}", podman.address().await?);
        let client = mermaid_providers::http_client(&url)?;
        let answered = timeout(PATIENCE, answers_in_json(&client, &url)).await;
        answered
            .unwrap_or_else(|_| Err(format!("it was silent for {} seconds", PATIENCE.as_secs())))
            .map_err(|cause| SetupError::NoSearch { cause })?;
        Ok(url)
    }
}

struct Podman(PathBuf);

impl Podman {
    /// Makes the container, on a free port. The settings are copied in, because the image would
    /// take a mounted folder away from the user.
    async fn create(&self) -> Result<(), SetupError> {
        let settings = settings().map_err(SetupError::at(&std::env::temp_dir()))?;
        let create = ["create", "--name", CONTAINER, "--publish", "127.0.0.1::8080", IMAGE];
        self.run(&create).await?;
        let inside = format!("{CONTAINER}:/etc/searxng/settings.yml");
        let copied = self.run(&["cp", &settings.path().to_string_lossy(), &inside]).await;
        if copied.is_err() {
            // Or the next run would take it for a finished one.
            self.run(&["rm", "--volumes", CONTAINER]).await.ok();
        }
        copied.map(drop)
    }

    async fn address(&self) -> Result<SocketAddr, SetupError> {
        let said = self.run(&["port", CONTAINER, "8080/tcp"]).await?;
        let address = said.parse().ok().filter(|it: &SocketAddr| it.ip().is_loopback());
        address.ok_or_else(|| SetupError::NoSearch {
            cause: format!("its address is `{}`, not one on loopback", one_line(&said, 100)),
        })
    }

    /// What it printed.
    async fn run(&self, args: &[&str]) -> Result<String, SetupError> {
        let failed = |cause| SetupError::Podman { command: args[0].into(), cause };
        let mut command = Command::new(&self.0);
        let output = command.args(args).stdin(Stdio::null()).kill_on_drop(true).output().await;
        let output = output.map_err(|error| failed(error.to_string()))?;
        if output.status.success() {
            return Ok(String::from_utf8_lossy(&output.stdout).trim().into());
        }
        let said = String::from_utf8_lossy(&output.stderr);
        let last = said.trim().lines().last().map(|it| plain_line(it, 400));
        Err(failed(last.unwrap_or_else(|| output.status.to_string())))
    }
}

/// A file that only the user can read. The limiter would turn away a client that is no browser.
fn settings() -> io::Result<NamedTempFile> {
    // The standard library seeds this from the system's secure source.
    let random = RandomState::new();
    let secret = format!("{:016x}{:016x}", random.hash_one(0), random.hash_one(1));
    let mut file = NamedTempFile::new()?;
    write!(
        file,
        "use_default_settings: true\n\
         server:\n  secret_key: \"{secret}\"\n  limiter: false\n\
         search:\n  formats: [html, json]\n"
    )?;
    Ok(file)
}

/// Waits for the server to come up, and tries a search.
async fn answers_in_json(client: &reqwest::Client, url: &str) -> Result<(), String> {
    let response = loop {
        match client.get(format!("{url}/search?q=test&format=json")).send().await {
            Ok(response) => break response,
            Err(_) => sleep(Duration::from_millis(250)).await,
        }
    };
    let status = response.status();
    let has_results = response.json().await.is_ok_and(|body: Value| body["results"].is_array());
    has_results.then_some(()).ok_or_else(|| format!("HTTP {status}"))
}
