//! The prompt that is being written.

mod clipboard;
mod editor;
mod field;
mod fuzzy;
mod history;
mod key;
mod layout;
mod list;
mod paths;
mod sidebar;
#[cfg(test)]
mod tests;
mod tokens;
mod view;
mod vim;

use std::sync::Arc;

use crossterm::event::{KeyCode, KeyEvent, KeyEventKind};
use mermaid_agent::Prompt;
use mermaid_app::{CustomCommand, SlashCommand, config::Keymap};
use mermaid_core::Image;

pub(crate) use self::{
    clipboard::{Clipboard, Pasted, osc52},
    field::Field,
    fuzzy::fuzzy,
    paths::{dropped_path, mentions},
    sidebar::{Sidebar, SidebarAction},
};
use self::{
    editor::Editor,
    fuzzy::Files,
    history::History,
    key::Key,
    layout::{Layout, Viewport},
    list::{Choice, List},
    tokens::Tokens,
    vim::{Outcome, Vim},
};

/// The editor for the prompt, with its history, palette and file list. It does no I/O.
#[derive(Default)]
pub(crate) struct Composer {
    draft: Editor,
    tokens: Tokens,
    history: History,
    files: Files,
    /// The commands beyond the built-in ones, as of when the palette last opened.
    extras: Vec<CustomCommand>,
    list: Option<List>,
    vim: Option<Vim>,
    /// Vim's `:` line, colon included, which is shown in place of the draft.
    command_line: Option<Editor>,
    viewport: Viewport,
}

/// What a key asks of the app.
#[derive(Debug, Clone, PartialEq)]
pub(crate) enum Action {
    None,
    /// Not the composer's key.
    Unhandled,
    Send(Prompt),
    Command(SlashCommand, String),
    /// What looks like a command, but is not a built-in one.
    Expand(Prompt),
    /// The line after its `!`.
    Shell(String),
    /// Asks for a call of [`Composer::set_files`].
    NeedFiles,
    /// Asks for a call of [`Composer::set_extras`].
    NeedExtras,
}

impl Composer {
    pub(crate) fn new(keymap: Keymap) -> Self {
        Self { vim: (keymap == Keymap::Vim).then(Vim::default), ..Self::default() }
    }

    pub(crate) fn key(&mut self, event: KeyEvent) -> Action {
        if event.kind == KeyEventKind::Release {
            return Action::None;
        }
        let key = Key::from(event);
        let action = self
            .list_key(key)
            .or_else(|| self.command_line_key(key))
            .unwrap_or_else(|| self.draft_key(key));
        if self.vim.as_ref().is_some_and(Vim::is_normal) {
            vim::rest_on_character(&mut self.draft);
        }
        action
    }

    /// Adds text that was not typed. A large paste is folded; Tab beside it unfolds it.
    pub(crate) fn paste(&mut self, text: &str) {
        if let Some(line) = &mut self.command_line {
            line.insert(&field::on_one_line(text));
            self.list = None;
        } else {
            let text = self.tokens.quote(text, self.draft.cursor() == 0);
            self.put(&text);
        }
    }

    pub(crate) fn attach_image(&mut self, image: Image) {
        let token = self.tokens.image(image);
        self.put(&token);
    }

    pub(crate) fn insert(&mut self, text: &str) {
        let text = self.tokens.escape(text);
        self.put(&text);
    }

    /// Inserts `path` as a mention, quoted and set apart as it needs.
    pub(crate) fn mention(&mut self, path: &str) {
        let joined = self.draft.before().ends_with(|c: char| !c.is_whitespace());
        self.insert(&format!("{}{} ", if joined { " " } else { "" }, paths::mention(path)));
    }

    /// Puts a prompt back, before whatever is typed. Its mentions stand for its attachments.
    pub(crate) fn restore(&mut self, prompt: Prompt) {
        let mut text = self.tokens.quote(&prompt.text, true);
        text.extend(prompt.images.into_iter().map(|image| self.tokens.image(image)));
        if !text.is_empty() && !self.is_empty() {
            text.push('\n');
        }
        let cursor = text.len() + self.draft.cursor();
        self.draft.go(0);
        self.put(&text);
        self.draft.go(cursor);
    }

