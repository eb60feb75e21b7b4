//! Finding the values to mask: Mermaid's own keys, and those in the environment and `.env` files.

use std::collections::{HashMap, VecDeque};
use std::path::{Path, PathBuf};
use std::{env, fs};

use mermaid_agent::Secret;
use mermaid_core::{is_secret_file, is_secret_name, password_in_url};

use crate::dotenv::{self, Setting};
use crate::files;

/// Masking anything shorter would garble ordinary text.
const MIN_LENGTH: usize = 6;
const MAX_WORD: usize = 12;
/// How many names are looked at in search of the `.env` files of a project's packages.
const MAX_SEARCHED: usize = 2000;

/// Stand-ins that guard nothing, and that code is full of.
const PLACEHOLDERS: [&str; 12] = [
    "password",
    "postgres",
    "secret",
    "changeme",
    "example",
    "default",
    "development",
    "testing",
    "localhost",
    "ollama",
    "placeholder",
    "required",
];

/// The secrets in the environment, and in the package managers' settings, which installs must be
/// able to read.
pub(crate) fn in_environment_and_home(home: &Path) -> Vec<Secret> {
    let text = |(name, value): (std::ffi::OsString, std::ffi::OsString)| {
        Some((name.into_string().ok()?, value.into_string().ok()?))
    };
    let variables = env::vars_os().filter_map(text);
    let settings = [".npmrc", ".config/pip/pip.conf", ".pip/pip.conf"];
    let in_settings = settings.iter().flat_map(|it| in_file(&home.join(it)));
    variables.flat_map(|(name, value)| in_variable(&name, &value)).chain(in_settings).collect()
}

/// The secrets in the `.env` files directly in `folder`.
pub(crate) fn in_folder(folder: &Path) -> Vec<Secret> {
    let files = fs::read_dir(folder).into_iter().flatten().flatten();
    files.filter(is_dotenv).flat_map(|file| in_file(&file.path())).collect()
}

/// The folders near the top of `project` that have a `.env` file.
pub(crate) fn dotenv_folders(project: &Path) -> Vec<PathBuf> {
    let (mut pending, mut found, mut budget) =
        (VecDeque::from([project.to_owned()]), Vec::new(), 0..MAX_SEARCHED);
    while let Some(folder) = pending.pop_front().filter(|_| !budget.is_empty()) {
        for (entry, _) in fs::read_dir(&folder).into_iter().flatten().flatten().zip(&mut budget) {
            let name = entry.file_name();
            let is_generated = name.as_encoded_bytes().starts_with(b".")
                || ["node_modules", "target", "venv"].iter().any(|it| name == *it);
            if !is_generated && entry.file_type().is_ok_and(|kind| kind.is_dir()) {
                pending.push_back(entry.path());
            } else if is_dotenv(&entry) {
                found.push(folder.clone());
            }
        }
    }
    found.dedup();
    found
}

fn is_dotenv(file: &fs::DirEntry) -> bool {
    let name = file.file_name();
    name.to_string_lossy().to_lowercase().contains(".env") && is_secret_file(Path::new(&name))
}

/// The secrets in a file, and the same as a command's output shows them.
fn in_file(path: &Path) -> Vec<Secret> {
    let bytes = files::start(path);
    let mut secrets = in_dotenv(&files::decode_loosely(&bytes));
    // PowerShell writes or appends UTF-16, and in that output each of its NULs is a space.
    if bytes.contains(&0) {
        for secret in in_dotenv(&String::from_utf8_lossy(&bytes).replace('\0', "")) {
            let spaced: String = secret.value.chars().flat_map(|it| [' ', it]).skip(1).collect();
            secrets.extend([Secret { name: secret.name.clone(), value: spaced }, secret]);
        }
    }
    secrets
}

/// Each value both as it is written and as programs read it, since either may be printed.
fn in_dotenv(text: &str) -> Vec<Secret> {
    let mut values: HashMap<_, _> = dotenv::settings(text).map(|it| (it.name, it.value)).collect();
    let mut secrets = Vec::new();
    for Setting { name, value, line } in dotenv::settings(text) {
        let as_read = dotenvy::from_read_iter(line.as_bytes()).flatten().next().map(|it| it.1);
        let named = value.strip_prefix('$').filter(|_| is_secret_name(name));
        let named = named.and_then(|other| values.remove(other.trim_matches(['{', '}'])));
        for value in [Some(value), as_read.as_deref(), named].into_iter().flatten() {
            secrets.extend(in_variable(name, value));
        }
    }
    secrets
}

pub(crate) fn in_variable(name: &str, value: &str) -> Vec<Secret> {
    let is_secret = is_secret_name(name) && !points_elsewhere(value);
    let whole = is_secret.then(|| forms(name, value, true));
    let password = password_in_url(value).map(|password| forms(name, password, false));
    whole.into_iter().chain(password).flatten().collect()
}

