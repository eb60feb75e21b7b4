//! Tool calls that a model wrote as text, because its server or template did not catch them.
//!
//! Markup counts as a call only if it ends the reply, stands outside code, is not introduced as an
//! example, and is not copied from something that the model was shown.

mod forms;
#[cfg(test)]
mod tests;

use async_stream::try_stream;
use futures_util::TryStreamExt;
use mermaid_core::{
    ErrorKind, Part, ProviderError, ReplyStream, Request, StopReason, StreamEvent, ToolCall,
};

use self::forms::Reading;

/// How a call may begin, spaces aside: anywhere, on a new line, and as the whole reply.
const TAGS: [&str; 4] = ["<tool_call>", "<function=", "[TOOL_CALLS]", "<|python_tag|>"];
const BARE: [&str; 2] = ["{\"name\"", "[{\"name\""];
const FENCED: [&str; 4] =
    ["```{\"name\"", "```[{\"name\"", "```json{\"name\"", "```json[{\"name\""];
/// No opening is longer, with any fair amount of indentation.
const LOOK_AHEAD: usize = 64;
const EXAMPLE_WORDS: [&str; 7] =
    ["example:", "example,", "example of", "e.g.", "such as", "like this", "format:"];

/// `reply` with the calls in its text made real. Text that may be a call is held back until it ends.
pub(crate) fn recover(request: Request, reply: ReplyStream) -> ReplyStream {
    let events = try_stream! {
        let mut watch = Watch::default();
        for await event in reply {
            let event = event?;
            match &event {
                StreamEvent::Text(piece) => {
                    yield StreamEvent::Text(watch.release(piece).into());
                    continue;
                }
                StreamEvent::Call(_) => watch.has_calls = true,
                StreamEvent::Retry(_) => watch = Watch::default(),
                StreamEvent::End(stop) => match watch.calls(&request, *stop)? {
                    Some(calls) => {
                        for call in calls {
                            yield StreamEvent::Call(call);
                        }
                    }
                    None => yield StreamEvent::Text(watch.text.split_off(watch.shown)),
                },
                _ => {}
            }
            yield event;
        }
    };
    let is_blank =
        |event: &StreamEvent| matches!(event, StreamEvent::Text(text) if text.is_empty());
    Box::pin(events.try_filter(move |event| std::future::ready(!is_blank(event))))
}

#[derive(Default)]
struct Watch {
    text: String,
    /// How much of the text has been passed on.
    shown: usize,
    /// Whether the rest begins like a call.
    is_holding: bool,
    /// Whether the line so far has more than spaces.
    is_in_line: bool,
    is_past_start: bool,
    is_in_fence: bool,
    is_in_span: bool,
    has_calls: bool,
}

impl Watch {
    /// Takes in `piece`, and gives what is now sure to be plain text.
    fn release(&mut self, piece: &str) -> &str {
        self.text += piece;
        let from = self.shown;
        while let Some(next) = self.text[self.shown..].chars().next().filter(|_| !self.is_holding) {
            let rest = &self.text[self.shown..];
            match self.opens_call(next, rest) {
                Some(true) => self.is_holding = true,
                Some(false) => self.pass(next, rest.starts_with("```") || rest.starts_with("~~~")),
                None => break,
            }
        }
        &self.text[from..self.shown]
    }

    /// Unset if it is too soon to tell, of a call or of a fence.
    fn opens_call(&self, next: char, rest: &str) -> Option<bool> {
        let openings: &[&[&str]] = match next {
            '`' | '~' if !self.is_in_line && rest.len() < 3 => return None,
            '`' if !self.is_past_start => &[&FENCED],
            _ if self.is_in_fence || self.is_in_span => return Some(false),
            '{' | '[' if !self.is_in_line => &[&TAGS, &BARE],
            '<' | '[' => &[&TAGS],
            _ => return Some(false),
        };
        let ahead = squeezed(&rest[..rest.floor_char_boundary(LOOK_AHEAD)]);
        let mut openings = openings.iter().copied().flatten();
        if openings.clone().any(|opening| ahead.starts_with(opening)) {
            return Some(true);
        }
        let may_yet =
            rest.len() < LOOK_AHEAD && openings.any(|opening| opening.starts_with(&ahead));
        (!may_yet).then_some(false)
    }

    fn pass(&mut self, next: char, is_fence: bool) {
        self.shown += next.len_utf8();
        match next {
            '\n' => (self.is_in_line, self.is_in_span) = (false, false),
            _ if is_fence && !self.is_in_line => self.is_in_fence ^= true,
            '`' => self.is_in_span ^= true,
            _ => {}
        }
        self.is_in_line |= !next.is_whitespace();
        self.is_past_start |= self.is_in_line;
    }

    /// The calls that the held text stands for, if it does.
    fn calls(
        &self,
        request: &Request,
        stop: StopReason,
    ) -> Result<Option<Vec<ToolCall>>, ProviderError> {
        let (lead, held) = self.text.split_at(self.shown);
        let lead_in = lead.trim_end().lines().next_back().unwrap_or_default().to_lowercase();
        if !self.is_holding
            || self.has_calls
            || stop == StopReason::Refusal
            || (lead_in.ends_with(':') && EXAMPLE_WORDS.iter().any(|words| lead_in.contains(words)))
            || is_copied(held, request)
        {
            return Ok(None);
        }
        let is_offered = |call: &ToolCall| request.tools.iter().any(|tool| tool.name == call.name);
        let malformed = |fault| Err(ProviderError::new(ErrorKind::MalformedCall, fault));
        match forms::read(held) {
            Reading::Tagged(calls) => Ok(Some(calls)),
            Reading::Bare(calls) if !self.is_past_start && calls.iter().all(is_offered) => {
                Ok(Some(calls))
            }
            Reading::Unfinished if stop == StopReason::Length => {
                malformed("the output limit cut the call short".into())
            }
            Reading::Broken(fault) => malformed(format!("the call is not valid JSON ({fault})")),
            Reading::Bare(_) | Reading::Unfinished | Reading::Prose => Ok(None),
        }
    }
}

fn is_copied(markup: &str, request: &Request) -> bool {
    let core = squeezed(forms::core(markup));
    let mut shown =
        request.messages.iter().flat_map(|message| message.parts()).filter_map(Part::as_text);
    shown.any(|text| squeezed(&text).contains(&core))
}

fn squeezed(text: &str) -> String {
    text.split_whitespace().collect()
}
