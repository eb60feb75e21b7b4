//! What goes into the [`Ui`](super::Ui), and what comes out.

use std::sync::Arc;

use crossterm::event::{KeyEvent, MouseEvent};
use mermaid_agent::{Conversation, Event, EventKind, Mode, Op, Profile, Prompt};
use mermaid_app::{App, CustomCommand, Error, SlashCommand};
use mermaid_core::{Image, ModelId, Progress, ToolResult};

use crate::chat::Tone;
use crate::dialog::Dialog;
use crate::flows::{Connection, Job};
use crate::theme::Theme;

pub(crate) enum Msg {
    /// The first frame is up.
    Started,
    Key(KeyEvent),
    Paste(String),
    Mouse(MouseEvent),
    Resized,
    Theme(Theme),
    Agent(Event),
    /// The agent's task has panicked.
    Lost,
    Opened(Box<Connection>),
    Reloaded(Arc<App>),
    /// The user chose this model, and it can be used.
    Model(ModelId),
    /// The user chose this agent.
    Profile(Box<Profile>),
    /// The mode that binds the agent with this name, as its file is now.
    AgentMode(String, Option<Mode>),
    /// What a command stands for.
    Submit(Prompt),
    /// For the draft.
    Unsent(Prompt),
    Extras(Vec<CustomCommand>),
    Command(SlashCommand, String),
    Op(Op),
    Rewind {
        place: usize,
        prompt: Prompt,
    },
    Ask(Box<Dialog>),
    /// What a flow waits for, if anything.
    Waiting(Option<Progress>),
    Say(Tone, String),
    Markdown(String),
    Hint(String),
    History(Vec<String>),
    Files(Arc<[String]>),
    /// For the draft.
    Image(Image),
    /// For the draft.
    Text(String),
    /// The draft, back from the editor.
    Edited(String),
    /// The user's own command began or printed something.
    Shell(EventKind),
    ShellEnded {
        line: String,
        result: ToolResult,
    },
    /// No flow is left.
    Settled,
    /// What the command line names cannot be opened.
    Failed(Error),
    Quitting,
}

pub(crate) enum Effect {
    Op(Op),
    /// Close the conversation, and go on with this one.
    Talk(Option<Conversation>),
    Start(Job),
    /// Answer with [`Msg::Extras`] before the next key.
    ReadExtras,
    StopFlows,
    StopShell,
    Copy(String),
    Bell,
    /// Draw everything anew.
    Refresh,
    Suspend,
    /// Open the editor on this draft.
    Edit(String),
    Quit(Option<Error>),
}
