//! Leading a model that cannot call tools, or is too small to do it well, through a plain dialogue.
//!
//! To the loop it is a model like any other, so all that it does passes the same gate. Each reply is
//! a pure function of the history and the model's words:
//!
//! 1. [`scout`] finds and reads the files that the request points to, without asking the model.
//! 2. The model picks an action from a [`menu`]. Where the server can hold output to a schema,
//!    nothing else can be written, and only files that exist can be named.
//! 3. It writes the answer, or each file's new text, in the way that it knows best. [`mend`] puts
//!    right what it spoilt in copying.

mod clues;
mod mend;
mod menu;
mod scout;
mod words;
mod work;

use std::sync::Arc;

use async_stream::try_stream;
use futures_util::StreamExt;
use mermaid_core::{
    ErrorKind, Message, ModelId, ProviderError, Reply, ReplyStream, Request, StopReason,
    StreamEvent, ToolCall, Usage,
};
use serde_json::{Value, json};

use self::menu::{Choice, Menu};
use self::work::Work;

const READ: &str = "read_file";
const WRITE: &str = "write_file";
const EDIT: &str = "edit_file";
const DELETE: &str = "delete_file";
const SEARCH: &str = "search";
const RUN: &str = "execute_command";

const CHOICE_TOKENS: u32 = 400;
const TEXT_TOKENS: u32 = 1500;

/// How one request of the dialogue differs from a plain one.
#[derive(Clone, Default)]
pub(crate) struct Steering {
    /// The JSON Schema that the reply must fit.
    pub schema: Option<Value>,
}

/// Sends one request of the dialogue.
pub(crate) type Sender = Arc<dyn Fn(Request, Steering) -> ReplyStream + Send + Sync>;

/// The reply that `model` gives to `request` when it is led.
pub(crate) fn reply(model: ModelId, request: Request, send: Sender) -> ReplyStream {
    Box::pin(try_stream! {
        let (work, messages) = Work::of(&request, &model);
        let mut talk = Talk { begun_at: messages.len(), messages, model, request, send, usage: None };
        let step = match scout::next(&work, &talk.request) {
            calls if talk.request.text_only || calls.is_empty() => talk.step(&work).await?,
            calls => Step::Calls(calls),
        };
        let mut stop = StopReason::Done;
        match step {
            Step::Calls(calls) => {
                for call in calls {
                    yield StreamEvent::Call(call);
                }
            }
            Step::Say(text) => yield StreamEvent::Text(text),
            Step::Answer => {
                let (mut answer, mut text) = (talk.ask(None, TEXT_TOKENS, 0.0), String::new());
                while let Some(event) = answer.next().await {
                    match talk.hear(event?, &mut text) {
                        Some(StreamEvent::End(reason)) => stop = reason,
                        Some(event) => yield event,
                        None => {}
                    }
                }
                talk.note_reply(text);
            }
        }
        yield StreamEvent::Native(work::record(&talk.messages[talk.begun_at..]));
        if let Some(usage) = talk.usage {
            yield StreamEvent::Usage(usage);
        }
        yield StreamEvent::End(stop);
    })
}

/// What a reply comes to.
enum Step {
    Calls(Vec<ToolCall>),
    /// Words of ours, where the model's would only be slower and less true.
    Say(String),
    /// The model's next words.
    Answer,
}

/// The dialogue behind one reply.
struct Talk {
    model: ModelId,
    request: Request,
    send: Sender,
    messages: Vec<Arc<Message>>,
    /// How many of the messages were there before this reply.
    begun_at: usize,
    usage: Option<Usage>,
}

impl Talk {
    async fn step(&mut self, work: &Work) -> Result<Step, ProviderError> {
        self.messages.push(work.news());
        self.begun_at += 1;
        if self.request.text_only {
            return Ok(Step::Answer);
        }
        let tools = self.request.tools.clone();
        let mut menu = Menu::new(work, &tools);
        if menu.leaves_nothing_to_do() {
            return Ok(self.say(words::done(work)));
        }
        let choice = loop {
            if let paths @ [_, ..] = &menu.half_done()[..] {
                self.note_reply(json!({"action": "edit", "files": paths}).to_string());
                break Choice::Write(paths.into());
            }
            let (text, _) =
                self.text(self.ask(Some(menu.schema()), CHOICE_TOKENS, 0.0), |_| false).await?;
            match menu.read(&text) {
                Choice::Needless if menu.stop_looking() => drop(self.messages.pop()),
                choice => break choice,
            }
        };
        Ok(match choice {
            Choice::Calls(calls) => Step::Calls(calls),
            Choice::Done => Step::Say(words::done(work)),
            // With no schema to hold it, a model may simply answer.
            Choice::Prose(text) => Step::Say(text),
            Choice::Broken(fault) => {
                return Err(ProviderError::new(ErrorKind::MalformedCall, fault));
            }
            Choice::Answer | Choice::Needless => {
                self.messages.push(
                    Message::user(words::answer(&scout::passages(work), &work.request)).into(),
                );
                Step::Answer
            }
            Choice::Write(paths) => {
                let mut calls = Vec::new();
                for path in &paths {
                    calls.extend(self.write(work, path).await?);
                }
                if calls.is_empty() {
                    Step::Say(words::stuck(work, &paths))
                } else {
                    Step::Calls(calls)
                }
            }
        })
    }

