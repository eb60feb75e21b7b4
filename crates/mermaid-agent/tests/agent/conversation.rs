//! The runtime, as an embedder or a frontend meets it.

use std::sync::Arc;
use std::sync::atomic::Ordering;

use mermaid_agent::{
    Agent, Approval, Conversation, Decision, EventKind, Host, Op, Settings, Status,
};
use mermaid_core::{
    Intent, Message, ModelId, ModelInfo, Note, Part, Provider, ProviderError, async_trait,
};
use mermaid_testkit::{Answer, ScriptedProvider};

use crate::probe::{Probe, calls};

fn agent(provider: &Arc<ScriptedProvider>) -> mermaid_agent::AgentBuilder {
    Agent::builder(provider.clone()).tool(Probe::new())
}

fn attended(provider: &Arc<ScriptedProvider>) -> Conversation {
    let conversation = agent(provider)
        .settings(Settings { attended: true, ..Settings::default() })
        .build()
        .spawn();
    conversation.send(Op::Prompt("go".into()));
    conversation
}

/// The text of each message in the latest request.
pub(crate) fn sent(provider: &ScriptedProvider) -> Vec<String> {
    let text = |message: &Arc<Message>| match &**message {
        Message::Assistant(reply) => reply.text.clone(),
        other => Part::join_text(other.parts()).into(),
    };
    provider.requests().last().unwrap().messages.iter().map(text).collect()
}

pub(crate) async fn until<T>(
    conversation: &mut Conversation,
    pick: impl Fn(EventKind) -> Option<T>,
) -> T {
    loop {
        if let Some(picked) = pick(conversation.next_event().await.unwrap().kind) {
            return picked;
        }
    }
}

async fn approval(conversation: &mut Conversation) -> Approval {
    until(conversation, |it| if let EventKind::ApprovalNeeded(it) = it { Some(it) } else { None })
        .await
}

pub(crate) async fn ending(conversation: &mut Conversation) -> (Status, Vec<String>) {
    until(conversation, |event| match event {
        EventKind::TurnEnded { status, unsent, .. } => {
            Some((status, unsent.into_iter().map(|it| it.text).collect()))
        }
        _ => None,
    })
    .await
}

#[tokio::test]
async fn calls_that_only_read_run_side_by_side() {
    let provider = ScriptedProvider::new([calls(&["meet", "meet"]), Answer::text("ok")]);
    agent(&provider).build().run("go").await.unwrap();
    assert_eq!(sent(&provider), ["go", "", "met", "met"]);
}

#[tokio::test]
async fn a_result_is_never_missing_empty_or_unbounded() {
    let provider = ScriptedProvider::new([
        calls(&["panic"]),
        calls(&["nothing"]),
        calls(&["flood"]),
        Answer::text("ok"),
    ]);
    agent(&provider).build().run("go").await.unwrap();
    let sent = sent(&provider);
    assert_eq!([&sent[2], &sent[4]], ["The tool crashed.", "(no output)"]);
    assert!(sent[6].len() <= 48 * 1024 && sent[6].contains("bytes left out"));
}

#[tokio::test(start_paused = true)]
async fn an_interrupt_ends_a_tool_that_ignores_it_and_gives_back_the_queue() {
    let provider = ScriptedProvider::new([calls(&["hang"])]);
    let mut conversation = attended(&provider);
    until(&mut conversation, |it| matches!(it, EventKind::ToolStarted { .. }).then_some(())).await;
    conversation.send(Op::Prompt("and this".into()));
    conversation.send(Op::Interrupt);
    assert_eq!(ending(&mut conversation).await, (Status::Interrupted, vec!["and this".into()]));
}

#[tokio::test]
async fn dropping_a_conversation_stops_its_work() {
    let (provider, probe) = (ScriptedProvider::new([calls(&["hang"])]), Probe::new());
    let conversation = Agent::builder(provider).tool(probe.clone()).build().spawn();
    conversation.send(Op::Prompt("go".into()));
    let live = async |count| {
        while probe.live.load(Ordering::SeqCst) != count {
            tokio::task::yield_now().await;
        }
    };
    live(1).await;
    drop(conversation);
    tokio::time::timeout(std::time::Duration::from_secs(30), live(0)).await.unwrap();
}

