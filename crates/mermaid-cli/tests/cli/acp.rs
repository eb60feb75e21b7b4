//! `mermaid acp`, as an editor meets it: the connection, sessions and prompts.

mod editor;
mod work;

use base64::prelude::{BASE64_STANDARD, Engine};
use mermaid_testkit::{Answer, HttpResponse, ModelServer, Step};
use serde_json::{Value, json};

use self::editor::Editor;
use crate::files::assert_says;
use crate::terminal::unfinished;
use crate::{contents, home, scripted};

const MESSAGE: &str = "agent_message_chunk";

fn stopped(reason: &str) -> Value {
    json!({"stopReason": reason})
}

#[track_caller]
fn assert_fails(answer: Value, code: i32, message: &str) {
    assert_eq!(answer["code"], code, "{answer}");
    assert_says(answer["message"].as_str().unwrap(), message);
}

#[test]
fn text_reasoning_and_usage_stream_in_version_1() {
    let (home, _server) = scripted([Answer::text("Hello there, you.").with_reasoning("Hm, well.")]);
    let mut editor = Editor::start(&home, &[]);
    assert_eq!(editor.call("initialize", json!({"protocolVersion": 2}))["protocolVersion"], 1);
    editor.new_session(&home.project(), json!([]));
    assert_eq!(editor.ask("hi"), "Hello there, you.");
    assert_eq!(editor.text("agent_thought_chunk"), "Hm, well.");
    assert!(editor.updates(MESSAGE).len() > 1);
    let usage = editor.updates("usage_update").pop().unwrap();
    assert!(usage["size"] == 200_000 && usage["used"].as_u64() > Some(0), "{usage}");
    editor.quit();
}

