//! What keeps git from starting a program that a repository's configuration names.

/// Settings for `-c`: no monitor and no hook.
pub(crate) const SETTINGS: [&str; 2] = ["core.fsmonitor=", "core.hooksPath=/dev/null"];

/// A partial clone fetches what it lacks, by a program that its config names.
pub(crate) const VARIABLES: [(&str, &str); 2] =
    [("GIT_NO_LAZY_FETCH", "1"), ("GIT_ALLOW_PROTOCOL", "none")];

/// The arguments with which git prints the keys for [`filters_off`].
pub(crate) const LIST_KEYS: [&str; 4] = ["config", "-z", "--list", "--name-only"];

/// Settings that turn off each filter among `keys`, since no one setting turns off all. Unset if
/// one has a name that `-c` cannot spell, and so might stay on.
pub(crate) fn filters_off(keys: &str) -> Option<Vec<String>> {
    let mut settings = Vec::new();
    for key in keys.split('\0').filter(|key| key.starts_with("filter.")) {
        let (filter, _) = key.rsplit_once('.').filter(|_| !key.contains(['=', '\u{fffd}']))?;
        let off = ["clean=", "smudge=", "process=", "required=false"];
        settings.extend(off.map(|it| format!("{filter}.{it}")));
    }
    Some(settings)
}
