//! The text of a PDF, by page.
//!
//! A bad PDF can overflow the stack of the code that reads it, which nothing in that process can
//! survive. So a program that must keep running gives [`Reader::Helper`] a command that calls
//! [`serve`].

mod extract;
mod helper;
mod pages;

use std::io::{self, BufRead, BufReader, Read, Write};
use std::path::PathBuf;
use std::time::Duration;

use mermaid_core::ToolContext;
use pages::Pages;
use serde::{Deserialize, Serialize};
use tokio::sync::mpsc;

/// The largest PDF that is read.
pub(crate) const MAX_BYTES: usize = 50_000_000;
const PATIENCE: Duration = Duration::from_secs(20);

/// Where the text of a PDF is extracted.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Reader {
    /// Nowhere: PDFs are refused.
    #[default]
    None,
    /// On a thread of this process. Use it only for PDFs that you trust: a bad one can keep that
    /// thread busy for ever, or exhaust its stack or the memory, which ends the process.
    InProcess,
    /// In a program that calls [`serve`] with its standard input and output, once for each PDF.
    Helper {
        /// The program.
        program: PathBuf,
        /// Its arguments.
        args: Vec<String>,
    },
}

/// Answers one request of [`Reader::Helper`].
pub fn serve(input: impl Read, mut output: impl Write) -> io::Result<()> {
    let (mut input, mut line, mut bytes) = (BufReader::new(input), String::new(), Vec::new());
    input.by_ref().take(1000).read_line(&mut line)?;
    let wanted = serde_json::from_str(&line)?;
    input.take(MAX_BYTES as u64).read_to_end(&mut bytes)?;
    extract::run(&bytes, wanted, |step| {
        writeln!(output, "{}", serde_json::to_string(&step)?)?;
        output.flush()
    })
}

/// Which pages to read. It is the first line of a request, and the PDF is the rest.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub(crate) struct Wanted {
    /// From 1.
    pub(crate) first: usize,
    pub(crate) count: usize,
    /// The bytes of text to stop at. The first page is given even if it is longer.
    pub(crate) room: usize,
}

/// One line of an answer. Each page is sent when it is done, so a crash loses only the later ones.
#[derive(Serialize, Deserialize)]
enum Step {
    Refused(Error),
    /// The PDF has this many pages.
    Opened(usize),
    Page(String),
    /// The next page is damaged, but those after it may not be.
    BadPage,
}

/// Why there is no text. Each message goes after "Cannot read FILE: ".
#[derive(Debug, PartialEq, Serialize, Deserialize, thiserror::Error)]
pub(crate) enum Error {
    #[error("it is a PDF, and no reader for those is set up. Use execute_command with pdftotext")]
    NoReader,
    #[error("it is a PDF, and this build leaves out `pdf`. Use execute_command with pdftotext")]
    LeftOut,
    #[error("the PDF reader did not start ({0})")]
    NoHelper(String),
    #[error("the PDF is over 50 MB. Use execute_command with pdftotext")]
    TooLarge,
    #[error("the PDF needs a password. Ask the user for a copy without one")]
    Encrypted,
    #[error("the PDF is damaged ({0})")]
    Damaged(String),
    #[error("the PDF is damaged, or takes too much time or memory to open")]
    Unopened,
    #[error("the PDF ends at page {0}. Lower the offset")]
    PastTheEnd(usize),
    #[error("page {0} of {1} is damaged, or takes too much time or memory. Try another page")]
    Stuck(usize, usize),
    #[error("no text is on {0}. A scanned PDF needs OCR, such as ocrmypdf")]
    Blank(String),
    #[error("interrupted")]
    Interrupted,
}

/// Whether a file that begins with `start` is a PDF.
pub(crate) fn is_pdf(start: &[u8]) -> bool {
    start.starts_with(b"%PDF-")
}

impl Reader {
    /// As many of the `wanted` pages as can be read in time.
    pub(crate) async fn read(
        &self,
        bytes: Vec<u8>,
        wanted: Wanted,
        context: &ToolContext,
    ) -> Result<Pages, Error> {
        let reading = self.read_within(PATIENCE, bytes, wanted);
        context.cancel.run_until_cancelled(reading).await.ok_or(Error::Interrupted)?
    }

    async fn read_within(
        &self,
        patience: Duration,
        bytes: Vec<u8>,
        wanted: Wanted,
    ) -> Result<Pages, Error> {
        let mut steps = Vec::new();
        // Running out of time leaves the steps so far, as a crash does.
        let outcome = tokio::time::timeout(patience, self.extract(bytes, wanted, &mut steps)).await;
        outcome.unwrap_or(Ok(()))?;
        Pages::from_steps(wanted.first, steps)
    }

    async fn extract(
        &self,
        bytes: Vec<u8>,
        wanted: Wanted,
        steps: &mut Vec<Step>,
    ) -> Result<(), Error> {
        match self {
            Self::None => Err(Error::NoReader),
            _ if bytes.len() > MAX_BYTES => Err(Error::TooLarge),
            Self::Helper { program, args } => helper::ask(program, args, &bytes, wanted, steps)
                .await
                .map_err(|error| Error::NoHelper(format!("{}: {error}", program.display()))),
            Self::InProcess => {
                let (sender, mut receiver) = mpsc::unbounded_channel();
                let send = move |step| sender.send(step).map_err(io::Error::other);
                tokio::task::spawn_blocking(move || extract::run(&bytes, wanted, send));
                while receiver.recv_many(steps, usize::MAX).await > 0 {}
                Ok(())
            }
        }
    }
}

#[cfg(all(test, unix))]
mod tests {
    use super::*;

    #[tokio::test]
    async fn a_helper_that_never_ends_is_given_up_on() {
        let reader = Reader::Helper { program: "sleep".into(), args: vec!["600".into()] };
        let wanted = Wanted { first: 1, count: 1, room: 100 };
        let pages = reader.read_within(Duration::from_millis(20), vec![0; 1 << 20], wanted).await;
        assert_eq!(pages.err(), Some(Error::Unopened));
    }
}
