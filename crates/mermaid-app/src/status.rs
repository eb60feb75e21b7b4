//! The health of everything that Mermaid depends on.

use std::fmt;

use futures_util::future::join_all;
use mermaid_core::ErrorKind;
use mermaid_providers::Endpoint;
use mermaid_tools::SandboxStatus;
use serde::Serialize;

use crate::endpoints::OLLAMA;
use crate::knowledge::Knowledge;
use crate::{App, ModelChoice, left_out};

/// What works, and how to mend what does not.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Status {
    /// One for each part.
    pub checks: Vec<Check>,
}

/// The health of one part.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Check {
    /// Such as `sandbox`, or a provider's name.
    pub name: String,
    /// How it is.
    pub health: Health,
    /// What was found. For a fault, the cause and the fix.
    pub detail: String,
}

/// How a part is.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Health {
    /// It works.
    Ok,
    /// It is not in use.
    Off,
    /// It should work and does not.
    Fault,
}

pub(crate) fn check(name: &str, health: Health, detail: impl ToString) -> Check {
    Check { name: name.into(), health, detail: detail.to_string() }
}

impl App {
    /// Checks everything at once. It starts no server and costs nothing.
    pub async fn status(&self) -> Status {
        let (usable, keyless): (Vec<_>, Vec<_>) = self
            .providers()
            .into_iter()
            .partition(|name| self.endpoint(name).map_or(true, |it| it.is_usable()));
        let mut checks = vec![self.check_settings(), self.check_model()];
        checks.extend(join_all(usable.iter().map(|name| self.check_provider(name))).await);
        if let Some(cloud) = self.endpoint(OLLAMA).ok().and_then(|it| it.cloud()) {
            checks.push(Check { name: "ollama cloud".into(), ..self.check_endpoint(cloud).await });
        }
        if !keyless.is_empty() {
            checks.push(check(
                "no key",
                Health::Off,
                format!("{}: `mermaid login PROVIDER` adds one", keyless.join(", ")),
            ));
        }
        checks.push(check_sandbox());
        checks.push(self.check_desktop());
        checks.push(self.check_search());
        checks.push(self.check_mcp());
        checks.extend(self.check_knowledge());
        checks.extend(self.places.strays().iter().map(|it| check("files", Health::Fault, it)));
        Status { checks }
    }

    fn check_settings(&self) -> Check {
        let files = [self.places.user_config(), self.places.project_config()];
        let found: Vec<_> =
            files.iter().filter(|it| it.exists()).map(|it| it.display().to_string()).collect();
        match self.untrusted.iter().map(|it| it.text.as_str()).collect::<Vec<_>>().join("\n") {
            ignored if !ignored.is_empty() => check(
                "settings",
                Health::Fault,
                format!(
                    "this project's are ignored in part. Read them, then run `mermaid trust`:\n{}",
                    ignored.trim()
                ),
            ),
            _ if found.is_empty() => {
                check("settings", Health::Ok, "the defaults; `mermaid init` writes a config")
            }
            _ => check("settings", Health::Ok, found.join(", ")),
        }
    }

    fn check_search(&self) -> Check {
        if !cfg!(feature = "web") {
            return left_out::check_of("web search", "web");
        }
        let (health, detail) = match self.search_service() {
            Some(service) => (Health::Ok, format!("through {}", service.name())),
            None => (
                Health::Off,
                "`mermaid setup search` starts a local SearXNG; or set web.searxng_url, or use \
                 Ollama Cloud's with `mermaid login ollama`"
                    .into(),
            ),
        };
        check("web search", health, detail)
    }

