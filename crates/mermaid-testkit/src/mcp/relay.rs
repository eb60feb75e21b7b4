//! The MCP server as a program: a shell script that joins its standard streams to named pipes.

use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, Write};
use std::path::Path;
use std::process::Command;
use std::thread;
use std::time::Duration;

use tempfile::TempDir;

use super::{Act, Shared, answers};

/// One start of an [`McpServer`](super::McpServer)'s program.
#[derive(Debug, Clone)]
pub struct Launch {
    /// The program's process id, and its child's.
    pub pids: Vec<String>,
    /// Its variables, as `NAME=value`, with its folder as `PWD` and its arguments as `ARGS`.
    pub env: Vec<String>,
}

impl Launch {
    /// Whether the program and its child have both ended.
    pub fn is_gone(&self) -> bool {
        self.pids.iter().all(|pid| match fs::read_to_string(format!("/proc/{pid}/stat")) {
            Ok(stat) => stat.contains(") Z "),
            Err(_) if cfg!(target_os = "linux") => true,
            Err(_) => !Command::new("kill")
                .args(["-0", pid])
                .output()
                .expect("kill runs")
                .status
                .success(),
        })
    }
}

/// Its children hold its output open after it has gone, as those of real launchers do.
const SCRIPT: &str = r#"#!/bin/sh
ARGS="$*" /usr/bin/env > "HERE/$$.env"
PATH=/usr/bin:/bin
mkfifo "HERE/$$.in" "HERE/$$.out" "HERE/$$.err"
sleep 600 &
echo $$ $! > "HERE/door"
echo "Mock server is starting"
exec 3<&0
cat <&3 > "HERE/$$.in" &
cat "HERE/$$.out" &
out=$!
cat "HERE/$$.err" >&2
wait $out
exit 3
"#;

pub(super) struct Relay {
    folder: TempDir,
    door: File,
}

impl Relay {
    pub(super) fn start(state: Shared) -> Self {
        let folder = tempfile::tempdir().expect("a temporary folder");
        let here = folder.path().to_owned();
        // A file that this process had open for writing could be busy when another thread runs it.
        let set_up = r#"mkfifo door && printf %s "$0" > server && chmod +x server"#;
        let script = SCRIPT.replace("HERE", &here.to_string_lossy());
        let mut shell = Command::new("/bin/sh");
        let made = shell.args(["-c", set_up, &script]).current_dir(&here).status();
        assert!(made.expect("sh runs").success());
        let door =
            File::options().read(true).write(true).open(here.join("door")).expect("the pipe opens");
        let knocks = BufReader::new(door.try_clone().expect("a second handle")).lines();
        thread::spawn(move || {
            for pids in knocks.map_while(Result::ok).take_while(|it| !it.is_empty()) {
                let (here, state) = (here.clone(), state.clone());
                // The client may kill the program whenever it likes.
                thread::spawn(move || converse(&here, &pids, &state).ok());
            }
        });
        Self { folder, door }
    }

    pub(super) fn command(&self) -> String {
        self.folder.path().join("server").to_string_lossy().into()
    }
}

impl Drop for Relay {
    fn drop(&mut self) {
        writeln!(self.door).ok();
    }
}

fn converse(here: &Path, pids: &str, state: &Shared) -> io::Result<()> {
    let pids: Vec<_> = pids.split(' ').map(String::from).collect();
    let [env, input, output, errors] =
        ["env", "in", "out", "err"].map(|it| here.join(format!("{}.{it}", pids[0])));
    let env = fs::read_to_string(env)?.lines().map(String::from).collect();
    state.lock().launches.push(Launch { pids, env });
    let (input, mut output, mut errors) =
        (File::open(input)?, File::create(output)?, File::create(errors)?);
    while state.lock().behaviour.is_slow_to_start && here.exists() {
        thread::sleep(Duration::from_millis(5));
    }
    let mut is_frozen = false;
    for line in BufReader::new(input).lines() {
        let message = serde_json::from_str(&line?)?;
        let acts = answers::to(&mut state.lock(), message);
        for act in if is_frozen { Vec::new() } else { acts } {
            match act {
                Act::Send(message) => output.write_all(format!("{message}\n").as_bytes())?,
                Act::Print(text) => writeln!(output, "{text}")?,
                Act::Complain(text) => writeln!(errors, "{text}")?,
                Act::Hang => {}
                Act::Freeze => is_frozen = true,
                Act::Exit => return Ok(()),
            }
        }
    }
    Ok(())
}
