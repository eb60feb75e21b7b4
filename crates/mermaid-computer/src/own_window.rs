//! Keeping input away from the window that the agent itself runs in, where a key or a click could
//! answer an approval or change the permissions.

use std::io::{self, IsTerminal};
use std::process::{Command, Stdio};
use std::sync::Arc;
use std::{env, iter};

use sysinfo::{Pid, ProcessRefreshKind, ProcessesToUpdate, System};

use crate::error::Result;
use crate::{Desktop, Error, Point, Window};

/// How to know the terminal or editor that the agent runs in: it is the nearest program above the
/// agent's process that has a window. All that program's windows count.
#[derive(Clone)]
pub struct OwnWindow {
    pid: u32,
    id: Option<u64>,
    in_tmux: bool,
    in_terminal: bool,
    has_focus: Arc<dyn Fn() -> Option<bool> + Send + Sync>,
}

impl OwnWindow {
    /// That of this process, by its ancestors, those of its tmux clients, and `WINDOWID`.
    pub fn of_this_process() -> Self {
        Self {
            id: env::var("WINDOWID").ok().and_then(|id| id.parse().ok()),
            in_tmux: env::var_os("TMUX").is_some(),
            in_terminal: io::stdin().is_terminal() || io::stderr().is_terminal(),
            ..Self::of_process(std::process::id())
        }
    }

    /// That of another process, by its ancestors alone.
    pub fn of_process(pid: u32) -> Self {
        Self { pid, id: None, in_tmux: false, in_terminal: false, has_focus: Arc::new(|| None) }
    }

    /// Adds the terminal's own word on whether it has the keyboard, from its focus reports: `None`
    /// until it has sent one. Where the desktop hides its windows, as GNOME and KDE do, a program in
    /// a terminal may press keys only while this says `Some(false)`.
    pub fn reporting_focus(
        self,
        has_focus: impl Fn() -> Option<bool> + Send + Sync + 'static,
    ) -> Self {
        Self { in_terminal: true, has_focus: Arc::new(has_focus), ..self }
    }

    /// Finds it among the windows that are on `desktop` now.
    pub(crate) fn guard(&self, desktop: &mut dyn Desktop) -> Result<Guard<'_>> {
        let owners: Vec<u32> = match desktop.windows() {
            Err(Error::WindowsHidden) => return Ok(Guard { own: self, programs: None }),
            windows => windows?.iter().filter_map(|window| window.pid).collect(),
        };
        let clients = if self.in_tmux { tmux_clients() } else { Vec::new() };
        let starts = iter::once(self.pid).chain(clients);
        // Those with no window count too, up to the first that has one: it may open one meanwhile.
        let mut programs = Vec::new();
        for start in starts {
            for pid in ancestry(start) {
                programs.push(pid);
                if owners.contains(&pid) {
                    break;
                }
            }
        }
        Ok(Guard { own: self, programs: Some(programs) })
    }
}

/// An [`OwnWindow`], looked up for one call.
pub(crate) struct Guard<'a> {
    own: &'a OwnWindow,
    /// Unset where the desktop hides its windows.
    programs: Option<Vec<u32>>,
}

impl Guard<'_> {
    pub(crate) fn allow_keys(&self, desktop: &mut dyn Desktop) -> Result<()> {
        let is_focused = match ((self.own.has_focus)(), &self.programs) {
            (Some(true), _) => true,
            (_, Some(_)) => self.is_own(desktop.focused_window()?),
            (None, None) if self.own.in_terminal => {
                return Err(Error::Refused(
                    "Neither this desktop nor Mermaid's terminal has said where the keyboard is, so \
                     keys could reach Mermaid itself. Click the window that should get them. If \
                     that does not help, tell the user the fix: use the terminal app and not \
                     `mermaid run`, in a terminal that reports focus (in tmux, `set -g focus-events \
                     on`), or set `[computer] display = \"virtual\"`."
                        .into(),
                ));
            }
            (_, None) => false,
        };
        refuse_if(
            is_focused,
            "The keyboard is in the window that Mermaid runs in, which takes no keys from you. Click the window that should get them.",
        )
    }

    pub(crate) fn allow_click(&self, desktop: &mut dyn Desktop, point: Point) -> Result<()> {
        let is_hit = self.programs.is_some() && self.is_own(desktop.window_at(point)?);
        refuse_if(
            is_hit,
            "That point is in the window that Mermaid runs in, which takes no clicks from you. If it covers what you need, ask the user to move it.",
        )
    }

    fn is_own(&self, window: Option<Window>) -> bool {
        window.is_some_and(|window| {
            self.own.id == Some(window.id)
                || self.programs.iter().flatten().any(|&pid| window.pid == Some(pid))
        })
    }
}

fn refuse_if(is_own: bool, message: &str) -> Result<()> {
    if is_own { Err(Error::Refused(message.into())) } else { Ok(()) }
}

/// `pid`, its parent, and so on.
fn ancestry(pid: u32) -> impl Iterator<Item = u32> {
    // On Windows a dead parent's id is reused, which can close a circle.
    const DEEPEST: usize = 64;
    let mut system = System::new();
    let parent = move |pid: &Pid| {
        let only = ProcessesToUpdate::Some(&[*pid]);
        system.refresh_processes_specifics(
            only,
            false,
            ProcessRefreshKind::nothing().without_tasks(),
        );
        system.process(*pid)?.parent()
    };
    iter::successors(Some(Pid::from_u32(pid)), parent).take(DEEPEST).map(Pid::as_u32)
}

/// tmux's server is no child of the terminal, but its clients are.
fn tmux_clients() -> Vec<u32> {
    let mut list = Command::new("tmux");
    list.args(["list-clients", "-F", "#{client_pid}"]).stdin(Stdio::null());
    let pids = list.output().map(|output| output.stdout).unwrap_or_default();
    String::from_utf8_lossy(&pids).lines().filter_map(|pid| pid.parse().ok()).collect()
}
