//! The Agent Client Protocol's official Python client.

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::Result;

use crate::shell;

const CLIENT: &str = "agent-client-protocol==1.2.0";

/// Returns a Python that has it. `prefix` has another, and uv, in `bin`.
pub(super) fn install(prefix: &Path) -> Result<PathBuf> {
    let (folder, uv) = (shell::cache()?.join("acp"), || Command::new(prefix.join("bin/uv")));
    let python = folder.join("bin/python");
    let create = ["venv", "--quiet", "--allow-existing", "--python"];
    shell::run(uv().args(create).arg(prefix.join("bin/python")).arg(&folder))?;
    shell::run(
        uv().args(["pip", "install", "--quiet", "--no-build", CLIENT, "--python"]).arg(&python),
    )?;
    Ok(python)
}
