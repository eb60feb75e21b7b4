//! Reading a log back, whatever state a crash left it in.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::path::Path;

use crate::entry::{Header, Record, VERSION};
use crate::error::{At, Error};
use crate::log::FirstLine;
use crate::{Log, Saved, images};

pub(crate) fn load(mut log: Log, folder: &Path) -> Result<Saved, Error> {
    let path = log.path();
    let mut reader = BufReader::with_capacity(64 * 1024, log.open(false)?);
    let mut records: Vec<Record> = Vec::new();
    let (mut piece, mut ends_damaged, mut ends_torn) = (Vec::new(), false, false);
    while let Some(last_byte) = read_piece(&mut reader, &mut piece).at(&path)? {
        ends_torn = last_byte != b'\n';
        if piece.trim_ascii().is_empty() {
            continue;
        }
        ends_damaged = false;
        if let Ok(record) = serde_json::from_slice(&piece) {
            records.push(record);
        } else if let Ok(Header { version }) = serde_json::from_slice(&piece) {
            if version > VERSION {
                return Err(Error::TooNew { path, version });
            }
        } else {
            ends_damaged = true;
        }
    }
    if ends_torn {
        log.end_torn_line();
    }
    log.last_id = records.iter().map(|record| record.id).max().unwrap_or_default();
    let missing = log.last_id.saturating_sub(records.len() as u64);

    let branch = latest_branch(records);
    log.branch = branch.iter().map(|record| record.id).collect();
    let entries = branch.into_iter().map(|record| {
        let mut entry = record.entry.into_owned();
        images::attach(&mut entry, &record.images, folder);
        entry
    });
    Ok(Saved { entries: entries.collect(), lost: missing + u64::from(ends_damaged), log })
}

/// Fills `piece` up to a line break or a run of NULs, and gives the last byte that was read, if any
/// was. A crash can zero any number of blocks, and with them the line break before an intact record.
fn read_piece(reader: &mut impl BufRead, piece: &mut Vec<u8>) -> io::Result<Option<u8>> {
    piece.clear();
    loop {
        let bytes = reader.fill_buf()?;
        let length = memchr::memchr2(b'\n', 0, bytes).unwrap_or(bytes.len());
        piece.extend(&bytes[..length]);
        let end = bytes.get(length).copied();
        let gap = match &bytes[length..] {
            [b'\n', ..] => 1,
            rest => rest.iter().position(|&byte| byte != 0).unwrap_or(rest.len()),
        };
        reader.consume(length + gap);
        if end.is_some() || length == 0 {
            return Ok(end.or(piece.last().copied()));
        }
    }
}

/// What the first lines of a log tell.
#[derive(Default)]
pub(crate) struct Opening {
    /// Of the folder that it was begun in.
    pub(crate) identity: Option<String>,
    /// The start of its first prompt.
    pub(crate) prompt: String,
}

pub(crate) fn opening(path: &Path) -> Opening {
    const MAX_BYTES: u64 = 1 << 20;
    let Ok(file) = File::open(path) else { return Opening::default() };
    let mut lines = BufReader::new(file.take(MAX_BYTES)).split(b'\n').map_while(Result::ok);
    let first = lines.next().and_then(|line| serde_json::from_slice::<FirstLine>(&line).ok());
    let prompt = lines.take(8).find_map(|line| prompt_in(line.utf8_chunks().next()?.valid()));
    Opening { identity: first.and_then(|it| it.folder), prompt: prompt.unwrap_or_default() }
}

/// Picks the prompt out by its text: parsing would take most of a list's time, and fail on a line
/// that is too long to be read whole. A quote within a string is escaped, so no content can match.
fn prompt_in(line: &str) -> Option<String> {
    const MAX_BYTES: usize = 1000;
    const LONGEST_ESCAPE: usize = 6;
    line[..line.floor_char_boundary(200)].find(r#""role":"user""#)?;
    let text = line.split_once(r#"{"text":""#)?.1;
    (0..LONGEST_ESCAPE).find_map(|less| {
        let closed = format!("\"{}\"", &text[..text.floor_char_boundary(MAX_BYTES - less)]);
        serde_json::Deserializer::from_str(&closed).into_iter().next()?.ok()
    })
}

/// The last record and its ancestors, oldest first. The record before a lost one stands in for it.
fn latest_branch(records: Vec<Record>) -> Vec<Record> {
    let mut wanted = u64::MAX;
    let mut branch = Vec::new();
    for record in records.into_iter().rev() {
        if record.id <= wanted {
            wanted = record.parent;
            branch.push(record);
        }
    }
    branch.reverse();
    branch
}
