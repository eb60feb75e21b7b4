//! Runs each example as its reader would, against scripted servers.
//!
//! `cargo test -p examples` builds the examples first. With `--test examples`, it does not.

#![cfg(test)]
#![cfg(unix)]

mod agents;
mod alone;
mod frontends;
mod promises;
mod rig;

use std::fs;
use std::path::Path;

#[test]
fn every_example_is_declared_run_by_a_test_and_listed_in_the_guide() {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR"));
    let files = |inner| fs::read_dir(folder.join(inner)).unwrap().map(|it| it.unwrap().path());
    let tests = files("tests/examples").chain(files("tests/live"));
    let tests: String = tests.map(|it| fs::read_to_string(it).unwrap()).collect();
    let (manifest, guide) =
        (include_str!("../../Cargo.toml"), include_str!("../../../docs/embedding.md"));

    for file in files(".").filter(|it| it.extension().is_some_and(|it| it == "rs")) {
        let name = file.file_stem().unwrap().to_str().unwrap();
        assert!(manifest.contains(&format!("path = \"{name}.rs\"")), "{name} is not in Cargo.toml");
        assert!(tests.contains(&format!("example(\"{name}\")")), "no test runs {name}");
        assert!(guide.contains(&format!("(../examples/{name}.rs)")), "the guide lacks {name}");
        let how_to_run = format!("cargo run -p examples --example {name}");
        assert!(fs::read_to_string(&file).unwrap().contains(&how_to_run), "say how to run {name}");
    }
}

#[test]
fn the_agent_is_under_twenty_lines() {
    assert!(include_str!("../../agent.rs").lines().count() < 20);
}
