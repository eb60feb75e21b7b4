//! `mermaid-computer` alone: list the desktop's windows, and save a screenshot as a model gets it.
//!
//! `cargo run -p examples --example computer`

use std::fs::File;
use std::io::Write;

use anyhow::Context;
use base64::prelude::{BASE64_STANDARD, Engine};
use mermaid_computer::{Computer, Session};
use mermaid_core::{Part, ToolContext};
use serde_json::json;

#[tokio::main]
async fn main() -> anyhow::Result<()> {
    let tools = Computer::new(Session::from_env()?).tools();
    let context = ToolContext::new(std::env::current_dir()?);

    for name in ["list_windows", "screenshot"] {
        let tool = tools.iter().find(|it| it.spec().name == name).context(name)?;
        let output = tool.call(&json!({}), &context).await?;
        println!("{}", output.to_text());

        for image in Part::images(&output.parts) {
            let path = image.media_type.replace("image/", "screenshot.");
            let mut file = File::create_new(&path).with_context(|| format!("create {path}"))?;
            file.write_all(&BASE64_STANDARD.decode(&*image.base64)?)?;
            println!("Saved {path}");
        }
    }
    Ok(())
}
