use std::path::PathBuf;
use std::sync::{Arc, Mutex};
use std::time::Duration;
use std::{fmt, fs};

use mermaid_core::{Fact, OutputFile, Supervisor};
use mermaid_tools::{Jobs, Options};
use serde_json::json;

use crate::Bench;
use crate::shell::is_running;

/// Printing its own address makes a background command return at once.
pub(crate) const LISTEN: &str = "echo http://localhost:1/";
pub(crate) const AWAIT_GO: &str = "until [ -e go ]; do sleep 0.01; done";

/// Keeps news, and output files in the project.
struct Loop {
    folder: PathBuf,
    news: Mutex<Vec<(String, Vec<Fact>)>>,
}

struct Writer(fs::File);

impl fmt::Write for Writer {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        std::io::Write::write_all(&mut self.0, text.as_bytes()).or(Err(fmt::Error))
    }
}

impl Supervisor for Loop {
    fn tell(&self, news: String, facts: Vec<Fact>) {
        self.news.lock().unwrap().push((news, facts));
    }

    fn output_file(&self) -> Option<OutputFile> {
        let path = self.folder.join("output");
        Some(OutputFile { writer: Box::new(Writer(fs::File::create(&path).unwrap())), path })
    }
}

/// Here a command with no timeout becomes a job after one second.
fn supervised() -> (Bench, Jobs, Arc<Loop>) {
    let mut bench = Bench::new();
    let mut options = Options::new(&bench.context.folder);
    options.patience = Duration::from_secs(1);
    bench.toolbox = mermaid_tools::toolbox(options.clone()).unwrap();
    let supervisor = Arc::new(Loop { folder: options.folder, news: Mutex::default() });
    bench.context.supervisor = supervisor.clone();
    (bench, options.jobs, supervisor)
}

impl Bench {
    pub(crate) async fn background(&mut self, line: &str) -> Result<String, String> {
        self.call("execute_command", json!({"command": line, "background": true})).await
    }

    /// All that the job still has to say.
    pub(crate) async fn follow(&mut self, id: u32) -> String {
        let mut all = String::new();
        while !all.contains("has ended") {
            all += &self.call("job", json!({"id": id})).await.unwrap();
        }
        all
    }
}

#[tokio::test]
async fn a_job_outlives_its_turn_gives_each_line_once_and_can_be_stopped() {
    let (mut bench, jobs, supervisor) = supervised();
    let started = bench.background(&format!("{LISTEN}; {AWAIT_GO}; echo more; sleep 600")).await;
    let [job] = &jobs.list()[..] else { panic!("{jobs:?}") };
    let (pid, log, url) = (job.pid.unwrap(), job.log.display(), "http://localhost:1/");
    assert_eq!(
        started.unwrap(),
        format!(
            "{url}\n[Running as job 1, PID {pid}. Call job to read more or to stop it. Log: {log} URL: {url}]"
        )
    );
    assert_eq!(bench.context.ledger.running_jobs()[&1], job.command);
    std::mem::take(&mut bench.context.cancel).cancel();

    bench.write("go", "");
    let look = bench.call("job", json!({"id": 1})).await.unwrap();
    assert_eq!(look, format!("more\n[Job 1 is running. URL: {url}]"));
    assert_eq!(fs::read_to_string(&job.log).unwrap(), format!("{url}\nmore\n"));

    let stop = json!({"id": 1, "stop": true});
    assert_eq!(bench.intent("job", stop.clone()).unwrap().access, []);
    assert_eq!(
        bench.call("job", stop).await.unwrap(),
        "[No new output. Job 1 has ended: stopped.]"
    );
    assert!(!is_running(&pid.to_string()) && bench.context.ledger.running_jobs().is_empty());
    assert_eq!(*supervisor.news.lock().unwrap(), []);
}

#[tokio::test]
async fn one_that_ends_at_once_is_an_ordinary_command() {
    let mut bench = Bench::new();
    assert_eq!(bench.background("echo no; exit 3").await.unwrap_err(), "no\n[Exit code 3.]");
    assert_eq!(bench.context.ledger.last_job(), 0);
}

