//! From a conversation's events to the updates that an editor shows.

use std::mem;
use std::path::PathBuf;

use mermaid_agent::{AgentId, Approval, ContextUse, EventKind, Reversal, Status};
use mermaid_core::{Part, ToolCall, ToolResult};
use serde_json::{Value, json};

use crate::calls::Calls;
use crate::content::{self, fenced, inert};

/// The id under which the check is shown as a call. No other call is open then.
const CHECK: &str = "check";

#[derive(Default)]
pub(crate) struct Updates {
    unsent: Vec<Value>,
    calls: Calls,
    message: Message,
    /// What the latest progress was about.
    activity: String,
    window: Option<u64>,
    cost_usd: Option<f64>,
}

/// How the agent's message stands. An editor joins its chunks until something else comes.
#[derive(Clone, Copy, Default, PartialEq)]
enum Message {
    #[default]
    Empty,
    /// It ends in text that the model may yet take back.
    Streaming,
    Settled,
}

impl Updates {
    pub(crate) fn new(folder: PathBuf) -> Self {
        Self { calls: Calls::new(folder), ..Self::default() }
    }

    pub(crate) fn take(&mut self) -> Vec<Value> {
        mem::take(&mut self.unsent)
    }

    pub(crate) fn push(&mut self, update: Value) {
        self.unsent.push(update);
    }

    pub(crate) fn show(&mut self, agent: AgentId, event: &EventKind) {
        if agent == AgentId::MAIN {
            self.show_main(event);
        }
        match event {
            EventKind::SubagentStarted { name, .. } => self.calls.name_subagent(agent, name),
            EventKind::Replied { calls, .. } => {
                calls.iter().for_each(|it| self.announce(agent, it))
            }
            EventKind::ToolStarted { call_id, name, subject, .. } => {
                self.unsent.extend(self.calls.start(agent, call_id, name, subject));
            }
            EventKind::ToolOutput { call_id, delta, .. } => {
                self.calls.add_output(agent, call_id, delta);
            }
            EventKind::ToolFinished { result, diff, .. } => {
                self.unsent.extend(self.calls.finish(agent, result, diff.as_deref()));
            }
            EventKind::Usage(usage) => {
                self.cost_usd =
                    self.cost_usd.into_iter().chain(usage.cost_usd).reduce(|a, b| a + b);
                if agent == AgentId::MAIN {
                    self.gauge(usage.input_tokens + usage.output_tokens);
                }
            }
            EventKind::Notice { message } | EventKind::OpFailed { message } => self.remark(message),
            _ => {}
        }
    }

    /// Shows an event of the transcript, where the prompts are news too.
    pub(crate) fn replay(&mut self, event: &EventKind) {
        let EventKind::Prompted { prompt, .. } = event else {
            return self.show(AgentId::MAIN, event);
        };
        self.end_calls();
        self.begin_message();
        let text = Some(content::text(&prompt.text)).filter(|_| !prompt.text.is_empty());
        for block in text.into_iter().chain(prompt.images.iter().map(content::image)) {
            self.chunk("user_message_chunk", block);
        }
    }

