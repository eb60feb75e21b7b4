//! Guessing how much of a window things fill.

use mermaid_core::{Message, Part, ToolCall};
use mermaid_session::Epoch;

use super::history::History;
use crate::ContextUse;

/// Near enough for English and code. A provider's own count replaces the guess wherever it gives one.
const BYTES_PER_TOKEN: usize = 4;
const IMAGE_BYTES: usize = 1500 * BYTES_PER_TOKEN;
/// Roles and delimiters.
const MESSAGE_BYTES: usize = 16;

pub(super) fn tokens(bytes: usize) -> u64 {
    bytes.div_ceil(BYTES_PER_TOKEN) as u64
}

pub(super) fn bytes(tokens: u64) -> usize {
    tokens as usize * BYTES_PER_TOKEN
}

pub(super) fn of_epoch(epoch: &Epoch) -> usize {
    parts_of_epoch(epoch).iter().sum()
}

/// The system prompt, the standing notes and the tools.
fn parts_of_epoch(epoch: &Epoch) -> [usize; 3] {
    let standing = epoch.standing.iter().map(|note| note.text.len()).sum();
    [epoch.system.len(), standing, serde_json::to_string(&epoch.tools).map_or(0, |it| it.len())]
}

pub(super) fn of_parts(parts: &[Part]) -> usize {
    parts.iter().map(|part| part.as_text().map_or(IMAGE_BYTES, |text| text.len())).sum()
}

pub(super) fn of_message(message: &Message) -> usize {
    let Message::Assistant(reply) = message else {
        return MESSAGE_BYTES + of_parts(message.parts());
    };
    let of_call = |call: &ToolCall| {
        let arguments =
            serde_json::to_string(&call.arguments.object()).map_or(0, |json| json.len());
        MESSAGE_BYTES + call.name.len() + arguments
    };
    MESSAGE_BYTES + reply.text.len() + reply.calls.iter().map(of_call).sum::<usize>()
}

/// The history's tokens, shared out among its parts by their bytes.
pub(super) fn context_use(history: &History, window: u64) -> ContextUse {
    let [system, instructions, tools] = history.epoch.as_ref().map_or([0; 3], parts_of_epoch);
    let (mut messages, mut results, mut images) = (0, 0, 0);
    for message in &history.messages {
        let pictured = Part::images(message.parts()).count() * IMAGE_BYTES;
        let kind = if matches!(**message, Message::Tool(_)) { &mut results } else { &mut messages };
        *kind += of_message(message) - pictured;
        images += pictured;
    }
    let parts = [system, instructions, tools, messages, results, images];
    let all = parts.iter().sum::<usize>().max(1) as u128;
    let (mut bytes_so_far, mut shared_out) = (0, 0);
    let [system, instructions, tools, messages, results, images] = parts.map(|bytes| {
        bytes_so_far += bytes as u128;
        let up_to_here = (u128::from(history.tokens()) * bytes_so_far / all) as u64;
        up_to_here - std::mem::replace(&mut shared_out, up_to_here)
    });
    let (sent, cached) = (history.usage.input_tokens, history.usage.cached_tokens);
    ContextUse { window, system, instructions, tools, messages, results, images, sent, cached }
}
