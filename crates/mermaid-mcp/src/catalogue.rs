//! Well-known servers, by a short name.
//!
//! ```
//! use mermaid_mcp::catalogue;
//!
//! let server = catalogue::find("time")?.server(&Default::default())?;
//! assert_eq!(server.to_string(), "uvx mcp-server-time");
//! # Ok::<(), mermaid_mcp::Error>(())
//! ```

use std::collections::BTreeMap;

use serde::Deserialize;

use crate::{Error, Server, names};

/// A server that can be added by name.
#[derive(Debug, Clone, PartialEq, Eq, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Entry {
    /// What the user types.
    pub name: String,
    /// What it does, in a line.
    pub summary: String,
    /// The launcher, such as `npx` or `uvx`.
    pub command: String,
    /// Its arguments. One written `{NAME}` stands for the answer to that need.
    pub args: Vec<String>,
    /// What to ask the user.
    #[serde(default)]
    pub needs: Vec<Need>,
    /// What the user should know before adding it.
    pub note: Option<String>,
}

/// Something that only the user knows. The answer becomes an argument if [`Entry::args`] has a place
/// for it, and otherwise the variable of this name. A secret is always a variable.
#[derive(Debug, Clone, PartialEq, Eq, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Need {
    /// Such as `BRAVE_API_KEY`.
    pub name: String,
    /// What to ask for, and where to get it.
    pub question: String,
    /// What sort of answer it takes.
    pub kind: Kind,
    /// Whether the server works without it.
    #[serde(default)]
    pub optional: bool,
    /// What no answer means.
    pub default: Option<String>,
}

/// The sort of answer that a [`Need`] takes.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Kind {
    /// Not to be echoed, or written in a config.
    Secret,
    /// A folder. A relative one starts from wherever the server runs.
    Folder,
    /// The absolute path of a file for the server's own data. The caller may pick one unasked.
    DataFile,
    /// Anything else.
    Text,
}

/// Every entry.
pub fn entries() -> Vec<Entry> {
    serde_json::from_str(include_str!("catalogue.json")).unwrap_or_default()
}

/// The entry named `name`. For any other name the error suggests entries; no package is ever guessed.
pub fn find(name: &str) -> Result<Entry, Error> {
    let entries = entries();
    entries.iter().find(|it| it.name.eq_ignore_ascii_case(name)).cloned().ok_or_else(|| {
        let known: Vec<_> = entries.iter().map(|it| it.name.as_str()).collect();
        Error::Unknown(names::unknown("catalogue entry", name, &known))
    })
}

/// How to get `command`, if it is one of the launchers that entries use.
pub(crate) fn how_to_install(command: &str) -> Option<&'static str> {
    match command {
        "npx" => Some("install Node.js 22 or later, from https://nodejs.org"),
        "uvx" => Some("install uv, with `pipx install uv` or from https://docs.astral.sh/uv"),
        _ => None,
    }
}

impl Need {
    /// One that must be answered.
    pub fn new(name: impl Into<String>, question: impl Into<String>, kind: Kind) -> Self {
        Self { name: name.into(), question: question.into(), kind, optional: false, default: None }
    }

    /// The question, and what an empty answer does.
    pub fn hint(&self) -> String {
        match &self.default {
            Some(default) => format!("{}. Enter alone means `{default}`", self.question),
            None if self.optional => format!("{}. Enter alone skips it", self.question),
            None => self.question.clone(),
        }
    }
}

impl Entry {
    /// The server, given `answers` by the names of its needs. An empty answer is none.
    pub fn server(&self, answers: &BTreeMap<String, String>) -> Result<Server, Error> {
        let (mut args, mut env) = (self.args.clone(), BTreeMap::new());
        for Need { name, question, optional, default, .. } in &self.needs {
            let answer = answers.get(name).filter(|it| !it.is_empty()).or(default.as_ref());
            let place = self.args.iter().position(|it| *it == format!("{{{name}}}"));
            match (answer, place) {
                (Some(answer), Some(place)) => args[place].clone_from(answer),
                (Some(answer), None) => env.extend([(name.clone(), answer.clone())]),
                (None, _) if *optional => {}
                (None, _) => {
                    return Err(Error::Usage(format!("`{}` needs {name}: {question}", self.name)));
                }
            }
        }
        Ok(Server::Command { command: self.command.clone(), args, env, folder: None })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_entry_has_a_known_launcher_and_keeps_secrets_off_its_command_line() {
        assert_eq!(entries().len(), 16);
        for entry in entries() {
            let answers =
                entry.needs.iter().map(|it| (it.name.clone(), format!("a-{:?}", it.kind)));
            let Ok(Server::Command { command, args, .. }) = entry.server(&answers.collect()) else {
                panic!()
            };
            assert!(how_to_install(&command).is_some());
            assert!(!args.iter().any(|it| it.contains('{') || it == "a-Secret"), "{args:?}");
        }
    }

    #[test]
    fn a_missing_answer_is_named_unless_it_has_a_default() {
        let server = |name| find(name).unwrap().server(&BTreeMap::new());
        assert_eq!(server("git").unwrap().to_string(), "uvx mcp-server-git --repository .");
        assert!(server("brave-search").unwrap_err().to_string().contains("needs BRAVE_API_KEY"));
    }

    #[test]
    fn a_mistyped_name_gets_suggestions_and_no_server() {
        let error = |name| find(name).unwrap_err().to_string();
        assert_eq!(error("tiem"), "there is no catalogue entry named `tiem`: did you mean time?");
        assert!(error("brave").ends_with("did you mean brave-search?"));
        assert!(error("left-pad").contains("use one of context7, playwright,"));
    }
}
