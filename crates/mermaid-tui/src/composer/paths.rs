//! Paths within text: mentions, and files dropped on the terminal.

use std::path::PathBuf;

pub(crate) use mermaid_app::mention::{mention, mentions, open_mention};

const IMAGE_EXTENSIONS: [&str; 5] = ["png", "jpg", "jpeg", "gif", "webp"];

/// The image that `pasted` names, if it is one absolute path as a terminal writes a dropped file.
pub(crate) fn dropped_path(pasted: &str) -> Option<PathBuf> {
    let pasted = pasted.trim();
    if pasted.contains(char::is_control) {
        return None;
    }
    let bare = pasted.trim_matches(['"', '\'']);
    let path = if let Some(url) = bare.strip_prefix("file://") {
        let path = percent_decode(url.strip_prefix("localhost").unwrap_or(url))?;
        path.strip_prefix('/').filter(|it| is_windows(it)).unwrap_or(&path).to_owned()
    } else if is_windows(bare) || !pasted.contains(['\\', '"']) && bare == pasted {
        bare.to_owned()
    } else {
        shlex::split(pasted).filter(|words| words.len() == 1)?.pop()?
    };
    let (_, extension) = path.rsplit_once('.')?;
    let is_image = IMAGE_EXTENSIONS.iter().any(|it| it.eq_ignore_ascii_case(extension));
    (is_image && (path.starts_with('/') || is_windows(&path))).then(|| path.into())
}

fn is_windows(path: &str) -> bool {
    matches!(path.as_bytes(), [b'A'..=b'Z' | b'a'..=b'z', b':', b'\\' | b'/', ..] | [b'\\', b'\\', ..])
}

fn percent_decode(text: &str) -> Option<String> {
    Some(percent_encoding::percent_decode_str(text).decode_utf8().ok()?.into_owned())
}
