//! Writing to the terminal. Whatever passes through here stays text, and a closed stream is no panic.

use std::io::{self, IsTerminal, Write};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use indicatif::{ProgressBar, ProgressStyle};
use mermaid_core::Progress;
use mermaid_core::text::{self, printable};
use serde::Serialize;

/// Standard error: lines that stay, and below them one live line if it is a terminal.
pub(crate) struct Console {
    is_terminal: bool,
    write_line: fn(&str),
    live: Mutex<Live>,
}

#[derive(Default)]
struct Live {
    activity: String,
    bar: Option<ProgressBar>,
    tenths_shown: Option<u64>,
}

impl Console {
    pub(crate) fn new() -> Self {
        Self { is_terminal: io::stderr().is_terminal(), write_line, live: Mutex::default() }
    }

    /// For when the narration is itself the output.
    pub(crate) fn standard_output() -> Self {
        Self { is_terminal: false, write_line: |text| drop(print(text)), live: Mutex::default() }
    }

    pub(crate) fn line(&self, text: &str) {
        self.clear();
        (self.write_line)(text);
    }

    pub(crate) fn warn(&self, message: &str) {
        self.line(&format!("warning: {message}"));
    }

    pub(crate) fn error(&self, message: &str) {
        self.line(&format!("error: {message}"));
    }

    /// Shows what is being waited for and for how long, on a terminal only.
    pub(crate) fn waiting(&self, activity: &str) {
        if self.is_terminal {
            self.progress(&Progress::step(activity));
        }
    }

    /// A bar on a terminal; elsewhere a line for each step and each tenth of a download.
    pub(crate) fn progress(&self, Progress { activity, bytes }: &Progress) {
        let mut live = self.live();
        let is_new = live.activity != *activity;
        if is_new {
            *live = Live { activity: activity.clone(), bar: None, tenths_shown: None };
        }
        if self.is_terminal {
            let bar = live.bar.get_or_insert_with(|| spinner(activity));
            if let Some((done, total)) = *bytes {
                if bar.length().is_none() {
                    bar.set_style(style(
                        "{msg} {wide_bar} {decimal_bytes} of {decimal_total_bytes}, {eta} left",
                    ));
                }
                bar.set_length(total);
                bar.set_position(done);
            }
        } else if let Some((done, total)) = *bytes {
            let tenths = done.saturating_mul(10).checked_div(total);
            if std::mem::replace(&mut live.tenths_shown, tenths) != tenths {
                let (done, total) = (text::size(done), text::size(total));
                (self.write_line)(&format!("{activity}: {done} of {total}"));
            }
        } else if is_new {
            (self.write_line)(activity);
        }
    }

    /// Takes the live line away.
    pub(crate) fn clear(&self) {
        *self.live() = Live::default();
    }

    /// Asks a question on the terminal. With no terminal there is no answer.
    pub(crate) async fn ask(&self, question: &str) -> Option<String> {
        if !io::stdin().is_terminal() {
            return None;
        }
        self.clear();
        write!(io::stderr(), "{} ", printable(question)).ok()?;
        let (answer, answered) = tokio::sync::oneshot::channel();
        std::thread::spawn(move || answer.send(io::stdin().lines().next()));
        answered.await.ok()??.ok()
    }

    fn live(&self) -> MutexGuard<'_, Live> {
        self.live.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

fn spinner(activity: &str) -> ProgressBar {
    let bar = ProgressBar::new_spinner().with_style(style("{spinner} {msg} {elapsed}"));
    let bar = bar.with_message(text::one_line(&printable(activity), 60));
    bar.enable_steady_tick(Duration::from_millis(120));
    bar
}

fn style(template: &str) -> ProgressStyle {
    ProgressStyle::with_template(template).unwrap_or_else(|_| ProgressStyle::default_spinner())
}

fn write_line(text: &str) {
    // There is nowhere left to report that standard error is closed.
    io::stderr().write_all(format!("{}\n", printable(text)).as_bytes()).ok();
}

/// Writes text and a line break to standard output.
pub(crate) fn print(text: &str) -> io::Result<()> {
    writeln!(io::stdout(), "{}", printable(text.trim_end_matches('\n')))
}

/// Writes one line of JSON to standard output.
pub(crate) fn print_json(value: &impl Serialize) -> io::Result<()> {
    // JSON escapes the lower control characters by itself, but terminals obey the upper ones too.
    let mut json = serde_json::to_string(value)?;
    while let Some(control) = json.chars().find(|it| it.is_control()) {
        json = json.replace(control, &format!("\\u{:04x}", u32::from(control)));
    }
    writeln!(io::stdout(), "{json}")
}

/// A reader that has seen enough, such as `head`, is no failure of ours.
pub(crate) fn unless_reader_left(printed: io::Result<()>) -> io::Result<()> {
    printed.or_else(
        |error| if error.kind() == io::ErrorKind::BrokenPipe { Ok(()) } else { Err(error) },
    )
}
