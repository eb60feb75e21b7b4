//! Asking another process for the text of a PDF.

use std::io;
use std::path::Path;
use std::process::Stdio;

use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use tokio::process::Command;

use super::{Step, Wanted};

/// Adds to `steps` until the helper ends, in whatever way. Dropping the future kills it.
pub(super) async fn ask(
    program: &Path,
    args: &[String],
    pdf: &[u8],
    wanted: Wanted,
    steps: &mut Vec<Step>,
) -> io::Result<()> {
    let mut command = Command::new(program);
    command.args(args).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null());
    #[cfg(unix)]
    limit(&mut command);
    let mut helper = command.kill_on_drop(true).spawn()?;
    let (mut input, output) =
        helper.stdin.take().zip(helper.stdout.take()).ok_or(io::ErrorKind::BrokenPipe)?;

    let heading = serde_json::to_string(&wanted)? + "\n";
    for part in [heading.as_bytes(), pdf] {
        // If it has died, its answer is empty, which says so.
        input.write_all(part).await.ok();
    }
    drop(input);

    let mut lines = BufReader::new(output).lines();
    while let Ok(Some(line)) = lines.next_line().await {
        steps.extend(serde_json::from_str::<Step>(&line));
    }
    Ok(())
}

/// A gigabyte of memory, no core file, and an end even if this process is killed first.
#[cfg(unix)]
fn limit(command: &mut Command) {
    let set_limits = || {
        let limits = [(libc::RLIMIT_DATA, 1 << 30), (libc::RLIMIT_CORE, 0), (libc::RLIMIT_CPU, 60)];
        for (resource, most) in limits {
            // SAFETY: the pointer is to a live `rlimit`. It fails if the limit is lower already.
            unsafe { libc::setrlimit(resource, &libc::rlimit { rlim_cur: most, rlim_max: most }) };
        }
        Ok(())
    };
    // SAFETY: the closure makes only system calls, so it may run between fork and exec.
    unsafe { command.pre_exec(set_limits) };
}
