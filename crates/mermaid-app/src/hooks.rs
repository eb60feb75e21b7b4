//! The user's commands around tool calls. The model can edit what they run, so they are held in as
//! its own commands are.

use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use mermaid_agent::reducer::Invocation;
use mermaid_core::{Access, AnyTool, Confinement, Intent, ToolContext};
use serde_json::{Value, json};
use tempfile::NamedTempFile;

use crate::{App, files, mcp};

const DEFAULT_SECONDS: u32 = 60;

/// Runs hooks. Nothing is built before the first one.
#[derive(Default)]
pub(crate) struct Hooks(OnceLock<Arc<dyn AnyTool>>);

impl Hooks {
    /// Unless the hook runs and succeeds, the call is refused.
    pub(crate) async fn before_tool(
        &self,
        app: &App,
        call: &Invocation,
        intent: &Intent,
        context: &ToolContext,
    ) -> Result<(), String> {
        let Some(hook) = line(&app.config.hooks.before_tool) else { return Ok(()) };
        // The hook sees the same call whether or not it came through `call_tool`.
        let (tool, arguments) = match &intent.on_behalf_of {
            Some(tool) => (tool, &mcp::inner_arguments(&call.arguments).unwrap_or_default()),
            None => (&call.tool, &*call.arguments),
        };
        let input = save(arguments, &app.places.cache.join("hooks")).map_err(|error| {
            format!("Not run: the user's before_tool hook could not be given its input: {error}.")
        })?;
        let line = script(hook, intent.paths(), Some((tool, input.path())));
        let mut context = context.clone();
        // Letting one command out of the sandbox does not let the hook out.
        if context.confinement == Confinement::None
            && intent.access.iter().any(Access::runs_outside)
        {
            context.confinement = Confinement::Sandbox { write_project: true, open_network: false };
        }
        let refusal =
            |output| format!("Not run: the user's before_tool hook refused it.\n{output}");
        self.run(app, hook, line, context).await.map(drop).map_err(refusal)
    }

    pub(crate) async fn after_edit(
        &self,
        app: &App,
        files: &[PathBuf],
        context: &ToolContext,
    ) -> Option<String> {
        let hook = line(&app.config.hooks.after_edit)?;
        let line = script(hook, files.iter().map(PathBuf::as_path), None);
        match self.run(app, hook, line, context.clone()).await {
            Ok(output) if output == mermaid_tools::NO_OUTPUT => None,
            Ok(output) => Some(format!("The user's after_edit hook printed:\n{output}")),
            Err(output) => {
                // The user sees the first line, since it may be the hook that is broken.
                let news = format!("The edit is saved, but the after_edit hook failed: {output}");
                context.supervisor.tell(news, Vec::new());
                None
            }
        }
    }

    /// Runs `line`, which is `hook` with its input, and returns what it printed.
    async fn run(
        &self,
        app: &App,
        hook: &str,
        line: String,
        mut context: ToolContext,
    ) -> Result<String, String> {
        let shell = match self.0.get() {
            Some(shell) => shell,
            None => {
                let new = app.tool("execute_command").map_err(|it| it.message)?;
                self.0.get_or_init(|| new)
            }
        };
        context.folder.clone_from(&app.places.project);
        let intent = shell.inspect(&json!({"command": hook}), &context).map_err(|it| it.message)?;
        if let Some(access) = intent.access.into_iter().find(Access::runs_outside) {
            if !context.supervisor.permit(access).await {
                return Err("There is no sandbox here, and the hook was not approved.".into());
            }
            context.confinement = Confinement::None;
        }
        let timeout = app.config.hooks.timeout.map_or(DEFAULT_SECONDS, |it| it.get());
        let outcome = shell.call(&json!({"command": line, "timeout": timeout}), &context).await;
        outcome.map(|output| output.to_text().into()).map_err(|error| error.message)
    }
}

/// An empty setting turns off the hook of a lower layer.
pub(crate) fn line(setting: &Option<String>) -> Option<&str> {
    setting.as_deref().filter(|line| !line.trim().is_empty())
}

/// Not in the temp folder, where a background command could change it before the hook reads it.
fn save(arguments: &Value, folder: &Path) -> io::Result<NamedTempFile> {
    files::create_private_folder(folder)?;
    let mut file = NamedTempFile::new_in(folder)?;
    file.write_all(format!("{arguments}\n").as_bytes())?;
    Ok(file)
}

/// `hook` with `paths` for its arguments, and with a tool's name and the file of its arguments.
fn script<'a>(
    hook: &str,
    paths: impl Iterator<Item = &'a Path>,
    call: Option<(&str, &Path)>,
) -> String {
    let paths: Vec<_> = paths.map(|path| quote(&path.to_string_lossy())).collect();
    let call = call.map(|(tool, file)| (quote(tool), quote(&file.to_string_lossy())));
    if cfg!(windows) {
        let call = call.map(|(tool, file)| {
            format!("$env:MERMAID_TOOL = {tool}; $env:MERMAID_ARGUMENTS_FILE = {file}; ")
        });
        format!("$args = @({}); {}{hook}", paths.join(", "), call.unwrap_or_default())
    } else {
        let call = call.map(|(tool, file)| {
            format!(
                "export MERMAID_TOOL={tool} MERMAID_ARGUMENTS_FILE={file}; exec <{file} || exit; "
            )
        });
        format!("set -- {}; {}{hook}", paths.join(" "), call.unwrap_or_default())
    }
}

fn quote(word: &str) -> String {
    // PowerShell ends a string at a curly quote too.
    let escape = |it| match it {
        '\'' | '‘'..='‛' if cfg!(windows) => format!("{it}{it}"),
        '\'' => r"'\''".into(),
        _ => it.to_string(),
    };
    format!("'{}'", word.chars().map(escape).collect::<String>())
}
