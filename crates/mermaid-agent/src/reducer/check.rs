//! Running the user's check before a turn counts as done.

use std::sync::Arc;

use mermaid_core::{Access, Note, Part};
use serde_json::json;

use super::state::{Check, Ending, Next, Phase, Ready};
use super::{CallOutcome, Cmd, Invocation, Job, Step, topic};
use crate::policy::{SHELL, Verdict};
use crate::{EventKind, Mode, Status};

const TRIES: u32 = 5;
const SECONDS: u32 = 3600;

impl Step<'_> {
    /// Ends the turn as done, unless a check must pass first.
    pub(super) fn finish_turn(&mut self, ready: Box<Ready>) -> Next {
        let settings = &self.shared.settings;
        let is_due = self.is_main()
            && settings.check.is_some()
            && !settings.no_execute
            && self.mode() != Mode::ReadOnly
            && (self.shared.tally.acted || !settings.check_only_after_changes);
        if !is_due {
            return Ending::DONE.into();
        }
        self.cmds.push(Cmd::Inspect(self.check_job(&ready)));
        Phase::Checking(ready, Check::Inspecting).into()
    }

    pub(super) fn on_check(
        &mut self,
        ready: Box<Ready>,
        check: Check,
        outcome: CallOutcome,
    ) -> Next {
        let command = self.check_command();
        let (ok, output) = match (outcome, check) {
            // The user gave the command, so it needs no approval. The model wrote what it runs, so
            // it is held in like any other.
            (CallOutcome::Inspected(intent), Check::Inspecting) => {
                if intent.access.iter().any(Access::runs_outside)
                    && self.shared.policy.judge(SHELL, &intent) != Verdict::Allow
                {
                    let error = format!(
                        "the check was not run, since no sandbox works here: allow it with the rule {SHELL}({command})"
                    );
                    return Next::stop(Status::Blocked, error);
                }
                let confinement =
                    self.shared.policy.confinement(&self.lasting.limits(), &intent.access);
                self.emit(EventKind::CheckStarted { command });
                self.cmds
                    .push(Cmd::Run { job: Job { confinement, ..self.check_job(&ready) }, intent });
                return Phase::Checking(ready, Check::Running).into();
            }
            (CallOutcome::Finished { ok, parts, .. }, _) => {
                (ok, Part::join_text(&parts).into_owned())
            }
            _ => return Phase::Checking(ready, check).into(),
        };
        if check == Check::Inspecting {
            return Next::stop(Status::Failed, format!("the check cannot be run: {output}"));
        }
        self.emit(EventKind::CheckFinished { ok, output: output.clone() });
        self.turn.failed_checks += u32::from(!ok);
        if check == Check::Interrupted {
            Ending::INTERRUPTED.into()
        } else if ok && self.turn.queue.is_empty() {
            Ending::DONE.into()
        } else if ok {
            self.request(ready)
        } else if self.turn.failed_checks >= TRIES {
            Next::stop(
                Status::Failed,
                format!("the check `{command}` still fails after {TRIES} tries"),
            )
        } else {
            let text = format!(
                "You are not done: `{command}` must pass. Fix the cause of this.\n{output}"
            );
            self.turn.notes.push(Note::new(topic::CHECK, text));
            self.request(ready)
        }
    }

    fn check_command(&self) -> String {
        self.shared.settings.check.clone().unwrap_or_default()
    }

    fn check_job(&self, ready: &Ready) -> Job {
        let arguments = Arc::new(json!({"command": self.check_command(), "timeout": SECONDS}));
        let job = self.job(ready, 0, topic::CHECK, Invocation { tool: SHELL.into(), arguments });
        // The rest is for the words around it.
        Job { output_cap: job.output_cap / 4 * 3, ..job }
    }
}
