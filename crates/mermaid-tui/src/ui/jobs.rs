//! The conversation's background commands. They are counted when something happens, never on a timer.

use mermaid_app::Jobs;
use mermaid_core::text;

use super::Ui;
use crate::chat::Tone;
use crate::flows::Job;

const COMMAND_LENGTH: usize = 40;

impl Ui {
    pub(super) fn count_jobs(&mut self) {
        self.status.jobs = self.running_jobs().len();
    }

    /// They belong to the conversation, which is about to close.
    pub(super) fn stop_jobs(&mut self) {
        let commands = self.running_jobs();
        self.status.jobs = 0;
        if let Some(jobs) = self.jobs.take().filter(|_| !commands.is_empty()) {
            let noun = if commands.len() == 1 { "job" } else { "jobs" };
            self.stopped_jobs = Some(format!("Stopped the {noun} {}", commands.join(", ")));
            self.start(Job::StopJobs(jobs));
        }
    }

    pub(super) fn say_stopped_jobs(&mut self) {
        if let Some(line) = self.stopped_jobs.take() {
            self.chat.say(Tone::Plain, &line);
        }
    }

    fn running_jobs(&self) -> Vec<String> {
        let running = self.jobs.iter().flat_map(Jobs::list).filter(|job| job.ended.is_none());
        running.map(|job| format!("`{}`", text::one_line(&job.command, COMMAND_LENGTH))).collect()
    }
}
