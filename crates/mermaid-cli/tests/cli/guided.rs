//! Models that cannot call tools, or that write their calls as text.

use mermaid_core::ModelInfo;
use mermaid_testkit::{Answer, Home, ModelServer, Run, Terminal, wait_until};
use serde_json::{Value, json};

use crate::local_models::with_ollama;
use crate::{contents, home, scripted};

const PRICES: &str =
    "def net(price):\n    return price\n\n\ndef gross(price):\n    return price * 1.1\n";

fn without_tools(replies: &[&str]) -> (Home, ModelServer) {
    let info = ModelInfo { tools: false, ..ModelInfo::new(8192) };
    let (home, ollama) =
        (home(), ModelServer::serving(info, replies.iter().map(|it| Answer::text(*it))));
    home.write("shop/prices.py", PRICES);
    home.write("notes.txt", "Nothing of use.\n");
    (home, ollama)
}

fn run(home: &Home, ollama: &ModelServer, args: &[&str]) -> Run {
    Run::of(&mut with_ollama(home, ollama, &[&["--model", "m"], args].concat()))
}

/// Each action that the schema allows, with the files that it may name.
fn menu(request: &Value) -> Value {
    let entry = |action: &Value| {
        let fields = &action["properties"];
        (
            fields["action"]["const"].as_str().unwrap().to_owned(),
            fields["files"]["items"]["enum"].clone(),
        )
    };
    Value::Object(request["format"]["anyOf"].as_array().unwrap().iter().map(entry).collect())
}

#[test]
fn a_model_without_tools_edits_the_file_that_the_request_points_to() {
    let part = "```python\ndef gross(price):\n     return price  * 1.2\n```";
    let (home, ollama) =
        without_tools(&[r#"{"action": "edit", "files": ["shop/prices.py"]}"#, part]);
    let run = run(&home, &ollama, &["gross() should multiply by 1.2"]).succeeded();
    assert_eq!(run.stdout, "Changed shop/prices.py.\n");
    assert_eq!(home.read("shop/prices.py"), PRICES.replace("1.1", "1.2"));

    let [choice, rewrite] = ollama.chats().try_into().unwrap();
    let menu = menu(&choice);
    assert_eq!(
        json!([menu["edit"], menu["read"]]),
        json!([["shop/prices.py"], ["notes.txt", "shop/prices.py"]])
    );
    assert!(choice["tools"].is_null() && rewrite["format"].is_null());
    assert!(contents(&rewrite).starts_with(&contents(&choice)));
}

#[test]
fn a_question_changes_nothing_and_the_next_turn_extends_the_dialogue() {
    let answer = r#"{"action": "answer"}"#;
    let (home, ollama) = without_tools(&[answer, "By 1.1.", answer, "Nothing."]);
    assert_eq!(
        run(&home, &ollama, &["What does gross multiply by?"]).succeeded().stdout,
        "By 1.1.\n"
    );
    run(&home, &ollama, &["--continue", "What does net do?"]).succeeded();
    let chats = ollama.chats();
    assert!(["edit", "create", "delete"].iter().all(|it| menu(&chats[0]).get(it).is_none()));
    assert!(chats.windows(2).all(|pair| contents(&pair[1]).starts_with(&contents(&pair[0]))));
}

#[test]
fn a_guided_model_passes_the_same_gate() {
    let replies = [
        r#"{"action": "create", "files": ["a.txt"]}"#,
        "```\ntext\n```",
        r#"{"action": "answer"}"#,
        "I may not.",
    ];
    let (home, ollama) = without_tools(&replies);
    home.configure("[permissions]\nmode = \"ask\"\ndeny = [\"read(shop)\"]");
    run(&home, &ollama, &["Create a.txt about gross"]).exited(4);
    assert!(!home.project().join("a.txt").exists());
    assert_eq!(menu(&ollama.chats()[0])["create"], json!(["a.txt"]));
    assert!(ollama.chats().iter().all(|it| !it.to_string().contains("prices")));
}

#[test]
fn a_long_file_is_changed_around_the_line_that_matters() {
    let lines = |middle: &str| {
        let line = |number| {
            if number == 500 { format!("{middle}\n") } else { format!("v{number} = {number}\n") }
        };
        (0..1000).map(line).collect::<String>()
    };
    let (home, ollama) =
        without_tools(&[r#"{"action": "edit", "files": ["long.py"]}"#, "```\nMAX_USERS = 9\n```"]);
    home.write("long.py", lines("MAX_USERS = 5"));
    run(&home, &ollama, &["MAX_USERS should be nine"]).succeeded();
    assert_eq!(home.read("long.py"), lines("MAX_USERS = 9"));
}

#[test]
fn a_rewrite_that_is_none_is_asked_for_once_more_and_never_saved() {
    let replies =
        [r#"{"action": "edit", "files": ["shop/prices.py"]}"#, "```\nI am sorry.\n```", "No."];
    let (home, ollama) = without_tools(&replies);
    assert!(run(&home, &ollama, &["fix gross()"]).stdout.starts_with("I could not work out"));
    assert_eq!(home.read("shop/prices.py"), PRICES);
}

#[test]
fn a_call_written_as_text_runs_through_approval() {
    let call = "<tool_call>\n<function=execute_command>\n<parameter=command>\ntouch a\n</parameter>\n\
        <parameter=timeout>\n5\n</parameter>\n</function>\n</tool_call>";
    let (home, _server) = scripted([call, "Refused.", call, "Done."].map(Answer::text));
    home.run(["run", "--permissions", "ask", "go"]).exited(4);
    assert!(!home.project().join("a").exists());
    home.run(["run", "--permissions", "full", "go"]).succeeded();
    assert!(home.project().join("a").exists());
}

#[test]
fn a_rename_goes_on_to_the_file_that_still_has_the_old_name() {
    let renamed = format!("```\n{}```\n\nAnd so on.", PRICES.replace("gross", "with_tax"));
    let (home, ollama) = without_tools(&[
        r#"{"action": "edit", "files": ["shop/prices.py"]}"#,
        &renamed,
        "```\nprint(with_tax(1))\n```",
    ]);
    home.write("main.py", "print(gross(1))\n");
    run(&home, &ollama, &["Rename gross to with_tax"]).succeeded();
    assert_eq!(home.read("main.py"), "print(with_tax(1))\n");
    assert_eq!(home.read("shop/prices.py"), PRICES.replace("gross", "with_tax"));
}

#[test]
fn typing_warms_a_local_model_with_the_start_of_the_real_request() {
    let (home, ollama) = (home(), ModelServer::start([Answer::text("Hello.")]));
    let mut command = home.command(["--model", "m"]);
    let mut terminal = Terminal::start(command.env("OLLAMA_HOST", ollama.url()), 100, 30);
    terminal.wait_for("ollama/m");
    wait_until("it has warmed the model", || {
        terminal.send("a");
        !ollama.warmings().is_empty()
    });
    terminal.send(" hi");
    terminal.wait_for("hi");
    terminal.send("\r");
    terminal.wait_for("Hello.");
    let [warming, real] = [ollama.warmings(), ollama.chats()].concat().try_into().unwrap();
    let start = |it: &Value| json!([it["messages"][0], it["tools"], it["options"]["num_ctx"]]);
    assert_eq!((start(&warming), &warming["options"]["num_predict"]), (start(&real), &json!(1)));
}
