use mermaid_core::Confinement;

use crate::Bench;
use crate::jobs::{AWAIT_GO, LISTEN};

#[tokio::test]
async fn a_job_is_held_in_and_guarded_for_life() {
    let mut bench = Bench::confined();
    bench.user("git init -q");
    let later = r#"touch ../out .git/hooks/update; : < /dev/tcp/127.0.0.1/${http_proxy##*:} && echo proxy is up"#;
    bench.background(&format!("{LISTEN}; {AWAIT_GO}; {later}")).await.unwrap();
    bench.write("go", "");
    let text = bench.follow(1).await;
    assert!(text.contains("proxy is up") && text.contains("The sandbox undid"), "{text}");
    assert!(!bench.path("../out").exists() && !bench.path(".git/hooks/update").exists());
}

#[tokio::test]
async fn a_jobs_guard_spares_settings_and_what_was_approved_and_acts_at_the_very_end() {
    let mut bench = Bench::confined();
    bench.user("git init -q");
    let line = format!("{LISTEN}; {AWAIT_GO}; touch .git/hooks/update planted; sleep 600");
    bench.background(&line).await.unwrap();
    bench.write(".mermaid/agents/mine.md", "");
    let confinement = std::mem::replace(&mut bench.context.confinement, Confinement::None);
    bench.sh("touch .git/hooks/pre-push").await.unwrap();
    bench.context.confinement = confinement;
    assert_eq!(bench.sh("true").await.unwrap(), "[Done, with no output.]");

    bench.write("go", "");
    mermaid_testkit::wait_until("the hook is planted", || bench.path("planted").exists());
    bench.toolbox.tools.clear();
    let paths = [".mermaid/agents/mine.md", ".git/hooks/pre-push", ".git/hooks/update"];
    assert_eq!(paths.map(|it| bench.path(it).exists()), [true, true, false]);
}
