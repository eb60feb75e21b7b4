//! The slash commands that make sense in an editor.

use mermaid_agent::Op;
use mermaid_app::{App, SlashCommand};
use serde_json::{Value, json};

use crate::rpc::Failure;

/// The update that lists them, with the user's own.
pub(crate) fn offer(app: &App) -> Value {
    let describe = |name: &str, description: &str, hint: &str| {
        let input = (!hint.is_empty()).then(|| json!({"hint": hint}));
        json!({"name": name, "description": description, "input": input})
    };
    let built_in = SlashCommand::ALL.iter().filter(|it| op(it.command, "").is_ok());
    let mut all: Vec<_> = built_in.map(|it| describe(it.names[0], it.help, it.argument)).collect();
    let custom = app.custom_commands();
    all.extend(custom.iter().map(|it| describe(&it.name, &it.description, &it.argument_hint)));
    json!({"sessionUpdate": "available_commands_update", "availableCommands": all})
}

/// What a built-in command does. It has no op if it stands for a prompt.
pub(crate) fn op(command: SlashCommand, argument: &str) -> Result<Option<Op>, Failure> {
    Ok(Some(match command {
        SlashCommand::Compact => {
            Op::Compact { focus: (!argument.is_empty()).then(|| argument.into()) }
        }
        SlashCommand::Context => Op::Context,
        SlashCommand::Undo => Op::Undo { dry_run: false },
        SlashCommand::Redo => Op::Redo { dry_run: false },
        SlashCommand::Diff => Op::Diff,
        SlashCommand::Init => return Ok(None),
        _ => {
            let advice = "use the editor's menus, or run `mermaid` in a terminal";
            return Err(Failure::params(format!("that command is the terminal app's: {advice}")));
        }
    }))
}
