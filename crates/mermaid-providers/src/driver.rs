//! The one [`Provider`]: it sends what a protocol writes, retries, and feeds it the reply.

use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use async_stream::{stream, try_stream};
use async_trait::async_trait;
use bytes::Bytes;
use futures_util::{Stream, StreamExt, TryFutureExt};
use mermaid_core::{
    ErrorKind, ModelId, ModelInfo, OnProgress, Provider, ProviderError, ReplyStream, Request,
    Retry, StreamEvent,
};
use tokio::sync::Mutex;
use tokio::time::{Instant, sleep, timeout, timeout_at};

use crate::api::Api;
use crate::events::Events;
use crate::facts::Description;
use crate::fault::Fault;
use crate::framing::{self, Body};
use crate::guide::Steering;
use crate::protocol::{Protocol, Target};
use crate::{guide, ollama, written};

/// How long a server gets to send its usage and end the body, once the reply is whole.
const GRACE: Duration = Duration::from_secs(2);

pub(crate) struct Driver(Arc<Model>);

struct Model {
    api: Api,
    id: ModelId,
    /// Locked while it is found out, so that two conversations do not pull one model twice.
    description: Mutex<Option<Description>>,
}

impl Driver {
    pub(crate) fn new(api: Api, id: ModelId) -> Self {
        Self(Arc::new(Model { api, id, description: Mutex::default() }))
    }
}

#[async_trait]
impl Provider for Driver {
    fn model(&self) -> &ModelId {
        &self.0.id
    }

    async fn prepare(&self, on_progress: &OnProgress<'_>) -> Result<ModelInfo, ProviderError> {
        self.0.description.lock().await.take_if(|it| it.provisional);
        let known = self.0.describe(on_progress).await?;
        // One way or the other, every model can.
        Ok(ModelInfo { tools: true, ..known.info })
    }

    async fn is_at_hand(&self) -> bool {
        let Model { api, id, .. } = &*self.0;
        match api.endpoint.name.as_str() {
            "ollama" => ollama::is_installed(api, &id.name).await,
            name => name == "llamacpp",
        }
    }

    fn stream(&self, request: Request) -> ReplyStream {
        let model = self.0.clone();
        let reply = async move {
            let known = model.describe(&|_| {}).await?;
            Ok(if request.tools.is_empty() {
                model.reply(known, request, None)
            } else if known.needs_guide(&model.api.endpoint) {
                let id = model.id.clone();
                let send = move |request, steering| {
                    model.clone().reply(known.clone(), request, Some(steering))
                };
                guide::reply(id, request, Arc::new(send))
            } else if model.protocol().serves_open_models() {
                written::recover(request.clone(), model.reply(known, request, None))
            } else {
                model.reply(known, request, None)
            })
        };
        Box::pin(reply.try_flatten_stream())
    }
}

impl Model {
    fn reply(
        self: Arc<Self>,
        known: Description,
        request: Request,
        steering: Option<Steering>,
    ) -> ReplyStream {
        Box::pin(try_stream! {
            let body = self.encode(&known, request, steering.as_ref())?;
            for attempt in 1.. {
                let mut events = pin!(self.attempt(body.clone()));
                let fault = loop {
                    match events.next().await {
                        Some(Ok(event)) => yield priced(event, &known),
                        Some(Err(fault)) => break fault,
                        None => return,
                    }
                };
                let failure = fault.explain(&self.api);
                let Some(wait) = failure.wait_after(attempt) else {
                    Err(self.give_up(failure.error).await)?;
                    return;
                };
                let wait_ms = wait.as_millis() as u64;
                yield StreamEvent::Retry(Retry { reason: failure.cause, attempt: attempt + 1, wait_ms });
                sleep(wait).await;
            }
        })
    }

