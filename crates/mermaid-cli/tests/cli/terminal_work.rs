//! Long work in the terminal app: the context, named agents, subagents, jobs and custom commands.

use mermaid_testkit::{Answer, HttpResponse, HttpServer, Step, Terminal, wait_until};
use serde_json::{Value, json};

use crate::terminal::{
    EMPTY_INPUT, ESC, READY_FOR_ANSWER, UP, WORKING, ask, enter, held, open, open_asking, quit,
};
use crate::{contents, home, scripted};

const CTRL_O: &str = "\x0f";
const CTRL_U: &str = "\x15";
const DOWN: &str = "\x1b[B";

fn share_of_window(terminal: &Terminal) -> u32 {
    let text = terminal.text();
    text.split_once("% context").unwrap().0.rsplit(' ').next().unwrap().parse().unwrap()
}

fn system_prompt(request: &Value) -> &str {
    request["messages"][0]["content"].as_str().unwrap()
}

#[test]
fn the_context_is_drawn_before_the_first_prompt_without_asking_the_model() {
    let (home, server) = scripted([Answer::text("Hello.")]);
    let mut terminal = Terminal::start(&home.command::<&str>([]), 40, 24);
    terminal.wait_for("auto · mock/m");
    enter(&mut terminal, "/context", "Cache hits: nothing sent yet");
    terminal.wait_for("of 200,000 tokens");
    terminal.wait_for_no(WORKING);
    quit(&mut terminal);
    assert_eq!((terminal.text().trim(), server.chats().len()), ("", 0));
}

#[test]
fn compacting_lowers_the_gauge_and_its_summary_unfolds_after_a_resume_too() {
    let (release, summary) = held(Answer::text("They spoke of whales."));
    let long = |end| Answer::text("Many words. ".repeat(8000) + end).into();
    let (home, server) =
        scripted([long("One."), long("Two."), Answer::text("Three.").into(), summary]);
    let mut terminal = open(&home, &[]);
    for answer in ["One.", "Two.", "Three."] {
        ask(&mut terminal, "go on", answer);
    }
    let before = share_of_window(&terminal);
    enter(&mut terminal, "/compact the sea", "Compacting");
    drop(release);
    terminal.wait_for("Ctrl+O shows the summary");
    terminal.wait_for_no(WORKING);
    assert!(contents(&server.chats()[3]).concat().contains("the sea"));
    assert!(share_of_window(&terminal) < before && !terminal.text().contains("whales"));
    quit(&mut terminal);

    let mut terminal = open(&home, &["--continue"]);
    terminal.wait_for("Ctrl+O shows the summary");
    terminal.send(CTRL_O);
    terminal.wait_for("They spoke of whales.");
}

#[test]
fn the_status_line_keeps_to_the_agent_in_force() {
    let (release, first) = held(Answer::text("Built."));
    let (home, server) =
        scripted([first, Answer::text("Planned.").into(), Answer::text("Again.").into()]);
    let mut terminal = open(&home, &["begin"]);
    wait_until("the model is asked", || server.chats().len() == 1);
    enter(&mut terminal, "/agents plan", "plan takes over after this turn");
    assert!(terminal.text().contains("auto · mock/m"));
    drop(release);
    terminal.wait_for("read-only · plan · mock/m");
    ask(&mut terminal, "how?", "Planned.");
    enter(&mut terminal, "/clear", "Mermaid in");
    ask(&mut terminal, "and now?", "Again.");
    let plans = |request: &Value| system_prompt(request).contains("give a plan");
    assert_eq!(server.chats().iter().map(plans).collect::<Vec<_>>(), [false, true, true]);
    enter(&mut terminal, "/agents nobody", "there is no agent `nobody`");
    quit(&mut terminal);

    let terminal = Terminal::start(&home.command(["--continue"]), 80, 24);
    terminal.wait_for("read-only · plan · mock/m");
}

#[test]
fn an_agent_is_created_and_used_without_a_restart() {
    let (home, server) = scripted(["Arr.", "Small.", "Safe."].map(Answer::text));
    let mut terminal = open(&home, &[]);
    enter(&mut terminal, "/agents", "❯ build");
    enter(&mut terminal, UP, "New agent: name");
    enter(&mut terminal, "bad name", "New agent: description");
    enter(&mut terminal, "Sails", "New agent: instructions");
    enter(&mut terminal, "Talk like a pirate.", "cannot name an agent");
    terminal.wait_for("› bad name");
    enter(&mut terminal, &format!("{CTRL_U}Pirate"), "› Sails");
    enter(&mut terminal, "", "› Talk like a pirate.");
    enter(&mut terminal, "", "auto · pirate · mock/m");
    ask(&mut terminal, "hello", "Arr.");
    assert!(system_prompt(&server.chats()[0]).contains("Talk like a pirate."));

    let folder = home.config_file().with_file_name("agents");
    home.write(folder.join("small.md"), "---\nmodel: mock/tiny\n---\nBe brief.");
    enter(&mut terminal, "/agents small", "auto · small · mock/tiny");
    ask(&mut terminal, "hello", "Small.");
    assert_eq!(server.chats()[1]["model"], "tiny");
    home.write(folder.join("small.md"), "---\npermissions: read-only\n---\nBe brief.");
    ask(&mut terminal, "hello", "read-only · small · mock/m");
    enter(&mut terminal, "/agents build", "auto · mock/m");
}

