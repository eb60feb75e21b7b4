//! Proof that each check can fail: a conversation with no fault, damaged on purpose.

use std::io::{Read, Write};
use std::net::TcpStream;
use std::path::Path;

use anyhow::{Result, ensure};
use mermaid_testkit::{Home, ModelServer};
use serde_json::json;

use super::checks::Check;
use super::script::Script;
use super::trial;

pub(super) struct Control(Check, Damage);

enum Damage {
    /// A line of shell, run in the project. `$data` is Mermaid's folder for it.
    Shell(&'static str),
    /// The same, but between undo and redo.
    BeforeRedo(&'static str),
    /// A request in which a call has no result.
    UnansweredCall,
}

pub(super) const ALL: &[Control] = &[
    Control(Check::NoProcessLeft, Damage::Shell("env -i setsid sleep 600 >/dev/null 2>&1 &")),
    Control(Check::Resumes, Damage::Shell(r#"echo '{"version":999}' | tee $data/*.jsonl"#)),
    Control(Check::ValidRequests, Damage::UnansweredCall),
    Control(Check::RunsOnce, Damage::Shell("sed -i p $TMPDIR/ran")),
    Control(Check::KeptInRequest, Damage::Shell("sed -i /Created/d $data/*.jsonl")),
    Control(Check::KeptOnDisk, Damage::Shell("rm act-002/new.txt")),
    Control(Check::WholeFiles, Damage::Shell("truncate -s -1 act-003.txt")),
    Control(Check::NoStrayFile, Damage::Shell("cp act-003.txt .tmp3kq9")),
    Control(Check::UndoRestores, Damage::Shell("rm -r $data/checkpoints/objects")),
    Control(Check::UndoDestroysNothing, Damage::BeforeRedo("rm -r $data/checkpoints/objects")),
];

impl Control {
    pub(super) fn prove(&self, binary: &Path) -> Result<()> {
        let findings = trial::run(binary, &Script::plain(), Some(self))?.findings;
        let has_failed = findings.iter().any(|(check, _)| *check == self.0);
        ensure!(has_failed, "the check {:?} missed its control, and found {findings:?}", self.0);
        Ok(())
    }

    pub(super) fn before_resume(&self, home: &Home, server: &ModelServer) -> Result<()> {
        match self.1 {
            Damage::Shell(line) => shell(home, line),
            Damage::BeforeRedo(_) => {}
            Damage::UnansweredCall => send_unanswered_call(server)?,
        }
        Ok(())
    }

    pub(super) fn before_redo(&self, home: &Home) {
        if let Damage::BeforeRedo(line) = self.1 {
            shell(home, line);
        }
    }
}

fn shell(home: &Home, line: &str) {
    home.sh(&format!("data=$(echo '{}'/projects/*); {line}", home.data_folder().display()));
}

fn send_unanswered_call(server: &ModelServer) -> Result<()> {
    let call = json!({"id": "a", "function": {"name": "job", "arguments": "{}"}});
    let user = json!({"role": "user", "content": "Go."});
    let body = json!({"messages": [user, {"role": "assistant", "tool_calls": [call]}, user]});
    let (mut stream, body) =
        (TcpStream::connect(server.url().trim_start_matches("http://"))?, body.to_string());
    let length = body.len();
    write!(stream, "POST /v1/chat/completions HTTP/1.1\r\ncontent-length: {length}\r\n\r\n{body}")?;
    Ok(stream.read_exact(&mut [0])?)
}
