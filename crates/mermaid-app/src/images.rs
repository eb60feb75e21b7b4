//! Pictures on their way from the user to the model, and back to a viewer.

use std::ffi::OsStr;
use std::fs::File;
use std::io::{self, Read};
use std::path::Path;
use std::process::Stdio;

use base64::prelude::{BASE64_STANDARD, Engine};
use mermaid_core::{ContentHash, Image};
use mermaid_tools::picture;

use crate::{Error, Places, files};

const VIEWER: &str = if cfg!(target_os = "macos") {
    "open"
} else if cfg!(windows) {
    "explorer"
} else {
    "xdg-open"
};

/// The picture in a file, made fit to send.
pub fn from_file(path: &Path) -> Result<Image, Error> {
    let mut bytes = Vec::new();
    let read = File::open(path)
        .and_then(|file| file.take(picture::MAX_FILE_BYTES + 1).read_to_end(&mut bytes));
    read.map_err(|cause| Error::config(path.display(), cause))?;
    from_bytes(path.display(), &bytes)
}

/// The same from a file's content. An error calls it `name`.
pub fn from_bytes(name: impl ToString, bytes: &[u8]) -> Result<Image, Error> {
    picture::from_bytes(bytes).map_err(|fault| Error::config(name, fault))
}

/// A picture from a clipboard's pixels, made fit to send.
pub fn from_rgba(width: u32, height: u32, pixels: Vec<u8>) -> Result<Image, Error> {
    picture::from_rgba(width, height, pixels).map_err(|fault| Error::config("the clipboard", fault))
}

/// Shows `image` in the system's viewer. Call this inside a Tokio runtime.
pub fn open(image: &Image, places: &Places) -> Result<(), Error> {
    let extension = if image.media_type == "image/jpeg" { "jpg" } else { "png" };
    let name = format!("{}.{extension}", ContentHash::of(image.base64.as_bytes()).as_str());
    let path = places.cache.join("images").join(name);
    let bytes = BASE64_STANDARD.decode(&*image.base64).map_err(io::Error::other);
    bytes.and_then(|bytes| files::write_private(&path, &bytes)).map_err(Error::io(&path))?;

    hand_to_system(path.as_ref()).map_err(|cause| {
        Error::config(VIEWER, format!("{cause}; the image is at {}", path.display()))
    })
}

/// Opens a file or a web address in the user's program for it.
pub(crate) fn hand_to_system(target: &OsStr) -> io::Result<()> {
    let mut command = tokio::process::Command::new(VIEWER);
    command.arg(target).stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null());
    command.spawn().map(drop)
}
