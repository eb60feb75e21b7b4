//! `mermaid completions`.

use clap::CommandFactory;
use clap_complete::Shell;

use super::Cli;

/// The script with which `shell` completes a command line.
pub(crate) fn completions(shell: Shell) -> String {
    // The generator would offer hidden commands too.
    let all = Cli::command();
    let mut shown = clap::Command::new("mermaid")
        .version(env!("CARGO_PKG_VERSION"))
        .args(all.get_arguments())
        .subcommands(all.get_subcommands().filter(|it| !it.is_hide_set()));
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut shown, "mermaid", &mut script);
    String::from_utf8_lossy(&script).into()
}
