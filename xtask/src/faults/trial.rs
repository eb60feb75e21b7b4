//! One conversation: run with its fault, resumed, undone and redone.

use std::fs::{self, File};
use std::io::{BufRead, BufReader};
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::process::ExitStatus;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use mermaid_testkit::{Home, McpServer, ModelServer};
use serde_json::Value;

use super::checks::{self, Check, Findings, Shown, Tree};
use super::controls::Control;
use super::fault::Fault;
use super::model;
use super::namespaces::{self, Disk, Family};
use super::script::{LEDGER, RESUME, Script, TASK};

/// A run that is silent for this long has hung.
const PATIENCE: Duration = Duration::from_secs(30);

pub(super) struct Verdict {
    /// Whether the fault came while there was still work to do.
    pub(super) has_landed: bool,
    pub(super) findings: Findings,
    /// The kind of each thing that the first run showed as done.
    pub(super) shown: Vec<String>,
}

/// The fields are dropped in this order.
struct Stage<'a> {
    script: &'a Script,
    control: Option<&'a Control>,
    family: Family,
    disk: Option<Disk>,
    mcp: Option<McpServer>,
    home: Home,
}

/// A run of the binary that has ended.
struct Ended {
    shown: Shown,
    status: ExitStatus,
    errors: String,
}

struct FirstRun {
    ended: Ended,
    requests: Vec<String>,
    has_landed: bool,
    findings: Findings,
}

pub(super) fn run(binary: &Path, script: &Script, control: Option<&Control>) -> Result<Verdict> {
    let stage = Stage::set(binary, script, control)?;
    let Stage { home, family, .. } = &stage;
    let original = checks::tree(&home.project())?;
    let FirstRun { ended: first, requests: earlier, has_landed, mut findings } =
        stage.run_with_fault()?;

    let server = stage.serve(None);
    control.map(|it| it.before_resume(home, &server)).transpose()?;
    findings.extend(checks::no_process_left(family));
    let struck = checks::tree(&home.project())?;
    findings.extend(checks::whole_files(script, &struck));

    // Until the prompt is shown, there may be no conversation yet.
    let mut resumed = stage.converse(&["--continue", RESUME], |_, _| Ok(()))?;
    if !first.shown.has("prompted") && resumed.errors.contains("no saved conversation") {
        resumed = stage.converse(&[RESUME], |_, _| Ok(()))?;
    }
    if !resumed.status.success() || resumed.shown.failure().is_some() {
        findings.push((Check::Resumes, format!("{}: {}", resumed.status, resumed.errors)));
    }
    findings.extend(checks::no_process_left(family));
    findings.extend(server.refusals().into_iter().map(|it| (Check::ValidRequests, it)));
    findings.extend(checks::kept_in_request(script, &first.shown, earlier, requests(&server)));
    let (last, ran) = (checks::tree(&home.project())?, stage.what_ran());
    findings.extend(checks::runs_once(&ran));
    findings.extend(checks::no_stray_file(script, &last));
    for shown in [&first.shown, &resumed.shown] {
        findings.extend(checks::kept_on_disk(script, shown, &last, &ran));
    }
    findings.extend(stage.undo(&first.shown, &original, struck, &last)?);
    Ok(Verdict { has_landed, findings, shown: first.shown.kinds() })
}

impl<'a> Stage<'a> {
    fn set(binary: &Path, script: &'a Script, control: Option<&'a Control>) -> Result<Self> {
        let (family, home) = (Family::begin()?, Home::new(binary));
        let needs_disk = matches!(script.fault, Fault::DiskFull { .. });
        let disk = needs_disk.then(|| Disk::over(&home.path())).transpose()?;
        for effect in &script.effects {
            effect.before.as_ref().map(|text| home.write(&effect.path, text));
        }
        if script.has_repository {
            home.sh("git init --quiet --template=; git add --all");
        }
        Ok(Self { script, control, family, disk, mcp: script.has_mcp.then(McpServer::start), home })
    }

    /// Starts a model server, and points the settings at it.
    fn serve(&self, fault: Option<Fault>) -> ModelServer {
        let Script { protocol, window, .. } = self.script;
        let cut = if let Some(Fault::StreamCut(cut)) = fault { Some(cut) } else { None };
        let server = model::serve(self.script, cut);
        let url = server.url() + if protocol.starts_with("openai") { "/v1" } else { "" };
        let mcp =
            self.mcp.as_ref().map(|it| format!("[mcp_servers.s]\ncommand = {:?}", it.command()));
        self.home.configure(&format!(
            "[providers.p]\nbase_url = {url:?}\ncompat = {protocol:?}\ncontext_window = {window}\n{}",
            mcp.unwrap_or_default()
        ));
        server
    }

