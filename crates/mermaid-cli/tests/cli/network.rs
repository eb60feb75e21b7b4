//! Proxies and private certificates, for the web tools and MCP. The providers' tests have their own.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::sync::Arc;

use mermaid_testkit::{Answer, HttpResponse, HttpServer, Run};
use serde_json::json;
use tokio_rustls::rustls::crypto::aws_lc_rs;
use tokio_rustls::rustls::{ServerConfig, ServerConnection, StreamOwned};

use crate::files::{GO, assert_says, results_of};
use crate::home;

/// The URL of a server that answers 418 to everything, and the certificate that it made itself.
fn private_server() -> (String, String) {
    let made = rcgen::generate_simple_self_signed(["127.0.0.1".into()]).unwrap();
    let key = made.signing_key.serialize_der().try_into().unwrap();
    let config = ServerConfig::builder_with_provider(aws_lc_rs::default_provider().into());
    let config = config.with_safe_default_protocol_versions().unwrap().with_no_client_auth();
    let config = Arc::new(config.with_single_cert(vec![made.cert.der().clone()], key).unwrap());
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("https://{}", listener.local_addr().unwrap());
    std::thread::spawn(move || {
        for client in listener.incoming().flatten() {
            let mut tls = StreamOwned::new(ServerConnection::new(config.clone()).unwrap(), client);
            BufReader::new(&mut tls).lines().map_while(Result::ok).find(String::is_empty);
            tls.write_all(b"HTTP/1.1 418 Teapot\r\nconnection: close\r\ncontent-length: 0\r\n\r\n")
                .ok();
            std::io::copy(&mut tls, &mut std::io::sink()).ok();
        }
    });
    (url, made.cert.pem())
}

#[test]
fn a_private_certificate_is_trusted_once_named_and_until_then_the_error_says_how() {
    let ((url, ours), (_, another), home) = (private_server(), private_server(), home());
    for (trusted, said) in [(another, "SSL_CERT_FILE"), (ours, "418")] {
        let file = home.write("trusted.pem", trusted);
        let fetch = Answer::call("web_fetch", json!({"url": url}));
        let fetched = results_of(home.command(GO).env("SSL_CERT_FILE", &file), &home, [fetch]);
        assert_says(&fetched[0], said);
        let added = Run::of(home.command(["add", "s", "--url", &url]).env("SSL_CERT_FILE", &file));
        assert_says(&added.stderr, said);
    }
}

#[test]
fn pages_and_mcp_servers_are_reached_through_the_proxy_unless_loopback_or_exempt() {
    let [proxy, near] = [(); 2].map(|()| HttpServer::start(|_| HttpResponse::not_found()));
    // A label this long cannot be looked up, so going direct fails without leaving the machine.
    let [far, exempt] = ["a", "b"].map(|it| format!("{}.test", it.repeat(64)));
    let home = home();
    let binary = |args: &[&str]| {
        let mut command = home.command(args);
        command.env("HTTP_PROXY", proxy.url()).env("NO_PROXY", &exempt);
        command
    };
    for url in [format!("http://{far}"), format!("http://{exempt}"), near.url()] {
        let fetch = Answer::call("web_fetch", json!({"url": format!("{url}/page")}));
        results_of(&mut binary(&GO), &home, [fetch]);
        Run::of(&mut binary(&["add", "s", "--url", &format!("{url}/mcp")])).exited(1);
    }
    let paths = |server: &HttpServer| {
        let mut paths: Vec<_> = server.requests().into_iter().map(|it| it.path).collect();
        paths.dedup();
        paths
    };
    assert_eq!(paths(&proxy), [format!("http://{far}/page"), format!("http://{far}/mcp")]);
    assert_eq!(paths(&near), ["/page", "/mcp"]);
}
