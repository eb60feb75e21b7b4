//! A model server that follows a script, in whichever protocol it is asked.

use std::collections::VecDeque;
use std::ops::Deref;
use std::sync::{Arc, Mutex};

use mermaid_core::ModelInfo;
use serde_json::{Value, json};

use crate::wire::{self, Protocol};
use crate::{Answer, HttpRequest, HttpResponse, HttpServer};

/// What the server does with one request for a reply.
pub enum Step {
    /// Streams this answer.
    Answer(Answer),
    /// Streams only the start of an answer.
    Cut {
        /// The whole answer.
        answer: Answer,
        /// How much of the stream is sent.
        percent: u8,
        /// Whether the connection then drops. If not, the body ends as though it were whole.
        drops: bool,
    },
    /// Sends exactly this.
    Raw(HttpResponse),
    /// Decides when the request comes, perhaps after changing a file or waiting for something.
    With(Box<dyn FnOnce(&Value) -> Step + Send>),
}

impl Step {
    /// A step that is decided from the request's body when it comes.
    pub fn with<S: Into<Self>>(decide: impl FnOnce(&Value) -> S + Send + 'static) -> Self {
        Self::With(Box::new(|body| decide(body).into()))
    }

    /// Sends the head of a response, then nothing until the client hangs up.
    pub fn hang() -> Self {
        HttpResponse::chunked(200, "text/event-stream", [""]).then_hang().into()
    }
}

impl From<Answer> for Step {
    fn from(answer: Answer) -> Self {
        Self::Answer(answer)
    }
}

impl From<HttpResponse> for Step {
    fn from(response: HttpResponse) -> Self {
        Self::Raw(response)
    }
}

/// Serves one model, named `m`. A request that a strict real server would turn down gets a 400, as
/// does one that comes after the script has run out.
pub struct ModelServer {
    http: HttpServer,
    script: Arc<Mutex<VecDeque<Step>>>,
    refusals: Arc<Mutex<Vec<String>>>,
}

impl ModelServer {
    /// Serves a model with a large window.
    pub fn start<S: Into<Step>>(script: impl IntoIterator<Item = S>) -> Self {
        Self::serving(ModelInfo::new(200_000), script)
    }

    /// Serves a model that the server describes as `info`.
    pub fn serving<S: Into<Step>>(info: ModelInfo, script: impl IntoIterator<Item = S>) -> Self {
        let script = Arc::new(Mutex::new(script.into_iter().map(Into::into).collect()));
        let refusals = Arc::default();
        let (steps, refused) = (Arc::clone(&script), Arc::clone(&refusals));
        let http = HttpServer::start(move |request| respond(request, &info, &steps, &refused));
        Self { http, script, refusals }
    }

    /// Adds steps to the end of the script.
    pub fn push<S: Into<Step>>(&self, steps: impl IntoIterator<Item = S>) {
        self.script.lock().expect("not poisoned").extend(steps.into_iter().map(Into::into));
    }

    /// Why it has turned down each request that it did.
    pub fn refusals(&self) -> Vec<String> {
        self.refusals.lock().expect("not poisoned").clone()
    }

    /// The body of every request for a reply so far.
    pub fn chats(&self) -> Vec<Value> {
        self.bodies().filter(|body| !only_warms(body)).collect()
    }

    /// The same for those that only warm the cache, which take no step of the script.
    pub fn warmings(&self) -> Vec<Value> {
        self.bodies().filter(only_warms).collect()
    }

    fn bodies(&self) -> impl Iterator<Item = Value> {
        self.requests()
            .into_iter()
            .filter(|it| Protocol::at(&it.path).is_some())
            .map(|it| it.json())
    }

    /// The text of each tool result in the latest request, less the notes on git's state, which go
    /// with whichever result they are ready for.
    pub fn tool_results(&self) -> Vec<String> {
        let mut requests = self.requests().into_iter().rev();
        let latest = requests.find_map(|it| Some((Protocol::at(&it.path)?, it.json())));
        let (protocol, body) = latest.expect("a request was made");
        let is_on_git =
            |note: &&str| note.starts_with("Git (") || note.starts_with("Latest commits");
        let without_git = |result: &Value| {
            let pieces = result.as_str().expect("text").split("\n\n<note>");
            pieces.filter(|piece| !is_on_git(piece)).collect::<Vec<_>>().join("\n\n<note>")
        };
        protocol.tool_results(&body).into_iter().map(without_git).collect()
    }
}

impl Deref for ModelServer {
    type Target = HttpServer;

    fn deref(&self) -> &HttpServer {
        &self.http
    }
}

fn respond(
    request: &HttpRequest,
    info: &ModelInfo,
    script: &Mutex<VecDeque<Step>>,
    refusals: &Mutex<Vec<String>>,
) -> HttpResponse {
    let Some(protocol) = Protocol::at(&request.path) else {
        return wire::describe(request, info);
    };
    let refuse = |message: &str| {
        refusals.lock().expect("not poisoned").push(message.into());
        HttpResponse::json(400, json!({"error": {"message": message}}))
    };
    let body = request.json();
    if let Err(fault) = protocol.check(request, &body, info) {
        return refuse(&fault);
    }
    if only_warms(&body) {
        return protocol.encode(&Answer::text("."), request, &body);
    }
    let Some(mut step) = script.lock().expect("not poisoned").pop_front() else {
        return refuse("the script has run out");
    };
    loop {
        match step {
            Step::Answer(answer) => return protocol.encode(&answer, request, &body),
            Step::Cut { answer, percent, drops } => {
                let start = protocol.encode(&answer, request, &body).first(percent);
                return if drops { start.then_drop() } else { start };
            }
            Step::Raw(response) => return response,
            Step::With(decide) => step = decide(&body),
        }
    }
}

fn only_warms(body: &Value) -> bool {
    body["max_tokens"] == 1 || body["options"]["num_predict"] == 1
}
