//! The web tools against servers on loopback.

use std::sync::{Arc, Mutex};

use mermaid_core::{
    Access, AnyTool, Fact, ModelInfo, Part, Supervisor, ToolContext, UrlSource, async_trait,
};
use mermaid_testkit::{HttpResponse, HttpServer};
use mermaid_tools::{Options, SearchService, tool, toolbox};
use serde_json::{Value, json};

/// Gives one answer to every question, and keeps the hosts that were asked about.
struct User(bool, Mutex<Vec<String>>);

#[async_trait]
impl Supervisor for User {
    async fn permit(&self, access: Access) -> bool {
        let Access::Fetch { host, vouched: false } = access else { panic!("{access:?}") };
        self.1.lock().unwrap().push(host);
        self.0
    }
}

fn knowing(url: &str, source: Option<UrlSource>) -> ToolContext {
    let mut context = ToolContext::new(".");
    source.inspect(|it| Arc::make_mut(&mut context.ledger).record(Fact::Url(url.into(), *it)));
    context
}

fn searching(service: Option<SearchService>) -> Options {
    let mut options = Options::new(".");
    options.search = service;
    options
}

fn web_search(service: SearchService) -> Arc<dyn AnyTool> {
    tool("web_search", searching(Some(service))).unwrap()
}

fn web_fetch() -> Arc<dyn AnyTool> {
    tool("web_fetch", searching(None)).unwrap()
}

async fn call(
    tool: Arc<dyn AnyTool>,
    args: Value,
    context: &ToolContext,
) -> Result<String, String> {
    let output = tool.call(&args, context).await.map_err(|error| error.message)?;
    Ok(Part::join_text(&output.parts).into())
}

/// Fetches a URL that came from `source`. Gives whether that worked, and the hosts asked about.
async fn visit(url: &str, source: Option<UrlSource>, allows: bool) -> (bool, Vec<String>) {
    let user = Arc::new(User(allows, Mutex::default()));
    let context = ToolContext { supervisor: user.clone(), ..knowing(url, source) };
    let result = call(web_fetch(), json!({"url": url}), &context).await;
    (result.is_ok(), user.1.lock().unwrap().clone())
}

/// The result of fetching `response`, with `URL` for the server's.
async fn fetched(response: HttpResponse) -> Result<String, String> {
    let server = HttpServer::start(move |_| response.clone());
    let args = json!({"url": server.url() + "/a/b"});
    let hide = |text: String| text.replace(&server.url(), "URL");
    call(web_fetch(), args, &ToolContext::new(".")).await.map(hide).map_err(hide)
}

fn body(media_type: &str, bytes: impl Into<Vec<u8>>) -> HttpResponse {
    HttpResponse::chunked(200, media_type, [bytes])
}

fn redirect(to: &str) -> HttpResponse {
    HttpResponse::chunked(302, "text/plain", [""]).with_header("location", to)
}

/// Redirects `/to/PLACE` to PLACE, and has a page everywhere else.
fn site() -> HttpServer {
    HttpServer::start(|request| match request.path.strip_prefix("/to/") {
        Some(place) => redirect(place).with_header("set-cookie", "a=b"),
        None => body("text/plain", "here"),
    })
}

#[test]
fn only_tools_that_can_work_are_offered_and_briefly() {
    let offered = |search, context_window| {
        let tools = toolbox(searching(search)).unwrap().tools;
        let model = ModelInfo::new(context_window);
        let specs = tools.iter().filter(|it| it.suits_model(&model)).map(|it| it.spec());
        specs.filter(|it| it.name.starts_with("web_")).collect::<Vec<_>>()
    };
    let searxng = || Some(SearchService::Searxng { url: String::new() });
    let both = offered(searxng(), 32_000);
    let signatures: Vec<_> = both.iter().map(|it| it.signature()).collect();
    assert_eq!(signatures, ["web_search(query: string)", "web_fetch(url: string)"]);
    assert!(crate::wire_size(&both) <= 430, "{}", crate::wire_size(&both));
    let [alone] = &offered(None, 32_000)[..] else { panic!("not one tool") };
    assert!(alone.description.ends_with("the user must run `mermaid setup search`."));
    assert_eq!([offered(searxng(), 8192), offered(None, 8192)], [[], []]);
}

