//! Running many conversations side by side, and summing them up.

use std::collections::BTreeMap;
use std::num::NonZero;
use std::path::PathBuf;
use std::sync::Mutex;
use std::thread;
use std::time::Instant;

use anyhow::{Context, Result, ensure};

use super::script::Script;
use super::trial::{self, Verdict};
use super::{Options, controls, namespaces};
use crate::shell::{self, cargo};

/// Conversations spend most of their time waiting.
const WORKERS_PER_CORE: usize = 4;

#[derive(Default)]
struct Row {
    conversations: u32,
    landed: u32,
    clean: u32,
}

pub(crate) fn run(options: &Options) -> Result<()> {
    let binary = binary(options)?;
    namespaces::own_mounts()?;
    let proofs = side_by_side(controls::ALL, |control| control.prove(&binary));
    proofs.into_iter().collect::<Result<()>>()?;
    eprintln!("Each of the {} checks failed when it was made to.", controls::ALL.len());

    let began = Instant::now();
    let seeds = (0..options.conversations).map(|it| options.seed.wrapping_add(it));
    let outcomes = side_by_side(seeds, |seed| {
        let script = Script::generate(seed);
        let verdict = trial::run(&binary, &script, None);
        let problems = match &verdict {
            Ok(it) => it.findings.iter().map(|(check, it)| format!("{check:?}: {it}")).collect(),
            Err(error) => vec![format!("{error:#}")],
        };
        if !problems.is_empty() {
            let chosen = options.binary.as_ref().map(|it| format!(" --binary {}", it.display()));
            eprintln!(
                "Seed {seed} ({script}):\n  {}\n  Rerun: cargo xtask faults --conversations 1 --seed {seed}{}",
                problems.join("\n  "),
                chosen.unwrap_or_default()
            );
        }
        (script.fault.name(), verdict.ok())
    });
    let failed = summarise(&outcomes);
    eprintln!("That took {:.0} s.", began.elapsed().as_secs_f64());
    ensure!(failed == 0, "{failed} of {} conversations were not clean", outcomes.len());
    Ok(())
}

fn binary(options: &Options) -> Result<PathBuf> {
    let Some(chosen) = &options.binary else {
        shell::run(&mut cargo("build --locked --package mermaid-cli"))?;
        return Ok(shell::root().join("target/debug/mermaid"));
    };
    chosen.canonicalize().with_context(|| format!("cannot find {}", chosen.display()))
}

/// Prints the table, and gives the number that were not clean.
fn summarise(outcomes: &[(&str, Option<Verdict>)]) -> u32 {
    let (mut rows, mut all) = (BTreeMap::<_, Row>::new(), Row::default());
    let mut shown = BTreeMap::<_, usize>::new();
    for (fault, verdict) in outcomes {
        for row in [rows.entry(*fault).or_default(), &mut all] {
            row.conversations += 1;
            row.landed += u32::from(verdict.as_ref().is_some_and(|it| it.has_landed));
            row.clean += u32::from(verdict.as_ref().is_some_and(|it| it.findings.is_empty()));
        }
        for what in verdict.iter().flat_map(|it| &it.shown) {
            *shown.entry(what).or_default() += 1;
        }
    }
    let failed = all.conversations - all.clean;
    eprintln!("Fault       Conversations  Landed  Clean");
    for (fault, Row { conversations, landed, clean }) in rows.into_iter().chain([("all", all)]) {
        eprintln!("{fault:<10} {conversations:>14} {landed:>7} {clean:>6}");
    }
    let shown: Vec<_> = shown.iter().map(|(what, count)| format!("{count} {what}")).collect();
    eprintln!("Shown as done before the resume: {}.", shown.join(", "));
    failed
}

/// The results come in no particular order.
fn side_by_side<T, R: Send>(
    items: impl IntoIterator<Item = T, IntoIter: Send>,
    work: impl Fn(T) -> R + Sync,
) -> Vec<R> {
    let queue = Mutex::new(items.into_iter());
    let drain = || Vec::from_iter(std::iter::from_fn(|| queue.lock().ok()?.next()).map(&work));
    let count = thread::available_parallelism().map_or(1, NonZero::get) * WORKERS_PER_CORE;
    thread::scope(|scope| {
        let workers: Vec<_> = (0..count).map(|_| scope.spawn(drain)).collect();
        let results = workers.into_iter().map(|it| it.join());
        results.flat_map(|it| it.unwrap_or_else(|it| std::panic::resume_unwind(it))).collect()
    })
}
