//! What the guide says of an embedded agent, its limits included.

use std::path::Path;
use std::sync::Arc;

use mermaid_agent::{Agent, EventKind, Op, Report, Status};
use mermaid_core::Provider;
use mermaid_providers::{Compat, Endpoint};
use mermaid_testkit::{Answer, Home, HttpResponse, ModelServer, Run, Step, wait_until};
use serde_json::json;

use crate::rig::{example, with_model};

fn provider(server: &ModelServer) -> Arc<dyn Provider> {
    Endpoint::new("mock", &(server.url() + "/v1"), Compat::OpenAi).connect("m").unwrap()
}

fn agent(provider: &Arc<dyn Provider>, folder: impl AsRef<Path>) -> Agent {
    Agent::builder(provider.clone()).tools(mermaid_tools::standard(folder).unwrap()).build()
}

fn sh(command: &str) -> Answer {
    Answer::call("execute_command", json!({"command": command}))
}

/// Waits for the shell that writes its id to `file`, and returns a test of whether it still runs.
fn shell(home: &Home, file: &str) -> impl Fn() -> bool {
    let id = || std::fs::read_to_string(home.project().join(file)).ok()?.trim().parse().ok();
    wait_until("the command starts", || id().is_some());
    let id: libc::pid_t = id().unwrap();
    // SAFETY: `kill` takes no pointers, and signal 0 is not sent.
    move || unsafe { libc::kill(id, 0) } == 0
}

#[tokio::test(flavor = "multi_thread")]
async fn agents_share_a_provider_across_threads() {
    let echo = || Step::with(|body| Answer::text(body["messages"][1]["content"].as_str().unwrap()));
    let (server, home) = (ModelServer::start([echo(), echo()]), Home::new(""));
    let provider = provider(&server);
    let [one, two] = ["one", "two"].map(|prompt| {
        let agent = agent(&provider, home.project());
        tokio::spawn(async move { agent.run(prompt).await.unwrap().response })
    });
    assert_eq!([one.await.unwrap(), two.await.unwrap()], ["one", "two"]);
}

#[test]
fn neither_file_tools_nor_commands_read_beyond_the_folder() {
    let server = ModelServer::start([
        Answer::call("read_file", json!({"path": "../notes"}))
            .and_call("read_file", json!({"path": "link"}))
            .and_call("search", json!({"pattern": "next", "path": ".."})),
        sh("cat ../.ssh/key"),
        sh("cat ../notes; echo $SHOP_NAME$OPENAI_API_KEY"),
        Answer::text("Done."),
    ]);
    let home = example("agent");
    home.sh(
        "echo next door > ../notes; ln -s ../notes link; mkdir ../.ssh; echo hush > ../.ssh/key",
    );
    Run::of(with_model(&home, &server).arg("go").env("SHOP_NAME", "chandler")).succeeded();

    let results = server.tool_results();
    let refusal = "is outside the project, and nobody is here to approve that";
    assert!(results[..3].iter().all(|it| it.contains(refusal)), "{results:?}");
    assert!(!results[3].contains("hush"), "{results:?}");
    assert_eq!(results[4], "cat: ../notes: Permission denied\nchandler");
}

#[tokio::test(flavor = "multi_thread")]
async fn commands_and_jobs_end_with_their_conversation() {
    let job =
        json!({"command": "echo $$ > job; echo http://localhost:1; sleep 600", "background": true});
    let server = ModelServer::start([
        Answer::call("execute_command", job),
        sh("echo $$ > command; sleep 600"),
    ]);
    let home = Home::new("");
    let agent = agent(&provider(&server), home.project());
    let conversation = agent.spawn();
    conversation.send(Op::Prompt("go".into()));
    let (job_runs, command_runs) = (shell(&home, "job"), shell(&home, "command"));
    assert!(command_runs() && job_runs());

    drop(conversation);
    wait_until("the command ends", || !command_runs());
    wait_until("the job ends", || !job_runs());
}

#[tokio::test(flavor = "multi_thread")]
async fn dropping_a_run_hangs_up_on_the_model() {
    let server = ModelServer::start([Step::hang()]);
    let agent = Agent::builder(provider(&server)).build();
    let run = tokio::spawn(async move { agent.run("go").await });
    wait_until("the model is asked", || server.chats().len() == 1);
    run.abort();
    wait_until("the request is dropped", || server.hangups() == 1);
}

#[tokio::test]
async fn a_slow_listener_stalls_only_its_own_conversation_and_misses_nothing() {
    let piece = "data: {\"choices\":[{\"delta\":{\"content\":\"word \"}}]}\n\n";
    let end = "data: {\"choices\":[{\"delta\":{},\"finish_reason\":\"stop\"}]}\n\ndata: [DONE]\n\n";
    let long = HttpResponse::chunked(200, "text/event-stream", [piece.repeat(2000), end.into()]);
    let server = ModelServer::start([Step::from(long), Answer::text("Free.").into()]);
    let agent = Agent::builder(provider(&server)).build();

    let mut slow = agent.spawn();
    slow.send(Op::Prompt("go".into()));
    while !matches!(slow.next_event().await.unwrap().kind, EventKind::Text { .. }) {}
    assert_eq!(agent.run("go").await.unwrap().response, "Free.");

    let mut report = Report::default();
    while !report.observe(&slow.next_event().await.unwrap()) {}
    assert_eq!((report.status, report.response), (Status::Done, "word ".repeat(2000)));
}

#[tokio::test]
async fn a_stored_conversation_is_resumed_and_its_changes_undone() {
    let server =
        ModelServer::start([sh("touch made"), Answer::text("Made."), Answer::text("Yes.")]);
    let home = Home::new("");
    let store = mermaid_session::Store::new(home.data_folder());
    let tools = mermaid_tools::standard(home.project()).unwrap();
    let agent = Agent::builder(provider(&server)).tools(tools).store(store.clone()).build();
    let mut first = agent.spawn();
    let id = first.ask("Make it").await.unwrap().session.unwrap();
    assert!(store.open(&id).is_err());
    first.close().await;

    let mut second = agent.resume(store.open(&id).unwrap());
    second.ask("Sure?").await.unwrap();
    assert_eq!(server.chats()[2]["messages"][1]["content"], "Make it");
    assert_eq!(home.sh("ls"), "made\n");
    second.send(Op::Undo { dry_run: false });
    while !matches!(second.next_event().await.unwrap().kind, EventKind::Restored { .. }) {}
    assert_eq!(home.sh("ls"), "");
}
