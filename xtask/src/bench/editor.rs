//! The least of an editor that `mermaid acp` needs for one turn.

use std::io::{BufRead, BufReader, Write};
use std::path::Path;
use std::process::{Child, ChildStdin};
use std::sync::mpsc::{Receiver, channel};
use std::thread;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};

pub(super) struct Editor {
    input: ChildStdin,
    lines: Receiver<String>,
}

impl Editor {
    /// Opens a conversation with `agent`, whose input and output are piped, and sends `prompt`.
    pub(super) fn prompt(agent: &mut Child, folder: &Path, prompt: &str) -> Result<Self> {
        let (input, output) = agent.stdin.take().zip(agent.stdout.take()).context("no pipes")?;
        let (hand_over, lines) = channel();
        let output = BufReader::new(output).lines().map_while(Result::ok);
        thread::spawn(move || output.map(|line| hand_over.send(line)).all(|it| it.is_ok()));

        let mut editor = Self { input, lines };
        editor.ask("initialize", json!({"protocolVersion": 1, "clientCapabilities": {}}))?;
        editor.result()?;
        editor.ask("session/new", json!({"cwd": folder, "mcpServers": []}))?;
        let session = editor.result()?["sessionId"].take();
        let prompt = json!([{"type": "text", "text": prompt}]);
        editor.ask("session/prompt", json!({"sessionId": session, "prompt": prompt}))?;
        Ok(editor)
    }

    /// Waits for the turn to end well, and hangs up.
    pub(super) fn finish(self) -> Result<()> {
        let result = self.result()?;
        ensure!(result["stopReason"] == "end_turn", "the turn ended with {result}");
        Ok(())
    }

    fn ask(&mut self, method: &str, params: Value) -> Result<()> {
        let request = json!({"jsonrpc": "2.0", "id": method, "method": method, "params": params});
        Ok(self.input.write_all(format!("{request}\n").as_bytes())?)
    }

    fn result(&self) -> Result<Value> {
        loop {
            let line = self.lines.recv_timeout(Duration::from_secs(30));
            let line = line.context("`mermaid acp` does not answer")?;
            let mut message: Value = serde_json::from_str(&line)?;
            if message.get("id").is_some() {
                return message.get_mut("result").map(Value::take).context(line);
            }
        }
    }
}