#[test]
fn only_the_very_url_is_vouched_for() {
    let context = knowing("HTTPS://Docs.test:443/a?b=1#top", Some(UrlSource::User));
    let access = |url| {
        let intent = web_fetch().inspect(&json!({"url": url}), &context);
        intent.map(|it| it.access).map_err(|error| error.message)
    };
    for (url, vouched) in [
        ("https://docs.test/a?b=1#end", true),
        ("https://docs.test/a?b=1&secret", false),
        ("https://docs.test/a", false),
        ("http://docs.test/a?b=1", false),
    ] {
        assert_eq!(access(url), Ok(vec![Access::Fetch { host: "docs.test".into(), vouched }]));
    }
    assert_eq!(
        [access("file:///a"), access("https://me:pw@docs.test/")].map(Result::unwrap_err),
        [
            "`file:///a` is not a URL that starts with http:// or https://.",
            "`https://me:pw@docs.test/` holds a user name or password, which web_fetch never sends."
        ]
    );
}

#[tokio::test]
async fn a_page_becomes_its_main_content_with_absolute_links() {
    let page = r##"<title>Guide</title><style>p{}</style><nav>Home</nav><p>Cookies!</p>
        <main><header><h2>Use<a href="#use"></a></h2><div><ul><li>Deutsch</ul></div></header>
        <script>track()</script><div role=navigation>Up</div>
        <p>See <a href="../c?d" title="tip">this</a> or <a href="javascript:go()">that</a>.
        <img src="e.png" alt="plot"><img src="data:image/png;base64,AAAA"></p>
        <ul><li>one<li>two</ul><pre><code class="language-rust">a &lt; b</code></pre>
        <table><tr><th>k<th>v<tr><td>1<td>2</table></main><footer>Legal</footer>"##;
    assert_eq!(
        fetched(body("text/html", page)).await.unwrap(),
        "# Guide\n\n## Use\n\nSee [this](URL/c?d) or that. ![plot](URL/a/e.png)\n\n- one\n- two\n\n\
         ```rust\na < b\n```\n\n| k | v |\n| - | - |\n| 1 | 2 |"
    );
    let plain = "<base href=/x/><nav>Home</nav><h1>Hi</h1><a href=y>z</a><footer>Legal</footer>";
    assert_eq!(fetched(body("text/html", plain)).await.unwrap(), "# Hi\n\n[z](URL/x/y)");
    assert_eq!(
        fetched(body("text/html", "<title>App</title><script>draw()</script>")).await.unwrap(),
        "[The page has no text. It may need JavaScript.]"
    );
}

#[tokio::test]
async fn a_table_keeps_every_cell_in_its_row_wherever_its_headers_are() {
    let (a_b, c_d) = ("| a | b |\n", "| c | d |");
    let (no_header, rule) = ("|   |   |\n", "| - | - |\n");
    for (rows, expected) in [
        ("<tr><td>a<td>b<tr><td>c<td>d", [no_header, rule, a_b, c_d].concat()),
        ("<tr><th>a<td>b<tr><th>c<td>d", [no_header, rule, a_b, c_d].concat()),
        ("<tr><td>a<th>b<tr><th>c<td>d", [a_b, rule, c_d].concat()),
        ("<thead><tr><th>a<th>b<tr><th>c<th>d", [a_b, rule, c_d].concat()),
        ("<tr><th>a<th>b<tr><td><td>d", [a_b, rule, "|   | d |"].concat()),
        ("<tr><td><h1>Page</h1><td>Text", "Page\n\nText".into()),
    ] {
        let page = body("text/html", format!("<table>{rows}</table>"));
        assert_eq!(fetched(page).await.unwrap(), expected, "{rows}");
    }
}

