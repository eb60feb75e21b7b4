//! Writing down every message that the reducer takes, and what it did about it.
//!
//! A recording is JSON Lines: a [`Header`], then [`Line`]s. It may hold several conversations.

mod outline;
mod replay;

use std::fs::{File, OpenOptions};
use std::io::{self, BufRead, BufReader, ErrorKind, Read, Seek, Write};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering};
use std::sync::{Arc, Mutex, PoisonError};

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;

pub use self::outline::Difference;
pub use self::replay::{Replay, ReplayError, ReplayStep};
use crate::reducer::{Msg, Start, State, update};
use crate::secrets::Secrets;

/// A file that conversations are recorded in, for [`Replay`]. Clones share it.
#[derive(Debug, Clone)]
pub struct Recording(Arc<Tape>);

#[derive(Debug)]
struct Tape {
    path: PathBuf,
    file: Mutex<File>,
    has_begun: AtomicBool,
    conversations: AtomicU32,
}

#[derive(Serialize, Deserialize)]
struct Header {
    /// The version of Mermaid that made it.
    recorded_by: String,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Line {
    Start { conversation: u32, start: Start },
    Step { conversation: u32, msg: Msg, cmds: Value },
}

impl Recording {
    /// Makes the file, for its owner's eyes only. An earlier recording there is replaced once a
    /// conversation begins, and any other file is refused.
    pub fn create(path: impl AsRef<Path>) -> io::Result<Self> {
        let mut options = OpenOptions::new();
        #[cfg(unix)]
        std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
        let file = options.read(true).write(true).create(true).truncate(false).open(&path)?;
        if file.try_lock().is_err_and(|it| matches!(it, std::fs::TryLockError::WouldBlock)) {
            return Err(io::Error::new(ErrorKind::ResourceBusy, "that recording is in use"));
        }
        if file.metadata()?.len() > 0 {
            Header::read(&mut BufReader::new(&file))?.ok_or_else(|| {
                let fault = "it exists and is not a recording: choose another name";
                io::Error::new(ErrorKind::AlreadyExists, fault)
            })?;
        }
        #[cfg(unix)]
        if file.metadata()?.is_file() {
            // It may have been there before. Some file systems have no modes.
            file.set_permissions(std::os::unix::fs::PermissionsExt::from_mode(0o600)).ok();
        }
        let path = dunce::canonicalize(path)?;
        Ok(Self(Arc::new(Tape {
            path,
            file: file.into(),
            has_begun: false.into(),
            conversations: 0.into(),
        })))
    }

    pub(crate) fn path(&self) -> &Path {
        &self.0.path
    }

    pub(crate) fn begin(&self, start: Start, secrets: &Secrets) -> io::Result<Track> {
        let conversation = self.0.conversations.fetch_add(1, Ordering::Relaxed) + 1;
        let start = masked(start, secrets)?;
        let state = State::new(start.clone());
        self.write(&Line::Start { conversation, start })?;
        Ok(Track { recording: self.clone(), conversation, state })
    }

    fn write(&self, line: &Line) -> io::Result<()> {
        let mut file = self.0.file.lock().unwrap_or_else(PoisonError::into_inner);
        if !self.0.has_begun.swap(true, Ordering::Relaxed) {
            if file.metadata()?.len() > 0 {
                file.set_len(0).and_then(|()| file.rewind())?;
            }
            write_line(&mut file, &Header { recorded_by: env!("CARGO_PKG_VERSION").into() })?;
        }
        write_line(&mut file, line)
    }
}

/// One conversation in a recording.
pub(crate) struct Track {
    recording: Recording,
    conversation: u32,
    /// Folded from the masked messages, so that a mask makes no difference between the recording
    /// and its replay.
    state: State,
}

impl Track {
    pub(crate) fn add(self, msg: Msg, secrets: &Secrets) -> io::Result<Self> {
        let (Self { recording, conversation, state }, msg) = (self, masked(msg, secrets)?);
        let (state, cmds) = update(state, msg.clone());
        recording.write(&Line::Step { conversation, msg, cmds: outline::of(&cmds)? })?;
        Ok(Self { recording, conversation, state })
    }
}

impl Header {
    /// Unset if the file is something else, of which little is then read.
    fn read(file: &mut impl BufRead) -> io::Result<Option<Self>> {
        let mut line = Vec::new();
        file.take(256).read_until(b'\n', &mut line)?;
        Ok(serde_json::from_slice(&line).ok())
    }
}

/// Unbuffered, since a recording matters most when the program has crashed.
fn write_line(file: &mut File, line: &impl Serialize) -> io::Result<()> {
    file.write_all((serde_json::to_string(line)? + "\n").as_bytes())
}

/// The runtime masks what goes to the model. This reaches the rest, such as a check's command.
fn masked<T: Serialize + DeserializeOwned>(data: T, secrets: &Secrets) -> io::Result<T> {
    let (mut value, mut has_changed) = (serde_json::to_value(&data)?, false);
    outline::change_texts(&mut value, &mut |text| {
        let masked = secrets.mask(text.as_str());
        has_changed |= masked != *text;
        *text = masked;
    });
    Ok(if has_changed { serde_json::from_value(value)? } else { data })
}
