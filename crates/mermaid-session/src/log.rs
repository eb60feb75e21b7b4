//! Appending to one conversation.

use std::borrow::Cow;
use std::fs::{File, TryLockError};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::entry::{Header, Record, VERSION};
use crate::error::{At, Error};
use crate::reserve::Reserve;
use crate::store::Owner;
use crate::{Entry, images, private};

/// A conversation that is open for writing. While it exists, nobody else can open it.
#[derive(Debug)]
pub struct Log {
    id: String,
    folder: PathBuf,
    owner: Option<Owner>,
    /// Unset until the first entry, so that a conversation with nothing in it leaves no file.
    file: Option<File>,
    /// What a failed write left over. It goes out with the next, so a full disk loses nothing
    /// once there is room again.
    unwritten: Vec<u8>,
    reserve: Reserve,
    /// The ids of the entries that make up the conversation now, oldest first.
    pub(crate) branch: Vec<u64>,
    pub(crate) last_id: u64,
}

/// The first line, with the [identity](Owner::identity) of the folder that it was written in.
#[derive(Serialize, Deserialize)]
pub(crate) struct FirstLine {
    #[serde(flatten)]
    header: Header,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) folder: Option<String>,
}

impl Log {
    pub(crate) fn new(folder: &Path, id: String, owner: Option<Owner>) -> Self {
        let (unwritten, reserve, branch) = Default::default();
        Self {
            id,
            folder: folder.into(),
            owner,
            file: None,
            unwritten,
            reserve,
            branch,
            last_id: 0,
        }
    }

    /// The conversation's id.
    pub fn id(&self) -> &str {
        &self.id
    }

    /// The file that it is kept in.
    pub fn path(&self) -> PathBuf {
        self.folder.join(format!("{}.jsonl", self.id))
    }

    /// Writes one entry. It then outlives this process, and after [`sync`](Self::sync) a power cut.
    pub fn append(&mut self, entry: &Entry) -> Result<(), Error> {
        // An image that cannot have its own file stays in the entry.
        let (entry, images) =
            images::detach(entry, &self.folder).unwrap_or((Cow::Borrowed(entry), Vec::new()));
        if self.last_id == 0 {
            let folder = self.owner.as_ref().map(|owner| owner.identity.clone());
            self.queue(&FirstLine { header: Header { version: VERSION }, folder })?;
        }
        self.last_id += 1;
        let parent = self.branch.last().copied().unwrap_or_default();
        self.branch.push(self.last_id);
        self.queue(&Record { id: self.last_id, parent, at: Timestamp::now(), entry, images })?;
        self.flush()
    }

    /// The id of the entry that was written last, or 0.
    pub fn last_id(&self) -> u64 {
        self.last_id
    }

    /// The id of the entry at this place in the conversation.
    pub fn id_at(&self, place: usize) -> Option<u64> {
        self.branch.get(place).copied()
    }

    /// Makes the next entry follow the first `keep` of the conversation.
    pub fn rewind(&mut self, keep: usize) {
        self.branch.truncate(keep);
    }

    /// Whether the disk is full, and the room that the log had set aside is nearly used up. There
    /// is still enough for a reply and its results.
    pub fn is_running_out_of_room(&self) -> bool {
        self.reserve == Reserve::RunningOut
    }

    /// Waits until everything is on the disk, and gives back the room that was set aside.
    pub fn sync(&mut self) -> Result<(), Error> {
        self.flush()?;
        self.file.iter().for_each(|file| self.reserve.release(file));
        self.file.as_ref().map_or(Ok(()), File::sync_data).at(&self.path())
    }

    /// Opens and locks the file.
    pub(crate) fn open(&mut self, create: bool) -> Result<&File, Error> {
        let path = self.path();
        if create {
            private::create_folder(&self.folder)?;
        }
        let file = private::options().create_new(create).open(&path).at(&path)?;
        // Without a trail, the conversation can still be found by its id after a rename.
        drop(self.owner.as_ref().map(Owner::leave_trail));
        match file.try_lock() {
            Ok(()) => Ok(self.file.insert(file)),
            Err(TryLockError::WouldBlock) => Err(Error::InUse(self.id.clone())),
            Err(TryLockError::Error(cause)) => Err(Error::Io { path, cause }),
        }
    }

    /// Keeps the next entry from being glued to one that a crash cut short.
    pub(crate) fn end_torn_line(&mut self) {
        self.unwritten.push(b'\n');
    }

    fn queue(&mut self, line: &impl Serialize) -> Result<(), Error> {
        let written = serde_json::to_writer(&mut self.unwritten, line);
        self.unwritten.push(b'\n');
        written.at(&self.path())
    }

    fn flush(&mut self) -> Result<(), Error> {
        while !self.unwritten.is_empty() {
            let Some(file) = &mut self.file else {
                self.open(true)?;
                continue;
            };
            let topped_up = self.reserve.top_up(file, self.unwritten.len());
            match topped_up.and_then(|()| file.write(&self.unwritten)) {
                Ok(0) => return Err(io::ErrorKind::WriteZero).at(&self.path()),
                Ok(written) => drop(self.unwritten.drain(..written)),
                Err(cause) => return Err(cause).at(&self.path()),
            }
        }
        Ok(())
    }
}

impl Drop for Log {
    /// Closing is not enough: a child that another thread is starting shares the lock for a moment.
    fn drop(&mut self) {
        if let Some(file) = &self.file {
            self.reserve.release(file);
            file.unlock().ok();
        }
    }
}
