//! What the caller chooses.

use std::collections::BTreeMap;
use std::fmt;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use serde::Serialize;

use crate::Credentials;
use crate::secrets::Secrets;

/// The servers, and how to run them. Start from the default, and set fields.
#[derive(Clone, Default)]
#[non_exhaustive]
pub struct Options {
    /// By name. A name of up to 32 letters, digits, `-` and single inner `_`s appears as it is in
    /// the names of tools; any other is cleaned and given a suffix.
    pub servers: BTreeMap<String, Server>,
    /// Where to keep what each server offers. It is made when first written.
    pub cache: Option<PathBuf>,
    /// Where commands with no folder of their own run, if not in this process's. It is no part of
    /// a server's definition, so one cache serves every project.
    pub folder: Option<PathBuf>,
    /// Variables that commands do not inherit. A server's own `env` may still set them.
    pub withheld: Vec<String>,
    /// Where sign-ins are kept. Unset, they last as long as the handle.
    pub credentials: Option<Arc<dyn Credentials>>,
    /// How long to wait for a server.
    pub timeouts: Timeouts,
}

/// How to reach a server.
#[derive(Clone, PartialEq, Eq, Serialize)]
pub enum Server {
    /// A program that speaks on its standard input and output. It runs as the user, unconfined.
    Command {
        /// A name on `PATH`, or a path. No shell reads it.
        command: String,
        /// Its arguments.
        args: Vec<String>,
        /// Added to the variables that it inherits.
        env: BTreeMap<String, String>,
        /// Where it runs, if not in [`Options::folder`].
        folder: Option<PathBuf>,
    },
    /// A streamable HTTP endpoint.
    Url {
        /// Such as `https://example.com/mcp`.
        url: String,
        /// Sent with every request. With an `Authorization` header there is no sign-in.
        headers: BTreeMap<String, String>,
    },
}

impl Server {
    /// A program with no variables or folder of its own.
    pub fn command(
        command: impl Into<String>,
        args: impl IntoIterator<Item: Into<String>>,
    ) -> Self {
        let args = args.into_iter().map(Into::into).collect();
        Self::Command { command: command.into(), args, env: BTreeMap::new(), folder: None }
    }

    /// An endpoint with no headers.
    pub fn url(url: impl Into<String>) -> Self {
        Self::Url { url: url.into(), headers: BTreeMap::new() }
    }

    /// The values in the definition that look secret. They are masked in all that the server says.
    pub fn secrets(&self) -> Vec<String> {
        Secrets::of(self).0
    }
}

/// The command line or the address, with secrets masked.
impl fmt::Display for Server {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let text = match self {
            Self::Command { command, args, .. } => format!("{command} {}", args.join(" ")),
            Self::Url { url, .. } => url.clone(),
        };
        f.write_str(Secrets::of(self).mask(text).trim_end())
    }
}

impl fmt::Debug for Server {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Server({self})")
    }
}

/// How long a server may take.
#[derive(Debug, Clone, Copy)]
#[non_exhaustive]
pub struct Timeouts {
    /// To start and list what it offers, when it has done so before. 90 s.
    pub start: Duration,
    /// The same the first time and on a restart, when a package may be downloaded. 5 minutes.
    pub first_start: Duration,
    /// To answer a request or report progress on it. 5 minutes.
    pub call: Duration,
    /// To show that it is alive after a request was given up, or else be restarted. 3 s.
    pub recovery: Duration,
}

impl Default for Timeouts {
    fn default() -> Self {
        let [start, first_start, call, recovery] = [90, 300, 300, 3].map(Duration::from_secs);
        Self { start, first_start, call, recovery }
    }
}