    /// The draft with its pastes unfolded, and without its images.
    pub(crate) fn text(&self) -> String {
        self.tokens.expand(self.draft.text()).text
    }

    /// Replaces the text and keeps the images.
    pub(crate) fn set_text(&mut self, text: &str) {
        let text = self.tokens.escape(text) + &self.tokens.only_images(self.draft.text());
        self.draft.seal();
        self.draft.replace(0..self.draft.text().len(), &text);
        self.draft.seal();
        (self.list, self.command_line) = (None, None);
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.draft.text().is_empty()
    }

    /// Moves the draft into the history.
    pub(crate) fn clear(&mut self) {
        self.history.push(self.draft.load(String::new()));
        (self.list, self.command_line) = (None, None);
    }

    /// Sets what was sent before this composer existed.
    pub(crate) fn set_history(&mut self, oldest_first: Vec<String>) {
        self.history.set_stored(oldest_first);
    }

    pub(crate) fn set_files(&mut self, paths: Arc<[String]>) {
        self.files.set(paths);
        if self.list.as_ref().is_some_and(List::is_of_files) {
            self.refresh_list();
        }
    }

    pub(crate) fn set_extras(&mut self, extras: Vec<CustomCommand>) {
        self.extras = extras;
        self.refresh_list();
    }