#[tokio::test]
async fn text_is_decoded_as_its_header_or_meta_tag_says() {
    let gbk = |start: &str| [start.as_bytes(), b"\xd6\xd0\xce\xc4"].concat();
    for (media_type, bytes) in [
        ("text/plain; charset=GBK", gbk("")),
        ("text/html; charset=\"gb2312\"", gbk("<meta charset=utf-8>")),
        ("text/html", gbk("<script></script><meta charset=gbk>")),
        ("text/html", gbk("<meta http-equiv=Content-Type content='text/html; charset=gbk'>")),
        ("application/xhtml+xml", "<p>中文".into()),
        ("application/octet-stream", "中文".into()),
    ] {
        assert_eq!(fetched(body(media_type, bytes)).await.unwrap(), "中文", "{media_type}");
    }
    let json = r#"{"a": "<b>"}"#;
    assert_eq!(fetched(body("application/json", json)).await.unwrap(), json);
}

#[tokio::test]
async fn a_body_with_no_end_is_cut_or_refused() {
    let endless = |media_type, byte| body(media_type, vec![byte; 5_100_000]).then_hang();
    let text = fetched(endless("text/plain", b'a')).await.unwrap();
    assert_eq!(&text[4_999_999..], "a\n[This is only the start: it is over 5.0 MB.]");
    assert_eq!(
        fetched(endless("application/zip", 0)).await.unwrap_err(),
        "Cannot fetch URL/a/b: it is binary (application/zip), not text. To download it, use \
         execute_command with curl."
    );
    let broken = fetched(body("text/plain", "half").then_drop()).await.unwrap();
    assert!(broken.starts_with("half\n[This is only the start: "), "{broken}");
}

#[tokio::test]
async fn html_that_would_cost_too_much_is_refused() {
    let formatting: String = (0..200).map(|id| format!("<b id={id}>")).collect();
    for page in [
        "<div>".repeat(900_000),
        format!("<p>{formatting}{}", "<p>x".repeat(900_000)),
        format!("<table><tr>{}{}", "<th>".repeat(6000), "<tr><td>".repeat(6000)),
    ] {
        assert_eq!(
            fetched(body("text/html", page)).await.unwrap_err(),
            "Cannot fetch URL/a/b: its HTML is too deeply nested or too complex to convert."
        );
    }
    let captions = "<table><thead></thead><caption>a".repeat(60);
    assert_eq!(fetched(body("text/html", captions)).await.unwrap(), "a");
    for tags in ["<div><b>", "<ul><li>", "<blockquote><span>"] {
        let deep = fetched(body("text/html", tags.repeat(126) + "end")).await.unwrap();
        assert!(deep.contains("end"), "{deep}");
    }
}

#[tokio::test]
async fn a_failure_says_what_the_server_said() {
    assert_eq!(
        fetched(HttpResponse::chunked(404, "text/html", ["<p>No such crate"])).await.unwrap_err(),
        "Cannot fetch URL/a/b: the server answered 404 Not Found, saying \"No such crate\"."
    );
    assert_eq!(
        fetched(redirect("b")).await.unwrap_err(),
        "Cannot fetch URL/a/b: it redirects more than 10 times."
    );
    assert_eq!(
        fetched(redirect("file:///a")).await.unwrap_err(),
        "Cannot fetch URL/a/b: the address that it redirects to is not a URL that starts with \
         http:// or https://."
    );
}

#[tokio::test]
async fn an_interrupt_ends_a_download() {
    let context = ToolContext::new(".");
    let cancel = context.cancel.clone();
    let server = HttpServer::start(move |_| {
        cancel.cancel();
        body("text/plain", "a").then_hang()
    });
    let result = call(web_fetch(), json!({"url": server.url()}), &context).await;
    assert_eq!(result, Err(format!("Cannot fetch {}/: interrupted.", server.url())));
}

#[tokio::test]
async fn a_search_result_reaches_a_private_address_only_with_leave() {
    let (site, search) = (site(), Some(UrlSource::Search));
    let by_name = site.url().replace("127.0.0.1", "localhost");
    assert_eq!(visit(&by_name, search, false).await, (false, vec!["localhost".into()]));
    assert_eq!(visit(&site.url(), search, false).await, (false, vec!["127.0.0.1".into()]));
    assert_eq!(site.requests().len(), 0);
    assert_eq!(
        visit(&(site.url() + "/to//a"), search, true).await,
        (true, vec!["127.0.0.1".into()])
    );
}

