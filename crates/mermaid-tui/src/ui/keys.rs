//! Who gets a key, a paste or a click: the app, what is open over the input, or the input.

use crossterm::event::{KeyCode, KeyEvent, KeyModifiers, MouseButton, MouseEvent, MouseEventKind};
use mermaid_agent::{Mode, Op};
use ratatui::layout::Position;

use super::{Effect, Find, Link, Pane, Ui};
use crate::chat::Scroll;
use crate::composer::{Action, Field, SidebarAction, dropped_path};
use crate::dialog::{Asking, Verdict};
use crate::flows::Job;

const CONTROL: KeyModifiers = KeyModifiers::CONTROL;
const WHEEL_LINES: i32 = 3;

impl Ui {
    pub(super) fn on_key(&mut self, key: KeyEvent) {
        self.last_key = self.now;
        self.hint.clear();
        match (key.code, key.modifiers) {
            (KeyCode::Char('c'), CONTROL) => self.effects.push(Effect::Quit(None)),
            (KeyCode::Char('z'), CONTROL) => self.effects.push(Effect::Suspend),
            (KeyCode::Char('l'), CONTROL) => self.effects.push(Effect::Refresh),
            (KeyCode::Char('v'), CONTROL) => self.start(Job::Paste),
            (KeyCode::Char('o'), CONTROL) => self.chat.toggle_expanded(),
            (KeyCode::PageUp, _) => self.scroll(0, -1),
            (KeyCode::PageDown, _) => self.scroll(0, 1),
            (KeyCode::Home, CONTROL) => self.chat.scroll(Scroll::Top),
            (KeyCode::End, CONTROL) => self.chat.scroll(Scroll::Bottom),
            _ if !self.dialogs.is_empty() => self.dialog_key(key),
            _ if self.find.is_some() => self.find_key(key),
            _ if self.approval_key(key) || self.sidebar_key(key) => {}
            (KeyCode::Char('f'), CONTROL) => {
                self.find = Some(Find { field: Field::new(), place: None });
            }
            (KeyCode::Char('g'), CONTROL) => {
                self.effects.push(Effect::Edit(self.composer.text()));
            }
            (KeyCode::Char('t'), KeyModifiers::ALT) => self.next_reasoning(),
            (KeyCode::BackTab, _) => self.set_mode(after(&Mode::ALL, Some(self.status.mode))),
            (KeyCode::Tab, _) if self.composer.is_empty() => self.toggle_sidebar(),
            (KeyCode::Up, _) if self.composer.is_empty() && !self.queue.is_empty() => {
                self.unqueue()
            }
            _ => self.composer_key(key),
        }
    }

    fn composer_key(&mut self, key: KeyEvent) {
        let begins_a_prompt = matches!(key.code, KeyCode::Char(it) if it.is_alphanumeric());
        if begins_a_prompt && self.link == Link::Open && !std::mem::replace(&mut self.is_warm, true)
        {
            self.send(Op::Warm);
        }
        let typed = (key.code == KeyCode::Enter).then(|| self.composer.text());
        match self.composer.key(key) {
            Action::None => return,
            Action::NeedFiles => return self.start(Job::Files),
            Action::NeedExtras => return self.effects.push(Effect::ReadExtras),
            Action::Unhandled if key.code == KeyCode::Esc => return self.escape(),
            Action::Unhandled => return,
            Action::Expand(typed) => self.start(Job::Expand(typed)),
            Action::Send(prompt) => self.submit(prompt),
            Action::Command(command, argument) => self.command(command, &argument),
            Action::Shell(line) => self.run_shell(line),
        }
        self.chat.scroll(Scroll::Bottom);
        self.remember(typed.unwrap_or_default());
    }

    fn escape(&mut self) {
        if self.turn.is_some() || self.shell.is_some() || self.task.is_some() {
            self.effects.extend([Effect::Op(Op::Interrupt), Effect::StopShell, Effect::StopFlows]);
        } else if self.composer.is_empty() {
            self.chat.scroll(Scroll::Bottom);
        } else {
            self.remember(self.composer.text());
            self.composer.clear();
        }
    }

    fn unqueue(&mut self) {
        if self.link == Link::Open {
            // The model may be getting it just now, so the agent's answer says what came back.
            return self.send(Op::Unqueue);
        }
        let last = self.queue.pop();
        self.give_back(last.into_iter().collect());
    }

    fn dialog_key(&mut self, key: KeyEvent) {
        if key.code == KeyCode::Esc || self.dialogs.front_mut().is_some_and(|it| it.key(key)) {
            self.dialogs.pop_front();
            self.hold_approval();
        }
    }

