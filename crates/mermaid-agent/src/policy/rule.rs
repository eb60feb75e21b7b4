//! One `allow` or `deny` rule.

use std::fmt;
use std::str::FromStr;

use mermaid_core::ParseError;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// A tool's name, with or without an argument that narrows it: `execute_command(cargo test)`,
/// `edit_file(docs/**)`, `mcp__git__*`.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(try_from = "String", into = "String")]
pub struct Rule {
    pub(super) name: String,
    pub(super) argument: Option<String>,
}

impl Rule {
    pub(super) fn new(name: &str, argument: impl Into<Option<String>>) -> Self {
        Self { name: name.into(), argument: argument.into() }
    }

    /// Whether it speaks of `name`.
    pub(super) fn names(&self, name: &str) -> bool {
        stands_for(&self.name, name)
    }

    /// Whether it speaks of `name`, with nothing to narrow it.
    pub(super) fn covers_all_of(&self, name: &str) -> bool {
        self.names(name) && self.argument.as_deref().is_none_or(|argument| argument == "*")
    }
}

/// Whether `pattern` is `name` in any letter case. A `*` at its end stands for any rest.
pub(crate) fn stands_for(pattern: &str, name: &str) -> bool {
    let start = pattern.strip_suffix('*');
    let compared = start.map_or(Some(name), |start| name.get(..start.len()));
    compared.is_some_and(|it| it.eq_ignore_ascii_case(start.unwrap_or(pattern)))
}

impl FromStr for Rule {
    type Err = ParseError;

    fn from_str(text: &str) -> Result<Self, ParseError> {
        let text = text.trim();
        let (name, argument) = match text.strip_suffix(')').and_then(|it| it.split_once('(')) {
            Some((name, argument)) => (name.trim_end(), Some(argument.trim())),
            None => (text, None),
        };
        let stem = name.strip_suffix('*').unwrap_or(name);
        let is_name = stem.chars().all(|it| it.is_ascii_alphanumeric() || "_-".contains(it));
        if name.is_empty() || !is_name || argument == Some("") {
            return Err(ParseError(format!(
                "`{text}` is not a rule: write TOOL or TOOL(ARGUMENT), such as execute_command(cargo test)"
            )));
        }
        // No command or path begins so, and a `deny` rule that matches nothing passes for a guard.
        if argument.is_some_and(|it| it.starts_with(['“', '‘', '„'])) {
            return Err(ParseError(format!("`{text}` is not a rule: take out the curly quotes")));
        }
        Ok(Self::new(name, argument.map(String::from)))
    }
}

impl TryFrom<String> for Rule {
    type Error = ParseError;

    fn try_from(text: String) -> Result<Self, ParseError> {
        text.parse()
    }
}

impl From<Rule> for String {
    fn from(rule: Rule) -> Self {
        rule.to_string()
    }
}

impl fmt::Display for Rule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.name)?;
        self.argument.iter().try_for_each(|argument| write!(f, "({argument})"))
    }
}