    pub(crate) fn mode_label(&self) -> Option<&'static str> {
        self.vim.as_ref().map(|vim| if vim.is_normal() { "NORMAL" } else { "INSERT" })
    }

    fn put(&mut self, text: &str) {
        self.draft.insert(text);
        (self.list, self.command_line) = (None, None);
    }

    fn list_key(&mut self, key: Key) -> Option<Action> {
        let list = self.list.as_mut()?;
        let choice = list.selected()?;
        match key {
            Key::Plain(KeyCode::Up) | Key::Ctrl('p') => list.step(-1),
            Key::Plain(KeyCode::Down) | Key::Ctrl('n') => list.step(1),
            Key::Plain(KeyCode::Esc) => (self.list, self.command_line) = (None, None),
            Key::Plain(code @ (KeyCode::Tab | KeyCode::Enter)) => {
                let editor = self.command_line.as_mut().unwrap_or(&mut self.draft);
                let typed = list.start..editor.cursor();
                let (word, runs) = match choice {
                    Choice::Command { name, runs, .. } => (name, runs),
                    Choice::File(path) => {
                        let word = self.tokens.escape(&paths::mention(&path));
                        let typed_in_full = editor.text()[typed.clone()] == word;
                        (word, typed_in_full)
                    }
                };
                let runs = runs && code == KeyCode::Enter;
                editor.seal();
                editor.replace(typed, &(word + if runs { "" } else { " " }));
                self.list = None;
                if runs {
                    return None;
                }
            }
            _ => return None,
        }
        Some(Action::None)
    }

    fn command_line_key(&mut self, key: Key) -> Option<Action> {
        let mut line = self.command_line.take()?;
        self.list = None;
        Some(match key {
            Key::Plain(KeyCode::Esc) => Action::None,
            Key::Plain(KeyCode::Enter) => {
                let line = line.text().replacen(':', "/", 1);
                command(&line).unwrap_or_else(|| Action::Expand(line.into()))
            }
            _ => {
                let handled = line.key(key);
                self.command_line = line.text().starts_with(':').then_some(line);
                self.refresh_list();
                if handled { Action::None } else { Action::Unhandled }
            }
        })
    }

    fn draft_key(&mut self, key: Key) -> Action {
        let key = match self.vim.as_mut().map(|vim| vim.key(key, &mut self.draft)) {
            None => key,
            Some(Outcome::Pass(key)) => key,
            Some(Outcome::Handled) => {
                self.list = None;
                return Action::None;
            }
            Some(Outcome::CommandLine) => {
                self.command_line = Some(Editor::with_text(":"));
                return self.refresh_list();
            }
        };
        let length = self.draft.text().len();
        match key {
            Key::NewLine => self.draft.type_text("\n"),
            Key::Plain(KeyCode::Enter) if self.draft.before().ends_with('\\') => {
                self.draft.replace(self.draft.cursor() - 1..self.draft.cursor(), "\n");
            }
            Key::Plain(KeyCode::Enter) => return self.submit(),
            Key::Plain(KeyCode::Up) | Key::Ctrl('p') => return self.move_vertically(-1),
            Key::Plain(KeyCode::Down) | Key::Ctrl('n') => return self.move_vertically(1),
            Key::Plain(KeyCode::Tab) | Key::Ctrl('d') if length == 0 => return Action::Unhandled,
            Key::Plain(KeyCode::Tab) => match self.tokens.paste_beside(&self.draft) {
                Some((token, text)) => {
                    let text = self.tokens.unfold(&text, token.start == 0);
                    self.draft.seal();
                    self.draft.replace(token, &text);
                    self.draft.seal();
                    return Action::None;
                }
                None => return self.refresh_list(),
            },
            Key::Char(c) => {
                // Undo takes back a word at a time, but in vim a whole insertion.
                if c == ' ' && self.vim.is_none() {
                    self.draft.seal();
                }
                self.draft.type_text(&self.tokens.escape(&c.to_string()));
            }
            _ if self.draft.key(key) => {}
            _ => return Action::Unhandled,
        }
        if self.draft.text().len() == length {
            self.list = None;
            return Action::None;
        }
        self.refresh_list()
    }

    fn refresh_list(&mut self) -> Action {
        let was_open = self.list.is_some();
        self.list = match &self.command_line {
            Some(line) => List::of_commands(line, ':', &self.extras),
            None if self.vim.as_ref().is_some_and(Vim::is_normal) => None,
            None => List::of_commands(&self.draft, '/', &self.extras)
                .or_else(|| List::of_files(&self.draft, &mut self.files)),
        };
        match self.list.as_ref().map(List::is_of_files) {
            Some(true) if self.files.ask() => Action::NeedFiles,
            Some(false) if !was_open => Action::NeedExtras,
            _ => Action::None,
        }
    }

    fn move_vertically(&mut self, step: isize) -> Action {
        self.list = None;
        let layout = Layout::new(self.draft.text(), &self.tokens, self.viewport.width);
        if let Some(cursor) = self.viewport.step(&layout, self.draft.cursor(), step) {
            self.draft.go(cursor);
        } else if let Some(text) = self.history.step(-step, self.draft.text(), &mut self.tokens) {
            self.draft.load(text);
        }
        Action::None
    }

    fn submit(&mut self) -> Action {
        self.list = None;
        let prompt = self.tokens.expand(self.draft.text());
        let (typed, line) = (self.draft.text(), prompt.text.trim_end());
        if line.is_empty() && prompt.images.is_empty() {
            return Action::None;
        }
        let action = match line.split_at_checked(1) {
            Some(("!", "")) if typed.starts_with('!') => return Action::None,
            Some(("!", rest)) if typed.starts_with('!') => Some(Action::Shell(rest.trim().into())),
            Some(("/", rest)) if typed.starts_with('/') => match command(line) {
                None if rest.split(char::is_whitespace).next().is_some_and(list::is_name) => {
                    Some(Action::Expand(prompt.clone()))
                }
                built_in => built_in.filter(|_| !rest.contains('\n')),
            },
            _ => None,
        };
        // Only a prompt takes images along, so they wait for one.
        let leaves_images = matches!(action, Some(Action::Shell(_) | Action::Command(..)));
        let waiting = leaves_images.then(|| self.tokens.only_images(typed));
        self.clear();
        self.draft.load(waiting.unwrap_or_default());
        self.files.expire();
        self.vim = self.vim.take().map(|_| Vim::default());
        action.unwrap_or(Action::Send(prompt))
    }
}

fn command(line: &str) -> Option<Action> {
    SlashCommand::parse(line).map(|(command, rest)| Action::Command(command, rest.into()))
}