    /// The call that gives `path` its new text, unless the model twice writes nothing of use.
    async fn write(&mut self, work: &Work, path: &str) -> Result<Option<ToolCall>, ProviderError> {
        let old = work.shown(path).map(|shown| shown.text.as_str());
        self.messages.push(Message::user(words::write(path, old, &work.request)).into());
        let most = old.map_or(TEXT_TOKENS, |old| (old.len() as u32 + 600).min(TEXT_TOKENS * 2));
        let is_document = path.ends_with(".md") || old.is_some_and(|old| old.contains("```"));
        // Where the lines that it saw break off is no place to add any.
        let is_cut = work.shown(path).is_some_and(|shown| shown.next_line.is_some());
        let is_enough = |text: &str| !is_document && words::is_past_code(text);
        for (temperature, is_last) in [(0.0, false), (0.4, true)] {
            let (reply, stop) = self.text(self.ask(None, most, temperature), is_enough).await?;
            let code = words::code_in(&reply, is_document).filter(|_| stop == StopReason::Done);
            let call = code.and_then(|new| match old.filter(|old| !old.trim().is_empty()) {
                None => Some(call(
                    WRITE,
                    json!({"path": path, "content": mend::fresh(&new, path, &work.request)}),
                )),
                Some(old) => mend::rewrite(old, &new, work.clues.removes)
                    .filter(|new| !(is_cut && new.starts_with(old)))
                    .map(|new| {
                        call(EDIT, json!({"path": path, "old_string": old, "new_string": new}))
                    }),
            });
            if call.is_some() || is_last {
                return Ok(call);
            }
            self.messages.push(Message::user(words::again(path, &work.request)).into());
        }
        Ok(None)
    }

    fn say(&mut self, text: String) -> Step {
        self.note_reply(words::DONE.into());
        Step::Say(text)
    }

    /// The text of `reply`, which joins the dialogue. The model is cut short once it `is_enough`.
    async fn text(
        &mut self,
        mut reply: ReplyStream,
        is_enough: impl Fn(&str) -> bool,
    ) -> Result<(String, StopReason), ProviderError> {
        let (mut text, mut stop) = (String::new(), StopReason::Done);
        while let Some(event) = reply.next().await {
            match self.hear(event?, &mut text) {
                Some(StreamEvent::End(reason)) => stop = reason,
                _ if is_enough(&text) => {
                    text.truncate(text.trim_end().rfind('\n').unwrap_or(text.len()));
                    break;
                }
                _ => {}
            }
        }
        self.note_reply(text.clone());
        Ok((text, stop))
    }

    fn ask(&self, schema: Option<Value>, most: u32, temperature: f64) -> ReplyStream {
        let request = Request {
            system: words::system(&self.request.system, &self.request.tools).into(),
            tools: Arc::default(),
            messages: self.messages.clone(),
            temperature: self.request.temperature.or(Some(temperature)),
            max_tokens: self.request.max_tokens.or(Some(most)),
            ..self.request.clone()
        };
        (self.send)(request, Steering { schema })
    }

    /// Takes in an event, and gives it back if a listener could use it.
    fn hear(&mut self, event: StreamEvent, text: &mut String) -> Option<StreamEvent> {
        match &event {
            StreamEvent::Text(piece) => *text += piece,
            StreamEvent::Retry(_) => text.clear(),
            StreamEvent::Reasoning(_) | StreamEvent::End(_) => {}
            // Each request holds the one before, so the last tells how full the window is.
            StreamEvent::Usage(usage) => {
                let mut all = *usage;
                if let Some(earlier) = self.usage {
                    all += Usage { input_tokens: 0, cached_tokens: 0, ..earlier };
                }
                self.usage = Some(all);
                return None;
            }
            _ => return None,
        }
        Some(event)
    }

    fn note_reply(&mut self, text: String) {
        self.messages.push(said(&self.model, text));
    }
}

fn said(model: &ModelId, text: impl Into<String>) -> Arc<Message> {
    Message::Assistant(Reply { text: text.into(), ..Reply::new(model.clone()) }).into()
}

fn call(name: &str, arguments: Value) -> ToolCall {
    ToolCall { id: String::new(), name: name.into(), arguments: arguments.into() }
}
