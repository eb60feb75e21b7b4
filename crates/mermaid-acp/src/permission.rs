//! Putting an approval to the user.

use mermaid_agent::{Approval, Decision, Op, Ops};
use mermaid_core::Access;
use serde_json::{Value, json};

use crate::rpc::Peer;

/// Returns the id of the request. Its answer goes straight to the conversation.
pub(crate) async fn ask(
    peer: &Peer,
    session: &str,
    call: Value,
    approval: &Approval,
    ops: Ops,
) -> u64 {
    let option = |kind, name: &str| json!({"optionId": kind, "kind": kind, "name": name});
    let rules: Vec<_> = approval.rules.iter().map(ToString::to_string).collect();
    let allow = match approval.intent.access[..] {
        [Access::Desktop] => "Allow (in auto mode, for the rest of this session)",
        _ => "Allow",
    };
    let mut options = vec![option("allow_once", allow), option("reject_once", "No")];
    if !rules.is_empty() {
        options.insert(1, option("allow_always", &format!("Always allow {}", rules.join(", "))));
    }
    let params = json!({"sessionId": session, "toolCall": call, "options": options});

    let approval = approval.id;
    let decide = move |result: Value| {
        let outcome = &result["outcome"];
        let decision = match (outcome["outcome"].as_str(), outcome["optionId"].as_str()) {
            (Some("cancelled"), _) => return ops.send(Op::Interrupt),
            (Some("selected"), Some("allow_once")) => Decision::Once,
            (Some("selected"), Some("allow_always")) if !rules.is_empty() => Decision::Always,
            _ => Decision::No { reason: None },
        };
        ops.send(Op::Decide { approval, decision });
    };
    peer.ask("session/request_permission", params, decide).await
}
