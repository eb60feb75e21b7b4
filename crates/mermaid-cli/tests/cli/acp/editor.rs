//! An editor's end of `mermaid acp`.

use std::io::{BufRead, BufReader, Write};
use std::path::Path;
use std::process::Child;
use std::sync::mpsc::{self, Receiver};
use std::time::Duration;

use mermaid_testkit::{Home, Run};
use serde_json::{Value, json};

pub(super) struct Editor {
    pub(super) child: Child,
    lines: Receiver<String>,
    /// All that has come since the last prompt.
    pub(super) seen: Vec<Value>,
    /// The session that requests are for.
    pub(super) session: Value,
    requests: u64,
}

impl Editor {
    pub(super) fn start(home: &Home, flags: &[&str]) -> Self {
        let mut command = home.command(["acp"]);
        command.args(flags).current_dir(home.path()).stdin(std::process::Stdio::piped());
        let (mut child, (sender, lines)) = (command.spawn().unwrap(), mpsc::channel());
        let output = BufReader::new(child.stdout.take().unwrap());
        std::thread::spawn(move || output.lines().try_for_each(|it| sender.send(it.unwrap())));
        Self { child, lines, seen: Vec::new(), session: Value::Null, requests: 0 }
    }

    /// With a session in the project.
    pub(super) fn open(home: &Home, flags: &[&str]) -> Self {
        let mut editor = Self::start(home, flags);
        editor.new_session(&home.project(), json!([]));
        editor
    }

    pub(super) fn new_session(&mut self, cwd: &Path, servers: Value) -> Value {
        let answer = self.call("session/new", json!({"cwd": cwd, "mcpServers": servers}));
        self.session = answer["sessionId"].clone();
        answer
    }

    pub(super) fn write(&mut self, line: &str) {
        self.child.stdin.as_ref().unwrap().write_all(format!("{line}\n").as_bytes()).unwrap();
    }

    pub(super) fn request(&mut self, method: &str, mut params: Value) -> u64 {
        self.requests += 1;
        params["sessionId"] = self.session.clone();
        let id = self.requests;
        self.write(
            &json!({"jsonrpc": "2.0", "id": id, "method": method, "params": params}).to_string(),
        );
        id
    }

    /// The result of a request, or its error.
    pub(super) fn answer(&mut self, id: u64) -> Value {
        let answer = self.wait(|it| it["id"] == id && it["method"].is_null());
        answer.get("result").unwrap_or(&answer["error"]).clone()
    }

    pub(super) fn call(&mut self, method: &str, params: Value) -> Value {
        let id = self.request(method, params);
        self.answer(id)
    }

    pub(super) fn begin(&mut self, text: &str) -> u64 {
        self.seen.clear();
        self.request("session/prompt", json!({"prompt": [{"type": "text", "text": text}]}))
    }

    pub(super) fn prompt(&mut self, text: &str) -> Value {
        let id = self.begin(text);
        self.answer(id)
    }

    /// What a prompt that must end well is answered with.
    #[track_caller]
    pub(super) fn ask(&mut self, text: &str) -> String {
        assert_eq!(self.prompt(text), json!({"stopReason": "end_turn"}));
        self.text("agent_message_chunk")
    }

    pub(super) fn cancel(&mut self) {
        let params = json!({"sessionId": self.session});
        self.write(
            &json!({"jsonrpc": "2.0", "method": "session/cancel", "params": params}).to_string(),
        );
    }

    /// Takes the next request for permission.
    pub(super) fn question(&mut self) -> Value {
        let question = self.wait(|it| it["method"] == "session/request_permission");
        self.seen.retain(|it| *it != question);
        question
    }

    pub(super) fn decide(&mut self, question: &Value, option: &str) {
        let outcome = match option {
            "cancelled" => json!({"outcome": option}),
            _ => json!({"outcome": "selected", "optionId": option}),
        };
        let result = json!({"outcome": outcome});
        self.write(&json!({"jsonrpc": "2.0", "id": question["id"], "result": result}).to_string());
    }

    /// The first message that is `wanted`. Every line on the way must be the protocol's.
    pub(super) fn wait(&mut self, wanted: impl Fn(&Value) -> bool) -> Value {
        loop {
            if let Some(message) = self.seen.iter().find(|it| wanted(it)) {
                return message.clone();
            }
            let line = self.lines.recv_timeout(Duration::from_secs(30));
            let line = line.unwrap_or_else(|why| panic!("{why}, after {}", json!(self.seen)));
            let message: Value = serde_json::from_str(&line).unwrap();
            assert_eq!(message["jsonrpc"], "2.0");
            self.seen.push(message);
        }
    }

    pub(super) fn wait_for_update(&mut self, kind: &str, holding: &str) -> Value {
        let is_it = |it: &Value| it["sessionUpdate"] == kind && it.to_string().contains(holding);
        self.wait(|it| is_it(&it["params"]["update"]))["params"]["update"].clone()
    }

    pub(super) fn updates(&self, kind: &str) -> Vec<Value> {
        let ours =
            self.seen.iter().map(|it| &it["params"]).filter(|it| it["sessionId"] == self.session);
        ours.map(|it| it["update"].clone()).filter(|it| it["sessionUpdate"] == kind).collect()
    }

    pub(super) fn text(&self, kind: &str) -> String {
        self.updates(kind).iter().filter_map(|it| it["content"]["text"].as_str()).collect()
    }

    /// Each tool call as it stands after its updates.
    pub(super) fn calls(&self) -> Vec<Value> {
        let mut calls = self.updates("tool_call");
        for update in self.updates("tool_call_update") {
            let call =
                calls.iter_mut().find(|it| it["toolCallId"] == update["toolCallId"]).unwrap();
            call.as_object_mut().unwrap().extend(update.as_object().unwrap().clone());
        }
        calls
    }

    /// Closes the input, and expects a quiet end.
    pub(super) fn quit(self) {
        assert_eq!(Run::from(self.child.wait_with_output().unwrap()).succeeded().stderr, "");
    }
}
