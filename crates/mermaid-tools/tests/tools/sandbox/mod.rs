//! Commands under the real sandbox, with a made-up home. Nothing here leaves loopback.

mod files;
mod git;
mod jobs;
mod processes;
mod sockets;

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use mermaid_core::{Access, Confinement, Sandboxing, ToolContext};
use mermaid_testkit::Run;
use mermaid_tools::{Options, SandboxStatus};
use serde_json::json;
use tempfile::TempDir;

use crate::Bench;

const GIT_USER: &str =
    "export GIT_CONFIG_GLOBAL=/dev/null GIT_{AUTHOR,COMMITTER}_{NAME=A,EMAIL=a@a.test}";

impl Bench {
    /// The project is `home/project`, and `home/private` is the calling program's own.
    fn confined() -> Self {
        let keep = TempDir::new().unwrap();
        let home = keep.path().canonicalize().unwrap().join("home");
        fs::create_dir_all(home.join("project")).unwrap();
        let (private, project) = (vec![home.join("private")], home.join("project"));
        let mut options = Options::new(&project);
        (options.private, options.home, options.read_anywhere) = (private, Some(home), true);
        let confinement = Confinement::Sandbox { write_project: true, open_network: false };
        let context = ToolContext { confinement, ..ToolContext::new(project) };
        Self { toolbox: mermaid_tools::toolbox(options).unwrap(), context, _keep: keep }
    }

    fn path(&self, from_project: &str) -> PathBuf {
        self.context.folder.join(from_project)
    }

    /// Runs `line` as the model would.
    async fn sh(&mut self, line: &str) -> Result<String, String> {
        let args = json!({"command": format!("{GIT_USER}; {line}"), "timeout": 60});
        self.call("execute_command", args).await
    }

    /// Those of `lines` that succeed.
    async fn successes<'a>(&mut self, lines: &[&'a str]) -> Vec<&'a str> {
        let mut successes = Vec::new();
        for line in lines {
            successes.extend(self.sh(line).await.is_ok().then_some(line));
        }
        successes
    }

    /// Runs `line` as the user would, outside the sandbox.
    fn user(&self, line: &str) -> String {
        let mut bash = Command::new("bash");
        bash.args(["-ec", &format!("{GIT_USER}; {line}")]).current_dir(&self.context.folder);
        Run::of(&mut bash).succeeded().stdout
    }

    /// Builds `./probe`, which makes the system calls that a shell cannot.
    fn with_probe(self) -> Self {
        self.write("probe.c", include_str!("probe.c"));
        self.user("cc -pthread -o probe probe.c");
        self
    }
}

#[test]
fn the_intent_says_whether_the_command_would_be_held_in() {
    let bench = Bench::confined();
    for (outside, sandbox) in [(false, Sandboxing::Available), (true, Sandboxing::Declined)] {
        let intent =
            bench.intent("execute_command", json!({"command": "ls", "outside_sandbox": outside}));
        assert_eq!(intent.unwrap().access, [Access::Command { line: "ls".into(), sandbox }]);
    }
    let status = mermaid_tools::sandbox_status();
    assert!(
        matches!(&status, SandboxStatus::InForce { name, .. } if name == "Landlock and seccomp")
    );
}

#[tokio::test]
async fn where_part_of_it_cannot_start_a_confined_command_is_not_run() {
    // This thread alone loses the call that the supervisor takes sockets with, as in a container.
    let step = |code: u32, jf, k| libc::sock_filter { code: code as u16, jt: 0, jf, k };
    let mut steps = [
        step(libc::BPF_LD | libc::BPF_ABS, 0, 0),
        step(libc::BPF_JMP | libc::BPF_JEQ, 1, libc::SYS_pidfd_getfd as u32),
        step(libc::BPF_RET, 0, libc::SECCOMP_RET_ERRNO | libc::EPERM as u32),
        step(libc::BPF_RET, 0, libc::SECCOMP_RET_ALLOW),
    ];
    let program = libc::sock_fprog { len: 4, filter: steps.as_mut_ptr() };
    rustix::thread::set_no_new_privs(true).unwrap();
    // SAFETY: `program` describes an array that outlives the call.
    assert_eq!(unsafe { libc::prctl(libc::PR_SET_SECCOMP, 2, &raw const program) }, 0);

    let mut bench = Bench::confined();
    let access = bench.intent("execute_command", json!({"command": "ls"})).unwrap().access;
    assert!(matches!(access[..], [Access::Command { sandbox: Sandboxing::Unavailable(_), .. }]));
    assert!(bench.sh("touch ran").await.unwrap_err().contains("it needs a sandbox"));
    assert!(!bench.path("ran").exists());
}
