//! Lists the functions that a start runs, for the binary's build script to lay side by side.

use std::collections::BTreeSet;
use std::time::Duration;
use std::{fs, thread};

use anyhow::Result;
use mermaid_testkit::{Answer, Home, ModelServer, Run, Step, Terminal};

use crate::shell::{self, cargo};

pub(crate) fn run() -> Result<()> {
    shell::run(&mut cargo(
        "rustc --locked --release -p mermaid-cli --bin mermaid -- -C strip=none",
    ))?;
    // Slow enough for the project's first checkpoint to be taken meanwhile.
    let reply = Step::with(|_| {
        thread::sleep(Duration::from_secs(2));
        Answer::text("Hello.")
    });
    let (home, server) = (Home::new("valgrind"), ModelServer::start([reply]));
    home.sh("git init -q; mkdir src; echo text > src/a");
    let flags = ["--model", "mock/m", "--permissions", "auto"];
    home.use_server(&server, "context_window = 200000");
    let traced = |trace: &str| {
        let mut command =
            home.command(["--quiet", "--tool=callgrind", "--demangle=no", "--compress-strings=no"]);
        command
            .arg(format!("--callgrind-out-file=../{trace}"))
            .arg(shell::root().join("target/release/mermaid"));
        command
    };

    Run::of(traced("run").args(["run", "hi"]).args(flags)).succeeded();
    let mut terminal = Terminal::start(traced("app").args(flags), 120, 40);
    terminal.wait_for("mock/m");
    for (keys, shown) in [("typed", "typed"), ("\x7f!", "type!")] {
        terminal.send(keys);
        terminal.wait_for(shown);
    }
    terminal.send("\x03");
    terminal.exit_code();

    let traces = home.read("../run") + &home.read("../app");
    let names: BTreeSet<_> = traces.lines().filter_map(lasting_name).collect();
    let list: String = names.into_iter().map(|name| format!("{name}\n")).collect();
    Ok(fs::write(shell::root().join("crates/mermaid-cli/hot-functions.txt"), list)?)
}

/// The Rust symbol that a line of a trace names, without the number that the linker gave it.
fn lasting_name(line: &str) -> Option<&str> {
    let symbol = line.strip_prefix("fn=")?.split('\'').next()?;
    match symbol.get(..2)? {
        "_Z" => symbol.get(..symbol.rfind("17h")? + "17h0123456789abcdefE".len()),
        "_R" => symbol.split('.').next(),
        _ => None,
    }
}
