//! The `job` tool.

use std::time::Duration;

use mermaid_core::text::one_line;
use mermaid_core::{Confinement, Fact, Intent, Output, Tool, ToolContext, ToolError, async_trait};
use tokio::time;

use super::jobs::Job;
use super::{JobInfo, Jobs, ROOM_FOR_SANDBOX, Url, with_notes};
use crate::shell::lock;

/// How long a look waits for a quiet job.
const WAIT: Duration = Duration::from_secs(5);
/// How long it goes on for the rest of what the job is saying, or for its end.
const SETTLE: Duration = Duration::from_millis(200);

pub(super) struct Look(pub(super) Jobs);

/// Get a background command's new output, or stop it.
#[derive(serde::Deserialize, schemars::JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Args {
    id: u32,
    stop: Option<bool>,
}

#[async_trait]
impl Tool for Look {
    const NAME: &str = "job";
    type Args = Args;

    fn intent(&self, args: &Args, _: &ToolContext) -> Result<Intent, ToolError> {
        let verb = if args.stop == Some(true) { "stop " } else { "" };
        Ok(Intent::harmless(format!("{verb}{}", args.id)))
    }

    async fn run(
        &self,
        Args { id, stop }: Args,
        context: &ToolContext,
    ) -> Result<Output, ToolError> {
        // A conversation that is loaded later may know another job by the same id.
        let known = context.ledger.running_jobs().get(&id);
        let is_meant = |job: &Job| {
            job.conversation == context.supervisor.conversation()
                && known.is_none_or(|it| *it == job.info.borrow().command)
        };
        let job = self.0.get(id).filter(|it| is_meant(it)).ok_or_else(|| missing(id, context))?;
        if stop == Some(true) {
            // Another agent's job is still running as far as that one knows.
            let may_act =
                !matches!(context.confinement, Confinement::Sandbox { write_project: false, .. });
            if known.is_none() && !may_act {
                return Err(ToolError::new(format!(
                    "Job {id} is not yours, and you are read-only."
                )));
            }
            job.stop(known.is_none()).await;
        } else {
            context.cancel.run_until_cancelled(wait_for_news(&job)).await;
        }

        let JobInfo { url, ended, .. } = job.info.borrow().clone();
        let remarks = job.remarks.get().map_or(&[][..], Vec::as_slice);
        let spare = if remarks.is_empty() { Url::MAX_BYTES } else { ROOM_FOR_SANDBOX };
        let output = lock(&job.unread).take(context.output_cap.saturating_sub(spare));
        let mut notes = Vec::from_iter(output.is_empty().then(|| "No new output.".into()));
        notes.push(match (&ended, url) {
            (Some(how), _) => format!("Job {id} has ended: {how}."),
            (None, Some(url)) => format!("Job {id} is running. URL: {url}"),
            (None, None) => format!("Job {id} is running."),
        });
        notes.extend_from_slice(remarks);
        let facts = Vec::from_iter(ended.map(|_| Fact::JobEnded(id)));
        Ok(Output { facts, ..Output::text(with_notes(&output, &notes)) })
    }
}

async fn wait_for_news(job: &Job) {
    let mut info = job.info.subscribe();
    let has_news = |it: &JobInfo| it.ended.is_some() || !lock(&job.unread).is_empty();
    if time::timeout(WAIT, info.wait_for(has_news)).await.is_ok() {
        drop(time::timeout(SETTLE, info.wait_for(|it| it.ended.is_some())).await);
    }
}

fn missing(id: u32, context: &ToolContext) -> ToolError {
    if (1..=context.ledger.last_job()).contains(&id) {
        let problem = format!(
            "Job {id} is from before Mermaid was restarted, and has ended. Start it again if it is needed."
        );
        return ToolError::new(problem).with_fact(Fact::JobEnded(id));
    }
    let running = context.ledger.running_jobs().iter();
    let running: Vec<_> = running.map(|(id, it)| format!("{id} ({})", one_line(it, 40))).collect();
    ToolError::new(match running.join(", ").as_str() {
        "" => format!("There is no job {id}. execute_command starts one when background is true."),
        running => format!("There is no job {id}. Running: {}", one_line(running, 600)),
    })
}
