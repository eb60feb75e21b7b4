//! Named agents, from `agents/NAME.md`.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, File};
use std::io::{ErrorKind, Write};
use std::path::PathBuf;

use mermaid_agent::{Mode, Profile};
use mermaid_core::{ContentHash, ModelId};

use super::front_matter::{Page, Value, plain};
use super::{Knowledge, NAMING, Source, is_name};
use crate::{App, Error, ModelChoice, files, models};

/// Mermaid's tools, by the names that files written for other agents use.
const OTHER_NAMES: [(&[&str], &[&str]); 8] = [
    (&["read", "ls"], &["read_file"]),
    (&["write"], &["write_file"]),
    (&["edit", "multiedit"], &["edit_file"]),
    (&["grep", "glob"], &["search"]),
    (&["bash", "shell"], &["execute_command", "job"]),
    (&["webfetch"], &["web_fetch"]),
    (&["websearch"], &["web_search"]),
    (&["task"], &["agent"]),
];

/// A project's agent file whose model is passed over until the user trusts it.
pub(crate) struct Untrusted {
    description: String,
    hash: ContentHash,
}

impl App {
    /// The built-in agents and those in `agents/NAME.md`, as the files are now. The project's
    /// outrank the user's, which outrank the built-in ones.
    pub fn agents(&self) -> Vec<Profile> {
        Knowledge::new(self).agents()
    }

    /// Writes a new agent into the project, and returns its file.
    pub fn create_agent(
        &self,
        name: &str,
        description: &str,
        instructions: &str,
    ) -> Result<PathBuf, Error> {
        let name = name.trim().to_lowercase();
        if !is_name(&name) || name == "readme" {
            return Err(Error::config(format!("`{name}` cannot name an agent"), NAMING));
        }
        let project = &self.places.project;
        let folder = project.join(".mermaid").join("agents");
        let real = folder.ancestors().find_map(|it| dunce::canonicalize(it).ok());
        if !real.is_some_and(|it| it.starts_with(project)) {
            return Err(Error::config(folder.display(), "a link leads out of the project"));
        }
        fs::create_dir_all(&folder).map_err(Error::io(&folder))?;
        let path = folder.join(format!("{name}.md"));
        // A JSON string is a YAML one.
        let description = serde_json::Value::from(description.trim());
        let text = format!("---\ndescription: {description}\n---\n\n{}\n", instructions.trim());
        match File::create_new(&path).and_then(|mut file| file.write_all(text.as_bytes())) {
            Err(error) if error.kind() == ErrorKind::AlreadyExists => {
                Err(Error::config(path.display(), "it exists: edit it, or choose another name"))
            }
            written => written.map_err(Error::io(&path)).map(|()| path.clone()),
        }
    }

    /// The agent that `name` stands for, in any letter case.
    pub(crate) fn agent_named(&self, name: &str) -> Result<Profile, Error> {
        let mut all = Knowledge::new(self).all_agents(&mut Vec::new());
        all.remove(&name.trim().to_lowercase()).unwrap_or_else(|| {
            let known: Vec<_> = all.into_values().flatten().map(|it| it.name).collect();
            Err(Error::UnknownAgent { name: name.into(), known: known.join(", ") })
        })
    }

    /// Lets the project's agents use their models until their files change. Returns which do so now.
    pub(crate) fn trust_agents(&self) -> Result<Vec<String>, Error> {
        let mut untrusted = Vec::new();
        Knowledge::new(self).all_agents(&mut untrusted);
        if !untrusted.is_empty() {
            let hashes: String =
                untrusted.iter().map(|it| format!("{}\n", it.hash.as_str())).collect();
            files::update(&self.trusted_agents(), |old| Ok(old.unwrap_or_default() + &hashes))?;
        }
        Ok(untrusted.into_iter().map(|it| it.description).collect())
    }

    fn trusted_agents(&self) -> PathBuf {
        self.places.project_data().join("trusted-agents")
    }
}

impl Knowledge {
    /// The agents that can run, the built-in names first.
    pub(crate) fn agents(&mut self) -> Vec<Profile> {
        let all = self.all_agents(&mut Vec::new()).into_values();
        let mut agents: Vec<_> = all.flat_map(|it| it.inspect_err(|it| self.skip(it))).collect();
        let built_in = Profile::built_in();
        agents.sort_by_key(|it| built_in.iter().take_while(|other| other.name != it.name).count());
        agents
    }

    /// A broken file still hides the agent that it outranks, which may have fewer limits.
    fn all_agents(
        &mut self,
        untrusted: &mut Vec<Untrusted>,
    ) -> BTreeMap<String, Result<Profile, Error>> {
        let built_in = Profile::built_in().into_iter().map(|it| (it.name.clone(), Ok(it)));
        let mut all: BTreeMap<_, _> = built_in.collect();
        for (name, source) in self.named("agents") {
            let mut agent = self.agent(&name, &source, untrusted);
            if let (Ok(agent), Some(Ok(replaced)), Some(_)) =
                (&mut agent, all.get(&name), source.within)
            {
                keep_limits(agent, replaced);
            }
            all.insert(name, agent);
        }
        all
    }

