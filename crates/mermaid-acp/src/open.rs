//! Finding conversations, and opening them with the editor's MCP servers.

use std::collections::BTreeMap;
use std::path::{self, PathBuf};

use jiff::Timestamp;
use mermaid_app::config::McpServer;
use mermaid_app::{App, Opened, Resume, Summary};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::rpc::{self, Failure};
use crate::{Options, blocking};

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Params {
    cwd: Option<PathBuf>,
    mcp_servers: Vec<EditorsServer>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct EditorsServer {
    name: String,
    #[serde(rename = "type")]
    transport: Option<String>,
    command: Option<String>,
    args: Vec<String>,
    env: Vec<Pair>,
    url: Option<String>,
    headers: Vec<Pair>,
}

#[derive(Deserialize)]
struct Pair {
    name: String,
    value: String,
}

/// A new conversation, or the one to `resume`, and its id.
pub(crate) async fn open(
    options: &Options,
    params: Value,
    resume: Option<String>,
) -> Result<(String, App, Opened), Failure> {
    let Params { cwd, mcp_servers } = rpc::params(params)?;
    let (load, folder) = (options.load, absolute(cwd.unwrap_or_default())?);
    let mut app = blocking(move || load(&folder)).await??;
    let skipped: Vec<_> =
        mcp_servers.into_iter().filter_map(|it| it.join(&mut app).err()).collect();

    let mut choices = options.choices.clone();
    (choices.attended, choices.resume) = (true, resume.map(Resume::Id));
    let mut opened = app.open(choices).await?;
    opened.warnings.extend(skipped);
    let id = opened.conversation.id().ok_or(Failure::internal("the conversation is not stored"))?;
    Ok((id.into(), app, opened))
}

pub(crate) async fn list(options: &Options, params: Value) -> Result<Value, Failure> {
    let cwd = match rpc::params::<Params>(params)?.cwd {
        Some(cwd) => absolute(cwd)?,
        None => path::absolute(&options.folder)?,
    };
    let (load, folder) = (options.load, cwd.clone());
    let saved = blocking(move || load(&folder)?.conversations()).await??;
    let describe = |Summary { id, title, modified, .. }| {
        let updated = Timestamp::try_from(modified).ok();
        json!({"sessionId": id, "cwd": cwd.to_string_lossy(), "title": title, "updatedAt": updated})
    };
    Ok(json!({"sessions": Value::from_iter(saved.into_iter().map(describe))}))
}

fn absolute(cwd: PathBuf) -> Result<PathBuf, Failure> {
    cwd.is_absolute().then_some(cwd).ok_or(Failure::params("`cwd` must be an absolute path"))
}

impl EditorsServer {
    fn join(self, app: &mut App) -> Result<(), String> {
        let Self { name, transport, command, args, env, url, headers } = self;
        if let Some(other) = transport.filter(|it| it != "stdio" && it != "http") {
            return Err(format!("MCP server `{name}` is left out: use stdio or http, not {other}"));
        }
        let mut server = McpServer::default();
        (server.command, server.args, server.env) = (command, args, by_name(env));
        (server.url, server.headers) = (url, by_name(headers));
        app.lend_mcp(name, server);
        Ok(())
    }
}

fn by_name(pairs: Vec<Pair>) -> BTreeMap<String, String> {
    pairs.into_iter().map(|pair| (pair.name, pair.value)).collect()
}
