//! Large projects: their checkpoints, and a start and a search in one.

use std::fs;

use anyhow::{Result, ensure};
use serde_json::json;

use super::row::{Budget, Figure, Row, medians};
use super::stage::{Stage, timed};
use super::{Settings, inputs};

pub(super) fn checkpoint(settings: &Settings) -> Result<Vec<Row>> {
    let (stage, files) = (Stage::new(settings), 50_000 * settings.scale);
    inputs::project(&stage, files)?;
    let copies = || stage.stored("-type f -path '*/checkpoints/objects/*'").len().min(files);

    let mut copied = files;
    let [first, add] = medians(settings.runs.min(3), |_| {
        stage.sh("rm -rf ../.local ../empty; git init -q ../empty; sync -f .");
        // The copy begins with the turn, so the start counts.
        let mut turn = stage.run(&[])?;
        let first = turn.start + turn.tiny_command(0)?;
        turn.finish()?;
        copied = copied.min(copies());
        stage.sh("sync -f .");
        Ok([first, stage.time("git --git-dir=../empty/.git --work-tree=. add -A")?.0])
    })?;

    let mut turn = stage.run(&[])?;
    turn.think()?.tiny_command(0)?;
    let [later, hurried, status] = medians(settings.runs * 2, |number| {
        let later = turn.think()?.tiny_command(number * 2 + 1)?;
        let hurried = turn.tiny_command(number * 2 + 2)?;
        turn.think()?;
        Ok([later, hurried, stage.time("git status --short")?.0])
    })?;
    let covered = copies();
    let path = inputs::path(files - 1);
    turn.call("execute_command", json!({"command": format!("rm {path}; echo $?")}), "0")?;
    turn.finish()?;
    timed(&mut stage.command(["undo"]))?;
    ensure!(covered < files || fs::exists(stage.project().join(path))?, "undo restored nothing");

    // Past the checkpoints' limits only part of the work is done, which no budget can judge.
    let judged = |what, time, (name, theirs), times, done| {
        let row = |count| Row::new(format!("{what}, {count} files"), time).beside(name, theirs);
        if done < files {
            return row(format!("ONLY {done} of {files}"));
        }
        row(files.to_string()).within(Budget::Times(times))
    };
    let (add, status) = (("`git add -A`", add), ("`git status`", status));
    Ok(vec![
        judged("A command with the first checkpoint", first, add, 0.5, copied),
        judged("A command with a later one", later, status, 2.0, covered),
        judged("The same if the model takes no time", hurried, status, 2.0, covered),
    ])
}

pub(super) fn search(settings: &Settings) -> Result<Vec<Row>> {
    let (stage, files) = (Stage::new(settings), 100_000 * settings.scale);
    inputs::project(&stage, files)?;
    let (path, line) = (inputs::path(files - 1), inputs::first_line(files - 1));
    let found = format!("{path}:1:{line}");
    let mut turn = stage.run(&[])?;
    let crowded = turn.call("search", json!({"pattern": line}), &found)?;
    turn.think()?;
    turn.finish()?;
    let [start, search, rg] = medians(settings.runs, |_| {
        let mut turn = stage.run(&[])?;
        let search = turn.think()?.call("search", json!({"pattern": line}), &found)?;
        ensure!(turn.request.json()?.to_string().contains("Git branch"), "no brief came");
        let start = turn.finish()?;
        let (rg, printed) = stage.time(&format!("rg --line-number {line} ."))?;
        ensure!(printed.contains(&found), "rg found {printed:?}");
        Ok([start, search, rg])
    })?;
    Ok(vec![
        Row::new(format!("Start to first request, {files} files"), start)
            .within(Budget::AtMost(Figure::Millis(100.0))),
        Row::new("`search` of them", search).beside("`rg`", rg).within(Budget::Times(1.2)),
        Row::new("The same during the project's first checkpoint, once", crowded),
    ])
}
