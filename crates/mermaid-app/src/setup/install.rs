//! Installing Ollama with whatever this machine has for the job.

use std::ffi::OsStr;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::Stdio;

use mermaid_core::text::plain_line;
use mermaid_providers::Endpoint;
use tokio::process::Command;

use super::SetupError;

/// The Ollama that set-up put in Mermaid's data folder, if there is one.
pub(crate) fn installed_ollama(data_folder: &Path) -> Option<PathBuf> {
    Some(prefix(data_folder).join("bin/ollama")).filter(|program| program.is_file())
}

/// Whether there is a program to start for `endpoint`.
pub(super) fn is_installed(endpoint: &Endpoint) -> bool {
    endpoint.ollama.program.is_some() || which::which("ollama").is_ok()
}

fn prefix(data_folder: &Path) -> PathBuf {
    data_folder.join("ollama")
}

/// One way to install Ollama.
pub(super) struct Installer {
    /// What it will do, and roughly how large that is.
    pub(super) plan: String,
    steps: Vec<Command>,
    /// Where the program lands if that is not yet on `PATH`.
    program: Option<PathBuf>,
    /// A folder that is this installer's alone, to be cleared of a failed attempt.
    own_folder: Option<PathBuf>,
}

impl Installer {
    /// The first way that this machine allows.
    pub(super) fn choose(data_folder: &Path, nvidia: bool) -> Result<Self, SetupError> {
        let found = if cfg!(windows) {
            Self::windows()
        } else {
            // Homebrew's build cannot use an NVIDIA GPU.
            let homebrew = Self::homebrew().filter(|_| !nvidia);
            homebrew
                .or_else(|| Self::conda_forge(prefix(data_folder), nvidia))
                .or_else(|| Self::official(data_folder))
        };
        found.ok_or(SetupError::NoInstaller)
    }

    fn homebrew() -> Option<Self> {
        let brew = which::which("brew").ok()?;
        Some(Self {
            plan: "Install Ollama with Homebrew (roughly 100 MB)".into(),
            steps: vec![command(&brew, &["install", "ollama"])],
            program: Some(brew.with_file_name("ollama")),
            own_folder: None,
        })
    }

    fn conda_forge(prefix: PathBuf, nvidia: bool) -> Option<Self> {
        let (name, manager) = ["micromamba", "mamba", "conda", "pixi"]
            .into_iter()
            .find_map(|name| Some((name, which::which(name).ok()?)))?;
        let (package, size) =
            if nvidia { ("ollama * cuda*", "1.5 GB") } else { ("ollama * cpu*", "80 MB") };
        let mut step = Command::new(manager);
        if name == "pixi" {
            step.args(["global", "install"]).env("PIXI_HOME", &prefix);
        } else {
            step.args(["create", "--yes", "--override-channels", "--prefix"]).arg(&prefix);
        }
        step.args(["--channel", "conda-forge", package]);
        let folder = prefix.display();
        Some(Self {
            plan: format!("Install Ollama with {name} into {folder} (roughly {size})"),
            steps: vec![step],
            program: Some(prefix.join("bin/ollama")),
            own_folder: Some(prefix),
        })
    }

    fn official(data_folder: &Path) -> Option<Self> {
        const SCRIPT: &str = "https://ollama.com/install.sh";
        // Saved first and not piped, so that a download that fails or is cut short is not run.
        let script = data_folder.join("ollama-install.sh");
        let mut download = command(which::which("curl").ok()?, &["-fsSL", SCRIPT, "-o"]);
        download.arg(&script);
        let mut run = Command::new("/bin/sh");
        run.arg(&script);
        Some(Self {
            plan: format!(
                "Install Ollama for the whole system with {SCRIPT}, which uses sudo (up to 2 GB)"
            ),
            steps: vec![download, run],
            program: None,
            own_folder: None,
        })
    }

    fn windows() -> Option<Self> {
        const SCRIPT: &str = "https://ollama.com/install.ps1";
        let (name, step) = if let Ok(winget) = which::which("winget") {
            let mut step = command(winget, &["install", "--exact", "--id", "Ollama.Ollama"]);
            step.args(["--silent", "--accept-package-agreements", "--accept-source-agreements"]);
            ("winget", step)
        } else {
            let line = format!("irm {SCRIPT} | iex");
            (SCRIPT, command(which::which("powershell").ok()?, &["-NoProfile", "-Command", &line]))
        };
        let apps = std::env::var_os("LOCALAPPDATA").map(PathBuf::from);
        Some(Self {
            plan: format!("Install Ollama with {name} (up to 2 GB)"),
            steps: vec![step],
            program: apps.map(|apps| apps.join(r"Programs\Ollama\ollama.exe")),
            own_folder: None,
        })
    }

    /// Installs Ollama, with all output going to `log`, and returns the program.
    pub(super) async fn run(mut self, log: &Path) -> Result<PathBuf, SetupError> {
        let output = File::create(log).map_err(SetupError::at(log))?;
        self.clear();
        self.take_steps(&output).await.map_err(|failure| {
            self.clear();
            let cause = format!("{failure}; its output ends: {}", tail(log));
            SetupError::Install { cause, log: log.into() }
        })
    }

    async fn take_steps(&mut self, output: &File) -> std::io::Result<PathBuf> {
        for step in &mut self.steps {
            step.stdin(Stdio::null()).stdout(output.try_clone()?).stderr(output.try_clone()?);
            let status = step.kill_on_drop(true).status().await?;
            if !status.success() {
                let program = step.as_std().get_program().display();
                return Err(std::io::Error::other(format!("{program} failed with {status}")));
            }
        }
        let program = self.program.take().filter(|program| program.is_file());
        let program = program.or_else(|| which::which("ollama").ok());
        program.ok_or_else(|| std::io::Error::other("the installer left no `ollama` on PATH"))
    }

    fn clear(&self) {
        if let Some(folder) = &self.own_folder {
            // Usually it is not there; if it is and will not go, the installer says so.
            fs::remove_dir_all(folder).ok();
        }
    }
}

fn command(program: impl AsRef<OsStr>, args: &[&str]) -> Command {
    let mut command = Command::new(program);
    command.args(args);
    command
}

/// The end of a log, on one line.
fn tail(log: &Path) -> String {
    const BYTES: usize = 400;
    let bytes = fs::read(log).unwrap_or_default();
    let end = String::from_utf8_lossy(&bytes[bytes.len().saturating_sub(BYTES)..]);
    plain_line(&end, BYTES)
}
