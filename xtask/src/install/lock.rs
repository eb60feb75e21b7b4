//! Some of our crates' names on crates.io belong to other projects, whose code must never be built.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use toml::Table;

/// Fails unless the lock file of `project` takes each of our crates from the repository at `git`,
/// or else from a folder. Nothing has been downloaded at that point.
pub(super) fn check(project: &Path, git: Option<&str>) -> Result<()> {
    check_sources(&super::read_toml(&project.join("Cargo.lock"))?, git)
}

fn check_sources(lock: &Table, git: Option<&str>) -> Result<()> {
    for package in lock.get("package").and_then(|it| it.as_array()).context("an empty lock")? {
        let text = |key| package.get(key).and_then(|it| it.as_str());
        let Some(name) = text("name").filter(|it| it.starts_with("mermaid-")) else { continue };
        let place = text("source").map(|it| it.split_once('#').map_or(it, |(place, _)| place));
        ensure!(
            place == git.map(|url| format!("git+{url}")).as_deref(),
            "{name} would come from {}",
            place.unwrap_or("a folder")
        );
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::check_sources;

    #[test]
    fn a_namesake_from_a_registry_or_another_repository_is_refused() {
        let check = |source: &str, git| {
            let lock = format!("[[package]]\nname = 'mermaid-core'\nsource = '{source}'");
            check_sources(&lock.parse().unwrap(), git).map_err(|error| error.to_string())
        };
        let refusal = |place| Err(format!("mermaid-core would come from {place}"));
        assert_eq!(check("git+file:///a#1", Some("file:///a")), Ok(()));
        assert_eq!(check("git+file:///ab#1", Some("file:///a")), refusal("git+file:///ab"));
        assert_eq!(check("registry+file:///a", None), refusal("registry+file:///a"));
    }
}