    fn show_main(&mut self, event: &EventKind) {
        match event {
            EventKind::Text { delta, .. } => {
                let gap = if self.message == Message::Settled { "\n\n" } else { "" };
                self.chunk("agent_message_chunk", content::text(&format!("{gap}{delta}")));
                self.message = Message::Streaming;
            }
            EventKind::Reasoning { delta, .. } => {
                self.chunk("agent_thought_chunk", content::text(delta));
            }
            EventKind::Replied { .. } if self.message == Message::Streaming => {
                self.message = Message::Settled;
            }
            EventKind::Replied { text, .. } if !text.is_empty() => self.say(text),
            EventKind::Retrying(retry) => {
                self.void();
                let (reason, seconds) = (&retry.reason, retry.wait_ms as f64 / 1000.0);
                self.remark(&format!("{reason}; attempt {} in {seconds:.1} s", retry.attempt));
            }
            EventKind::Requested { context_tokens, .. } => {
                self.void();
                self.gauge(*context_tokens);
            }
            EventKind::ModelReady { info, .. } => self.window = Some(info.context_window.into()),
            EventKind::Progress(progress) if progress.activity != self.activity => {
                self.activity.clone_from(&progress.activity);
                self.remark(&progress.activity);
            }
            EventKind::CheckStarted { command, .. } => {
                let arguments = json!({"command": command}).into();
                self.announce(
                    AgentId::MAIN,
                    &ToolCall { id: CHECK.into(), name: CHECK.into(), arguments },
                );
                self.unsent.extend(self.calls.start(AgentId::MAIN, CHECK, CHECK, command));
            }
            EventKind::CheckFinished { ok, output, .. } => {
                let parts = vec![Part::Text(output.clone())];
                let result =
                    ToolResult { call_id: CHECK.into(), name: CHECK.into(), ok: *ok, parts };
                self.unsent.extend(self.calls.finish(AgentId::MAIN, &result, None));
            }
            EventKind::Compacting => self.remark("summarising the conversation"),
            EventKind::Compacted { tokens_before: before, tokens_after: after, .. } => {
                self.remark(&format!("compacted from about {before} tokens to {after}"));
                self.gauge(*after);
            }
            EventKind::Context(context) => self.say(&table(context)),
            EventKind::Restored { files: Some(files), .. } => {
                self.say(&fenced("", &files.to_string()))
            }
            EventKind::Restored { reversal: Reversal::Redo, .. } => {
                self.say("There is nothing to redo.")
            }
            EventKind::Restored { .. } => self.say("There is nothing to undo."),
            EventKind::Diff { diff, .. } if diff.is_empty() => self.say("No file has changed."),
            EventKind::Diff { diff, .. } => self.say(&fenced("diff", diff)),
            EventKind::TurnEnded { status, error, .. } => {
                self.end_calls();
                // A failure is the prompt's own answer.
                error.iter().filter(|_| *status != Status::Failed).for_each(|it| self.remark(it));
            }
            _ => {}
        }
    }

    /// The user has spoken, so the agent's next words begin a message.
    pub(crate) fn begin_message(&mut self) {
        self.message = Message::Empty;
    }

    /// Says something in Mermaid's own voice.
    pub(crate) fn remark(&mut self, message: &str) {
        let remark = format!("> Mermaid: {}", inert(message));
        if self.message == Message::Streaming {
            self.chunk("agent_message_chunk", content::text(&format!("\n\n{remark}\n\n")));
        } else {
            self.say(&remark);
        }
    }

    pub(crate) fn show_output(&mut self) {
        self.unsent.extend(self.calls.new_output());
    }

    pub(crate) fn end_calls(&mut self) {
        self.unsent.extend(self.calls.abandon());
    }

    /// Shows in its call what an approval asks, and gives the same for the request.
    pub(crate) fn preview(&mut self, agent: AgentId, approval: &Approval) -> Value {
        let call = self.calls.preview(agent, approval);
        let mut update = call.clone();
        update["sessionUpdate"] = "tool_call_update".into();
        self.push(update);
        call
    }

    /// An editor cannot take text back, so it is told that the text does not count.
    fn void(&mut self) {
        if self.message == Message::Streaming {
            self.message = Message::Settled;
            self.remark("the reply above broke off, and is discarded");
        }
    }

    fn announce(&mut self, agent: AgentId, call: &ToolCall) {
        self.unsent.push(self.calls.announce(agent, call));
        self.message = Message::Empty;
    }

    fn say(&mut self, markdown: &str) {
        let gap = if self.message == Message::Empty { "" } else { "\n\n" };
        self.chunk("agent_message_chunk", content::text(&format!("{gap}{markdown}")));
        self.message = Message::Settled;
    }

    fn chunk(&mut self, kind: &str, content: Value) {
        self.push(json!({"sessionUpdate": kind, "content": content}));
    }

    fn gauge(&mut self, used: u64) {
        if let Some(size) = self.window {
            let cost = self.cost_usd.map(|amount| json!({"amount": amount, "currency": "USD"}));
            self.push(
                json!({"sessionUpdate": "usage_update", "used": used, "size": size, "cost": cost}),
            );
        }
    }
}

fn table(context: &ContextUse) -> String {
    let rows = [
        ("System prompt", context.system),
        ("Instructions", context.instructions),
        ("Tools", context.tools),
        ("Messages", context.messages),
        ("Tool results", context.results),
        ("Images", context.images),
        ("Free", context.window.saturating_sub(context.used())),
    ];
    let rows = rows.map(|(part, tokens)| format!("\n| {part} | {tokens} |"));
    format!("| In the window | Tokens |\n| --- | ---: |{}", rows.concat())
}