    fn find_key(&mut self, key: KeyEvent) {
        let Some(find) = &mut self.find else { return };
        let step = match (key.code, key.modifiers) {
            (KeyCode::Esc, _) => {
                self.chat.find("", 0);
                self.find = None;
                return self.hold_approval();
            }
            (KeyCode::Enter | KeyCode::Up, _) | (KeyCode::Char('f'), CONTROL) => -1,
            (KeyCode::Down, _) => 1,
            _ if find.field.key(key) => 0,
            _ => return,
        };
        find.place = self.chat.find(&find.field.text(), step);
    }

    /// Returns whether an approval used the key.
    fn approval_key(&mut self, key: KeyEvent) -> bool {
        let Some(asking) = self.approvals.front_mut() else { return false };
        if key.code == KeyCode::Esc && asking.reason().is_some() {
            asking.hold(self.now);
            return true;
        }
        match asking.key(key, !self.composer.is_empty(), self.now) {
            Verdict::NotMine => return false,
            Verdict::Used => {}
            Verdict::Decided(decision) => {
                let approval = asking.approval.id;
                self.send(Op::Decide { approval, decision });
                self.close_approval(approval);
            }
        }
        true
    }

    /// Returns whether the sidebar used the key. Any other gives the input its focus back.
    fn sidebar_key(&mut self, key: KeyEvent) -> bool {
        if self.pane != Pane::Focused {
            return false;
        }
        let action = self.sidebar.key(key);
        self.sidebar_did(action)
    }

    fn sidebar_did(&mut self, action: SidebarAction) -> bool {
        if !matches!(action, SidebarAction::None) {
            self.pane = Pane::Shown;
        }
        if let SidebarAction::Mention(path) = &action {
            self.composer.mention(path);
        }
        !matches!(action, SidebarAction::Unhandled)
    }

    pub(super) fn toggle_sidebar(&mut self) {
        self.pane = if self.pane == Pane::Hidden { Pane::Focused } else { Pane::Hidden };
        if self.pane != Pane::Hidden {
            self.start(Job::Files);
        }
    }

    /// Scrolls an approval that does not fit, else the chat.
    fn scroll(&mut self, lines: i32, pages: i32) {
        if !self.approvals.front_mut().is_some_and(|it| it.scroll(lines as isize, pages as isize)) {
            self.chat.scroll(if pages == 0 { Scroll::Lines(lines) } else { Scroll::Pages(pages) });
        }
    }

    pub(super) fn on_paste(&mut self, text: &str) {
        if let Some(dialog) = self.dialogs.front_mut() {
            dialog.paste(text);
        } else if let Some(find) = &mut self.find {
            find.field.paste(text);
            find.place = self.chat.find(&find.field.text(), 0);
        } else if let Some(reason) = self.approvals.front_mut().and_then(Asking::reason) {
            reason.paste(text);
        } else {
            self.hold_approval();
            match dropped_path(text) {
                Some(path) => self.start(Job::Drop { path, text: text.into() }),
                None => self.composer.paste(text),
            }
        }
    }

    pub(super) fn on_mouse(&mut self, mouse: MouseEvent) {
        let at = Position::new(mouse.column, mouse.row);
        let in_sidebar = self.areas.sidebar.contains(at);
        let lines = if mouse.kind == MouseEventKind::ScrollUp { -WHEEL_LINES } else { WHEEL_LINES };
        match mouse.kind {
            MouseEventKind::ScrollUp | MouseEventKind::ScrollDown => match at {
                _ if in_sidebar => self.sidebar.scroll(lines),
                _ if self.areas.chat.contains(at) => self.chat.scroll(Scroll::Lines(lines)),
                _ => self.scroll(lines, 0),
            },
            MouseEventKind::Down(MouseButton::Left) if in_sidebar => {
                let action = self.sidebar.click(at);
                self.sidebar_did(action);
            }
            MouseEventKind::Down(MouseButton::Left) if mouse.modifiers == CONTROL => {
                if let Some(image) = self.chat.image_at(at) {
                    let job = Job::OpenImage(image.clone());
                    self.start(job);
                }
            }
            MouseEventKind::Down(MouseButton::Left) => self.chat.press(at),
            MouseEventKind::Drag(MouseButton::Left) => self.chat.drag(at),
            MouseEventKind::Up(MouseButton::Left) => {
                if let Some(text) = self.chat.release() {
                    self.copy(text);
                }
            }
            _ => {}
        }
    }

    pub(super) fn copy(&mut self, text: String) {
        self.hint = format!("Copied {} characters", text.chars().count());
        self.effects.push(Effect::Copy(text));
    }
}

/// The one after `current`, going round. `all` is not empty.
pub(super) fn after<T: Copy + PartialEq>(all: &[T], current: Option<T>) -> T {
    let place = all.iter().position(|it| Some(*it) == current);
    all[place.map_or(0, |place| (place + 1) % all.len())]
}
