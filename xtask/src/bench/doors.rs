//! What a start and a step cost in a small project.

use anyhow::{Context, Result, ensure};
use serde_json::json;

use super::row::{Budget, Figure, Row, median, medians};
use super::stage::{Door, Stage, timed};
use super::turn::peak_memory;
use super::{Settings, inputs};

const FILES: usize = 100;
/// Of each kind, in one run.
const STEPS: usize = 10;

pub(super) fn prompt(settings: &Settings) -> Result<Vec<Row>> {
    let stage = Stage::with(settings, 8192, "");
    let turn = stage.run(&[])?;
    let body = turn.request.json()?;
    turn.finish()?;
    let system = &body["messages"][0];
    ensure!(system["role"] == "system" && body["tools"][0].is_object(), "no prompt in {body}");
    let system = system["content"].as_str().context("no system text")?;
    let bytes = Figure::Bytes((system.len() + body["tools"].to_string().len()) as u64);
    let row = Row::new("System text and tools, window of 8,192 tokens", bytes);
    Ok(vec![row.within(Budget::AtMost(Figure::Bytes(2500)))])
}

pub(super) fn steps(settings: &Settings) -> Result<Vec<Row>> {
    let stage = Stage::new(settings);
    inputs::project(&stage, FILES)?;
    let mut rows = Vec::new();
    for (door, name) in [
        (Door::App, "Terminal app"),
        (Door::Run, "`mermaid run`"),
        (Door::Acp, "`mermaid acp`"),
        (Door::Library, "Library"),
    ] {
        if door == Door::Library && !stage.library_example.exists() {
            eprintln!("No rows for the library: {} is missing", stage.library_example.display());
            continue;
        }
        if door == Door::Acp && !timed(&mut stage.command(["--help"]))?.1.contains(" acp ") {
            eprintln!("No rows for ACP: this binary lacks it");
            continue;
        }
        let [start] = medians(settings.runs * STEPS, |_| Ok([stage.open(door)?.finish()?]))?;
        rows.push(Row::new(format!("{name}: start to first request"), start));
        let times = medians(settings.runs, |_| {
            let mut turn = stage.open(door)?;
            let times = medians(STEPS, |number| {
                let (path, line) = (inputs::path(number), inputs::first_line(number));
                let read = turn.think()?.call("read_file", json!({"path": path}), &line)?;
                let change = json!({"path": path, "old_string": line, "new_string": "Edited"});
                let edit = turn.think()?.call("edit_file", change, "")?;
                ensure!(stage.read(&path).starts_with("Edited\n"), "{path} was not edited");
                Ok([read, edit, turn.think()?.tiny_command(number)?])
            })?;
            turn.finish()?;
            stage.sh("git checkout -q .");
            Ok(times)
        })?;
        let steps = ["a read", "an edit", "a tiny command"].iter().zip(times);
        rows.extend(steps.map(|(step, time)| Row::new(format!("{name}: {step}"), time)));
    }
    Ok(rows)
}

pub(super) fn sandbox(settings: &Settings) -> Result<Vec<Row>> {
    let stage = Stage::new(settings);
    inputs::project(&stage, FILES)?;
    let commands = |mode, outcome| -> Result<_> {
        let mut turn = stage.run(&["--permissions", mode])?;
        let first = turn.think()?.tiny_command(STEPS)?;
        let [later] = medians(STEPS, |number| Ok([turn.think()?.tiny_command(number)?]))?;
        let leave = json!({"command": "touch ../outside; echo status $?"});
        turn.call("execute_command", leave, outcome)?;
        turn.finish()?;
        stage.sh("rm -f ../outside");
        Ok([first, later])
    };
    let [first, later, first_bare, later_bare] = medians(settings.runs, |_| {
        let ([a, b], [c, d]) = (commands("auto", "status 1")?, commands("full", "status 0")?);
        Ok([a, b, c, d])
    })?;
    Ok(vec![
        Row::new("A tiny command in the sandbox", later)
            .beside("In `full`", later_bare)
            .within(Budget::Adds(Figure::Millis(5.0))),
        Row::new("The first, with the sandbox's trial", first).beside("In `full`", first_bare),
    ])
}

pub(super) fn output(settings: &Settings) -> Result<Vec<Row>> {
    const LITTLE: usize = 10_000_000;
    let (stage, much) = (Stage::new(settings), settings.scale * 1_000_000_000);
    let flood = |bytes| format!("yes 'One more line of a long build log' | head -c {bytes}");
    let print = |bytes| -> Result<_> {
        let mut turn = stage.run(&[])?;
        let command = format!("{} && printf '\\nthe-%s' end", flood(bytes));
        let call = json!({"command": command, "timeout": 290});
        let sample = (turn.call("execute_command", call, "the-end")?, peak_memory(turn.id()?)?);
        turn.finish().map(|_| sample)
    };
    let samples = |bytes| -> Result<_> {
        let all = (0..settings.runs.min(3)).map(|_| print(bytes)).collect::<Result<Vec<_>>>()?;
        let memory = Figure::Bytes(median(all.iter().map(|it| it.1)));
        Ok((median(all.iter().map(|it| it.0)), memory))
    };
    let ((_, usual), (time, memory)) = (samples(LITTLE)?, samples(much)?);
    let drain = format!("{} | cat >/dev/null", flood(much));
    let (piped, _) = timed(stage.program("sh").args(["-c", &drain]))?;
    Ok(vec![
        Row::new(format!("Peak memory while a command prints {} GB", settings.scale), memory)
            .beside("10 MB of output", usual)
            .within(Budget::Times(1.1)),
        Row::new("That command's time", time).beside("Piped to `cat`", piped),
    ])
}
