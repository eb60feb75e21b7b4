//! Gets the working tree, committed or not, in each way that a stranger would, and uses the result.

mod git;
mod lock;
mod packages;
mod task;

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use anyhow::{Context, Result, ensure};
use toml::Table;

use crate::shell;

pub(crate) fn run() -> Result<()> {
    let site = Site::new()?;
    packages::install(&site)?;
    let url = git::snapshot(&site)?;
    git::install(&site, &url)?;
    git::embed(&site, &url)?;
    Ok(fs::remove_dir_all(site.folder)?)
}

/// A folder outside the checkout, whose builds reuse the workspace's third-party ones.
struct Site {
    folder: PathBuf,
    target: PathBuf,
}

impl Site {
    fn new() -> Result<Self> {
        // The same path each time, so that the packages' builds replace those of the last run.
        let folder = shell::cache()?.join("install");
        if folder.exists() {
            fs::remove_dir_all(&folder)?;
        }
        fs::create_dir_all(&folder)?;
        let manifest = read_toml(&shell::root().join("Cargo.toml"))?;
        let profile = manifest.get("profile").context("the workspace has no profiles")?.clone();
        fs::write(folder.join("profiles.toml"), toml::toml! { profile = profile }.to_string())?;
        let target = env::var_os("CARGO_TARGET_DIR").unwrap_or("target".into());
        Ok(Self { folder, target: shell::root().join(target) })
    }

    /// Cargo in `project`, with the arguments in `line`.
    fn cargo(&self, project: &Path, line: &str) -> Command {
        let mut command = shell::cargo(line);
        command.current_dir(project).arg("--config").arg(self.folder.join("profiles.toml"));
        command.env("CARGO_TARGET_DIR", &self.target).env("CARGO_INCREMENTAL", "0");
        command
    }

    /// Installs the binary from `source`, gives it a task, and uninstalls it.
    fn try_binary(&self, source: impl IntoIterator<Item = OsString>) -> Result<()> {
        let cargo = |line| {
            let mut command = self.cargo(&self.folder, line);
            command.arg("--root").arg(&self.folder);
            command
        };
        shell::run(cargo("install --locked --debug").args(source))?;
        let binary = self.folder.join("bin/mermaid");
        task::give(&binary, &["run", "--model"])?;
        shell::run(&mut cargo("uninstall mermaid-cli"))?;
        ensure!(!binary.exists(), "uninstalling left {}", binary.display());
        Ok(())
    }
}

fn read_toml(path: &Path) -> Result<Table> {
    let text =
        fs::read_to_string(path).with_context(|| format!("cannot read {}", path.display()))?;
    Ok(text.parse()?)
}
