//! A command's whole output, as plain text in a file.

use std::fmt;
use std::io::{self, Write};

use mermaid_core::OutputFile;
use mermaid_core::text::size;
use tempfile::NamedTempFile;

use super::clean::Cleaner;

/// The most output that goes into one file.
const MAX_BYTES: u64 = 64_000_000;

pub(super) struct Log {
    pub(super) file: OutputFile,
    cleaner: Cleaner,
    taken: u64,
    /// Whether it has stopped taking output, because it or the disk is full.
    is_full: bool,
}

impl Log {
    pub(super) fn new(file: OutputFile) -> Self {
        Self { file, cleaner: Cleaner::default(), taken: 0, is_full: false }
    }

    pub(super) fn push(&mut self, bytes: &[u8]) {
        if self.is_full {
            return;
        }
        let fits = &bytes[..bytes.len().min((MAX_BYTES - self.taken) as usize)];
        let mut text = self.cleaner.clean(fits);
        if fits.len() < bytes.len() {
            text += "\n[The rest was not kept.]\n";
        }
        let is_written = self.file.writer.write_str(&text).is_ok();
        self.taken += if is_written { fits.len() as u64 } else { 0 };
        self.is_full = !is_written || fits.len() < bytes.len();
    }

    /// Says where to find it.
    pub(super) fn directions(&self) -> String {
        let path = self.file.path.display();
        match self.is_full {
            true => format!("The first {} of output is in {path}", size(self.taken)),
            false => format!("The whole output is in {path}"),
        }
    }
}

/// A file in the temp folder, which goes when its writer does.
pub(super) fn temporary() -> io::Result<OutputFile> {
    let file = tempfile::Builder::new().prefix("mermaid-job-").suffix(".log").tempfile()?;
    Ok(OutputFile { path: file.path().into(), writer: Box::new(Temporary(file)) })
}

struct Temporary(NamedTempFile);

impl fmt::Write for Temporary {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        self.0.write_all(text.as_bytes()).or(Err(fmt::Error))
    }
}
