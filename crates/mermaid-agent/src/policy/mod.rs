//! Allow, ask or deny: one pure function of what a call says that it will touch.

mod commands;
mod mode;
mod paths;
mod rule;
mod shell;
#[cfg(test)]
mod tests;

use std::path::PathBuf;

use mermaid_core::{Access, Confinement, Intent, ToolSpec};
use serde::{Deserialize, Serialize};

pub(crate) use self::commands::SHELL;
pub use self::mode::Mode;
pub(crate) use self::paths::READ_FILE;
pub use self::rule::Rule;
pub(crate) use self::rule::stands_for;

/// The name in rules for the hosts that commands connect to.
pub(crate) const NETWORK: &str = "network";
/// The name in rules for every tool that sees or drives the desktop.
const DESKTOP: &str = "desktop";

/// Tools that depend on the model, the project or a server, so that their absence is no sign of a slip.
const OFFERED_AT_TIMES: [&str; 14] = [
    "agent",
    "git_status",
    "git_diff",
    "git_commit",
    "web_fetch",
    "web_search",
    "mcp__*",
    "screenshot",
    "list_windows",
    "click",
    "mouse_move",
    "scroll",
    "type_text",
    "press_key",
];

/// Whether `pattern` stands for one of `tools`, or for one that there could be.
pub(crate) fn names_a_tool(pattern: &str, tools: &[ToolSpec]) -> bool {
    let mut names = tools.iter().map(|tool| tool.name.as_str()).chain(OFFERED_AT_TIMES);
    names.any(|name| stands_for(pattern, name) || stands_for(name, pattern))
}

/// What an agent may do without asking.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Permissions {
    /// The starting point.
    pub mode: Mode,
    /// What runs unasked besides.
    pub allow: Vec<Rule>,
    /// What never runs, in any mode.
    pub deny: Vec<Rule>,
    /// Whether files outside the project may be read unasked.
    pub read_anywhere: bool,
    /// The real path of the user's home folder: `~` in rules, and too much to be a project.
    /// An [`Agent`](crate::Agent) finds it if it is unset.
    pub home: Option<PathBuf>,
    /// Real paths that hold credentials, which no tool reads or changes unasked.
    pub private: Vec<PathBuf>,
}

#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Policy {
    pub(crate) permissions: Permissions,
    pub(crate) project: PathBuf,
    /// Where the conversation's own long output is kept.
    pub(crate) scratch: PathBuf,
}

#[derive(Debug, PartialEq)]
pub(crate) enum Verdict {
    Allow,
    Ask(Concern),
    Deny(String),
}

/// Why something needs approval, and the rules that would make asking needless.
#[derive(Debug, PartialEq)]
pub(crate) struct Concern {
    pub(crate) reason: String,
    pub(crate) rules: Vec<Rule>,
    /// It could not be checked, and might pass if it were written more plainly.
    pub(crate) is_unclear: bool,
}

impl Verdict {
    fn ask(reason: impl Into<String>, rule: Rule) -> Self {
        Self::Ask(Concern { reason: reason.into(), rules: vec![rule], is_unclear: false })
    }

    fn denied_by(rule: &Rule) -> Self {
        Self::Deny(format!("the rule {rule} denies it"))
    }

    fn read_only() -> Self {
        Self::Deny("the project is read-only".into())
    }

    /// The stricter of two. Two questions become one.
    fn and(self, other: Self) -> Self {
        match (self, other) {
            (Self::Ask(mut first), Self::Ask(second)) => {
                let new: Vec<_> =
                    second.rules.into_iter().filter(|it| !first.rules.contains(it)).collect();
                first.rules.extend(new);
                Self::Ask(first)
            }
            (deny @ Self::Deny(_), _) | (_, deny @ Self::Deny(_)) => deny,
            (Self::Allow, verdict) | (verdict, Self::Allow) => verdict,
        }
    }
}

impl Policy {
    pub(crate) fn judge(&self, tool: &str, intent: &Intent) -> Verdict {
        if let Some(rule) = self.permissions.deny.iter().find(|rule| rule.covers_all_of(tool)) {
            return Verdict::denied_by(rule);
        }
        let verdicts = intent.access.iter().map(|access| match access {
            Access::Read(path) => self.judge_read(tool, path),
            Access::Write(path) | Access::Delete(path) => self.judge_change(tool, path),
            Access::Command { line, sandbox } => self.judge_command(tool, line, sandbox),
            Access::Host { name, registry } => self.judge_host(tool, name, *registry),
            Access::Fetch { host, vouched } => {
                self.judge_host(tool, host, *vouched && self.mode() == Mode::Auto)
            }
            Access::Query => self.judge_query(tool),
            Access::Desktop => self.judge_effect(
                [tool, DESKTOP],
                "it sees the screen and uses the mouse and keyboard",
            ),
            _ => self.judge_effect([tool, tool], "its effects are not known"),
        });
        verdicts.fold(Verdict::Allow, Verdict::and)
    }

