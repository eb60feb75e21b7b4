//! Signing a commit that was made in the sandbox, which hides the keys.

use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};

use mermaid_core::ToolError;

use super::repository::Repository;
use super::{is_outside, os_string};

/// The user's own signing program, which may run outside the sandbox.
pub(super) struct Signer {
    format: String,
    program: PathBuf,
    key_command: OsString,
}

struct Setting<'a> {
    key: &'a [u8],
    value: &'a [u8],
    /// Whether it comes from a file that no sandboxed command can change.
    is_users: bool,
}

impl Signer {
    /// Nothing if git can be left to itself: it signs nothing, is not held in, or is to sign with a
    /// program that the project names or holds, which must stay in the sandbox.
    pub(super) async fn find(repository: &Repository<'_>) -> Result<Option<Self>, ToolError> {
        let wanted = ["config", "--type=bool", "--default=false", "--get", "commit.gpgsign"];
        if repository.cell.is_none() || repository.output(&wanted).await?.trim_ascii() != b"true" {
            return Ok(None);
        }
        let list =
            repository.output(&["config", "-z", "--list", "--show-scope", "--show-origin"]).await?;
        let settings = settings(&list, &repository.git.project);
        let last = |keys: &[&str]| {
            settings.iter().rfind(|it| keys.iter().any(|key| key.as_bytes() == it.key))
        };
        let (format, keys, usual): (_, &[_], _) = match last(&["gpg.format"]).map(|it| it.value) {
            Some(b"ssh") => ("ssh", &["gpg.ssh.program"], "ssh-keygen"),
            Some(b"x509") => ("x509", &["gpg.x509.program"], "gpgsm"),
            _ => ("openpgp", &["gpg.program", "gpg.openpgp.program"], "gpg"),
        };
        let (program, key_command) = (last(keys), last(&["gpg.ssh.defaultkeycommand"]));
        if program.iter().chain(&key_command).any(|it| !it.is_users) {
            return Ok(None);
        }
        let key_command = key_command.map(|it| os_string(it.value)).unwrap_or_default();
        let program = program.map_or(usual.into(), |it| os_string(it.value));
        Ok(repository.git.installed(&program).map(|program| Self {
            format: format.into(),
            program,
            key_command,
        }))
    }

    /// Replaces the latest commit with a signed one of the same content.
    pub(super) async fn sign_head(&self, repository: &Repository<'_>) -> Result<(), ToolError> {
        let ids = repository.output(&["rev-parse", "HEAD", "HEAD^{tree}", "HEAD^@"]).await?;
        let ids = String::from_utf8_lossy(&ids);
        let [unsigned, tree, ref parents @ ..] = ids.lines().collect::<Vec<_>>()[..] else {
            return Err(ToolError::new("git lost the commit."));
        };
        let object = repository.output(&["cat-file", "commit", unsigned]).await?;
        let headers =
            object.windows(2).position(|it| it == b"\n\n").map_or(object.len(), |it| it + 2);

        // Every program is spelt out, in case the repository's config has changed since it was read.
        let outside = Repository::unconfined(repository.git, &repository.cancel);
        let mut command = outside.command(&["-c", &format!("gpg.format={}", self.format)]);
        let setting =
            |key: &str, value: &OsStr| OsString::from_iter([key.as_ref(), "=".as_ref(), value]);
        command
            .arg("-c")
            .arg(setting(&format!("gpg.{}.program", self.format), self.program.as_ref()));
        command.arg("-c").arg(setting("gpg.ssh.defaultKeyCommand", &self.key_command));
        command.args(["commit-tree", "-S", tree]).args(parents.iter().flat_map(|it| ["-p", it]));
        let signed = outside.run(command, &object[headers..]).await?;
        let signed = String::from_utf8_lossy(signed.trim_ascii());
        repository
            .output(&["update-ref", "-m", "commit: sign", "HEAD", &signed, unsigned])
            .await
            .map(drop)
    }
}

fn settings<'a>(list: &'a [u8], project: &Path) -> Vec<Setting<'a>> {
    let fields: Vec<_> = list.split(|byte| *byte == 0).collect();
    let setting = |[scope, origin, entry]: &[&'a [u8]; 3]| {
        let mut parts = entry.splitn(2, |byte| *byte == b'\n');
        let file = origin.strip_prefix(b"file:").map(os_string);
        let is_users = !matches!(*scope, b"local" | b"worktree")
            && file.is_none_or(|it| is_outside(it.as_ref(), project));
        Setting {
            key: parts.next().unwrap_or_default(),
            value: parts.next().unwrap_or_default(),
            is_users,
        }
    };
    fields.as_chunks().0.iter().map(setting).collect()
}
