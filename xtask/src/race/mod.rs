//! Sets up and starts the harness in `xtask/race`.

use std::process::Command;

use anyhow::{Result, ensure};

use crate::shell;

/// The harness's terminal emulator.
pub(crate) const PYTE: &str = "pyte==0.8.2";

#[derive(clap::Args)]
#[command(disable_help_flag = true)]
pub(crate) struct Options {
    /// The harness's flags, which `--help` lists
    #[arg(allow_hyphen_values = true)]
    flags: Vec<String>,
}

pub(crate) fn run(Options { flags }: &Options) -> Result<()> {
    ensure!(cfg!(target_os = "linux"), "the race needs Linux, for its namespaces");
    let has = |name| flags.iter().any(|flag| flag.split('=').next() == Some(name));

    let mut harness = Command::new(shell::venv("race", &[PYTE])?.join("bin/python"));
    harness.arg(shell::root().join("xtask/race/main.py")).args(flags);
    if !has("--help") && !has("-h") {
        harness.env("PATH", shell::path_with(&shell::conda("node", &["nodejs=22"])?)?);
        if !has("--binary") {
            harness.arg("--binary").arg(shell::release_binary()?);
        }
    }
    shell::run(&mut harness)
}
