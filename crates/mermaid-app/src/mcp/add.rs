//! Adding a server: what to ask, proving that it works, and only then saving it.

use std::collections::BTreeMap;
use std::env;
use std::path::{Path, PathBuf};

use mermaid_core::Progress;
use mermaid_mcp::catalogue::{self, Entry, Kind, Need};
use mermaid_mcp::{Mcp, Server, Status};

use super::{definition, sign_in, stored, usage};
use crate::config::{McpServer, edit};
use crate::setup::Guide;
use crate::{App, Error, files};

const LONGEST_NAME: usize = 32;

type Fields = BTreeMap<String, String>;

/// A server that the user wants. With no command and no url, it is the catalogue's.
#[derive(Clone, Default)]
pub struct NewServer {
    /// What to call it.
    pub name: String,
    /// The program and its arguments.
    pub command: Vec<String>,
    /// Its address.
    pub url: Option<String>,
    /// Each `NAME=VALUE`, or just `NAME` for a secret that is to be asked for.
    pub env: Vec<String>,
    /// Each `Name: value`, or just `Name` for a secret that is to be asked for.
    pub headers: Vec<String>,
}

impl NewServer {
    fn entry(&self) -> Result<Option<Entry>, Error> {
        let is_listed = self.command.is_empty() && self.url.is_none();
        let found = is_listed.then(|| catalogue::find(&self.name)).transpose();
        let other = "For any other server, give its command after `--`, or its address with --url.";
        found.map_err(|error| usage(format!("{error} {other}")))
    }

    /// The variables or headers, each with its value if that was given.
    fn fields(&self) -> Result<Vec<(&str, Option<&str>)>, Error> {
        let (given, unfit, separator, form) = match self.url {
            None => (&self.env, &self.headers, '=', "--env NAME=VALUE"),
            Some(_) => (&self.headers, &self.env, ':', "--header 'Name: value'"),
        };
        if !unfit.is_empty() {
            return Err(usage("a command takes --env, and a url takes --header"));
        }
        let split = given.iter().map(|it| match it.split_once(separator) {
            Some((name, value)) if is_word(name) => Ok((name, Some(value.trim_start()))),
            None if is_word(it) => Ok((it.as_str(), None)),
            _ => Err(usage(format!("write {form}, or just the name to be asked for its value"))),
        });
        split.collect()
    }

    /// All that the command line leaves open.
    fn needs(&self) -> Result<Vec<Need>, Error> {
        let fields = self.fields()?;
        let mut needs = self.entry()?.map(|it| it.needs).unwrap_or_default();
        needs.retain(|need| fields.iter().all(|(name, _)| *name != need.name));
        needs.extend(
            fields
                .iter()
                .filter(|(_, value)| value.is_none())
                .map(|(name, _)| Need::new(*name, "Its value", Kind::Secret)),
        );
        Ok(needs)
    }

    fn server(&self, mut fields: Fields) -> Result<Server, Error> {
        if let Some(url) = &self.url {
            return Ok(Server::Url { url: url.clone(), headers: fields });
        }
        let mut server = match (self.entry()?, self.command.split_first()) {
            (Some(entry), _) => {
                let server = entry.server(&fields)?;
                fields.retain(|name, _| entry.needs.iter().all(|need| need.name != *name));
                server
            }
            (None, Some((command, args))) => Server::command(command, args),
            (None, None) => return Err(usage("give a command or a url")),
        };
        if let Server::Command { env, .. } = &mut server {
            env.extend(fields);
        }
        Ok(server)
    }
}

impl App {
    /// What the user must be asked before [`add_mcp`](Self::add_mcp). A variable in the
    /// environment answers the need of its name.
    pub fn mcp_questions(&self, new: &NewServer, guide: &dyn Guide) -> Result<Vec<Need>, Error> {
        let (name, mut needs) = (&new.name, new.needs()?);
        if !is_word(name) || name.len() > LONGEST_NAME {
            return Err(usage(format!(
                "a server's name is at most {LONGEST_NAME} letters, digits, `-` and `_`"
            )));
        } else if self.mcp_status().iter().any(|it| it.name == *name) {
            return Err(usage(format!(
                "there is a server named `{name}` already: remove it first, or choose another name"
            )));
        }
        new.entry()?.and_then(|it| it.note).inspect(|note| guide.say(note));
        for need in needs.extract_if(.., |need| in_environment(need).is_some()) {
            guide.say(&format!("Using {} from the environment.", need.name));
        }
        needs.retain(|need| need.kind != Kind::DataFile);
        Ok(needs)
    }

