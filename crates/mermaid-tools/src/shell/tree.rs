//! Finding and ending the processes that commands started.

use std::collections::HashSet;
use std::thread;
use std::time::{Duration, Instant};

use sysinfo::{
    Pid, Process, ProcessRefreshKind, ProcessStatus, ProcessesToUpdate, Signal, System, UpdateKind,
};

/// The variable that says which command a process came from, when nothing else about it does.
pub(super) const MARK: &str = "MERMAID_COMMAND";

/// How long processes have to tidy up before they are killed.
const GRACE: Duration = Duration::from_secs(1);
/// When to give up on those that cannot be killed.
const PATIENCE: Duration = Duration::from_millis(1500);

/// The processes that are in certain sessions or carry a certain mark, and their descendants.
#[derive(Debug, Clone)]
pub(super) struct Tree {
    /// What their [`MARK`] begins with.
    pub(super) mark: String,
    /// Shells that have not been waited for, and so the sessions that they lead.
    pub(super) running: Vec<u32>,
    /// Sessions whose shell is gone.
    pub(super) lingering: Vec<u32>,
}

impl Tree {
    /// Asks them all to end, kills those that do not, and returns when none is left.
    pub(super) fn end(&self) {
        let start = Instant::now();
        let mut system = System::new();
        let mut members = HashSet::new();
        let mut asked = HashSet::new();
        let mut pause = Duration::from_millis(1);
        loop {
            self.gather(&mut system, &mut members);
            let overdue = start.elapsed() >= GRACE;
            // Parents go first, or a shell would carry on with its next command.
            let mut processes: Vec<_> =
                members.iter().filter_map(|it| system.process(*it)).collect();
            processes
                .sort_by_key(|it| (it.parent().is_some_and(|it| members.contains(&it)), it.pid()));
            for process in processes {
                // Windows has no way to ask.
                if overdue
                    || asked.insert(process.pid()) && process.kill_with(Signal::Term).is_none()
                {
                    process.kill();
                }
            }
            if members.is_empty() || start.elapsed() >= PATIENCE {
                break;
            }
            thread::sleep(pause);
            pause = (pause * 2).min(Duration::from_millis(50));
        }
        // For a system whose processes cannot be listed.
        #[cfg(unix)]
        for leader in &self.running {
            signal_group(*leader, libc::SIGKILL);
        }
    }

    /// Brings `members` up to date. They stay members when their parents have gone.
    fn gather(&self, system: &mut System, members: &mut HashSet<Pid>) {
        let wanted =
            ProcessRefreshKind::nothing().without_tasks().with_environ(UpdateKind::OnlyIfNotSet);
        system.refresh_processes_specifics(ProcessesToUpdate::All, true, wanted);
        let alive = |process: &&Process| process.status() != ProcessStatus::Zombie;
        members.retain(|pid| system.process(*pid).filter(alive).is_some());

        let mark = format!("{MARK}={}", self.mark);
        // A living process with a dead shell's id means that the id has been given out again.
        let still_ours = |id: &&u32| system.process(Pid::from_u32(**id)).filter(alive).is_none();
        let sessions = self.lingering.iter().filter(still_ours).chain(&self.running);
        let sessions: Vec<_> = sessions.copied().map(Pid::from_u32).collect();
        let belongs = |process: &Process| {
            sessions.contains(&process.pid())
                || cfg!(unix) && process.session_id().is_some_and(|it| sessions.contains(&it))
                || process
                    .environ()
                    .iter()
                    .any(|it| it.as_encoded_bytes().starts_with(mark.as_bytes()))
        };
        let living = || system.processes().values().filter(alive);
        members.extend(living().filter(|process| belongs(process)).map(Process::pid));
        loop {
            let is_new_child = |process: &&Process| {
                let parent = process.parent().filter(|parent| members.contains(parent));
                let parent = parent.and_then(|parent| system.process(parent));
                // Windows goes on naming a dead parent after its id has been given out again.
                parent.is_some_and(|parent| parent.start_time() <= process.start_time())
                    && !members.contains(&process.pid())
            };
            let children: Vec<_> = living().filter(is_new_child).map(Process::pid).collect();
            if children.is_empty() {
                return;
            }
            members.extend(children);
        }
    }
}

/// Whether any process is in the group that `leader` began.
#[cfg(unix)]
pub(crate) fn has_members(leader: u32) -> bool {
    signal_group(leader, 0)
}

#[cfg(not(unix))]
pub(crate) fn has_members(_: u32) -> bool {
    false
}

#[cfg(unix)]
fn signal_group(leader: u32, signal: libc::c_int) -> bool {
    // SAFETY: `killpg` takes no pointers.
    unsafe { libc::killpg(leader.cast_signed(), signal) == 0 }
}