/// What to mask of `secret`, which is a variable's whole value or else the password in its URL.
fn forms(name: &str, secret: &str, is_whole: bool) -> Vec<Secret> {
    // A plain word, such as the project's name, is all over the code. It is a secret only in its place.
    if secret.len() <= MAX_WORD && secret.chars().all(|it| it.is_ascii_lowercase() || it == '_') {
        let in_place = if is_whole {
            ["", "\"", "'"].map(|quote| format!("{name}={quote}{secret}{quote}")).into()
        } else {
            vec![format!(":{secret}@")]
        };
        return known(name, secret)
            .map_or(Vec::new(), |_| in_place.iter().filter_map(|it| known(name, it)).collect());
    }
    // Line by line, since a key of several lines is seldom printed just as it is stored.
    let lines = secret.lines().filter(|line| !line.starts_with("-----") || line.contains("\\n"));
    lines.filter_map(|line| known(name, line)).collect()
}

/// Whether `value` is the path of a secret, or the name of another variable.
fn points_elsewhere(value: &str) -> bool {
    let is_name = |name: &str| name.chars().all(|it| it.is_ascii_uppercase() || "_{}".contains(it));
    value.strip_prefix('$').is_some_and(is_name)
        || value.starts_with('/') && Path::new(value).exists()
}

/// A value that is known to be a key, unless it is too short or too common to mask.
pub(crate) fn known(name: &str, value: &str) -> Option<Secret> {
    let value = value.trim();
    let can_mask =
        value.len() >= MIN_LENGTH && !PLACEHOLDERS.contains(&value.to_lowercase().as_str());
    can_mask.then(|| Secret { name: name.into(), value: value.into() })
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use mermaid_testkit::fuzz::{mutated, seeded};
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn any_spelling_of_a_name_counts_and_a_plain_word_is_masked_only_in_its_place() {
        let dotenv = "A_KEY=/b64+x\nB_KEY=${A_KEY}\nclientSecret=camel123\nAPI_KEY: colon123==\nSORT_KEY=created_at\nDB=pg://me:myproject@db\n";
        let values: BTreeSet<_> = in_dotenv(dotenv).into_iter().map(|it| it.value).collect();
        let in_place = ["SORT_KEY=\"created_at\"", "SORT_KEY='created_at'", "SORT_KEY=created_at"];
        assert_eq!(
            Vec::from_iter(values),
            [&["/b64+x", ":myproject@"][..], &in_place, &["camel123", "colon123=="]].concat()
        );
    }

    #[test]
    fn keys_tokens_and_passwords_are_told_from_other_settings() {
        let dotenv = "export API_KEY=\"sk-123456\" # ours\r\n\
            db_password=hunter2$x\n\
            # OLD_TOKEN=tok_111111\n\
            DATABASE_URL=postgres://me:p4ssw0rd@localhost/app\n\
            SIGNING_KEY=\"-----BEGIN-----\nAAAABBBB\n-----END-----\"\n\
            POSTGRES_PASSWORD=postgres\nTOKEN_TTL=3600000\nKEY_PATH=keys/site\nKEYBOARD=dvorak\nPIN_KEY=12\n";
        let values: BTreeSet<_> = in_dotenv(dotenv).into_iter().map(|it| it.value).collect();
        let expected = ["AAAABBBB", "hunter2", "hunter2$x", "p4ssw0rd", "sk-123456", "tok_111111"];
        assert_eq!(Vec::from_iter(values), expected);
    }

    #[test]
    fn the_password_in_a_secret_url_is_masked_alone_too() {
        let found = in_variable("SECRET_DB_URL", "pg://me:p4ssw0rd@db");
        let values: Vec<_> = found.into_iter().map(|it| it.value).collect();
        assert_eq!(values, ["pg://me:p4ssw0rd@db", "p4ssw0rd"]);
    }

    proptest! {
        #![proptest_config(seeded(500))]

        #[test]
        fn no_slip_on_other_lines_hides_a_secret(
            others in mutated(["# Ours\nA='b' # c\nKEY=\"d\ne\"\nURL=$A/${KEY}\n"], &["\"", "'", "“", "=", "#", "$"]),
            at: prop::sample::Index,
        ) {
            let (before, after) = others.split_at(others.floor_char_boundary(at.index(others.len() + 1)));
            let secrets = in_dotenv(&format!("{before}\nOUR_TOKEN=\"made-up-1\nmade-up-2\"\n{after}"));
            for line in ["made-up-1", "made-up-2"] {
                prop_assert!(secrets.iter().any(|it| it.value == line));
            }
        }
    }
}
