//! Having the model sum up the earlier messages. They stay as they are unless that frees room.

use std::sync::Arc;

use mermaid_core::{Message, ProviderError, Reply, Request, StopReason, StreamEvent, text};
use mermaid_session::{Compaction, Entry};

use super::history::History;
use super::state::{Draft, Ending, Next, Phase, Ready};
use super::{Step, size, summary, trim};
use crate::{EventKind, Status};

const TRIES: u8 = 2;
/// A summary of less than this many tokens is not worth a request.
const LEAST_WORTH: u64 = 300;

/// What a summary is to replace.
#[derive(Debug, Clone, PartialEq)]
pub(super) struct Plan {
    replaced: usize,
    /// The tokens that the conversation would have if the summary were empty.
    pub(super) tokens_left: u64,
    /// The tokens that a request is trusted to hold.
    window: u64,
    focus: Option<String>,
    /// Whether the model gets a shortened transcript in place of the messages themselves.
    in_brief: bool,
    is_requested: bool,
}

impl Plan {
    pub(super) fn in_brief(self) -> Self {
        Self { in_brief: true, ..self }
    }

    fn summary_tokens(&self) -> u64 {
        (self.window / 12).min(4000)
    }
}

/// A summary that is still arriving.
#[derive(Debug, Clone, PartialEq)]
pub(super) struct Summarising {
    pub(super) draft: Draft,
    plan: Plan,
    attempt: u8,
}

