//! The log's entries as the events that a frontend already knows how to show.

use mermaid_core::{Message, Part};
use mermaid_session::{Compaction, Entry, Shown};

use crate::{EventKind, Prompt};

pub(super) fn of(entries: &[Entry]) -> Vec<EventKind> {
    let mut events = Vec::new();
    for (place, entry) in entries.iter().enumerate() {
        if let Entry::Compacted(Compaction { summary, tokens, usage, .. }) = entry {
            let (summary, (tokens_before, tokens_after)) = (summary.clone(), *tokens);
            events.extend(usage.map(EventKind::Usage));
            events.push(EventKind::Compacted { summary, tokens_before, tokens_after });
        }
        let Entry::Message { message, shown, .. } = entry else { continue };
        match &**message {
            Message::User { parts } => {
                events.extend(
                    prompts(parts).into_iter().map(|prompt| EventKind::Prompted { prompt, place }),
                );
            }
            Message::Assistant(reply) => {
                if !reply.reasoning.is_empty() {
                    events.push(EventKind::Reasoning { delta: reply.reasoning.clone() });
                }
                events.extend(reply.usage.map(EventKind::Usage));
                events.push(EventKind::Replied {
                    text: reply.text.clone(),
                    calls: reply.calls.clone(),
                });
            }
            Message::Tool(result) => {
                let Shown { subject, diff, usage } = shown.clone();
                events.extend(usage.map(EventKind::Usage));
                let (call_id, name) = (result.call_id.clone(), result.name.clone());
                events.extend(subject.map(|subject| EventKind::ToolStarted {
                    call_id,
                    name,
                    subject,
                }));
                let mut result = result.clone();
                result.parts.retain(|part| !matches!(part, Part::Note(_)));
                events.push(EventKind::ToolFinished { result, diff });
            }
        }
    }
    events
}

fn prompts(parts: &[Part]) -> Vec<Prompt> {
    let mut prompts: Vec<Prompt> = Vec::new();
    for part in parts {
        match (part, prompts.last_mut()) {
            (Part::Text(text), _) => prompts.push(text.into()),
            (Part::Image(image), Some(prompt)) => prompt.images.push(image.clone()),
            (Part::Image(image), None) => {
                prompts.push(Prompt { images: vec![image.clone()], ..Prompt::default() })
            }
            (Part::Note(_), _) => {}
        }
    }
    prompts
}
