#![doc = include_str!("../README.md")]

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
