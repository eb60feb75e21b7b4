//! A server that is an address.

use std::collections::{BTreeMap, HashMap};
use std::net::IpAddr;
use std::sync::Arc;
use std::time::Duration;

use reqwest::header::{HeaderName, HeaderValue};
use reqwest::redirect::Policy;
use reqwest::{Client, Url};
use rmcp::transport::common::client_side_sse::ExponentialBackoff;
use rmcp::transport::streamable_http_client::StreamableHttpClientTransportConfig as Config;

use crate::error::Fault;

/// As for a line from a program.
const LARGEST_MESSAGE: usize = 16 << 20;

pub(crate) fn parse(url: &str) -> Result<Url, Fault> {
    let url = Url::parse(url).ok().filter(|it| ["http", "https"].contains(&it.scheme()));
    url.ok_or_else(|| Fault::Other("has a bad url: write it like https://example.com/mcp".into()))
}

pub(crate) fn config(url: &Url, headers: &BTreeMap<String, String>) -> Result<Config, Fault> {
    let mut checked = HashMap::new();
    for (name, value) in headers {
        let (Ok(key), Ok(mut value)) = (HeaderName::try_from(name), HeaderValue::try_from(value))
        else {
            return Err(Fault::Other(format!(
                "has a header, {name:?}, with a character that HTTP forbids"
            )));
        };
        value.set_sensitive(true);
        checked.insert(key, value);
    }
    let mut config = Config::with_uri(url.as_str()).custom_headers(checked);
    // A broken stream is resumed a few times, and not for ever.
    let mut retries = ExponentialBackoff::default();
    retries.max_times = Some(3);
    config.retry_config = Arc::new(retries);
    config.max_sse_event_size = LARGEST_MESSAGE;
    config.max_json_response_size = LARGEST_MESSAGE;
    Ok(config)
}

/// Loopback is reached directly, and loads no certificates unless it must.
pub(crate) fn client(url: &Url) -> Result<Client, Fault> {
    // Headers and tokens are for this origin alone.
    let origin = url.origin();
    let redirects = Policy::custom(move |next| {
        let stays = next.url().origin() == origin && next.previous().len() < 5;
        if stays { next.follow() } else { next.stop() }
    });
    let mut builder =
        Client::builder().redirect(redirects).connect_timeout(Duration::from_secs(15));
    if is_loopback(url) {
        builder = builder.no_proxy();
        if url.scheme() == "http" {
            builder = builder.tls_certs_only([]);
        }
    }
    let agent = concat!("mermaid/", env!("CARGO_PKG_VERSION"));
    // Expiring connections would run a timer while idle.
    builder.user_agent(agent).pool_idle_timeout(None).build().map_err(|it| Fault::unreachable(&it))
}

pub(crate) fn is_loopback(url: &Url) -> bool {
    match url.host_str().unwrap_or_default().trim_matches(['[', ']']) {
        "localhost" | "0.0.0.0" => true,
        host => host.parse::<IpAddr>().is_ok_and(|it| it.to_canonical().is_loopback()),
    }
}
