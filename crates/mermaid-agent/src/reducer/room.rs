//! Keeping requests inside the window: by trimming old output, and failing that by a summary.

use std::path::PathBuf;

use mermaid_core::text;
use mermaid_session::{Entry, Trim};

use super::compaction::Plan;
use super::history::History;
use super::state::{Ending, Next, Ready};
use super::{Cmd, Step, size, trim};
use crate::Status;

pub(super) const WIDER_WINDOW: &str = "use a model with a larger window, or raise `num_ctx`, `context_window` or \
`max_context_tokens` in the settings";

/// Whether the next request fits.
pub(super) enum Room {
    Enough,
    AfterSummary(Plan),
    None(Ending),
}

impl Step<'_> {
    /// Opens an epoch if one is due, and makes room for `mail` bytes more, and for `revisions` if
    /// no epoch opens. A full window is brought down to about half, so that the cache that this
    /// costs is not lost again at the next step. Nothing is done unless the request then fits.
    pub(super) fn make_room(&mut self, ready: &Ready, mail: usize, revisions: usize) -> Room {
        let (window, history) = (ready.window(), &self.lasting.history);
        let for_reply = self.shared.settings.max_tokens.map_or((window / 8).min(32_000), u64::from);
        let limit = window - for_reply.min(window / 2);
        let old_images = trim::of_old_images(history).map(Entry::Trimmed);
        if old_images.is_none()
            && self.due_epoch(ready).is_none()
            && history.tokens() + size::tokens(mail + revisions) <= limit
        {
            return Room::Enough;
        }

        let opening: Vec<_> = self.latest_epoch(ready).into_iter().chain(old_images).collect();
        let (trial, incoming) = (history.after(opening.clone()), size::tokens(mail));
        let size = trial.tokens() + incoming;
        let size_after =
            |trim: &Option<Trim>| trial.after(trim.clone().map(Entry::Trimmed)).tokens() + incoming;
        let mut trim = None;
        if size > limit {
            trim = self.trim_to_free(&trial, size - window / 2, 0);
            if size_after(&trim) > limit.min(window / 3 * 2) {
                let trimmed = trial.after(trim.clone().map(Entry::Trimmed));
                let plan = self.plan_summary(&trimmed, window, window / 5, window / 8);
                if let Some(plan) = plan.filter(|plan| plan.tokens_left + incoming < window) {
                    return Room::AfterSummary(plan);
                }
                trim = self.trim_to_free(&trial, size - window / 2, size - limit);
            }
        }
        let (size, model) = (size_after(&trim), &ready.epoch.model);
        if size >= window {
            let plan = self.plan_whole_summary(window);
            if let Some(plan) = plan.filter(|plan| plan.tokens_left + incoming < limit) {
                return Room::AfterSummary(plan);
            }
            let error = format!(
                "the request needs about {size} tokens, but {model} has a window of {window}: send \
                 less, start a new conversation, {WIDER_WINDOW}"
            );
            return Room::None(Ending::because(Status::Failed, error));
        }
        opening.into_iter().for_each(|entry| self.log(entry));
        trim.into_iter().for_each(|trim| self.trim_output(trim));
        Room::Enough
    }

    /// Halves a request that the provider says is too long, whatever its window was taken to be.
    /// Gives `ready` back if nothing can go.
    pub(super) fn shrink(&mut self, ready: Box<Ready>, attempt: u8) -> Result<Next, Box<Ready>> {
        let history = &self.lasting.history;
        let size = history.tokens();
        let old_output = self.trim_to_free(history, size / 2, 0);
        if (attempt > 1 || old_output.is_none())
            && let Some(plan) =
                self.plan_summary(history, size.min(ready.window()), size / 8, size / 8)
        {
            return Ok(self.compact(ready, plan.in_brief()));
        }
        match old_output.or_else(|| self.trim_to_free(history, size / 2, size / 4)) {
            Some(trim) => self.trim_output(trim),
            None => return Err(ready),
        }
        Ok(self.request(ready))
    }

    fn trim_to_free(&self, history: &History, wanted: u64, needed: u64) -> Option<Trim> {
        trim::to_free(history, wanted, needed, &self.shared.policy.scratch)
    }

    fn trim_output(&mut self, trim: Trim) {
        let removed: Vec<_> =
            trim::removed(&self.lasting.history, &trim).map(String::from).collect();
        removed.into_iter().for_each(|text| drop(self.keep_in_file(text)));
        self.log(Entry::Trimmed(trim));
        if self.is_main() {
            self.notice_once(
                "the context is nearly full, so old tool output is no longer sent".into(),
            );
        }
    }

    /// `text` within `cap` bytes. If its middle must go, it says where the whole is.
    pub(super) fn clip(&mut self, text: String, cap: usize) -> String {
        if text.len() <= cap {
            return text;
        }
        let file = self.keep_in_file(text.clone());
        text::clip_to_file(&text, cap, &file)
    }

    pub(super) fn keep_in_file(&mut self, text: String) -> PathBuf {
        let name = trim::file_name(&text);
        let path = self.shared.policy.scratch.join(&name);
        self.cmds.push(Cmd::Keep { name, text });
        path
    }
}
