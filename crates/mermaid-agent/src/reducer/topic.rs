//! The topics of the loop's own notes.

pub(super) const ATTACHMENT: &str = "attachment";
pub(super) const CHECK: &str = "check";
pub(super) const NEWS: &str = "news";
pub(super) const NUDGE: &str = "nudge";
pub(super) const PERMISSIONS: &str = "permissions";
pub(super) const SUMMARY: &str = "summary";
pub(super) const UNDO: &str = "undo";

/// Whether it is about something that happened, and not about how things stand.
pub(super) fn is_passing(topic: &str) -> bool {
    is_output(topic) || [NUDGE, SUMMARY, UNDO].contains(&topic)
}

/// Whether it holds the text of a file or a command, which is bounded and trimmed like a result.
pub(super) fn is_output(topic: &str) -> bool {
    [ATTACHMENT, CHECK, NEWS].contains(&topic)
}
