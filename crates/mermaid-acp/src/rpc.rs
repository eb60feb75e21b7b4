//! JSON-RPC 2.0, one message to a line.

use std::collections::HashMap;
use std::io;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use mermaid_core::text;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use tokio::io::{AsyncBufRead, AsyncBufReadExt, AsyncReadExt, AsyncWrite, AsyncWriteExt};
use tokio::sync::mpsc;

/// The longest message that is read. The largest picture that Mermaid takes fits, in base64.
pub const MAX_LINE_BYTES: u64 = 70_000_000;
/// How many messages the editor may fall behind before the sessions wait for it.
const BACKLOG: usize = 64;

/// A message from the editor.
pub(crate) enum Incoming {
    Request(Request),
    Notification {
        method: String,
        params: Value,
    },
    /// The answer to one of our requests. An error's `result` is null.
    Response {
        id: Value,
        result: Value,
    },
    Invalid {
        id: Value,
        failure: Failure,
    },
}

pub(crate) struct Request {
    pub(crate) id: Value,
    pub(crate) method: String,
    pub(crate) params: Value,
}

/// The next message, or none at the end of the input.
pub(crate) async fn read(input: &mut (impl AsyncBufRead + Unpin)) -> io::Result<Option<Incoming>> {
    let mut line = Vec::new();
    while line.trim_ascii().is_empty() {
        if read_line(input, &mut line, MAX_LINE_BYTES + 1).await? {
            while read_line(input, &mut line, 1 << 16).await? {}
            let limit = text::size(MAX_LINE_BYTES);
            let failure = Failure::request(format!("the message is over {limit}: attach less"));
            return Ok(Some(Incoming::Invalid { id: Value::Null, failure }));
        } else if line.is_empty() {
            return Ok(None);
        }
    }
    Ok(Some(parse(&line)))
}

/// Whether the line goes on past `limit` bytes.
async fn read_line(
    input: &mut (impl AsyncBufRead + Unpin),
    line: &mut Vec<u8>,
    limit: u64,
) -> io::Result<bool> {
    line.clear();
    Ok(input.take(limit).read_until(b'\n', line).await? as u64 == limit && !line.ends_with(b"\n"))
}

fn parse(line: &[u8]) -> Incoming {
    let mut message: Value = match serde_json::from_slice(line) {
        Ok(message) => message,
        Err(error) => {
            let failure = Failure { code: -32700, message: format!("that is not JSON: {error}") };
            return Incoming::Invalid { id: Value::Null, failure };
        }
    };
    let mut take = |key| message.get_mut(key).map(Value::take);
    let params = take("params").filter(|it| !it.is_null()).unwrap_or_else(|| json!({}));
    match (take("id"), take("method"), take("result").or(take("error").map(|_| Value::Null))) {
        (Some(id), Some(Value::String(method)), _) => {
            Incoming::Request(Request { id, method, params })
        }
        (None, Some(Value::String(method)), _) => Incoming::Notification { method, params },
        (Some(id), None, Some(result)) => Incoming::Response { id, result },
        (id, ..) => Incoming::Invalid {
            id: id.unwrap_or_default(),
            failure: Failure::request("send one JSON-RPC object to a line, with a `method`"),
        },
    }
}

pub(crate) fn params<T: DeserializeOwned>(params: Value) -> Result<T, Failure> {
    serde_json::from_value(params).map_err(|error| Failure::params(format!("bad params: {error}")))
}

/// The error that a request is answered with. Editors show its message.
pub(crate) struct Failure {
    code: i32,
    message: String,
}

impl Failure {
    pub(crate) fn request(message: impl ToString) -> Self {
        Self { code: -32600, message: message.to_string() }
    }

    pub(crate) fn method(name: &str) -> Self {
        Self { code: -32601, message: format!("there is no method `{}`", text::one_line(name, 80)) }
    }

    pub(crate) fn params(message: impl ToString) -> Self {
        Self { code: -32602, message: message.to_string() }
    }

    pub(crate) fn internal(message: impl ToString) -> Self {
        Self { code: -32603, message: message.to_string() }
    }

    pub(crate) fn no_session(id: &str) -> Self {
        let id = text::one_line(id, 80);
        Self { code: -32002, message: format!("no session `{id}` is open: load it, or start one") }
    }
}

impl<E: std::error::Error> From<E> for Failure {
    fn from(error: E) -> Self {
        Self::internal(error)
    }
}

/// The way to the editor. Messages leave in the order that they are given.
#[derive(Clone)]
pub(crate) struct Peer {
    outbox: mpsc::Sender<String>,
    asked: Arc<Mutex<Asked>>,
}

#[derive(Default)]
struct Asked {
    count: u64,
    waiting: HashMap<u64, Box<dyn FnOnce(Value) + Send>>,
}

impl Peer {
    /// Also the work of writing, which ends when the last copy of the peer is dropped.
    pub(crate) fn new(
        mut output: impl AsyncWrite + Unpin,
    ) -> (Self, impl Future<Output = io::Result<()>>) {
        let (outbox, mut queue) = mpsc::channel::<String>(BACKLOG);
        let write = async move {
            let mut lines = Vec::new();
            while queue.recv_many(&mut lines, BACKLOG).await > 0 {
                output.write_all(lines.concat().as_bytes()).await?;
                output.flush().await?;
                lines.clear();
            }
            Ok(())
        };
        (Self { outbox, asked: Arc::default() }, write)
    }

    pub(crate) async fn answer(&self, id: Value, outcome: Result<Value, Failure>) {
        self.send(match outcome {
            Ok(result) => json!({"id": id, "result": result}),
            Err(it) => json!({"id": id, "error": {"code": it.code, "message": it.message}}),
        })
        .await;
    }

    pub(crate) async fn notify(&self, method: &str, params: Value) {
        self.send(json!({"method": method, "params": params})).await;
    }

    /// Makes a request, and returns its id without waiting for the answer.
    pub(crate) async fn ask(
        &self,
        method: &str,
        params: Value,
        on_result: impl FnOnce(Value) + Send + 'static,
    ) -> u64 {
        let id = {
            let asked = &mut *self.asked();
            asked.count += 1;
            asked.waiting.insert(asked.count, Box::new(on_result));
            asked.count
        };
        self.send(json!({"id": id, "method": method, "params": params})).await;
        id
    }

    pub(crate) fn take_response(&self, id: &Value, result: Value) {
        if let Some(on_result) = id.as_u64().and_then(|id| self.asked().waiting.remove(&id)) {
            on_result(result);
        }
    }

    /// Takes back a request, unless it has been answered. A later answer is passed over.
    pub(crate) async fn withdraw(&self, id: u64) {
        if self.asked().waiting.remove(&id).is_some() {
            self.notify("$/cancel_request", json!({"requestId": id})).await;
        }
    }

    async fn send(&self, mut message: Value) {
        message["jsonrpc"] = "2.0".into();
        // If the output is closed, the service is already ending.
        self.outbox.send(format!("{message}\n")).await.ok();
    }

    fn asked(&self) -> MutexGuard<'_, Asked> {
        self.asked.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
