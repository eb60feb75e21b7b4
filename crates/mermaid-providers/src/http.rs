//! HTTP clients and addresses.

use std::net::IpAddr;
use std::thread;
use std::time::Duration;

use mermaid_core::text::root_cause;
use mermaid_core::{ErrorKind, ProviderError};
use reqwest::redirect::Policy;
use reqwest::{Client, Url};

/// A client for downloads from `url`, which follows redirects. Loopback is reached directly;
/// anything else goes by the proxy settings and the system's certificates.
///
/// This is for Mermaid's own crates: its type changes with reqwest's version.
#[doc(hidden)]
pub fn http_client(url: &str) -> Result<Client, ProviderError> {
    client(&parse_url("the download's address", url)?, Policy::default())
}

/// There is no read timeout: a local model may take many minutes over its first token.
pub(crate) fn client(url: &Url, redirects: Policy) -> Result<Client, ProviderError> {
    let builder = Client::builder()
        .user_agent(concat!("mermaid/", env!("CARGO_PKG_VERSION")))
        .redirect(redirects)
        // Expiry would run a timer while idle. TCP keep-alive finds dead connections instead.
        .pool_idle_timeout(None);
    let builder = match (is_loopback(url), url.scheme()) {
        // Loading the system's certificates takes milliseconds, and fails where there are none.
        (true, "http") => builder.no_proxy().tls_certs_only([]),
        (true, _) => builder.no_proxy(),
        (false, _) => builder.connect_timeout(Duration::from_secs(15)),
    };
    builder.build().map_err(|error| {
        let cause = root_cause(&error);
        let fix = "install the system's CA certificates, or set SSL_CERT_FILE";
        ProviderError::new(ErrorKind::Config, format!("cannot set up HTTPS ({cause}): {fix}"))
    })
}

/// Seeds the random numbers of TLS, which takes tens of milliseconds, while the caller goes on.
pub(crate) fn warm_up(url: &Url) {
    if url.scheme() == "https" {
        // If there is no thread to be had, the first handshake does it.
        thread::Builder::new().spawn(|| aws_lc_rs::rand::fill(&mut [0])).ok();
    }
}

/// The error names `what` and not the text, which may hold a password.
pub(crate) fn parse_url(what: &str, text: &str) -> Result<Url, ProviderError> {
    let url = Url::parse(text).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
    url.ok_or_else(|| {
        let message = format!("{what} is not a URL: write it like http://localhost:8000/v1");
        ProviderError::new(ErrorKind::Config, message)
    })
}

pub(crate) fn is_loopback(url: &Url) -> bool {
    let host = url.host_str().unwrap_or_default();
    let address = host.trim_matches(['[', ']']).parse().map(|it: IpAddr| it.to_canonical());
    host == "localhost" || address.is_ok_and(|it| it.is_loopback() || it.is_unspecified())
}

/// `url` without the parts that may be secret.
pub(crate) fn shown(url: &Url) -> String {
    url.origin().ascii_serialization() + url.path().trim_end_matches('/')
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_this_machine_is_loopback() {
        let check = |host| is_loopback(&Url::parse(&format!("http://{host}:1")).unwrap());
        assert!(["LOCALHOST", "127.8.0.1", "[::1]", "[::ffff:127.0.0.1]"].into_iter().all(check));
        assert!(!["localhost.test", "127.0.0.1.test", "192.0.2.1"].into_iter().any(check));
    }
}
