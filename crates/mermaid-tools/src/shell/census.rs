//! Keeping count of all commands' processes, so that they end even if this process is killed.

use std::io::Write;
use std::process::{Child, Command, Stdio};

use super::tree::{MARK, Tree, has_members};

/// Only the system's own programs: a folder on the user's `PATH` may be one that commands can write.
const SYSTEM_PATH: &str = "/usr/bin:/bin:/run/current-system/sw/bin";

#[derive(Debug)]
pub(super) struct Census {
    all: Tree,
    /// One `sh` for all commands, which waits for the kernel to close our end of its input. A
    /// parent-death signal would reach only a command's shell, and none of what that started.
    watcher: Option<Child>,
    commands: u64,
}

impl Census {
    pub(super) fn new() -> Self {
        let mark = format!("{}-{:x}-", std::process::id(), fastrand::u64(..));
        let all = Tree { mark, running: Vec::new(), lingering: Vec::new() };
        Self { all, watcher: None, commands: 0 }
    }

    /// The mark for a command that is about to start.
    pub(super) fn next_mark(&mut self) -> String {
        if cfg!(unix) && self.watcher.is_none() {
            self.watcher = self.start_watcher();
        }
        self.commands += 1;
        format!("{}{}.", self.all.mark, self.commands)
    }

    pub(super) fn note_started(&mut self, shell: Option<u32>) {
        self.all.running.extend(shell);
        self.tell_watcher();
    }

    pub(super) fn note_gone(&mut self, shell: u32, lingers: bool) {
        self.all.running.retain(|it| *it != shell);
        // The id of a session that has emptied may be given out again.
        self.all.lingering.retain(|it| has_members(*it));
        self.all.lingering.extend(lingers.then_some(shell));
        self.tell_watcher();
    }

    /// Unset if no command has been run.
    pub(super) fn all(&self) -> Option<Tree> {
        (self.commands > 0).then(|| self.all.clone())
    }

    fn start_watcher(&self) -> Option<Child> {
        let mut command = Command::new("/bin/sh");
        let mark = format!("{MARK}={}", self.all.mark);
        // As an argument, the script would fill the output of `ps` and match many a `pkill -f`.
        command.args(["-c", r#"eval "$SCRIPT""#, "watcher", &mark]).current_dir("/");
        command.env_clear().env("SCRIPT", include_str!("watcher.sh")).env("PATH", SYSTEM_PATH);
        // It must outlive a kill of our whole group.
        #[cfg(unix)]
        std::os::unix::process::CommandExt::process_group(&mut command, 0);
        command.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).spawn().ok()
    }

    fn tell_watcher(&mut self) {
        let Some(input) = self.watcher.as_mut().and_then(|it| it.stdin.as_mut()) else { return };
        let list = |ids: &[u32]| ids.iter().map(|id| format!(" {id}")).collect::<String>();
        let line = format!("{}:{}\n", list(&self.all.running), list(&self.all.lingering));
        // If somebody has killed it, the next command starts another.
        if input.write_all(line.as_bytes()).is_err() {
            self.dismiss_watcher();
        }
    }

    pub(super) fn dismiss_watcher(&mut self) {
        if let Some(mut watcher) = self.watcher.take() {
            drop(watcher.kill().and_then(|()| watcher.wait()));
        }
    }
}
