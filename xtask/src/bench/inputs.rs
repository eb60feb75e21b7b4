//! Made-up text and projects, the same on every run.

use std::time::Duration;
use std::{fs, thread};

use anyhow::{Result, ensure};

use super::stage::Stage;

const FILE_BYTES: usize = 2000;

/// Lines of made-up words in ASCII.
pub(super) fn text(bytes: usize) -> String {
    let mut random = fastrand::Rng::with_seed(1);
    let character = |at| match random.u8(..6) {
        _ if at % 60 == 59 => '\n',
        0 => ' ',
        _ => random.lowercase(),
    };
    (0..bytes).map(character).collect()
}

/// Fills the project with `files` files of 2 KB, 50 to a folder, and commits them as one pack.
pub(super) fn project(stage: &Stage, files: usize) -> Result<()> {
    // A block each in the project, in its checkpoint and in the yardstick's repository, and the pack.
    need_room(stage, files * 15_000)?;
    let (text, mut random) = (text(1 << 20), fastrand::Rng::with_seed(2));
    for number in 0..files {
        let path = stage.project().join(path(number));
        if number % 50 == 0 {
            fs::create_dir_all(path.with_file_name(""))?;
        }
        let body = &text[random.usize(..text.len() - FILE_BYTES)..][..FILE_BYTES];
        fs::write(path, format!("{}\n{body}\n", first_line(number)))?;
    }
    stage.write(".gitignore", "target/\n*.log\n");
    let git =
        "[user]\nname = a\nemail = a@localhost\n[gc]\nauto = 0\n[maintenance]\nauto = false\n";
    stage.write("../.gitconfig", git);
    // Neither git nor a checkpoint trusts the time of a file that was only just written.
    thread::sleep(Duration::from_secs(2));
    stage.sh("git init -q; git -c core.bigFileThreshold=1 -c core.compression=0 add -A");
    stage.sh("git commit -qm Start; sync -f .");
    Ok(())
}

pub(super) fn path(number: usize) -> String {
    format!("part{}/module{}/file{number}.rs", number / 1000, number / 50)
}

/// No other file holds it.
pub(super) fn first_line(number: usize) -> String {
    format!("Marker_{number}_here")
}

pub(super) fn need_room(stage: &Stage, bytes: usize) -> Result<()> {
    let free: usize = stage.sh("df --output=avail -B1 . | tail -1").trim().parse()?;
    ensure!(free > bytes, "needs {} MB in the temp folder; set TMPDIR", bytes / 1_000_000);
    Ok(())
}
