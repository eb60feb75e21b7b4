//! A file that goes with a prompt because the prompt names it.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::{Fact, Part};

/// A file that a prompt names, as `read_file` gives it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct NamedFile {
    /// The words in the prompt that name it.
    pub name: String,
    /// Its real path.
    pub path: PathBuf,
    /// What it holds.
    pub parts: Vec<Part>,
    /// What goes into the ledger if it is sent.
    pub facts: Vec<Fact>,
}
