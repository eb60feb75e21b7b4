//! Ollama's models: listing, pulling, loading and creating them.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};

use mermaid_core::{ErrorKind, Message, ModelId, ModelInfo, Progress, ReasoningLevel, Request};
use mermaid_providers::{Compat, ListedModel, Ollama};
use mermaid_testkit::{Answer, HttpResponse, HttpServer, ModelServer, wait_until};
use serde_json::{Value, json};
use tokio::sync::Notify;
use tokio::task::spawn_blocking;

use crate::{connect, endpoint, gather, paths, request, say_hi};

fn lines(lines: impl IntoIterator<Item = Value>) -> HttpResponse {
    HttpResponse::chunked(
        200,
        "application/x-ndjson",
        lines.into_iter().map(|it| format!("{it}\n")),
    )
}

fn card(architecture: &str, capabilities: &[&str]) -> HttpResponse {
    let facts = json!({"general.architecture": architecture, format!("{architecture}.context_length"): 131_072});
    HttpResponse::json(200, json!({"capabilities": capabilities, "model_info": facts}))
}

/// Has three models, and any other once a pull has been answered with `pull`.
fn library(pull: HttpResponse) -> HttpServer {
    let pulled = AtomicBool::new(false);
    HttpServer::start(move |request| match request.path.as_str() {
        "/api/tags" => {
            let tags = ["qwen3:8b", "nomic:latest", "gpt-oss:120b-cloud"]
                .map(|name| json!({"name": name, "size": 5}));
            HttpResponse::json(200, json!({"models": tags}))
        }
        "/api/show" => match request.json()["model"].as_str().unwrap() {
            "qwen3:8b" => card("qwen3", &["completion"]),
            "nomic:latest" => card("bert", &["embedding"]),
            "gpt-oss:120b-cloud" => card("gptoss", &["completion", "tools", "thinking"]),
            _ if pulled.load(Ordering::SeqCst) => card("llama", &["completion"]),
            _ => HttpResponse::json(404, json!({"error": "model not found"})),
        },
        "/api/pull" => {
            pulled.store(true, Ordering::SeqCst);
            pull.clone()
        }
        _ => lines([json!({"done": true, "prompt_eval_count": 1})]),
    })
}

#[tokio::test]
async fn models_are_listed_without_embeddings_or_pulls() {
    let server = library(lines([]));
    let listed = |name, hosted: bool| {
        let mut listed = ListedModel::new(ModelId::new("test", name), hosted);
        (listed.context_window, listed.tools) = (Some(131_072), Some(hosted));
        listed.bytes = (!hosted).then_some(5);
        listed
    };
    let endpoint = endpoint(&server, Compat::Ollama);
    assert_eq!(
        endpoint.models().await,
        Ok(vec![listed("qwen3:8b", false), listed("gpt-oss:120b-cloud", true)])
    );
    let ollama = Ollama::new(&endpoint).unwrap();
    assert_eq!((ollama.has("qwen3:8b").await, ollama.has("other").await), (Ok(true), Ok(false)));
    let embedding = endpoint.connect("nomic:latest").unwrap().prepare(&|_| {}).await;
    assert!(embedding.unwrap_err().message.contains("choose a chat model"));
    assert!(!paths(&server).contains(&"/api/pull".into()));
}

#[tokio::test]
async fn load_options_are_the_same_on_every_request() {
    for (set, window) in [(None, 32_768), (Some(5000), 5000), (Some(900_000), 100_000)] {
        let server = ModelServer::serving(ModelInfo::new(100_000), vec![Answer::text("a"); 2]);
        let mut endpoint = endpoint(&server, Compat::Ollama);
        (endpoint.ollama.num_ctx, endpoint.ollama.num_gpu) = (set, Some(0));
        let provider = endpoint.connect("m").unwrap();
        assert_eq!(provider.prepare(&|_| {}).await.unwrap().context_window, window);
        for text in ["Hi".into(), "long ".repeat(9000)] {
            gather(provider.stream(request([Message::user(text)]))).await.end.unwrap();
            assert_eq!(
                server.chats().pop().unwrap()["options"],
                json!({"num_ctx": window, "num_gpu": 0})
            );
        }
        assert_eq!(paths(&server), ["/api/show", "/api/chat", "/api/chat"]);
    }
}