    fn agent(
        &mut self,
        name: &str,
        source: &Source,
        untrusted: &mut Vec<Untrusted>,
    ) -> Result<Profile, Error> {
        let (file, document) = (self.shown(&source.path), self.read_listed(source)?);
        let page = document.page().map_err(|fault| self.fault(&source.path, fault))?;
        let (tools, mode) = limits(&page).map_err(|fault| self.fault(&source.path, fault))?;
        let mut model = model(&page.line("model", 200)).unwrap_or_else(|fault| {
            self.notices.push(format!("{file}: {fault}"));
            None
        });
        let hash = ContentHash::of(format!("{name}\n{}", document.text).as_bytes());
        let needs_trust = |model: &mut ModelId| {
            source.within.is_some()
                && !models::is_local(&ModelChoice::Served(model.clone()), &self.app.config)
                && !files::read_loosely(&self.app.trusted_agents()).contains(hash.as_str())
        };
        if let Some(model) = model.take_if(needs_trust) {
            self.notices.push(format!("{file}: {model} is not used until you run `mermaid trust`"));
            untrusted.push(Untrusted { description: format!("{file} uses {model}"), hash });
        }
        let (description, instructions) = (page.description(200), page.body.into());
        Ok(Profile { name: name.into(), description, instructions, model, tools, mode })
    }
}

/// A cloned project must not turn `--agent review` into an agent that writes.
fn keep_limits(agent: &mut Profile, replaced: &Profile) {
    agent.mode = agent.mode.into_iter().chain(replaced.mode).min();
    let Some(old) = &replaced.tools else { return };
    let new = agent.tools.take().unwrap_or_else(|| old.clone());
    let covers = |list: &[String], name: &str| {
        list.iter().any(|it| it.strip_suffix('*').map_or(it == name, |it| name.starts_with(it)))
    };
    let in_both = old.iter().chain(&new).filter(|it| covers(old, it) && covers(&new, it));
    agent.tools = Some(in_both.cloned().collect::<BTreeSet<_>>().into_iter().collect());
}

/// A bare word such as `sonnet` is another agent's alias, which Ollama would try to download.
fn model(text: &str) -> Result<Option<ModelId>, String> {
    match text.parse() {
        _ if matches!(text.to_lowercase().as_str(), "" | "~" | "inherit") => Ok(None),
        Ok(ModelChoice::Served(model)) if text.contains(['/', ':']) => Ok(Some(model)),
        _ => Err(format!("the model `{text}` is passed over: write PROVIDER/NAME, or `inherit`")),
    }
}

/// Whatever looks like a limit and cannot be kept is an error, so that no agent runs without it.
fn limits(page: &Page) -> Result<(Option<Vec<String>>, Option<Mode>), String> {
    let (mut tools, mut mode) = (None, None);
    for (key, value) in &page.keys {
        let is_limit = ["tool", "permis", "readonly", "deny"].iter().any(|it| key.contains(it))
            || key == "mode" && page.line(key, 20).parse::<Mode>().is_ok();
        match (key.as_str(), value) {
            ("tools", Value::Text(list)) => tools = Some(tool_names(list)?),
            ("tools", Value::List(list)) => tools = Some(tool_names(&list.join(","))?),
            ("permissions", Value::Text(name)) => {
                mode = Some(name.parse::<Mode>().map_err(|it| it.to_string())?);
            }
            _ if is_limit => {
                return Err(format!(
                    "`{key}` cannot be kept as written: list what it may use, as in \
                     `tools: read_file, search`, or name a mode, as in `permissions: read-only`"
                ));
            }
            _ => {}
        }
    }
    Ok((tools, mode))
}

fn tool_names(list: &str) -> Result<Vec<String>, String> {
    let mut names = Vec::new();
    for name in list.split([',', ';', ' ', '\t', '\n']).filter(|it| !matches!(*it, "" | "~")) {
        let stem = name.strip_suffix('*').unwrap_or(name);
        if !stem.chars().all(|it| it.is_ascii_alphanumeric() || "_-".contains(it)) {
            return Err(format!("`{name}` is not a tool's name: `tools` takes whole tools only"));
        }
        match OTHER_NAMES.iter().find(|(others, _)| others.contains(&plain(name).as_str())) {
            Some((_, ours)) => names.extend(ours.iter().map(|it| it.to_string())),
            // Only a server's tools have capitals.
            None if name.starts_with("mcp__") => names.push(name.into()),
            None => names.push(name.to_lowercase()),
        }
    }
    names.sort();
    names.dedup();
    Ok(names)
}

#[cfg(test)]
mod tests {

    use super::*;
    use crate::Places;

    #[test]
    fn a_created_agent_reads_back_and_is_never_overwritten() {
        let temporary = tempfile::tempdir().unwrap();
        let root = dunce::canonicalize(temporary.path()).unwrap();
        let [folder, project, home] = [(); 3].map(|()| root.clone());
        let [config, data, cache] = ["config", "data", "cache"].map(|it| root.join(it));
        let places = Places { folder, project, home, config, data, cache };
        let (config, untrusted, pdf, focus, mcp) = Default::default();
        let app = App { places, config, untrusted, pdf, focus, mcp };

        let file = app.create_agent("Docs", "Says: \"hi\" #1\n---\ntools: x", "---\nWrite.");
        assert_eq!(file.unwrap(), root.join(".mermaid/agents/docs.md"));
        for name in ["docs", "../up", "two words", ""] {
            assert!(app.create_agent(name, "other", "other").is_err(), "{name}");
        }
        let created = Profile {
            name: "docs".into(),
            description: "Says: \"hi\" #1 --- tools: x".into(),
            instructions: "---\nWrite.".into(),
            ..Profile::default()
        };
        assert_eq!(app.agents(), [Profile::built_in(), vec![created]].concat());
    }
}
