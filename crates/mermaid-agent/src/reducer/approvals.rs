//! Applying the policy's verdicts, and asking the user where it says to.

use mermaid_core::{Access, Intent, Sandboxing};

use super::batch::{Batch, Pass, Stage};
use super::state::{Next, Phase};
use super::{Cmd, Invocation, Post, Step, Word};
use crate::policy::{Concern, NETWORK, SHELL, Verdict};
use crate::{Approval, ApprovalId, Decision, EventKind, Mode, Rule};

const ACCEPT_IT: &str = "Do not try to get around this; do what you can without it.";

/// An approval that is waiting for its answer.
#[derive(Debug, Clone, PartialEq)]
pub(super) struct Question {
    id: ApprovalId,
    rules: Vec<Rule>,
    is_desktop: bool,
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
        let is_withheld = |tool: &&String| !self.lasting.profiles().all(|it| it.gets(tool));
        if let Some(tool) = intent.on_behalf_of.as_ref().filter(is_withheld) {
            return self.reject(batch, index, format!("Not run: this agent does not get {tool}."));
        }
        self.mention_missing_sandbox(&intent);
        let (policy, limits) = (&self.shared.policy, self.lasting.limits());
        let pass =
            Pass { confinement: policy.confinement(&limits, &intent.access), invocation, intent };
        let verdict = policy.judge_within(&limits, pass.tool(), &pass.intent);
        let slot = &mut batch.slots[index];
        let refusal = match verdict {
            Verdict::Allow => return slot.stage = Stage::Cleared(pass),
            Verdict::Deny(reason) => {
                // A subagent that runs into its own limits holds nothing up.
                if self.is_main() || policy.judge(pass.tool(), &pass.intent) != Verdict::Allow {
                    self.shared.tally.blocked =
                        Some(format!("{} was refused: {reason}", pass.tool()));
                }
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
                let approval =
                    self.approval(&slot.call.id, pass.tool(), pass.intent.clone(), concern);
                if self.shared.settings.attended {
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
                && self.mode() != Mode::Full
            {
                self.notice_once(format!(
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
        let subject = match &access {
            Access::Host { name: host, .. } | Access::Fetch { host, .. } => host.clone(),
            Access::Command { line, .. } => line.clone(),
            _ => String::new(),
        };
        // The rule that let a call start says nothing about the commands and hosts that it wants now.
        let kind = match access {
            Access::Host { .. } => Some(NETWORK),
            Access::Command { .. } => Some(SHELL),
            _ => None,
        };
        let intent = Intent::new(subject, access);
        // Only a call that is still running can wait for the user.
        let running = match &mut phase {
            Some(Phase::Calling(batch)) => batch.running(&call_id).map(|tool| (tool, batch)),
            _ => None,
        };
        let name = kind.or(running.as_ref().map(|(tool, _)| tool.as_str())).unwrap_or(NETWORK);
        let verdict = self.shared.policy.judge_within(&self.lasting.limits(), name, &intent);
        let granted = match (verdict, running) {
            (Verdict::Allow, _) => true,
            (Verdict::Ask(concern), Some((tool, batch))) => {
                let approval = self.approval(&call_id, &tool, intent, concern);
                if self.shared.settings.attended {
                    self.ask(batch, approval, Asker::Permit(request));
                    return phase.into();
                }
                self.refuse(approval);
                false
            }
            (Verdict::Deny(reason), Some(_)) => {
                self.shared.tally.blocked =
                    Some(format!("{} was refused: {reason}", intent.subject));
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
        let question = batch.questions.remove(place);
        let permissions = &mut self.shared.policy.permissions;
        // To ask before every click would be to nag.
        let is_for_good = question.is_desktop && permissions.mode == Mode::Auto;
        if decision == Decision::Always || (decision == Decision::Once && is_for_good) {
            permissions.allow.extend(question.rules.iter().cloned());
            self.posts.push_back(Post::ToAll(Word::Wake));
        }
        if decision == Decision::Always {
            self.cmds.push(Cmd::Remember(question.rules.clone()));
        }
        self.settle(&mut batch, question, decision);
        self.advance(batch)
    }

    /// Grants what waits only for rules that the user has since added, as subagents often do.
    pub(super) fn clear_needless_questions(&mut self, mut batch: Batch) -> Next {
        let allow = &self.shared.policy.permissions.allow;
        let is_needless = |it: &mut Question| {
            !it.rules.is_empty() && it.rules.iter().all(|rule| allow.contains(rule))
        };
        for question in batch.questions.extract_if(.., is_needless).collect::<Vec<_>>() {
            self.settle(&mut batch, question, Decision::Once);
        }
        self.advance(batch)
    }

    fn settle(
        &mut self,
        batch: &mut Batch,
        Question { id, asker, .. }: Question,
        decision: Decision,
    ) {
        self.emit(EventKind::ApprovalClosed { approval: id });
        match (asker, decision) {
            (Asker::Permit(request), decision) => {
                self.cmds.push(Cmd::Permit {
                    request,
                    granted: !matches!(decision, Decision::No { .. }),
                });
            }
            (Asker::Call(index), Decision::No { reason }) => {
                self.shared.tally.blocked =
                    Some(format!("you declined {}", batch.slots[index].call.name));
                let reason = reason.map_or(String::new(), |reason| format!(" They said: {reason}"));
                self.reject(batch, index, format!("Not run: the user declined.{reason}"));
            }
            (Asker::Call(index), Decision::Once | Decision::Always) => {
                let stage = &mut batch.slots[index].stage;
                if let Stage::Asking(pass) = stage {
                    *stage = Stage::Cleared(pass.clone());
                }
            }
        }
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
        self.shared.approvals_asked += 1;
        let id = ApprovalId(self.shared.approvals_asked);
        let subagent = (!self.is_main()).then(|| self.lasting.profile.name.clone());
        Approval { id, subagent, call_id: call_id.into(), tool: tool.into(), intent, reason, rules }
    }

    fn ask(&mut self, batch: &mut Batch, approval: Approval, asker: Asker) {
        let (id, rules) = (approval.id, approval.rules.clone());
        let is_desktop = approval.intent.access == [Access::Desktop];
        batch.questions.push(Question { id, rules, is_desktop, asker });
        self.emit(EventKind::ApprovalNeeded(approval));
    }

    fn refuse(&mut self, approval: Approval) {
        self.shared.tally.blocked =
            Some(format!("{} needed approval: {}", approval.tool, approval.reason));
        self.emit(EventKind::ApprovalRefused(approval));
    }
}
