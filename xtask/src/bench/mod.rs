//! Times the real binary where no other agent is compared, beside a yardstick and a budget.

mod conversations;
mod doors;
mod editor;
mod inputs;
#[cfg(unix)]
mod mcp;
mod model;
mod projects;
mod row;
mod screen;
mod screenshot;
mod stage;
mod turn;

use std::env;
use std::path::{Path, PathBuf};
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use clap::builder::{PossibleValuesParser, RangedU64ValueParser};

use self::row::{Budget, Figure, Row};
use crate::shell::{self, cargo};

type Benchmark = fn(&Settings) -> Result<Vec<Row>>;

/// Those that keep many requests in memory come late, since they slow each later fork.
const BENCHMARKS: &[(&str, Benchmark)] = &[
    ("prompt", doors::prompt),
    ("doors", doors::steps),
    ("sandbox", doors::sandbox),
    ("picker", conversations::picker),
    ("turns", conversations::turns),
    #[cfg(unix)]
    ("mcp", mcp::start),
    ("resume", conversations::resume),
    ("output", doors::output),
    ("screenshot", screenshot::sizes),
    ("checkpoint", projects::checkpoint),
    ("search", projects::search),
    (ONLY_IF_NAMED, clean_build),
];
const ONLY_IF_NAMED: &str = "build";

#[derive(clap::Args)]
pub(crate) struct Options {
    /// Time this binary, and any `examples/agent` beside it, in place of a release build
    #[arg(long, value_name = "PATH")]
    binary: Option<PathBuf>,
    /// Run only these. `build` runs only when it is named
    #[arg(long, value_name = "NAME", num_args = 1.., value_delimiter = ',')]
    #[arg(value_parser = PossibleValuesParser::new(BENCHMARKS.iter().map(|it| it.0)))]
    only: Vec<String>,
    /// Take the median of this many runs. Short steps are repeated within each
    #[arg(long, value_name = "N", default_value_t = 5, value_parser = count())]
    runs: usize,
    /// Make the large inputs this many times larger. Each takes 1.5 GB in TMPDIR, or else /var/tmp
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = count())]
    scale: usize,
}

fn count() -> RangedU64ValueParser<usize> {
    (1..=1000).into()
}

struct Settings {
    binary: PathBuf,
    runs: usize,
    scale: usize,
}

pub(crate) fn run(options: &Options) -> Result<()> {
    ensure!(cfg!(target_os = "linux"), "the benchmarks need Linux, for its /proc");
    let is_chosen = |name: &str| match &options.only[..] {
        [] => name != ONLY_IF_NAMED,
        only => only.iter().any(|it| it == name),
    };
    let binary = match &options.binary {
        Some(path) => path.canonicalize().with_context(|| format!("no {}", path.display()))?,
        None => shell::release_binary()?,
    };
    if options.binary.is_none() && is_chosen("doors") {
        let example = "build --locked --release --target-dir target -p examples --example agent";
        shell::run(&mut cargo(example))?;
    }
    if env::var_os("TMPDIR").is_none() {
        // `/tmp` may be in memory, and the sandbox makes a rule for each entry above a home.
        tempfile::env::override_temp_dir(Path::new("/var/tmp")).ok();
    }
    let settings = Settings { binary, runs: options.runs, scale: options.scale };

    row::print_heading();
    let mut failed = Vec::new();
    for (name, benchmark) in BENCHMARKS.iter().filter(|it| is_chosen(it.0)) {
        match benchmark(&settings) {
            Ok(rows) => rows.iter().for_each(Row::print),
            Err(error) => {
                eprintln!("{name}: {error:#}");
                failed.push(*name);
            }
        }
    }
    ensure!(failed.is_empty(), "no figures for {}", failed.join(", "));
    Ok(())
}

fn clean_build(_: &Settings) -> Result<Vec<Row>> {
    shell::run(&mut cargo("fetch --locked"))?;
    let target = tempfile::tempdir()?;
    let mut build = cargo("build --locked --release --jobs 2 --target-dir");
    let start = Instant::now();
    shell::run(build.arg(target.path()).env("RUSTC_WRAPPER", ""))?;
    let row = Row::new("Clean release build, two jobs", start.elapsed());
    Ok(vec![row.within(Budget::AtMost(Figure::Millis(600_000.0)))])
}
