//! Signing in to a remote server, and staying signed in.

use std::collections::BTreeMap;
use std::io;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use mermaid_core::async_trait;
use reqwest::Url;
use rmcp::transport::auth::{
    AuthError, AuthorizationManager, AuthorizationRequest, AuthorizationSession, CredentialStore,
    OAuthHttpClient, OAuthHttpClientFuture, OAuthHttpRequest, StoredCredentials,
};

use crate::error::Fault;
use crate::listing::json;
use crate::redirect::Redirect;
use crate::slot::Slot;
use crate::{Error, Server, lock, remote};

const USER_TIMEOUT: Duration = Duration::from_secs(600);
const REQUEST_TIMEOUT: Duration = Duration::from_secs(30);

/// Keeps sign-ins between runs. Each is one secret string, filed under its server's URL.
pub trait Credentials: Send + Sync {
    /// What was last saved for `url`. It is asked for before every request, so that a token which
    /// another process has renewed is seen.
    fn load(&self, url: &str) -> Option<String>;

    /// Replaces what is saved for `url`. `None` forgets it.
    fn save(&self, url: &str, secret: Option<&str>) -> io::Result<()>;
}

/// A sign-in that waits for the user. Dropping it gives up.
pub struct SignIn {
    slot: Arc<Slot>,
    session: AuthorizationSession,
    redirect: Redirect,
}

impl SignIn {
    /// Finds the authorisation server, and registers with it.
    pub(crate) async fn begin(slot: Arc<Slot>) -> Result<Self, Error> {
        let known = &slot.known;
        let Server::Url { url, .. } = &known.server else {
            let name = &known.name;
            return Err(Error::Usage(format!(
                "`{name}` is a program: only a server with a url has a sign-in"
            )));
        };
        let prepared = async {
            let mut manager = manager(&remote::parse(url)?, &known.settings.credentials).await?;
            let challenge = lock(&known.challenge).clone();
            let found = manager.resolve_metadata_from_challenge(challenge.as_deref()).await?;
            manager.set_metadata(found.metadata);
            let redirect = Redirect::listen().await.map_err(sign_in_failed)?;
            let request =
                AuthorizationRequest::new(redirect.url.as_str()).with_client_name("Mermaid");
            let session = AuthorizationSession::new(manager, request).await.map_err(|it| it.1)?;
            // The caller will hand it to whatever opens such an address.
            remote::parse(&session.auth_url)
                .map_err(|_| sign_in_failed("its page is not a web address"))?;
            Ok((session, redirect))
        };
        let (session, redirect) = prepared.await.map_err(|it| known.explain(it))?;
        Ok(Self { slot, session, redirect })
    }

    /// The page for the user to open, in a browser on this machine.
    pub fn url(&self) -> &str {
        &self.session.auth_url
    }

    /// Waits up to ten minutes for the user, and saves the sign-in. The server's next start uses it.
    pub async fn finish(self) -> Result<(), Error> {
        let finished = async {
            let arrival = self.redirect.arrival(self.url());
            let arrival = tokio::time::timeout(USER_TIMEOUT, arrival).await;
            let url =
                arrival.map_err(|_| sign_in_failed("nobody answered"))?.map_err(sign_in_failed)?;
            Ok(self.session.handle_callback_url(url.as_str()).await?)
        };
        finished.await.map_err(|it| self.slot.known.explain(it))?;
        self.slot.stop().await;
        Ok(())
    }
}

/// What supplies and renews the token for `url`, if the user has signed in.
pub(crate) async fn resume(
    url: &Url,
    credentials: &Arc<dyn Credentials>,
) -> Result<Option<AuthorizationManager>, Fault> {
    if credentials.load(url.as_str()).is_none() {
        return Ok(None);
    }
    let mut manager = manager(url, credentials).await?;
    Ok(manager.initialize_from_store().await?.then_some(manager))
}

async fn manager(
    url: &Url,
    credentials: &Arc<dyn Credentials>,
) -> Result<AuthorizationManager, Fault> {
    // For a remote server the SDK's own client is best: it cannot be steered to private addresses.
    let mut manager = if remote::is_loopback(url) {
        AuthorizationManager::new_with_oauth_http_client(url.clone(), Arc::new(Nearby)).await?
    } else {
        AuthorizationManager::new(url.clone()).await?
    };
    manager.set_credential_store(Store { url: url.clone(), credentials: credentials.clone() });
    Ok(manager)
}

fn sign_in_failed(why: impl std::fmt::Display) -> Fault {
    Fault::Other(format!("could not be signed in to: {why}"))
}

impl From<AuthError> for Fault {
    fn from(error: AuthError) -> Self {
        match error {
            AuthError::AuthorizationRequired | AuthError::TokenRefreshRejected(_) => {
                Self::Unauthorised(None)
            }
            AuthError::DiscoveryRequestFailed { source, .. } => Self::unreachable(&*source),
            AuthError::RegistrationFailed(why) => sign_in_failed(format!(
                "{why}. If it gives out tokens, put one in an Authorization header"
            )),
            other => sign_in_failed(other),
        }
    }
}

struct Store {
    url: Url,
    credentials: Arc<dyn Credentials>,
}

impl Store {
    fn put(&self, secret: Option<&str>) -> Result<(), AuthError> {
        let saved = self.credentials.save(self.url.as_str(), secret);
        saved.map_err(|it| AuthError::CredentialStoreError(it.to_string()))
    }
}

#[async_trait]
impl CredentialStore for Store {
    async fn load(&self) -> Result<Option<StoredCredentials>, AuthError> {
        Ok(self.credentials.load(self.url.as_str()).and_then(|it| serde_json::from_str(&it).ok()))
    }

    async fn save(&self, credentials: StoredCredentials) -> Result<(), AuthError> {
        self.put(Some(&json(&credentials)))
    }

    async fn clear(&self) -> Result<(), AuthError> {
        self.put(None)
    }
}

#[derive(Default)]
pub(crate) struct InMemory(Mutex<BTreeMap<String, Option<String>>>);

impl Credentials for InMemory {
    fn load(&self, url: &str) -> Option<String> {
        lock(&self.0).get(url)?.clone()
    }

    fn save(&self, url: &str, secret: Option<&str>) -> io::Result<()> {
        lock(&self.0).insert(url.into(), secret.map(String::from));
        Ok(())
    }
}

/// Makes the sign-in requests of a server on loopback, with no proxy for those that stay there.
struct Nearby;

impl OAuthHttpClient for Nearby {
    fn execute(
        &self,
        OAuthHttpRequest { request, .. }: OAuthHttpRequest,
    ) -> OAuthHttpClientFuture<'_> {
        Box::pin(async move {
            let mut request = reqwest::Request::try_from(request)?;
            *request.timeout_mut() = Some(REQUEST_TIMEOUT);
            let client =
                remote::client(request.url()).map_err(|_| "no certificates could be loaded")?;
            let mut response = client.execute(request).await?;
            let mut answer = http::Response::new(Vec::new());
            (*answer.status_mut(), *answer.headers_mut()) =
                (response.status(), response.headers().clone());
            while let Some(chunk) = response.chunk().await? {
                answer.body_mut().extend(chunk);
                if answer.body().len() > 1 << 20 {
                    return Err("the answer is too long".into());
                }
            }
            Ok(answer)
        })
    }
}
