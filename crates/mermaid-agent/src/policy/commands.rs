//! Judging a line of shell, part by part.

use mermaid_core::Sandboxing;

use super::shell::{Command, Match, Script, risks};
use super::{Concern, Mode, Policy, Rule, Verdict};

/// The name in rules for commands that ask to leave the sandbox.
pub(super) const OUTSIDE: &str = "outside_sandbox";

/// The tool that runs a line of shell. Its `deny` rules bind any tool that runs a command.
pub(crate) const SHELL: &str = "execute_command";

impl Policy {
    pub(super) fn judge_command(&self, tool: &str, line: &str, sandbox: &Sandboxing) -> Verdict {
        let name = if *sandbox == Sandboxing::Declined { OUTSIDE } else { tool };
        let binds = |rule: &&Rule| [tool, name, SHELL].iter().any(|name| rule.names(name));
        let denials: Vec<_> = self.permissions.deny.iter().filter(binds).collect();
        if self.mode() == Mode::Full && denials.is_empty() {
            return Verdict::Allow;
        }
        let script = Script::parse(line);
        let mut doubt = script.doubt.map(String::from);
        for rule in denials {
            match rule.argument.as_ref().map_or(Match::Yes, |words| script.runs(words)) {
                Match::Yes => return Verdict::denied_by(rule),
                Match::Maybe => doubt = Some(format!("it may run what the rule {rule} denies")),
                Match::No => {}
            }
        }

        let allow: Vec<_> = self.permissions.allow.iter().filter(|rule| rule.names(name)).collect();
        let this_line = Rule::new(name, line.trim().to_owned());
        let is_held_in = *sandbox == Sandboxing::Available;
        match self.mode() {
            Mode::ReadOnly if !is_held_in => {
                return Verdict::Deny(
                    "the project is read-only, and only the sandbox can keep it so".into(),
                );
            }
            Mode::ReadOnly => return doubt.map_or(Verdict::Allow, Verdict::Deny),
            _ if allow.contains(&&this_line) => return Verdict::Allow,
            Mode::Full => {
                return doubt.map_or(Verdict::Allow, |doubt| Verdict::ask(doubt, this_line));
            }
            Mode::Ask | Mode::Auto => {}
        }
        if let Some(reason) = doubt {
            return Verdict::Ask(Concern { reason, rules: vec![this_line], is_unclear: true });
        }

        let words: Vec<_> =
            allow.iter().filter_map(|rule| Command::from_rule(rule.argument.as_ref()?)).collect();
        let judge_part = |command: &Command, reason: &str| match command.rule_text(&self.project) {
            Some(text) => Verdict::ask(reason, Rule::new(name, text)),
            None => Verdict::ask(reason, this_line.clone()),
        };
        let mut verdict = Verdict::Allow;
        // A rule covers a destructive command only if it spells the destruction out.
        for command in &script.commands {
            let Some(harm) = risks::destroys(command, &self.project) else { continue };
            if !words.iter().any(|rule| {
                command.begins_with(rule) && risks::destroys(rule, &self.project).is_some()
            }) {
                verdict = verdict.and(judge_part(command, harm));
            }
        }
        if verdict == Verdict::Allow && risks::may_reach_git(&script, &self.project) {
            return Verdict::ask("it may delete git's history", this_line);
        }
        if (is_held_in && self.mode() == Mode::Auto)
            || allow.iter().any(|rule| rule.covers_all_of(name))
        {
            return verdict;
        }

        let reason = match sandbox {
            Sandboxing::Declined => "it asks to run outside the sandbox",
            Sandboxing::Unavailable(_) if self.mode() == Mode::Auto => "there is no sandbox here",
            _ => self.why_ask(),
        };
        if !script.is_plain {
            return Verdict::ask(
                if let Verdict::Ask(harm) = &verdict { &harm.reason } else { reason },
                this_line,
            );
        }
        let needs_rule = |command: &&Command| {
            let covers = |rule: &Command| {
                command.begins_with(rule) && risks::does_no_more_than(command, rule)
            };
            !command.is_inert(&self.project) && !words.iter().any(covers)
        };
        script
            .commands
            .iter()
            .filter(needs_rule)
            .fold(verdict, |all, it| all.and(judge_part(it, reason)))
    }
}