#[tokio::test]
async fn a_cloud_model_has_its_whole_window_and_is_not_free() {
    let server = library(lines([]));
    let provider = endpoint(&server, Compat::Ollama).connect("gpt-oss:120b-cloud").unwrap();
    let reasoning = vec![ReasoningLevel::Low, ReasoningLevel::Medium, ReasoningLevel::High];
    assert_eq!(
        provider.prepare(&|_| {}).await,
        Ok(ModelInfo { reasoning, ..ModelInfo::new(131_072) })
    );
    let request =
        Request { reasoning: Some(ReasoningLevel::None), ..request([Message::user("Hi")]) };
    assert_eq!(gather(provider.stream(request)).await.reply.usage.unwrap().cost_usd, None);
    let body = server.requests().pop().unwrap().json();
    assert_eq!((&body["options"], &body["think"]), (&json!({}), &json!("low")));
}

#[tokio::test]
async fn a_missing_model_is_pulled_with_progress_over_all_layers() {
    let server = library(lines([
        json!({"status": "pulling manifest"}),
        json!({"digest": "a", "total": 100}),
        json!({"digest": "a", "total": 100, "completed": 100}),
        json!({"digest": "b", "total": 10, "completed": 4}),
        json!({"status": "success"}),
    ]));
    let heard = Mutex::new(Vec::new());
    let provider = connect(&server, Compat::Ollama);
    provider.prepare(&|progress| heard.lock().unwrap().push(progress)).await.unwrap();
    let expected = [None, Some((0, 100)), Some((100, 100)), Some((104, 110))];
    assert_eq!(
        heard.into_inner().unwrap(),
        expected.map(|bytes| Progress { activity: "Pulling m".into(), bytes })
    );
}

#[tokio::test]
async fn dropping_a_pull_cancels_it() {
    let server = library(lines([json!({"digest": "a", "total": 100})]).then_hang());
    let (provider, begun) = (connect(&server, Compat::Ollama), Notify::new());
    let on_progress = |progress: Progress| progress.bytes.map_or((), |_| begun.notify_one());
    tokio::select! {
        outcome = provider.prepare(&on_progress) => panic!("{outcome:?}"),
        () = begun.notified() => {}
    }
    spawn_blocking(move || wait_until("it hangs up", || server.hangups() == 1)).await.unwrap();
}

#[tokio::test]
async fn a_failed_pull_says_why_and_suggests_near_names() {
    for (last, kind) in [
        (json!({"error": "pull model manifest: file does not exist"}), ErrorKind::UnknownModel),
        (
            json!({"error": "pull model manifest: Get \"https://registry.test/\": no such host"}),
            ErrorKind::Unreachable,
        ),
        (json!({"error": "write blob: no space left on device"}), ErrorKind::Server),
        (json!({"status": "writing manifest"}), ErrorKind::Server),
    ] {
        let server = library(lines([last]));
        let provider = endpoint(&server, Compat::Ollama).connect("qwne3:8b").unwrap();
        let error = say_hi(&provider).await.end.unwrap_err();
        assert!(
            error.kind == kind && error.message.ends_with("Did you mean qwen3:8b?"),
            "{error:?}"
        );
    }
}

#[tokio::test]
async fn a_file_is_uploaded_once_and_made_into_a_model() {
    let stored = Arc::new(Mutex::new(Vec::new()));
    let blobs = stored.clone();
    let server = HttpServer::start(move |request| match (&*request.method, &*request.path) {
        ("HEAD", _) if blobs.lock().unwrap().is_empty() => HttpResponse::not_found(),
        ("HEAD", _) => lines([]),
        (_, "/api/create") if request.json()["model"] == "m" => {
            lines([json!({"status": "success"})])
        }
        (_, "/api/create") => lines([json!({"error": "unknown architecture"})]),
        (_, path) => {
            blobs.lock().unwrap().push((path.to_owned(), request.body.clone()));
            lines([])
        }
    });
    let ollama = Ollama::new(&endpoint(&server, Compat::Ollama)).unwrap();
    let (file, hash) = (tempfile::NamedTempFile::new().unwrap(), "ab".repeat(32));
    std::fs::write(&file, "weights").unwrap();
    for _ in 0..2 {
        ollama.upload(file.path(), &hash).await.unwrap();
    }
    assert_eq!(ollama.upload(file.path(), "../x").await.unwrap_err().kind, ErrorKind::Config);
    assert_eq!(
        *stored.lock().unwrap(),
        [(format!("/api/blobs/sha256:{hash}"), b"weights".to_vec())]
    );

    assert_eq!(ollama.create(&json!({"model": "m"}), &|_| {}).await, Ok(()));
    let error = ollama.create(&json!({"model": "x"}), &|_| {}).await.unwrap_err();
    assert!(error.message.contains("unknown architecture"));
}
