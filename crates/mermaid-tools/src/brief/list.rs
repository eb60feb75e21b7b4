//! The files that matter most, in as few bytes as will do.

use std::collections::BTreeMap;

use super::survey::Survey;
use super::{fitting, series, word};

const MAX_BARE_FILES: usize = 20;
/// Enough for the heading, and for the words around the folders that have no line.
const ROOM_FOR_FRAME: usize = 96;
/// Enough for the colon, the line break and the count of what a line leaves out.
const ROOM_PER_LINE: usize = 11;

/// One line to a folder, saying what is left out. The lines take at most `room` bytes.
pub(super) fn by_folder(survey: &Survey, max_files: usize, room: usize) -> Vec<String> {
    let room_for_others = room / 8;
    let mut room = room.saturating_sub(ROOM_FOR_FRAME + room_for_others);
    let label = |folder: &str| if folder.is_empty() { "./".into() } else { word(folder) };
    let mut folders = BTreeMap::<&str, (Vec<String>, usize)>::new();
    let mut shown = 0;
    for file in survey.files.iter().take(max_files) {
        let name = word(&file.name);
        let is_new = !folders.contains_key(&*file.folder);
        let line = if is_new { label(&file.folder).len() + ROOM_PER_LINE } else { 0 };
        let Some(left) = room.checked_sub(line + name.len() + 1) else { break };
        folders.entry(&file.folder).or_default().0.push(name);
        (room, shown) = (left, shown + 1);
    }
    for file in &survey.files[shown..] {
        folders.entry(&file.folder).and_modify(|(_, left_out)| *left_out += 1);
    }

    let has_no_line = |top: &&String| !folders.keys().any(|folder| folder.starts_with(*top));
    let others: Vec<_> = survey.top_folders.iter().filter(has_no_line).map(|it| word(it)).collect();
    let heading = match survey.files.len() {
        0 => None,
        total if survey.is_partial => Some(format!("Files ({shown} of {total} or more):")),
        total if shown < total => Some(format!("Files ({shown} of {total}):")),
        _ => Some("Files:".into()),
    };
    let lines = folders.into_iter().map(|(folder, (mut names, left_out))| {
        names.sort_unstable();
        names.extend((left_out > 0).then(|| format!("(+{left_out})")));
        format!("{}: {}", label(folder), names.join(" "))
    });
    let others = (!others.is_empty())
        .then(|| format!("Folders not listed: {}", series(others, room + room_for_others)));
    heading.into_iter().chain(lines).chain(others).collect()
}

/// Whole paths on one line, each ready to be copied into a call.
pub(super) fn bare(survey: &Survey, max_files: usize, room: usize) -> String {
    let files = survey.files.iter().take(max_files.min(MAX_BARE_FILES));
    let mut paths = fitting(files.map(|it| word(&format!("{}{}", it.folder, it.name))), room);
    if paths.is_empty() {
        return String::new();
    }
    let is_all = paths.len() == survey.files.len() && !survey.is_partial;
    paths.sort_unstable();
    format!("{}: {}", if is_all { "Files" } else { "Some of the files" }, paths.join(" "))
}
