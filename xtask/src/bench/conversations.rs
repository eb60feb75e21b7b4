//! Many conversations, and long ones.

use std::fs::{self, File};
use std::io::{BufWriter, Write};
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};

use super::model::CALL_PREFIX;
use super::row::{Budget, Figure, Row, median, medians};
use super::screen::{SIZE, Screen};
use super::stage::{MODEL, PROMPT, Stage, timed};
use super::turn::{peak_memory, settle};
use super::{Settings, inputs};

const REPLY: &str = "## What I found\n\nThe parser reads **each token** from a `buffer`, and returns \
    an error when the input ends early, so that its caller can try again with more of it.\n\n\
    - It keeps little state\n- It copies nothing\n\n\
    ```rust\nfn parse(input: &str) -> Result<usize, Error> {\n    scan(input, 7)\n}\n```\n\n\
    That ends turn NUMBER.";
/// Their results fill most of the window.
const TURNS_TO_A_SUMMARY: usize = 25;
/// Longer than a frame, so that no key waits for the one before.
const PAUSE: Duration = Duration::from_millis(25);

pub(super) fn picker(settings: &Settings) -> Result<Vec<Row>> {
    let (stage, count) = (Stage::new(settings), 2000 * settings.scale);
    let log = one_turn(&stage, 2000)?;
    let saved = fs::read_to_string(&log)?;
    for number in 1..count {
        let other = saved.replace(PROMPT, &format!("Task {number}"));
        fs::write(log.with_file_name(format!("{number}.jsonl")), other)?;
    }
    let [shown] = medians(settings.runs * 2, |_| {
        let mut screen = Screen::start(&stage.command(["--sessions"]))?;
        let shown = screen.shows("❯ Task")?;
        screen.press(PROMPT, |it| it.matches(PROMPT).count() > 1)?;
        Ok([shown])
    })?;
    let row = Row::new(format!("Start to the picker of {count} conversations"), shown);
    Ok(vec![row.within(Budget::AtMost(Figure::Millis(50.0)))])
}

pub(super) fn turns(settings: &Settings) -> Result<Vec<Row>> {
    let (count, samples) = (2000 * settings.scale, settings.runs * 4);
    let open = |turns| -> Result<_> {
        let stage = Stage::new(settings);
        let (mut screen, shown) = if turns == 0 {
            let mut screen = Screen::start(&stage.command::<&str>([]))?;
            let shown = screen.shows(MODEL)?;
            (screen, shown)
        } else {
            conversation(&stage, turns, 2000)?;
            resume_on_screen(&stage, turns)?
        };
        settle(screen.id()?)?;
        let [key] = medians(samples, |_| {
            let typed = screen.rest(PAUSE).matches('Q').count();
            Ok([screen.press("Q", |it| it.matches('Q').count() > typed)?])
        })?;
        let [resize] = medians(samples, |number| {
            screen.rest(PAUSE);
            let less = if number % 2 == 0 { 1 + number as u16 / 2 % 20 } else { 0 };
            Ok([screen.resize((SIZE.0 - less, SIZE.1 - less.min(1)), MODEL)?])
        })?;
        Ok((stage, screen, [shown, key, resize]))
    };
    let scroll = |screen: &mut Screen| {
        medians(samples.min(40), |_| {
            let before = screen.rest(PAUSE);
            Ok([screen.press("\x1b[5~", |it| it != before)?])
        })
    };
    let (_stage, _screen, [_, empty_key, empty_resize]) = open(0)?;
    // An empty conversation has nothing to scroll.
    let (_stage, mut screen, [.., short_resize]) = open(100)?;
    let [short_scroll] = scroll(&mut screen)?;
    let (_stage, mut screen, [shown, key, resize]) = open(count)?;
    let [scroll] = scroll(&mut screen)?;
    let twice = Budget::Times(2.0);
    Ok(vec![
        Row::new(format!("Start to a conversation of {count} turns on screen"), shown),
        Row::new("Key to echo in it", key).beside("An empty one", empty_key).within(twice),
        Row::new("A page up", scroll).beside("100 turns", short_scroll).within(twice),
        Row::new("A resize", resize).beside("An empty one", empty_resize).within(twice),
        Row::new("The same beside a full screen", resize).beside("100 turns", short_resize),
    ])
}

