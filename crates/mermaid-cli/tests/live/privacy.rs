//! A conversation with a local model contacts that model's server and nothing else. These need root.

mod capture;

use std::collections::{BTreeSet, VecDeque};
use std::process::Command;
use std::sync::{Arc, Mutex};

use mermaid_core::ModelInfo;
use mermaid_testkit::{Answer, Home, ModelServer, Run, Step, Terminal};
use serde_json::{Value, json};

use self::capture::{Capture, NAME_SERVER};

const MODELS: [&str; 3] = ["ollama/m", "llamacpp/m", "own/m"];
const CLOUD_KEYS: [&str; 6] = [
    "ANTHROPIC_API_KEY",
    "OPENAI_API_KEY",
    "GEMINI_API_KEY",
    "OPENROUTER_API_KEY",
    "OLLAMA_API_KEY",
    "HF_TOKEN",
];
const SUMMARY: &str = "The notes are edited.";

struct Scene {
    capture: Capture,
    home: Home,
    server: ModelServer,
    model: &'static str,
}

impl Scene {
    /// Runs `test` in a network of its own, with a model that gives `answers` and, when it is asked
    /// for one, a summary.
    fn play(model: &'static str, answers: Vec<Answer>, test: impl FnOnce(&mut Self) + Send) {
        let isolated = || {
            let (capture, home) = Capture::isolate();
            let answers = Arc::new(Mutex::new(VecDeque::from(answers)));
            let steps = std::iter::repeat_n(answers, 30).map(|answers| {
                Step::with(move |request: &Value| {
                    if request.to_string().contains("replaced by your summary") {
                        return Answer::text(SUMMARY);
                    }
                    answers.lock().unwrap().pop_front().unwrap()
                })
            });
            let server = ModelServer::serving(ModelInfo::new(12_000), steps);
            let provider =
                |name| format!("[providers.{name}]\nbase_url = \"{}/v1\"\n", server.url());
            // Every other provider keeps its real address, which here leads to the capture.
            home.write(home.config_file(), ["llamacpp", "own"].map(provider).concat());
            home.write("AGENTS.md", "Be brief.");
            home.write("notes.txt", "A draft.\n");
            home.sh("git init -q; git add .; git remote add origin https://git.test/project");
            test(&mut Self { capture, home, server, model });
        };
        std::thread::scope(|scope| drop(scope.spawn(isolated)));
    }

    fn command(&self, arguments: &[&str]) -> Command {
        let mut command = self.home.command(arguments);
        command.args(["--model", self.model]).env_remove("HF_ENDPOINT").env_remove("OLLAMA_HOST");
        if self.model.starts_with("ollama") {
            command.env("OLLAMA_HOST", self.server.url());
        }
        command.envs(CLOUD_KEYS.map(|name| (name, "made-up-0123456789")));
        command
    }

    fn model_server(&self) -> String {
        self.server.url().replace("http://", "tcp ")
    }

    /// Checks that the whole of [`conversation`] took place, and then whom it took place with.
    fn assert_private(&mut self) {
        let chats: Vec<_> = self.server.chats().iter().map(Value::to_string).collect();
        for sign in ["Be brief.", "A draft.", "Found by the subagent.", SUMMARY, "Done at last."] {
            assert!(chats.iter().any(|it| it.contains(sign)), "{}: {sign}", self.model);
        }
        assert_eq!(self.home.read("copy.txt"), "A letter.\n");
        assert_eq!(
            self.capture.attempts(),
            BTreeSet::from([self.model_server()]),
            "{}",
            self.model
        );
    }
}

/// Two turns. The first outgrows the window.
fn conversation() -> Vec<Answer> {
    let at_length = |tool, arguments| Answer::text("Well. ".repeat(2000)).and_call(tool, arguments);
    let edit = json!({"path": "notes.txt", "old_string": "draft", "new_string": "letter"});
    vec![
        at_length("read_file", json!({"path": "notes.txt"})),
        at_length("edit_file", edit),
        at_length("execute_command", json!({"command": "cp notes.txt copy.txt"})),
        at_length("agent", json!({"agent": "explore", "prompt": "Find the letter."})),
        Answer::call("search", json!({"pattern": "letter"})),
        Answer::text("Found by the subagent."),
        Answer::call("git_status", json!({})),
        Answer::text("Done at last."),
        Answer::text("Back again."),
    ]
}

#[test]
fn a_run_and_its_resume_contact_only_the_model_server() {
    for model in MODELS {
        Scene::play(model, conversation(), |scene| {
            Run::of(&mut scene.command(&["run", "Edit the notes."])).succeeded();
            Run::of(&mut scene.command(&["run", "--continue", "And now?"])).succeeded();
            scene.assert_private();
        });
    }
}

#[test]
fn the_terminal_app_and_its_resume_contact_only_the_model_server() {
    for model in MODELS {
        Scene::play(model, conversation(), |scene| {
            for (arguments, answer) in
                [(&[][..], "Done at last."), (&["--continue"], "Back again.")]
            {
                let mut terminal = Terminal::start(&scene.command(arguments), 80, 24);
                terminal.wait_for("auto · ");
                terminal.send("Edit the notes.");
                terminal.wait_for("› Edit the notes.");
                terminal.send("\r");
                terminal.wait_for(answer);
                terminal.wait_for_no("Esc stops");
                terminal.send("\x03");
                assert_eq!(terminal.exit_code(), 0);
            }
            scene.assert_private();
        });
    }
}

#[test]
fn an_attempt_at_anything_else_would_be_seen() {
    let fetch = |url| Answer::call("web_fetch", json!({"url": url}));
    let sends = "echo > /dev/udp/127.0.0.1/9; echo > /dev/tcp/2001:db8::7/443; true";
    let answers = vec![
        fetch("http://elsewhere.test/"),
        fetch("http://127.0.0.1:9/"),
        fetch("http://192.0.2.7/"),
        Answer::call("execute_command", json!({"command": sends})),
        Answer::text("ok"),
    ];
    Scene::play("own/m", answers, |scene| {
        Run::of(&mut scene.command(&["run", "--permissions", "full", "go"])).succeeded();
        let seen = scene.capture.attempts();
        let expected = [
            &scene.model_server(),
            &format!("udp {NAME_SERVER}:53"),
            "tcp 127.0.0.1:9",
            "tcp 192.0.2.7:80",
            "udp 127.0.0.1:9",
            "tcp [2001:db8::7]:443",
        ];
        assert!(expected.iter().all(|it| seen.contains(*it)), "{seen:?}");
    });
}
