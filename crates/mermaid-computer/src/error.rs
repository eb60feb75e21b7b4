//! Why the desktop could not be used.

use std::time::{Duration, Instant};

use mermaid_core::CancellationToken;

pub(crate) type Result<T, E = Error> = std::result::Result<T, E>;

/// Each message names the cause and the fix.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// There is no desktop, or it cannot be reached or started.
    #[error("{0}")]
    Unavailable(String),
    /// The connection failed while in use. The next call makes a new one.
    #[error("The desktop stopped answering ({0}). Check that it is running, and try again.")]
    Lost(String),
    /// The user or the system withheld a permission.
    #[error("{0}")]
    Denied(String),
    /// This desktop tells no program about the windows of others.
    #[error("This desktop does not list its windows. Use a fullscreen or region screenshot.")]
    WindowsHidden,
    /// What was asked cannot or must not be done.
    #[error("{0}")]
    Refused(String),
    /// The call was cancelled.
    #[error("Interrupted.")]
    Interrupted,
    /// Some input was delivered, as the text says, before this failure.
    #[error("{0} {1}")]
    After(String, Box<Error>),
}

impl Error {
    pub(crate) fn lost(cause: impl ToString) -> Self {
        Self::Lost(cause.to_string())
    }

    pub(crate) fn after(self, done: impl Into<String>) -> Self {
        Self::After(done.into(), Box::new(self))
    }

    pub(crate) fn is_lost(&self) -> bool {
        matches!(self, Self::Lost(_)) || matches!(self, Self::After(_, cause) if cause.is_lost())
    }
}

/// Fails once `cancel` has fired.
pub(crate) fn check(cancel: &CancellationToken) -> Result<()> {
    if cancel.is_cancelled() { Err(Error::Interrupted) } else { Ok(()) }
}

/// Sleeps, unless `cancel` fires.
pub(crate) fn pause(time: Duration, cancel: &CancellationToken) -> Result<()> {
    let end = Instant::now() + time;
    while let Some(left) = end.checked_duration_since(Instant::now()) {
        check(cancel)?;
        std::thread::sleep(left.min(Duration::from_millis(10)));
    }
    check(cancel)
}
