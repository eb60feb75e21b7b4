#![doc = include_str!("../README.md")]

mod checkpoints;
mod entry;
mod error;
mod images;
mod load;
mod log;
mod private;
mod reserve;
mod scratch;
mod store;

pub use checkpoints::{
    Bracket, Checkpoints, Gap, Limits, Origin, Reach, Restoration, Restored, RestoredFile,
    Uncovered,
};
pub use entry::{Compaction, Entry, Epoch, Shown, Trim};
pub use error::Error;
pub use log::Log;
pub use scratch::Scratch;
pub use store::{Saved, Store, Summary};