impl Step<'_> {
    /// Plans to keep the latest `tail` tokens and sum up the rest, if that could free `worth` tokens.
    pub(super) fn plan_summary(
        &self,
        history: &History,
        window: u64,
        tail: u64,
        worth: u64,
    ) -> Option<Plan> {
        let (mut replaced, mut kept) = (history.unread_from(), 0);
        // The prompts that the model has yet to answer stay where they are.
        if self.turn.unanswered.is_some() {
            let last_reply =
                history.messages.iter().rposition(|it| matches!(**it, Message::Assistant(_)));
            replaced = replaced.min(last_reply? + 1);
        }
        for (index, message) in history.messages.iter().enumerate().skip(1).rev() {
            kept += size::tokens(size::of_message(message));
            if kept > tail {
                break;
            }
            // A call is never parted from its result.
            if !matches!(**message, Message::Tool(_)) {
                replaced = replaced.min(index);
            }
        }
        self.plan(history, replaced, window, worth)
    }

    /// Plans to sum up results that the model has yet to read as well, as a last resort.
    pub(super) fn plan_whole_summary(&self, window: u64) -> Option<Plan> {
        let history = &self.lasting.history;
        let has_unread = history.unread_from() < history.messages.len();
        self.plan(history, history.messages.len(), window, 0).filter(|_| has_unread)
    }

    fn plan(&self, history: &History, replaced: usize, window: u64, worth: u64) -> Option<Plan> {
        let plan = Plan {
            replaced,
            tokens_left: 0,
            window,
            focus: None,
            in_brief: false,
            is_requested: false,
        };
        let tokens_left = self.compaction(history, &plan, String::new(), "").tokens.1;
        let is_worth = history.tokens().saturating_sub(tokens_left) >= worth.max(LEAST_WORTH);
        let is_new = self.turn.summarised_at != Some(self.turn.ticket.step);
        (is_worth && is_new).then_some(Plan { tokens_left, ..plan })
    }

    pub(super) fn compact_on_request(&mut self, ready: Box<Ready>, focus: Option<String>) -> Next {
        let Some(plan) = self.plan_summary(&self.lasting.history, ready.window(), 0, 0) else {
            self.notice("the conversation is too short for a summary to free any room");
            return self.begin_work(ready);
        };
        self.compact(ready, Plan { focus, is_requested: true, ..plan })
    }

    pub(super) fn compact(&mut self, ready: Box<Ready>, plan: Plan) -> Next {
        self.ask_for_summary(ready, plan, 1)
    }

    fn ask_for_summary(&mut self, ready: Box<Ready>, plan: Plan, attempt: u8) -> Next {
        if let Err(ending) = self.check_limits() {
            return ending.into();
        }
        let history = &self.lasting.history;
        let (old, tail) = history.messages.split_at(plan.replaced);
        let ask = summary::ask(plan.summary_tokens(), plan.focus.as_deref());
        let tail_bytes = tail.iter().map(|message| size::of_message(message)).sum();
        let tokens =
            (history.tokens() + size::tokens(ask.len())).saturating_sub(size::tokens(tail_bytes));
        // The messages as they were sent are in the provider's cache, and hold every detail.
        let as_sent = !plan.in_brief
            && self.due_epoch(&ready).is_none()
            && tokens + plan.summary_tokens() < plan.window;
        let request = Request { text_only: true, ..self.request_in_epoch() };
        if as_sent {
            let messages = old.iter().cloned().chain([summary::as_message(ask)]).collect();
            self.stream(&ready, Request { messages, ..request }, tokens);
        } else {
            let brief = summary::in_brief(old, size::bytes(plan.window / 2));
            let messages = vec![Arc::new(Message::user(format!("{brief}\n\n{ask}")))];
            let (system, tools) = (summary::SYSTEM.into(), Arc::default());
            self.stream(
                &ready,
                Request { system, tools, messages, ..request },
                plan.window / 3 * 2,
            );
        }
        self.emit(EventKind::Compacting);
        Phase::Compacting(Summarising { draft: Draft::new(ready), plan, attempt }).into()
    }

    pub(super) fn on_summary(
        &mut self,
        mut work: Summarising,
        piece: Result<StreamEvent, ProviderError>,
    ) -> Next {
        let reply = &mut *work.draft.reply;
        match piece {
            Ok(StreamEvent::Text(delta)) => reply.text += &delta,
            Ok(StreamEvent::Call(call)) => reply.calls.push(call),
            Ok(StreamEvent::Usage(usage)) => reply.usage = Some(usage),
            Ok(StreamEvent::Retry(retry)) => self.start_over(reply, retry),
            Ok(StreamEvent::End(StopReason::Refusal)) => {
                return self.try_again(work, "it declined");
            }
            Ok(StreamEvent::End(StopReason::Length))
                if reply.text.len() < size::bytes(work.plan.summary_tokens() / 2) =>
            {
                return self.try_again(work, "the output limit cut it short");
            }
            Ok(StreamEvent::End(_)) => return self.on_summary_end(work),
            Ok(_) => {}
            Err(error) => return self.try_again(work, &error.message),
        }
        Phase::Compacting(work).into()
    }

    fn on_summary_end(&mut self, work: Summarising) -> Next {
        let (Reply { text, calls, usage, .. }, plan) = (&*work.draft.reply, &work.plan);
        // Beside a call, text is only its announcement.
        if text.trim().is_empty() || !calls.is_empty() {
            return self.try_again(work, "it wrote no summary");
        }
        let history = &self.lasting.history;
        let summary = text::clip(text.trim(), size::bytes(plan.summary_tokens() / 2 * 3)).into();
        let whole = summary::in_full(&history.messages[..plan.replaced]);
        let file = self.shared.policy.scratch.join(trim::file_name(&whole));
        let compaction = self.compaction(history, plan, summary, &file.display().to_string());
        let (tokens_before, tokens_after) = compaction.tokens;
        if tokens_after >= tokens_before {
            return self.try_again(work, "its summary freed no room");
        }

        let (summary, ready) = (compaction.summary.clone(), work.draft.ready);
        self.pay_for(&work.draft.reply);
        self.keep_in_file(whole);
        self.log(Entry::Compacted(Compaction { usage: *usage, ..compaction }));
        self.latest_epoch(&ready).into_iter().for_each(|epoch| self.log(epoch));
        self.emit(EventKind::Compacted { summary, tokens_before, tokens_after });
        self.turn.summarised_at = Some(self.turn.ticket.step);
        if plan.is_requested { self.begin_work(ready) } else { self.request(ready) }
    }

    fn try_again(
        &mut self,
        Summarising { draft, plan, attempt }: Summarising,
        fault: &str,
    ) -> Next {
        self.pay_for(&draft.reply);
        if attempt < TRIES {
            return self.ask_for_summary(draft.ready, plan.in_brief(), attempt + 1);
        }
        let error = format!(
            "{} could not sum up the conversation ({fault}). Nothing was lost: try again, switch \
             model, or start a new conversation",
            draft.reply.model
        );
        Ending::because(Status::Failed, error).into()
    }

    fn compaction(
        &self,
        history: &History,
        plan: &Plan,
        summary: String,
        file: &str,
    ) -> Compaction {
        let keepsakes = summary::Keepsakes {
            history,
            replaced: plan.replaced,
            turn_began_at: self.turn.began_at,
            project: &self.shared.policy.project,
            room: size::bytes(plan.window / 12),
        };
        let opening = Arc::new(keepsakes.opening(&summary, file));
        let mut compaction =
            Compaction { replaced: plan.replaced, opening, summary, tokens: (0, 0), usage: None };
        let after = history.after([Entry::Compacted(compaction.clone())]).tokens();
        compaction.tokens = (history.tokens(), after);
        compaction
    }
}
