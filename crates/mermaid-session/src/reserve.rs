//! Room on the disk that a log keeps for itself during a turn, so that what is shown as done is
//! saved even if the disk has filled up meanwhile.

use std::fs::File;
use std::io;

/// Enough for the longest reply and the results of its calls. Twice this is taken at a time.
const LEAST: u64 = 2 << 20;

#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub(crate) enum Reserve {
    #[default]
    NotTaken,
    /// The file can grow to this length.
    UpTo(u64),
    /// There is less than [`LEAST`] left, and no more to be had.
    RunningOut,
    /// The system has no way to keep room, or there was none to begin with.
    Unavailable,
}

impl Reserve {
    /// Sees to it that there is room left after `coming` bytes more.
    pub(crate) fn top_up(&mut self, file: &File, coming: usize) -> io::Result<()> {
        let length = file.metadata()?.len();
        let needed = length + coming as u64 + LEAST;
        if matches!(*self, Self::UpTo(end) if end >= needed) || *self == Self::Unavailable {
            return Ok(());
        }
        *self = match (allocate(file, length, needed + LEAST), *self) {
            (true, _) => Self::UpTo(needed + LEAST),
            (false, Self::NotTaken) => {
                // An attempt that fails may have taken all that there was.
                file.set_len(length).ok();
                Self::Unavailable
            }
            (false, _) => Self::RunningOut,
        };
        Ok(())
    }

    /// Gives back what was not used.
    pub(crate) fn release(&mut self, file: &File) {
        if matches!(std::mem::take(self), Self::UpTo(_) | Self::RunningOut) {
            file.metadata().and_then(|it| file.set_len(it.len())).ok();
        }
    }
}

/// Gives the file blocks past its end, and leaves its length alone.
#[cfg(target_os = "linux")]
fn allocate(file: &File, from: u64, to: u64) -> bool {
    let (file, mode) = (std::os::fd::AsRawFd::as_raw_fd(file), libc::FALLOC_FL_KEEP_SIZE);
    // SAFETY: the descriptor is open, and the call takes no pointers.
    unsafe { libc::fallocate(file, mode, from as libc::off_t, (to - from) as libc::off_t) == 0 }
}

#[cfg(not(target_os = "linux"))]
fn allocate(_: &File, _: u64, _: u64) -> bool {
    false
}
