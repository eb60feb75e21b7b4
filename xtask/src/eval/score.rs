//! Totals over tasks.

use std::iter::Sum;
use std::ops::AddAssign;

#[derive(Clone, Copy, Default)]
pub(super) struct Score {
    pub(super) tasks: u32,
    pub(super) solved: u32,
    pub(super) timed_out: u32,
    pub(super) seconds: f64,
    /// Requests to the model.
    pub(super) steps: u64,
    /// A request that was cut off reports no tokens.
    pub(super) tokens_in: u64,
    pub(super) tokens_out: u64,
}

pub(super) fn table(rows: &[(String, Score)]) -> String {
    let mut table =
        "           solved  timed out  | a task: seconds  steps  tokens in  tokens out\n"
            .to_owned();
    for (label, score) in rows {
        let Score { tasks, solved, timed_out, .. } = *score;
        let counts = [score.steps, score.tokens_in, score.tokens_out];
        let [steps, input, output] = counts.map(|count| count as f64 / f64::from(tasks));
        let (solved, seconds) = (format!("{solved}/{tasks}"), score.seconds / f64::from(tasks));
        table += &format!(
            "{label:<10} {solved:>6} {timed_out:>10}  | {seconds:>15.1} {steps:>6.1} {input:>10.0} {output:>11.0}\n"
        );
    }
    table
}

impl AddAssign for Score {
    fn add_assign(&mut self, other: Self) {
        self.tasks += other.tasks;
        self.solved += other.solved;
        self.timed_out += other.timed_out;
        self.seconds += other.seconds;
        self.steps += other.steps;
        self.tokens_in += other.tokens_in;
        self.tokens_out += other.tokens_out;
    }
}

impl Sum for Score {
    fn sum<I: Iterator<Item = Self>>(scores: I) -> Self {
        let mut total = Self::default();
        scores.for_each(|score| total += score);
        total
    }
}
