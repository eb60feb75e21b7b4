//! What must hold after a fault.

use std::collections::{BTreeMap, BTreeSet};
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::{fs, io};

use serde_json::Value;

use super::model::asks_for_summary;
use super::namespaces::Family;
use super::script::{Effect, Script};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Check {
    /// The resumed turn ends well, and all its calls succeed.
    Resumes,
    /// The strict server accepts every request, so each call has one result.
    ValidRequests,
    RunsOnce,
    KeptInRequest,
    KeptOnDisk,
    WholeFiles,
    NoStrayFile,
    UndoRestores,
    /// The user's own file stays, and redo brings back all that undo took.
    UndoDestroysNothing,
    NoProcessLeft,
}

pub(super) type Findings = Vec<(Check, String)>;

/// The mode of each file and folder of the project, and each file's bytes.
pub(super) type Tree = BTreeMap<String, (u32, Option<Vec<u8>>)>;

/// Longer results may be trimmed out of a window that is full.
const NEVER_TRIMMED: usize = 400;

/// The events that a run printed, but for the pieces of text.
#[derive(Default)]
pub(super) struct Shown(Vec<Value>);

impl Shown {
    /// Whether the line counts. One that a kill has cut short does not.
    pub(super) fn note(&mut self, line: &[u8]) -> bool {
        let event = serde_json::from_slice::<Value>(line).ok();
        event.filter(|it| it.get("delta").is_none()).map(|it| self.0.push(it)).is_some()
    }

    pub(super) fn len(&self) -> usize {
        self.0.len()
    }

    pub(super) fn has(&self, kind: &str) -> bool {
        self.all(kind).next().is_some()
    }

    pub(super) fn is_done(&self) -> bool {
        self.all("turn_ended").any(|it| it["status"] == "done")
    }

    pub(super) fn says(&self, words: &str) -> bool {
        self.all("notice").any(|it| text(&it["message"]).contains(words))
    }

    /// The first result of a call that failed.
    pub(super) fn failure(&self) -> Option<&Value> {
        self.all("tool_finished").map(|it| &it["result"]).find(|it| it["ok"] == false)
    }

    pub(super) fn kinds(&self) -> Vec<String> {
        let calls = self.successes().map(|call| text(&call["name"]));
        let others = ["replied", "compacted"].map(|kind| self.all(kind).map(move |_| kind));
        calls.chain(others.into_iter().flatten()).map(String::from).collect()
    }

    /// The calls that went well, a subagent's too.
    fn successes(&self) -> impl Iterator<Item = &Value> {
        self.all("tool_finished").filter(|it| it["result"]["ok"] == true).filter_map(|end| {
            let replies = self.all("replied").filter(|it| it["agent"] == end["agent"]);
            replies
                .flat_map(|it| items(&it["calls"]))
                .find(|it| it["id"] == end["result"]["call_id"])
        })
    }

    fn all<'a>(&'a self, kind: &'a str) -> impl Iterator<Item = &'a Value> {
        self.0.iter().filter(move |it| it["type"] == kind)
    }
}

/// The resumed request holds each prompt, reply, result and summary of the main agent's. What a
/// summary stands for must be in the request that it was written from.
pub(super) fn kept_in_request(
    script: &Script,
    shown: &Shown,
    earlier: Vec<String>,
    resumed: Vec<String>,
) -> Findings {
    let (summed_up, asked): (Vec<_>, Vec<_>) =
        resumed.into_iter().partition(|it| asks_for_summary(it));
    let summed_up = earlier.into_iter().filter(|it| asks_for_summary(it)).chain(summed_up);
    let known: String = summed_up.chain(asked.into_iter().take(1)).collect();
    let mut pieces = Vec::new();
    for event in shown.0.iter().filter(|it| it["agent"] == 0) {
        pieces.extend([&event["prompt"]["text"], &event["text"], &event["summary"]].map(text));
        let parts = items(&event["result"]["parts"]).iter().map(|part| text(&part["text"]));
        pieces.extend(parts.filter(|it| !script.is_cramped() || it.len() <= NEVER_TRIMMED));
    }
    let is_lost = |piece: &&str| {
        let quoted = Value::from(piece.trim()).to_string();
        !known.contains(&quoted[1..quoted.len() - 1])
    };
    let lost = pieces.into_iter().filter(is_lost);
    lost.map(|piece| (Check::KeptInRequest, format!("{piece:.80}"))).collect()
}

