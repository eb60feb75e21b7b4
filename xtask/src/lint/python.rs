//! Lints and format checks for every Python file, and types for those that are not tests.

use std::process::Command;

use anyhow::Result;

use crate::{race, shell};

pub(super) fn run() -> Result<()> {
    let tools = shell::venv("lint", &["ruff==0.17.8", "mypy==2.5.0", race::PYTE])?.join("bin");
    let mut git = Command::new("git");
    git.args(["ls-files", "-z", "--cached", "--others", "--exclude-standard", "*.py"]);
    let listed = shell::output(git.current_dir(shell::root()))?;
    let all: Vec<_> = listed.split('\0').filter(|it| shell::root().join(it).is_file()).collect();
    let typed = all.iter().copied().filter(|it| !it.contains("/tests/")).collect();

    for (tool, flags, files) in [
        ("ruff", "format --check --no-cache", &all),
        ("ruff", "check --no-cache", &all),
        ("mypy", "--strict --python-version 3.11 --cache-dir target/mypy", &typed),
    ] {
        let mut command = Command::new(tools.join(tool));
        shell::run(command.args(flags.split(' ')).args(files).current_dir(shell::root()))?;
    }
    Ok(())
}