    fn check_knowledge(&self) -> Vec<Check> {
        type List = fn(&mut Knowledge) -> Vec<String>;
        let kinds: [(_, List, _); 4] = [
            ("instructions", |it| it.instruction_files(), "`/init` writes MERMAID.md"),
            (
                "skills",
                |it| it.skills().into_keys().map(|it| it.1).collect(),
                "add .mermaid/skills/NAME/SKILL.md",
            ),
            (
                "commands",
                |it| it.commands().into_iter().map(|it| it.name).collect(),
                "add .mermaid/commands/NAME.md",
            ),
            (
                "agents",
                |it| it.agents().into_iter().map(|it| it.name).collect(),
                "add .mermaid/agents/NAME.md",
            ),
        ];
        let (mut knowledge, mut checks) = (Knowledge::new(self), Vec::new());
        for (kind, list, advice) in kinds {
            checks.push(match list(&mut knowledge) {
                names if names.is_empty() => check(kind, Health::Off, format!("none: {advice}")),
                names => check(kind, Health::Ok, names.join(", ")),
            });
            checks.extend(knowledge.notices.drain(..).map(|it| check(kind, Health::Fault, it)));
        }
        checks
    }

    fn check_model(&self) -> Check {
        let named = self.default_model().and_then(|choice| match choice {
            Some(ModelChoice::Served(model)) => {
                self.provider(&model).map(|_| Some(model.to_string()))
            }
            Some(ModelChoice::HuggingFace(repo)) => Ok(Some(format!("hf:{repo}"))),
            None => Ok(None),
        });
        match named {
            Ok(Some(model)) => check("model", Health::Ok, model),
            Ok(None) => check(
                "model",
                Health::Off,
                "none is chosen, so the best local one is used; `mermaid setup` gets one",
            ),
            Err(error) => check("model", Health::Fault, error),
        }
    }

    fn can_do_without(&self, provider: &str) -> bool {
        let uses_another = matches!(self.default_model(), Ok(Some(ModelChoice::Served(it))) if it.provider != provider);
        self.is_only_a_guess(provider) || provider == OLLAMA && uses_another
    }

    async fn check_provider(&self, name: &str) -> Check {
        match self.endpoint(name) {
            Ok(endpoint) => self.check_endpoint(endpoint).await,
            Err(error) => check(name, Health::Fault, error),
        }
    }

    async fn check_endpoint(&self, endpoint: Endpoint) -> Check {
        let name = &endpoint.name;
        let key =
            async { if endpoint.api_key.is_some() { endpoint.check_key().await } else { Ok(()) } };
        match tokio::try_join!(key, endpoint.models()) {
            Ok(((), models)) if models.len() == 1 => check(name, Health::Ok, "1 model"),
            Ok(((), models)) => check(name, Health::Ok, format!("{} models", models.len())),
            Err(error) if error.kind == ErrorKind::Unreachable && self.can_do_without(name) => {
                check(name, Health::Off, "not running")
            }
            Err(error) => check(name, Health::Fault, error),
        }
    }
}

fn check_sandbox() -> Check {
    match mermaid_tools::sandbox_status() {
        SandboxStatus::InForce { name, cannot_stop } => check(
            "sandbox",
            Health::Ok,
            format!("{name}. It cannot stop:\n- {}", cannot_stop.join("\n- ")),
        ),
        SandboxStatus::Unavailable { reason } => check(
            "sandbox",
            Health::Fault,
            format!("{reason}. Until then each command asks, unless an `allow` rule covers it"),
        ),
    }
}

impl fmt::Display for Status {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let width = self.checks.iter().map(|check| check.name.chars().count()).max().unwrap_or(0);
        self.checks.iter().try_for_each(|Check { name, health, detail }| {
            let health = match health {
                Health::Ok => "ok",
                Health::Off => "off",
                Health::Fault => "FAULT",
            };
            let detail = detail.replace('\n', &format!("\n{:1$}", "", width + 9));
            writeln!(f, "{health:5}  {name:width$}  {detail}")
        })
    }
}

/// This process's memory and processor time, for people to read.
pub fn own_usage() -> String {
    let mut system = sysinfo::System::new();
    let me = sysinfo::Pid::from_u32(std::process::id());
    system.refresh_processes(sysinfo::ProcessesToUpdate::Some(&[me]), false);
    system.process(me).map_or("unknown".into(), |it| {
        let seconds = it.accumulated_cpu_time() as f64 / 1000.0;
        format!("{} of memory, {seconds:.2} s of CPU", mermaid_core::text::size(it.memory()))
    })
}
