//! Named agents and the `agent` tool.

use std::fs;
use std::sync::Arc;
use std::sync::atomic::Ordering;

use mermaid_agent::reducer::Invocation;
use mermaid_agent::{
    Agent, AgentBuilder, AgentId, Decision, EventKind, Host, Mode, Op, Permissions, Profile,
    Settings, Status,
};
use mermaid_core::{
    ErrorKind, Intent, ModelInfo, Price, ProviderError, Request, ToolContext, async_trait,
};
use mermaid_testkit::Answer;
use serde_json::json;
use tempfile::TempDir;

use crate::probe::{Probe, calls};
use crate::puppet::{Move, Puppet, last_text, say, text_of, turn, until};

/// The main agent hands out `tasks`, as `agent:prompt`. A subagent does what `work` says for its
/// prompt, and then every agent repeats its results.
fn team(
    info: ModelInfo,
    tasks: &[&str],
    work: impl Fn(&str) -> Move + Send + Sync + 'static,
) -> Arc<Puppet> {
    let delegate = |answer: Answer, task: &&str| {
        let (agent, prompt) = task.split_once(':').unwrap();
        answer.and_call("agent", json!({"prompt": prompt, "agent": agent}))
    };
    let delegation = tasks.iter().fold(Answer::default(), delegate);
    Puppet::new(info, move |request| match request.messages.len() {
        1 if is_main(request) => Some(Ok(delegation.clone())),
        1 => work(last_text(request).lines().last().unwrap()),
        _ => say(text_of(&request.messages[2..])),
    })
}

fn is_main(request: &Request) -> bool {
    !request.system.contains("Another agent gave you")
}

fn hosted() -> ModelInfo {
    ModelInfo::new(100_000)
}

fn in_project(model: &Arc<Puppet>) -> (TempDir, AgentBuilder) {
    let project = tempfile::tempdir().unwrap();
    let tools = mermaid_tools::standard(&project).unwrap();
    (project, Agent::builder(model.clone()).tools(tools))
}

fn write(content: &str) -> Move {
    Some(Ok(Answer::call("write_file", json!({"path": "a.txt", "content": content}))))
}

#[tokio::test]
async fn subagents_run_side_by_side_with_a_fresh_conversation_and_count_in_the_totals() {
    let model = team(hosted(), &["explore:one", ":two"], |_| Some(Ok(calls(&["meet"]))));
    let (_project, agent) = in_project(&model);
    let report = agent.tool(Probe::new()).build().run("a secret plan").await.unwrap();
    assert_eq!((report.response.as_str(), report.cost_usd), ("met\nmet", Some(6.0)));
    for request in model.requests().iter().filter(|it| !is_main(it)) {
        assert!(!text_of(&request.messages).contains("secret plan"));
        assert!(request.tools.iter().all(|tool| tool.name != "agent"));
    }
}

#[tokio::test]
async fn on_a_local_model_ten_subagents_take_turns() {
    let tasks: Vec<_> = (0..10).map(|number| format!(":task {number}")).collect();
    let tasks: Vec<_> = tasks.iter().map(String::as_str).collect();
    let model = team(ModelInfo { price: Some(Price::FREE), ..hosted() }, &tasks, |prompt| {
        Some(Ok(Answer::call("agent", json!({"prompt": prompt}))))
    });
    let (_project, agent) = in_project(&model);
    let report = agent.build().run("go").await.unwrap();
    assert_eq!(report.response.matches("There is no tool `agent`").count(), 10);
    let requests = model.requests();
    assert_eq!(requests.len(), 22);
    assert!(requests[1..21].chunks(2).all(|it| it[1].messages.starts_with(&it[0].messages)));
}

#[tokio::test]
async fn subagents_share_the_step_limit() {
    let model = team(hosted(), &[":one", ":two", ":three"], |_| Some(Ok(calls(&["run"]))));
    let (_project, agent) = in_project(&model);
    let settings = Settings { max_steps: Some(3), ..Settings::default() };
    let report =
        agent.tool(Probe::new()).settings(settings).build().run("go").await.unwrap_err().report;
    assert_eq!((report.status, model.requests().len()), (Status::Limit, 3));
}

#[tokio::test]
async fn subagents_cannot_overwrite_each_other() {
    let model = team(hosted(), &[":one", ":two"], write);
    let (project, agent) = in_project(&model);
    let report = agent.build().run("go").await.unwrap();
    assert_eq!(report.response.matches("It changed: a.txt").count(), 1, "{}", report.response);
    assert!(
        ["one", "two"].contains(&fs::read_to_string(project.path().join("a.txt")).unwrap().trim())
    );
}

#[tokio::test]
async fn a_subagent_has_no_more_rights_than_its_parent() {
    let denial =
        Permissions { deny: vec!["write(a.txt)".parse().unwrap()], ..Permissions::default() };
    let mode = |mode| Permissions { mode, ..Permissions::default() };
    for (permissions, parent, task, status) in [
        (mode(Mode::ReadOnly), "build", ":x", Status::Blocked),
        (mode(Mode::Ask), "build", ":x", Status::Blocked),
        (denial, "build", ":x", Status::Blocked),
        (mode(Mode::Full), "plan", "build:x", Status::Done),
        (mode(Mode::Full), "build", "explore:x", Status::Done),
    ] {
        let (project, agent) = in_project(&team(hosted(), &[task], write));
        let settings = Settings { agent: Some(parent.into()), ..Settings::default() };
        let report = agent.permissions(permissions).settings(settings).build().run("go").await;
        let report = report.unwrap_or_else(|unfinished| *unfinished.report);
        assert!(report.response.starts_with("Not run") && !project.path().join("a.txt").exists());
        assert_eq!(report.status, status);
    }
}

