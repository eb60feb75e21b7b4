//! What goes wrong, and when.

use std::time::Duration;

use fastrand::Rng;

#[derive(Debug, Clone, Copy)]
pub(super) enum Fault {
    Signal { number: i32, at: Moment },
    DiskFull { blocks_left: u64, at: Moment },
    StreamCut(Cut),
}

/// A little after one of the events that are not pieces of text, or with none after the start.
#[derive(Debug, Clone, Copy)]
pub(super) struct Moment {
    pub(super) events: usize,
    pub(super) delay: Duration,
}

#[derive(Debug, Clone, Copy)]
pub(super) struct Cut {
    /// Counted from 0.
    pub(super) request: usize,
    pub(super) percent: u8,
    pub(super) drops: bool,
    /// Whether the requests after it fail too.
    pub(super) stays_down: bool,
}

/// `turn_started`, `model_ready` and `prompted`, after which there is a conversation to resume.
const OPENING_EVENTS: usize = 3;

impl Fault {
    /// One for a conversation of this many replies and calls.
    pub(super) fn generate(dice: &mut Rng, replies: usize, calls: usize) -> Self {
        // That is `turn_ended`, so some faults come while the program is shutting down.
        let last = OPENING_EVENTS + 3 * replies + 2 * calls + 1;
        let mut moment = |first| {
            // As many under 0.1 ms as over 3 ms: some steps are very short.
            let delay = Duration::from_secs_f64(10e-6 * 3000f64.powf(dice.f64()));
            Moment { events: dice.usize(first..=last), delay }
        };
        let (at, once_begun) = (moment(0), moment(OPENING_EVENTS));
        match dice.u8(..8) {
            0 | 1 => Self::Signal { number: libc::SIGKILL, at },
            2 => Self::Signal { number: libc::SIGINT, at },
            3 => Self::Signal { number: libc::SIGTERM, at },
            4 => Self::DiskFull { blocks_left: 0, at: once_begun },
            5 => Self::DiskFull { blocks_left: dice.u64(..40), at: once_begun },
            _ => Self::StreamCut(Cut {
                request: dice.usize(..replies),
                percent: dice.u8(..100),
                drops: dice.bool(),
                stays_down: dice.bool(),
            }),
        }
    }

    pub(super) fn moment(self) -> Option<Moment> {
        match self {
            Self::Signal { at, .. } | Self::DiskFull { at, .. } => Some(at),
            Self::StreamCut(_) => None,
        }
    }

    pub(super) fn name(self) -> &'static str {
        match self {
            Self::Signal { number: libc::SIGKILL, .. } => "SIGKILL",
            Self::Signal { number: libc::SIGINT, .. } => "SIGINT",
            Self::Signal { .. } => "SIGTERM",
            Self::DiskFull { .. } => "disk full",
            Self::StreamCut(_) => "stream cut",
        }
    }
}