    /// The fault is lifted when this returns.
    fn run_with_fault(&self) -> Result<FirstRun> {
        let fault = self.script.fault;
        let server = self.serve(Some(fault));
        if self.mcp.is_some() {
            self.home.run(["mcp"]).succeeded();
        }
        let mut asked_by_then = None;
        let ended = self.converse(&[TASK], |id, shown| {
            if let Some(failure) = shown.failure().filter(|_| asked_by_then.is_none()) {
                ensure!(fault.moment().is_none(), "a call failed before the fault: {failure}");
            }
            let Some(at) = fault.moment().filter(|at| at.events == shown.len()) else {
                return Ok(());
            };
            thread::sleep(at.delay);
            match (fault, &self.disk) {
                (Fault::Signal { number, .. }, _) => namespaces::signal(id, number),
                (Fault::DiskFull { blocks_left, .. }, Some(disk)) => disk.fill(blocks_left)?,
                _ => {}
            }
            asked_by_then = Some(server.requests().len());
            Ok(())
        })?;
        self.disk.as_ref().map(Disk::make_room).transpose()?;

        let (requests, is_done) = (requests(&server), ended.shown.is_done());
        let has_landed = match fault {
            Fault::Signal { .. } => !is_done,
            Fault::DiskFull { .. } => asked_by_then.is_some_and(|it| it < server.requests().len()),
            Fault::StreamCut(cut) => cut.request < requests.len(),
        };
        let is_expected = match (fault, ended.status.code()) {
            (_, Some(0)) => is_done,
            (Fault::Signal { .. }, Some(code)) => code == 130,
            (Fault::Signal { number, .. }, None) => ended.status.signal() == Some(number),
            (Fault::StreamCut(cut), code) => cut.stays_down && code == Some(1),
            (Fault::DiskFull { .. }, code) => code == Some(1),
        };
        ensure!(is_expected, "the first run ended with {}: {}", ended.status, ended.errors);
        let refusals = server.refusals().into_iter().map(|it| (Check::ValidRequests, it));
        Ok(FirstRun { ended, requests, has_landed, findings: refusals.collect() })
    }

    /// Runs one turn. `watch` gets the process's id at its start, and again after each event.
    fn converse(
        &self,
        arguments: &[&str],
        mut watch: impl FnMut(i32, &Shown) -> Result<()>,
    ) -> Result<Ended> {
        let errors = self.temp_folder().join("stderr");
        let mut command = self.home.command(["run", "-f", "jsonl", "--model", "p/m"]);
        command.args(["--permissions", self.script.permissions, "--allow", "mcp__*"]);
        let mut child = command.args(arguments).stderr(File::create(&errors)?).spawn()?;
        let output = BufReader::new(child.stdout.take().context("it has no output")?);
        let (sender, lines) = mpsc::channel();
        thread::spawn(move || {
            output.split(b'\n').map_while(Result::ok).try_for_each(|it| sender.send(it))
        });

        let (id, mut shown) = (child.id().cast_signed(), Shown::default());
        watch(id, &shown)?;
        loop {
            match lines.recv_timeout(PATIENCE) {
                Ok(line) if shown.note(&line) => watch(id, &shown)?,
                Ok(_) => {}
                Err(RecvTimeoutError::Disconnected) => break,
                Err(RecvTimeoutError::Timeout) => bail!("it hung after {} events", shown.len()),
            }
        }
        let status = child.wait()?;
        let errors = String::from_utf8_lossy(&fs::read(errors)?).into_owned();
        let last_lines: Vec<_> = errors.lines().rev().take(4).collect();
        Ok(Ended { shown, status, errors: last_lines.join(" ← ") })
    }

    /// Takes back the resumed turn and then the first, past a file of the user's, and redoes both.
    fn undo(
        &self,
        shown: &Shown,
        original: &Tree,
        mut struck: Tree,
        last: &Tree,
    ) -> Result<Findings> {
        const OWN: &str = "the user's own";
        let (home, mut findings) = (&self.home, Findings::new());
        home.write(OWN, OWN);
        let mut step = |verb| {
            let run = home.run([verb]);
            let mut tree = checks::tree(&home.project())?;
            if run.code != Some(0) {
                findings.push((Check::UndoRestores, format!("{verb} failed: {}", run.stderr)));
            } else if tree.remove(OWN).is_none() {
                findings.push((Check::UndoDestroysNothing, format!("{verb} took the user's file")));
            }
            anyhow::Ok((tree, run.stdout))
        };
        let ((once, _), (twice, said)) = (step("undo")?, step("undo")?);
        self.control.iter().for_each(|it| it.before_redo(home));
        let (_, (redone, _)) = (step("redo")?, step("redo")?);

        struck.retain(|path, _| last.contains_key(path) || original.contains_key(path));
        let undone = checks::differences(&once, &struck).map(|it| format!("{it} after one undo"));
        findings.extend(undone.map(|it| (Check::UndoRestores, it)));
        // No copy can be made on a full disk. Then the file must be left alone, and the user told.
        let is_told = shown.says("cannot be undone") || said.contains("no room for a copy");
        let is_excused = |path: &&String| {
            self.disk.is_some() && is_told && twice.get(*path) == struck.get(*path)
        };
        let undone = checks::differences(&twice, original).filter(|it| !is_excused(it));
        findings.extend(undone.map(|it| (Check::UndoRestores, format!("{it} after {said:?}"))));
        let redone = checks::differences(&redone, last).map(|it| format!("{it} after redo"));
        findings.extend(redone.map(|it| (Check::UndoDestroysNothing, it)));
        Ok(findings)
    }

    /// The word of each command and MCP call, as often as it ran.
    fn what_ran(&self) -> Vec<String> {
        let ledger = fs::read_to_string(self.temp_folder().join(LEDGER)).unwrap_or_default();
        let calls: Vec<_> = self.mcp.iter().flat_map(|it| it.received("tools/call")).collect();
        let words = calls.iter().filter_map(|it| it["params"]["arguments"]["text"].as_str());
        ledger.lines().chain(words).map(String::from).collect()
    }

    /// It is not on the disk that fills.
    fn temp_folder(&self) -> PathBuf {
        self.home.path().with_file_name("tmp")
    }
}

fn requests(server: &ModelServer) -> Vec<String> {
    server.chats().iter().map(Value::to_string).collect()
}
