//! Files for output that is too long for a model's window.

use std::fs::{self, File};
use std::path::{Path, PathBuf};

use crate::error::{At, Error};
use crate::private;

/// One conversation's folder for such files, readable by its owner only. It is made on first use.
#[derive(Debug)]
pub struct Scratch {
    folder: PathBuf,
    is_temporary: bool,
}

impl Scratch {
    /// The folder at this real path, which stays.
    pub fn at(folder: PathBuf) -> Self {
        Self { folder, is_temporary: false }
    }

    /// A temporary folder, which is removed when this is dropped.
    pub fn temporary() -> Self {
        let parent = std::env::temp_dir();
        let parent = dunce::canonicalize(&parent).unwrap_or(parent);
        Self { folder: parent.join(format!("mermaid-{:x}", fastrand::u64(..))), is_temporary: true }
    }

    /// Its real path.
    pub fn folder(&self) -> &Path {
        &self.folder
    }

    /// Makes the file `name`, which must not exist.
    pub fn create(&self, name: &str) -> Result<File, Error> {
        let path = self.folder.join(name);
        private::create_folder(&self.folder)?;
        private::options().create_new(true).open(&path).at(&path)
    }

    /// Makes a file with a new name, and gives its path.
    pub fn create_any(&self) -> Result<(PathBuf, File), Error> {
        let name = format!("{:08x}.log", fastrand::u32(..));
        Ok((self.folder.join(&name), self.create(&name)?))
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        if self.is_temporary {
            // Mostly it was never made.
            fs::remove_dir_all(&self.folder).ok();
        }
    }
}
