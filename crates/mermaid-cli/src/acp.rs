//! `mermaid acp`: an editor's agent, on standard input and output.

use std::io::{self, BufRead};
use std::path::Path;
use std::process::ExitCode;

use anyhow::{Context, Result};
use mermaid_acp::Options;
use tokio::io::{AsyncRead, AsyncWriteExt};
use tokio::runtime::Handle;

use crate::args::AgentArgs;
use crate::{commands, console, signals};

pub(crate) async fn serve(folder: &Path, args: AgentArgs) -> Result<ExitCode> {
    let options = Options {
        choices: args.choices(),
        load: commands::load_for_work,
        folder: folder.into(),
        stop: signals::stop_token()?,
    };
    let served = mermaid_acp::serve(stdin(), stdout()?, options).await;
    console::unless_reader_left(served).context("cannot reach the editor")?;
    Ok(ExitCode::SUCCESS)
}

/// Past the standard library's buffer, since messages are written whole.
fn stdout() -> io::Result<tokio::fs::File> {
    #[cfg(unix)]
    let own = std::os::fd::AsFd::as_fd(&io::stdout()).try_clone_to_owned()?;
    #[cfg(windows)]
    let own = std::os::windows::io::AsHandle::as_handle(&io::stdout()).try_clone_to_owned()?;
    Ok(std::fs::File::from(own).into())
}

/// Tokio's own would hold up the exit, since a read from standard input cannot be cancelled.
fn stdin() -> impl AsyncRead + Unpin {
    let ((reader, mut writer), runtime) = (tokio::io::duplex(1 << 16), Handle::current());
    std::thread::spawn(move || {
        let mut stdin = io::stdin().lock();
        while let Ok(bytes @ [_, ..]) = stdin.fill_buf()
            && let Ok(written) = runtime.block_on(writer.write(bytes))
        {
            stdin.consume(written);
        }
    });
    reader
}
