//! The text of a PDF, by page.

use std::io::{self, Read, Write};
use std::path::PathBuf;

/// Where the text of a PDF is extracted.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub enum Reader {
    /// Nowhere: PDFs are refused.
    #[default]
    None,
    /// On a thread of this process. A bad PDF can exhaust its stack or memory, which ends it.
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
pub fn serve(_input: impl Read, _output: impl Write) -> io::Result<()> {
    Err(io::ErrorKind::Unsupported.into())
}
