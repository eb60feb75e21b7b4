//! What a tool is given for one call.

use std::fmt;
use std::path::PathBuf;
use std::sync::Arc;

use async_trait::async_trait;

use crate::{Access, CancellationToken, Change, Confinement, Fact, Ledger, Output};

/// The surroundings of one tool call. Tools keep no state of their own about a conversation.
#[derive(Clone)]
pub struct ToolContext {
    /// The real path of the working folder, which relative paths start from.
    pub folder: PathBuf,
    /// Fires on an interrupt. A tool should then return what it has within two seconds.
    pub cancel: CancellationToken,
    /// The most bytes of text worth returning. Anything longer loses its middle, and is kept whole
    /// in a file for the model to read.
    pub output_cap: usize,
    /// How to hold in any program that the call starts.
    pub confinement: Confinement,
    /// Globs over real paths, in any letter case, that a tool which reads a whole folder must pass over.
    pub unreadable: Vec<String>,
    /// The real paths that the call was permitted to touch. A tool must refuse if its arguments have
    /// come to lead elsewhere. Empty before the call is judged.
    pub permitted: Vec<PathBuf>,
    /// What the conversation has seen and changed so far.
    pub ledger: Arc<Ledger>,
    /// Whoever is watching the call.
    pub supervisor: Arc<dyn Supervisor>,
}

impl ToolContext {
    /// A context for using a tool directly, in the folder at this real path, with no confinement.
    /// [`Toolbox::context`](crate::Toolbox::context) gives a safer one.
    pub fn new(folder: impl Into<PathBuf>) -> Self {
        Self {
            folder: folder.into(),
            cancel: CancellationToken::new(),
            output_cap: 32 * 1024,
            confinement: Confinement::None,
            unreadable: Vec::new(),
            permitted: Vec::new(),
            ledger: Arc::default(),
            supervisor: Arc::new(Unattended),
        }
    }

    /// Takes in a call's facts, as the loop would, so that later calls know them.
    pub fn learn(&mut self, output: &Output) {
        let ledger = Arc::make_mut(&mut self.ledger);
        output.facts.iter().cloned().for_each(|fact| ledger.record(fact));
    }
}

/// A running call's line to the loop.
#[async_trait]
pub trait Supervisor: Send + Sync {
    /// Shows output while the call runs. It never blocks, and is dropped if nobody keeps up.
    fn show(&self, _output: &str) {}

    /// Asks for an access that the call's intent could not foresee, such as a host that a command
    /// turns out to need. The answer may take as long as the user does.
    async fn permit(&self, _access: Access) -> bool {
        false
    }

    /// Tells the model something with its next request, such as that a job has ended. The user
    /// sees its first line. This works after the call is over too, and never blocks.
    fn tell(&self, _news: String, _facts: Vec<Fact>) {}

    /// Fires when the conversation is over, and whatever it left running should end. It is the
    /// same token for all of its calls and its subagents', so it also tells conversations apart.
    fn conversation(&self) -> Option<CancellationToken> {
        None
    }

    /// A new file that the model may read, for output that is too long to return.
    fn output_file(&self) -> Option<OutputFile> {
        None
    }

    /// All that the conversation has changed, by commands too, oldest first. Unset if it keeps no
    /// checkpoints, and then [`Ledger::changes`] is all that is known.
    async fn changes(&self) -> Option<Vec<Change>> {
        None
    }
}

/// See [`Supervisor::output_file`].
pub struct OutputFile {
    /// Where it is.
    pub path: PathBuf,
    /// Appends to it at once, with secrets masked.
    pub writer: Box<dyn fmt::Write + Send>,
}

struct Unattended;

impl Supervisor for Unattended {}
