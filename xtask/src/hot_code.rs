//! Lists the functions that a start runs, for the binary's build script to lay side by side.

use std::collections::BTreeSet;
use std::time::Duration;
use std::{fs, thread};

use anyhow::Result;
use mermaid_testkit::{Answer, Home, ModelServer, Run, Step, Terminal};

use crate::shell::{self, cargo};

/// With too little in it, a start would skip code that it nearly always runs.
const ORDINARY_PROJECT: &str = "git init -q; mkdir src; echo '# Notes' | tee README.md > AGENTS.md
    for name in $(seq 200); do seq 2000 > src/$((name * 7919 % 1009)).rs; echo $name >> README.md; done
    git add -A; git -c user.name=A -c user.email=a@a.test commit -qm First; echo text > new";

pub(crate) fn run() -> Result<()> {
    shell::run(&mut cargo(
        "rustc --locked --release -p mermaid-cli --bin mermaid -- -C strip=none",
    ))?;
    // Slow enough for the project's first checkpoint to be taken meanwhile.
    let reply = || {
        Step::with(|_| {
            thread::sleep(Duration::from_secs(2));
            Answer::text("Hello.")
        })
    };
    let (home, server) = (Home::new("valgrind"), ModelServer::start([reply(), reply()]));
    home.sh(ORDINARY_PROJECT);
    let flags = ["--model", "mock/m", "--permissions", "auto"];
    home.use_server(
        &server,
        "context_window = 200000\ncompat = 'openai'\napi_key_env = 'MOCK_KEY'",
    );
    let traced = |trace: &str| {
        let mut command =
            home.command(["--quiet", "--tool=callgrind", "--demangle=no", "--compress-strings=no"]);
        command
            .env("MOCK_KEY", "made-up-key")
            .arg(format!("--callgrind-out-file=../{trace}"))
            .arg(shell::root().join("target/release/mermaid"));
        command
    };

    for trace in ["first", "run"] {
        Run::of(traced(trace).args(["run", "hi"]).args(flags)).succeeded();
    }
    let mut terminal = Terminal::start(traced("app").args(flags), 120, 40);
    terminal.wait_for("mock/m");
    for (keys, shown) in [("typed", "typed"), ("\x7f!", "type!")] {
        terminal.send(keys);
        terminal.wait_for(shown);
    }
    terminal.send("\x03");
    terminal.exit_code();

    let traces = home.read("../first") + &home.read("../run") + &home.read("../app");
    let is_ours = |part: &&str| part.lines().next().is_some_and(|it| !it.contains(".so"));
    let lines = traces.split("\nob=").filter(is_ours).flat_map(str::lines);
    let names: BTreeSet<_> = lines.filter_map(lasting_name).collect();
    let list: String = names.into_iter().map(|name| format!("{name}\n")).collect();
    Ok(fs::write(shell::root().join("crates/mermaid-cli/hot-functions.txt"), list)?)
}

/// The symbol that a line of a trace names, without the number that the linker gave it.
fn lasting_name(line: &str) -> Option<&str> {
    let symbol = line.strip_prefix("fn=")?.split('\'').next()?;
    match symbol.get(..2)? {
        "_Z" => symbol.get(..symbol.rfind("17h")? + "17h0123456789abcdefE".len()),
        "0x" | "(b" => None,
        _ => symbol.split('.').next(),
    }
}
