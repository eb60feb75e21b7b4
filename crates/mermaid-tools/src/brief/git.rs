//! The state of the project's repository.

use super::Request;

pub(super) fn branch(request: &Request) -> Option<String> {
    let head = request.project.join(".git/HEAD");
    let head = head.is_file().then(|| std::fs::read_to_string(head).ok())??;
    let branch = head.strip_prefix("ref: refs/heads/").filter(|_| request.window > 8192)?;
    Some(format!("Git branch: {}", mermaid_core::text::one_line(branch, 80).replace('<', "‹")))
}
