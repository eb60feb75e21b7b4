//! Holding commands in. `docs/sandbox.md` says what that promises.
//!
//! A [`Sandbox`] lasts as long as its tool and gives each command a [`Cell`]. What a cell allows is
//! decided in the same way everywhere; a `platform` module has the system enforce it.

cfg_select! {
    any(target_os = "linux", target_os = "macos") => {
        mod cell;
        mod gate;
        mod guard;
        mod home;
        mod installed;
        mod layout;
        mod proxy;
        mod registries;

        #[cfg_attr(target_os = "linux", path = "linux/mod.rs")]
        #[cfg_attr(target_os = "macos", path = "seatbelt.rs")]
        mod platform;

        pub(crate) use cell::{Cell, Sandbox};
    }
    _ => {
        mod absent;

        pub(crate) use absent::{Cell, Sandbox};
    }
}

use serde::Serialize;

/// Which sandbox holds commands in on this machine.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[serde(tag = "state", rename_all = "snake_case")]
pub enum SandboxStatus {
    /// One works.
    InForce {
        /// What enforces it.
        name: String,
        /// What a command can do all the same. Each completes "It cannot stop…".
        cannot_stop: Vec<String>,
    },
    /// None does.
    Unavailable {
        /// Why not.
        reason: String,
    },
}

/// Tries the sandbox out on a short-lived process, which takes a few milliseconds.
pub fn sandbox_status() -> SandboxStatus {
    Sandbox::status()
}
