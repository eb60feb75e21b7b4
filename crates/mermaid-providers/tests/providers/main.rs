//! The providers against scripted servers on loopback.

#![cfg(test)]

mod codecs;
mod conformance;
mod decoding;
mod discovery;
mod facts;
mod failures;
mod fuzz;
mod keys;
#[cfg(target_os = "linux")]
mod network;
mod ollama;
mod requests;
#[cfg(unix)]
mod starting;
mod strictness;

use std::sync::Arc;

use futures_util::StreamExt;
use mermaid_core::{
    Message, ModelId, Provider, ProviderError, Reply, ReplyStream, Request, Retry, StopReason,
    StreamEvent, ToolCall,
};
use mermaid_providers::{Compat, Endpoint};
use mermaid_testkit::{HttpResponse, HttpServer};
use serde_json::Value;
use tokio::net::TcpSocket;

const ALL: [Compat; 5] =
    [Compat::OpenAi, Compat::Ollama, Compat::Anthropic, Compat::Gemini, Compat::OpenAiResponses];

fn endpoint(server: &HttpServer, compat: Compat) -> Endpoint {
    let path = if matches!(compat, Compat::Ollama | Compat::Anthropic | Compat::Gemini) {
        ""
    } else {
        "/v1"
    };
    Endpoint::new("test", &(server.url() + path), compat)
}

/// A built-in vendor, moved to `server`.
fn vendor(name: &str, server: &HttpServer) -> Endpoint {
    let mut vendor = Endpoint::builtin(name).unwrap();
    vendor.base_url = endpoint(server, vendor.compat).base_url;
    (vendor.api_key, vendor.ollama.cloud_key) = (None, None);
    vendor
}

fn connect(server: &HttpServer, compat: Compat) -> Arc<dyn Provider> {
    endpoint(server, compat).connect("m").unwrap()
}

/// A port that is kept for the test and refuses connections, with its URL.
fn closed_port() -> (TcpSocket, String) {
    let socket = TcpSocket::new_v4().unwrap();
    socket.bind(([127, 0, 0, 1], 0).into()).unwrap();
    let url = format!("http://{}", socket.local_addr().unwrap());
    (socket, url)
}

fn request(messages: impl IntoIterator<Item = Message>) -> Request {
    Request { messages: messages.into_iter().map(Arc::new).collect(), ..Request::default() }
}

async fn say_hi(provider: &Arc<dyn Provider>) -> Outcome {
    gather(provider.stream(request([Message::user("Hi")]))).await
}

fn call(id: &str, name: &str, arguments: Value) -> ToolCall {
    ToolCall { id: id.into(), name: name.into(), arguments: arguments.into() }
}

fn events(data: impl IntoIterator<Item = Value>) -> String {
    data.into_iter().map(|data| format!("data: {data}\n\n")).collect()
}

fn ok(body: &str) -> HttpResponse {
    HttpResponse::chunked(200, "text/event-stream", [body])
}

/// The messages of a request in any protocol.
fn history(body: &Value) -> &Vec<Value> {
    ["messages", "input", "contents"].iter().find_map(|key| body[key].as_array()).unwrap()
}

fn paths(server: &HttpServer) -> Vec<String> {
    server.requests().into_iter().map(|request| request.path).collect()
}

struct Outcome {
    reply: Reply,
    retries: Vec<Retry>,
    end: Result<StopReason, ProviderError>,
}

async fn gather(stream: ReplyStream) -> Outcome {
    let blank = Reply::new(ModelId::new("test", "m"));
    let (mut reply, mut retries) = (blank.clone(), Vec::new());
    let mut events: Vec<_> = stream.collect().await;
    let end = events.pop().unwrap().map(|last| match last {
        StreamEvent::End(reason) => reason,
        other => panic!("the stream closed with {other:?}"),
    });
    for event in events {
        match event.unwrap() {
            StreamEvent::Text(text) => reply.text += &text,
            StreamEvent::Reasoning(text) => reply.reasoning += &text,
            StreamEvent::Call(call) => reply.calls.push(call),
            StreamEvent::Native(native) => reply.native = Some(native),
            StreamEvent::Usage(usage) => reply.usage = Some(usage),
            StreamEvent::Retry(retry) => {
                retries.push(retry);
                reply = blank.clone();
            }
            other => panic!("{other:?} came before the end"),
        }
    }
    Outcome { reply, retries, end }
}
