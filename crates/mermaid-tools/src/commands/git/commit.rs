//! The `git_commit` tool.
//!
//! The commit is built in an index of its own, so the user's is touched only once it has succeeded.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use globset::{Glob, GlobMatcher};
use mermaid_core::text::one_line;
use mermaid_core::{
    Access, CancellationToken, Confinement, Intent, ModelInfo, Output, Tool, ToolContext,
    ToolError, async_trait,
};
use tempfile::TempPath;

use super::repository::{Repository, unfinished};
use super::sign::Signer;
use super::status::{Entry, Status};
use super::{Git, authorship, label, records};
use crate::commands::{ROOM_FOR_SANDBOX, with_notes};
use crate::place::Place;
use crate::shell::Capture;

/// How many characters go to each list of files that were left out.
const LIST_CHARS: usize = 300;

pub(super) struct GitCommit(pub(super) Arc<Git>);

/// Commit the files that you changed, or just paths. No need to stage.
#[derive(serde::Deserialize, schemars::JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Args {
    message: String,
    paths: Option<Vec<String>>,
}

#[async_trait]
impl Tool for GitCommit {
    const NAME: &str = "git_commit";
    type Args = Args;

    fn suits(&self, model: &ModelInfo) -> bool {
        !model.has_small_window()
    }

    fn intent(&self, args: &Args, context: &ToolContext) -> Result<Intent, ToolError> {
        let subject = args.message.trim().lines().next();
        let subject =
            subject.ok_or_else(|| ToolError::new("message is empty. Say what changed"))?;
        let mut words = vec!["git", "commit", "-m", &args.message];
        if let Some(paths) = args.paths.as_ref().filter(|it| !it.is_empty()) {
            words.extend(["--"].into_iter().chain(paths.iter().map(String::as_str)));
        }
        let line =
            shlex::try_join(words).map_err(|_| ToolError::new("git takes no NUL character"))?;
        let sandbox = self.0.runner.sandboxing(context);
        Ok(Intent::new(subject, Access::Command { line, sandbox }))
    }

    async fn run(&self, args: Args, context: &ToolContext) -> Result<Output, ToolError> {
        if let Confinement::Sandbox { write_project: false, .. } = context.confinement {
            return Err(ToolError::new("Nothing was committed: the project is read-only."));
        }
        let mut repository = Repository::open(&self.0, context).await?;
        let (mut capture, mut notes) = (Capture::live(context), Vec::new());
        let outcome = commit(&args, &mut repository, &mut capture, &mut notes, context).await;
        notes
            .insert(0, outcome.clone().unwrap_or_else(|it| format!("{it} Nothing was committed.")));
        let spare = notes.iter().map(String::len).sum::<usize>() + ROOM_FOR_SANDBOX;
        let output = capture.take(context.output_cap.saturating_sub(spare));
        if let Some(cell) = repository.cell {
            notes
                .extend(cell.close(outcome.is_err().then_some(&with_notes(&output, &notes))).await);
        }
        let text = with_notes(&output, &notes);
        if outcome.is_ok() { Ok(Output::text(text)) } else { Err(ToolError::new(text)) }
    }
}

/// Says what was committed. What git and its hooks print goes to `capture`.
async fn commit(
    args: &Args,
    repository: &mut Repository<'_>,
    capture: &mut Capture,
    notes: &mut Vec<String>,
    context: &ToolContext,
) -> Result<String, ToolError> {
    let folder = repository.data_folder().await?;
    if let Some(it) = unfinished(&folder) {
        return Err(ToolError::new(format!(
            "A git {it} is under way. Finish it with execute_command: git add the resolved files, \
             then GIT_EDITOR=true git {it} --continue."
        )));
    }
    let status = Status::read(repository, "all").await?;
    let chosen =
        choose(args.paths.as_deref().unwrap_or_default(), &status, repository, notes, context)
            .await?;
    let signer = Signer::find(repository).await?;

    let index = folder.join(format!("mermaid-index-{:x}", fastrand::u64(..)));
    let index =
        TempPath::try_from_path(index).map_err(|error| ToolError::new(error.to_string()))?;
    stage(&chosen, status.head.is_some(), &index, repository).await?;
    let mut command = repository.command(&["commit", "--quiet", "--file=-"]);
    command.args(signer.as_ref().map(|_| "--no-gpg-sign")).env("GIT_INDEX_FILE", &index);
    let mut sink = |bytes: &[u8]| capture.push(bytes);
    let mut outcome = repository.execute(command, args.message.as_bytes(), None, &mut sink).await;
    let is_ours = outcome.is_ok();
    if let Some(signer) = signer.as_ref().filter(|_| is_ours) {
        let signed = signer.sign_head(repository).await;
        outcome = signed.map_err(|error| ToolError::new(format!("Signing failed: {error}")));
    }

    // An interrupt must not leave the branch and the index at odds.
    repository.cancel = CancellationToken::new();
    if let Err(error) = outcome {
        let head = repository.output(&["rev-parse", "--quiet", "--verify", "HEAD"]).await.ok();
        let head = head.map(|it| String::from_utf8_lossy(it.trim_ascii()).into_owned());
        // It may have been stopped in a hook that runs after the commit.
        let mut is_same = repository.command(&["diff-index", "--cached", "--quiet", "HEAD", "--"]);
        is_same.env("GIT_INDEX_FILE", &index);
        if is_ours || head != status.head && repository.run(is_same, &[]).await.is_ok() {
            let back = status.head.as_deref().map_or(["-d", "HEAD"], |old| ["HEAD", old]);
            repository
                .output(&[&["update-ref"], &back[..], &[&head.unwrap_or_default()]].concat())
                .await?;
        }
        return Err(error);
    }
    if let Err(error) = update_index(&chosen, &status, repository).await {
        notes.push(format!("The index is out of date, so git reset these files: {error}"));
    }
    let show = [
        "-c",
        "core.quotePath=false",
        "show",
        "--format=%h %s",
        "--stat=200",
        "--stat-graph-width=10",
        "--no-color",
        "--no-show-signature",
    ];
    drop(repository.stream(repository.command(&show), &[], &mut sink).await);
    Ok(status.branch.map_or("Committed, on no branch.".into(), |it| format!("Committed to {it}.")))
}

