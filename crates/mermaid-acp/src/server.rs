//! One editor's connection: each message goes to the session that it is for.

use std::collections::HashMap;
use std::io;
use std::pin::pin;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use serde_json::{Value, json};
use tokio::io::{AsyncRead, AsyncWrite, BufReader};
use tokio::sync::mpsc::{self, UnboundedSender};
use tokio::task::JoinSet;

use crate::rpc::{self, Failure, Incoming, Peer, Request};
use crate::session::{Order, Session};
use crate::{Options, open};

/// How long the last messages may take to be read.
const LAST_WORDS: Duration = Duration::from_millis(500);

/// Serves one editor until its input ends, its output closes or [`Options::stop`] fires. Turns are
/// then stopped and saved, and their jobs and MCP servers ended. Call this inside a Tokio runtime.
pub async fn serve(
    input: impl AsyncRead + Unpin,
    output: impl AsyncWrite + Unpin,
    options: Options,
) -> io::Result<()> {
    let stop = options.stop.child_token();
    let (peer, write) = Peer::new(output);
    let options = Options { stop: stop.clone(), ..options };
    let server = Arc::new(Server { peer, options, sessions: Mutex::default() });
    let (mut write, mut work) = (pin!(write), pin!(server.run(BufReader::new(input))));
    tokio::select! {
        read = &mut work => read.and(tokio::time::timeout(LAST_WORDS, write).await.unwrap_or(Ok(()))),
        written = &mut write => {
            stop.cancel();
            work.await.and(written)
        }
    }
}

struct Server {
    peer: Peer,
    options: Options,
    sessions: Mutex<HashMap<String, UnboundedSender<Order>>>,
}

impl Server {
    async fn run(self: Arc<Self>, mut input: BufReader<impl AsyncRead + Unpin>) -> io::Result<()> {
        let mut tasks = JoinSet::new();
        let listen = async {
            while let Some(message) = rpc::read(&mut input).await? {
                while tasks.try_join_next().is_some() {}
                match message {
                    Incoming::Request(request) => self.on_request(request, &mut tasks).await,
                    Incoming::Notification { method, params } if method == "session/cancel" => {
                        self.session(&params).and_then(|session| session.send(Order::Cancel).ok());
                    }
                    Incoming::Notification { .. } => {}
                    Incoming::Response { id, result } => self.peer.take_response(&id, result),
                    Incoming::Invalid { id, failure } => self.peer.answer(id, Err(failure)).await,
                }
            }
            Ok(())
        };
        let read = self.options.stop.run_until_cancelled(listen).await;
        self.options.stop.cancel();
        while tasks.join_next().await.is_some() {}
        read.unwrap_or(Ok(()))
    }

    async fn on_request(self: &Arc<Self>, request: Request, tasks: &mut JoinSet<()>) {
        let (id, session) = (request.id.clone(), self.session(&request.params));
        let outcome = match request.method.as_str() {
            "initialize" => Ok(introduction()),
            "session/new" => return drop(tasks.spawn(self.clone().host(request))),
            "session/load" if session.is_none() => {
                return drop(tasks.spawn(self.clone().host(request)));
            }
            "session/list" => open::list(&self.options, request.params).await,
            "session/load"
            | "session/prompt"
            | "session/set_mode"
            | "session/set_config_option"
            | "session/close" => {
                let failure = Failure::no_session(session_id(&request.params));
                match session.and_then(|session| session.send(Order::Answer(request)).ok()) {
                    Some(()) => return,
                    None => Err(failure),
                }
            }
            other => Err(Failure::method(other)),
        };
        self.peer.answer(id, outcome).await;
    }

    /// Opens the session that `request` asks for, and runs it to its end.
    async fn host(self: Arc<Self>, request: Request) {
        let resume = (request.method == "session/load").then(|| session_id(&request.params).into());
        let opening = open::open(&self.options, request.params.clone(), resume);
        let stop = &self.options.stop;
        let (id, app, opened) = match stop.run_until_cancelled(opening).await {
            Some(Ok(parts)) => parts,
            Some(Err(failure)) => {
                stop.run_until_cancelled(self.peer.answer(request.id, Err(failure))).await;
                return;
            }
            None => return,
        };
        let (orders, inbox) = mpsc::unbounded_channel();
        orders.send(Order::Answer(request)).ok();
        self.sessions().insert(id.clone(), orders);
        Session::new(id, app, opened, self.peer.clone()).run(inbox, stop).await;
    }

    fn session(&self, params: &Value) -> Option<UnboundedSender<Order>> {
        self.sessions().get(session_id(params)).filter(|it| !it.is_closed()).cloned()
    }

    fn sessions(&self) -> MutexGuard<'_, HashMap<String, UnboundedSender<Order>>> {
        self.sessions.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

fn session_id(params: &Value) -> &str {
    params["sessionId"].as_str().unwrap_or_default()
}

fn introduction() -> Value {
    json!({
        "protocolVersion": 1,
        "agentInfo": {"name": "mermaid", "title": "Mermaid", "version": env!("CARGO_PKG_VERSION")},
        "agentCapabilities": {
            "loadSession": true,
            "promptCapabilities": {"image": true, "embeddedContext": true},
            "mcpCapabilities": {"http": true},
            "sessionCapabilities": {"list": {}, "close": {}},
        },
        "authMethods": [],
    })
}