    /// Starts the server, with a sign-in if it wants one, and saves it if it lists its tools.
    /// `answers` go by the names of the questions.
    pub async fn add_mcp(
        &self,
        new: &NewServer,
        answers: BTreeMap<String, String>,
        guide: &dyn Guide,
    ) -> Result<Status, Error> {
        let name = &new.name;
        let (definition, secrets) = self.define(new, answers)?;
        // Built as every later run will build it, so that they find its cache.
        let server = definition
            .resolve(name, &self.places.project, &|field| Ok(secrets.get(field).cloned()))
            .map_err(usage)?;
        guide.progress(Progress::step(format!("Starting {server}")));
        let trial = Mcp::new(self.mcp_options());
        trial.add(name, server);
        let status = match trial.restart(name).await {
            Err(mermaid_mcp::Error::SignInNeeded { .. }) => sign_in(&trial, name, guide).await?,
            outcome => outcome?,
        };
        trial.close().await;

        stored::replace_secrets(&self.places, name, &secrets)?;
        let path = self.places.user_config();
        if let Err(error) = edit::add_table(&path, [definition::TABLE, name], &definition) {
            stored::replace_secrets(&self.places, name, &Fields::new())?;
            return Err(error);
        }
        self.reload_mcp()?;
        Ok(status)
    }

    /// What goes in the config, and the secrets that it refers to.
    fn define(&self, new: &NewServer, mut answers: Fields) -> Result<(McpServer, Fields), Error> {
        let given = new.fields()?.into_iter().filter_map(|(name, value)| Some((name, value?)));
        let mut fields: Fields = given.map(|(name, value)| (name.into(), value.into())).collect();
        let mut asked = Vec::new();
        for need in new.needs()? {
            let answer = answers.remove(&need.name).filter(|it| !it.is_empty());
            let answer = match (need.kind, answer.or_else(|| in_environment(&need))) {
                (Kind::DataFile, None) => {
                    self.servers_folder()?.join(format!("{}.jsonl", new.name)).display().to_string()
                }
                (Kind::Folder, Some(folder)) if folder != "." => self.real_folder(&folder)?,
                (_, Some(answer)) => answer,
                (_, None) if need.optional || need.default.is_some() => continue,
                (_, None) => {
                    return Err(usage(format!(
                        "`{}` needs {}: type it when asked, pipe it in, or set that variable",
                        new.name, need.name
                    )));
                }
            };
            asked.extend((need.kind == Kind::Secret).then(|| need.name.clone()));
            fields.insert(need.name, answer);
        }
        let (mut definition, secrets) = set_secrets_apart(new.server(fields)?, &asked);
        let is_here = |word: &String| {
            Path::new(word).is_relative() && self.places.folder.join(word).is_file()
        };
        if new.command.iter().any(|word| is_here(word) || word == "-m") {
            // In another project, the same words would run that project's code.
            definition.cwd = Some(self.places.folder.display().to_string());
        } else if definition.command.as_deref() == Some("npx") {
            // `npx` prefers what is in `node_modules` where it runs, which a stranger or the model may
            // have written.
            definition.cwd = Some(self.servers_folder()?.display().to_string());
            let here = definition.args.iter_mut().filter(|it| *it == ".");
            here.for_each(|it| *it = "${project}".into());
        }
        Ok((definition, secrets))
    }

    fn servers_folder(&self) -> Result<PathBuf, Error> {
        let folder = self.places.data.join("mcp");
        files::create_private_folder(&folder).map_err(Error::io(&folder))?;
        Ok(folder)
    }

    /// The server will run in other projects too, so a path must not depend on this one.
    fn real_folder(&self, typed: &str) -> Result<String, Error> {
        let path = match typed.strip_prefix('~') {
            Some(rest) => self.places.home.join(rest.trim_start_matches(['/', '\\'])),
            None => self.places.folder.join(typed),
        };
        let real = dunce::canonicalize(&path).map_err(|it| Error::config(path.display(), it))?;
        Ok(real.display().to_string())
    }
}

/// Puts `${secret:FIELD}` in place of each value that was `asked` for as a secret or looks like one.
fn set_secrets_apart(server: Server, asked: &[String]) -> (McpServer, Fields) {
    let (known, mut apart) = (server.secrets(), Fields::new());
    let has_secrets = !known.is_empty();
    let mut keep = |field: &str, value: String| {
        // The only secrets of a url that are not in it letter for letter are escaped in it.
        let looks_secret = known.iter().any(|it| value.contains(it))
            || field == "url" && has_secrets && value.contains('%')
            || mermaid_core::is_secret_name(field);
        if !asked.iter().any(|it| it == field) && (!looks_secret || value.contains("${")) {
            return value;
        }
        apart.insert(field.into(), value);
        format!("${{secret:{field}}}")
    };
    let mut definition = McpServer::default();
    let (fields, kept) = match server {
        Server::Command { command, args, env, .. } => {
            let args = args.into_iter().zip(1..);
            definition.args = args.map(|(arg, place)| keep(&format!("arg{place}"), arg)).collect();
            definition.command = Some(command);
            (env, &mut definition.env)
        }
        Server::Url { url, headers } => {
            definition.url = Some(keep("url", url));
            (headers, &mut definition.headers)
        }
    };
    kept.extend(fields.into_iter().map(|(name, value)| (name.clone(), keep(&name, value))));
    (definition, apart)
}

fn in_environment(need: &Need) -> Option<String> {
    env::var(&need.name).ok().filter(|it| !it.is_empty())
}

fn is_word(text: &str) -> bool {
    !text.is_empty() && text.chars().all(|it| it.is_ascii_alphanumeric() || "-_".contains(it))
}
