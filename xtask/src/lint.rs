//! The checks that need no test to run.

mod python;

use anyhow::{Context, Result, ensure};
use serde_json::Value;

use crate::shell::{self, cargo};

const PEERS: &[&str] = &["core", "providers", "tools", "computer", "mcp", "session", "agent"];

/// Each crate, and the crates of ours that it may import.
const LAYERS: &[(&str, &[&str])] = &[
    ("core", &[]),
    ("providers", &["core"]),
    ("tools", &["core"]),
    ("computer", &["core"]),
    ("mcp", &["core"]),
    ("session", &["core"]),
    ("agent", &["core", "session"]),
    ("app", PEERS),
    ("tui", &["core", "agent", "app"]),
    ("acp", &["core", "agent", "app"]),
    ("cli", &["core", "agent", "app", "tui", "acp"]),
    ("testkit", &["core"]),
];

pub(crate) fn run() -> Result<()> {
    let metadata = shell::output(&mut cargo("metadata --no-deps --format-version 1"))?;
    let metadata = serde_json::from_str(&metadata)?;
    check_layers(&metadata)?;
    shell::run(&mut cargo("fmt --all --check"))?;
    python::run()?;
    // Targets with `test = false`, such as the live suite, are linted only when they are named.
    shell::run(&mut cargo("clippy --locked --workspace --all-targets --test * -- -D warnings"))?;
    shell::run(cargo("doc --locked --workspace --no-deps").env("RUSTDOCFLAGS", "-D warnings"))?;
    check_each_alone(&metadata)
}

/// In a build of the workspace, a crate can lean on a feature that only another one turns on.
fn check_each_alone(metadata: &Value) -> Result<()> {
    for package in items(&metadata["packages"]) {
        let Some(name) = ours(package) else { continue };
        shell::run(&mut cargo(&format!("check --locked --package mermaid-{name}")))?;
        if package["features"].get("default").is_some() {
            let bare = format!("--package mermaid-{name} --no-default-features");
            shell::run(&mut cargo(&format!("clippy --locked {bare} -- -D warnings")))?;
        }
    }
    Ok(())
}

fn check_layers(metadata: &Value) -> Result<()> {
    for package in items(&metadata["packages"]) {
        let Some(name) = ours(package) else { continue };
        let layer = LAYERS.iter().find(|(it, _)| *it == name);
        let (_, below) = layer.with_context(|| format!("give mermaid-{name} a row in LAYERS"))?;
        let shipped = items(&package["dependencies"]).filter(|it| it["kind"] != "dev");
        for import in shipped.filter_map(ours) {
            ensure!(below.contains(&import), "mermaid-{name} may not import mermaid-{import}");
        }
    }
    Ok(())
}

fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

fn ours(package: &Value) -> Option<&str> {
    package["name"].as_str()?.strip_prefix("mermaid-")
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::check_layers;

    #[test]
    fn an_import_may_only_point_down() {
        let check = |from: &str, to: &str| {
            check_layers(&json!({"packages": [{"name": from, "dependencies": [{"name": to}]}]}))
        };
        check("mermaid-agent", "mermaid-session").unwrap();
        let sideways = check("mermaid-tools", "mermaid-session").unwrap_err();
        assert_eq!(sideways.to_string(), "mermaid-tools may not import mermaid-session");
    }
}
