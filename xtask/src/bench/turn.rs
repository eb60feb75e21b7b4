//! A turn under way, in which the benchmark plays the model.

use std::time::{Duration, Instant};
use std::{fs, thread};

use anyhow::{Context, Result, bail, ensure};
use serde_json::{Value, json};

use super::editor::Editor;
use super::model::Request;
use super::screen::Screen;
use super::stage::{Running, Stage};

/// Long enough for the turn's first checkpoint to have begun, which it does after a pause.
const FIRST_THOUGHT: Duration = Duration::from_millis(60);

pub(super) struct Turn<'a> {
    /// From the start of the process to its first request.
    pub(super) start: Duration,
    /// The one that waits for an answer.
    pub(super) request: Request,
    began: Instant,
    stage: &'a Stage,
    frontend: Frontend,
}

pub(super) enum Frontend {
    App(Box<Screen>),
    Printing(Running),
    Acp(Running, Editor),
}

impl<'a> Turn<'a> {
    pub(super) fn begin(
        stage: &'a Stage,
        started: Instant,
        mut frontend: Frontend,
    ) -> Result<Self> {
        let request = frontend.next_request(stage)?;
        Ok(Self {
            start: request.arrived - started,
            began: request.arrived,
            request,
            stage,
            frontend,
        })
    }

    /// The time from a reply that calls `tool` to the request with its result, which must hold
    /// `proof` of the work.
    pub(super) fn call(&mut self, tool: &str, arguments: Value, proof: &str) -> Result<Duration> {
        let called = self.request.call(tool, &arguments)?;
        self.request = self.frontend.next_request(self.stage)?;
        let body = self.request.json()?;
        let mut messages = body["messages"].as_array().into_iter().flatten();
        let result = messages.rfind(|it| it["role"] == "tool").context("no result came")?;
        let result = result["content"].as_str().unwrap_or_default();
        ensure!(result.contains(proof), "the result of {tool} lacks {proof:?}: {result:.500}");
        Ok(self.request.arrived - called)
    }

    /// The same for the tiniest of commands, which differs with `number`.
    pub(super) fn tiny_command(&mut self, number: usize) -> Result<Duration> {
        let command = json!({"command": format!("printf 'result-%s' {number}")});
        self.call("execute_command", command, &format!("result-{number}"))
    }

    /// Stands for the time that a model takes: waits until Mermaid has no work in the background.
    pub(super) fn think(&mut self) -> Result<&mut Self> {
        thread::sleep(FIRST_THOUGHT.saturating_sub(self.began.elapsed()));
        settle(self.id()?)?;
        Ok(self)
    }

    pub(super) fn id(&self) -> Result<u32> {
        match &self.frontend {
            Frontend::App(screen) => screen.id(),
            Frontend::Printing(process) | Frontend::Acp(process, _) => Ok(process.0.id()),
        }
    }

    /// Ends the turn, and sees that the answer comes through. Returns [`Self::start`].
    pub(super) fn finish(self) -> Result<Duration> {
        self.finish_with("All is done.")
    }

    pub(super) fn finish_with(self, answer: &str) -> Result<Duration> {
        self.request.say(answer)?;
        match self.frontend {
            Frontend::App(mut screen) => drop(screen.shows(answer)?),
            Frontend::Acp(_process, editor) => editor.finish()?,
            Frontend::Printing(mut process) => {
                let (status, printed) = (process.0.wait()?, self.stage.printed());
                ensure!(status.success() && printed.contains(answer), "{status}: {printed}");
            }
        }
        Ok(self.start)
    }
}

impl Frontend {
    fn next_request(&mut self, stage: &Stage) -> Result<Request> {
        for _ in 0..300 {
            if let Some(request) = stage.model.next(Duration::from_secs(1)) {
                return Ok(request);
            }
            let has_ended = match self {
                Self::App(screen) => screen.child.try_wait()?.is_some(),
                Self::Printing(process) | Self::Acp(process, _) => process.0.try_wait()?.is_some(),
            };
            if has_ended {
                break;
            }
        }
        match self {
            Self::App(screen) => bail!("no request came:\n{}", screen.rest(Duration::ZERO)),
            _ => bail!("no request came:\n{}", stage.printed()),
        }
    }
}

/// Waits until no thread of a process has been seen at work for 10 ms.
pub(super) fn settle(id: u32) -> Result<()> {
    let (deadline, mut quiet) = (Instant::now() + Duration::from_secs(300), 0);
    while quiet < 5 {
        ensure!(Instant::now() < deadline, "process {id} never comes to rest");
        thread::sleep(Duration::from_millis(2));
        let threads = fs::read_dir(format!("/proc/{id}/task"))?.flatten();
        let mut stats = threads.flat_map(|it| fs::read_to_string(it.path().join("stat")));
        quiet = if stats.all(|it| it.contains(") S ")) { quiet + 1 } else { 0 };
    }
    Ok(())
}

/// The most bytes that a live process has had resident.
pub(super) fn peak_memory(id: u32) -> Result<u64> {
    let status = fs::read_to_string(format!("/proc/{id}/status"))?;
    let peak = status.lines().find_map(|line| line.strip_prefix("VmHWM:")?.strip_suffix("kB"));
    Ok(peak.context("the process has ended")?.trim().parse::<u64>()? * 1024)
}
