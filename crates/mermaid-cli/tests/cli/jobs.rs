//! Background commands, as a model meets them.

use mermaid_testkit::{Answer, ModelServer};
use serde_json::json;

use crate::files::{GO, assert_says, results_of};
use crate::shell::{sh, survivors};

#[test]
fn a_server_is_read_and_stopped_unasked_and_one_that_is_left_ends_with_the_run() {
    let home = crate::home();
    let server = "echo $$ >> pids; echo Serving on http://127.0.0.1:1/
        until [ -e go ]; do sleep 0.01; done; echo GET /; exec sleep 600";
    let start = || Answer::call("execute_command", json!({"command": server, "background": true}));
    let job = |args| Answer::call("job", args);
    let steps = [
        start(),
        sh("touch go"),
        job(json!({"id": 1})),
        job(json!({"id": 1, "stop": true})),
        start(),
    ];
    let mut binary = home.command(["run", "--allow", "execute_command", "go"]);
    let results = results_of(&mut binary, &home, steps);
    assert_says(&results[0], "Serving on http://127.0.0.1:1/\n[Running as job 1, PID ");
    assert_says(&results[2], "GET /\n[Job 1 is running. URL: http://127.0.0.1:1/]");
    assert_says(&results[3], "Job 1 has ended: stopped.");
    assert_says(&results[4], "Running as job 2");
    assert_eq!(survivors(&home), "");
}

#[test]
fn a_job_that_ends_is_news_and_output_that_was_cut_is_in_a_file() {
    let home = crate::home();
    let line = "echo http://localhost:1/; until [ -e go ]; do sleep 0.01; done; seq 100000; exit 3";
    let server = ModelServer::start([
        Answer::call("execute_command", json!({"command": line, "background": true})),
        sh("touch go; sleep 2"),
        Answer::call("job", json!({"id": 1})),
        Answer::text("ok"),
    ]);
    home.use_server(&server, "");
    home.run(GO).succeeded();
    assert_says(&format!("{:?}", server.chats()[3]), ") has ended: exit code 3.");
    let result = &server.tool_results()[2];
    let file = result.split_once("output is in ").unwrap().1.split_once(" …]").unwrap().0;
    assert_eq!(std::fs::read_to_string(file).unwrap().lines().count(), 100_001);
}
