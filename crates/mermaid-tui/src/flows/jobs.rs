//! Looking at background commands, and stopping them.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::path::Path;

use futures_util::future::join_all;
use mermaid_app::setup::Guide;
use mermaid_app::{JobInfo, Jobs};
use mermaid_core::text;

use super::{Flow, Outcome, item};
use crate::ui::Msg;

const COMMAND_LENGTH: usize = 48;
const TAIL_BYTES: u64 = 8 * 1024;
const TAIL_LINES: usize = 12;

impl Flow {
    pub(super) async fn manage_jobs(&self, jobs: Jobs) -> Outcome {
        let choices = jobs.list().into_iter().rev().map(|job| {
            let label = item(title(&job), state(&job));
            (job, label)
        });
        let choices: Vec<_> = choices.collect();
        if choices.is_empty() {
            self.tell(Msg::Hint("No command has run in the background".into()));
            return Ok(());
        }
        let job = self.pick(("Jobs", ""), choices, 0).await?;
        let title = format!("Job {}", title(&job));
        let choices =
            vec![(false, item("Show the end of its log", "")), (true, item("Stop it", ""))];
        if job.ended.is_none() && self.pick((&title, ""), choices, 0).await? {
            // The conversation tells the user of its end, as it does the model.
            self.during("Stopping the job", jobs.stop(job.id)).await;
            return Ok(());
        }
        let (log, path) = (job.log.clone(), job.log.display());
        let tail = self.blocking(move |_| tail(&log)).await?;
        let tail = tail.map_err(|error| format!("cannot read {path}: {error}"))?;
        self.say(&format!("{title} · {}\n{tail}All of its log is in {path}", state(&job)));
        Ok(())
    }
}

pub(super) async fn stop_all(jobs: &Jobs) {
    join_all(jobs.list().into_iter().map(|job| jobs.stop(job.id))).await;
}

fn title(job: &JobInfo) -> String {
    format!("{}: {}", job.id, text::one_line(&job.command, COMMAND_LENGTH))
}

fn state(job: &JobInfo) -> String {
    job.ended.clone().unwrap_or_else(|| {
        let facts =
            [Some("running".into()), job.url.clone(), job.pid.map(|it| format!("pid {it}"))];
        facts.into_iter().flatten().collect::<Vec<_>>().join(" · ")
    })
}

fn tail(log: &Path) -> io::Result<String> {
    let (mut file, mut bytes) = (File::open(log)?, Vec::new());
    file.seek(SeekFrom::Start(file.metadata()?.len().saturating_sub(TAIL_BYTES)))?;
    file.take(TAIL_BYTES).read_to_end(&mut bytes)?;
    let text = String::from_utf8_lossy(&bytes);
    let lines: Vec<_> = text.lines().collect();
    let last = &lines[lines.len().saturating_sub(TAIL_LINES)..];
    Ok(last.iter().map(|line| format!("│ {line}\n")).collect())
}
