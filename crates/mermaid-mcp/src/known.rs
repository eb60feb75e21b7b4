//! What is known of a server, whether or not it is running.

use std::path::PathBuf;
use std::sync::{Arc, Mutex, OnceLock};

use mermaid_core::text::plain_line;

use crate::error::Fault;
use crate::handle::Settings;
use crate::listing::{FORMAT, Listing};
use crate::process::Tail;
use crate::secrets::Secrets;
use crate::{Error, Server, lock};

pub(crate) struct Known {
    pub name: String,
    pub server: Server,
    pub settings: Arc<Settings>,
    pub secrets: Secrets,
    pub tail: Arc<Tail>,
    pub last_error: Mutex<Option<Error>>,
    /// How it last asked for credentials, which says where to sign in and for what.
    pub challenge: Mutex<Option<String>>,
    listing: OnceLock<Mutex<Option<Arc<Listing>>>>,
}

impl Known {
    pub(crate) fn new(name: String, server: Server, settings: Arc<Settings>) -> Self {
        Self {
            secrets: Secrets::of(&server),
            name,
            server,
            settings,
            tail: Arc::default(),
            last_error: Mutex::default(),
            challenge: Mutex::default(),
            listing: OnceLock::new(),
        }
    }

    /// What it offered when last asked, by this process or another.
    pub(crate) fn listing(&self) -> Option<Arc<Listing>> {
        lock(self.listed()).clone()
    }

    pub(crate) fn remember(&self, mut listing: Listing) {
        if let Some(file) = self.cache_file()
            && let Err(error) = listing.write(&file)
        {
            let warning = format!(
                "it must start every time, as {} cannot be written: {error}",
                file.display()
            );
            listing.summary.warnings.push(warning);
        }
        *lock(self.listed()) = Some(Arc::new(listing));
    }

    fn listed(&self) -> &Mutex<Option<Arc<Listing>>> {
        self.listing.get_or_init(|| {
            Mutex::new(self.cache_file().and_then(|it| Listing::read(&it)).map(Arc::new))
        })
    }

    fn cache_file(&self) -> Option<PathBuf> {
        let folder = self.settings.options.cache.as_ref()?;
        // A folder whose name is not UTF-8 has no JSON form, and so no key.
        let definition = serde_json::to_vec(&(FORMAT, &self.name, &self.server)).ok()?;
        Some(folder.join(&blake3::hash(&definition).to_hex()[..32]))
    }

    pub(crate) fn stderr(&self) -> Vec<String> {
        self.tail.lines().into_iter().map(|it| self.secrets.mask(it)).collect()
    }

    pub(crate) fn has_own_token(&self) -> bool {
        matches!(&self.server, Server::Url { headers, .. }
            if headers.keys().any(|it| it.eq_ignore_ascii_case("authorization")))
    }

    /// Puts `fault` into words that are safe to show, and keeps them as the last error.
    pub(crate) fn explain(&self, fault: Fault) -> Error {
        let server = self.name.clone();
        let failed = |reason| Error::Failed { server: server.clone(), reason };
        let error = match fault {
            Fault::Unauthorised(_) if self.has_own_token() => {
                failed("refused its Authorization header: renew the token, or remove the header and sign in".into())
            }
            Fault::Unauthorised(challenge) => {
                *lock(&self.challenge) = challenge;
                Error::SignInNeeded { server }
            }
            Fault::Closed => failed("closed the connection".into()),
            Fault::Ended(how) => failed([vec![format!("ended ({how})")], self.stderr()].concat().join("\n")),
            Fault::Refused(reason) | Fault::Unreachable(reason) | Fault::Other(reason) => {
                failed(plain_line(&self.secrets.mask(reason), 2000))
            }
        };
        lock(&self.last_error).insert(error).clone()
    }
}
