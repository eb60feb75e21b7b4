//! An MCP server that misbehaves on request, over HTTP or as a program.

mod answers;
mod oauth;
#[cfg(unix)]
mod relay;

use std::sync::{Arc, Mutex, MutexGuard};

use serde_json::{Value, json};

#[cfg(unix)]
pub use self::relay::Launch;
use crate::{HttpRequest, HttpResponse, HttpServer};

/// An MCP server inside the test's own process. It keeps every message that it gets.
///
/// | Tool | Does |
/// | --- | --- |
/// | `echo` (read-only), and any added one | Answers with its name and arguments: `echo {"text":"hi"}` |
/// | `reply` | Answers with its arguments as the whole result |
/// | `noisy` | Prints on stdout, floods stderr, makes requests of its own and reports progress; then as `echo` |
/// | `grow` | Adds the tool `grown`, and says that the list has changed |
/// | `flood`, if it is added | Answers with over 5 MB of text |
/// | `hang`, `freeze` | Never answers; `freeze` answers nothing after that either |
/// | `die` | Prints its `text` argument on stderr, and exits with status 3 |
///
/// It has one prompt, `greet name [mood]`, and one resource, `note://a`. Tools come 50 to a page.
pub struct McpServer {
    state: Shared,
    http: HttpServer,
    #[cfg(unix)]
    relay: relay::Relay,
}

/// How an [`McpServer`] behaves. [`McpServer::change`] alters it at any time.
#[derive(Default)]
pub struct McpBehaviour {
    /// What it lists.
    pub tools: Vec<Value>,
    /// It speaks only the stateless revision. Otherwise it wants the handshake, and ignores `server/discover`.
    pub is_stateless: bool,
    /// A program does not begin to read while this is set.
    pub is_slow_to_start: bool,
    /// Over HTTP, it wants a token from its own OAuth server, which approves everyone.
    pub wants_sign_in: bool,
    /// The one token that it takes. Clear it, and the client must refresh.
    pub access_token: Option<String>,
    /// The one token that it renews. Clear it too, and the user must sign in again.
    pub refresh_token: Option<String>,
}

#[derive(Default)]
struct State {
    behaviour: McpBehaviour,
    received: Vec<Value>,
    /// The id of the stateless revision's request for changes.
    subscription: Option<Value>,
    tokens_issued: usize,
    #[cfg(unix)]
    launches: Vec<Launch>,
}

#[derive(Clone, Default)]
struct Shared(Arc<Mutex<State>>);

impl Shared {
    fn lock(&self) -> MutexGuard<'_, State> {
        self.0.lock().expect("not poisoned")
    }
}

/// One thing that the server does about a message.
#[cfg_attr(not(unix), expect(dead_code, reason = "only a program prints"))]
enum Act {
    Send(Value),
    Print(String),
    Complain(String),
    Hang,
    Freeze,
    Exit,
}

impl McpServer {
    /// A well-behaved server with the tools above.
    pub fn start() -> Self {
        let state = Shared::default();
        let mut tools = ["echo", "reply", "noisy", "grow", "hang", "freeze", "die"].map(Self::tool);
        tools[0]["annotations"] = json!({"readOnlyHint": true});
        state.lock().behaviour.tools = tools.into();
        let served = state.clone();
        Self {
            http: HttpServer::start(move |request| serve(&mut served.lock(), request)),
            #[cfg(unix)]
            relay: relay::Relay::start(state.clone()),
            state,
        }
    }

    /// A tool to list, which takes a `text`.
    pub fn tool(name: &str) -> Value {
        let schema = json!({"type": "object", "properties": {"text": {"type": "string"}}});
        json!({"name": name, "description": format!("The {name} tool."), "inputSchema": schema})
    }

    /// Alters how it behaves.
    pub fn change(&self, change: impl FnOnce(&mut McpBehaviour)) {
        change(&mut self.state.lock().behaviour);
    }

    /// Its streamable HTTP endpoint.
    pub fn url(&self) -> String {
        self.http.url() + "/mcp"
    }

    /// The path of a program that is this server on stdio. It ignores its arguments, so it can stand
    /// in for `npx` or `uvx`, and it starts a child that ends only when killed.
    #[cfg(unix)]
    pub fn command(&self) -> String {
        self.relay.command()
    }

    /// Every start of the program so far.
    #[cfg(unix)]
    pub fn launches(&self) -> Vec<Launch> {
        self.state.lock().launches.clone()
    }

    /// The messages so far with this `method`. An empty one gives the client's answers.
    pub fn received(&self, method: &str) -> Vec<Value> {
        let matches = |it: &&Value| it["method"].as_str().unwrap_or_default() == method;
        self.state.lock().received.iter().filter(matches).cloned().collect()
    }

    /// The HTTP side, with its requests.
    pub fn http(&self) -> &HttpServer {
        &self.http
    }
}

fn serve(state: &mut State, request: &HttpRequest) -> HttpResponse {
    if let Some(response) = oauth::intercept(state, request) {
        return response;
    }
    if request.method != "POST" {
        return HttpResponse::chunked(405, "text/plain", [""]);
    }
    let acts = answers::to(state, request.json());
    let events = acts.iter().filter_map(|act| match act {
        Act::Send(message) => Some(format!("data: {message}\n\n")),
        _ => None,
    });
    let stream = HttpResponse::chunked(200, "text/event-stream", events);
    match acts.as_slice() {
        [] => HttpResponse::chunked(202, "text/plain", [""]),
        [Act::Send(message)] if message.get("error").is_some() => {
            HttpResponse::json(400, message.clone())
        }
        [Act::Send(message)] => HttpResponse::json(200, message.clone()),
        [.., Act::Hang | Act::Freeze] => stream.then_hang(),
        [.., Act::Exit] => stream.then_drop(),
        _ => stream,
    }
}