#[tokio::test]
async fn a_slow_command_becomes_a_job_whose_end_is_told() {
    let (mut bench, _, supervisor) = supervised();
    let line = format!("{AWAIT_GO}; echo b; exit 2");
    let started = bench.call("execute_command", json!({"command": line})).await.unwrap();
    assert!(started.starts_with("[Not finished after 1 s. Running as job 1,"), "{started}");
    bench.write("go", "");
    assert!(bench.follow(1).await.ends_with("Job 1 has ended: exit code 2.]"));
    let [(news, facts)] = &supervisor.news.lock().unwrap()[..] else { panic!() };
    assert!(news.starts_with(&format!("Job 1 ({line}) has ended: exit code 2.")), "{news}");
    assert_eq!(*facts, [Fact::JobEnded(1)]);
}

#[tokio::test]
async fn the_user_can_stop_a_server_that_its_shell_left_behind() {
    let (mut bench, jobs, supervisor) = supervised();
    let started = bench.background(&format!("sleep 600 & echo $!; {LISTEN}")).await.unwrap();
    assert_eq!((jobs.stop(1).await, jobs.stop(1).await, jobs.stop(2).await), (true, false, false));
    assert!(!is_running(started.lines().next().unwrap()));
    assert_eq!(jobs.list()[0].ended.as_deref(), Some("stopped"));
    assert_eq!(supervisor.news.lock().unwrap()[0].1, [Fact::JobEnded(1)]);
}

#[tokio::test]
async fn a_timeout_holds_in_the_background_too() {
    let mut bench = Bench::new();
    let args = json!({"command": format!("{LISTEN}; sleep 600"), "background": true, "timeout": 2});
    bench.call("execute_command", args).await.unwrap();
    assert!(bench.follow(1).await.ends_with("Job 1 has ended: timed out.]"));
}

#[tokio::test]
async fn jobs_end_with_the_toolbox_although_their_list_is_kept() {
    let (mut bench, jobs, _) = supervised();
    bench.background(&format!("{LISTEN}; exec env -i sleep 600")).await.unwrap();
    drop(bench);
    assert!(!is_running(&jobs.list()[0].pid.unwrap().to_string()));
}

#[tokio::test]
async fn ids_go_on_from_before_a_restart() {
    let mut bench = Bench::new();
    Arc::make_mut(&mut bench.context.ledger).record(Fact::JobStarted(7, "serve".into()));
    let old = bench.call("job", json!({"id": 7})).await.unwrap_err();
    assert!(old.starts_with("Job 7 is from before Mermaid was restarted"), "{old}");
    let line = format!("{LISTEN}; sleep 600");
    bench.background(&line).await.unwrap();
    let unknown = bench.call("job", json!({"id": 9})).await.unwrap_err();
    assert_eq!(unknown, format!("There is no job 9. Running: 8 ({line})"));
}

#[tokio::test]
async fn output_that_is_cut_is_whole_in_a_file() {
    let (mut bench, ..) = supervised();
    let file = bench.context.folder.join("output");
    for last in [3, 2_000, 200_000] {
        let args = json!({"command": format!("seq {last}"), "timeout": 60});
        let text = bench.call("execute_command", args).await.unwrap();
        let whole = (last > 3).then(|| (1..=last).map(|it| format!("{it}\n")).collect::<String>());
        assert_eq!(text.contains(&format!("whole output is in {} …]", file.display())), last > 3);
        assert!(fs::read_to_string(&file).ok() == whole, "{last}");
    }
}

#[tokio::test]
async fn a_log_stops_growing_and_the_latest_output_is_still_given() {
    let (mut bench, jobs, _) = supervised();
    let flood = "yes $(printf %01000d 0) | head -c 65000000; echo; echo last";
    bench.background(&format!("{LISTEN}; {AWAIT_GO}; {flood}")).await.unwrap();
    bench.write("go", "");
    while jobs.list()[0].ended.is_none() {
        tokio::time::sleep(Duration::from_millis(10)).await;
    }
    let text = bench.follow(1).await;
    assert!(
        text.contains("The first 64.0 MB of output is in") && text.contains("\nlast\n"),
        "{text}"
    );
    assert_eq!(jobs.list()[0].log.metadata().unwrap().len() / 1000, 64_000);
}

#[test]
fn the_command_tools_are_described_briefly() {
    let bench = Bench::new();
    let specs = ["execute_command", "job"].map(|name| bench.tool(name).spec());
    assert_eq!(
        specs.each_ref().map(|spec| spec.signature()),
        [
            "execute_command(command: string, timeout?: integer, background?: boolean, outside_sandbox?: boolean)",
            "job(id: integer, stop?: boolean)",
        ]
    );
    assert!(crate::wire_size(&specs) <= 620, "{} bytes", crate::wire_size(&specs));
}
