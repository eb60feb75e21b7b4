//! The web tools, as a model meets them.

mod setup_search;

use mermaid_testkit::{Answer, HttpResponse, HttpServer, ModelServer, Run};
use serde_json::json;

use crate::files::documents::{GIF, pdf, words};
use crate::files::{GO, results, results_of};
use crate::{home, scripted};

fn fetch(url: &str) -> Answer {
    Answer::call("web_fetch", json!({"url": url}))
}

fn search() -> Answer {
    Answer::call("web_search", json!({"query": "mermaids"}))
}

fn site() -> HttpServer {
    HttpServer::start(|request| {
        let body = |kind, bytes: &[u8]| HttpResponse::chunked(200, kind, [bytes]);
        match request.path.as_str() {
            "/paper" => body("application/octet-stream", pdf(&[words("Abstract")]).as_bytes()),
            "/dot" => body("image/jpeg", GIF),
            "/old" => HttpResponse::chunked(301, "text/html", [""]).with_header("location", "/"),
            _ => body("text/html", b"<h1>Hello</h1>"),
        }
    })
}

/// A search service that finds `url`.
fn finding(url: &str) -> HttpServer {
    let reply = json!({"results": [{"url": url, "title": "Hello", "content": "A greeting"}]});
    HttpServer::start(move |_| HttpResponse::json(200, reply.clone()))
}

#[test]
fn pages_pdfs_and_images_are_fetched_with_no_key() {
    let site = site();
    let url = site.url();
    assert_eq!(
        results(&home(), ["old", "paper", "dot"].map(|path| fetch(&format!("{url}/{path}")))),
        [
            &format!("[Redirected to {url}/]\n\n# Hello"),
            "[Page 1]\nAbstract\n\n[Pages 1-1 of 1.]",
            "[It is an image of 35 B.]\n\n[An image is left out, because this model cannot see images.]",
        ]
    );
}

#[test]
fn only_a_url_that_the_user_wrote_is_fetched_unasked() {
    let site = site();
    let url = site.url() + "/guide";
    let steps = [fetch(&url), fetch(&format!("{url}?secret")), Answer::text("ok")];
    let (home, server) = scripted(steps);
    let run = home.run(["run", &format!("Sum up {url}.")]).exited(4);
    assert!(run.stderr.contains("web_fetch(127.0.0.1)"), "{}", run.stderr);
    assert_eq!(server.tool_results()[0], "# Hello");
    assert_eq!(site.requests().iter().map(|it| &it.path).collect::<Vec<_>>(), ["/guide"]);
}

#[test]
fn a_search_result_on_this_machine_needs_approval() {
    let site = site();
    let (url, home) = (site.url() + "/", home());
    let searxng = finding(&url);
    let run = |args: &[&str], code| {
        let server = ModelServer::start([search(), fetch(&url), Answer::text("ok")]);
        home.use_server(&server, &format!("[web]\nsearxng_url = \"{}\"", searxng.url()));
        home.run(args).exited(code);
        server.tool_results()
    };
    let found = format!("Hello\n{url}\nA greeting");
    let refusal = format!(
        "Cannot fetch {url}: it leads to a private address, and 127.0.0.1 was not allowed."
    );
    assert_eq!(run(&["run", "go"], 4), [found.clone(), refusal]);
    assert_eq!(site.requests().len(), 0);
    assert_eq!(run(&["run", "--allow", "web_fetch(127.0.0.1)", "go"], 0), [&found, "# Hello"]);
}

#[test]
fn a_public_search_result_is_fetched_unasked() {
    // An address that is kept for examples. The proxy answers in its place.
    let (url, proxy, home) = ("http://192.0.2.1/", site(), home());
    let searxng = finding(url);
    let server = ModelServer::start([search(), fetch(url), Answer::text("ok")]);
    home.use_server(&server, &format!("[web]\nsearxng_url = \"{}\"", searxng.url()));
    Run::of(home.command(["run", "go"]).env("HTTP_PROXY", proxy.url())).succeeded();
    assert_eq!(server.tool_results()[1], "# Hello");
}

#[test]
fn the_proxy_is_used_for_all_but_loopback() {
    let (proxy, site, home) = (site(), site(), home());
    let mut command = home.command(GO);
    command.env("HTTP_PROXY", proxy.url());
    let steps = [fetch("http://docs.test/a"), fetch(&site.url())];
    assert_eq!(results_of(&mut command, &home, steps), ["# Hello"; 2]);
    let paths: Vec<_> = proxy.requests().into_iter().map(|it| it.path).collect();
    assert_eq!(paths, ["http://docs.test/a"]);
}