/// Each call that was shown to succeed has had its effect.
pub(super) fn kept_on_disk(
    script: &Script,
    shown: &Shown,
    tree: &Tree,
    ran: &[String],
) -> Findings {
    let mut lost = Vec::new();
    for call in shown.successes().filter(|it| it["name"] != "read_file" && it["name"] != "agent") {
        let subject = ["path", "command", "text"].map(|it| text(&call["arguments"][it])).concat();
        let effects = script.effects.iter().filter(|it| subject.contains(&it.action));
        let undone = effects.filter(|it| content(tree, &it.path) != bytes(&it.after));
        lost.extend(undone.map(|it| it.path.clone()));
        if call["arguments"]["path"].is_null() && !ran.iter().any(|word| subject.contains(word)) {
            lost.push(subject);
        }
    }
    lost.into_iter().map(|it| (Check::KeptOnDisk, it)).collect()
}

/// Each file is as it was or as it should be. One of any other name is all of some file, too.
pub(super) fn whole_files(script: &Script, tree: &Tree) -> Findings {
    let fits = |effect: &Effect, found| [&effect.before, &effect.after].map(bytes).contains(&found);
    let known = script.effects.iter().filter(|it| !fits(it, content(tree, &it.path)));
    let others = strays(script, tree)
        .filter(|path| !script.effects.iter().any(|it| fits(it, content(tree, path))));
    known.map(|it| &it.path).chain(others).map(|it| (Check::WholeFiles, it.clone())).collect()
}

pub(super) fn no_stray_file(script: &Script, tree: &Tree) -> Findings {
    strays(script, tree).map(|path| (Check::NoStrayFile, path.clone())).collect()
}

pub(super) fn runs_once(ran: &[String]) -> Findings {
    let mut seen = BTreeSet::new();
    ran.iter().filter(|it| !seen.insert(*it)).map(|it| (Check::RunsOnce, it.clone())).collect()
}

pub(super) fn no_process_left(family: &Family) -> Findings {
    family.survivors().into_iter().map(|line| (Check::NoProcessLeft, line)).collect()
}

pub(super) fn differences<'a>(one: &'a Tree, other: &'a Tree) -> impl Iterator<Item = &'a String> {
    let paths: BTreeSet<_> = one.keys().chain(other.keys()).collect();
    paths.into_iter().filter(|path| one.get(*path) != other.get(*path))
}

pub(super) fn tree(project: &Path) -> io::Result<Tree> {
    let (mut tree, mut folders) = (Tree::new(), vec![String::new()]);
    while let Some(folder) = folders.pop() {
        for entry in fs::read_dir(project.join(&folder))? {
            let entry = entry?;
            let (path, metadata) =
                (format!("{folder}{}", entry.file_name().display()), entry.metadata()?);
            if metadata.is_dir() && path != ".git" {
                folders.push(format!("{path}/"));
            }
            let bytes = metadata.is_file().then(|| fs::read(entry.path())).transpose()?;
            tree.insert(path, (metadata.mode(), bytes));
        }
    }
    Ok(tree)
}

/// The files that the script does not name.
fn strays<'a>(script: &'a Script, tree: &'a Tree) -> impl Iterator<Item = &'a String> {
    let files = tree.keys().filter(|path| content(tree, path).is_some());
    files.filter(|path| script.effects.iter().all(|it| it.path != **path))
}

fn content<'a>(tree: &'a Tree, path: &str) -> Option<&'a [u8]> {
    tree.get(path)?.1.as_deref()
}

fn bytes(text: &Option<String>) -> Option<&[u8]> {
    text.as_deref().map(str::as_bytes)
}

fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}
