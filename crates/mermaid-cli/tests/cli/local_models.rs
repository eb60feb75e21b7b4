//! Ollama and small windows, against a scripted Ollama.

use std::net::TcpListener;
use std::process::Command;

use mermaid_core::{ModelInfo, ReasoningLevel};
use mermaid_testkit::{Answer, Home, HttpResponse, HttpServer, ModelServer, Run, Step, wait_until};
use serde_json::{Value, json};

use crate::{home, scripted, signal};

pub(crate) fn with_ollama(home: &Home, ollama: &HttpServer, args: &[&str]) -> Command {
    let mut command = home.command([&["run"], args].concat());
    command.env("OLLAMA_HOST", ollama.url().trim_start_matches("http://"));
    command
}

/// The system text and the tool schemas, in bytes.
fn fixed_bytes(request: &Value) -> usize {
    request["messages"][0]["content"].as_str().unwrap().len() + request["tools"].to_string().len()
}

#[test]
fn every_request_has_the_same_window_and_stays_inside_it() {
    let reads = (0..20).map(|n| Answer::call("read_file", json!({"path": format!("{n}")})));
    let (home, ollama) =
        (home(), ModelServer::serving(ModelInfo::new(4096), reads.chain([Answer::text("ok")])));
    (0..20).for_each(|n| drop(home.write(n.to_string(), "some words on a line\n".repeat(900))));
    Run::of(&mut with_ollama(&home, &ollama, &["--model", "m", "the task"])).succeeded();

    for request in ollama.chats() {
        let loading = json!([request["options"], request["truncate"], request["shift"]]);
        assert_eq!(loading, json!([{"num_ctx": 4096}, false, false]));
        let first = request["messages"][1]["content"].as_str().unwrap();
        assert!(request.to_string().len() / 4 < 4096 && first.ends_with("the task"));
    }
    assert!(ollama.tool_results()[19].contains("some words"));
}

#[test]
fn what_cannot_fit_is_not_sent_and_does_not_spoil_the_conversation() {
    let (home, ollama) =
        (home(), ModelServer::serving(ModelInfo::new(4096), ["a", "b"].map(Answer::text)));
    let run = |args: &[&str]| Run::of(&mut with_ollama(&home, &ollama, args));
    run(&["--model", "m", "hi"]).succeeded();
    assert!(
        run(&["--continue", &"word ".repeat(4000)]).exited(1).stderr.contains("window of 4096")
    );
    run(&["--continue", "less"]).succeeded();

    home.configure("[ollama]\nnum_ctx = 256");
    assert!(
        run(&["--model", "m", "hi"]).exited(1).stderr.contains("the system prompt and tools need")
    );
    assert_eq!(ollama.chats().len(), 2);
}

#[test]
fn writing_many_files_does_not_fill_the_window() {
    let writes = (0..12).map(|n| {
        Answer::call("write_file", json!({"path": format!("{n}"), "content": "words ".repeat(600)}))
    });
    let (home, ollama) =
        (home(), ModelServer::serving(ModelInfo::new(4096), writes.chain([Answer::text("ok")])));
    Run::of(&mut with_ollama(&home, &ollama, &["--model", "m", "go"])).succeeded();
}

#[test]
fn a_request_that_is_never_sent_changes_nothing() {
    let (home, server) = scripted([
        crate::command("seq 2000"),
        Answer::text("x".repeat(20_000)),
        Answer::text("ok"),
    ]);
    home.use_server(
        &server,
        &format!("[providers.small]\nbase_url = \"{}/v1\"\ncontext_window = 4096", server.url()),
    );
    home.run(["run", "go"]).succeeded();
    home.run(["run", "--continue", "--model", "small/m", &"word ".repeat(4000)]).exited(1);
    home.run(["run", "--model", "small/m", &"word ".repeat(4000)]).exited(1);
    assert_eq!(
        home.run(["run", "-f", "json", "--continue", "more"]).succeeded().json()["model"],
        "mock/m"
    );
    assert!(server.tool_results()[0].contains("2000"));
}

