//! What is on screen, and how messages change it. No I/O: that is asked for as [`Effect`]s.

mod agents;
mod commands;
mod events;
mod jobs;
mod keys;
mod link;
mod message;
mod status;
mod view;

use std::collections::VecDeque;
use std::mem;
use std::sync::Arc;
use std::time::Instant;

use mermaid_agent::{AgentId, Event, EventKind, Op, Profile, Prompt};
use mermaid_app::{App, Choices, Jobs, ModelChoice, SlashCommand};
use mermaid_core::{Part, Progress, ToolResult};

pub(crate) use self::message::{Effect, Msg};
use self::status::{Activity, Status};
use crate::Start;
use crate::chat::Chat;
use crate::composer::{Composer, Field, Sidebar};
use crate::dialog::{Asking, Dialog};
use crate::flows::Job;
use crate::theme::Theme;

pub(crate) struct Ui {
    app: Arc<App>,
    /// From the command line.
    choices: Choices<'static>,
    theme: Theme,
    chat: Chat,
    composer: Composer,
    sidebar: Sidebar,
    pane: Pane,
    /// The first is shown.
    dialogs: VecDeque<Dialog>,
    approvals: VecDeque<Asking>,
    find: Option<Find>,
    /// Shown until the next key.
    hint: String,
    status: Status,
    link: Link,
    /// Whether this conversation has been told that the user is typing.
    is_warm: bool,
    /// The conversation's id, once there is something to resume.
    session: Option<String>,
    /// The id that it will have then.
    session_to_be: Option<String>,
    /// Prompts that wait for the next step, or for a conversation.
    queue: Vec<Prompt>,
    /// A command that waits for the conversation to open.
    early_command: Option<(SlashCommand, String)>,
    /// The agent that the user chose, until it can take over.
    next_agent: Option<Profile>,
    /// The conversation's background commands.
    jobs: Option<Jobs>,
    /// Which of them went with the last conversation, held until the chat has been replaced.
    stopped_jobs: Option<String>,
    turn: Option<Activity>,
    /// Whether the turn is one that only measures the window.
    is_measuring: bool,
    /// What a flow is waiting for.
    task: Option<Activity>,
    /// The user's own command.
    shell: Option<Activity>,
    areas: view::Areas,
    last_key: Instant,
    now: Instant,
    effects: Vec<Effect>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Link {
    Closed,
    Opening,
    Open,
}

/// The file sidebar.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Pane {
    Hidden,
    Shown,
    Focused,
}

struct Find {
    field: Field,
    /// Which match is shown, and of how many.
    place: Option<(usize, usize)>,
}

impl Ui {
    pub(crate) fn new(start: Start, theme: Theme) -> Self {
        let Start { app, mut choices, prompt, pick_session } = start;
        choices.attended = true;
        let model = match choices.model.clone().or_else(|| app.default_model().ok()?) {
            Some(ModelChoice::Served(model)) => Some(model),
            _ => None,
        };
        let mode = choices.mode.unwrap_or(app.config.permissions.mode);
        let mut effects =
            vec![Effect::Start(Job::Begin { choices: choices.clone(), pick_session })];
        effects.extend(app.config.ui.show_sidebar.then_some(Effect::Start(Job::Files)));
        Self {
            chat: Chat::new(theme),
            composer: Composer::new(app.config.ui.keymap),
            sidebar: Sidebar::new(),
            pane: if app.config.ui.show_sidebar { Pane::Shown } else { Pane::Hidden },
            dialogs: VecDeque::new(),
            approvals: VecDeque::new(),
            find: None,
            hint: String::new(),
            status: Status::new(model, choices.reasoning, mode),
            link: Link::Opening,
            is_warm: false,
            session: None,
            session_to_be: None,
            queue: prompt
                .into_iter()
                .filter(|it| !it.trim().is_empty())
                .map(Prompt::from)
                .collect(),
            early_command: None,
            next_agent: None,
            jobs: None,
            stopped_jobs: None,
            turn: None,
            is_measuring: false,
            task: None,
            shell: None,
            areas: view::Areas::default(),
            last_key: Instant::now(),
            now: Instant::now(),
            app: Arc::new(app),
            choices,
            theme,
            effects,
        }
    }