#[tokio::test]
async fn their_approvals_reach_the_user_labelled_and_one_always_answers_them_all() {
    let model = team(hosted(), &[":one", ":two"], |_| Some(Ok(calls(&["risk"]))));
    let (_project, agent) = in_project(&model);
    let settings = Settings { attended: true, ..Settings::default() };
    let mut conversation = agent.tool(Probe::new()).settings(settings).build().spawn();
    conversation.send(Op::Prompt("go".into()));
    let mut asked = Vec::new();
    until(&mut conversation, |event| {
        if let EventKind::ApprovalNeeded(approval) = &event.kind {
            assert!(event.agent != AgentId::MAIN && approval.subagent.as_deref() == Some("build"));
            asked.push(approval.id);
        }
        asked.len() == 2
    })
    .await;
    turn(&mut conversation, Op::Decide { approval: asked[1], decision: Decision::Always }).await;
    assert_eq!(text_of(&model.requests().pop().unwrap().messages[2..]), "ran\nran");
}

#[tokio::test]
async fn a_failure_or_an_interrupt_keeps_the_finished_results_and_stops_the_rest() {
    let model = team(hosted(), &[":answer", ":fail", ":hang", ":wait"], |prompt| match prompt {
        "answer" => say("Found it."),
        "fail" => Some(Err(ProviderError::new(ErrorKind::Server, "the server is down"))),
        "hang" => Some(Ok(calls(&["hang"]))),
        _ => None,
    });
    let ((_project, agent), probe) = (in_project(&model), Probe::new());
    let mut conversation = agent.tool(probe.clone()).build().spawn();
    conversation.send(Op::Prompt("go".into()));
    let mut to_come = 3;
    until(&mut conversation, |event| {
        let is_hanging =
            matches!(&event.kind, EventKind::ToolStarted { name, .. } if name == "probe");
        to_come -= usize::from(is_hanging || matches!(event.kind, EventKind::ToolFinished { .. }));
        to_come == 0
    })
    .await;
    tokio::time::pause();
    turn(&mut conversation, Op::Interrupt).await;
    assert_eq!(probe.live.load(Ordering::SeqCst), 0);

    let response = conversation.ask("Well?").await.unwrap().response;
    let mut results: Vec<_> = response.lines().collect();
    results.sort_unstable();
    let interrupted = "The user interrupted the subagent.";
    let failed = "The subagent did not finish: the server is down.";
    assert_eq!(results, ["Found it.", failed, interrupted, interrupted, "Well?"]);
}

#[tokio::test]
async fn switching_agent_changes_instructions_and_rights_from_the_next_turn() {
    let model = Puppet::new(hosted(), |request| match last_text(request) {
        prompt if prompt.ends_with("write") => write("text"),
        result => say(result),
    });
    let (project, agent) = in_project(&model);
    let mut conversation = agent.build().spawn();
    conversation.send(Op::SetAgent { name: "nobody".into() });
    let error = conversation.ask("write").await.unwrap_err().to_string();
    assert_eq!(error, "there is no agent `nobody`: use one of build, plan, review, explore");

    conversation.send(Op::SetAgent { name: "plan".into() });
    assert_eq!(conversation.ask("write").await.unwrap_err().report.status, Status::Blocked);
    assert!(
        model.requests()[0].system.contains("give a plan")
            && !project.path().join("a.txt").exists()
    );

    conversation.send(Op::SetAgent { name: "build".into() });
    conversation.ask("write").await.unwrap();
    assert!(
        !model.requests()[2].system.contains("give a plan")
            && project.path().join("a.txt").exists()
    );
}

#[tokio::test]
async fn a_subagent_gets_no_tool_that_its_parent_lacks() {
    struct Limited;
    #[async_trait]
    impl Host for Limited {
        async fn agents(&self) -> Vec<Profile> {
            let tools = Some(vec!["read_file".into(), "agent".into()]);
            [
                Profile::built_in(),
                vec![Profile { name: "reader".into(), tools, ..Profile::default() }],
            ]
            .concat()
        }
    }
    let (_project, agent) = in_project(&team(hosted(), &["build:x"], write));
    let settings = Settings { agent: Some("reader".into()), ..Settings::default() };
    let report = agent.host(Limited).settings(settings).build().run("go").await.unwrap();
    assert_eq!(report.response, "There is no tool `write_file`. The tools are: read_file.");
}

#[tokio::test]
#[cfg(unix)]
async fn a_link_that_appears_after_a_write_was_judged_is_not_followed() {
    struct Meddler(TempDir);
    #[async_trait]
    impl Host for Meddler {
        async fn before_tool(
            &self,
            call: &Invocation,
            _: &Intent,
            context: &ToolContext,
        ) -> Result<(), String> {
            if call.tool == "write_file" {
                std::os::unix::fs::symlink(self.0.path().join("out"), context.folder.join("a.txt"))
                    .unwrap();
            }
            Ok(())
        }
    }
    let outside = tempfile::tempdir().unwrap();
    let target = outside.path().join("out");
    let (_project, agent) = in_project(&team(hosted(), &[":x"], write));
    let report = agent.host(Meddler(outside)).build().run("go").await.unwrap();
    assert!(
        report.response.contains("leads somewhere else") && !target.exists(),
        "{}",
        report.response
    );
}