#[test]
fn the_fixed_prompt_stays_within_its_budget() {
    for (window, budget) in [(8192, 2500), (200_000, 5000)] {
        let (home, server) =
            (home(), ModelServer::serving(ModelInfo::new(window), [Answer::text("hi")]));
        home.use_server(&server, "");
        home.run(["run", "hi"]).succeeded();
        assert!(fixed_bytes(&server.chats()[0]) <= budget, "{}", fixed_bytes(&server.chats()[0]));
    }
}

#[test]
fn a_silent_server_is_waited_for_and_an_interrupt_hangs_up() {
    let (home, server) = scripted([Step::hang()]);
    let mut child = home.command(["run", "go"]).spawn().unwrap();
    wait_until("it has asked", || !server.chats().is_empty());
    signal(&child, libc::SIGINT);
    wait_until("it has hung up", || server.hangups() == 1);
    assert_eq!((child.wait().unwrap().code(), server.chats().len()), (Some(130), 1));
}

#[test]
fn what_a_model_lacks_is_not_sent() {
    let plain = ModelInfo { tools: false, ..ModelInfo::new(8192) };
    let thinking = ModelInfo { reasoning: vec![ReasoningLevel::High], ..ModelInfo::new(8192) };
    for (info, lacks) in [(plain, true), (thinking, false)] {
        let (home, ollama) = (home(), ModelServer::serving(info, [Answer::text("hi")]));
        Run::of(&mut with_ollama(&home, &ollama, &["--model", "m", "--reasoning", "high", "hi"]))
            .succeeded();
        let request = &ollama.chats()[0];
        assert_eq!([request["tools"].is_null(), request["think"].is_null()], [lacks; 2]);
    }
}

#[test]
fn a_server_that_is_down_or_lacks_the_model_gets_one_line_with_the_fix() {
    let (home, ollama) = (home(), ModelServer::start::<Step>([]));
    let mistyped = Run::of(&mut with_ollama(&home, &ollama, &["--model", "mm", "hi"])).exited(1);
    assert!(
        mistyped.stderr.lines().last().unwrap().contains("Did you mean m?"),
        "{}",
        mistyped.stderr
    );

    let closed = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
    let down = Run::of(
        home.command(["run", "--model", "m", "hi"])
            .env("OLLAMA_HOST", closed.to_string())
            .env("PATH", ""),
    )
    .exited(1);
    assert!(
        down.stderr.lines().count() == 1 && down.stderr.contains("mermaid setup"),
        "{}",
        down.stderr
    );
}

#[test]
fn a_pull_shows_its_size_and_can_be_cancelled() {
    let ollama = HttpServer::start(|request| match request.path.as_str() {
        "/api/pull" => {
            let line = json!({"status": "pulling", "digest": "a", "total": 4_000_000_000_u64, "completed": 1_000_000_000});
            HttpResponse::chunked(200, "application/x-ndjson", [format!("{line}\n")]).then_hang()
        }
        "/api/version" => HttpResponse::json(200, json!({"version": "0.24.0"})),
        _ => HttpResponse::json(404, json!({"error": "model not found"})),
    });
    let home = home();
    let stderr = std::fs::File::create(home.write("stderr", "")).unwrap();
    let mut child =
        with_ollama(&home, &ollama, &["--model", "big", "hi"]).stderr(stderr).spawn().unwrap();
    wait_until("it shows progress", || home.read("stderr").contains("1.0 GB of 4.0 GB"));
    signal(&child, libc::SIGINT);
    wait_until("it has hung up", || ollama.hangups() == 1);
    assert_eq!(child.wait().unwrap().code(), Some(130));
}

#[test]
fn a_key_in_the_environment_selects_nothing() {
    let (home, hosted) = (home(), ModelServer::start::<Step>([]));
    let ollama = ModelServer::start([Answer::text("local")]);
    let with_keys = |mut command: Command| {
        Run::of(
            command.env("OPENAI_API_KEY", "made-up").env("OPENAI_BASE_URL", hosted.url() + "/v1"),
        )
    };
    assert_eq!(with_keys(with_ollama(&home, &ollama, &["hi"])).succeeded().stdout, "local\n");
    assert!(with_keys(home.command(["run", "hi"])).exited(2).stderr.contains("mermaid setup"));
    assert!(hosted.requests().is_empty());
}