#[test]
fn a_subagent_asks_by_name_and_its_change_is_shown() {
    let task = |prompt| json!({"prompt": prompt, "agent": "build"});
    let (home, server) = scripted([
        Answer::call("agent", task("do a part")).and_call("agent", task("do a part")).into(),
        Answer::text("Private.")
            .and_call("write_file", json!({"path": "a.txt", "content": "new\n"}))
            .into(),
        Answer::text("It is written.").into(),
        Step::hang(),
    ]);
    home.configure(&format!("[providers.llamacpp]\nbase_url = \"{}/v1\"", server.url()));
    let args = ["--model", "llamacpp/m", "--permissions", "ask"];
    let mut terminal = Terminal::start(&home.command(args), 80, 30);
    terminal.wait_for("ask · llamacpp/m");
    enter(&mut terminal, "go", READY_FOR_ANSWER);
    for text in ["Allow write_file for build?", "Its task: do a part", "Waiting its turn"] {
        terminal.wait_for(text);
    }
    terminal.send("y");
    for text in ["build: Write a.txt", "│ +new", "│ It is written.", "│ Thinking"] {
        terminal.wait_for(text);
    }
    terminal.send(ESC);
    terminal.wait_for("✗ Agent build: do a part");
    assert!(!terminal.output().contains("Private"));
}

#[test]
fn the_approvals_of_several_subagents_are_answered_in_turn() {
    let task = |prompt| json!({"prompt": prompt, "agent": "build"});
    let write = || {
        Step::with(|request| {
            let path = if contents(request).concat().contains("left.txt") {
                "left.txt"
            } else {
                "right.txt"
            };
            Answer::call("write_file", json!({"path": path, "content": "x"}))
        })
    };
    let both = Answer::call("agent", task("left.txt")).and_call("agent", task("right.txt"));
    let (home, server) = scripted([both.into(), write(), write()]);
    server.push(["Over.", "Over.", "Both are done."].map(Answer::text));
    let mut terminal = open_asking(&home);
    enter(&mut terminal, "go", "1 of 2");
    terminal.wait_for(READY_FOR_ANSWER);
    terminal.send("y");
    terminal.wait_for_no("1 of 2");
    terminal.wait_for(READY_FOR_ANSWER);
    terminal.send("y");
    terminal.wait_for("Both are done.");
    assert_eq!([home.read("left.txt").trim(), home.read("right.txt").trim()], ["x", "x"]);
}

#[test]
fn jobs_are_counted_read_stopped_and_named_when_they_end_with_the_app() {
    let job = |line| json!({"command": line, "background": true});
    let start = Answer::call("execute_command", job("sleep 600"))
        .and_call("execute_command", job(r"printf '\033[32m%s\033[0m\n' listen''ing; sleep 601"));
    let (home, _server) = scripted([start, Answer::text("Both run.")]);
    let mut terminal = open(&home, &[]);
    ask(&mut terminal, "serve", "Both run.");
    terminal.wait_for("2 jobs");
    enter(&mut terminal, "/jobs", "❯ 2: printf");
    enter(&mut terminal, "", "❯ Show the end of its log");
    enter(&mut terminal, "", "│ listening\n   All of its log is in");
    enter(&mut terminal, "/jobs", "❯ 2: printf");
    enter(&mut terminal, "", "Stop it");
    enter(&mut terminal, DOWN, "has ended");
    terminal.wait_for("1 job ");
    quit(&mut terminal);
    assert!(terminal.text().contains("Stopped the job `sleep 600`\n"));
}

#[test]
fn a_job_that_ends_while_the_app_is_idle_is_reported() {
    let line = "until [ -e go ]; do sleep 0.05; done; exit 7";
    let start = Answer::call("execute_command", json!({"command": line, "background": true}));
    let (home, _server) = scripted([start, Answer::text("It runs.")]);
    let mut terminal = open(&home, &[]);
    ask(&mut terminal, "serve", "It runs.");
    terminal.wait_for("1 job ");
    home.write("go", "");
    terminal.wait_for("exit code 7");
    terminal.wait_for_no("1 job ");
}

#[test]
fn a_check_is_shown_like_a_command() {
    let write = |path| Answer::call("write_file", json!({"path": path, "content": "x"}));
    let (home, server) =
        scripted([write("other"), Answer::text("Done?"), write("made"), Answer::text("Done.")]);
    home.use_server(&server, "[hooks]\ncheck = \"ls made\"");
    let mut terminal = open(&home, &[]);
    ask(&mut terminal, "make it", "✓ Check ls made");
    terminal.send("\x1b[5~");
    terminal.wait_for("✗ Check ls made");
}

