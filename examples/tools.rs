//! `mermaid-tools` alone: write, edit and find a script in a temporary folder, and run it in the
//! sandbox. With no agent there is no permission policy, so every call runs.
//!
//! `cargo run -p examples --example tools`

use anyhow::Context;
use serde_json::json;

#[tokio::main]
async fn main() -> anyhow::Result<()> {
    let folder = tempfile::tempdir()?;
    let toolbox = mermaid_tools::standard(&folder)?;
    let mut context = toolbox.context();

    for (name, arguments) in [
        ("write_file", json!({"path": "greet.sh", "content": "echo Hello, land\n"})),
        ("edit_file", json!({"path": "greet.sh", "old_string": "land", "new_string": "sea"})),
        ("search", json!({"pattern": "Hello"})),
        ("execute_command", json!({"command": "sh greet.sh"})),
    ] {
        let output = toolbox.get(name).context(name)?.call(&arguments, &context).await?;
        println!("# {name}\n{}", output.to_text().trim_end());
        // Tools remember nothing. This is how the next one knows which files have been seen.
        context.learn(&output);
    }
    Ok(())
}
