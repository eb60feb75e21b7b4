//! An agent inside somebody else's program.

use mermaid_agent::{Agent, Mode, Status};
use mermaid_core::{ErrorKind, ModelId};
use mermaid_testkit::{Answer, ScriptedProvider};
use serde_json::json;

use crate::conversation::sent;
use crate::probe::{Probe, calls};

#[tokio::test]
async fn a_task_that_is_only_awaited_declines_approvals_and_does_not_hang() {
    let provider = ScriptedProvider::new([calls(&["risk"]), Answer::text("No, then.")]);
    let agent = Agent::builder(provider.clone()).tool(Probe::new()).attended().build();
    assert_eq!(agent.run("go").await.unwrap_err().report.status, Status::Blocked);
    assert_eq!(sent(&provider)[2], "Not run: the user declined.");
}

#[tokio::test]
async fn the_kind_of_a_models_failure_can_be_matched() {
    let mut conversation = Agent::builder(ScriptedProvider::new([])).build().spawn();
    conversation.send(mermaid_agent::Op::SetModel { model: ModelId::new("other", "m") });
    let unfinished = conversation.ask("go").await.unwrap_err();
    assert_eq!(unfinished.report.error_kind, Some(ErrorKind::Config));
    assert_eq!(
        format!("{unfinished:?}"),
        "Failed: cannot switch to other/m: this agent has only one model"
    );
}

#[cfg(unix)]
#[tokio::test]
async fn a_job_is_its_conversations_alone_and_ends_with_it() {
    let folder = tempfile::tempdir().unwrap();
    let options = mermaid_tools::Options::new(&folder);
    let jobs = options.jobs.clone();
    let start = json!({"command": "echo private; sleep 600", "background": true});
    let provider = ScriptedProvider::new([
        Answer::call("execute_command", start),
        Answer::text("Started."),
        Answer::call("job", json!({"id": 1, "stop": true})),
        Answer::text("Not mine."),
    ]);
    let agent = Agent::builder(provider.clone()).tools(mermaid_tools::toolbox(options).unwrap());
    let agent = agent.mode(Mode::Full).build();

    let mut owner = agent.spawn();
    owner.ask("start it").await.unwrap();
    agent.run("stop job 1").await.unwrap();
    assert!(sent(&provider)[2].starts_with("There is no job 1."), "{:?}", sent(&provider));
    assert_eq!(jobs.list()[0].ended, None);

    drop(owner);
    while jobs.list()[0].ended.is_none() {
        tokio::time::sleep(std::time::Duration::from_millis(5)).await;
    }
    assert_eq!(jobs.list()[0].ended.as_deref(), Some("stopped"));
}
