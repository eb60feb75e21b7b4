//! Installing from what `cargo package` makes.

use std::fs;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result, ensure};
use toml::Table;

use super::{Site, lock, read_toml};
use crate::shell::{self, cargo};

const SUFFIX: &str = concat!("-", env!("CARGO_PKG_VERSION"));
const FILES: [&str; 3] = ["README.md", "LICENSE-APACHE", "LICENSE-MIT"];
const KEYS: [&str; 6] = ["description", "license", "readme", "keywords", "categories", "include"];

pub(super) fn install(site: &Site) -> Result<()> {
    // Offline, no namesake can be fetched. Cargo's own proof would build each package from nothing.
    let line = "package --quiet --workspace --locked --offline --allow-dirty --no-verify";
    shell::run(cargo(line).arg("--target-dir").arg(&site.folder))?;

    let mut patches = Table::new();
    for entry in fs::read_dir(site.folder.join("package"))? {
        let archive = entry?.path();
        let Some(name) = our_name(&archive) else { continue };
        // With the old times that are in the archive, changed files would not be built again.
        shell::run(Command::new("tar").arg("-xmf").arg(&archive).current_dir(&site.folder))?;
        let path = format!("{name}{SUFFIX}");
        check_contents(&site.folder.join(&path)).with_context(|| format!("{name} is not whole"))?;
        if name != "mermaid-cli" {
            let path = site.folder.join(path).display().to_string();
            patches.insert(name.into(), toml::toml! { path = path }.into());
        }
    }
    let config = site.folder.join("patches.toml");
    fs::write(&config, toml::toml! { patch.crates-io = patches }.to_string())?;

    let package = site.folder.join(format!("mermaid-cli{SUFFIX}"));
    let mut update = site.cargo(&package, "update --quiet --workspace --offline");
    shell::run(update.arg("--config").arg(&config))?;
    lock::check(&package, None)?;
    site.try_binary(["--config".into(), config.into(), "--path".into(), package.into()])
}

fn our_name(archive: &Path) -> Option<&str> {
    let name = archive.file_name()?.to_str()?.strip_suffix(".crate")?.strip_suffix(SUFFIX)?;
    name.starts_with("mermaid-").then_some(name)
}

fn check_contents(package: &Path) -> Result<()> {
    for file in FILES {
        ensure!(package.join(file).is_file(), "it has no {file}");
    }
    let manifest = read_toml(&package.join("Cargo.toml"))?;
    for key in KEYS {
        ensure!(manifest["package"].get(key).is_some(), "its manifest has no `{key}`");
    }
    Ok(())
}
