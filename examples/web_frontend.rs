//! A frontend in the browser. Events go to the page as JSON, and ops come back as JSON.
//!
//! `cargo run -p examples --example web_frontend -- ollama/qwen3.5:9b`
//!
//! Whoever can send ops can run commands, and every page and user on this machine can reach
//! loopback. So nothing is served without the token in the printed address. Paste that into the
//! browser: other users can read a command line.

use std::convert::Infallible;
use std::sync::Arc;

use anyhow::Context;
use futures_util::stream;
use http_body_util::combinators::UnsyncBoxBody;
use http_body_util::{BodyExt, Full, Limited, StreamBody};
use hyper::body::{Bytes, Frame, Incoming};
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper::{Method, Request, Response, http};
use hyper_util::rt::TokioIo;
use mermaid_agent::{Agent, Mode, Op, Ops};
use subtle::ConstantTimeEq;
use tokio::net::TcpListener;
use tokio::sync::watch;

type Body = UnsyncBoxBody<Bytes, Infallible>;

const PAGE: &str = include_str!("web_frontend.html");
const LARGEST_OP: usize = 1 << 20;

struct Site {
    token: String,
    ops: Ops,
    /// Every event so far, so that a page which is reloaded misses nothing.
    events: watch::Sender<Vec<Bytes>>,
}

#[tokio::main]
async fn main() -> anyhow::Result<()> {
    let model = std::env::args().nth(1).context("give a MODEL")?;
    let mut conversation = Agent::builder(mermaid_providers::connect(&model)?)
        .tools(mermaid_tools::standard(".")?)
        .mode(Mode::Ask)
        .attended()
        .build()
        .spawn();

    let token = format!("{:016x}{:016x}", getrandom::u64()?, getrandom::u64()?);
    let site = Arc::new(Site { token, ops: conversation.ops(), events: Default::default() });
    let listener = TcpListener::bind("127.0.0.1:0").await?;
    println!("http://{}/?{}", listener.local_addr()?, site.token);

    let mut ctrl_c = std::pin::pin!(tokio::signal::ctrl_c());
    loop {
        tokio::select! {
            event = conversation.next_event() => {
                let json = serde_json::to_string(&event.context("the agent crashed")?)?;
                site.events.send_modify(|all| all.push(format!("data: {json}\n\n").into()));
            }
            Ok((socket, _)) = listener.accept() => {
                let site = site.clone();
                let service = service_fn(move |request| site.clone().answer(request));
                tokio::spawn(http1::Builder::new().serve_connection(TokioIo::new(socket), service));
            }
            // Returning drops the agent, which ends its commands.
            _ = &mut ctrl_c => return Ok(()),
        }
    }
}

impl Site {
    async fn answer(self: Arc<Self>, request: Request<Incoming>) -> http::Result<Response<Body>> {
        let token = request.uri().query().unwrap_or_default();
        if !bool::from(token.as_bytes().ct_eq(self.token.as_bytes())) {
            return respond(403, "text/plain", whole("Open the address that was printed."));
        }
        match (request.method(), request.uri().path()) {
            (&Method::GET, "/") => respond(200, "text/html; charset=utf-8", whole(PAGE)),
            (&Method::GET, "/events") => respond(200, "text/event-stream", self.event_stream()),
            (&Method::POST, "/ops") => match read_op(request.into_body()).await {
                Ok(op) => {
                    self.ops.send(op);
                    respond(202, "text/plain", whole(""))
                }
                Err(error) => respond(400, "text/plain", whole(format!("Not an op: {error}"))),
            },
            _ => respond(404, "text/plain", whole("There is no such page.")),
        }
    }

    /// The events so far, and then each as it comes.
    fn event_stream(&self) -> Body {
        let frames =
            stream::unfold((self.events.subscribe(), 0), |(mut events, next)| async move {
                let event = events.wait_for(|all| all.len() > next).await.ok()?[next].clone();
                Some((Ok(Frame::data(event)), (events, next + 1)))
            });
        StreamBody::new(frames).boxed_unsync()
    }
}

async fn read_op(body: Incoming) -> anyhow::Result<Op> {
    let body = Limited::new(body, LARGEST_OP).collect().await.map_err(anyhow::Error::from_boxed)?;
    Ok(serde_json::from_slice(&body.to_bytes())?)
}

fn whole(text: impl Into<Bytes>) -> Body {
    Full::new(text.into()).boxed_unsync()
}

fn respond(status: u16, content_type: &str, body: Body) -> http::Result<Response<Body>> {
    let head = Response::builder().status(status).header("content-type", content_type);
    head.header("cache-control", "no-store").body(body)
}