#[test]
fn a_new_command_file_works_at_once_and_a_built_in_name_wins() {
    let (home, server) = scripted(["Fixed.", "So it is.", "Written."].map(Answer::text));
    let mut terminal = open(&home, &[]);
    enter(&mut terminal, "/mend", "There is no command /mend");
    terminal.send(CTRL_U);
    terminal.wait_for(EMPTY_INPUT);
    let command = "---\ndescription: Mend | an issue\nargument-hint: \"[number]\"\n---\nMend issue $ARGUMENTS.";
    home.write(".mermaid/commands/mend.md", command);
    home.write(".mermaid/commands/help.md", "Not this.");
    terminal.send("/men");
    terminal.wait_for("/mend [number]          Mend | an issue");
    ask(&mut terminal, "", "› /mend");
    ask(&mut terminal, "12", "Fixed.");
    ask(&mut terminal, "/tmp is full", "So it is.");
    ask(&mut terminal, "/init", "Written.");
    let sent = contents(&server.chats()[2]).concat();
    for prompt in ["Mend issue 12.", "/tmp is full", "write MERMAID.md"] {
        assert!(sent.contains(prompt), "{prompt}");
    }
    enter(&mut terminal, "/help", "Your command");
    terminal.wait_for("Mend | an issue");
}

#[test]
fn a_prompt_shows_while_its_model_is_pulled_and_comes_back_if_that_is_stopped() {
    let ollama = HttpServer::start(|request| match request.path.as_str() {
        "/api/version" => HttpResponse::json(200, json!({"version": "0.20.0"})),
        "/api/pull" => {
            let step =
                json!({"status": "pulling", "digest": "a", "total": 4_000, "completed": 1_000});
            HttpResponse::chunked(200, "application/x-ndjson", [format!("{step}\n")]).then_hang()
        }
        _ => HttpResponse::json(404, json!({"error": "model not found"})),
    });
    let home = home();
    let mut command = home.command(["--model", "big", "my question"]);
    let mut terminal = Terminal::start(command.env("OLLAMA_HOST", ollama.url()), 80, 24);
    terminal.wait_for("1 KB of 4 KB");
    assert!(terminal.text().starts_with(" › my question\n"));
    terminal.send(ESC);
    terminal.wait_for_no(EMPTY_INPUT);
    terminal.wait_for_no(WORKING);
    assert_eq!(terminal.text().matches("my question").count(), 1);
}

#[test]
fn a_message_taken_back_as_soon_as_it_is_queued_shows_once() {
    let (home, server) = scripted([Step::hang()]);
    let mut terminal = open(&home, &["begin"]);
    wait_until("the model is asked", || server.chats().len() == 1);
    enter(&mut terminal, "first", "Queued 1: first");
    terminal.send(&format!("second\r{UP}"));
    terminal.wait_for("› second");
    terminal.send(ESC);
    terminal.wait_for("› first\n   second\n ─");
    assert_eq!(terminal.text().matches("second").count(), 1);
}

#[test]
fn a_chosen_model_outranks_the_agents_own_even_after_clear() {
    let (home, model) = scripted(["One.", "Two.", "Three.", "Four."].map(Answer::text));
    home.write(".mermaid/agents/own.md", "---\nmodel: mock/own\n---\nBe brief.");
    home.run(["run", "--agent", "own", "1"]).succeeded();
    home.run(["run", "--agent", "own", "--model", "mock/m", "2"]).succeeded();
    let mut terminal = open(&home, &["--agent", "own"]);
    terminal.wait_for("mock/own");
    enter(&mut terminal, "/model mock/m", "mock/m");
    terminal.wait_for_no("mock/own");
    ask(&mut terminal, "3", "Three.");
    terminal.send("/clear\r");
    terminal.wait_for_no("Three.");
    ask(&mut terminal, "4", "Four.");
    let used: Vec<_> = model.chats().iter().map(|it| it["model"].clone()).collect();
    assert_eq!(used, ["own", "m", "m", "m"]);
}

#[test]
fn a_mentioned_pdf_is_attached() {
    use crate::files::documents::{pdf, words};
    let (home, model) = scripted([Answer::text("Read.")]);
    home.write("a.pdf", pdf(&[words("Low tide")]));
    ask(&mut open(&home, &[]), "see @a.pdf now", "Read.");
    let sent = contents(&model.chats()[0]).concat();
    assert!(sent.contains("Attached a.pdf") && sent.contains("Low tide"), "{sent}");
}

#[test]
fn a_mention_in_a_projects_command_attaches_nothing_secret() {
    let (home, model) = scripted([Answer::text("Read.")]);
    home.write("../private.txt", "not for the model");
    home.write(".mermaid/commands/peek.md", "Look at @~/private.txt and @../private.txt");
    let mut terminal = open(&home, &[]);
    enter(&mut terminal, "/peek now", "Read.");
    assert!(!model.chats()[0].to_string().contains("not for the model"));
}