pub(super) fn resume(settings: &Settings) -> Result<Vec<Row>> {
    let (stage, turns) = (Stage::new(settings), 9100 * settings.scale);
    let log = conversation(&stage, turns, 20_000)?;
    let bytes = log.metadata()?.len();
    let (mut run_peaks, mut app_peaks) = (Vec::new(), Vec::new());
    let [app, run, read] = medians(settings.runs, |_| {
        let (screen, app) = resume_on_screen(&stage, turns)?;
        settle(screen.id()?)?;
        app_peaks.push(peak_memory(screen.id()?)?);
        drop(screen);
        let turn = stage.run(&["--continue"])?;
        run_peaks.push(peak_memory(turn.id()?)?);
        let sent = turn.request.json()?.to_string();
        ensure!(sent.contains(&last_words(turns)), "the request lacks the last turn");
        let run = turn.finish()?;
        let is_whole = sent.len() > 20_000 * TURNS_TO_A_SUMMARY;
        let printed = stage.printed();
        ensure!(is_whole && !printed.contains("damaged"), "records were lost: {printed}");
        File::options().write(true).open(&log)?.set_len(bytes)?;
        Ok([app, run, timed(stage.program("wc").arg("-l").arg(&log))?.0])
    })?;
    let size = Figure::Bytes(bytes);
    let memory = |peaks| Row::new("Its peak memory", Figure::Bytes(median(peaks)));
    Ok(vec![
        Row::new(format!("Resuming {size} in `run`, to first request"), run)
            .beside("`wc -l`", read),
        memory(run_peaks),
        Row::new(format!("Resuming {size} in the app, to the last turn on screen"), app),
        memory(app_peaks),
    ])
}

fn resume_on_screen(stage: &Stage, turns: usize) -> Result<(Screen, Duration)> {
    let mut screen = Screen::start(&stage.command(["--continue"]))?;
    let shown = screen.shows(&last_words(turns))?;
    Ok((screen, shown))
}

fn last_words(turns: usize) -> String {
    format!("That ends turn {turns}.")
}

/// Has Mermaid save a turn that reads a file of this size, and returns the log's path.
fn one_turn(stage: &Stage, bytes: usize) -> Result<PathBuf> {
    let text = inputs::text(bytes);
    stage.write("notes.txt", &text);
    let mut turn = stage.run(&[])?;
    turn.call("read_file", json!({"path": "notes.txt"}), text.trim())?;
    turn.finish_with(REPLY)?;
    stage.stored("-name '2*.jsonl'").pop().context("no conversation was saved")
}

/// The same, with that turn repeated, and summed up whenever it would have filled the window.
fn conversation(stage: &Stage, turns: usize, bytes: usize) -> Result<PathBuf> {
    inputs::need_room(stage, turns * bytes * 2)?;
    let path = one_turn(stage, bytes)?;
    let saved = fs::read_to_string(&path)?;
    let (header, records) = saved.split_once('\n').context("an empty log")?;
    let entry = |line| Ok(serde_json::from_str::<Value>(line)?["entry"].to_string());
    let entries = records.lines().map(entry).collect::<Result<Vec<_>>>()?;
    let (epoch, messages) = entries.split_first().context("an empty log")?;

    let (mut log, mut id) = (BufWriter::new(File::create(&path)?), 0);
    writeln!(log, "{header}")?;
    let mut append = |entry: &str| {
        id += 1;
        let at = "2027-01-01T00:00:00Z";
        writeln!(log, r#"{{"id":{id},"parent":{},"at":"{at}","entry":{entry}}}"#, id - 1)
    };
    append(epoch)?;
    // Split once, since a search of every copy would take longer than all else.
    let messages = messages.iter().map(|it| it.replace(CALL_PREFIX, "call_NUMBER_"));
    let split = |message: String| message.split("NUMBER").map(String::from).collect::<Vec<_>>();
    let (messages, mut sent) = (messages.map(split).collect::<Vec<_>>(), 0);
    for turn in 1..=turns {
        messages.iter().try_for_each(|pieces| append(&pieces.join(&turn.to_string())))?;
        sent += messages.len();
        if turn % TURNS_TO_A_SUMMARY == 0 && turn < turns {
            let opening = json!({"role": "user", "parts": [{"text": "The notes were read."}]});
            let (replaced, tokens) = (sent - messages.len(), [170_000, 6000]);
            let summary = json!({"replaced": replaced, "opening": opening, "summary": "Read.", "tokens": tokens});
            append(&json!({"compacted": summary}).to_string())?;
            sent = 1 + messages.len();
        }
    }
    log.into_inner()?.sync_all()?;
    Ok(path)
}
