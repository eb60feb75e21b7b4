//! A look at the top of the tree that costs the same however large the tree is.

use std::collections::BTreeSet;
use std::env;
use std::path::Path;
use std::time::{Duration, Instant};

use mermaid_core::CancellationToken;

use super::{MAX_READ_BYTES, View, kinds};
use crate::walk::walk;

/// Work is counted in entries and not in time, so that one tree always gives one result.
const MAX_ENTRIES: usize = 4000;
/// What opening a folder and looking for its ignore files counts as.
const ENTRIES_PER_OPENING: usize = 20;
/// A folder with more is only named, since its first entries would be a matter of chance.
const MAX_IN_FOLDER: usize = 400;
const MAX_IN_ROOT: usize = 3000;
/// For a slow disk.
const DEADLINE: Duration = Duration::from_secs(1);

/// Folders that are never worth entering, ignored or not.
const GENERATED: &str = "node_modules target __pycache__ venv vendor dist bower_components Pods";
const MINOR: &str = "test tests spec __tests__ doc docs example examples bench benches fixtures \
    testdata assets static public third_party migrations build out";
const MAJOR: &str = "src lib app cmd crates packages apps internal pkg main";
const ENTRY_POINTS: &str = "main lib index app cli server __main__ manage Main Program App";
const SOURCE: &str = "rs py js jsx ts tsx mjs go c h cc cpp hpp java kt scala cs fs rb php swift \
    m ex exs erl hs ml lua zig dart sh sql vue svelte clj r jl nim tf proto html css";

/// What was seen below the working folder.
#[derive(Default)]
pub(super) struct Survey {
    /// The most telling first.
    pub(super) files: Vec<File>,
    /// The folders at the top, each ending in a slash.
    pub(super) top_folders: Vec<String>,
    /// Whether there may be files that it did not come to.
    pub(super) is_partial: bool,
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct File {
    rank: usize,
    /// Empty, or ending in a slash.
    pub(super) folder: String,
    pub(super) name: String,
}

/// Goes through the folders, the nearest and likeliest first, until the work is used up.
pub(super) fn survey(view: &View, cancel: &CancellationToken) -> Survey {
    let (root, deadline) = (&view.request.folder, Instant::now() + DEADLINE);
    if root.ancestors().skip(1).any(has_unwieldy_ignore_file) {
        return Survey::default();
    }
    let is_home = env::home_dir().as_ref() == Some(root);
    let (mut survey, mut work, mut ignores) = (Survey::default(), 0, None);
    let mut waiting = BTreeSet::from([(0, String::new())]);
    while let Some((distance, folder)) = waiting.pop_first() {
        if work > MAX_ENTRIES || cancel.is_cancelled() || Instant::now() > deadline {
            survey.is_partial = true;
            break;
        }
        let path = root.join(&folder);
        let most = if folder.is_empty() { MAX_IN_ROOT } else { MAX_IN_FOLDER };
        let entries = entries(&path, most);
        work += ENTRIES_PER_OPENING + entries.as_ref().map_or(most, Vec::len);
        let Some(entries) = entries else {
            survey.is_partial = true;
            continue;
        };
        let mut alike = [0; 7];
        for (name, is_folder) in entries {
            let relative = format!("{folder}{name}");
            let ignores = ignores.get_or_insert_with(|| walk(root).0.build_matchers());
            if name == ".git"
                || is_folder && name.starts_with('.') && name != ".github"
                || ignores.iter_mut().any(|it| it.matched(&relative, is_folder).is_ignore())
                || view.hides(&path.join(&name))
            {
                continue;
            }
            if !is_folder {
                // Each file counts for less than the last, so that no folder takes all the room.
                let class = class(&name);
                let rank = 4 * (distance + class) + alike[class];
                alike[class] += 1;
                survey.files.push(File { rank, folder: folder.clone(), name });
                continue;
            }
            survey.top_folders.extend(folder.is_empty().then(|| format!("{name}/")));
            if is_home || is_among(&name, GENERATED) {
                survey.is_partial = true;
            } else {
                waiting.insert((distance + step(&name), relative + "/"));
            }
        }
    }
    survey.files.sort_unstable();
    survey
}

/// The names in a folder, in order, and which are folders. Unset if there are over `most`.
fn entries(folder: &Path, most: usize) -> Option<Vec<(String, bool)>> {
    let all: Vec<_> = folder.read_dir().ok()?.take(most + 1).flatten().collect();
    if all.len() > most || has_unwieldy_ignore_file(folder) {
        return None;
    }
    let describe = |entry: std::fs::DirEntry| {
        Some((entry.file_name().into_string().ok()?, entry.file_type().ok()?.is_dir()))
    };
    let mut entries: Vec<_> = all.into_iter().filter_map(describe).collect();
    entries.sort_unstable();
    Some(entries)
}

/// Nothing can stop the reading of an ignore file once it has begun.
fn has_unwieldy_ignore_file(folder: &Path) -> bool {
    let files = [".gitignore", ".ignore", ".git/info/exclude"].into_iter();
    let mut files = files.filter_map(|name| folder.join(name).metadata().ok());
    files.any(|it| !it.is_dir() && (!it.is_file() || it.len() > MAX_READ_BYTES))
}

/// How much further from the heart of the project a folder of this name leads.
fn step(name: &str) -> usize {
    match name {
        _ if is_among(name, MAJOR) => 1,
        _ if is_among(name, MINOR) || name.starts_with('.') => 5,
        _ => 2,
    }
}

/// How little a file of this name says about the project.
fn class(name: &str) -> usize {
    let (stem, extension) = name.rsplit_once('.').unwrap_or((name, ""));
    let is_source = is_among(extension, SOURCE);
    match stem {
        _ if kinds::is_manifest(name) || stem.eq_ignore_ascii_case("readme") => 0,
        _ if is_source && is_among(stem, ENTRY_POINTS) => 0,
        _ if name.starts_with('.') || extension == "lock" || stem.ends_with("-lock") => 6,
        _ if is_source => 2,
        _ => 4,
    }
}

fn is_among(name: &str, names: &str) -> bool {
    names.as_bytes().split(|byte| *byte == b' ').any(|it| it == name.as_bytes())
}
