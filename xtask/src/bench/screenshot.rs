//! A screenshot of a screen full of text, on an X server of our own.

use std::io::{BufRead, BufReader};

use anyhow::{Context, Result, ensure};
use mermaid_testkit::wait_until;
use serde_json::json;

use super::row::{Budget, Row, medians};
use super::stage::{PROMPT, Running, Stage, timed};
use super::turn::settle;
use super::{Settings, inputs};

/// What both screens are scaled to.
const SENT: &str = "1365x768";

pub(super) fn sizes(settings: &Settings) -> Result<Vec<Row>> {
    [(1920, 1080), (3840, 2160)].into_iter().map(|size| compare(settings, size)).collect()
}

fn compare(settings: &Settings, (width, height): (usize, usize)) -> Result<Row> {
    let stage = Stage::new(settings);
    let mut xvfb = stage.program("Xvfb");
    xvfb.args(["-displayfd", "1", "-nolisten", "tcp", "-screen", "0"]);
    let mut server = Running::start(xvfb.arg(format!("{width}x{height}x24")))?;
    let number = BufReader::new(server.0.stdout.as_mut().context("no pipe")?).lines().next();
    let display = format!(":{}", number.context("Xvfb did not start")??);

    let (columns, lines) = (width / 6, height / 13);
    stage.write("../page", inputs::text(columns * lines).replace('\n', " "));
    let mut xterm = stage.program("xterm");
    xterm.args(["-display", &display, "-fn", "6x13", "-geometry", &format!("{columns}x{lines}")]);
    let window = Running::start(xterm.args(["-e", "cat ../page; touch ../shown; read _"]))?;
    wait_until("xterm shows its text", || stage.path().join("shown").exists());
    [&window, &server].into_iter().try_for_each(|it| settle(it.0.id()))?;

    let [ours, theirs] = medians(settings.runs, |_| {
        let mut run = stage.command(["run", "--allow", "desktop", PROMPT]);
        let mut turn = stage.run_as(run.env("DISPLAY", &display))?;
        let ours = turn.think()?.call("screenshot", json!({}), SENT)?;
        let sent = turn.request.json()?.to_string();
        let picture = sent.split_once(";base64,").map_or("", |it| it.1);
        ensure!(picture.len() > 100_000, "the request has no picture of text");
        turn.finish()?;
        let mut scrot = stage.program("scrot");
        let (taken, _) =
            timed(scrot.args(["--overwrite", "../shot.png"]).env("DISPLAY", &display))?;
        let (scaled, _) = stage.time(&format!("convert ../shot.png -resize {SENT} ../sent.png"))?;
        Ok([ours, taken + scaled])
    })?;
    let row = Row::new(format!("A screenshot of {width}x{height}, sent"), ours);
    Ok(row.beside("`scrot` and `convert`", theirs).within(Budget::Times(0.5)))
}
