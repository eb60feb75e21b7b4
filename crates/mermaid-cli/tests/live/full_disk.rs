//! A disk that fills up during a turn. This needs root, for a small file system of its own.

use mermaid_core::ModelInfo;
use mermaid_testkit::{Answer, ModelServer, Step};
use serde_json::json;

use crate::sandbox::unshare;

#[test]
fn all_that_was_shown_is_saved_and_the_turn_stops_before_more_would_be_lost() {
    let test = || {
        unshare(libc::CLONE_NEWNS);
        let home = crate::home();
        let data = home.data_folder().display().to_string();
        home.sh(&format!(
            "mount --make-rprivate /; mkdir -p {data}; mount -t tmpfs -o size=8m tmpfs {data}"
        ));
        let step = |line: &str, number: usize| {
            let call = json!({"command": format!("{line}; echo result {number}")});
            Answer::text(number.to_string().repeat(500_000)).and_call("execute_command", call)
        };
        let fill = format!("head -c 8M /dev/zero > {data}/filler");
        let script = (0..10).map(|number| step(if number == 0 { &fill } else { "true" }, number));
        let server = ModelServer::serving(ModelInfo::new(5_000_000), script);
        home.use_server(&server, "");
        let run = home.run(["run", "--permissions", "full", "-f", "json", "go"]).exited(1);
        assert!(run.json()["error"].as_str().unwrap().contains("the disk is full"));
        assert!(!run.stderr.contains("not being saved"));
        let steps = run.json()["tool_calls"].as_array().unwrap().len();
        assert!((3..10).contains(&steps), "{steps}");

        let spare = format!(
            "stat -c '%b * %B - %s' {data}/projects/*/*.jsonl | xargs -I@ sh -c 'echo $((@))'"
        );
        assert!(home.sh(&spare).trim().parse::<u64>().unwrap() < 1 << 16, "room is still held");

        home.sh(&format!("rm {data}/filler"));
        let server = ModelServer::serving::<Step>(ModelInfo::new(5_000_000), []);
        server.push([Answer::text("ok")]);
        home.use_server(&server, "");
        home.run(["run", "--continue", "go on"]).succeeded();
        let results = server.tool_results();
        let last_lines = results.iter().map(|it| it.lines().last().unwrap().to_owned());
        assert!(last_lines.eq((0..steps).map(|it| format!("result {it}"))), "{results:?}");
        home.sh(&format!("umount {data}"));
    };
    std::thread::scope(|scope| drop(scope.spawn(test)));
}
