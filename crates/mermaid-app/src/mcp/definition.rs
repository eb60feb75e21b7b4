//! From what a file says about a server to what is run.

use std::collections::BTreeMap;
use std::env;
use std::path::Path;

use mermaid_mcp::Server;
use serde::Deserialize;

use super::stored;
use crate::config::{McpServer, slips};
use crate::{App, Error, Places, files};

pub(super) const TABLE: &str = "mcp_servers";

type ByName<T> = BTreeMap<String, T>;

impl App {
    /// The servers that can be run, and what is wrong with each of the others.
    pub(super) fn defined_servers(&self) -> (ByName<Server>, ByName<String>) {
        let (mut servers, mut faults) = (BTreeMap::new(), BTreeMap::new());
        let credentials = std::cell::LazyCell::new(|| self.places.stored_keys());
        for (name, definition) in &self.config.mcp_servers {
            let secret = |field: &str| match &*credentials {
                _ if definition.is_projects => Err("a project has no stored secrets".into()),
                Ok(all) => Ok(all.get(&stored::key(name, field)).cloned()),
                Err(error) => Err(error.to_string()),
            };
            let resolved = match self.mcp.lent().contains(name) {
                true => definition.fill(name, &self.places.project, &|text| Ok(text.clone())),
                false => definition.resolve(name, &self.places.project, &secret),
            };
            match resolved {
                Ok(server) => servers.extend([(name.clone(), server)]),
                Err(fault) => faults.extend([(name.clone(), fault)]),
            }
        }
        (servers, faults)
    }
}

/// Finds a stored secret by its field.
type Secrets<'a> = &'a dyn Fn(&str) -> Result<Option<String>, String>;

impl McpServer {
    pub(super) fn resolve(
        &self,
        name: &str,
        project: &Path,
        secrets: Secrets<'_>,
    ) -> Result<Server, String> {
        self.fill(name, project, &|text| expand(text, project, secrets))
    }

    /// The server with each value put through `one`.
    fn fill(
        &self,
        name: &str,
        project: &Path,
        one: &dyn Fn(&String) -> Result<String, String>,
    ) -> Result<Server, String> {
        let each = |all: &ByName<String>| -> Result<_, String> {
            all.iter().map(|(name, value)| Ok((name.clone(), one(value)?))).collect()
        };
        let Self { command, args, env, cwd, url, headers, .. } = self;
        let resolve = || match (command, url) {
            (Some(command), None) if headers.is_empty() => Ok(Server::Command {
                command: one(command)?,
                args: args.iter().map(one).collect::<Result<_, _>>()?,
                env: each(env)?,
                folder: cwd.as_ref().map(one).transpose()?.map(|it| project.join(it)),
            }),
            (None, Some(url)) if args.is_empty() && env.is_empty() && cwd.is_none() => {
                Ok(Server::Url { url: one(url)?, headers: each(headers)? })
            }
            _ => {
                Err("give it a command, with any args, env and cwd; or a url, with any headers"
                    .into())
            }
        };
        resolve().map_err(|fault: String| format!("MCP server `{name}` cannot be used: {fault}"))
    }
}

/// Fills in `${VAR}`, `${VAR:-default}`, `${project}` and `${secret:FIELD}`. Anything else stays as it is.
fn expand(text: &str, project: &Path, secrets: Secrets<'_>) -> Result<String, String> {
    let (mut done, mut rest) = (String::new(), text);
    while let Some((before, after)) = rest.split_once("${")
        && let Some((inside, after)) = after.split_once('}')
    {
        let (name, default) =
            inside.split_once(":-").map_or((inside, None), |it| (it.0, Some(it.1)));
        let value = if let Some(field) = inside.strip_prefix("secret:") {
            secrets(field)?
                .ok_or(format!("its {field} is not stored: remove it and add it again"))?
        } else if inside == "project" {
            project.display().to_string()
        } else if !name.is_empty() && name.chars().all(|it| it.is_ascii_alphanumeric() || it == '_')
        {
            let set = env::var(name).ok().filter(|it| !it.is_empty() || default.is_none());
            set.or(default.map(String::from)).ok_or(format!("set the variable {name}"))?
        } else {
            format!("${{{inside}}}")
        };
        done.extend([before, &value]);
        rest = after;
    }
    Ok(done + rest)
}

/// The servers in the project's `.mcp.json`. Other programs read it too, so keys that mean nothing
/// here are passed over.
pub(crate) fn in_project_file(places: &Places) -> Result<ByName<McpServer>, Error> {
    const KEYS: [&str; 6] = ["command", "args", "env", "cwd", "url", "headers"];
    #[derive(Deserialize)]
    struct File {
        #[serde(rename = "mcpServers", alias = "servers")]
        servers: ByName<serde_json::Map<String, serde_json::Value>>,
    }
    let path = places.project.join(".mcp.json");
    let Some(text) = files::read(&path)? else { return Ok(BTreeMap::new()) };
    let fault = |fault: String| Error::config(path.display(), fault);
    let file = serde_json::from_str::<File>(&text).map_err(|error| {
        let line = text.lines().nth(error.line().saturating_sub(1)).filter(|_| error.is_syntax());
        fault(format!("{error}{}", slips::advice(line.unwrap_or_default())))
    })?;
    let mut servers = BTreeMap::new();
    for (name, keys) in file.servers {
        let mut keys: serde_json::Map<_, _> =
            keys.into_iter().map(|(key, value)| (key.to_lowercase(), value)).collect();
        if keys.get("disabled") != Some(&true.into()) {
            keys.retain(|key, _| KEYS.contains(&key.as_str()));
            let server = serde_json::from_value::<McpServer>(keys.into());
            let server = server.map_err(|error| fault(format!("server {name:?}: {error}")))?;
            slips::refuse_mangled_paths(
                &path,
                &toml::Table::try_from(&server).unwrap_or_default(),
            )?;
            servers.insert(name, server);
        }
    }
    Ok(servers)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_value_is_filled_in_once_and_a_shells_own_forms_are_left() {
        let expand = |text| {
            expand(text, Path::new("/p"), &|field| Ok((field == "A").then(|| "${PATH}".into())))
        };
        assert_eq!(expand("<${secret:A}|${NOT_SET_:-x:-y}>").unwrap(), "<${PATH}|x:-y>");
        assert_eq!(expand("$A ${1%.*} ${} ${open").unwrap(), "$A ${1%.*} ${} ${open");
        assert_eq!(expand("${NOT_SET_}").unwrap_err(), "set the variable NOT_SET_");
    }
}