    /// The verdict for an agent that `limits` bind as well. They leave its reading alone.
    pub(crate) fn judge_within(&self, limits: &[Mode], tool: &str, intent: &Intent) -> Verdict {
        let limited = limits.iter().filter(|_| !intent.only_reads());
        let verdicts = limited.map(|&mode| self.in_mode(mode).judge(tool, intent));
        verdicts.fold(self.judge(tool, intent), Verdict::and)
    }

    /// The strictest of the mode and `limits`.
    pub(crate) fn mode_within(&self, limits: &[Mode]) -> Mode {
        limits.iter().copied().fold(self.permissions.mode, Mode::min)
    }

    fn in_mode(&self, mode: Mode) -> Self {
        Self { permissions: Permissions { mode, ..self.permissions.clone() }, ..self.clone() }
    }

    /// How to hold in a call that has been allowed or approved.
    pub(crate) fn confinement(&self, limits: &[Mode], access: &[Access]) -> Confinement {
        let (Permissions { allow, deny, .. }, mode) = (&self.permissions, self.mode_within(limits));
        if mode == Mode::Full || access.iter().any(Access::runs_outside) {
            return Confinement::None;
        }
        Confinement::Sandbox {
            write_project: mode != Mode::ReadOnly,
            open_network: allow.iter().any(|rule| rule.covers_all_of(NETWORK))
                && !deny.iter().any(|rule| rule.names(NETWORK)),
        }
    }

    /// The `deny` rules that can never apply with these tools, which are probably misspelt.
    pub(crate) fn idle_denials<'a>(
        &'a self,
        tools: &'a [ToolSpec],
    ) -> impl Iterator<Item = &'a Rule> {
        let kinds = [NETWORK, DESKTOP, commands::OUTSIDE, paths::READ, paths::WRITE];
        let is_idle = move |rule: &&Rule| {
            !kinds.iter().any(|kind| rule.names(kind)) && !names_a_tool(&rule.name, tools)
        };
        self.permissions.deny.iter().filter(is_idle)
    }

    fn mode(&self) -> Mode {
        match self.permissions.mode {
            Mode::Auto if self.project_holds_home() => Mode::Ask,
            mode => mode,
        }
    }

    fn project_holds_home(&self) -> bool {
        self.permissions.home.as_ref().is_some_and(|home| home.starts_with(&self.project))
    }

    /// Why an everyday change or command is not simply allowed.
    fn why_ask(&self) -> &'static str {
        match self.permissions.mode {
            Mode::Auto => "the project is your whole home folder",
            _ => "the mode is `ask`",
        }
    }

    fn judge_host(&self, tool: &str, host: &str, is_open: bool) -> Verdict {
        let covers = |rule: &&Rule| {
            let within = |domain: &String| {
                let domain = domain.trim_start_matches(['*', '.']).to_lowercase();
                let rest = host.trim_end_matches('.').strip_suffix(&domain);
                domain.is_empty() || rest.is_some_and(|rest| rest.is_empty() || rest.ends_with('.'))
            };
            (rule.names(tool) || rule.names(NETWORK)) && rule.argument.as_ref().is_none_or(within)
        };
        if let Some(rule) = self.permissions.deny.iter().find(covers) {
            Verdict::denied_by(rule)
        } else if is_open
            || self.mode() == Mode::Full
            || self.permissions.allow.iter().any(|it| covers(&it))
        {
            Verdict::Allow
        } else if self.mode() == Mode::ReadOnly {
            Verdict::read_only()
        } else {
            Verdict::ask(format!("it connects to {host}"), Rule::new(tool, host.to_owned()))
        }
    }

    fn judge_query(&self, tool: &str) -> Verdict {
        match self.mode() {
            Mode::Full | Mode::Auto => Verdict::Allow,
            _ if self.permissions.allow.iter().any(|it| it.covers_all_of(tool)) => Verdict::Allow,
            Mode::ReadOnly => Verdict::read_only(),
            Mode::Ask => Verdict::ask(self.why_ask(), Rule::new(tool, None)),
        }
    }

    /// `names` are the tool's and that of its kind, which is the one to suggest.
    fn judge_effect(&self, names: [&str; 2], reason: &str) -> Verdict {
        let covers = |rule: &&Rule| names.iter().any(|name| rule.covers_all_of(name));
        match (self.permissions.deny.iter().find(covers), self.mode()) {
            (Some(rule), _) => Verdict::denied_by(rule),
            (None, Mode::Full) => Verdict::Allow,
            (None, Mode::ReadOnly) => Verdict::read_only(),
            _ if self.permissions.allow.iter().any(|it| covers(&it)) => Verdict::Allow,
            _ => Verdict::ask(reason, Rule::new(names[1], None)),
        }
    }
}
