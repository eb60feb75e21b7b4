//! The state of the project's repository, whose configuration may be a stranger's.

use std::env;
use std::path::Path;
use std::process::Stdio;
use std::time::Duration;

use mermaid_core::Note;
use tokio::io::AsyncReadExt;
use tokio::process::Command;

use super::{Request, View, fitting, in_background, inert, read_small, series};
use crate::commands::{find_git, inert_git};

const DEADLINE: Duration = Duration::from_secs(10);
/// What git needs to find the user's own settings.
const KEPT_VARIABLES: [&str; 6] = [
    "HOME",
    "XDG_CONFIG_HOME",
    "GIT_CONFIG_GLOBAL",
    "GIT_CONFIG_SYSTEM",
    "USERPROFILE",
    "SYSTEMROOT",
];
const MAX_OUTPUT_BYTES: usize = 256 * 1024;

/// The branch that is checked out, read without starting `git`.
pub(super) fn branch(project: &Path) -> Option<String> {
    // In a linked work tree or a submodule, `.git` is a file that names the real folder.
    let link = read_small(&project.join(".git"));
    let folder = link.as_deref().map_or(Some(".git"), |it| it.trim().strip_prefix("gitdir: "))?;
    let head = read_small(&project.join(folder).join("HEAD"))?;
    // A repository that keeps its references in tables has only a placeholder here.
    let branch = head.trim().strip_prefix("ref: refs/heads/").filter(|it| *it != ".invalid")?;
    Some(inert(branch, 80))
}

/// The branch, and what is not committed.
pub(super) async fn status(request: Request) -> Option<Note> {
    let output = porcelain(&request.project).await?;
    in_background(move |_| describe_status(&View::new(request)?, &output)).await
}

async fn porcelain(project: &Path) -> Option<String> {
    let (mut list, mut status) = (git(project)?, git(project)?);
    list.args(inert_git::LIST_KEYS);
    let keys = output(list).await.filter(|keys| keys.len() < MAX_OUTPUT_BYTES)?;
    // `git status` runs filters to compare contents.
    status.args(inert_git::filters_off(&keys)?.iter().flat_map(|it| ["-c", it]));
    // Looking into a submodule would start another `git`, under that module's configuration.
    status.args(["status", "--porcelain", "-z", "--branch", "--ignore-submodules=all"]);
    status.args(["--no-renames", "--no-ahead-behind", "--untracked-files=normal"]);
    output(status).await
}

/// The subjects of the latest commits.
pub(super) async fn commits(request: Request) -> Option<Note> {
    let mut log = git(&request.project)?;
    log.args(["log", "-5", "--no-show-signature", "--format=%s"]);
    let output = output(log).await?;
    let subjects = output.lines().map(|subject| format!("- {}", inert(subject, 80)));
    let subjects = fitting(subjects, request.room() / 8).join("\n");
    (!subjects.is_empty()).then(|| Note::new("git commits", format!("Latest commits:\n{subjects}")))
}

fn describe_status(view: &View, output: &str) -> Option<Note> {
    // The last piece is empty, or else was cut short.
    let mut records = output.rsplit_once('\0')?.0.split('\0');
    let branch = records.next()?.strip_prefix("## ")?.split("...").next()?;
    let mut groups = ["conflicts", "changed", "deleted", "untracked"].map(|it| (it, Vec::new()));
    for (code, name) in records.filter_map(|record| record.split_at_checked(3)) {
        let group = match code {
            "AA " | "DD " => 0,
            _ if code.contains('U') => 0,
            _ if code.contains('D') => 2,
            "?? " => 3,
            _ => 1,
        };
        let path = view.request.project.join(name);
        if !view.hides(&path) {
            let slash = if name.ends_with('/') { "/" } else { "" };
            groups[group].1.push(view.shown(&path) + slash);
        }
    }
    let room = if view.request.max_files == Some(0) { 0 } else { view.request.room() / 12 };
    let groups = groups.into_iter().filter(|(_, paths)| !paths.is_empty());
    let lines: String =
        groups.map(|(title, paths)| format!("\n{title}: {}", series(paths, room))).collect();
    let state = match output.len() {
        MAX_OUTPUT_BYTES.. => "too much is uncommitted to count",
        _ if lines.is_empty() => "nothing is uncommitted",
        _ => "uncommitted as this turn began",
    };
    Some(Note::new("git status", format!("Git ({}): {state}{lines}", inert(branch, 80))))
}

/// A `git` that takes no lock, fetches nothing, and starts neither a monitor nor a hook.
fn git(project: &Path) -> Option<Command> {
    let (program, search_path) = find_git(project)?;
    let mut git = Command::new(program);
    let own_settings =
        env::vars_os().filter(|(name, _)| KEPT_VARIABLES.iter().any(|it| name == *it));
    git.env_clear().envs(own_settings).env("PATH", search_path);
    git.arg("-C").arg(project).args(["--work-tree=.", "--no-optional-locks", "--no-pager"]);
    git.args(inert_git::SETTINGS.into_iter().flat_map(|it| ["-c", it]));
    git.envs(inert_git::VARIABLES).env("LC_ALL", "C");
    git.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::null()).kill_on_drop(true);
    Some(git)
}

/// What `command` prints, up to the limit. Unset if it fails or is too slow.
async fn output(mut command: Command) -> Option<String> {
    let mut child = in_background(move |_| command.spawn().ok()).await?;
    let read = async {
        let (mut stdout, mut bytes) = (child.stdout.take()?.take(MAX_OUTPUT_BYTES as u64), vec![]);
        let is_cut = stdout.read_to_end(&mut bytes).await.ok()? == MAX_OUTPUT_BYTES;
        (is_cut || child.wait().await.ok()?.success()).then_some(bytes)
    };
    let bytes = tokio::time::timeout(DEADLINE, read).await.ok()??;
    Some(String::from_utf8_lossy(&bytes).into())
}