    fn protocol(&self) -> &'static dyn Protocol {
        self.api.endpoint.compat.protocol()
    }

    async fn describe(&self, on_progress: &OnProgress<'_>) -> Result<Description, ProviderError> {
        let mut known = self.description.lock().await;
        if let Some(description) = &*known {
            return Ok(description.clone());
        }
        match self.protocol().describe(&self.api, &self.id.name, on_progress).await {
            Ok(mut description) => {
                description.info.vision =
                    self.api.endpoint.vision.unwrap_or(description.info.vision);
                Ok(known.insert(description).clone())
            }
            Err(Fault::Missing(error)) => Err(self.with_near_names(error).await),
            Err(fault) => Err(fault.explain(&self.api).error),
        }
    }

    fn encode(
        &self,
        known: &Description,
        request: Request,
        steering: Option<&Steering>,
    ) -> Result<Bytes, ProviderError> {
        let target = Target {
            api: &self.api,
            id: &self.id,
            info: &known.info,
            style: known.style,
            steering,
        };
        self.protocol().encode(&target, &request).map(Bytes::from).map_err(|error| {
            let message = format!("the request cannot be written as JSON: {error}");
            ProviderError::new(ErrorKind::Rejected, message)
        })
    }

    fn attempt(&self, request: Bytes) -> impl Stream<Item = Result<StreamEvent, Fault>> {
        try_stream! {
            let url = self.protocol().url(&self.api, &self.id.name);
            let body = self.api.post(url, request).await?;
            for await event in decode(self.protocol(), body) {
                yield event?;
            }
        }
    }

    async fn give_up(&self, error: ProviderError) -> ProviderError {
        if matches!(error.kind, ErrorKind::Unreachable | ErrorKind::UnknownModel) {
            // The server or the model has gone, and the next turn may be able to bring it back.
            self.description.lock().await.take();
        }
        if error.kind == ErrorKind::UnknownModel {
            self.with_near_names(error).await
        } else {
            error
        }
    }

    async fn with_near_names(&self, mut error: ProviderError) -> ProviderError {
        let models = self.api.models().await.unwrap_or_default();
        let names = models.iter().map(|model| model.id.name.trim_end_matches(":latest"));
        let mut near: Vec<_> =
            names.map(|name| (strsim::jaro_winkler(name, &self.id.name), name)).collect();
        near.retain(|(likeness, _)| *likeness > 0.8);
        near.sort_by(|a, b| b.0.total_cmp(&a.0));
        let near: Vec<_> = near.iter().take(3).map(|(_, name)| *name).collect();
        if !near.is_empty() {
            error.message +=
                &format!(". Did you mean {}?", crate::fault::plain(&near.join(" or ")));
        }
        error
    }
}

/// The events in a response's `body`. They close with `End` only if the server said it had finished.
pub(crate) fn decode(
    protocol: &'static dyn Protocol,
    body: Body,
) -> impl Stream<Item = Result<StreamEvent, Fault>> {
    stream! {
        let (framing, mut decoder) = protocol.decoder();
        // Frames that are already here are read together, so a fast reply makes few events.
        let mut batches = match framing::frames(body, framing).await {
            Ok(frames) => frames.ready_chunks(256),
            Err(fault) => return yield Err(fault),
        };
        let mut events = Events::default();
        let mut deadline = None;
        while !events.closed {
            let batch = match events.stop {
                None => batches.next().await,
                Some(_) => {
                    let deadline = *deadline.get_or_insert_with(|| Instant::now() + GRACE);
                    timeout_at(deadline, batches.next()).await.unwrap_or(None)
                }
            };
            let Some(batch) = batch else { break };
            let outcome = batch.into_iter().try_for_each(|frame| match frame {
                _ if events.closed => Ok(()),
                Ok(frame) => decoder.frame(&frame, &mut events),
                // Losing the connection after a whole reply loses only its usage.
                Err(Fault::Broken(_)) if events.stop.is_some() => Ok(()),
                Err(fault) => Err(fault),
            });
            for event in events.take() {
                yield Ok(event);
            }
            if let Err(fault) = outcome {
                return yield Err(fault);
            }
        }
        let Some(stop) = events.stop else { return yield Err(Fault::unfinished()) };
        // A connection is used again only if its body was read to the end, which is usually at hand.
        let rest = tokio::spawn(timeout(GRACE, batches.count()));
        timeout(Duration::from_millis(1), rest).await.ok();
        decoder.finish(&mut events);
        for event in events.end(stop) {
            yield Ok(event);
        }
    }
}

fn priced(mut event: StreamEvent, known: &Description) -> StreamEvent {
    if let StreamEvent::Usage(usage) = &mut event {
        usage.cost_usd = usage.cost_usd.or(known.cost(usage));
    }
    event
}
