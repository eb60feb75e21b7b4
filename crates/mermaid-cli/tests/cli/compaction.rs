//! Long tasks in small windows, against servers as strict as the real ones.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use mermaid_core::ModelInfo;
use mermaid_testkit::{Answer, HttpResponse, ModelServer, Step};
use serde_json::{Value, json};

use crate::terminal::{ask, enter, open};
use crate::{command, home, scripted};

const TASK: &str = "Go through every part and report.";

/// A model that reads for `steps` steps, and writes a summary whenever it is asked for one.
fn worker(steps: usize) -> ModelServer {
    let taken = Arc::new(AtomicUsize::new(0));
    let script = (0..steps * 2).map(|_| {
        let taken = taken.clone();
        Step::with(move |request: &Value| {
            if request.to_string().contains("replaced by your summary") {
                return Answer::text("Some parts are read.");
            }
            match taken.fetch_add(1, Ordering::SeqCst) {
                step if step < steps => Answer::text("On to the next part. ".repeat(10))
                    .and_call(
                        "read_file",
                        json!({"path": "parts.txt", "offset": step + 1, "limit": 40}),
                    )
                    .with_reasoning("Hm."),
                _ => Answer::text("Finished."),
            }
        })
    });
    ModelServer::serving(ModelInfo::new(8000), script)
}

#[test]
fn a_long_task_finishes_in_a_small_window_in_every_protocol() {
    let protocols = [
        ("openai", 200),
        ("ollama", 70),
        ("anthropic", 70),
        ("gemini", 70),
        ("openai-responses", 70),
    ];
    for (compat, steps) in protocols {
        let (home, server) = (home(), worker(steps));
        let url = server.url() + if compat.starts_with("openai") { "/v1" } else { "" };
        home.configure(&format!(
            "[providers.p]\nbase_url = \"{url}\"\ncompat = \"{compat}\"\ncontext_window = 8000"
        ));
        home.write("AGENTS.md", "Never use semicolons.");
        home.write(
            "parts.txt",
            (0..300).map(|it| format!("part {it} has some words in it\n")).collect::<String>(),
        );
        let report = home.run(["run", "-f", "json", "--model", "p/m", TASK]).succeeded().json();
        assert_eq!(report["response"], "Finished.");
        assert_eq!(report["tool_calls"].as_array().unwrap().len(), steps);

        let requests: Vec<_> = server.chats().iter().map(Value::to_string).collect();
        assert!(requests.iter().all(|it| it.contains(TASK)), "{compat}");
        let last = requests.last().unwrap();
        assert!(
            last.contains("Some parts are read.") && last.contains("Never use semicolons."),
            "{compat}"
        );
    }
}

#[test]
fn output_that_was_cut_is_readable_with_its_secrets_masked() {
    let read_the_middle = Step::with(|request: &Value| {
        let result = *crate::contents(request).last().unwrap();
        let path = result.split_whitespace().find(|word| word.contains("/output/")).unwrap();
        Answer::call(
            "search",
            json!({"pattern": "middle", "path": path.trim_end_matches([']', '.', ','])}),
        )
    });
    let flood = command("seq 50000; echo middle $(cat .env); seq 50000");
    let (home, server) = scripted([flood.into(), read_the_middle, Answer::text("Done.").into()]);
    home.write(".env", "API_TOKEN=tok-1234567890");
    home.run(["run", "go"]).succeeded();
    let [cut, found] = server.tool_results().try_into().unwrap();
    assert!(
        !cut.contains("middle") && found.contains("middle API_TOKEN=[masked:API_TOKEN]"),
        "{found}"
    );
    assert_eq!(home.sh("grep -rl tok-1234567890 ~/.cache || true"), "");
}

/// An answer of about 5,000 tokens.
fn long(end: &str) -> Answer {
    Answer::text("Many words. ".repeat(1700) + end)
}

#[test]
fn a_summary_names_the_running_job_and_it_and_a_subagent_reload_no_model() {
    let ollama = ModelServer::start([
        Answer::call("execute_command", json!({"command": "sleep 600", "background": true})),
        Answer::call("agent", json!({"prompt": "look"})),
        Answer::text("Seen."),
        long("One."),
        Answer::text("The gist."),
        Answer::text("Two."),
    ]);
    let home = home();
    let provider = format!("[providers.p]\nbase_url = \"{}\"\ncompat = \"ollama\"", ollama.url());
    home.configure(&provider);
    let mut terminal = open(&home, &["--model", "p/m", "--allow", "execute_command"]);
    ask(&mut terminal, TASK, "One.");
    ask(&mut terminal, "/compact", "Ctrl+O shows the summary");
    ask(&mut terminal, "go on", "Two.");
    let chats = ollama.chats();
    assert!(chats[5].to_string().contains("The gist.\\nJob 1 is running: sleep 600"));
    assert!(chats[0]["options"]["num_ctx"].is_u64());
    assert!(chats.iter().all(|it| it["options"] == chats[0]["options"]));
}

#[test]
fn a_summary_that_frees_no_room_is_tried_twice_and_changes_nothing() {
    let (home, server) = scripted([long("One."), long("Longer."), long("Longer.")]);
    let mut terminal = open(&home, &[]);
    ask(&mut terminal, TASK, "One.");
    enter(&mut terminal, "/compact", "freed no room");
    server.push([Answer::text("Two.")]);
    ask(&mut terminal, "go on", "Two.");
    let last = server.chats()[3].to_string();
    assert!(last.contains("One.") && !last.contains("Longer."));
}

#[test]
fn the_gauge_counts_prompt_and_tools_though_the_server_counts_nothing() {
    let said =
        json!({"choices": [{"delta": {"content": "word ".repeat(999)}, "finish_reason": "stop"}]});
    let uncounted = HttpResponse::chunked(200, "text/event-stream", [format!("data: {said}\n\n")]);
    let (home, server) = scripted([uncounted.clone(), uncounted]);
    for flags in [&[][..], &["--continue"]] {
        let events = home.run([&["run", "-f", "jsonl", "go"], flags].concat()).succeeded().stdout;
        let mut events = events.lines().map(|it| serde_json::from_str::<Value>(it).unwrap());
        let gauge = events.find_map(|it| it["context_tokens"].as_f64()).unwrap();
        // The scripted server would have counted a token for every four bytes.
        let truth = server.requests().pop().unwrap().body.len() as f64 / 4.0;
        assert!((gauge / truth - 1.0).abs() < 0.15, "{gauge} for {truth}");
    }
}
