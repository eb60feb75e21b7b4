//! Requests to one endpoint.

use std::sync::OnceLock;
use std::time::Duration;

use futures_util::{StreamExt, TryStreamExt};
use mermaid_core::text::root_cause;
use mermaid_core::{ErrorKind, ProviderError};
use reqwest::header::{CONTENT_TYPE, HeaderMap, HeaderName, HeaderValue};
use reqwest::redirect::Policy;
use reqwest::{Client, Method, RequestBuilder, Response, Url};
use serde_json::Value;
use tokio::time::timeout;

use crate::fault::{Fault, Report};
use crate::framing::{self, Body};
use crate::{Endpoint, FactCache, ListedModel, http};

/// How long a server gets to list its models.
pub(crate) const LIST_DEADLINE: Duration = Duration::from_secs(5);

/// An [`Endpoint`] that has been checked, with its connections.
pub(crate) struct Api {
    pub endpoint: Endpoint,
    pub base: Url,
    headers: HeaderMap,
    client: OnceLock<Result<Client, ProviderError>>,
}

impl Api {
    pub(crate) fn new(endpoint: &Endpoint) -> Result<Self, ProviderError> {
        let mut base =
            http::parse_url(&format!("the address of {}", endpoint.name), &endpoint.base_url)?;
        let protocol = endpoint.compat.protocol();
        if let Some(version) = protocol.version().filter(|_| !ends_in_version(&base)) {
            base.set_path(&format!("{}/{version}", base.path().trim_end_matches('/')));
        }
        let mut all: Vec<(&str, String)> = protocol.headers(endpoint.key());
        all.extend(endpoint.headers.iter().map(|(name, value)| (name.as_str(), value.clone())));
        let mut headers = HeaderMap::new();
        for (name, value) in all {
            let (Ok(name), Ok(mut value)) =
                (name.parse::<HeaderName>(), value.parse::<HeaderValue>())
            else {
                let message = format!(
                    "the key or a header of {} cannot be sent: look for stray characters in it",
                    endpoint.name
                );
                return Err(ProviderError::new(ErrorKind::Config, message));
            };
            value.set_sensitive(true);
            headers.insert(name, value);
        }
        Ok(Self { endpoint: endpoint.clone(), base, headers, client: OnceLock::new() })
    }

    pub(crate) async fn models(&self) -> Result<Vec<ListedModel>, ProviderError> {
        let list = within(LIST_DEADLINE, self.endpoint.compat.protocol().list(self));
        list.await.map_err(|fault| fault.explain(self).error)
    }

    /// What this server said of `model` in an earlier run.
    pub(crate) fn recall(&self, model: &str) -> Option<Value> {
        let (cache, key) = self.cache(model)?;
        serde_json::from_str(&cache.get(&key)?).ok().filter(Value::is_object)
    }

    pub(crate) fn remember(&self, model: &str, facts: &Value) {
        if let Some((cache, key)) = self.cache(model) {
            cache.put(&key, &facts.to_string());
        }
    }

    /// A local server is quick to ask, and its models change under the same name.
    fn cache(&self, model: &str) -> Option<(&dyn FactCache, String)> {
        let cache = self.endpoint.facts.as_deref().filter(|_| self.endpoint.is_hosted())?;
        let protocol = self.endpoint.compat.name();
        Some((cache, format!("{protocol} {} {model}", http::shown(&self.base))))
    }

    /// The address of `path` under the base URL.
    pub(crate) fn url(&self, path: &str) -> Url {
        self.url_without("", path)
    }

    /// The address of `path` under the base URL less any `suffix`, such as `/v1`.
    pub(crate) fn url_without(&self, suffix: &str, path: &str) -> Url {
        let base = self.base.path().trim_end_matches('/');
        let mut url = self.base.clone();
        url.set_path(&[base.strip_suffix(suffix).unwrap_or(base), path].concat());
        url
    }

    pub(crate) fn request(&self, method: Method, url: Url) -> Result<RequestBuilder, Fault> {
        // A redirect would take the key and the conversation somewhere that the user did not name.
        let client = self.client.get_or_init(|| http::client(&self.base, Policy::none()));
        let client = client.as_ref().map_err(Clone::clone)?;
        Ok(client.request(method, url).headers(self.headers.clone()))
    }

    pub(crate) async fn get(&self, url: Url) -> Result<Value, Fault> {
        json(send(self.request(Method::GET, url)?).await?).await
    }

    pub(crate) async fn post(
        &self,
        url: Url,
        json: impl Into<reqwest::Body>,
    ) -> Result<Body, Fault> {
        let request = self.request(Method::POST, url)?;
        send(request.header(CONTENT_TYPE, "application/json").body(json)).await
    }
}

/// The body of a successful response.
pub(crate) async fn send(request: RequestBuilder) -> Result<Body, Fault> {
    let response = request.send().await.map_err(|error| {
        let cause = root_cause(&error);
        if error.is_connect() { Fault::Unreachable(cause) } else { Fault::Broken(cause) }
    })?;
    if response.status().is_success() {
        return Ok(body(response));
    }
    let (status, headers) = (response.status(), response.headers().clone());
    // The status says enough if the rest is endless or never comes.
    let text = within(Duration::from_secs(5), framing::whole(body(response), 1 << 20)).await;
    Err(Report::of_response(status, &headers, &text.unwrap_or_default()).into())
}

pub(crate) async fn json(body: Body) -> Result<Value, Fault> {
    framing::parse(&framing::whole(body, framing::MAX_LINE).await?)
}

/// Gives up on `work` after `limit`. This is for questions about a server, never for a reply.
pub(crate) async fn within<T>(
    limit: Duration,
    work: impl Future<Output = Result<T, Fault>>,
) -> Result<T, Fault> {
    timeout(limit, work).await.unwrap_or(Err(Fault::Silent))
}

fn ends_in_version(url: &Url) -> bool {
    let last = url.path().trim_end_matches('/').rsplit('/').next().unwrap_or_default();
    matches!(last.as_bytes(), [b'v', b'0'..=b'9', ..])
}

fn body(response: Response) -> Body {
    response.bytes_stream().map_err(|error| Fault::Broken(root_cause(&error))).boxed()
}
