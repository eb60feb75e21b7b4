//! What Mermaid keeps on disk: conversations, and the [`Checkpoints`] that let a turn be undone.
//!
//! Each conversation is one append-only JSON Lines file, which survives a crash at any byte.
//! Beside them are [`Checkpoints`] of the files that they change.
//!
//! ```
//! use mermaid_core::Message;
//! use mermaid_session::{Entry, Store};
//!
//! # let folder = tempfile::tempdir()?;
//! let store = Store::new(folder.path());
//! let mut log = store.create();
//! log.append(&Entry::message(Message::user("Hello")))?;
//! let id = log.id().to_owned();
//! drop(log);
//!
//! assert_eq!(store.open(&id)?.entries, [Entry::message(Message::user("Hello"))]);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod checkpoints;
mod entry;
mod error;
mod images;
mod load;
mod log;
mod private;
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
