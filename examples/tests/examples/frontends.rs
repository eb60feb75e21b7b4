//! The two frontends. The web page itself is in the live suite.

use mermaid_testkit::{Answer, ModelServer, Step, Terminal, wait_until};
use serde_json::{Value, json};

use crate::rig::{Running, example, loopback_client, with_model};

fn write(path: &str) -> Answer {
    Answer::call("write_file", json!({"path": path, "content": "hello\n"}))
}

#[test]
fn the_line_frontend_takes_each_kind_of_answer_and_shows_only_text() {
    let done = Answer::text("Written.\x1b]0;title\x07");
    let server = ModelServer::start([write("a"), write("b"), write("c"), write("d"), done]);
    let home = example("line_frontend");
    let mut terminal = Terminal::start(&with_model(&home, &server), 100, 60);
    terminal.send("go\r");
    for (file, answer) in [("a", "y\r"), ("b", "not that one\r"), ("c", "a\r")] {
        terminal.wait_for(&format!("+hello\nAllow write_file \"{file}\""));
        assert!(!home.project().join(file).exists());
        terminal.send(answer);
    }
    terminal.wait_for("[Done]\n>");

    assert_eq!(home.sh("ls"), "a\nc\nd\n");
    assert_eq!(server.tool_results()[1], "Not run: the user declined. They said: not that one");
    assert!(terminal.text().contains("Written.") && !terminal.output().contains(['\x1b', '\x07']));
}

#[test]
fn ctrl_c_stops_the_turn_and_not_the_line_frontend() {
    let server =
        ModelServer::start([Step::hang(), write("a").into(), Answer::text("Here.").into()]);
    let home = example("line_frontend");
    let mut terminal = Terminal::start(&with_model(&home, &server), 100, 60);
    let stop = |terminal: &mut Terminal, count| {
        terminal.send("\x03");
        wait_until("it stops", || terminal.text().matches("[Interrupted]\n>").count() == count);
    };
    terminal.send("think\r");
    wait_until("the model is asked", || server.chats().len() == 1);
    stop(&mut terminal, 1);
    wait_until("the request is dropped", || server.hangups() == 1);

    terminal.send("write\r");
    terminal.wait_for("Allow write_file");
    stop(&mut terminal, 2);

    // The question is gone, so this is a prompt.
    terminal.send("y\r");
    terminal.wait_for("Here.\n[Done]");
    terminal.send("\x04");
    assert_eq!((terminal.exit_code(), home.sh("ls")), (0, String::new()));
}

#[test]
fn the_line_frontend_puts_questions_one_at_a_time() {
    let read = |name| json!({"path": format!("../{name}")});
    let both = Answer::call("read_file", read("one")).and_call("read_file", read("two"));
    let server = ModelServer::start([both, Answer::text("Read.")]);
    let home = example("line_frontend");
    home.sh("echo text | tee ../one ../two");
    let mut terminal = Terminal::start(&with_model(&home, &server), 200, 60);
    terminal.send("go\r");
    for count in [1, 2] {
        wait_until("it asks", || terminal.text().matches("Allow read_file").count() == count);
        terminal.send("y\r");
    }
    terminal.wait_for("[Done]");
    assert_eq!(server.tool_results(), ["text\n", "text\n"]);
}

#[tokio::test]
async fn the_web_frontend_serves_only_the_holder_of_its_token() {
    let server = ModelServer::start([Answer::text("Hello.")]);
    let (home, client) = (example("web_frontend"), loopback_client());
    let start = || {
        let mut site = Running::start(&mut with_model(&home, &server));
        let url = site.lines.next().unwrap().unwrap();
        let (origin, token) = url.split_once("/?").unwrap();
        (site, origin.to_owned(), token.to_owned())
    };
    let ((_site, origin, token), (_, _, other_token)) = (start(), start());
    assert!(origin.starts_with("http://127.0.0.1:") && token.len() == 32, "{origin} {token}");
    let get = async |path, token: &str| {
        client.get(format!("{origin}{path}?{token}")).send().await.unwrap()
    };
    let post = async |op: Value, token: &str| {
        client.post(format!("{origin}/ops?{token}")).json(&op).send().await.unwrap().status()
    };

    for wrong in ["", &token[..31], &other_token] {
        assert_eq!(get("/", wrong).await.status(), 403);
        assert_eq!(get("/events", wrong).await.status(), 403);
        assert_eq!(post(json!({"type": "prompt", "text": "Intruder"}), wrong).await, 403);
    }
    assert_eq!(post(json!({"type": "dance"}), &token).await, 400);
    assert_eq!(post(json!({"type": "prompt", "text": "x".repeat(1 << 20)}), &token).await, 400);
    assert_eq!(post(json!({"type": "prompt", "text": "Hi"}), &token).await, 202);

    let (mut stream, mut events) = (get("/events", &token).await, String::new());
    while !events.contains("turn_ended") {
        events += str::from_utf8(&stream.chunk().await.unwrap().unwrap()).unwrap();
    }
    assert!(events.contains(r#""text":"Hello.""#) && !events.contains("Intruder"), "{events}");
    assert_eq!(server.chats().len(), 1);
}
