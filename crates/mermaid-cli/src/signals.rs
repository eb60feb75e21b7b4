//! Being asked to stop.

use std::io;
use std::time::Duration;

use mermaid_core::CancellationToken;

use crate::exit;

/// Long enough for the tools to end their processes.
const PATIENCE: Duration = Duration::from_secs(4);

/// A token that fires on Ctrl+C, SIGTERM or a closed terminal. If the program is then stuck, as on
/// a pipe that nobody reads, it is ended all the same.
pub(crate) fn stop_token() -> io::Result<CancellationToken> {
    let (token, asked) = (CancellationToken::new(), mermaid_app::stop_requested()?);
    let fire = token.clone();
    tokio::spawn(async move {
        asked.await;
        fire.cancel();
        tokio::time::sleep(PATIENCE).await;
        #[expect(clippy::exit, reason = "the main thread is blocked")]
        std::process::exit(exit::INTERRUPTED.into());
    });
    Ok(token)
}