/// The names of the files to commit. What is left out goes into `notes`.
async fn choose<'a>(
    paths: &[String],
    status: &'a Status,
    repository: &Repository<'_>,
    notes: &mut Vec<String>,
    context: &ToolContext,
) -> Result<BTreeSet<&'a [u8]>, ToolError> {
    // A file that is untracked but still in the latest commit is listed twice.
    let entries: BTreeMap<_, _> = status.entries.iter().rev().map(|it| (&it.path, it)).collect();
    let (mut chosen, mut scopes) = (BTreeSet::new(), Vec::new());
    for path in paths {
        let place = Place::of_entry(path, context)?;
        let scope = Scope::new(path, place.real.clone(), context);
        match entries.get(&place.real).filter(|it| !it.name.ends_with(b"/")) {
            Some(entry) => drop(chosen.insert(&entry.name[..])),
            None if entries.keys().any(|it| scope.holds(it)) => scopes.push(scope),
            None => {
                let place = place.existing(&repository.git.project)?;
                notes.push(format!(
                    "Left out, as unchanged, ignored or not in the repository: {place}."
                ));
            }
        }
    }

    let entries: Vec<&Entry> = entries.into_values().collect();
    let is_wanted =
        |it: &Entry| paths.is_empty() || scopes.iter().any(|scope| scope.holds(&it.path));
    let mut left_out = BTreeMap::<_, Vec<_>>::new();
    let mut others =
        entries.iter().filter(|it| is_wanted(it) && !chosen.contains(&it.name[..])).count();
    if others > 0 {
        for (entry, doubt) in authorship::judge(&entries, repository, context).await? {
            if is_wanted(entry) && !chosen.contains(&entry.name[..]) {
                others -= 1;
                match doubt {
                    Some(doubt) => {
                        left_out.entry(doubt).or_default().push(label(&entry.path, context))
                    }
                    None => drop(chosen.insert(&entry.name)),
                }
            }
        }
    }
    for (doubt, names) in &left_out {
        notes.push(format!(
            "Left out ({}): {}.",
            doubt.reason(),
            one_line(&names.join(", "), LIST_CHARS)
        ));
    }
    if others > 0 {
        notes.push(format!("Changed files that you did not touch, left out: {others}."));
    }
    if !left_out.is_empty() || others > 0 && chosen.is_empty() {
        notes.push("If the user wants such a file committed whole, name it in paths.".into());
    }
    if chosen.is_empty() {
        return Err(ToolError::new("There is no change of yours to commit."));
    }
    Ok(chosen)
}

/// A folder or a glob, which narrows the files that would be committed anyway.
struct Scope {
    folder: PathBuf,
    glob: Option<GlobMatcher>,
    working_folder: PathBuf,
}

impl Scope {
    fn new(path: &str, folder: PathBuf, context: &ToolContext) -> Self {
        let glob = Glob::new(path.trim_start_matches("./")).ok().map(|it| it.compile_matcher());
        Self { folder, glob, working_folder: context.folder.clone() }
    }

    fn holds(&self, path: &Path) -> bool {
        let relative = path.strip_prefix(&self.working_folder).ok();
        let matches = |glob: &GlobMatcher| relative.is_some_and(|it| glob.is_match(it));
        path.starts_with(&self.folder) || self.glob.as_ref().is_some_and(matches)
    }
}

/// Makes `index` hold the latest commit, but with the `chosen` files as they are on disk.
async fn stage(
    chosen: &BTreeSet<&[u8]>,
    has_head: bool,
    index: &Path,
    repository: &Repository<'_>,
) -> Result<(), ToolError> {
    if has_head {
        // Starting from the real index keeps what git knows of unchanged files.
        let mut copy = repository.command(&["read-tree", "--reset", "-i", "--index-output"]);
        copy.arg(index).arg("HEAD");
        repository.run(copy, &[]).await?;
    }
    let mut add =
        repository.command(&["update-index", "--add", "--remove", "--replace", "-z", "--stdin"]);
    add.env("GIT_INDEX_FILE", index);
    repository.run(add, &list(chosen)).await.map(drop)
}

/// Brings the real index up to the new commit, for the `chosen` files and any that a hook added.
async fn update_index(
    chosen: &BTreeSet<&[u8]>,
    before: &Status,
    repository: &Repository<'_>,
) -> Result<(), ToolError> {
    let changed =
        ["diff-tree", "-r", "-z", "--root", "--no-commit-id", "--name-only", "HEAD", "--"];
    let changed = repository.output(&changed).await?;
    let mut names: BTreeSet<_> = records(&changed).collect();
    for entry in before.entries.iter().filter(|it| it.has_staged_change()) {
        names.remove(&entry.name[..]);
    }
    names.extend(chosen);
    let reset = [
        "--literal-pathspecs",
        "reset",
        "--quiet",
        "--pathspec-from-file=-",
        "--pathspec-file-nul",
    ];
    repository.run(repository.command(&reset), &list(&names)).await.map(drop)
}

fn list(names: &BTreeSet<&[u8]>) -> Vec<u8> {
    names.iter().flat_map(|name| name.iter().chain(&[0])).copied().collect()
}
