//! What the tools promise to the loop that calls them. What a model sees of them is tested through
//! the binary.

#![cfg(test)]

mod brief;
mod files;
#[cfg(unix)]
mod git;
#[cfg(unix)]
mod jobs;
#[cfg(unix)]
mod paths;
#[cfg(unix)]
mod pdf;
#[cfg(target_os = "linux")]
mod sandbox;
#[cfg(unix)]
mod shell;
#[cfg(feature = "web")]
mod web;

use std::fs;
use std::path::PathBuf;
use std::sync::Arc;

use mermaid_core::{AnyTool, Intent, Output, Part, ToolContext, ToolError, ToolSpec, Toolbox};
use serde_json::{Value, json};
use tempfile::TempDir;

/// The tools in an empty project, called as the loop would call them.
struct Bench {
    toolbox: Toolbox,
    context: ToolContext,
    _keep: TempDir,
}

impl Bench {
    fn new() -> Self {
        let keep = TempDir::new().unwrap();
        fs::create_dir(keep.path().join("project")).unwrap();
        let toolbox = mermaid_tools::standard(keep.path().join("project")).unwrap();
        let context = ToolContext { output_cap: 2048, ..ToolContext::new(&toolbox.folder) };
        Self { toolbox, context, _keep: keep }
    }

    fn write(&self, path: &str, content: impl AsRef<[u8]>) -> PathBuf {
        let path = self.context.folder.join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, content).unwrap();
        path
    }

    fn tool(&self, name: &str) -> &dyn AnyTool {
        self.toolbox.tools.iter().find(|tool| tool.spec().name == name).unwrap().as_ref()
    }

    fn intent(&self, name: &str, args: Value) -> Result<Intent, ToolError> {
        self.tool(name).inspect(&args, &self.context)
    }

    /// The text of the result, which must fit the cap. Its facts go into the ledger.
    async fn call(&mut self, name: &str, args: Value) -> Result<String, String> {
        let (result, facts) = match self.tool(name).call(&args, &self.context).await {
            Ok(Output { parts, facts, .. }) => (Ok(Part::join_text(&parts).into_owned()), facts),
            Err(ToolError { message, facts }) => (Err(message), facts),
        };
        facts.into_iter().for_each(|fact| Arc::make_mut(&mut self.context.ledger).record(fact));
        let (Ok(text) | Err(text)) = &result;
        assert!(text.len() <= self.context.output_cap, "over the cap: {text}");
        result
    }
}

/// The bytes that these tools take in a request.
fn wire_size(specs: &[ToolSpec]) -> usize {
    let wire: Value = specs.iter().map(|it| json!({"type": "function", "function": it})).collect();
    wire.to_string().len()
}

#[test]
fn the_file_tools_are_described_briefly() {
    let specs: Vec<_> = Bench::new().toolbox.tools[..6].iter().map(|tool| tool.spec()).collect();
    assert_eq!(
        specs.iter().map(|spec| spec.signature()).collect::<Vec<_>>(),
        [
            "read_file(path: string, offset?: integer, limit?: integer)",
            "write_file(path: string, content: string)",
            "edit_file(path: string, old_string: string, new_string: string, replace_all?: boolean)",
            "delete_file(path: string)",
            "create_directory(path: string)",
            "search(pattern?: string, glob?: string, path?: string)",
        ]
    );
    assert!(wire_size(&specs) <= 1650, "{} bytes: {specs:?}", wire_size(&specs));
}

#[test]
fn a_tool_that_cannot_work_is_refused_by_name() {
    let error = mermaid_tools::tool("web_search", mermaid_tools::Options::new(".")).err();
    assert!(matches!(error, Some(mermaid_tools::Error::NotOffered(name)) if name == "web_search"));
}

#[test]
fn the_working_folder_must_be_a_folder() {
    let file = Bench::new().write("a", "");
    let error = mermaid_tools::standard(&file).err().unwrap();
    assert!(error.to_string().starts_with(&format!("cannot work in {}: ", file.display())));
}
