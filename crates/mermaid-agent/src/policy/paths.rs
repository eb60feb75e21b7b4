//! Judging files and folders, by their real paths.

use std::path::{MAIN_SEPARATOR, Path};

use globset::{Glob, GlobBuilder};
use mermaid_core::is_secret_file;

use super::{Mode, Policy, Rule, Verdict};

/// The names in rules for any tool that reads, and for any that changes files.
pub(super) const READ: &str = "read";
pub(super) const WRITE: &str = "write";

/// The tool whose rules bind whatever Mermaid reads for the model unasked.
pub(crate) const READ_FILE: &str = "read_file";

impl Policy {
    pub(super) fn judge_read(&self, tool: &str, path: &Path) -> Verdict {
        let shown = self.shown(path);
        let holds_private = self.permissions.private.iter().any(|it| it.starts_with(path));
        // A process's environment and memory are files there.
        let guard = if is_secret_file(path)
            || self.is_private(path)
            || holds_private
            || path.starts_with("/proc")
        {
            Some(format!("{shown} may hold secrets"))
        } else if !self.permissions.read_anywhere
            && !self.is_inside(path)
            && !path.starts_with(&self.scratch)
        {
            Some(format!("{shown} is outside the project"))
        } else {
            None
        };
        match (self.by_rule([tool, READ], path), guard) {
            (Some(verdict), _) => verdict,
            (None, None) => Verdict::Allow,
            (None, Some(reason)) if self.mode() == Mode::ReadOnly => Verdict::Deny(reason),
            (None, Some(reason)) => Verdict::ask(reason, Rule::new(READ, self.pattern_for(path))),
        }
    }

    pub(super) fn judge_change(&self, tool: &str, path: &Path) -> Verdict {
        // A change that fails shows the file's text.
        if let Some(deny @ Verdict::Deny(_)) = self.by_rule([READ, READ], path) {
            return deny;
        }
        let shown = self.shown(path);
        // Not every file system tells letter cases apart.
        let inner = path.strip_prefix(&self.project).unwrap_or(path);
        let is_under = |folder: &str| inner.iter().any(|name| name.eq_ignore_ascii_case(folder));
        let guard = if !self.is_inside(path) {
            Some(format!("{shown} is outside the project"))
        } else if is_under(".git") {
            Some(format!("{shown} is git's own data"))
        } else if is_under(".mermaid") || self.is_private(path) {
            Some(format!("{shown} holds settings or credentials"))
        } else {
            None
        };
        let allow = &self.permissions.allow;
        let in_general =
            allow.iter().any(|rule| (rule.names(tool) || rule.names(WRITE)) && is_general(rule));
        match (self.by_rule([tool, WRITE], path), guard) {
            (Some(deny @ Verdict::Deny(_)), _) => deny,
            _ if self.mode() == Mode::ReadOnly => Verdict::read_only(),
            (Some(verdict), _) => verdict,
            (None, Some(reason)) => Verdict::ask(reason, Rule::new(WRITE, self.pattern_for(path))),
            (None, None) if self.mode() == Mode::Auto || in_general => Verdict::Allow,
            (None, None) => Verdict::ask(self.why_ask(), Rule::new(tool, None)),
        }
    }

    /// What `deny`, the `full` mode or an `allow` for this very place has to say.
    fn by_rule(&self, names: [&str; 2], path: &Path) -> Option<Verdict> {
        let covers = |rule: &Rule, any_case| {
            names.iter().any(|name| rule.names(name))
                && rule
                    .argument
                    .as_ref()
                    .is_none_or(|pattern| self.matches(pattern, path, any_case))
        };
        if let Some(rule) = self.permissions.deny.iter().find(|rule| covers(rule, true)) {
            return Some(Verdict::denied_by(rule));
        }
        let allowed =
            self.permissions.allow.iter().any(|rule| !is_general(rule) && covers(rule, false));
        (allowed || self.mode() == Mode::Full).then_some(Verdict::Allow)
    }

    /// Whether `pattern` names `path` or a folder above it.
    fn matches(&self, pattern: &str, path: &Path, any_case: bool) -> bool {
        let glob = GlobBuilder::new(&self.absolute(pattern))
            .literal_separator(true)
            .case_insensitive(any_case)
            .build();
        glob.map(|glob| glob.compile_matcher())
            .is_ok_and(|glob| path.ancestors().any(|it| glob.is_match(it)))
    }

    /// As in `.gitignore`, a relative pattern starts from the project, and one without a slash
    /// matches at any depth in it.
    fn absolute(&self, pattern: &str) -> String {
        let pattern = if pattern == "/" { "/**" } else { pattern.trim_end_matches('/') };
        // What is not a valid glob, such as `a[1`, is a name.
        let pattern =
            &Glob::new(pattern).map_or_else(|_| globset::escape(pattern), |_| pattern.into());
        let (base, rest) = match (pattern.strip_prefix("~/"), &self.permissions.home) {
            (Some(rest), Some(home)) => (home.as_path(), rest.into()),
            _ if Path::new(pattern).has_root() => return pattern.into(),
            _ if pattern.contains('/') => {
                let ups = Path::new(pattern).iter().take_while(|name| *name == "..").count();
                let base = self.project.ancestors().nth(ups).unwrap_or(&self.project);
                (base, pattern.trim_start_matches("../").trim_start_matches("./").into())
            }
            _ => (self.project.as_path(), format!("**/{pattern}")),
        };
        format!("{}/{rest}", literal(&base.display().to_string()).trim_end_matches('/'))
    }

    /// What `tool` must pass over when it reads a whole folder.
    pub(crate) fn unreadable(&self, tool: &str) -> Vec<String> {
        let denials =
            self.permissions.deny.iter().filter(|rule| rule.names(tool) || rule.names(READ));
        denials.filter_map(|rule| Some(self.absolute(rule.argument.as_ref()?))).collect()
    }

    /// A pattern for this path and no other.
    fn pattern_for(&self, path: &Path) -> String {
        let literal = literal(&self.shown(path));
        if literal.contains('/') { literal } else { format!("./{literal}") }
    }

    fn shown(&self, path: &Path) -> String {
        let inner = path.strip_prefix(&self.project).ok().filter(|it| !it.as_os_str().is_empty());
        inner.unwrap_or(path).display().to_string()
    }

    fn is_inside(&self, path: &Path) -> bool {
        // An agent that was given no folder has no project.
        self.project.has_root() && path.starts_with(&self.project)
    }

    fn is_private(&self, path: &Path) -> bool {
        self.permissions.private.iter().any(|private| path.starts_with(private))
    }
}

fn literal(path: &str) -> String {
    globset::escape(&path.replace(MAIN_SEPARATOR, "/"))
}

/// A rule that names no place in particular covers only everyday work inside the project.
fn is_general(rule: &Rule) -> bool {
    rule.argument.as_ref().is_none_or(|pattern| {
        !pattern.starts_with('/') && pattern.trim_matches(['*', '/', '.']).is_empty()
    })
}