#[test]
fn bad_messages_get_errors_and_the_server_lives_on() {
    let (home, _server) = scripted([Answer::text("ok")]);
    let mut editor = Editor::open(&home, &[]);
    let overlong = " ".repeat(mermaid_acp::MAX_LINE_BYTES as usize) + "{} and more";
    for (line, code, message) in [
        ("{", -32700, "not JSON"),
        ("[1]", -32600, "`method`"),
        (&overlong, -32600, "over 70.0 MB"),
    ] {
        editor.seen.clear();
        editor.write(line);
        assert_fails(editor.wait(|it| it.get("id").is_some())["error"].take(), code, message);
    }
    editor.write(r#"{"jsonrpc":"2.0","method":"_unknown"}"#);
    editor.write(r#"{"jsonrpc":"2.0","id":99,"result":{}}"#);
    assert_fails(editor.call("session/dance", json!({})), -32601, "session/dance");
    assert_fails(editor.call("session/new", json!({"cwd": "project"})), -32602, "absolute");
    assert_fails(
        editor.call("session/new", json!({"cwd": home.path().join("no")})),
        -32603,
        "home/no",
    );
    for (block, message) in [
        (json!({"type": "audio"}), "`audio`"),
        (json!({"type": "image", "data": "?"}), "not in base64"),
        (json!({"type": "image", "data": "AAAA"}), "it is not a PNG"),
    ] {
        assert_fails(editor.call("session/prompt", json!({"prompt": [block]})), -32602, message);
    }
    assert_fails(editor.prompt(" "), -32603, "the prompt is empty");
    assert_eq!(editor.ask("hi"), "ok");

    editor.session = "other".into();
    assert_fails(editor.prompt("hi"), -32002, "no session `other`");
    assert_fails(editor.call("session/load", json!({"cwd": home.project()})), -32603, "other");
    editor.quit();
}

#[test]
fn a_missing_model_or_a_bad_config_names_the_fix_and_can_be_mended_meanwhile() {
    let home = home();
    let mut editor = Editor::start(&home, &[]);
    assert_fails(editor.new_session(&home.project(), json!([])), -32603, "run `mermaid setup`");
    home.configure("nonsense =");
    assert_fails(editor.new_session(&home.project(), json!([])), -32603, "config.toml");

    let server = ModelServer::start([Answer::text("ok")]);
    home.use_server(&server, "");
    home.write(".mermaid/config.toml", "[permissions]\nmode = \"full\"");
    editor.new_session(&home.project(), json!([]));
    let warning = "some of this project's settings are ignored until you run `mermaid trust`";
    assert_eq!(editor.ask("hi"), format!("> Mermaid: {warning}\n\nok"));
}

#[test]
fn a_turn_that_is_cut_off_retried_or_refused_says_so() {
    let half = r#"data: {"choices":[{"delta":{"content":"Half"}}]}"#.to_owned() + "\n\n";
    let (home, _server) = scripted::<Step>([
        Answer::text("Long").cut_off().into(),
        HttpResponse::chunked(200, "text/event-stream", [half]).then_drop().into(),
        Answer::text("Whole.").into(),
        HttpResponse::json(400, json!({"error": {"message": "no such luck"}})).into(),
    ]);
    let mut editor = Editor::open(&home, &[]);
    assert_eq!(editor.prompt("a"), stopped("max_tokens"));
    assert_says(&editor.text(MESSAGE), "Long\n\n> Mermaid: the answer was cut off");
    let retried = editor.ask("b");
    assert!(retried.starts_with("Half\n\n> Mermaid: the reply above broke off"), "{retried}");
    assert!(retried.ends_with(" s\n\nWhole."), "{retried}");
    assert_fails(editor.prompt("c"), -32603, "no such luck");
    assert_eq!(editor.text(MESSAGE), "");
}

#[test]
fn sessions_run_side_by_side_and_each_takes_one_prompt_at_a_time() {
    let (home, server) = scripted([unfinished("So far"), Answer::text("Second.").into()]);
    let elsewhere = home.write("../elsewhere/AGENTS.md", "Be salty.").with_file_name("");
    let mut editor = Editor::open(&home, &[]);
    let (first, turn) = (editor.session.clone(), editor.begin("one"));
    editor.wait_for_update(MESSAGE, "So far");
    assert_fails(editor.prompt("again"), -32600, "busy");

    editor.new_session(&elsewhere, json!([]));
    assert_eq!(editor.ask("two"), "Second.");
    assert_says(&server.chats()[1].to_string(), "Be salty.");

    editor.session = first;
    editor.cancel();
    assert_eq!(editor.answer(turn), stopped("cancelled"));
    server.push([Answer::text("Third.")]);
    editor.cancel();
    assert_eq!(editor.ask("three"), "Third.");
    assert_eq!(contents(&server.chats()[2])[1], "So far");
}

#[test]
fn links_buffers_and_pictures_reach_the_model_and_a_buffer_names_no_file() {
    let (home, server) = (home(), ModelServer::start([Answer::text("ok")]));
    home.use_server(&server, "vision = true");
    home.write("a b.txt", "linked words");
    home.write("open.txt", "stale words");
    home.write("other.txt", "unasked words");
    let mut bitmap = std::io::Cursor::new(Vec::new());
    image::RgbImage::new(4000, 2).write_to(&mut bitmap, image::ImageFormat::Png).unwrap();
    let uri = |name| format!("file://{}/{name}", home.project().display());
    let prompt = json!([
        {"type": "text", "text": "Compare "},
        {"type": "resource_link", "name": "a b.txt", "uri": uri("a%20b.txt")},
        {"type": "text", "text": "with"},
        {"type": "resource", "resource": {"uri": uri("open.txt"), "text": "fresh, see @other.txt"}},
        {"type": "image", "mimeType": "image/gif", "data": BASE64_STANDARD.encode(bitmap.get_ref())},
    ]);
    let mut editor = Editor::open(&home, &[]);
    assert_eq!(editor.call("session/prompt", json!({"prompt": prompt})), stopped("end_turn"));

    let sent = server.chats()[0]["messages"][1].to_string();
    for expected in [r#"Compare @\"a b.txt\" with @open.txt"#, "linked words", "fresh, see"] {
        assert_says(&sent, expected);
    }
    assert!(!sent.contains("stale words") && !sent.contains("unasked words"), "{sent}");
    let data = sent.split_once("data:image/png;base64,").unwrap().1.split('"').next().unwrap();
    let picture = image::load_from_memory(&BASE64_STANDARD.decode(data).unwrap()).unwrap();
    assert_eq!(picture.width(), 2000);
}

#[test]
fn a_conversation_is_listed_replayed_and_continued() {
    let write = Answer::call("write_file", json!({"path": "a.txt", "content": "a\n"}));
    let (home, server) = scripted([write.with_reasoning("Hm."), Answer::text("Made.")]);
    let mut editor = Editor::open(&home, &[]);
    editor.ask("make it");
    let (id, calls) = (editor.session.clone(), editor.calls());
    editor.new_session(&home.project(), json!([]));
    editor.quit();

    let (mut editor, place) = (Editor::start(&home, &[]), json!({"cwd": home.project()}));
    let mut listed = editor.call("session/list", place.clone())["sessions"].take();
    assert!(listed[0]["updatedAt"].take().as_str().unwrap().ends_with('Z'));
    let expected =
        json!({"sessionId": id, "cwd": home.project(), "title": "make it", "updatedAt": null});
    assert_eq!(listed, json!([expected]));

    editor.session = id;
    // From disk, while it is open, and after it was closed.
    for round in 0..3 {
        if round == 2 {
            assert_eq!(editor.call("session/close", json!({})), json!({}));
            assert_fails(editor.prompt("hi"), -32002, "no session");
        }
        editor.seen.clear();
        assert_eq!(editor.call("session/load", place.clone())["modes"]["currentModeId"], "auto");
        let texts =
            ["user_message_chunk", "agent_thought_chunk", MESSAGE].map(|it| editor.text(it));
        assert_eq!(
            (texts, &editor.calls()),
            (["make it", "Hm.", "Made."].map(String::from), &calls)
        );
    }
    server.push([Answer::text("Yes.")]);
    assert_eq!(editor.ask("done?"), "Yes.");
    assert!(contents(&server.chats()[2]).contains(&"Made."));
}

#[test]
fn flags_set_the_defaults_and_the_menus_change_them() {
    let (home, first) = scripted([Answer::text("first")]);
    let second = ModelServer::start([Answer::text("second")]);
    home.use_server(&first, &format!("[providers.two]\nbase_url = \"{}/v1\"", second.url()));
    let flags = ["-m", "two/m", "--reasoning", "low", "--agent", "plan", "--permissions", "ask"];
    let mut editor = Editor::start(&home, &flags);
    let current = |answer: Value| {
        let options = answer["configOptions"].as_array().unwrap();
        Value::from_iter(options.iter().map(|it| it["currentValue"].clone()))
    };
    assert_eq!(
        current(editor.new_session(&home.project(), json!([]))),
        json!(["ask", "two/m", "low", "plan"])
    );
    editor.wait_for_update("config_option_update", "mock/m");
    assert_eq!(editor.ask("hi"), "second");

    assert_eq!(editor.call("session/set_mode", json!({"modeId": "full"})), json!({}));
    let mut set = |id, value| {
        editor.call("session/set_config_option", json!({"configId": id, "value": value}))
    };
    assert_fails(set("model", "nobody/m"), -32602, "unknown provider");
    assert_fails(set("mode", "wild"), -32602, "read-only, ask, auto, full");
    set("agent", "build");
    set("reasoning", "default");
    assert_eq!(current(set("model", "mock/m")), json!(["full", "mock/m", "default", "build"]));
    assert_eq!(editor.ask("hi"), "first");
    assert_says(&first.chats()[0]["tools"].to_string(), "write_file");
}

#[test]
fn slash_commands_are_offered_and_done() {
    let write = Answer::call("write_file", json!({"path": "a.txt", "content": "a\n"}));
    let (home, server) = scripted([write, Answer::text("Made. ".repeat(2000))]);
    home.write(".mermaid/commands/make.md", "Make $ARGUMENTS now.");
    let mut editor = Editor::open(&home, &[]);
    let offer = editor.wait_for_update("available_commands_update", "");
    let names = offer["availableCommands"].as_array().unwrap().iter().map(|it| &it["name"]);
    assert_eq!(
        Vec::from_iter(names),
        ["context", "compact", "undo", "redo", "diff", "init", "make"]
    );

    assert_eq!(editor.ask("/undo"), "There is nothing to undo.");
    editor.ask("/make a file");
    assert_says(contents(&server.chats()[0])[0], "Make a file now.");
    assert_eq!(editor.ask("/diff"), "```diff\n--- /dev/null\n+++ b/a.txt\n@@ -0,0 +1 @@\n+a\n```");
    assert_says(&editor.ask("/undo"), "a.txt");
    assert!(!home.project().join("a.txt").exists());
    editor.ask("/redo");
    assert_eq!(home.read("a.txt"), "a\n");
    assert_says(&editor.ask("/context"), "| Tools | ");
    server.push([Answer::text("More."), Answer::text("A file was made.")]);
    editor.ask("go on");
    assert_says(&editor.ask("/compact the file"), "compacted from about");
    assert_fails(editor.prompt("/sidebar"), -32602, "the terminal app's");
    assert_fails(editor.prompt("/nothing"), -32602, "there is no command /nothing");
}
