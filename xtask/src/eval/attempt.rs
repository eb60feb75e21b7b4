//! One agent's go at one task.

use std::fmt;
use std::ops::ControlFlow;
use std::time::{Duration, Instant};

use anyhow::Result;

use super::MAX_STEPS;
use super::agent::Agent;
use super::events::Event;
use super::folder::{Ending, Folder, Verdict};
use super::score::Score;
use super::task::Task;

pub(super) struct Attempt {
    pub(super) score: Score,
    ending: Ending,
    verdict: Verdict,
    story: Story,
    changes: String,
}

/// What the agent has said and done so far.
#[derive(Default)]
struct Story {
    score: Score,
    text: String,
    last_reply: String,
    unfinished_reply: String,
    other_output: String,
}

impl Attempt {
    /// The check alone decides, so work that was done before a limit struck still counts.
    pub(super) fn make(
        agent: &Agent,
        folder: &Folder,
        task: &Task,
        limit: Duration,
    ) -> Result<Self> {
        folder.reset(task)?;
        let command = agent.command(folder, &task.prompt);
        let (start, mut story) = (Instant::now(), Story::default());
        let ending = folder.run(command, limit, |line| {
            let Ok(json) = serde_json::from_str(line) else {
                story.other_output += &format!("{line}\n");
                return ControlFlow::Continue(());
            };
            agent.events(&json).into_iter().try_for_each(|it| story.add(it, start.elapsed()))
        })?;
        let seconds = start.elapsed().as_secs_f64();
        let changes = folder.changes()?;
        let verdict = folder.check(task, &story.last_reply)?;
        let score = Score {
            tasks: 1,
            solved: verdict.is_ok().into(),
            timed_out: matches!(ending, Ending::TimedOut).into(),
            seconds,
            ..story.score
        };
        Ok(Self { score, ending, verdict, story, changes })
    }

    pub(super) fn transcript(&self, task: &Task) -> String {
        let Story { text, unfinished_reply, other_output, .. } = &self.story;
        let closing = [
            ("Unfinished reply", unfinished_reply.as_str()),
            ("Other output", other_output),
            ("Changes", &self.changes),
            ("Check", self.verdict.as_ref().err().map_or("passed", String::as_str)),
        ];
        let closing = closing.into_iter().filter(|(_, body)| !body.is_empty());
        let closing: String = closing.map(|(title, body)| section(title, body)).collect();
        format!("{}: {self}\n{}{text}{closing}", task.name, section("Prompt", &task.prompt))
    }
}

impl Story {
    /// Breaks at the request that would pass the step limit.
    fn add(&mut self, event: Event, elapsed: Duration) -> ControlFlow<()> {
        match event {
            Event::Request if self.score.steps == MAX_STEPS => return ControlFlow::Break(()),
            Event::Request => {
                self.score.steps += 1;
                self.unfinished_reply.clear();
            }
            Event::Delta(delta) => self.unfinished_reply += &delta,
            Event::Reply { text, calls } => {
                let title = format!("Reply {} at {elapsed:.0?}", self.score.steps);
                let calls: String = calls.iter().map(|call| format!("\ncall: {call}")).collect();
                self.text += &section(&title, format!("{text}{calls}").trim_start());
                self.last_reply = text;
                self.unfinished_reply.clear();
            }
            Event::Usage { input, output } => {
                self.score.tokens_in += input;
                self.score.tokens_out += output;
            }
            Event::Result { ok, text } => {
                self.text += &section(if ok { "Result" } else { "Result (failed)" }, &text);
            }
            Event::Note(text) => self.text += &section("Note", &text),
        }
        ControlFlow::Continue(())
    }
}

fn section(title: &str, body: &str) -> String {
    format!("\n=== {title}\n{}\n", body.trim_end())
}

impl fmt::Display for Attempt {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Score { seconds, steps, tokens_in, tokens_out, .. } = self.score;
        let verdict = if self.verdict.is_ok() { "solved" } else { "FAILED" };
        write!(
            f,
            "{verdict} {seconds:>6.1} s {steps:>3} steps {tokens_in:>6} in {tokens_out:>5} out"
        )?;
        match self.ending {
            Ending::Exited(status) if status.success() => Ok(()),
            Ending::Exited(status) => write!(f, "  ({status})"),
            Ending::TimedOut => write!(f, "  (time limit)"),
            Ending::Stopped => write!(f, "  (step limit)"),
        }
    }
}
