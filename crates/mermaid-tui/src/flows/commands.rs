//! Commands that stand for a prompt, and the help that lists them.

use std::pin::pin;

use futures_util::FutureExt;
use mermaid_agent::Prompt;
use mermaid_app::{App, SlashCommand};

use super::{Flow, Outcome, literal};
use crate::ui::Msg;

const KEYS: &str = "
| Key | Does |
| --- | --- |
| Enter | Send, or queue while the model works |
| Shift+Enter, Ctrl+J | New line |
| Esc | Close a list, else stop the turn, else clear the input |
| Up | Take back a queued message, else input history |
| `/` `@` `!` | Commands; attach a file; run a shell command |
| Tab | Complete; on an empty input, the file sidebar |
| Alt+T, Shift+Tab | Next reasoning level, next permission mode |
| PageUp, PageDown | Scroll |
| Ctrl+O | Expand tool output, reasoning and summaries |
| Ctrl+F | Find in the chat |
| Ctrl+G | Edit the draft in `$EDITOR` |
| Ctrl+V, Ctrl+Click | Paste an image or text; open an image |
| Ctrl+C | Save and quit |
";

impl Flow {
    /// Sends the prompt that `typed` stands for. If it names no command, it may be a sentence that
    /// begins with a path.
    pub(super) async fn expand(&self, typed: Prompt) {
        let line = &typed.text.trim_end().to_owned();
        // A server's prompt takes as long as the server does, so Esc must be able to stop it.
        let mut expanding = pin!(self.app.expand_command(line));
        let expanded = match expanding.as_mut().now_or_never() {
            Some(expanded) => expanded,
            None => self.during("Getting the prompt", expanding).await,
        };
        self.tell(match expanded {
            Ok(Some(mut prompt)) => {
                prompt.images.extend(typed.images);
                Msg::Submit(prompt)
            }
            Ok(None) if line.contains(char::is_whitespace) => Msg::Submit(typed),
            Ok(None) => {
                self.tell(Msg::Hint(format!("There is no command {line}: /help lists them")));
                Msg::Unsent(typed)
            }
            Err(error) => {
                self.report(Err(error.into()));
                Msg::Unsent(typed)
            }
        });
    }

    pub(super) async fn help(&self) -> Outcome {
        let row = |name: &str, argument: &str, help: &str| {
            format!("| {} | {} |\n", literal(&format!("/{name} {argument}")), literal(help))
        };
        let mut help = String::from("| Command | Does |\n| --- | --- |\n");
        help.extend(SlashCommand::ALL.iter().map(|it| row(it.names[0], it.argument, it.help)));
        help += KEYS;
        let extras = self.blocking(App::custom_commands).await?;
        if !extras.is_empty() {
            help += "\n| Your command | Does |\n| --- | --- |\n";
            help.extend(extras.iter().map(|it| row(&it.name, &it.argument_hint, &it.description)));
        }
        self.tell(Msg::Markdown(help));
        Ok(())
    }
}
