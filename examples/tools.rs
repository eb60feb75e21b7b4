//! `mermaid-tools` alone: write, edit and find a script in a temporary folder, and run it in the
//! sandbox. With no agent there is no permission policy, so every call runs.
//!
//! `cargo run -p examples --example tools`

use std::sync::Arc;

use anyhow::Context;
use mermaid_core::{Confinement, Part, ToolContext};
use serde_json::json;

#[tokio::main]
async fn main() -> anyhow::Result<()> {
    let folder = tempfile::tempdir()?;
    let toolbox = mermaid_tools::standard(&folder)?;
    let mut context = ToolContext::new(&toolbox.folder);
    context.confinement = Confinement::Sandbox { write_project: true, open_network: false };

    for (name, arguments) in [
        ("write_file", json!({"path": "greet.sh", "content": "echo Hello, land\n"})),
        ("edit_file", json!({"path": "greet.sh", "old_string": "land", "new_string": "sea"})),
        ("search", json!({"pattern": "Hello"})),
        ("execute_command", json!({"command": "sh greet.sh"})),
    ] {
        let tool = toolbox.tools.iter().find(|it| it.spec().name == name).context(name)?;
        let output = tool.call(&arguments, &context).await?;
        println!("# {name}\n{}", Part::join_text(&output.parts).trim_end());

        // Tools remember nothing. The ledger is how they know which files have been seen.
        for fact in output.facts {
            Arc::make_mut(&mut context.ledger).record(fact);
        }
    }
    Ok(())
}
