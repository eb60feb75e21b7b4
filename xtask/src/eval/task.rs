//! The tasks, which are data in `xtask/eval`.

use std::collections::BTreeMap;

use anyhow::{Result, anyhow};
use serde::Deserialize;

/// The text of each file, by its path in the project.
pub(super) type Files = BTreeMap<String, String>;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Task {
    pub(super) name: String,
    pub(super) kind: Kind,
    pub(super) prompt: String,
    pub(super) files: Files,
    /// Python that follows `check.py`, and fails unless the task is solved.
    pub(super) check: String,
    /// The reference solution's last reply.
    #[serde(default)]
    pub(super) answer: String,
    /// The files that the reference solution writes.
    #[serde(default)]
    pub(super) solution: Files,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(super) enum Kind {
    Answer,
    Find,
    Create,
    Edit,
    Fix,
    TwoFiles,
}

pub(super) fn tuning() -> Result<Vec<Task>> {
    Ok(parse(include_str!("../../eval/tuning.toml"))?)
}

/// Nothing about one of these may be shown, not even in an error.
pub(super) fn held_out() -> Result<Vec<Task>> {
    parse(include_str!("../../eval/held_out.toml"))
        .map_err(|error| anyhow!("held_out.toml is malformed at bytes {:?}", error.span()))
}

fn parse(text: &str) -> Result<Vec<Task>, toml::de::Error> {
    #[derive(Deserialize)]
    struct File {
        task: Vec<Task>,
    }
    toml::from_str(text).map(|file: File| file.task)
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::Kind::{Answer, Create, Edit, Find, Fix, TwoFiles};
    use super::{held_out, tuning};

    #[test]
    fn a_third_of_each_kind_is_held_out() {
        let sets = [tuning().unwrap(), held_out().unwrap()];
        for kind in [Answer, Find, Create, Edit, Fix, TwoFiles] {
            let counts = sets.each_ref().map(|set| set.iter().filter(|it| it.kind == kind).count());
            assert_eq!(counts, [4, 2], "{kind:?}");
        }
        let names: BTreeSet<_> = sets.iter().flatten().map(|task| &task.name).collect();
        assert_eq!(names.len(), 36);
    }
}
