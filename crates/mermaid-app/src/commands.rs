//! The slash commands, declared once for every frontend's palette and help.

/// A command as users type and find it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub struct CommandSpec {
    /// What it does.
    pub command: SlashCommand,
    /// Its names without the slash, the full one first.
    pub names: &'static [&'static str],
    /// What may follow it, such as `[name]`.
    pub argument: &'static str,
    /// One line on what it does.
    pub help: &'static str,
}

macro_rules! commands {
    ($($command:ident $names:tt $argument:literal $help:literal)*) => {
        /// Something that the user asks of Mermaid itself, not of the model.
        #[derive(Debug, Clone, Copy, PartialEq, Eq)]
        pub enum SlashCommand {
            $(#[doc = $help] $command,)*
        }

        impl SlashCommand {
            /// Every command, in the order that a palette lists them.
            pub const ALL: &[CommandSpec] = &[
                $(CommandSpec { command: Self::$command, names: &$names, argument: $argument, help: $help },)*
            ];
        }
    };
}

commands! {
    Model       ["model"]       "[provider/name]" "Switch model"
    Reasoning   ["reasoning"]   "[level]"         "Set how hard the model thinks"
    Agents      ["agents"]      "[name]"          "Switch to a named agent, or create one"
    Permissions ["permissions"] "[mode]"          "Set what runs unasked"
    Context     ["context"]     ""                "Show what fills the model's window"
    Compact     ["compact"]     "[focus]"         "Summarise the conversation to make room"
    Clear       ["clear"]       ""                "Start a new conversation"
    Save        ["save"]        "[name]"          "Name this conversation"
    Load        ["load"]        "[id]"            "Open a saved conversation"
    List        ["list"]        ""                "List this project's conversations"
    Undo        ["undo"]        ""                "Take back the last turn's file changes"
    Redo        ["redo"]        ""                "Take back the last undo"
    Rewind      ["rewind"]      ""                "Take conversation and files back to an earlier prompt"
    Diff        ["diff"]        ""                "Show this conversation's file changes"
    Jobs        ["jobs"]        ""                "See and stop background commands"
    Copy        ["copy"]        ""                "Copy the last answer"
    Export      ["export"]      "[file]"          "Write this conversation to a Markdown file"
    Init        ["init"]        ""                "Have the model write this project's MERMAID.md"
    Login       ["login"]       "[provider]"      "Check and store a provider's key"
    CloudSetup  ["cloud-setup"] ""                "Store a key for Ollama Cloud"
    Config      ["config"]      ""                "Edit providers and the default model"
    Mcp         ["mcp"]         ""                "See, add and restart MCP servers"
    Status      ["status"]      ""                "Check providers, sandbox, git and memory"
    Sidebar     ["sidebar"]     ""                "Show or hide the file sidebar"
    Help        ["help", "h"]   ""                "List commands and keys"
    Quit        ["quit", "q"]   ""                "Save and quit"
}

impl SlashCommand {
    /// The command that `line` names after its slash, and the rest of the line.
    pub fn parse(line: &str) -> Option<(Self, &str)> {
        let line = line.strip_prefix('/')?;
        let (name, argument) = line.split_once(char::is_whitespace).unwrap_or((line, ""));
        let spec = Self::ALL
            .iter()
            .find(|spec| spec.names.iter().any(|it| it.eq_ignore_ascii_case(name)))?;
        Some((spec.command, argument.trim()))
    }
}
