//! A pseudo-terminal that dates output as it is read, and emulates it only in a lull.
//!
//! The tests' `Terminal` emulates as it reads, which takes longer than a frame does.

use std::io::{Read, Write};
use std::process::Command;
use std::sync::mpsc::{Receiver, channel};
use std::time::{Duration, Instant};
use std::{iter, thread};

use anyhow::{Context, Result};
use portable_pty::{Child, CommandBuilder, MasterPty, PtySize, native_pty_system};

pub(super) const SIZE: (u16, u16) = (120, 40);
const LULL: Duration = Duration::from_millis(3);
const PATIENCE: Duration = Duration::from_secs(60);

pub(super) struct Screen {
    pub(super) child: Box<dyn Child + Send + Sync>,
    pub(super) started: Instant,
    master: Box<dyn MasterPty + Send>,
    keys: Box<dyn Write + Send>,
    output: Receiver<(Instant, Vec<u8>)>,
    emulator: vt100::Parser,
}

impl Screen {
    pub(super) fn start(command: &Command) -> Result<Self> {
        let (cols, rows) = SIZE;
        let pair = native_pty_system().openpty(PtySize { rows, cols, ..PtySize::default() })?;
        let mut program = CommandBuilder::new(command.get_program());
        program.args(command.get_args());
        program.cwd(command.get_current_dir().context("no working folder")?);
        program.env_clear();
        program.env("TERM", "xterm-256color");
        command.get_envs().for_each(|(name, value)| program.env(name, value.unwrap_or_default()));

        let (mut reader, (hand_over, output)) = (pair.master.try_clone_reader()?, channel());
        thread::spawn(move || {
            let mut bytes = [0; 1 << 16];
            while let Ok(count @ 1..) = reader.read(&mut bytes) {
                hand_over.send((Instant::now(), bytes[..count].to_vec())).ok();
            }
        });
        let emulator = vt100::Parser::new(rows.try_into()?, cols.try_into()?, 0);
        let (keys, started) = (pair.master.take_writer()?, Instant::now());
        let child = pair.slave.spawn_command(program)?;
        Ok(Self { child, started, master: pair.master, keys, output, emulator })
    }

    pub(super) fn id(&self) -> Result<u32> {
        self.child.process_id().context("no process id")
    }

    /// The time from the start until `text` is shown.
    pub(super) fn shows(&mut self, text: &str) -> Result<Duration> {
        Ok(self.until(|shown| shown.contains(text))? - self.started)
    }

    /// The time from `keys` until the text on the screen passes `check`.
    pub(super) fn press(&mut self, keys: &str, check: impl Fn(&str) -> bool) -> Result<Duration> {
        let pressed = Instant::now();
        self.keys.write_all(keys.as_bytes())?;
        Ok(self.until(check)? - pressed)
    }

    /// The time from a change of size until `footer` is on the new last line.
    pub(super) fn resize(&mut self, (cols, rows): (u16, u16), footer: &str) -> Result<Duration> {
        self.emulator.screen_mut().set_size(rows.try_into()?, cols.try_into()?);
        let resized = Instant::now();
        self.master.resize(PtySize { rows, cols, ..PtySize::default() })?;
        let last = usize::from(rows) - 1;
        Ok(self.until(|it| it.lines().nth(last).is_some_and(|it| it.contains(footer)))? - resized)
    }

    /// Waits until nothing has been drawn for `quiet`, and returns the text.
    pub(super) fn rest(&mut self, quiet: Duration) -> String {
        self.emulate(Vec::new(), quiet);
        self.text()
    }

    fn until(&mut self, check: impl Fn(&str) -> bool) -> Result<Instant> {
        let deadline = Instant::now() + PATIENCE;
        loop {
            let left = deadline.saturating_duration_since(Instant::now());
            let first = self.output.recv_timeout(left).ok().filter(|_| !left.is_zero());
            let first = first.with_context(|| format!("the screen stays at:\n{}", self.text()))?;
            if let Some(drawn) = self.emulate(vec![first], LULL).filter(|_| check(&self.text())) {
                return Ok(drawn);
            }
        }
    }

    /// Takes in a `burst` of output up to its `lull`, and returns when its end was read.
    fn emulate(&mut self, mut burst: Vec<(Instant, Vec<u8>)>, lull: Duration) -> Option<Instant> {
        burst.extend(iter::from_fn(|| self.output.recv_timeout(lull).ok()));
        burst.iter().for_each(|(_, bytes)| self.emulator.process(bytes));
        Some(burst.last()?.0)
    }

    fn text(&self) -> String {
        self.emulator.screen().rows(0, SIZE.0).map(|row| row + "\n").collect()
    }
}

impl Drop for Screen {
    fn drop(&mut self) {
        if matches!(self.child.try_wait(), Ok(None)) {
            self.child.kill().and_then(|()| self.child.wait()).ok();
        }
    }
}
