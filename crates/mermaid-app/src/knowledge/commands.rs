//! Prompts that run as `/NAME`, from `commands/NAME.md`.

use std::collections::BTreeMap;

use mermaid_agent::Prompt;

use super::{Knowledge, Source};
use crate::{App, Error, SlashCommand};

const PLACEHOLDER: &str = "$ARGUMENTS";
/// How much the arguments may add, wherever they are repeated.
const MAX_ADDED: usize = 10_000_000;
const INIT: &str = "init";

/// A prompt that the user or the project keeps under a name.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct CustomCommand {
    /// What follows the slash.
    pub name: String,
    /// One line on what it does.
    pub description: String,
    /// What may follow the name, such as `[issue]`. It may be empty.
    pub argument_hint: String,
}

impl App {
    /// The commands in `commands/NAME.md` as the files are now, less those with a built-in's name;
    /// then the prompts that MCP servers are known to have.
    pub fn custom_commands(&self) -> Vec<CustomCommand> {
        [Knowledge::new(self).commands(), self.mcp_commands()].concat()
    }

    /// The prompt that `/NAME ARGUMENTS` stands for, if NAME is a custom command or `init`.
    pub async fn expand_command(&self, line: &str) -> Result<Option<Prompt>, Error> {
        let Some(line) = line.strip_prefix('/') else { return Ok(None) };
        let (name, arguments) = line.split_once(char::is_whitespace).unwrap_or((line, ""));
        let (name, arguments) = (name.to_lowercase(), arguments.trim());
        let mut knowledge = Knowledge::new(self);
        let template = match BTreeMap::from_iter(knowledge.named("commands")).get(&name) {
            Some(source) => knowledge.command(&name, source)?.1,
            None if name == INIT => init_prompt(&knowledge.file_to_improve()),
            None => return self.expand_mcp_command(&name, arguments).await,
        };
        if template.matches(PLACEHOLDER).count().saturating_mul(arguments.len()) > MAX_ADDED {
            let fault = "its prompt would be over 10 MB: give it shorter arguments";
            return Err(Error::config(format!("/{name}"), fault));
        }
        let has_foreign_text = template.contains("://") || template.contains('@');
        let text = match arguments {
            _ if template.contains(PLACEHOLDER) => template.replace(PLACEHOLDER, arguments),
            "" => template,
            _ => format!("{template}\n\n{arguments}"),
        };
        Ok(Some(Prompt { has_foreign_text, ..text.into() }))
    }
}

impl Knowledge {
    pub(crate) fn commands(&mut self) -> Vec<CustomCommand> {
        let mut commands = Vec::new();
        for (name, source) in BTreeMap::from_iter(self.named("commands")) {
            match self.command(&name, &source) {
                Ok(_) if name == INIT => {}
                Ok((command, _)) => commands.push(command),
                Err(error) => self.skip(&error),
            }
        }
        commands
    }

    /// The command and its prompt.
    fn command(&mut self, name: &str, source: &Source) -> Result<(CustomCommand, String), Error> {
        let document = self.read_listed(source)?;
        let page = document.page().map_err(|fault| self.fault(&source.path, fault))?;
        if name != INIT && SlashCommand::parse(&format!("/{name}")).is_some() {
            return Err(self.fault(&source.path, format!("/{name} is built in: rename the file")));
        } else if page.body.is_empty() {
            return Err(self.fault(&source.path, "it holds no prompt"));
        }
        let (description, argument_hint) = (page.description(200), page.line("argumenthint", 60));
        Ok((CustomCommand { name: name.into(), description, argument_hint }, page.body.into()))
    }
}

fn init_prompt(file: &str) -> String {
    format!(
        "Study this project, then write {file}: the instructions that a coding agent reads before \
         every task here. If that file exists, keep what is true in it and improve the rest.\n\n\
         Read the README, the build and CI files, and a few source files first. Give the exact \
         commands to build, test (one test too), lint and format; where things are; and the \
         conventions and traps that the code does not make obvious. State only what you have seen, \
         in at most 60 lines. Change no other file."
    )
}
