//! The sandbox from one command's start to its end.

use std::io;
use std::path::Path;
use std::process::Command;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use mermaid_core::ToolContext;
use tokio::task::spawn_blocking;

use super::SandboxStatus;
use super::gate::Gate;
use super::guard::{Baselines, Guard};
use super::layout::{Layout, Site};
use super::platform::{Enforcer, Rules};
use super::proxy::Proxy;
use crate::Options;
use crate::shell::Process;

/// What no platform's sandbox stops.
const GAPS: [&str; 4] = [
    "changes to project files and build caches that you later run outside it",
    "reading secrets that are kept in unusual places, in ~/.npmrc or in the environment",
    "sending data to an allowed host or registry, or through a service on loopback",
    "a background process changing git's hooks or config after its command has returned",
];

/// Makes cells. It sets nothing up until it is first asked.
#[derive(Debug)]
pub(crate) struct Sandbox(Arc<Shared>);

#[derive(Debug)]
struct Shared {
    site: Arc<Site>,
    enforcer: OnceLock<Result<Arc<Enforcer>, String>>,
    baselines: Baselines,
}

impl Sandbox {
    pub(crate) fn new(options: Options) -> Self {
        let site = Arc::new(Site::new(options));
        Self(Arc::new(Shared { site, enforcer: OnceLock::new(), baselines: Baselines::default() }))
    }

    pub(super) fn status() -> SandboxStatus {
        match Enforcer::start(None) {
            Ok(enforcer) => SandboxStatus::InForce {
                name: Enforcer::NAME.into(),
                cannot_stop: GAPS.into_iter().chain(enforcer.gaps()).map(String::from).collect(),
            },
            Err(reason) => SandboxStatus::Unavailable { reason },
        }
    }

    /// Whether it works here, or else why not.
    pub(crate) fn probe(&self) -> Result<(), String> {
        self.0.enforcer().map(drop)
    }

    /// A cell for the command of this `context`.
    pub(crate) async fn cell(
        &self,
        write_project: bool,
        open_network: bool,
        context: &ToolContext,
    ) -> io::Result<Cell> {
        let (shared, supervisor) = (self.0.clone(), context.supervisor.clone());
        let build = move || {
            let enforcer = shared
                .enforcer()
                .map_err(|why| io::Error::other(format!("it needs a sandbox, and {why}")))?;
            let layout = shared.site.layout(write_project)?;
            let (gate, proxy) = if open_network {
                (Gate::open(), None)
            } else {
                let gate = Gate::asking(supervisor, shared.site.clone());
                (gate.clone(), Some(Arc::new(Proxy::start(gate)?)))
            };
            let rules = Rules::new(&layout, open_network)?;
            let guard = write_project.then(|| shared.baselines.guard(&layout, rules.clone()));
            Ok(Cell { enforcer, rules, gate, proxy, guard: guard.transpose()?, layout })
        };
        spawn_blocking(build).await?
    }

    /// Puts back what the commands that are still running must not change, and says what that was.
    pub(crate) async fn put_back(&self) -> Option<String> {
        let mut guard = self.0.baselines.standing()?;
        spawn_blocking(move || guard.put_back()).await.ok()?
    }

    /// Takes git's files as they now are for the user's own, although commands are still running.
    pub(crate) async fn accept_changes(&self) {
        if let Some(guard) = self.0.baselines.standing() {
            drop(spawn_blocking(move || guard.accept()).await);
        }
    }
}

impl Drop for Sandbox {
    /// The program may exit before its jobs get to close their cells.
    fn drop(&mut self) {
        drop(self.0.baselines.standing());
    }
}

impl Shared {
    fn enforcer(&self) -> Result<Arc<Enforcer>, String> {
        self.enforcer.get_or_init(|| Enforcer::start(self.site.display()).map(Arc::new)).clone()
    }
}

/// One command's confinement.
pub(crate) struct Cell {
    enforcer: Arc<Enforcer>,
    layout: Layout,
    rules: Rules,
    gate: Arc<Gate>,
    proxy: Option<Arc<Proxy>>,
    guard: Option<Guard>,
}

impl Cell {
    /// `program`, to be given its arguments and then passed to [`Self::spawn`].
    pub(crate) fn command(&self, program: &Path) -> Command {
        let mut command = self.rules.command(program);
        command.env("TMPDIR", &self.layout.temp);
        if let Some(proxy) = &self.proxy {
            proxy.advertise(&mut command);
        }
        command
    }

    pub(crate) fn spawn(&self, command: Command) -> io::Result<Process> {
        self.enforcer.spawn(command, &self.rules, self.gate.clone(), self.proxy.clone())
    }

    /// Waits for `limit`, not counting the time that the user takes to answer about a host.
    pub(crate) async fn count_down(&self, limit: Duration) {
        self.gate.count_down(limit).await;
    }

    /// Puts back what the command must not change, and says what the model should know.
    /// `failure` is the output of a command that failed.
    pub(crate) async fn close(self, failure: Option<&str>) -> Vec<String> {
        let mut notes = Vec::from_iter(self.gate.refusals(failure.is_some()));
        if notes.is_empty() {
            notes.extend(failure.and_then(|output| self.likely_cause(output)));
        }
        if let Some(mut guard) = self.guard {
            notes.extend(spawn_blocking(move || guard.put_back()).await.ok().flatten());
        }
        notes
    }

    /// Puts back what the command has changed so far, and goes on guarding git's files.
    pub(crate) async fn go_to_background(&mut self) -> Option<String> {
        let mut guard = self.guard.take()?;
        let (note, guard) = spawn_blocking(move || (guard.narrow(), guard)).await.ok()?;
        self.guard = Some(guard);
        note
    }

    /// The system does not tell us what it denied, so the output is all that there is to go by.
    fn likely_cause(&self, output: &str) -> Option<String> {
        const DENIED: [&str; 5] =
            ["permission denied", "not permitted", "eacces", "eperm", "cross-device link"];
        const NO_LOOKUP: [&str; 7] = [
            "not resolve",
            "name resolution",
            "eai_again",
            "enotfound",
            "unknownhost",
            "nodename nor servname",
            "dial udp",
        ];
        let output = output.to_ascii_lowercase();
        let shows = |signs: &[&str]| signs.iter().any(|sign| output.contains(sign));
        if self.proxy.is_some() && shows(&NO_LOOKUP) {
            Some("The sandbox has no DNS: only programs that use HTTPS_PROXY can reach a host by name.".into())
        } else if shows(&DENIED) {
            let project = if self.guard.is_some() { "the project, " } else { "" };
            Some(format!(
                "The sandbox may be why: it hides credentials, and allows writes only to {project}$TMPDIR and build caches."
            ))
        } else {
            None
        }
    }
}
