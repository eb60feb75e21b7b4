//! A throw-away home with its model, and the doors into Mermaid from there.

use std::fs::{self, File};
use std::ops::Deref;
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use mermaid_testkit::Home;

use super::Settings;
use super::editor::Editor;
use super::model::Model;
use super::screen::Screen;
use super::turn::{Frontend, Turn};

pub(super) const MODEL: &str = "mock/m";
pub(super) const PROMPT: &str = "Go to work";
pub(super) const WINDOW: u32 = 200_000;

pub(super) struct Stage {
    home: Home,
    pub(super) model: Model,
    pub(super) library_example: PathBuf,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Door {
    App,
    Run,
    Acp,
    Library,
}

impl Stage {
    pub(super) fn new(settings: &Settings) -> Self {
        Self::with(settings, WINDOW, "")
    }

    /// `more` is added to the config, starting in the provider's table.
    pub(super) fn with(Settings { binary, .. }: &Settings, window: u32, more: &str) -> Self {
        let (home, model) = (Home::new(binary), Model::start(window));
        home.configure(&format!(
            "last_used_model = {MODEL:?}\n[providers.mock]\nbase_url = {:?}\n\
             context_window = {window}\nvision = true\n{more}",
            model.url()
        ));
        Self { home, model, library_example: binary.with_file_name("examples/agent") }
    }

    /// Starts `mermaid run` with these `flags`, and waits for its first request.
    pub(super) fn run(&self, flags: &[&str]) -> Result<Turn<'_>> {
        self.run_as(self.command(["run", PROMPT]).args(flags))
    }

    /// The same for any `command` that prints its answer.
    pub(super) fn run_as(&self, command: &mut Command) -> Result<Turn<'_>> {
        let log = File::create(self.log())?;
        command.stdout(log.try_clone()?).stderr(log);
        let started = Instant::now();
        Turn::begin(self, started, Frontend::Printing(Running::start(command)?))
    }

    /// The same through any door, under the default permissions.
    pub(super) fn open(&self, door: Door) -> Result<Turn<'_>> {
        match door {
            Door::Run => self.run(&[]),
            Door::App => {
                let screen = Screen::start(&self.command([PROMPT]))?;
                Turn::begin(self, screen.started, Frontend::App(Box::new(screen)))
            }
            Door::Acp => {
                let mut command = self.command(["acp"]);
                command.stdin(Stdio::piped()).stderr(File::create(self.log())?);
                let started = Instant::now();
                let mut agent = Running::start(&mut command)?;
                let editor = Editor::prompt(&mut agent.0, &self.project(), PROMPT)?;
                Turn::begin(self, started, Frontend::Acp(agent, editor))
            }
            Door::Library => {
                let mut example = self.program(&self.library_example);
                example.env("OPENAI_BASE_URL", self.model.url()).env("OPENAI_API_KEY", "made-up");
                self.run_as(example.args(["openai/m", PROMPT]))
            }
        }
    }

    /// What the latest process printed.
    pub(super) fn printed(&self) -> String {
        fs::read_to_string(self.log()).unwrap_or_default()
    }

    fn log(&self) -> PathBuf {
        self.path().with_file_name("printed")
    }

    /// Runs a yardstick in the project. Returns how long it took, and what it printed.
    pub(super) fn time(&self, line: &str) -> Result<(Duration, String)> {
        let (program, arguments) = line.split_once(' ').context("no arguments")?;
        timed(self.program(program).args(arguments.split(' ')))
    }

    /// The paths in Mermaid's data folder that pass these tests of `find`.
    pub(super) fn stored(&self, tests: &str) -> Vec<PathBuf> {
        let found = self.sh(&format!("find ../.local/share/mermaid {tests}"));
        found.lines().map(|path| self.project().join(path)).collect()
    }
}

impl Deref for Stage {
    type Target = Home;

    fn deref(&self) -> &Home {
        &self.home
    }
}

pub(super) fn timed(command: &mut Command) -> Result<(Duration, String)> {
    let start = Instant::now();
    let output = command.output().with_context(|| missing(command))?;
    let took = start.elapsed();
    let complaint = String::from_utf8_lossy(&output.stderr);
    ensure!(output.status.success(), "{:?} failed: {complaint}", command.get_program());
    Ok((took, String::from_utf8(output.stdout)?))
}

fn missing(command: &Command) -> String {
    format!("cannot start {:?}; is it installed?", command.get_program())
}

/// A process that is ended when this is dropped.
pub(super) struct Running(pub(super) Child);

impl Running {
    pub(super) fn start(command: &mut Command) -> Result<Self> {
        command.spawn().map(Self).with_context(|| missing(command))
    }
}

impl Drop for Running {
    /// SIGTERM, so that it cleans up.
    fn drop(&mut self) {
        let terminate = format!("kill {}", self.0.id());
        if matches!(self.0.try_wait(), Ok(None))
            && Command::new("sh").args(["-c", &terminate]).status().is_ok()
        {
            self.0.wait().ok();
        }
    }
}
