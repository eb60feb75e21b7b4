//! Applying the policy's verdicts, and asking the user where it says to.

use mermaid_core::{Access, Intent, Sandboxing};

use super::batch::{Batch, Pass, Stage};
use super::state::{Next, Phase};
use super::{Cmd, Invocation, Step};
use crate::policy::{Concern, NETWORK, Verdict};
use crate::{Approval, ApprovalId, Decision, EventKind, Mode, Rule};

const ACCEPT_IT: &str = "Do not try to get around this; do what you can without it.";

/// An approval that is waiting for its answer.
#[derive(Debug, Clone, PartialEq)]
pub(super) struct Question {
    id: ApprovalId,
    rules: Vec<Rule>,
    asker: Asker,
}

#[derive(Debug, Clone, Copy, PartialEq)]
enum Asker {
    /// The call at this place in the batch, which has not started.
    Call(usize),
    /// A running call, with this request for more access.
    Permit(u64),
}

impl Step<'_> {
    pub(super) fn judge(
        &mut self,
        batch: &mut Batch,
        index: usize,
        invocation: Invocation,
        intent: Intent,
    ) {
        self.mention_missing_sandbox(&intent);
        let policy = &self.lasting.policy;
        let verdict = policy.judge(&invocation.tool, &intent);
        let pass = Pass { confinement: policy.confinement(&intent.access), invocation, intent };
        let slot = &mut batch.slots[index];
        let refusal = match verdict {
            Verdict::Allow => return slot.stage = Stage::Cleared(pass),
            Verdict::Deny(reason) => {
                self.turn.blocked = Some(format!("{} was refused: {reason}", pass.invocation.tool));
                format!("Not run: {reason}. {ACCEPT_IT}")
            }
            Verdict::Ask(concern) => {
                let advice = if concern.is_unclear {
                    "Write it more plainly, with each program named."
                } else {
                    ACCEPT_IT
                };
                let refusal = format!(
                    "Not run: {}, and nobody is here to approve that. {advice}",
                    concern.reason
                );
                let approval = self.approval(
                    &slot.call.id,
                    &pass.invocation.tool,
                    pass.intent.clone(),
                    concern,
                );
                if self.lasting.settings.attended {
                    slot.stage = Stage::Asking(pass);
                    return self.ask(batch, approval, Asker::Call(index));
                }
                self.refuse(approval);
                refusal
            }
        };
        self.reject(batch, index, refusal);
    }

    fn mention_missing_sandbox(&mut self, intent: &Intent) {
        for access in &intent.access {
            if let Access::Command { sandbox: Sandboxing::Unavailable(reason), .. } = access
                && self.lasting.policy.permissions.mode != Mode::Full
                && !std::mem::replace(&mut self.lasting.said_no_sandbox, true)
            {
                self.notice(format!(
                    "commands need approval, because no sandbox works here: {reason}"
                ));
            }
        }
    }

    pub(super) fn on_permit(
        &mut self,
        request: u64,
        call_id: String,
        access: Access,
        mut phase: Option<Phase>,
    ) -> Next {
        let subject =
            if let Access::Host { name, .. } = &access { name.clone() } else { String::new() };
        let intent = Intent::new(subject, access);
        // Only a call that is still running can wait for the user.
        let running = match &mut phase {
            Some(Phase::Calling(batch)) => batch.running(&call_id).map(|tool| (tool, batch)),
            _ => None,
        };
        // The rule that let the call start says nothing about what it wants now.
        let granted = match (self.lasting.policy.judge(NETWORK, &intent), running) {
            (Verdict::Allow, _) => true,
            (Verdict::Ask(concern), Some((tool, batch))) => {
                let approval = self.approval(&call_id, &tool, intent, concern);
                if self.lasting.settings.attended {
                    self.ask(batch, approval, Asker::Permit(request));
                    return phase.into();
                }
                self.refuse(approval);
                false
            }
            (Verdict::Deny(reason), Some(_)) => {
                self.turn.blocked = Some(format!("{} was refused: {reason}", intent.subject));
                false
            }
            (Verdict::Ask(_) | Verdict::Deny(_), None) => false,
        };
        self.cmds.push(Cmd::Permit { request, granted });
        phase.into()
    }

    pub(super) fn on_decision(
        &mut self,
        mut batch: Batch,
        id: ApprovalId,
        decision: Decision,
    ) -> Next {
        let Some(place) = batch.questions.iter().position(|question| question.id == id) else {
            return Phase::Calling(batch).into();
        };
        let Question { rules, asker, .. } = batch.questions.remove(place);
        self.emit(EventKind::ApprovalClosed { approval: id });
        if decision == Decision::Always {
            self.lasting.policy.permissions.allow.extend(rules.iter().cloned());
            self.cmds.push(Cmd::Remember(rules));
        }
        match (asker, decision) {
            (Asker::Permit(request), decision) => {
                self.cmds.push(Cmd::Permit {
                    request,
                    granted: !matches!(decision, Decision::No { .. }),
                });
            }
            (Asker::Call(index), Decision::No { reason }) => {
                self.turn.blocked = Some(format!("you declined {}", batch.slots[index].call.name));
                let reason = reason.map_or(String::new(), |reason| format!(" They said: {reason}"));
                self.reject(&mut batch, index, format!("Not run: the user declined.{reason}"));
            }
            (Asker::Call(index), Decision::Once | Decision::Always) => {
                let stage = &mut batch.slots[index].stage;
                if let Stage::Asking(pass) = stage {
                    *stage = Stage::Cleared(pass.clone());
                }
            }
        }
        self.advance(batch)
    }

    pub(super) fn withdraw_questions(&mut self, batch: &mut Batch) {
        for Question { id, asker, .. } in batch.questions.drain(..) {
            self.emit(EventKind::ApprovalClosed { approval: id });
            if let Asker::Permit(request) = asker {
                self.cmds.push(Cmd::Permit { request, granted: false });
            }
        }
    }

    fn approval(
        &mut self,
        call_id: &str,
        tool: &str,
        intent: Intent,
        Concern { reason, rules, .. }: Concern,
    ) -> Approval {
        self.lasting.approvals_asked += 1;
        let id = ApprovalId(self.lasting.approvals_asked);
        Approval {
            id,
            subagent: None,
            call_id: call_id.into(),
            tool: tool.into(),
            intent,
            reason,
            rules,
        }
    }

    fn ask(&mut self, batch: &mut Batch, approval: Approval, asker: Asker) {
        batch.questions.push(Question { id: approval.id, rules: approval.rules.clone(), asker });
        self.emit(EventKind::ApprovalNeeded(approval));
    }

    fn refuse(&mut self, approval: Approval) {
        self.turn.blocked = Some(format!("{} needed approval: {}", approval.tool, approval.reason));
        self.emit(EventKind::ApprovalRefused(approval));
    }
}
