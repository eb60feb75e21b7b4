//! What a program decides for its tools.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{env, fmt};

use mermaid_core::{is_secret_name, password_in_url};

use crate::{Jobs, pdf};

/// Where and how the tools work. Start from [`Options::new`], and set fields.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Options {
    /// The working folder, which relative paths and commands start from.
    pub folder: PathBuf,
    /// The working folder or one above it.
    pub project: PathBuf,
    /// Environment variables that commands never get. At first, those that look secret: keys, tokens,
    /// passwords and URLs that hold one.
    pub hidden_env: Vec<String>,
    /// A screen for the windows of commands, in place of the user's.
    pub display: Option<Display>,
    /// The calling program's own files and folders, which sandboxed commands cannot read.
    pub private: Vec<PathBuf>,
    /// Whether sandboxed commands may read the user's other files, and share the temp folder.
    /// Otherwise they read only the project, the system and the programs on `PATH`.
    pub read_anywhere: bool,
    /// Where the sandbox looks for credentials to hide, build caches to open, and mirrors.
    pub home: Option<PathBuf>,
    /// Where background commands are listed. Keep a clone to see and stop them.
    pub jobs: Jobs,
    /// How long a command with no timeout runs before it becomes a job. Two minutes.
    pub patience: Duration,
    /// What answers `web_search`. Without one, that tool is not offered.
    pub search: Option<SearchService>,
    /// How `read_file` and `web_fetch` read a PDF.
    pub pdf: pdf::Reader,
}

impl Options {
    /// Work in `folder`, which is also the project, for the current user, with nothing private.
    pub fn new(folder: impl AsRef<Path>) -> Self {
        let folder = folder.as_ref();
        Self {
            folder: folder.into(),
            project: folder.into(),
            hidden_env: secret_variables(),
            display: None,
            private: Vec::new(),
            read_anywhere: false,
            home: env::home_dir(),
            jobs: Jobs::default(),
            patience: Duration::from_secs(120),
            search: None,
            pdf: pdf::Reader::None,
        }
    }
}

fn secret_variables() -> Vec<String> {
    let named = env::vars_os().filter_map(|(name, value)| Some((name.into_string().ok()?, value)));
    let secret = named.filter(|(name, value)| looks_secret(name, &value.to_string_lossy()));
    secret.map(|(name, _)| name).collect()
}

fn looks_secret(name: &str, value: &str) -> bool {
    is_secret_name(name) || password_in_url(value).is_some()
}

/// A display server that commands may use.
#[derive(Debug, Clone)]
pub struct Display {
    /// The variables that lead to it. One with no value is unset.
    pub environment: Vec<(&'static str, Option<OsString>)>,
    /// The device and inode of its socket file, which the sandbox on Linux lets commands reach. A
    /// path would not do: they can write to the temp folder, and could link it to another socket.
    pub socket: (u64, u64),
}

/// What answers `web_search`.
#[derive(Clone, PartialEq, Eq)]
#[non_exhaustive]
pub enum SearchService {
    /// A SearXNG server that has its JSON format switched on.
    Searxng {
        /// Its base, such as `http://localhost:8888`.
        url: String,
    },
    /// Ollama's hosted search.
    OllamaCloud {
        /// The account's API key.
        key: String,
        /// Its base, such as `https://ollama.com`.
        url: String,
    },
}

impl SearchService {
    /// What people call it.
    pub fn name(&self) -> &'static str {
        match self {
            Self::Searxng { .. } => "SearXNG",
            Self::OllamaCloud { .. } => "Ollama Cloud",
        }
    }
}

/// Only the name: the key is secret, and a URL may hold a password.
impl fmt::Debug for SearchService {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

#[cfg(test)]
mod tests {
    use super::looks_secret;

    #[test]
    fn a_variable_looks_secret_by_its_name_or_a_password_in_its_url() {
        let check = |it: &str| it.split_once('=').is_some_and(|it| looks_secret(it.0, it.1));
        let secret = "OPENAI_API_KEY=a hf_token=a SECRET_KEY_BASE=a DB=postgres://me:pw@db/a";
        let plain = "PATH=/bin PWD=/a GIT_CONFIG_KEY_0=a REMOTE=ssh://git@host:22/a";
        assert!(secret.split(' ').all(check) && !plain.split(' ').any(check));
    }
}
