//! Making the next request: limits, notes, queued prompts, and the room that they need.

use std::borrow::Cow;

use mermaid_core::{Message, Note, Part, Reply, Request, ToolResult, text};
use mermaid_session::{Entry, Trim};

use super::history::{epoch_bytes, parts_bytes, tokens};
use super::state::{Draft, Ending, Next, Phase, Ready};
use super::{Cmd, Prepared, Step};
use crate::{EventKind, Mode, Prompt, Status};

const CRASHED: &str = "Mermaid stopped before this call finished, so it may have run in part. \
Check before you repeat it.";
const WIDER_WINDOW: &str =
    "use a model with a larger window, or raise `num_ctx` or `context_window` in the settings";

impl Step<'_> {
    pub(super) fn on_prepared(&mut self, Prepared { info, epoch, notes }: Prepared) -> Next {
        let (model, window) = (&epoch.model, info.context_window);
        let fixed = tokens(epoch_bytes(&epoch));
        if fixed >= window.into() {
            let error = format!(
                "the system prompt and tools need about {fixed} tokens, but {model} has a window \
                 of {window}: {WIDER_WINDOW}"
            );
            return Next::stop(Status::Failed, error);
        }
        let reasoning = self.lasting.settings.reasoning.and_then(|it| info.nearest_reasoning(it));
        self.emit(EventKind::ModelReady {
            info: info.clone(),
            reasoning,
            name: crate::Profile::DEFAULT.into(),
            model: model.clone(),
        });

        for call in self.lasting.history.unanswered() {
            self.log(Entry::message(Message::Tool(ToolResult::failure(&call, CRASHED))));
        }
        if !info.tools && self.lasting.history.epoch.as_ref() != Some(&epoch) {
            self.notice(format!("{model} cannot call tools, so it can only talk: choose another model to work on files"));
        }
        if self.turn.ticket.turn == 1 && info.tools {
            for rule in self.lasting.policy.idle_denials(&epoch.tools).cloned().collect::<Vec<_>>()
            {
                self.notice(format!("the deny rule {rule} does nothing, since no tool has that name: check its spelling"));
            }
        }
        let may_change = self.lasting.policy.permissions.mode != Mode::ReadOnly
            && !self.lasting.settings.no_execute;
        if may_change && !epoch.tools.is_empty() {
            self.cmds.push(Cmd::Checkpoint);
        }
        let history = &self.lasting.history;
        self.turn.notes.extend(notes.into_iter().filter(|note| !history.knows(note)));
        self.request(Box::new(Ready { info, epoch }))
    }

    pub(super) fn request(&mut self, ready: Box<Ready>) -> Next {
        if let Err(ending) = self.check_limits().and_then(|()| self.deliver(&ready)) {
            return ending.into();
        }
        let (settings, history) = (&self.lasting.settings, &self.lasting.history);
        let request = Request {
            system: ready.epoch.system.clone(),
            tools: ready.epoch.tools.clone(),
            messages: history.messages.clone(),
            reasoning: settings.reasoning,
            temperature: settings.temperature,
            max_tokens: settings.max_tokens,
            cache_key: self.lasting.session.clone(),
        };
        let context_tokens = history.tokens();
        self.turn.ticket.step += 1;
        self.cmds.push(Cmd::Stream { ticket: self.turn.ticket, request });
        self.emit(EventKind::Requested { context_tokens });
        let reply = Box::new(Reply::new(ready.epoch.model.clone()));
        Phase::Streaming(Draft { ready, reply }).into()
    }

    fn check_limits(&self) -> Result<(), Ending> {
        let (settings, spent) = (&self.lasting.settings, self.turn.cost_usd);
        let error = match (settings.max_steps, settings.max_cost_usd) {
            (Some(max), _) if self.turn.ticket.step >= max => {
                format!("stopped at the step limit of {max}")
            }
            (_, Some(max)) if spent >= max => {
                format!("stopped at the cost limit of ${max}: ${spent:.4} spent")
            }
            _ => return Ok(()),
        };
        Err(Ending::because(Status::Limit, error))
    }

    /// Puts the waiting notes and prompts into the conversation as one message. If they do not fit
    /// they stay out of it, so that one huge prompt cannot spoil a conversation for good.
    fn deliver(&mut self, ready: &Ready) -> Result<(), Ending> {
        let notes =
            self.lasting.news.iter().chain(&self.turn.notes).cloned().chain(self.mode_note());
        let prompts = self.turn.opening.iter().chain(&self.turn.queue);
        let attachments =
            prompts.clone().flat_map(|it| &it.attachments).map(|it| Note::new("attachment", it));
        let fitted = |note: Note| {
            Part::Note(Note { text: text::clip(&note.text, ready.text_cap()).into(), ..note })
        };
        let parts: Vec<_> =
            notes.chain(attachments).map(fitted).chain(prompts.flat_map(prompt_parts)).collect();
        self.make_room(ready, tokens(parts_bytes(&parts)))?;
        if parts.is_empty() {
            return Ok(());
        }
        if !ready.info.vision && Part::images(&parts).next().is_some() {
            let model = &ready.epoch.model;
            self.notice(format!(
                "{model} cannot see images, so it gets only the text: choose a vision model"
            ));
        }
        let place = self.lasting.history.entries.len();
        self.log(Entry::message(Message::User { parts }));
        self.lasting.news.clear();
        self.turn.notes.clear();
        let had_queue = !self.turn.queue.is_empty();
        let prompts = self.turn.take_prompts();
        for prompt in prompts.clone() {
            self.emit(EventKind::Prompted { prompt, place });
        }
        self.turn.unanswered.get_or_insert((place, Vec::new())).1.extend(prompts);
        if had_queue {
            self.show_queue();
        }
        Ok(())
    }

    /// The model needs to know the mode only when it cannot write, or can again.
    fn mode_note(&self) -> Option<Note> {
        const TOPIC: &str = "permissions";
        let history = &self.lasting.history;
        let text = if self.lasting.policy.permissions.mode == Mode::ReadOnly {
            "The project is read-only now. Look and answer, but change nothing."
        } else {
            history.note_on(TOPIC)?;
            "The project is no longer read-only."
        };
        Some(Note::new(TOPIC, text)).filter(|note| !history.knows(note))
    }

    /// Opens an epoch if one is due, and trims old tool output when the window is nearly full: to
    /// half, so that the cache that this costs is not lost again at the next step. Neither is done
    /// unless the request then fits.
    fn make_room(&mut self, ready: &Ready, incoming: u64) -> Result<(), Ending> {
        let window = u64::from(ready.info.context_window);
        let for_reply =
            self.lasting.settings.max_tokens.map_or((window / 8).min(32_000), u64::from);
        let limit = window - for_reply.min(window / 2);

        let mut trial = Cow::Borrowed(&self.lasting.history);
        let epoch = (trial.epoch.as_ref() != Some(&ready.epoch)).then(|| ready.epoch.clone());
        if let Some(epoch) = &epoch {
            trial.to_mut().apply(Entry::Epoch(epoch.clone()));
        }
        let size = trial.tokens() + incoming;
        let trim =
            (size > limit).then(|| trial.trim_to_free(size - window / 2, size - limit)).flatten();
        if let Some(trim) = trim {
            trial.to_mut().apply(Entry::Trimmed(trim));
        }
        let (size, model) = (trial.tokens() + incoming, &ready.epoch.model);
        if size >= window {
            let error = format!(
                "the request needs about {size} tokens, but {model} has a window of {window}: send \
                 less, start a new conversation, {WIDER_WINDOW}"
            );
            return Err(Ending::because(Status::Failed, error));
        }
        epoch.into_iter().for_each(|epoch| self.log(Entry::Epoch(epoch)));
        trim.into_iter().for_each(|trim| self.trim_output(trim));
        Ok(())
    }

    pub(super) fn trim_output(&mut self, trim: Trim) {
        self.log(Entry::Trimmed(trim));
        self.notice("the context is nearly full, so old tool output is no longer sent");
    }
}

fn prompt_parts(prompt: &Prompt) -> impl Iterator<Item = Part> {
    let text = (!prompt.text.trim().is_empty()).then(|| Part::Text(prompt.text.clone()));
    text.into_iter().chain(prompt.images.iter().cloned().map(Part::Image))
}
