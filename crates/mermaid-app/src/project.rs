//! What the user does in the project with no model in between.

use std::sync::Arc;

use mermaid_agent::Prompt;
use mermaid_core::{
    AnyTool, CancellationToken, Confinement, Output, Part, Supervisor, ToolContext, ToolError,
    ToolResult,
};
use serde_json::{Value, json};

use crate::App;

const MAX_FILES: usize = 100_000;
const ATTACHED: &str = "Attached ";

impl App {
    /// Attaches `text` as the content of `path`, such as an editor's unsaved buffer. The file on
    /// disk is then not attached beside it.
    pub fn attach_text(prompt: &mut Prompt, path: &str, text: &str) {
        prompt.attachments.push(format!("{ATTACHED}{path}:\n{text}"));
    }

    /// The files in the working folder that are not ignored, as relative paths. This blocks.
    pub fn files(&self) -> Vec<String> {
        mermaid_tools::project_files(&self.places.folder, MAX_FILES)
    }

    /// Attaches those of `paths` that exist to `prompt`: pictures as images, the rest as text.
    /// A prompt that has attachments is complete already, and only the user's own words name files.
    pub async fn attach(&self, prompt: &mut Prompt, paths: &[String]) {
        if !prompt.attachments.is_empty() || prompt.has_foreign_text {
            return;
        }
        let context = ToolContext::new(&self.places.folder);
        for path in paths {
            match self.call("read_file", json!({"path": path}), &context).await {
                Ok(output) => {
                    prompt.images.extend(Part::images(&output.parts).cloned());
                    Self::attach_text(prompt, path, &output.to_text());
                }
                Err(_) if !self.places.folder.join(path).is_file() => {}
                Err(error) => {
                    prompt.attachments.push(format!("{path} could not be attached: {error}"))
                }
            }
        }
    }

    /// Runs a line of the user's own, with no sandbox and no time limit. What it leaves running
    /// ends with it.
    pub async fn shell(
        &self,
        line: &str,
        on_output: impl Fn(&str) + Send + Sync + 'static,
        cancel: CancellationToken,
    ) -> ToolResult {
        struct Watcher<F>(F);
        impl<F: Fn(&str) + Send + Sync> Supervisor for Watcher<F> {
            fn show(&self, output: &str) {
                self.0(output);
            }
        }
        let context = ToolContext {
            cancel,
            supervisor: Arc::new(Watcher(on_output)),
            ..ToolContext::new(&self.places.folder)
        };
        let arguments = json!({"command": line, "timeout": u32::MAX});
        let outcome = self.call("execute_command", arguments, &context).await;
        let ok = outcome.is_ok();
        let parts =
            outcome.map_or_else(|error| vec![Part::Text(error.message)], |output| output.parts);
        ToolResult { call_id: "!".into(), name: "!".into(), ok, parts }
    }

    /// The branch and how many files differ from it, such as `main, 3 changed`.
    pub async fn git_state(&self) -> Option<String> {
        let confinement = Confinement::Sandbox { write_project: false, open_network: false };
        let context = ToolContext { confinement, ..ToolContext::new(&self.places.folder) };
        let output = self.call("git_status", json!({}), &context).await.ok()?;
        let text = Part::join_text(&output.parts);
        let mut lines = text.lines().filter(|line| !line.starts_with('['));
        let branch = lines.next()?.trim_start_matches("On branch ");
        Some(match lines.count() {
            0 => format!("{branch}, clean"),
            changed => format!("{branch}, {changed} changed"),
        })
    }

    /// A tool that no policy judges.
    pub(crate) fn tool(&self, name: &str) -> Result<Arc<dyn AnyTool>, ToolError> {
        mermaid_tools::tool(name, self.tool_options()).map_err(|it| ToolError::new(it.to_string()))
    }

    async fn call(
        &self,
        name: &str,
        args: Value,
        context: &ToolContext,
    ) -> Result<Output, ToolError> {
        self.tool(name)?.call(&args, context).await
    }
}

/// The paths that [`App::attach`] has put into `prompt` as text.
pub(crate) fn attached_paths(prompt: &Prompt) -> Vec<String> {
    let path = |text: &String| Some(text.strip_prefix(ATTACHED)?.split_once(":\n")?.0.into());
    prompt.attachments.iter().filter_map(path).collect()
}
