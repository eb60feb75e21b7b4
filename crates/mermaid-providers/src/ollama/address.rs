//! The loose addresses that Ollama's own tools accept.

use std::net::Ipv6Addr;

/// The URL that text in the style of `OLLAMA_HOST` means. Without a scheme it is HTTP on port
/// 11434, and an address to listen on everywhere, such as `0.0.0.0`, means this machine.
pub(crate) fn ollama_url(host: &str) -> String {
    let text = host.trim().trim_matches(['"', '\'']).trim_end_matches('/');
    let (scheme, rest, usual_port) = match text.split_once("://") {
        Some((scheme, rest)) => (scheme, rest, ""),
        None if text == super::CLOUD_HOST => ("https", text, ""),
        None => ("http", text, ":11434"),
    };
    let (authority, path) = rest.split_at(rest.find('/').unwrap_or(rest.len()));
    let authority = match authority.parse::<Ipv6Addr>() {
        Ok(address) => format!("[{address}]"),
        Err(_) => authority.into(),
    };
    let (host, port) = match authority.rfind(':') {
        Some(at) if !authority[at..].contains([']', '@']) => authority.split_at(at),
        _ => (authority.as_str(), usual_port),
    };
    let host = match host {
        "" | "0.0.0.0" => "127.0.0.1",
        "[::]" => "[::1]",
        host => host,
    };
    format!("{scheme}://{host}{port}{path}")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_host_may_lack_its_scheme_or_port() {
        for (host, url) in [
            ("", "http://127.0.0.1:11434"),
            ("0.0.0.0", "http://127.0.0.1:11434"),
            (":8000", "http://127.0.0.1:8000"),
            (" \"box\" ", "http://box:11434"),
            ("box:1/ollama/", "http://box:1/ollama"),
            ("http://0.0.0.0:5", "http://127.0.0.1:5"),
            ("https://box.test/", "https://box.test"),
            ("::", "http://[::1]:11434"),
            ("[::1]:7", "http://[::1]:7"),
            ("ollama.com", "https://ollama.com"),
        ] {
            assert_eq!((ollama_url(host).as_str(), ollama_url(url).as_str()), (url, url));
        }
    }
}
