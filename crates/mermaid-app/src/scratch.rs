//! Where output that is too long for the model's window is kept, in a folder for each conversation.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use crate::Places;

const KEPT_FOR: Duration = Duration::from_secs(30 * 24 * 60 * 60);

/// Its real path. It need not exist yet.
pub(crate) fn folder(places: &Places) -> PathBuf {
    let path = places.cache.join("output");
    let real = |above: &Path| {
        let below = path.strip_prefix(above).ok().filter(|_| above.exists())?;
        Some(dunce::canonicalize(above).ok()?.iter().chain(below).collect())
    };
    path.ancestors().find_map(real).unwrap_or_else(|| path.clone())
}

/// Removes the folders that nothing was added to for 30 days. What is left goes next time.
pub(crate) fn sweep(folder: &Path) {
    for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
        let age = entry.metadata().ok().and_then(|it| it.modified().ok()?.elapsed().ok());
        if age.is_some_and(|age| age > KEPT_FOR) {
            fs::remove_dir_all(entry.path()).ok();
        }
    }
}
