//! What comes back from tools, prompts and resources.

use std::io::Cursor;

use base64::prelude::*;
use mermaid_core::Image;
use serde_json::json;

use super::*;

fn png(width: u32) -> String {
    let mut bytes = Cursor::new(Vec::new());
    image::GrayImage::new(width, 1).write_to(&mut bytes, image::ImageFormat::Png).unwrap();
    BASE64_STANDARD.encode(bytes.into_inner())
}

async fn reply(result: Value) -> Result<Vec<Part>, String> {
    let mock = McpServer::start();
    let mcp = started(options(program(&mock))).await;
    let output = tool(&mcp, "reply").await.call(&result, &ToolContext::new(".")).await;
    output.map(|it| it.parts).map_err(|it| it.message)
}

fn texts(texts: &[&str]) -> Result<Vec<Part>, String> {
    Ok(texts.iter().map(|&it| Part::Text(it.into())).collect())
}

#[tokio::test]
async fn an_image_stays_an_image_of_its_true_type_and_is_never_repeated_as_text() {
    let content = json!([{"type": "image", "mimeType": "image/jpeg", "data": png(2)}]);
    let parts = reply(json!({"content": content, "structuredContent": {"content": content}})).await;
    assert_eq!(
        parts,
        Ok(vec![Part::Image(Image { media_type: "image/png".into(), base64: png(2).into() })])
    );
}

#[tokio::test]
async fn what_no_model_can_take_is_described() {
    let image = |data: &str| json!({"type": "image", "mimeType": "image/png", "data": data});
    let content = json!([
        image(&png(8001)),
        image(&png(2)[..60]),
        image("PHN2Zy8+"),
        image("!"),
        {"type": "audio", "mimeType": "audio/wav", "data": "AAAA"},
        {"type": "resource", "resource": {"uri": "note://a", "text": "Hello"}},
        {"type": "resource", "resource": {"uri": "note://b", "blob": "SGk="}},
        {"type": "resource_link", "uri": "note://c", "name": "c"},
        {"type": "hologram"},
    ]);
    let expected = texts(&[
        "[image/png is not shown: it is over 8000 pixels a side]",
        "[image/png is not shown: it is damaged]",
        "[image/png is not shown: it is not a PNG, JPEG, GIF or WebP image]",
        "[image/png is not shown: it is not valid base64]",
        "[audio/wav is not shown: it is 3 B of binary data]",
        "note://a:\nHello",
        "Hi",
        "[resource_link: note://c c]",
        "[hologram: ]",
    ]);
    assert_eq!(reply(json!({"content": content})).await, expected);
}

#[tokio::test]
async fn structured_content_is_added_only_if_it_says_more() {
    let with = |text: &str| {
        reply(
            json!({"content": [{"type": "text", "text": text}], "structuredContent": {"result": {"a": "b\nc"}}}),
        )
    };
    assert_eq!(with(r#"{ "a": "b\nc" }"#).await, texts(&[r#"{ "a": "b\nc" }"#]));
    assert_eq!(with("Done").await, texts(&["Done", r#"{"result":{"a":"b\nc"}}"#]));
    assert_eq!(
        reply(json!({"content": [], "structuredContent": {"a": []}})).await,
        texts(&[r#"{"a":[]}"#])
    );
    assert_eq!(reply(json!({"content": []})).await, texts(&["(no content)"]));
}

#[tokio::test]
async fn a_failure_is_an_error_and_an_answer_past_the_limit_is_refused() {
    let text = |text: String| json!({"content": [{"type": "text", "text": text}], "isError": true});
    assert_eq!(reply(text("No such row".into())).await, Err("No such row".into()));
    let error = reply(text("x".repeat(17 << 20))).await.unwrap_err();
    assert!(
        error == "MCP server `s` sent an answer of over 16.8 MB: ask for less",
        "{:.200}",
        error
    );
}

#[tokio::test]
async fn a_stateless_server_gets_its_state_back_but_no_input() {
    let mock = McpServer::start();
    mock.change(|it| it.is_stateless = true);
    let mcp = started(options(program(&mock))).await;
    call(&mcp, "reply", json!({"resultType": "input_required", "requestState": "kept"}))
        .await
        .unwrap();
    assert_eq!(mock.received("tools/call")[1]["params"]["requestState"], "kept");
    let asks =
        json!({"resultType": "input_required", "inputRequests": {"a": {"method": "roots/list"}}});
    assert!(
        call(&mcp, "reply", asks)
            .await
            .unwrap_err()
            .ends_with("input that this client cannot give")
    );
}

#[tokio::test]
async fn prompts_and_resources_become_parts() {
    let mock = McpServer::start();
    let mcp = started(options(program(&mock))).await;
    let greet = mcp.prompts().remove(0);
    assert_eq!((&*greet.server, &*greet.name, &*greet.usage()), ("s", "greet", "name [mood]"));
    let parts = mcp.get_prompt(&greet, "Ada very glad").await.map_err(|it| it.to_string());
    assert_eq!(parts, texts(&[r#"Greet {"name":"Ada","mood":"very glad"}"#]));

    let uri = mcp.resources("s").await.unwrap().remove(0).uri;
    assert_eq!(
        mcp.read_resource("s", &uri).await.map_err(|it| it.to_string()),
        texts(&["The note."])
    );
    let error = mcp.read_resource("s", "note://z").await.unwrap_err();
    assert_eq!(error.to_string(), "MCP server `s` answered: Not found");
}
