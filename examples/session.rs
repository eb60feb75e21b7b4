//! `mermaid-session` alone: log a conversation that spoils a file, find it again, and undo the
//! damage. It all happens in temporary folders.
//!
//! `cargo run -p examples --example session`

use std::fs;

use anyhow::Context;
use mermaid_core::{CancellationToken, Message};
use mermaid_session::{Entry, Origin, Reach, Store};

fn main() -> anyhow::Result<()> {
    let (project, data) = (tempfile::tempdir()?, tempfile::tempdir()?);
    let poem = project.path().join("poem.txt");
    fs::write(&poem, "Full fathom five")?;

    let store = Store::new(data.path());
    let checkpoints = store.checkpoints(project.path());
    let mut log = store.create();
    log.append(&Entry::message(Message::user("Make the poem metric")))?;

    // Whatever changes between `begin` and `end` is this turn's, whichever program does it.
    let origin = Origin { conversation: log.id().into(), turn: 1, entry: log.last_id() };
    let bracket = checkpoints.begin(origin, Reach::Project, &CancellationToken::new())?;
    fs::write(&poem, "Full 9.144 metres")?;
    checkpoints.end(bracket)?;
    drop(log); // It is locked while it is open.

    for summary in store.list()? {
        println!("{:?}, entries: {}", summary.title, store.open(&summary.id)?.entries.len());
        println!("The poem: {}", fs::read_to_string(&poem)?);
        print!("{}", checkpoints.undo(Some(&summary.id), false)?.context("nothing to undo")?);
        println!("The poem: {}", fs::read_to_string(&poem)?);
    }
    Ok(())
}
