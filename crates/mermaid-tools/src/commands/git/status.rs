//! What git says has changed, and the `git_status` tool.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use mermaid_core::{
    Access, Intent, ModelInfo, Output, Tool, ToolContext, ToolError, async_trait, is_secret_file,
};

use super::repository::{Repository, unfinished};
use super::{Git, label, os_string, records};
use crate::commands::with_notes;
use crate::shell::Capture;
use crate::walk::unreadable;

pub(super) struct GitStatus(pub(super) Arc<Git>);

/// Show the branch and changed files.
#[derive(serde::Deserialize, schemars::JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Args {}

#[async_trait]
impl Tool for GitStatus {
    const NAME: &str = "git_status";
    type Args = Args;

    fn suits(&self, model: &ModelInfo) -> bool {
        !model.has_small_window()
    }

    fn intent(&self, _: &Args, _: &ToolContext) -> Result<Intent, ToolError> {
        Ok(Intent::new("", Access::Read(self.0.project.clone())))
    }

    async fn run(&self, _: Args, context: &ToolContext) -> Result<Output, ToolError> {
        let repository = Repository::for_reading(&self.0, context).await?;
        let mut status = Status::read(&repository, "normal").await?;
        let mut capture = Capture::quiet(context);
        capture.push(format!("{}\n", status.heading()).as_bytes());
        let mut notes = Vec::from_iter(status.entries.is_empty().then(|| "No changes.".into()));
        notes.extend(withheld_note(status.withhold(&self.0.project, context)?.len()));
        for Entry { code, path, name, .. } in &status.entries {
            let code = String::from_utf8_lossy(code).replace('.', " ");
            let slash = if name.ends_with(b"/") { "/" } else { "" };
            capture.push(format!("{code} {}{slash}\n", label(path, context)).as_bytes());
        }
        let operation = unfinished(&repository.data_folder().await?);
        notes.extend(operation.map(|it| format!("A git {it} is under way.")));
        Ok(Output::text(with_notes(&capture.take(context.output_cap), &notes)))
    }
}

#[derive(Default)]
pub(super) struct Status {
    /// The latest commit. Unset on a branch that has none.
    pub(super) head: Option<String>,
    /// Unset if `HEAD` is detached.
    pub(super) branch: Option<String>,
    upstream: Option<String>,
    /// Such as `+1 -0`.
    distance: Option<String>,
    pub(super) entries: Vec<Entry>,
}

/// A path that differs between the latest commit, the index and the work tree.
pub(super) struct Entry {
    /// How the index and the work tree differ, as in `git status --short` but with `.` for no change.
    pub(super) code: [u8; 2],
    /// From the top of the work tree, as git spells it.
    pub(super) name: Vec<u8>,
    pub(super) path: PathBuf,
    /// The id of its content in the latest commit.
    pub(super) committed: Option<String>,
    /// The same in the index.
    pub(super) staged: Option<String>,
}

impl Entry {
    pub(super) fn is_untracked(&self) -> bool {
        self.code == *b"??"
    }

    pub(super) fn has_staged_change(&self) -> bool {
        !matches!(self.code[0], b'.' | b'?')
    }
}

impl Status {
    /// `untracked` is `all`, or `normal` to list a new folder as one entry.
    pub(super) async fn read(
        repository: &Repository<'_>,
        untracked: &str,
    ) -> Result<Self, ToolError> {
        let args = [
            "--no-optional-locks",
            "status",
            "--porcelain=v2",
            "-z",
            "--branch",
            "--no-renames",
            // Looking inside one runs git there, with that repository's filters.
            "--ignore-submodules=dirty",
            &format!("--untracked-files={untracked}"),
        ];
        let mut status = Self::default();
        for record in records(&repository.output(&args).await?) {
            status.take_in(record, &repository.git.project);
        }
        Ok(status)
    }

    fn take_in(&mut self, record: &[u8], project: &Path) {
        let count = match record[0] {
            b'#' => 3,
            b'1' => 9,
            b'u' => 11,
            _ => 2,
        };
        let text = |field: &[u8]| Some(String::from_utf8_lossy(field).into_owned());
        let id = |field: &[u8]| text(field).filter(|it| it.bytes().any(|digit| digit != b'0'));
        let mut add = |code, name: &[u8], committed, staged| {
            let path = project.join(os_string(name)).components().collect();
            self.entries.push(Entry { code, name: name.into(), path, committed, staged });
        };
        match record.splitn(count, |byte| *byte == b' ').collect::<Vec<_>>()[..] {
            [b"#", b"branch.oid", it] if it != b"(initial)" => self.head = text(it),
            [b"#", b"branch.head", it] if it != b"(detached)" => self.branch = text(it),
            [b"#", b"branch.upstream", it] => self.upstream = text(it),
            [b"#", b"branch.ab", it] => self.distance = text(it),
            [b"1", &[x, y], .., committed, staged, name] => {
                add([x, y], name, id(committed), id(staged))
            }
            [b"u", &[x, y], .., name] => add([x, y], name, None, None),
            [b"?", name] => add(*b"??", name, None, None),
            _ => {}
        }
    }

    fn heading(&self) -> String {
        let mut heading = match (&self.branch, &self.head) {
            (Some(branch), Some(_)) => format!("On branch {branch}"),
            (Some(branch), None) => format!("On branch {branch}, with no commits yet"),
            (None, head) => format!("Detached at {:.7}", head.as_deref().unwrap_or_default()),
        };
        let distance = self.distance.as_ref().and_then(|it| it.strip_prefix('+')?.split_once(" -"));
        if let Some((upstream, (ahead, behind))) = self.upstream.as_ref().zip(distance) {
            heading += &format!(", {ahead} ahead of {upstream} and {behind} behind");
        }
        heading
    }

    /// Takes out the entries that the model may not see.
    pub(super) fn withhold(
        &mut self,
        project: &Path,
        context: &ToolContext,
    ) -> Result<Vec<Entry>, ToolError> {
        let globs = unreadable(&context.unreadable)?;
        let is_closed = |Entry { path, .. }: &mut Entry| {
            let mut way = path.ancestors().take_while(|it| *it != project);
            is_secret_file(path) || way.any(|it| globs.is_match(it))
        };
        Ok(self.entries.extract_if(.., is_closed).collect())
    }
}

pub(super) fn withheld_note(count: usize) -> Option<String> {
    (count > 0).then(|| format!("Secret or unreadable files, not shown: {count}."))
}
