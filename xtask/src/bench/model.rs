//! A model server that is answered by hand, and dates a request before anything parses it.
//!
//! The tests' `ModelServer` checks each request first, which takes longer than a step does.

use std::sync::mpsc::{Receiver, Sender, channel};
use std::time::{Duration, Instant};

use anyhow::Result;
use mermaid_testkit::{HttpResponse, HttpServer};
use serde_json::{Value, json};

/// What the id of each call begins with.
pub(super) const CALL_PREFIX: &str = "bench_call_";

pub(super) struct Model {
    http: HttpServer,
    requests: Receiver<Request>,
}

/// A request that waits for its answer.
pub(super) struct Request {
    pub(super) arrived: Instant,
    body: Vec<u8>,
    answer: Sender<HttpResponse>,
}

impl Model {
    pub(super) fn start(window: u32) -> Self {
        let (hand_over, requests) = channel();
        let http = HttpServer::start(move |request| {
            let arrived = Instant::now();
            if request.path != "/v1/chat/completions" {
                let models = json!({"data": [{"id": "m", "context_length": window}]});
                return HttpResponse::json(200, models);
            }
            let (answer, answered) = channel();
            hand_over.send(Request { arrived, body: request.body.clone(), answer }).ok();
            answered.recv().unwrap_or_else(|_| HttpResponse::not_found())
        });
        Self { http, requests }
    }

    pub(super) fn url(&self) -> String {
        self.http.url() + "/v1"
    }

    pub(super) fn next(&self, patience: Duration) -> Option<Request> {
        self.requests.recv_timeout(patience).ok()
    }
}

impl Request {
    pub(super) fn json(&self) -> Result<Value> {
        Ok(serde_json::from_slice(&self.body)?)
    }

    /// Answers with a call, and returns when that was.
    pub(super) fn call(&self, name: &str, arguments: &Value) -> Result<Instant> {
        let function = json!({"name": name, "arguments": arguments.to_string()});
        let call = json!({"index": 0, "id": format!("{CALL_PREFIX}{}", self.body.len()), "function": function});
        self.send(json!({"tool_calls": [call]}), "tool_calls")
    }

    pub(super) fn say(&self, text: &str) -> Result<Instant> {
        self.send(json!({"content": text}), "stop")
    }

    fn send(&self, delta: Value, finish: &str) -> Result<Instant> {
        let event = json!({"choices": [{"delta": delta, "finish_reason": finish}]});
        let stream = [format!("data: {event}\n\ndata: [DONE]\n\n")];
        let response = HttpResponse::chunked(200, "text/event-stream", stream);
        let now = Instant::now();
        self.answer.send(response)?;
        Ok(now)
    }
}