    pub(crate) fn update(&mut self, msg: Msg, now: Instant) -> Vec<Effect> {
        self.now = now;
        match msg {
            Msg::Started => self.start(Job::History),
            Msg::Key(key) => self.on_key(key),
            Msg::Paste(text) => self.on_paste(&text),
            Msg::Mouse(mouse) => self.on_mouse(mouse),
            Msg::Resized => self.effects.push(Effect::Refresh),
            Msg::Theme(theme) => {
                self.theme = theme;
                self.chat.set_theme(theme);
            }
            Msg::Agent(event) => self.on_event(event),
            Msg::Lost => self.on_lost(),
            Msg::Opened(connection) => self.on_opened(*connection),
            Msg::Reloaded(app) => self.on_reloaded(app),
            Msg::Model(model) => self.set_model(model),
            Msg::Profile(agent) => self.set_agent(*agent),
            Msg::AgentMode(name, mode) if name == self.status.agent.name => {
                self.status.agent.mode = mode;
            }
            Msg::AgentMode(..) => {}
            Msg::Submit(prompt) => self.submit(prompt),
            Msg::Unsent(prompt) => self.composer.restore(prompt),
            Msg::Extras(extras) => self.composer.set_extras(extras),
            Msg::Command(command, argument) => self.command(command, &argument),
            Msg::Op(op) => self.send(op),
            Msg::Rewind { place, prompt } => {
                self.send(Op::Rewind { place });
                self.composer.restore(prompt);
            }
            Msg::Ask(dialog) => self.dialogs.push_back(*dialog),
            Msg::Waiting(None) => self.task = None,
            Msg::Waiting(Some(progress)) => {
                self.task.get_or_insert(Activity::new("", now)).progress = progress;
            }
            Msg::Say(tone, text) => self.chat.say(tone, &text),
            Msg::Markdown(text) => self.chat.say_markdown(&text),
            Msg::Hint(text) => self.hint = text,
            Msg::History(lines) => self.composer.set_history(lines),
            Msg::Files(files) => {
                self.composer.set_files(files.clone());
                self.sidebar.set_files(files);
            }
            Msg::Image(image) => self.composer.attach_image(image),
            Msg::Text(text) => self.composer.paste(&text),
            Msg::Edited(text) => self.composer.set_text(&text),
            Msg::Shell(kind) => self.show(kind),
            Msg::ShellEnded { line, result } => self.on_shell_ended(&line, result),
            Msg::Settled => self.on_settled(),
            Msg::Failed(error) => self.effects.push(Effect::Quit(Some(error))),
            Msg::Quitting => {
                self.effects.extend([Effect::Op(Op::Interrupt), Effect::StopShell]);
                self.remember(self.composer.text());
                self.stop_jobs();
            }
        }
        mem::take(&mut self.effects)
    }

    pub(crate) fn app(&self) -> &Arc<App> {
        &self.app
    }

    /// The id of the conversation that is in the chat.
    pub(crate) fn session(&self) -> Option<&String> {
        self.session.as_ref()
    }

    pub(crate) fn is_in_turn(&self) -> bool {
        self.turn.is_some()
    }

    /// What stays in the terminal afterwards.
    pub(crate) fn farewell(&self) -> String {
        let answer = self.chat.last_answer().map(|text| format!("{}\n\n", text.trim_end()));
        let jobs = self.stopped_jobs.iter().map(|line| format!("{line}\n"));
        let resume = self.session.iter().map(|id| format!("To go on: mermaid --resume {id}\n"));
        let mut text: String = answer.into_iter().chain(jobs).chain(resume).collect();
        text.retain(|it| !it.is_control() || it == '\n' || it == '\t');
        text
    }

    fn send(&mut self, op: Op) {
        self.effects.push(Effect::Op(op));
    }

    fn start(&mut self, job: Job) {
        self.effects.push(Effect::Start(job));
    }

    /// Puts an event of the app's own in the chat.
    fn show(&mut self, kind: EventKind) {
        self.chat.apply(&Event { agent: AgentId::MAIN, kind }, self.now);
    }

    fn remember(&mut self, input: String) {
        if !input.trim().is_empty() {
            self.start(Job::Remember(input));
        }
    }

    /// Each goes before the draft, so the last goes first.
    fn give_back(&mut self, prompts: Vec<Prompt>) {
        prompts.into_iter().rev().for_each(|prompt| self.composer.restore(prompt));
    }

    fn run_shell(&mut self, line: String) {
        if self.shell.is_some() {
            self.composer.set_text(&format!("!{line}"));
            return self.hint = "Your last command is still running: Esc stops it".into();
        }
        self.shell = Some(Activity::new("Running your command", self.now));
        self.start(Job::Shell(line));
    }

    fn on_shell_ended(&mut self, line: &str, result: ToolResult) {
        self.shell = None;
        let output = Part::join_text(&result.parts);
        self.send(Op::Note { text: format!("The user ran this command:\n$ {line}\n{output}") });
        self.show(EventKind::ToolFinished { result, diff: None });
        self.ring_if_away();
    }

    fn set_activity(&mut self, progress: Progress) {
        if let Some(turn) = &mut self.turn {
            turn.progress = progress;
        }
    }
}
