//! A model whose answers are a function of the request, and a way to watch a turn.

use std::sync::{Arc, Mutex};

use futures_util::{StreamExt, stream};
use mermaid_agent::{AgentId, Conversation, Event, EventKind, Op};
use mermaid_core::{
    Message, ModelId, ModelInfo, OnProgress, Part, Provider, ProviderError, ReplyStream, Request,
    StreamEvent, Usage, async_trait,
};
use mermaid_testkit::{Answer, ScriptedProvider};

/// Unset never answers.
pub(crate) type Move = Option<Result<Answer, ProviderError>>;

pub(crate) struct Puppet {
    model: ModelId,
    info: ModelInfo,
    play: Box<dyn Fn(&Request) -> Move + Send + Sync>,
    requests: Mutex<Vec<Request>>,
}

impl Puppet {
    pub(crate) fn new(
        info: ModelInfo,
        play: impl Fn(&Request) -> Move + Send + Sync + 'static,
    ) -> Arc<Self> {
        let model = ModelId::new("puppet", "model");
        Arc::new(Self { model, info, play: Box::new(play), requests: Mutex::default() })
    }

    pub(crate) fn requests(&self) -> Vec<Request> {
        self.requests.lock().unwrap().clone()
    }
}

#[async_trait]
impl Provider for Puppet {
    fn model(&self) -> &ModelId {
        &self.model
    }

    async fn prepare(&self, _: &OnProgress<'_>) -> Result<ModelInfo, ProviderError> {
        Ok(self.info.clone())
    }

    fn stream(&self, request: Request) -> ReplyStream {
        self.requests.lock().unwrap().push(request.clone());
        let input_tokens = true_tokens(&request);
        let usage = Usage {
            input_tokens,
            cached_tokens: input_tokens / 2,
            cost_usd: Some(1.0),
            ..Usage::default()
        };
        match (self.play)(&request) {
            None => stream::pending().boxed(),
            Some(Err(error)) => stream::iter([Err(error)]).boxed(),
            Some(Ok(answer)) => {
                let usage = stream::iter([Ok(StreamEvent::Usage(usage))]);
                usage.chain(ScriptedProvider::new([answer]).stream(request)).boxed()
            }
        }
    }
}

pub(crate) fn say(text: impl Into<String>) -> Move {
    Some(Ok(Answer::text(text)))
}

/// What this model counts, which is more than the loop guesses.
pub(crate) fn true_tokens(request: &Request) -> u64 {
    let tools = serde_json::to_string(&request.tools).unwrap();
    ((request.system.len() + tools.len() + text_of(&request.messages).len()) * 2 / 7) as u64
}

pub(crate) fn text_of(messages: &[Arc<Message>]) -> String {
    let text = |message: &Arc<Message>| match &**message {
        Message::Assistant(reply) => {
            reply.text.clone() + &serde_json::to_string(&reply.calls).unwrap()
        }
        other => Part::join_text(other.parts()).into(),
    };
    messages.iter().map(text).collect::<Vec<_>>().join("\n")
}

pub(crate) fn last_text(request: &Request) -> String {
    text_of(&request.messages[request.messages.len() - 1..])
}

/// The events up to the first that `is_last`.
pub(crate) async fn until(
    conversation: &mut Conversation,
    mut is_last: impl FnMut(&Event) -> bool,
) -> Vec<Event> {
    let mut events = Vec::new();
    while !events.last().is_some_and(&mut is_last) {
        events.push(conversation.next_event().await.unwrap());
    }
    events
}

/// The events of the turn that `op` begins or ends.
pub(crate) async fn turn(conversation: &mut Conversation, op: Op) -> Vec<EventKind> {
    conversation.send(op);
    let is_end = |event: &Event| matches!(event.kind, EventKind::TurnEnded { .. });
    let events = until(conversation, is_end).await;
    assert_eq!(events.last().unwrap().agent, AgentId::MAIN);
    events.into_iter().map(|event| event.kind).collect()
}
