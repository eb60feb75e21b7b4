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
pub(super) fn all(home: Option<&Path>) -> Vec<PathBuf> {
    let mut places: Vec<_> = SYSTEM.split_whitespace().map(PathBuf::from).collect();
    places.extend(AT_HOME.split_whitespace().filter_map(|it| Some(locate(home?, it))));
    let search = env::var_os("PATH").unwrap_or_default();
    for folder in env::split_paths(&search).filter(|it| it.is_absolute()) {
        places.extend(BESIDE_PROGRAMS.map(|name| folder.with_file_name(name)));
        places.push(folder);
    }
    places.iter().filter_map(|it| it.canonicalize().ok()).collect()
}
