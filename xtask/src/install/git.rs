//! Installing from a git repository, and depending on one.

use std::fs;
use std::process::Command;

use anyhow::Result;

use super::{Site, lock, task};
use crate::shell;

/// Commits the working tree to a new repository, and gives its URL.
pub(super) fn snapshot(site: &Site) -> Result<String> {
    let repository = site.folder.join("mermaid.git");
    shell::run(Command::new("git").args(["init", "--quiet", "--bare"]).arg(&repository))?;
    for line in ["add --all", "commit --quiet --no-verify --no-gpg-sign --message Snapshot"] {
        let mut git = Command::new("git");
        git.args(line.split(' ')).current_dir(shell::root()).env_remove("GIT_INDEX_FILE");
        git.env("GIT_DIR", &repository).env("GIT_WORK_TREE", shell::root());
        // The same tree is then the same commit, which Cargo need not build again.
        for (key, value) in [("NAME", "xtask"), ("EMAIL", "xtask@localhost"), ("DATE", "@0 +0000")]
        {
            git.envs(["AUTHOR", "COMMITTER"].map(|who| (format!("GIT_{who}_{key}"), value)));
        }
        shell::run(&mut git)?;
    }
    // `cargo install` takes what it built from a URL for fresh, whatever the commit is by now.
    let mut head = Command::new("git");
    let commit = shell::output(head.arg("--git-dir").arg(&repository).args(["rev-parse", "HEAD"]))?;
    let named = site.folder.join(format!("mermaid-{}.git", commit.trim()));
    fs::rename(repository, &named)?;
    Ok(format!("file://{}", named.display()))
}

pub(super) fn install(site: &Site, url: &str) -> Result<()> {
    lock::check(&shell::root(), None)?;
    site.try_binary(["--git", url, "mermaid-cli"].map(Into::into))
}

/// Builds and runs `examples/agent.rs` as a project of its own.
pub(super) fn embed(site: &Site, url: &str) -> Result<()> {
    let project = site.folder.join("embedder");
    fs::create_dir_all(project.join("src"))?;
    let manifest = toml::toml! {
        [package]
        name = "embedder"
        edition = "2024"

        [dependencies]
        mermaid-agent = { git = url }
        mermaid-providers = { git = url }
        mermaid-tools = { git = url }
        tokio = { version = "1", features = ["macros", "rt-multi-thread"] }
    };
    fs::write(project.join("Cargo.toml"), manifest.to_string())?;
    fs::copy(shell::root().join("examples/agent.rs"), project.join("src/main.rs"))?;
    fs::copy(shell::root().join("Cargo.lock"), project.join("Cargo.lock"))?;

    shell::run(&mut site.cargo(&project, "update --quiet --workspace"))?;
    lock::check(&project, Some(url))?;
    shell::run(&mut site.cargo(&project, "build --locked"))?;
    task::give(&site.target.join("debug/embedder"), &[])
}
