//! Where programs and their libraries are, for commands that may read nothing else but the project.

use std::env;
use std::path::{Path, PathBuf};

use super::home::locate;

/// Not `/opt` or `/usr/src`, where servers also keep their users' data.
const SYSTEM: &str = "/bin /sbin /lib /lib32 /lib64 /etc /etc/resolv.conf /proc /sys /nix/store \
    /snap /usr/bin /usr/sbin /usr/lib /usr/lib64 /usr/libexec /usr/include /usr/share /usr/local \
    /System /Library /Applications /private/var/db /opt/homebrew";
/// Toolchains, and the settings that they cannot start without.
const AT_HOME: &str = ".cargo .rustup .pyenv .nvm .volta .rbenv .sdkman .asdf .local/share/mise \
    .local/share/uv .gitconfig .config/git .config/pip/pip.conf .config/go/env";
/// What a program on `PATH` loads from beside its folder.
const BESIDE_PROGRAMS: [&str; 4] = ["lib", "lib64", "libexec", "include"];

/// The real paths of those that exist.
pub(super) fn all(home: Option<&Path>, project: &Path) -> Vec<PathBuf> {
    let search = env::var_os("PATH").unwrap_or_default();
    let programs = env::split_paths(&search).flat_map(|folder| around_programs(&folder, project));
    let at_home = AT_HOME.split_whitespace().filter_map(|it| real(&locate(home?, it)));
    let system = SYSTEM.split_whitespace().filter_map(|it| real(it.as_ref()));
    system.chain(at_home).chain(programs).collect()
}

/// A folder of the project's could hold links to anywhere, and one above it holds its neighbours.
fn around_programs(folder: &Path, project: &Path) -> Vec<PathBuf> {
    let is_projects = folder.ancestors().filter_map(real).any(|it| it.starts_with(project));
    if is_projects || !folder.is_absolute() {
        return Vec::new();
    }
    let places = BESIDE_PROGRAMS.map(|name| folder.with_file_name(name));
    let places = places.iter().map(PathBuf::as_path).chain([folder]).filter_map(real);
    places.filter(|it| !project.starts_with(it)).collect()
}

fn real(path: &Path) -> Option<PathBuf> {
    path.canonicalize().ok()
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;

    #[test]
    fn a_folder_on_the_path_opens_neither_the_projects_neighbours_nor_what_its_links_lead_to() {
        let keep = tempfile::tempdir().unwrap();
        let at = |path| keep.path().canonicalize().unwrap().join(path);
        for folder in ["app/ann/.venv/bin", "app/bob", "tool/bin", "tool/lib", "tool/data"] {
            fs::create_dir_all(at(folder)).unwrap();
        }
        std::os::unix::fs::symlink(at("app/bob"), at("app/ann/.venv/lib")).unwrap();
        let opened = |folder| around_programs(&at(folder), &at("app/ann"));
        assert_eq!(opened("tool/bin"), [at("tool/lib"), at("tool/bin")]);
        assert!(opened("app").is_empty() && opened("app/ann/.venv/bin").is_empty());
    }
}
