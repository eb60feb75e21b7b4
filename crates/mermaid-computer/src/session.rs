//! Which desktop there is, judged from the environment alone.

use std::ffi::OsString;
use std::fmt;

use mermaid_core::CancellationToken;

use crate::error::Result;
#[cfg(target_os = "linux")]
use crate::linux::Address;
#[cfg(any(target_os = "macos", windows))]
use crate::native::Address;
use crate::{Desktop, Error};

/// The user's graphical session. It displays as a short name, such as `X11 (:0)`.
#[derive(Debug, Clone, PartialEq)]
pub struct Session(Address);

impl Session {
    /// The one that this process was started in, or why there is none. Nothing is opened.
    pub fn from_env() -> Result<Self> {
        Self::from_variables(|name| std::env::var_os(name))
    }

    /// The one that these environment variables describe. An X server's cookie is still found
    /// through this process's own `XAUTHORITY`.
    pub fn from_variables(variable: impl Fn(&str) -> Option<OsString>) -> Result<Self> {
        let variable = |name: &str| variable(name)?.into_string().ok().filter(|it| !it.is_empty());
        Address::find(&variable).map(Self).map_err(|reason| Error::Unavailable(reason.into()))
    }

    /// Connects. On GNOME and KDE this asks the user, and waits for the answer.
    pub fn connect(&self, cancel: &CancellationToken) -> Result<Box<dyn Desktop>> {
        self.0.connect(cancel)
    }
}

impl fmt::Display for Session {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        self.0.fmt(formatter)
    }
}

#[cfg(not(any(target_os = "linux", target_os = "macos", windows)))]
#[derive(Debug, Clone, PartialEq)]
enum Address {}

#[cfg(not(any(target_os = "linux", target_os = "macos", windows)))]
impl Address {
    fn find(_: &dyn Fn(&str) -> Option<String>) -> Result<Self, &'static str> {
        Err("The desktop can be used only on Linux, macOS and Windows.")
    }

    fn connect(&self, _: &CancellationToken) -> Result<Box<dyn Desktop>> {
        match *self {}
    }

    fn fmt(&self, _: &mut fmt::Formatter) -> fmt::Result {
        match *self {}
    }
}
