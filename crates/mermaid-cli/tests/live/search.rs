//! `web_search` against a real searx, whose one engine is a stand-in.

use std::net::{TcpListener, TcpStream};
use std::process::{Child, Stdio};

use mermaid_testkit::{Answer, HttpResponse, HttpServer, ModelServer, wait_until};
use serde_json::json;

use crate::home;

struct Searx(Child);

impl Drop for Searx {
    fn drop(&mut self) {
        self.0.kill().and_then(|()| self.0.wait()).unwrap();
    }
}

#[test]
fn searx_tells_results_from_none_and_from_a_failed_engine() {
    let engine = HttpServer::start(|request| match request.path.as_str() {
        "/sea+%26+%E6%B5%B7" => HttpResponse::json(
            200,
            json!([{"link": "https://sea.test/a", "name": "The sea", "text": "It is wet."}]),
        ),
        "/nothing" => HttpResponse::json(200, json!([])),
        _ => HttpResponse::json(500, json!({})),
    });
    let (home, address) = (home(), TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap());
    let settings = json!({
        // Debian's build has no defaults to fall back on.
        "general": {"debug": false, "instance_name": "test"},
        "search": {"safe_search": 0, "autocomplete": "", "default_lang": "en", "ban_time_on_fail": 5, "max_ban_time_on_fail": 5},
        "server": {
            "secret_key": "test", "bind_address": "127.0.0.1", "port": address.port(),
            "base_url": false, "image_proxy": false, "http_protocol_version": "1.0",
        },
        "ui": {
            "static_path": "/usr/share/python3-searx/static",
            "templates_path": "/usr/share/python3-searx/templates",
            "default_theme": "simple", "default_locale": "",
        },
        "outgoing": {"request_timeout": 20.0},
        "locales": {"en": "English"},
        "doi_resolvers": {"none": ""}, "default_doi_resolver": "none",
        "engines": [{
            "name": "own", "shortcut": "own", "engine": "json_engine", "categories": "general",
            "search_url": engine.url() + "/{query}", "enable_http": true,
            "url_query": "link", "title_query": "name", "content_query": "text",
        }],
    });
    let mut serve = home.program("searx-run");
    serve.env("SEARX_SETTINGS_PATH", home.write("../searx.yml", settings.to_string()));
    let _searx = Searx(serve.stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap());
    wait_until("searx listens", || TcpStream::connect(address).is_ok());

    let search = |query| Answer::call("web_search", json!({"query": query}));
    let model = ModelServer::start(["sea & 海", "nothing", "broken"].map(search));
    model.push([Answer::text("ok")]);
    home.use_server(&model, &format!("[web]\nsearxng_url = \"http://{address}\""));
    home.run(["run", "go"]).succeeded();
    assert_eq!(
        model.tool_results(),
        [
            "The sea\nhttps://sea.test/a\nIt is wet.",
            "[No results. Try other words.]",
            "Cannot search with SearXNG: nothing was found, and engines failed (own: HTTP error). \
             Try again later.",
        ]
    );
}
