//! The reference MCP servers, installed so that `npx` and `uvx` find them with no network.

use std::env;
use std::path::PathBuf;
use std::process::Command;

use anyhow::Result;

use crate::shell;

const FROM_NPM: [&str; 3] = ["everything", "filesystem", "memory"];
const FROM_PYPI: [&str; 2] = ["git", "time"];

/// Returns a prefix with Node.js and uv in `bin`, and what they installed in `npm` and `uv`.
/// No code of the servers runs here.
pub(super) fn install() -> Result<PathBuf> {
    let prefix = shell::conda("mcp", &["nodejs=22", "python=3.12", "uv"])?;
    let inherited = env::var_os("PATH").unwrap_or_default();
    let path =
        env::join_paths([prefix.join("bin")].into_iter().chain(env::split_paths(&inherited)))?;

    let mut npm = Command::new(prefix.join("bin/npm"));
    npm.args(["install", "--ignore-scripts", "--no-audit", "--no-fund", "--prefix"]);
    npm.arg(prefix.join("npm"))
        .args(FROM_NPM.map(|name| format!("@modelcontextprotocol/server-{name}")));
    shell::run(npm.env("PATH", &path))?;

    for name in FROM_PYPI {
        let mut uv = Command::new(prefix.join("bin/uv"));
        uv.args(["tool", "install", "--quiet", "--no-build", &format!("mcp-server-{name}")]);
        uv.env("UV_TOOL_DIR", prefix.join("uv")).env("UV_TOOL_BIN_DIR", prefix.join("bin"));
        shell::run(uv.env("PATH", &path).env("UV_PYTHON_DOWNLOADS", "never"))?;
    }
    Ok(prefix)
}