#[tokio::test]
async fn queued_prompts_reach_the_model_at_the_next_step_unless_taken_back() {
    let provider = ScriptedProvider::new([calls(&["risk"]), Answer::text("ok")]);
    let mut conversation = attended(&provider);
    let approval = approval(&mut conversation).await.id;
    for op in
        [Op::Prompt("one".into()), Op::Prompt("oops".into()), Op::Unqueue, Op::Prompt("two".into())]
    {
        conversation.send(op);
    }
    conversation.send(Op::Decide { approval, decision: Decision::Once });
    assert_eq!(ending(&mut conversation).await, (Status::Done, vec![]));
    assert_eq!(sent(&provider), ["go", "", "ran", "one\n\ntwo"]);
}

#[tokio::test]
async fn a_no_carries_its_reason_and_an_always_is_not_asked_again() {
    let provider = ScriptedProvider::new([calls(&["risk", "risk", "risk"]), Answer::text("ok")]);
    let mut conversation = attended(&provider);
    for decision in [Decision::No { reason: Some("not yet".into()) }, Decision::Always] {
        let approval = approval(&mut conversation).await.id;
        conversation.send(Op::Decide { approval, decision });
    }
    assert_eq!(ending(&mut conversation).await.0, Status::Done);
    assert_eq!(
        sent(&provider)[2..],
        ["Not run: the user declined. They said: not yet", "ran", "ran"]
    );
}

#[tokio::test]
async fn a_running_call_can_ask_for_a_host() {
    let provider = ScriptedProvider::new([calls(&["dial"]), Answer::text("ok")]);
    let mut conversation = attended(&provider);
    let approval = approval(&mut conversation).await;
    assert_eq!(approval.intent.subject, "example.com");
    conversation.send(Op::Decide { approval: approval.id, decision: Decision::Once });
    ending(&mut conversation).await;
    assert_eq!(sent(&provider)[2], "true");
}

#[tokio::test]
async fn with_nobody_there_an_approval_is_refused_at_once() {
    let provider = ScriptedProvider::new([calls(&["risk", "dial"]), Answer::text("could not")]);
    let report = agent(&provider).build().run("go").await.unwrap_err().report;
    assert_eq!((report.status, report.tool_calls[0].ok), (Status::Blocked, false));
    assert_eq!(sent(&provider)[3], "false");
}

struct Office {
    other: Arc<ScriptedProvider>,
}

#[async_trait]
impl Host for Office {
    async fn provider(&self, _: &ModelId) -> Result<Arc<dyn Provider>, ProviderError> {
        Ok(self.other.clone())
    }

    async fn briefing(&self, _: mermaid_agent::Occasion<'_>) -> mermaid_agent::Briefing {
        let notes = vec![Note::new("weather", "It rains.")];
        mermaid_agent::Briefing { notes, ..Default::default() }
    }

    async fn before_tool(
        &self,
        _: &mermaid_agent::reducer::Invocation,
        _: &Intent,
        _: &mermaid_core::ToolContext,
    ) -> Result<(), String> {
        Err("Not on a Friday.".into())
    }
}

#[tokio::test]
async fn the_host_supplies_models_and_notes_and_can_refuse_a_call() {
    let first = ScriptedProvider::new([calls(&["run"]), Answer::text("one")]);
    let other = ScriptedProvider::serving(
        ModelId::new("other", "m"),
        ModelInfo::new(9000),
        [Answer::text("two")],
    );
    let mut conversation = agent(&first).host(Office { other: other.clone() }).build().spawn();
    conversation.ask("go").await.unwrap();
    conversation.send(Op::SetModel { model: other.model().clone() });
    assert_eq!(conversation.ask("again").await.unwrap().response, "two");
    assert_eq!(
        sent(&other),
        ["<note>It rains.</note>\n\ngo", "", "Not on a Friday.", "one", "again"]
    );
}

#[tokio::test]
async fn a_listener_that_does_not_read_stalls_only_its_own_conversation() {
    let many = (0..400).fold(Answer::default(), |answer, n| {
        answer.and_call("probe", serde_json::json!({"act": n}))
    });
    let provider = ScriptedProvider::new([many, Answer::text("free")]);
    let agent = agent(&provider).build();
    let mut stalled = agent.spawn();
    stalled.send(Op::Prompt("go".into()));
    until(&mut stalled, |it| matches!(it, EventKind::Replied { .. }).then_some(())).await;

    assert_eq!(agent.run("go").await.unwrap().response, "free");
    stalled.send(Op::Interrupt);
    assert_eq!(ending(&mut stalled).await.0, Status::Interrupted);
}
