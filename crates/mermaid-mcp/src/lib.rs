#![doc = include_str!("../README.md")]

pub mod catalogue;
mod connection;
mod content;
mod error;
mod finder;
mod handle;
mod known;
mod listing;
mod names;
mod oauth;
mod options;
mod process;
mod prompt;
mod redirect;
mod remote;
mod schema;
mod secrets;
mod session;
mod slot;
mod status;
mod tool;

use std::sync::{Mutex, MutexGuard, PoisonError};

pub use error::Error;
pub use finder::inner_arguments;
pub use handle::{Mcp, Resource};
pub use oauth::{Credentials, SignIn};
pub use options::{Options, Server, Timeouts};
pub use prompt::{Prompt, PromptArgument};
pub use status::{State, Status};

/// Nothing here is left half changed by a panic, so a poisoned lock is as good as any.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
