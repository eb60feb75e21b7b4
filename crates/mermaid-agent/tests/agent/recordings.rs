//! Recordings as regression tests: `docs/replay_debugging.md` says how to add one.

use std::fs;
use std::path::Path;

use mermaid_agent::{Agent, Recording, Replay};
use mermaid_testkit::{Answer, ScriptedProvider};

use crate::probe::{Probe, calls};

#[test]
fn every_kept_recording_replays_as_it_was_recorded() {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/recordings");
    let files: Vec<_> = fs::read_dir(folder).unwrap().map(|it| it.unwrap().path()).collect();
    assert!(!files.is_empty());
    for file in files {
        for step in Replay::open(&file).unwrap().map(Result::unwrap) {
            if let Some(difference) = step.difference {
                panic!("{}:{} differs at {difference}", file.display(), step.line);
            }
        }
    }
}

#[tokio::test]
async fn conversations_that_ran_side_by_side_replay_into_the_same_states_every_time() {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("tape");
    let script = [calls(&["meet"]), calls(&["meet"]), Answer::text("a"), Answer::text("b")];
    let agent = Agent::builder(ScriptedProvider::new(script)).tool(Probe::new());
    let agent = agent.record(Recording::create(&file).unwrap()).build();
    tokio::try_join!(agent.run("one"), agent.run("two")).unwrap();

    let (mut first, mut second) = (Replay::open(&file).unwrap(), Replay::open(&file).unwrap());
    while let Some(step) = first.next().map(Result::unwrap) {
        assert_eq!((&step.difference, &step), (&None, &second.next().unwrap().unwrap()));
        assert_eq!(first.state(step.conversation), second.state(step.conversation));
    }
    assert!([1, 2].iter().all(|&number| first.state(number).unwrap().is_idle()));
}
