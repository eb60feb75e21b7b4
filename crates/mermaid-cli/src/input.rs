//! The prompt: the arguments or the command that they name, and whatever is piped in.

use std::io::{self, BufRead, IsTerminal, Read};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use mermaid_agent::Prompt;
use mermaid_app::App;
use mermaid_core::text;
use tokio::sync::oneshot;

use crate::console::Console;
use crate::exit::Usage;

/// Some callers leave a pipe open and never write to it.
const WAIT_FOR_FIRST_BYTE: Duration = Duration::from_secs(3);
const MAX_PIPED: u64 = 10_000_000;

pub(crate) async fn prompt(app: &App, words: &[String], console: &Console) -> Result<Prompt> {
    let (dashes, words): (Vec<_>, Vec<_>) =
        words.iter().map(String::as_str).partition(|it| *it == "-");
    let line = words.join(" ");
    let mut prompt = app.expand_command(&line).await?.unwrap_or_else(|| line.as_str().into());
    app.attach_resources(&mut prompt, &line).await?;
    if !dashes.is_empty() || !io::stdin().is_terminal() {
        let piped = piped(!dashes.is_empty(), console).await?;
        if !piped.trim().is_empty() {
            let gap = if prompt.text.is_empty() { "" } else { "\n\n" };
            prompt.has_foreign_text = true;
            prompt.text.extend([gap, &piped]);
        }
    }
    ensure!(
        !prompt.text.trim().is_empty(),
        Usage("there is no prompt: write `mermaid run \"TASK\"`, or pipe one in".into())
    );
    Ok(prompt)
}

async fn piped(wait: bool, console: &Console) -> Result<String> {
    let ((begin, begun), (end, ended)) = (oneshot::channel(), oneshot::channel());
    // A thread of its own, since a read from standard input cannot be cancelled.
    std::thread::spawn(move || {
        let (mut stdin, mut bytes) = (io::stdin().lock(), Vec::new());
        begin.send(stdin.fill_buf().is_ok()).ok();
        end.send(stdin.take(MAX_PIPED + 1).read_to_end(&mut bytes).map(|_| bytes)).ok();
    });
    if !wait && tokio::time::timeout(WAIT_FOR_FIRST_BYTE, begun).await.is_err() {
        console.warn("no piped input came in 3 s, so going on without it: add `-` to wait, or `< /dev/null` not to");
        return Ok(String::new());
    }
    let bytes = ended.await?.context("cannot read the piped input")?;
    let too_long = || {
        Usage(format!(
            "the piped input is over {}: save it and name the file instead",
            text::size(MAX_PIPED)
        ))
    };
    ensure!(bytes.len() as u64 <= MAX_PIPED, too_long());
    Ok(encoding_rs::UTF_8.decode(&bytes).0.into())
}