#[tokio::test]
async fn a_redirect_to_another_server_needs_leave() {
    let (site, other, user) = (site(), site(), Some(UrlSource::User));
    let to = |place: &str| format!("{}/to/{place}", site.url());
    let by_name = other.url().replace("127.0.0.1", "localhost");
    assert_eq!(visit(&to("/a"), user, false).await, (true, vec![]));
    assert_eq!(visit(&to(&by_name), None, false).await, (false, vec!["localhost".into()]));
    assert_eq!(visit(&to(&other.url()), user, false).await, (false, vec!["127.0.0.1".into()]));
    assert_eq!(other.requests().len(), 0);
    assert_eq!(visit(&to(&other.url()), user, true).await, (true, vec!["127.0.0.1".into()]));

    for request in [site.requests(), other.requests()].concat() {
        let mut names: Vec<_> = request.headers.iter().map(|(name, _)| name).collect();
        names.sort();
        assert_eq!(names, ["accept", "host", "user-agent"]);
    }
}

#[tokio::test]
async fn search_results_are_short_and_vouched_for() {
    let mut results = vec![
        json!({"url": "https://a.test/x#y", "title": "A\n b", "content": "c".repeat(9000)}),
        json!({"url": "magnet:?xt=1", "title": "No page"}),
    ];
    results.extend(vec![json!({"url": "https://b.test", "title": "B", "content": null}); 20]);
    let server = HttpServer::start(move |_| HttpResponse::json(200, json!({"results": results})));
    for service in [
        SearchService::Searxng { url: server.url() + "/sub/" },
        SearchService::OllamaCloud { key: "k".into(), url: server.url() },
    ] {
        let (tool, args) = (web_search(service), json!({"query": "a&b #c"}));
        let output = tool.call(&args, &ToolContext::new(".")).await.unwrap();
        let rest = "\n\nB\nhttps://b.test/".repeat(7);
        let text = format!("A b\nhttps://a.test/x\n{}…{rest}", "c".repeat(299));
        assert_eq!(output.parts, [Part::Text(text)]);
        let found = |url: &str| Fact::Url(url.into(), UrlSource::Search);
        assert_eq!(output.facts[..2], ["https://a.test/x", "https://b.test/"].map(found));
    }
    let [searxng, ollama] = &server.requests()[..] else { panic!("not two requests") };
    assert_eq!(searxng.path, "/sub/search?q=a%26b+%23c&format=json");
    assert_eq!(
        (&*ollama.path, ollama.header("authorization"), ollama.json()),
        ("/api/web_search", Some("Bearer k"), json!({"query": "a&b #c", "max_results": 8}))
    );
}

#[tokio::test]
async fn a_failed_search_names_the_fix() {
    let searxng: fn(_) -> _ = |url| SearchService::Searxng { url };
    let ollama: fn(_) -> _ = |url| SearchService::OllamaCloud { key: "k".into(), url };
    let down = json!({"results": [], "unresponsive_engines": [["brave", "timeout"]]});
    for (service, status, reply, expected) in [
        (ollama, 200, json!({"results": null}), Ok("[No results. Try other words.]")),
        (
            ollama,
            401,
            json!({}),
            Err(
                "Ollama Cloud: it answered 401 Unauthorized. The key was refused: the user must set OLLAMA_API_KEY to a valid one",
            ),
        ),
        (
            searxng,
            403,
            json!({}),
            Err(
                "SearXNG: it answered 403 Forbidden. Its JSON format is off: the user must add `json` to `search.formats` in its settings.yml",
            ),
        ),
        (
            searxng,
            200,
            down,
            Err("SearXNG: nothing was found, and engines failed (brave: timeout). Try again later"),
        ),
        (
            searxng,
            200,
            json!({}),
            Err(
                "SearXNG: its answer is not a list of results. The user should check its URL in the settings",
            ),
        ),
    ] {
        let server = HttpServer::start(move |_| HttpResponse::json(status, reply.clone()));
        let tool = web_search(service(server.url()));
        assert_eq!(
            call(tool, json!({"query": "q"}), &ToolContext::new(".")).await,
            expected.map(String::from).map_err(|cause| format!("Cannot search with {cause}."))
        );
    }
}
