//! Naming a model, and learning about it from a Chat Completions server.

use std::sync::atomic::{AtomicBool, Ordering};

use mermaid_core::{ErrorKind, ModelId, ModelInfo, Price, ReasoningLevel};
use mermaid_providers::{Compat, Endpoint, ListedModel, vendors};
use mermaid_testkit::{HttpResponse, HttpServer};
use serde_json::{Value, json};

use crate::{connect, endpoint, paths, vendor};

/// Serves each value of `pages` at its key.
pub(crate) fn site(pages: Value) -> HttpServer {
    HttpServer::start(move |request| match pages.get(&request.path) {
        Some(page) => HttpResponse::json(200, page.clone()),
        None => HttpResponse::not_found(),
    })
}

async fn info(endpoint: &Endpoint) -> ModelInfo {
    endpoint.connect("m").unwrap().prepare(&|_| {}).await.unwrap()
}

#[test]
fn a_hosted_vendor_without_a_key_names_its_variable() {
    for vendor in vendors().iter().filter(|vendor| !vendor.local) {
        let mut endpoint = Endpoint::builtin(vendor.name).unwrap();
        (endpoint.base_url, endpoint.api_key) = (vendor.base_url.into(), None);
        let error = endpoint.connect("m").err().unwrap();
        assert!(error.kind == ErrorKind::Auth && error.message.contains(vendor.key_vars[0]));
    }
}

#[test]
fn a_bad_name_or_address_says_what_would_do() {
    let unknown = mermaid_providers::connect("grok/m").err().unwrap();
    assert!(unknown.kind == ErrorKind::Config && unknown.message.contains("groq"));
    let no_scheme =
        Endpoint::new("x", "localhost:8000", Compat::OpenAi).connect("m").err().unwrap();
    assert!(no_scheme.kind == ErrorKind::Config && no_scheme.message.contains("http://"));
    assert_eq!(serde_json::from_value(json!("openai-effort")).ok(), Some(Compat::OpenAiEffort));
    assert!("open-ai".parse::<Compat>().unwrap_err().0.contains("openai-effort"));
}

#[tokio::test]
async fn the_server_is_asked_once_and_not_at_all_if_the_window_is_set() {
    let server = site(json!({"/v1/models": {"data": [{"id": "m", "max_model_len": 9000}]}}));
    let mut endpoint = endpoint(&server, Compat::OpenAi);
    endpoint.context_window = Some(5000);
    assert_eq!((info(&endpoint).await, paths(&server).len()), (ModelInfo::new(5000), 0));
    let provider = connect(&server, Compat::OpenAi);
    for _ in 0..2 {
        assert_eq!(provider.prepare(&|_| {}).await, Ok(ModelInfo::new(9000)));
    }
    assert_eq!(paths(&server), ["/v1/models"]);
}

#[tokio::test]
async fn a_window_is_assumed_but_a_busy_server_is_asked_again() {
    assert_eq!(info(&endpoint(&site(json!({})), Compat::OpenAi)).await, ModelInfo::new(32_768));

    let loading = AtomicBool::new(true);
    let server = HttpServer::start(move |_| match loading.swap(false, Ordering::SeqCst) {
        true => HttpResponse::json(503, json!({"error": "Loading model"})),
        false => HttpResponse::json(200, json!([{"id": "m", "context_length": 4096}])),
    });
    let provider = connect(&server, Compat::OpenAi);
    for window in [32_768, 4096] {
        assert_eq!(provider.prepare(&|_| {}).await, Ok(ModelInfo::new(window)));
    }
}

#[tokio::test]
async fn llama_cpp_describes_its_one_model_under_any_name() {
    let server = site(json!({
        "/v1/models": {"data": [{"id": "a.gguf", "owned_by": "llamacpp", "meta": {"n_ctx_train": 8192}}]},
        "/props": {
            "default_generation_settings": {"n_ctx": 4096},
            "modalities": {"vision": true},
            "chat_template_caps": {"supports_tools": false},
        },
    }));
    let reasoning = vec![ReasoningLevel::None, ReasoningLevel::Medium];
    let expected =
        ModelInfo { vision: true, reasoning, price: Some(Price::FREE), ..ModelInfo::new(4096) };
    assert_eq!(info(&vendor("llamacpp", &server)).await, expected);
}

#[tokio::test]
async fn lm_studio_lists_the_window_in_force_and_no_embeddings() {
    let loaded = json!({
        "key": "m", "type": "llm", "size_bytes": 7, "max_context_length": 99_000,
        "loaded_instances": [{"config": {"context_length": 4096}}],
        "capabilities": {"trained_for_tool_use": true},
    });
    let server =
        site(json!({"/api/v1/models": {"models": [loaded, {"key": "e", "type": "embedding"}]}}));
    let id = ModelId::new("lmstudio", "m");
    let mut listed = ListedModel::new(id, false);
    (listed.context_window, listed.tools, listed.bytes) = (Some(4096), Some(true), Some(7));
    assert_eq!(vendor("lmstudio", &server).models().await, Ok(vec![listed]));
}

#[tokio::test]
async fn openrouter_tells_abilities_and_price() {
    let server = site(json!({"/v1/models": {"data": [{
        "id": "m", "context_length": 200_000, "top_provider": {"max_completion_tokens": 64_000},
        "architecture": {"input_modalities": ["text", "image"]}, "supported_parameters": ["tools"],
        "pricing": {"prompt": "0.000002", "completion": "0.000008", "input_cache_read": "0.000001"},
    }]}}));
    let price = Some(Price { input: 2.0, cached: 1.0, cache_write: 2.0, output: 8.0 });
    let expected =
        ModelInfo { max_output: Some(64_000), vision: true, price, ..ModelInfo::new(200_000) };
    let endpoint = vendor("openrouter", &server);
    assert_eq!(info(&endpoint).await, expected);
    assert!(endpoint.models().await.unwrap()[0].hosted);
}
