//! Folding a recording through the reducer again. Nothing is sent, run or written.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, BufRead, BufReader};
use std::path::Path;

use super::{Difference, Header, Line, Recording, outline};
use crate::Event;
use crate::reducer::{Cmd, Msg, State, update};

/// The steps of a [`Recording`], as today's reducer takes them. It ends after an error.
///
/// ```no_run
/// for step in mermaid_agent::Replay::open("bug.jsonl")? {
///     let step = step?;
///     assert_eq!(step.difference, None, "at line {}", step.line);
/// }
/// # Ok::<(), mermaid_agent::ReplayError>(())
/// ```
#[derive(Debug)]
pub struct Replay {
    /// Unset after an error.
    file: Option<BufReader<File>>,
    recorded_by: String,
    line: usize,
    states: BTreeMap<u32, State>,
    copy: Option<Recording>,
}

/// One message, and what came of it.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct ReplayStep {
    /// Its line in the file, from 1.
    pub line: usize,
    /// Which of the file's conversations it belongs to, from 1.
    pub conversation: u32,
    /// What happened.
    pub msg: Msg,
    /// What the reducer now does about it.
    pub cmds: Vec<Cmd>,
    /// Set if that is not what it did then.
    pub difference: Option<Difference>,
}

/// Why a recording cannot be replayed.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum ReplayError {
    /// It could not be read, or its copy written.
    #[error(transparent)]
    Io(#[from] io::Error),
    /// The file is something else, such as a conversation's log.
    #[error("it is not a recording: make one with --record FILE")]
    NotARecording,
    /// A line is damaged, or another version wrote it differently.
    #[error("line {line} cannot be read ({fault}); Mermaid {recorded_by} recorded it")]
    Unreadable {
        /// Which one, from 1.
        line: usize,
        /// What is wrong with it.
        fault: String,
        /// The version that can read it, unless it is damaged.
        recorded_by: String,
    },
}

impl Replay {
    /// Opens a recording. It is read a line at a time.
    pub fn open(path: impl AsRef<Path>) -> Result<Self, ReplayError> {
        let file = File::open(path)?;
        // This keeps a new recording from replacing it. One that is being made can still be read.
        file.try_lock_shared().ok();
        let mut file = BufReader::new(file);
        let Header { recorded_by } = Header::read(&mut file)?.ok_or(ReplayError::NotARecording)?;
        Ok(Self { file: Some(file), recorded_by, line: 1, states: BTreeMap::new(), copy: None })
    }

    /// Also writes the same messages to `copy`, with what the reducer now does about them.
    pub fn record(self, copy: Recording) -> Self {
        Self { copy: Some(copy), ..self }
    }

    /// Where a conversation stands after the steps so far.
    pub fn state(&self, conversation: u32) -> Option<&State> {
        self.states.get(&conversation)
    }

    fn step(&mut self) -> Result<Option<ReplayStep>, ReplayError> {
        loop {
            let (conversation, msg, recorded) = match self.read()? {
                None => return Ok(None),
                Some(Line::Step { conversation, msg, cmds }) => (conversation, msg, cmds),
                Some(Line::Start { conversation, start }) => {
                    self.copy(|| Line::Start { conversation, start: start.clone() })?;
                    self.states.insert(conversation, State::new(start));
                    continue;
                }
            };
            let state = self.states.remove(&conversation);
            let state = state.ok_or_else(|| self.unreadable("its conversation has no start"))?;
            let (state, cmds) = update(state, msg.clone());
            self.states.insert(conversation, state);
            let now = outline::of(&cmds).map_err(io::Error::from)?;
            let difference = Difference::find("cmds".into(), Some(&recorded), Some(&now));
            self.copy(|| Line::Step { conversation, msg: msg.clone(), cmds: now })?;
            return Ok(Some(ReplayStep { line: self.line, conversation, msg, cmds, difference }));
        }
    }

    fn read(&mut self) -> Result<Option<Line>, ReplayError> {
        let mut text = Vec::new();
        self.file.as_mut().map(|file| file.read_until(b'\n', &mut text)).transpose()?;
        self.line += 1;
        match serde_json::from_slice(&text) {
            Ok(line) => Ok(Some(line)),
            // The file is over, perhaps in the middle of a line, as a crash leaves it.
            Err(_) if !text.ends_with(b"\n") => Ok(None),
            Err(fault) => Err(self.unreadable(fault.to_string().replace(" at line 1", " at"))),
        }
    }

    fn copy(&self, line: impl FnOnce() -> Line) -> io::Result<()> {
        self.copy.as_ref().map_or(Ok(()), |copy| copy.write(&line()))
    }

    fn unreadable(&self, fault: impl Into<String>) -> ReplayError {
        let recorded_by = self.recorded_by.clone();
        ReplayError::Unreadable { line: self.line, fault: fault.into(), recorded_by }
    }
}

impl Iterator for Replay {
    type Item = Result<ReplayStep, ReplayError>;

    fn next(&mut self) -> Option<Self::Item> {
        self.step().inspect_err(|_| self.file = None).transpose()
    }
}

impl ReplayStep {
    /// What a frontend would show.
    pub fn events(&self) -> impl Iterator<Item = &Event> {
        self.cmds.iter().filter_map(|cmd| if let Cmd::Emit(it) = cmd { Some(it) } else { None })
    }
}
