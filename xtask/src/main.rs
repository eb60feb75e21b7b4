//! Repository chores, run as `cargo xtask CHORE`.

#![expect(clippy::print_stderr, reason = "a command-line tool")]

mod bench;
mod cross;
mod eval;
mod faults;
mod hot_code;
mod install;
mod lint;
mod live;
mod race;
mod shell;

use std::path::PathBuf;

use clap::Parser;

/// Repository chores.
#[derive(Parser)]
#[command(bin_name = "cargo xtask")]
enum Chore {
    /// Check formatting, clippy, rustdoc and the layering of the crates
    Lint,
    /// Type-check the macOS and Windows builds from Linux
    Cross,
    /// List the functions that a start runs, which the release build lays side by side
    HotCode,
    /// Measure how many small tasks an agent solves with a model
    Eval(eval::Options),
    /// Package the crates, install them outside the checkout, and use what was installed
    Install,
    /// Kill, cut and starve conversations at seeded moments, and check that each resumes
    Faults(faults::Options),
    /// Time Mermaid beside other agents
    Race(race::Options),
    /// Time what no other agent is compared on
    Bench(bench::Options),
    /// Install and start the real servers, and run the tests that need them
    Live {
        /// Also decode the recorded provider streams in this folder
        #[arg(long, value_name = "DIR")]
        recordings: Option<PathBuf>,
        /// Run only the tests whose names hold this
        filter: Option<String>,
    },
}

fn main() -> anyhow::Result<()> {
    match Chore::parse() {
        Chore::Lint => lint::run(),
        Chore::Cross => cross::run(),
        Chore::HotCode => hot_code::run(),
        Chore::Eval(options) => eval::run(&options),
        Chore::Install => install::run(),
        Chore::Faults(options) => faults::run(&options),
        Chore::Race(options) => race::run(&options),
        Chore::Bench(options) => bench::run(&options),
        Chore::Live { recordings, filter } => live::run(recordings, filter),
    }
}
