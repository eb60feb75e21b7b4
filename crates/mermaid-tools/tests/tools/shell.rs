use std::process::Command;
use std::sync::Arc;

use mermaid_core::{Part, Supervisor};
use mermaid_testkit::wait_until;
use mermaid_tools::Options;
use serde_json::json;
use tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender, unbounded_channel};

use crate::Bench;

struct Watcher(UnboundedSender<String>);

impl Supervisor for Watcher {
    fn show(&self, output: &str) {
        drop(self.0.send(output.into()));
    }
}

fn watched() -> (Bench, UnboundedReceiver<String>) {
    let (sender, shown) = unbounded_channel();
    let mut bench = Bench::new();
    bench.context.supervisor = Arc::new(Watcher(sender));
    (bench, shown)
}

pub(crate) fn is_running(pid: &str) -> bool {
    let pid = sysinfo::Pid::from_u32(pid.trim().parse().unwrap());
    let mut system = sysinfo::System::new();
    system.refresh_processes(sysinfo::ProcessesToUpdate::Some(&[pid]), true);
    system.process(pid).is_some_and(|it| it.status() != sysinfo::ProcessStatus::Zombie)
}

#[tokio::test]
async fn output_shows_live_and_dropping_the_call_ends_the_command() {
    let (bench, mut shown) = watched();
    let args = json!({"command": r"trap '' TERM; sleep 600 & printf '\033[1m%s\n' $!; wait"});
    let pid = tokio::select! {
        result = bench.tool("execute_command").call(&args, &bench.context) => panic!("{result:?}"),
        pid = shown.recv() => pid.unwrap(),
    };
    wait_until("the command has ended", || !is_running(&pid));
}

#[tokio::test]
async fn a_cancelled_command_may_tidy_up_and_spares_earlier_ones() {
    let (mut bench, mut shown) = watched();
    let server = bench.call("execute_command", json!({"command": "sleep 600 & echo $!"})).await;
    shown.recv().await;
    let cancel = bench.context.cancel.clone();
    let args = json!({"command": "trap 'echo tidied; exit' TERM; sleep 600 & echo began; wait"});
    let (result, ()) = tokio::join!(bench.call("execute_command", args), async {
        shown.recv().await;
        cancel.cancel();
    });
    assert_eq!(
        result.unwrap_err(),
        "began\ntidied\n[Interrupted, and stopped before it finished.]"
    );
    assert!(is_running(&server.unwrap()));
}

#[tokio::test]
async fn dropping_the_tool_ends_its_leftovers_and_nothing_else() {
    let mut bystander = Command::new("sleep").arg("600").spawn().unwrap();
    let (mut ours, mut theirs) = (Bench::new(), Bench::new());
    let args = json!({"command": "env -i sleep 600 & echo $!"});
    let our_pid = ours.call("execute_command", args.clone()).await.unwrap();
    let their_pid = theirs.call("execute_command", args).await.unwrap();
    assert!(is_running(&our_pid));
    drop(ours);
    let running = [&our_pid, &their_pid, &bystander.id().to_string()].map(|pid| is_running(pid));
    bystander.kill().unwrap();
    bystander.wait().unwrap();
    assert_eq!(running, [false, true, true]);
}

#[tokio::test]
async fn hidden_variables_never_reach_a_command() {
    let bench = Bench::new();
    let args = json!({"command": "echo ${CARGO_PKG_NAME-hidden} $CARGO_PKG_VERSION"});
    let mut options = Options::new(&bench.context.folder);
    options.hidden_env = vec!["CARGO_PKG_NAME".into()];
    let tool = mermaid_tools::tool("execute_command", options).unwrap();
    let output = tool.call(&args, &bench.context).await.unwrap();
    assert_eq!(Part::join_text(&output.parts), concat!("hidden ", env!("CARGO_PKG_VERSION")));
}

#[tokio::test]
async fn output_is_cut_to_the_cap_between_lines_or_characters() {
    let mut bench = Bench::new();
    let lines = bench.call("execute_command", json!({"command": "seq 100000 300000"})).await;
    assert!(lines.unwrap().lines().all(|line| line.len() == 6 || line.contains("1.4 MB left out")));
    for padding in ["", "a", "ab"] {
        bench.write("a", format!("{padding}{}{padding}", "日".repeat(300_000)));
        let text = bench.call("execute_command", json!({"command": "cat a; false"})).await;
        assert!(!text.unwrap_err().contains('\u{fffd}'));
    }
}
