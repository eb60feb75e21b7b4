//! Seeded conversations through the real binary, each with one fault, and then resumed.

use std::path::PathBuf;

cfg_select! {
    target_os = "linux" => {
        mod campaign;
        mod checks;
        mod controls;
        mod fault;
        mod model;
        mod namespaces;
        mod script;
        mod trial;

        pub(crate) use campaign::run;
    }
    _ => {
        pub(crate) fn run(_: &Options) -> anyhow::Result<()> {
            anyhow::bail!("this needs Linux, for its namespaces")
        }
    }
}

#[derive(clap::Args)]
#[cfg_attr(not(target_os = "linux"), allow(dead_code))]
pub(crate) struct Options {
    /// How many to run
    #[arg(long, value_name = "N", default_value_t = 500)]
    conversations: u32,
    /// That of the first conversation. Each of the others has the next
    #[arg(long, value_name = "S", default_value_t = 1)]
    seed: u32,
    /// The program to test, in place of a fresh debug build
    #[arg(long, value_name = "PATH")]
    binary: Option<PathBuf>,
}
