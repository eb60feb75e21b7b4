//! Running other programs, and installing them.

use std::env;
use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};

pub(crate) fn root() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).with_file_name("")
}

/// Where installed programs and models are kept between runs.
pub(crate) fn cache() -> Result<PathBuf> {
    let in_home = || Some(env::home_dir()?.join(".cache"));
    let cache = env::var_os("XDG_CACHE_HOME").map(PathBuf::from).or_else(in_home);
    Ok(cache.context("set HOME")?.join("mermaid-xtask"))
}

/// Cargo in the workspace, with the arguments in `line`.
pub(crate) fn cargo(line: &str) -> Command {
    let mut command = Command::new("cargo");
    command.args(line.split(' ')).current_dir(root());
    // What Cargo told this program about itself would make build scripts that watch it run again.
    let inherited = env::vars_os().map(|(name, _)| name);
    for name in inherited.filter(|name| {
        ["CARGO_PKG_", "CARGO_MANIFEST_"].iter().any(|it| name.to_string_lossy().starts_with(it))
    }) {
        command.env_remove(name);
    }
    command
}

pub(crate) fn run(command: &mut Command) -> Result<()> {
    output(command.stdout(Stdio::inherit())).map(drop)
}

pub(crate) fn output(command: &mut Command) -> Result<String> {
    let words = [command.get_program()].into_iter().chain(command.get_args());
    let line = words.map(|word| word.to_string_lossy()).collect::<Vec<_>>().join(" ");
    eprintln!("$ {line}");
    let output = command
        .stderr(Stdio::inherit())
        .output()
        .with_context(|| format!("cannot start `{line}`"))?;
    ensure!(output.status.success(), "`{line}` failed");
    Ok(String::from_utf8(output.stdout)?)
}

/// Builds `mermaid` as it is shipped, and returns its path.
pub(crate) fn release_binary() -> Result<PathBuf> {
    run(&mut cargo("build --locked --release --target-dir target"))?;
    Ok(root().join("target/release/mermaid"))
}

/// `PATH`, with the programs under `prefix` first.
pub(crate) fn path_with(prefix: &Path) -> Result<OsString> {
    let inherited = env::var_os("PATH").unwrap_or_default();
    Ok(env::join_paths([prefix.join("bin")].into_iter().chain(env::split_paths(&inherited)))?)
}

/// Installs `packages` from conda-forge, unless they are there already, and returns their prefix.
pub(crate) fn conda(name: &str, packages: &[&str]) -> Result<PathBuf> {
    install_once(name, packages, |prefix| {
        let mut create = Command::new("micromamba");
        create.args(["create", "--yes", "--quiet", "--channel", "conda-forge", "--prefix"]);
        run(create.arg(prefix).args(packages)).context("micromamba must be on PATH")
    })
}

/// The same from PyPI, into a virtual environment.
pub(crate) fn venv(name: &str, packages: &[&str]) -> Result<PathBuf> {
    install_once(name, packages, |prefix| {
        run(Command::new("python3").args(["-m", "venv"]).arg(prefix))
            .context("install Python 3.11 or later, with its `venv` module")?;
        run(Command::new(prefix.join("bin/pip")).args(["install", "--quiet"]).args(packages))
    })
}

fn install_once(
    name: &str,
    packages: &[&str],
    install: impl FnOnce(&Path) -> Result<()>,
) -> Result<PathBuf> {
    let prefix = cache()?.join(name);
    let (receipt, wanted) = (prefix.join(".packages"), packages.join(" "));
    if fs::read_to_string(&receipt).ok().as_ref() != Some(&wanted) {
        if prefix.exists() {
            fs::remove_dir_all(&prefix)?;
        }
        install(&prefix)?;
        fs::write(receipt, wanted)?;
    }
    Ok(prefix)
}
