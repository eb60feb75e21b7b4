//! A server's prompts, and their arguments as a user types them.

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::Error;

/// A message that a server writes for the user to send. See [`Mcp::get_prompt`](crate::Mcp::get_prompt).
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Prompt {
    /// The server that has it.
    pub server: String,
    /// What the server calls it, which may hold any character.
    pub name: String,
    /// What it is for. May be empty.
    pub description: String,
    /// What it takes, in order.
    pub arguments: Vec<PromptArgument>,
}

/// Something that a prompt takes.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct PromptArgument {
    /// Its name.
    pub name: String,
    /// What to give. May be empty.
    pub description: String,
    /// Whether it must be given.
    pub required: bool,
}

impl Prompt {
    pub(crate) fn all(server: &str, listed: Vec<Value>) -> Vec<Self> {
        let prompts = listed.into_iter().filter_map(|it| serde_json::from_value(it).ok());
        let mut prompts: Vec<_> = prompts.map(|it| Self { server: server.into(), ..it }).collect();
        prompts.sort_by(|a, b| a.name.cmp(&b.name));
        prompts
    }

    /// A name for it as a command, which is one word in lower case: `server:prompt`.
    pub fn command(&self) -> String {
        let name = format!("{}:{}", self.server, self.name).to_lowercase();
        name.replace(|it: char| it.is_whitespace() || it.is_control(), "-")
    }

    /// Its arguments, such as `city [state]`.
    pub fn usage(&self) -> String {
        let shown = |it: &PromptArgument| {
            if it.required { it.name.clone() } else { format!("[{}]", it.name) }
        };
        self.arguments.iter().map(shown).collect::<Vec<_>>().join(" ")
    }

    pub(crate) fn read(&self, line: &str) -> Result<Map<String, Value>, Error> {
        let misused = |problem: String| {
            let usage =
                if self.arguments.is_empty() { "no arguments".into() } else { self.usage() };
            Error::Usage(format!("{problem}: `{}` takes {usage}", self.name))
        };
        let mut open: Vec<_> = self.arguments.iter().collect();
        let mut given = Map::new();
        let mut rest = line.trim();
        while !rest.is_empty() {
            if open.is_empty() {
                return Err(misused(format!("`{rest}` is left over")));
            }
            let named = rest.split_once('=').and_then(|(name, value)| {
                open.iter().position(|it| it.name == name).map(|index| (index, value))
            });
            let (index, text) = named.unwrap_or((0, rest));
            let argument = open.remove(index);
            let (value, after) = match quoted(text) {
                Some((value, after)) if after.is_empty() || !open.is_empty() => (value, after),
                _ if open.is_empty() => (text, ""),
                _ => text.split_once(char::is_whitespace).unwrap_or((text, "")),
            };
            given.insert(argument.name.clone(), value.into());
            rest = after.trim_start();
        }
        match open.iter().find(|it| it.required) {
            Some(missing) => Err(misused(format!("`{}` is missing", missing.name))),
            None => Ok(given),
        }
    }
}

/// What is in the quotes that `text` opens with, and what follows. A shell's rules would be wrong
/// for prose, in which `#`, `\` and a lone `'` mean themselves.
fn quoted(text: &str) -> Option<(&str, &str)> {
    ['"', '\''].into_iter().find_map(|quote| text.strip_prefix(quote)?.split_once(quote))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn words_fill_arguments_in_order_and_the_last_takes_the_rest() {
        let listed = json!({"name": "ask", "arguments": [{"name": "city", "required": true}, {"name": "topic"}]});
        let prompt = Prompt::all("s", vec![listed]).remove(0);
        let read = |line| prompt.read(line).map(Value::Object).map_err(|it| it.to_string());
        assert_eq!(read("Oslo"), Ok(json!({"city": "Oslo"})));
        assert_eq!(
            read(r#" "New York" what's #1?"#),
            Ok(json!({"city": "New York", "topic": "what's #1?"}))
        );
        assert_eq!(read("topic='a b' San José"), Ok(json!({"city": "San José", "topic": "a b"})));
        assert_eq!(read("topic=x"), Err("`city` is missing: `ask` takes city [topic]".into()));
    }
}
