//! A model whose every answer the test decides once it has seen the request.

use std::sync::mpsc::{self, Receiver, Sender};
use std::time::Instant;

use mermaid_testkit::{Answer, ModelServer, Step};
use serde_json::{Value, json};

use super::rig::{PATIENCE, target};

/// A request, and where its answer goes.
type Asked = (Value, Sender<Answer>);

pub(super) struct Model {
    pub(super) server: ModelServer,
    /// The latest request.
    pub(super) request: Value,
    requests: (Sender<Asked>, Receiver<Asked>),
    reply: Option<Sender<Answer>>,
}

impl Model {
    pub(super) fn new() -> Self {
        let server = ModelServer::start::<Step>([]);
        let model = Self { server, request: Value::Null, requests: mpsc::channel(), reply: None };
        model.expect_request();
        model
    }

    /// Makes a call, and returns the text of its result.
    pub(super) fn call(&mut self, name: &str, arguments: Value) -> String {
        self.answer(Answer::call(name, arguments));
        self.await_request();
        let mut messages = self.request["messages"].as_array().unwrap().iter();
        let result = messages.rfind(|it| it["role"] == "tool").unwrap();
        result["content"].as_str().unwrap().into()
    }

    /// Answers the request that is waiting, or else the next.
    pub(super) fn answer(&mut self, answer: Answer) {
        self.await_request();
        self.expect_request();
        self.reply.take().unwrap().send(answer).unwrap();
    }

    /// Takes screenshots until the target has been drawn and has come to rest.
    pub(super) fn find_target(&mut self) -> (u32, u32) {
        let (start, mut before) = (Instant::now(), None);
        loop {
            let result = self.call("screenshot", json!({}));
            let last = self.request["messages"].as_array().unwrap().last().unwrap();
            let url = last["content"][0]["image_url"]["url"].as_str();
            let now = url.and_then(|url| target::find(url.split_once(',').unwrap().1));
            if let Some(point) = now.filter(|_| now == before) {
                return point;
            }
            assert!(start.elapsed() < PATIENCE, "no target: {result}");
            before = now;
        }
    }

    fn expect_request(&self) {
        let requests = self.requests.0.clone();
        self.server.push([Step::with(move |request| {
            let (reply, answer) = mpsc::channel();
            requests.send((request.clone(), reply)).ok();
            answer.recv().unwrap_or(Answer::text("The test is over."))
        })]);
    }

    fn await_request(&mut self) {
        if self.reply.is_none() {
            let (request, reply) = self.requests.1.recv_timeout(PATIENCE).expect("a request");
            (self.request, self.reply) = (request, Some(reply));
        }
    }
}
