//! One request: no redirect is followed, and nothing is kept for the next.

use std::net::SocketAddr;
use std::time::Duration;

use mermaid_core::text::{one_line, root_cause};
use reqwest::redirect::Policy;
use reqwest::{Client, Response};
use url::Url;

use super::address;

/// For a request and its whole body.
const PATIENCE: Duration = Duration::from_secs(30);

/// A client for `url` alone. Loopback is reached directly; anything else goes by the proxy settings
/// and the system's certificates. If it connects by itself and has `pinned` addresses, it uses
/// those and does not look the name up again.
pub(super) fn client(url: &Url, pinned: Option<&[SocketAddr]>) -> Result<Client, String> {
    let mut builder = Client::builder()
        .user_agent(concat!("mermaid/", env!("CARGO_PKG_VERSION")))
        .redirect(Policy::none())
        .timeout(PATIENCE);
    if let Some(addresses) = pinned {
        builder = builder.resolve_to_addrs(address::host(url), addresses);
    }
    if address::is_loopback(url) {
        builder = builder.no_proxy();
    }
    if url.scheme() == "http" && address::is_loopback(url) {
        // Loading the system's certificates fails where there are none.
        builder = builder.tls_certs_only([]);
    }
    builder.build().map_err(|error| {
        let fix = "Install the system's CA certificates, or set SSL_CERT_FILE";
        format!("HTTPS cannot be set up ({}). {fix}", one_line(&root_cause(&error), 300))
    })
}

/// Adds the next piece of the body to `bytes`, and says whether there was one.
pub(super) async fn read_more(
    response: &mut Response,
    bytes: &mut Vec<u8>,
) -> Result<bool, String> {
    let chunk = response.chunk().await.map_err(explain)?;
    Ok(chunk.map(|chunk| bytes.extend_from_slice(&chunk)).is_some())
}

/// What went wrong, without the URL, which may hold a password.
pub(super) fn explain(error: reqwest::Error) -> String {
    if error.is_timeout() {
        return format!("it took over {} seconds", PATIENCE.as_secs());
    }
    match one_line(&root_cause(&error.without_url()), 300) {
        cause if cause.contains("certificate") => format!(
            "{cause}. If the user trusts this certificate, they can add its CA to the system's \
             store or to SSL_CERT_FILE"
        ),
        cause => cause,
    }
}

#[cfg(test)]
mod tests {
    use mermaid_testkit::{HttpResponse, HttpServer};

    use super::*;

    #[tokio::test]
    async fn a_pinned_name_is_not_looked_up_again() {
        let server = HttpServer::start(|_| HttpResponse::not_found());
        let url = Url::parse(&server.url().replace("127.0.0.1", "localhost")).unwrap();
        let get = async |pinned: &[SocketAddr]| {
            client(&url, Some(pinned)).unwrap().get(url.clone()).send().await.is_ok()
        };
        assert_eq!([get(&[]).await, get(&[([127, 0, 0, 1], 0).into()]).await], [false, true]);
    }
}
