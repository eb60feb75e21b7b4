//! Keeping the two ends of a command's output, however much of it there is.

use std::collections::VecDeque;
use std::io;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

use mermaid_core::text::size;
use mermaid_core::{OutputFile, Supervisor, ToolContext};

use super::clean::{Cleaner, plain};
use super::log::{self, Log};
use crate::file::ROOM_FOR_NOTES;

/// Live output is at most this many bytes in each [`LIVE_PERIOD`]. Nobody could read more.
const LIVE_BYTES: usize = 1 << 16;
const LIVE_PERIOD: Duration = Duration::from_millis(100);

/// Output that has not been handed over. What falls between its two ends goes only to a log.
pub(crate) struct Capture {
    supervisor: Arc<dyn Supervisor>,
    /// The raw bytes to keep at each end: more than is shown, since cleaning can remove most.
    keep: usize,
    head: Vec<u8>,
    tail: VecDeque<u8>,
    dropped: u64,
    live: Option<Live>,
    log: Option<Log>,
}

impl Capture {
    /// One that shows the output as it comes.
    pub(crate) fn live(context: &ToolContext) -> Self {
        let live = Live { cleaner: Cleaner::default(), period_start: Instant::now(), bytes: 0 };
        Self { live: Some(live), ..Self::quiet(context) }
    }

    pub(crate) fn quiet(context: &ToolContext) -> Self {
        Self {
            supervisor: context.supervisor.clone(),
            keep: context.output_cap.max(1 << 18),
            head: Vec::new(),
            tail: VecDeque::new(),
            dropped: 0,
            live: None,
            log: None,
        }
    }

    pub(crate) fn push(&mut self, bytes: &[u8]) {
        if let Some(text) = self.live.as_mut().and_then(|live| live.admit(bytes)) {
            self.supervisor.show(&text);
        }
        if let Some(log) = &mut self.log {
            log.push(bytes);
        }
        let (head, tail) = bytes.split_at(bytes.len().min(self.keep - self.head.len()));
        self.head.extend(head);
        self.tail.extend(tail);
        let excess = self.tail.len().saturating_sub(self.keep);
        if excess > 0 && self.dropped == 0 {
            self.ask_for_log();
        }
        self.tail.drain(..excess);
        self.dropped += excess as u64;
    }

    /// Stops showing the output, and keeps all of it in the file that is returned.
    pub(crate) fn go_to_background(&mut self) -> io::Result<PathBuf> {
        self.live = None;
        self.ask_for_log();
        let log = match self.log.take() {
            Some(log) => log,
            None => self.begin_log(log::temporary()?),
        };
        Ok(self.log.insert(log).file.path.clone())
    }

    fn ask_for_log(&mut self) {
        if self.log.is_none() {
            self.log = self.supervisor.output_file().map(|file| self.begin_log(file));
        }
    }

    fn begin_log(&mut self, file: OutputFile) -> Log {
        let mut log = Log::new(file);
        log.push(&self.head);
        if self.dropped > 0 {
            log.push("\n[…]\n".as_bytes());
        }
        log.push(self.tail.make_contiguous());
        log
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.head.is_empty()
    }

    /// The same as [`Self::text`], and then it is empty.
    pub(crate) fn take(&mut self, cap: usize) -> String {
        let text = self.text(cap);
        (self.head, self.tail, self.dropped) = Default::default();
        text
    }

    /// Plain text that fits `cap` with the usual room for notes, cut between lines where they are
    /// short enough.
    pub(crate) fn text(&mut self, cap: usize) -> String {
        let room = cap.saturating_sub(ROOM_FOR_NOTES);
        let tail = &*self.tail.make_contiguous();
        let (start, end) = match self.dropped {
            0 => (plain(&[&self.head, tail].concat()), None),
            _ => (plain(&self.head), Some(plain(tail))),
        };
        if end.is_none() && start.len() <= room {
            return start.trim_end().into();
        }
        self.ask_for_log();
        let way = self.log.as_ref().map(Log::directions);
        let way = way.as_deref().unwrap_or("To see it, filter the output or send it to a file");
        let room = room.saturating_sub(way.len() + 40);
        let (head, tail) =
            (first(&start, room / 3), last(end.as_ref().unwrap_or(&start), room - room / 3));
        let cut = start.len() + end.as_ref().map_or(0, String::len) - head.len() - tail.len();
        let left_out = size(self.dropped + cut as u64);
        format!("{head}\n[… {left_out} left out. {way} …]\n{}", tail.trim_end())
    }
}

struct Live {
    cleaner: Cleaner,
    period_start: Instant,
    bytes: usize,
}

impl Live {
    /// What to show of `bytes`.
    fn admit(&mut self, bytes: &[u8]) -> Option<String> {
        if self.period_start.elapsed() >= LIVE_PERIOD {
            (self.period_start, self.bytes) = (Instant::now(), 0);
        }
        let before = self.bytes;
        self.bytes = before.saturating_add(bytes.len());
        let text = match self.bytes {
            ..=LIVE_BYTES => self.cleaner.clean(bytes),
            _ if before <= LIVE_BYTES => self.cleaner.clean("\n[…]\n".as_bytes()),
            _ => return None,
        };
        (!text.is_empty()).then_some(text)
    }
}

fn first(text: &str, room: usize) -> &str {
    let text = &text[..text.floor_char_boundary(room)];
    text.rsplit_once('\n').map(|(lines, _)| lines).filter(|it| it.len() > room / 2).unwrap_or(text)
}

fn last(text: &str, room: usize) -> &str {
    let text = &text[text.ceil_char_boundary(text.len().saturating_sub(room))..];
    text.split_once('\n').map(|(_, lines)| lines).filter(|it| it.len() > room / 2).unwrap_or(text)
}
