//! Records as a unified diff.

use std::time::{Duration, Instant};

use mermaid_core::diff;

use super::journal::Record;
use super::objects::Objects;
use super::report::label;
use super::state::{Hop, State, net};

const MAX_BYTES: usize = 1 << 20;
/// The largest file whose lines are shown.
const FILE_BYTES: u64 = 2 << 20;
/// After this, differences are still right but no longer the shortest.
const TIME: Duration = Duration::from_secs(1);

pub(super) fn render(records: &[&Record], objects: &Objects) -> String {
    let (mut text, deadline) = (String::new(), Instant::now() + TIME);
    let paths = net(records.iter().flat_map(|it| &it.changes));
    for (place, (path, hops)) in paths.iter().enumerate() {
        let name = label(path, false);
        text.extend(hops.iter().map(|&hop| section(&name, hop, objects, deadline)));
        if text.len() > MAX_BYTES {
            let end = text.as_bytes()[..MAX_BYTES].iter().rposition(|&it| it == b'\n');
            text.truncate(end.map_or(0, |it| it + 1));
            let rest = paths.len() - place - 1;
            return text + &format!("[Cut short in {name}. Paths not shown: {rest}.]\n");
        }
    }
    text
}

fn section(name: &str, (before, after): Hop<'_>, objects: &Objects, deadline: Instant) -> String {
    if let Some(gap) = before.gap().or(after.gap()) {
        return format!("Not shown: {name} ({gap})\n");
    }
    let side = |state: &State, prefix| {
        let name = format!("{prefix}/{}", name.trim_start_matches('/'));
        match state {
            State::File(content) => Some((name, objects.text(content, FILE_BYTES)?)),
            State::Link(target) => {
                Some((name, format!("link to {}\n", label(target, false)).into()))
            }
            _ => Some(("/dev/null".into(), Vec::new())),
        }
    };
    let mut text = match (before.content(), after.content()) {
        (Some(old), Some(new)) if old.mode != new.mode => {
            let text = format!("Mode of {name}: {:o} to {:o}\n", old.mode, new.mode);
            if old.hash == new.hash {
                return text;
            }
            text
        }
        _ => String::new(),
    };
    match side(before, "a").zip(side(after, "b")) {
        Some(((old_name, old), (new_name, new))) if old_name != new_name || old != new => {
            text += &match diff::unified([&old_name, &new_name], [&old, &new], deadline) {
                // An empty file came or went.
                nothing if nothing.is_empty() => format!("--- {old_name}\n+++ {new_name}\n"),
                diff => diff,
            };
        }
        Some(_) => {}
        None => text += &format!("Not shown: {name} (binary or large)\n"),
    }
    text
}
