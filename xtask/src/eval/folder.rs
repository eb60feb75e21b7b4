//! The throw-away home and project where a task is tried and checked.

use std::env;
use std::ffi::{OsStr, OsString};
use std::fs;
use std::io::{BufRead, BufReader, Read};
use std::ops::ControlFlow;
use std::path::PathBuf;
use std::process::{Command, ExitStatus};
use std::sync::mpsc::{self, Sender};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use mermaid_testkit::Home;
use serde_json::json;
use sysinfo::{ProcessRefreshKind, ProcessesToUpdate, System, UpdateKind};

use super::task::{Files, Task};

const CHECK_LIMIT: Duration = Duration::from_secs(60);
const POLL: Duration = Duration::from_millis(10);

/// A failed check says why.
pub(super) type Verdict = Result<(), String>;

pub(super) enum Ending {
    Exited(ExitStatus),
    TimedOut,
    /// The listener had heard enough.
    Stopped,
}

/// It is emptied between tasks but keeps its path: an agent that names the path in its system
/// prompt would otherwise lose the server's cache each time, and one that does not would keep it.
pub(super) struct Folder {
    pub(super) home: Home,
}

impl Folder {
    pub(super) fn new() -> Self {
        Self { home: Home::new(PathBuf::new()) }
    }

    /// Leaves nothing but a repository with the task's files as its one commit.
    pub(super) fn reset(&self, task: &Task) -> Result<()> {
        for folder in [self.home.path(), self.home.path().with_file_name("tmp")] {
            fs::remove_dir_all(&folder)?;
            fs::create_dir(folder)?;
        }
        fs::create_dir(self.home.project())?;
        let identity = "[user]\nname = Sam\nemail = sam@example.invalid\n";
        self.home.write("../.gitconfig", format!("{identity}[maintenance]\nauto = false\n"));
        self.write(&task.files);
        self.home.sh("git init -q -b main; git add -A; git commit -q -m Start");
        Ok(())
    }

    pub(super) fn write(&self, files: &Files) {
        for (path, text) in files {
            self.home.write(path, text);
        }
    }

    pub(super) fn program(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = self.home.program(program);
        // Without it, rustup's `rustc` would look for its toolchain in the empty home.
        let in_home = || Some(env::home_dir()?.join(".rustup").into());
        command.envs(env::var_os("RUSTUP_HOME").or_else(in_home).map(|it| ("RUSTUP_HOME", it)));
        command.env("LANG", "C.UTF-8");
        command
    }

    /// Gives `listen` each line that `command` prints, and leaves none of its processes running.
    pub(super) fn run(
        &self,
        mut command: Command,
        limit: Duration,
        mut listen: impl FnMut(&str) -> ControlFlow<()>,
    ) -> Result<Ending> {
        let start = Instant::now();
        let child = command.spawn();
        let mut child =
            child.with_context(|| format!("cannot start {:?}", command.get_program()))?;
        let (sender, lines) = mpsc::channel();
        forward(child.stdout.take().context("no stdout")?, sender.clone());
        forward(child.stderr.take().context("no stderr")?, sender);
        let ending = loop {
            if lines.try_iter().try_for_each(|line| listen(&line)).is_break() {
                break Ending::Stopped;
            } else if let Some(status) = child.try_wait()? {
                break Ending::Exited(status);
            } else if start.elapsed() >= limit {
                break Ending::TimedOut;
            }
            thread::sleep(POLL);
        };
        child.kill()?;
        child.wait()?;
        self.kill_descendants();
        if !matches!(ending, Ending::Stopped) {
            while lines
                .recv_timeout(Duration::from_secs(1))
                .is_ok_and(|it| listen(&it).is_continue())
            {}
        }
        Ok(ending)
    }

    /// They are known by this home, which they inherit even when they leave their process group.
    fn kill_descendants(&self) {
        let mut mark = OsString::from("HOME=");
        mark.push(self.home.path());
        let wanted = ProcessRefreshKind::nothing().without_tasks().with_environ(UpdateKind::Always);
        for _ in 0..100 {
            let mut system = System::new();
            system.refresh_processes_specifics(ProcessesToUpdate::All, true, wanted);
            let ours = system.processes().values().filter(|it| it.environ().contains(&mark));
            if ours.filter(|process| process.kill()).count() == 0 {
                return;
            }
            thread::sleep(POLL);
        }
    }

    /// The check is written only now, when the agent has gone.
    pub(super) fn check(&self, task: &Task, answer: &str) -> Result<Verdict> {
        let writable: Vec<_> = task.solution.keys().collect();
        let given = json!({"answer": answer, "before": task.files, "writable": writable});
        let script = [include_str!("../../eval/check.py"), &task.check].join("\n");
        let mut python = self.program("python3");
        python.arg("-I").arg(self.home.write("../check/check.py", script));
        python.arg(self.home.write("../check/given.json", given.to_string()));
        let mut said = String::new();
        let ending = self.run(python, CHECK_LIMIT, |line| {
            said += &format!("{line}\n");
            ControlFlow::Continue(())
        })?;
        Ok(match ending {
            Ending::Exited(status) if status.success() => Ok(()),
            Ending::Exited(_) => Err(said),
            Ending::TimedOut | Ending::Stopped => Err("the check never ended".into()),
        })
    }

    /// A diff against the first commit, or git's complaint if the agent broke the repository.
    pub(super) fn changes(&self) -> Result<String> {
        let diff = "exec 2>&1; git add -AN; git diff $(git rev-list --max-parents=0 HEAD)";
        let output = self.program("sh").args(["-c", diff]).output()?;
        Ok(String::from_utf8_lossy(&output.stdout).into())
    }

    /// Where Mermaid saved the conversation, if it ran.
    pub(super) fn conversation_log(&self) -> Option<PathBuf> {
        let inside =
            |path: PathBuf| fs::read_dir(path).into_iter().flatten().flatten().map(|it| it.path());
        let mut files = inside(self.home.data_folder().join("projects")).flat_map(inside);
        files.find(|path| path.extension().is_some_and(|it| it == "jsonl"))
    }
}

fn forward(stream: impl Read + Send + 'static, lines: Sender<String>) {
    thread::spawn(move || {
        let mut stream = BufReader::new(stream).split(b'\n').map_while(Result::ok);
        stream.try_for_each(|line| lines.send(String::from_utf8_lossy(&line).into()))
    });
}

#[cfg(all(test, unix))]
mod tests {
    use std::ops::ControlFlow;
    use std::time::Duration;

    use mermaid_testkit::wait_until;
    use sysinfo::{Pid, ProcessStatus, ProcessesToUpdate, System};

    use super::{Ending, Folder};

    #[test]
    fn a_stopped_program_takes_its_children_with_it() {
        let folder = Folder::new();
        let mut command = folder.program("sh");
        command.args(["-c", "sh -c 'echo $$; sleep 600; :' & wait"]);
        let mut child = Pid::from(0);
        let ending = folder.run(command, Duration::from_secs(600), |line| {
            child = line.parse().unwrap();
            ControlFlow::Break(())
        });
        assert!(matches!(ending, Ok(Ending::Stopped)));
        wait_until("the child has gone", || {
            let mut system = System::new();
            system.refresh_processes(ProcessesToUpdate::Some(&[child]), true);
            system.process(child).is_none_or(|it| it.status() == ProcessStatus::Zombie)
        });
    }
}
