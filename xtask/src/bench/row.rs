//! A figure beside its yardstick and budget, as a line of a Markdown table.

#![expect(clippy::print_stdout, reason = "the figures are the output")]

use std::fmt;
use std::time::Duration;

pub(super) struct Row {
    measure: String,
    ours: Figure,
    yardstick: Option<(String, Figure)>,
    budget: Option<Budget>,
}

#[derive(Clone, Copy)]
pub(super) enum Figure {
    Millis(f64),
    Bytes(u64),
}

#[derive(Clone, Copy)]
pub(super) enum Budget {
    AtMost(Figure),
    /// So many times the yardstick.
    Times(f64),
    /// So much more than the yardstick.
    Adds(Figure),
}

impl Row {
    pub(super) fn new(measure: impl Into<String>, ours: impl Into<Figure>) -> Self {
        Self { measure: measure.into(), ours: ours.into(), yardstick: None, budget: None }
    }

    pub(super) fn beside(self, name: impl Into<String>, figure: impl Into<Figure>) -> Self {
        Self { yardstick: Some((name.into(), figure.into())), ..self }
    }

    pub(super) fn within(self, budget: Budget) -> Self {
        Self { budget: Some(budget), ..self }
    }

    pub(super) fn print(&self) {
        print_line(self.cells().each_ref().map(String::as_str));
    }

    fn cells(&self) -> [String; 5] {
        let ours = self.ours.amount();
        let (yardstick, theirs) = match &self.yardstick {
            Some((name, figure)) => (format!("{name}, {figure}"), figure.amount()),
            None => (String::new(), 0.0),
        };
        let verdict = |limit| if ours <= limit { "met" } else { "OVER" };
        let (budget, verdict) = match self.budget {
            Some(Budget::AtMost(limit)) => (limit.to_string(), verdict(limit.amount()).into()),
            Some(Budget::Times(times)) => {
                (format!("{times}×"), format!("{}, {:.2}×", verdict(times * theirs), ours / theirs))
            }
            Some(Budget::Adds(more)) => {
                (format!("+{more}"), verdict(theirs + more.amount()).into())
            }
            None => Default::default(),
        };
        [self.measure.clone(), self.ours.to_string(), yardstick, budget, verdict]
    }
}

pub(super) fn print_heading() {
    print_line(["Measure", "Mermaid", "Yardstick", "Budget", "Verdict"]);
    print_line(["---"; 5]);
}

fn print_line([measure, ours, yardstick, budget, verdict]: [&str; 5]) {
    println!("| {measure:58} | {ours:>9} | {yardstick:32} | {budget:>8} | {verdict:11} |");
}

/// There must be at least one sample.
pub(super) fn median<T: Ord>(samples: impl IntoIterator<Item = T>) -> T {
    let mut samples = Vec::from_iter(samples);
    samples.sort();
    samples.swap_remove(samples.len() / 2)
}

/// The median of each column of `count` samples. Taken together, the columns meet the same noise.
pub(super) fn medians<const N: usize>(
    count: usize,
    sample: impl FnMut(usize) -> anyhow::Result<[Duration; N]>,
) -> anyhow::Result<[Duration; N]> {
    let samples = (0..count).map(sample).collect::<Result<Vec<_>, _>>()?;
    Ok(std::array::from_fn(|column| median(samples.iter().map(|it| it[column]))))
}

impl Figure {
    fn amount(self) -> f64 {
        match self {
            Self::Millis(millis) => millis,
            Self::Bytes(bytes) => bytes as f64,
        }
    }
}

impl From<Duration> for Figure {
    fn from(time: Duration) -> Self {
        Self::Millis(time.as_secs_f64() * 1e3)
    }
}

impl fmt::Display for Figure {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let (amount, unit) = match *self {
            Self::Millis(millis @ ..1e3) => (millis, "ms"),
            Self::Millis(millis) => (millis / 1e3, "s"),
            Self::Bytes(..1_000_000) => (self.amount(), "B"),
            Self::Bytes(_) => (self.amount() / 1e6, "MB"),
        };
        let decimals = usize::from(amount < 100.0) + usize::from(amount < 10.0);
        write!(out, "{amount:.decimals$} {unit}")
    }
}

#[cfg(test)]
mod tests {
    use super::Figure::Millis;
    use super::*;

    #[test]
    fn a_budget_is_a_limit_a_ratio_or_a_margin() {
        let judge = |budget| {
            let row = Row::new("search", Millis(1500.0)).beside("rg", Millis(750.0));
            row.within(budget).cells()[1..].join("|")
        };
        assert_eq!(judge(Budget::AtMost(Millis(50.0))), "1.50 s|rg, 750 ms|50.0 ms|OVER");
        assert_eq!(judge(Budget::Times(2.0)), "1.50 s|rg, 750 ms|2×|met, 2.00×");
        assert_eq!(judge(Budget::Times(1.2)), "1.50 s|rg, 750 ms|1.2×|OVER, 2.00×");
        assert_eq!(judge(Budget::Adds(Millis(800.0))), "1.50 s|rg, 750 ms|+800 ms|met");
    }
}
