//! Seven tools with which a model sees the screen, clicks and types, over a [`Desktop`] for X11,
//! Wayland, macOS or Windows. Nothing is connected before the first call.
//!
//! ```
//! use mermaid_computer::{Computer, Session};
//!
//! match Session::from_env() {
//!     Ok(session) => {
//!         let tools = Computer::new(session).tools();
//!         assert_eq!(tools[0].spec().name, "screenshot");
//!     }
//!     Err(no_desktop) => println!("{no_desktop}"),
//! }
//! ```
//!
//! A call's coordinates are pixels of the last screenshot, which the tools know only from the
//! ledger. Whoever calls them outside an agent records each output's facts there.
//!
//! On Linux, `VirtualDisplay` is a screen of the model's own, which leaves the user's alone.

mod computer;
mod desktop;
mod error;
mod geometry;
mod key;
#[cfg(target_os = "linux")]
mod linux;
#[cfg(any(target_os = "macos", windows))]
mod native;
mod own_window;
mod picture;
mod session;
mod settle;
mod tools;

pub use computer::Computer;
pub use desktop::{Button, Desktop, Direction, Frame, Window};
pub use error::Error;
pub use geometry::{Point, Rect};
pub use key::Key;
#[cfg(target_os = "linux")]
pub use linux::VirtualDisplay;
pub use own_window::OwnWindow;
pub use session::Session;
