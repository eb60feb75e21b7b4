//! Carrying out a plan.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use super::objects::Objects;
use super::plan::{Outcome, Plan, aside};
use super::state::{Content, State};
use super::{Gap, platform};
use crate::private;

const OWNER_ALL: u32 = 0o700;

/// Does all that it can, and marks in the plan what the system refused.
pub(super) fn apply(plan: &mut Plan, objects: &Objects) {
    let steps: Vec<_> =
        plan.0.iter().filter_map(|(path, it)| Some((path, &it.found, it.new_state()?))).collect();
    let mut failed = BTreeSet::<PathBuf>::new();
    // Nothing is done below a failure: a link that could not be removed would lead elsewhere.
    let mut attempt = |path: &Path, action: &dyn Fn() -> io::Result<()>| {
        if path.ancestors().any(|it| failed.contains(it)) || action().is_err() {
            failed.insert(path.into());
        }
    };

    // Read-only folders are opened up for the while, and all get their modes last.
    let mut modes: BTreeSet<_> = steps.iter().map(|(path, ..)| path.as_path()).collect();
    for folder in steps.iter().filter_map(|(path, ..)| path.parent()).collect::<BTreeSet<_>>() {
        if let Some(&State::Folder { mode }) = plan.0.get(folder).map(|it| &it.found)
            && mode & OWNER_ALL != OWNER_ALL
            && platform::set_mode(folder, mode | OWNER_ALL).is_ok()
        {
            modes.insert(folder);
        }
    }
    for &(path, found, new) in steps.iter().rev() {
        match (found, new) {
            (State::Absent, _)
            | (State::File(_), State::File(_))
            | (State::Folder { .. }, State::Folder { .. }) => {}
            (State::Uncovered { .. }, _) => attempt(path, &|| fs::rename(path, aside(path))),
            (State::Folder { .. }, _) => attempt(path, &|| fs::remove_dir(path)),
            _ => attempt(path, &|| platform::remove_file(path)),
        }
    }
    for &(path, found, new) in &steps {
        attempt(path, &|| match new {
            State::File(content) => write(path, &objects.path(content), content),
            State::Link(target) => platform::link(target, path),
            State::Folder { .. } if !found.is_folder() => {
                private::create_folder(path).map_err(io::Error::other)
            }
            _ => Ok(()),
        });
    }
    for path in modes.into_iter().rev() {
        if let Some(&State::Folder { mode }) = plan.0.get(path).map(|it| it.end_state()) {
            attempt(path, &|| platform::set_mode(path, mode));
        }
    }
    for path in failed {
        plan.decide(&path, Outcome::Uncovered(Gap::Unwritable));
    }
}

/// Whole or not at all, unless it is hard-linked. It gets the present time, for build tools to see.
fn write(path: &Path, copy: &Path, &Content { mode, inode, .. }: &Content) -> io::Result<()> {
    // Only through a link that was there before: a newer one leads to another file's bytes.
    if inode != 0 && path.symlink_metadata().is_ok_and(|it| platform::shared_inode(&it) == inode) {
        platform::set_mode(path, mode | OWNER_ALL)?;
        io::copy(&mut File::open(copy)?, &mut File::create(path)?)?;
        return platform::set_mode(path, mode);
    }
    let folder = path.parent().unwrap_or(path);
    let mut draft =
        tempfile::Builder::new().prefix(mermaid_core::DRAFT_PREFIX).tempfile_in(folder)?;
    io::copy(&mut File::open(copy)?, draft.as_file_mut())?;
    platform::inherit_owner(draft.as_file(), path);
    draft.persist(path)?;
    platform::set_mode(path, mode)
}
