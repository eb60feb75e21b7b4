//! The event loop: it feeds the [`Ui`], performs its effects, and decides when to draw.

use std::pin::pin;
use std::sync::Arc;
use std::time::{Duration, Instant};

use futures_util::FutureExt;
use mermaid_agent::{Conversation, Event, EventKind, Op};
use mermaid_core::CancellationToken;
use tokio::sync::mpsc;
use tokio::task::JoinSet;
use tokio::time::{sleep_until, timeout};

use crate::chat::Tone;
use crate::composer::{mentions, osc52};
use crate::flows::{Flow, Job, SharedClipboard};
use crate::terminal::{self, Keyboard, Screen};
use crate::ui::{Effect, Msg, Ui};
use crate::{Error, Start};

/// The least time between two frames that no key asked for.
const FRAME: Duration = Duration::from_millis(16);
/// How long the turn and the user's own command get to end tidily on the way out.
const PATIENCE: Duration = Duration::from_millis(800);

pub(crate) async fn run(start: Start) -> Result<(), Error> {
    let (stop, asked) = (CancellationToken::new(), mermaid_app::stop_requested()?);
    let screen = Screen::open(start.app.config.ui.mouse, start.app.needs_focus_reports())?;
    let theme = terminal::first_theme(start.app.config.ui.theme);
    let (outbox, inbox) = mpsc::unbounded_channel();
    let mut driver = Driver {
        ui: Ui::new(start, theme),
        screen,
        keyboard: None,
        conversation: None,
        flows: JoinSet::new(),
        chores: JoinSet::new(),
        clipboard: Arc::default(),
        shell: CancellationToken::new(),
        failure: None,
        stop: stop.clone(),
        outbox,
        inbox,
    };
    driver.draw();
    let listener = tokio::spawn(asked.map(move |()| stop.cancel()));
    driver.handle(Msg::Started).await;
    driver.serve().await;
    listener.abort();
    driver.finish().await
}

struct Driver {
    ui: Ui,
    screen: Screen,
    /// Unset while another program has the terminal.
    keyboard: Option<Keyboard>,
    conversation: Option<Conversation>,
    /// Jobs that the user waits for, and can stop.
    flows: JoinSet<()>,
    /// Jobs that run to their end.
    chores: JoinSet<()>,
    clipboard: SharedClipboard,
    shell: CancellationToken,
    failure: Option<Error>,
    stop: CancellationToken,
    outbox: mpsc::UnboundedSender<Msg>,
    inbox: mpsc::UnboundedReceiver<Msg>,
}

impl Driver {
    async fn serve(&mut self) {
        let (mut drawn, mut is_stale) = (Instant::now(), true);
        let mut alarm = pin!(sleep_until(drawn.into()));
        let mut stopped = pin!(self.stop.clone().cancelled_owned());
        loop {
            let due = if is_stale { Some(drawn + FRAME) } else { self.ui.next_change(drawn) };
            if let Some(due) = due.filter(|&due| alarm.deadline() != due.into()) {
                alarm.as_mut().reset(due.into());
            }
            let mut at_once = false;
            let keyboard =
                self.keyboard.get_or_insert_with(|| Keyboard::new(self.ui.app().focus.clone()));
            tokio::select! {
                biased;
                () = &mut stopped => return,
                input = keyboard.next() => {
                    // The only way to fail is for the terminal to have closed.
                    let Ok(messages) = input else { return };
                    for msg in messages {
                        self.handle(msg).await;
                    }
                    at_once = true;
                }
                Some(msg) = self.inbox.recv() => self.handle(msg).await,
                event = next_event(&mut self.conversation) => at_once = self.follow(event).await,
                Some(_) = self.flows.join_next() => self.settle().await,
                Some(_) = self.chores.join_next() => continue,
                () = &mut alarm, if due.is_some() => at_once = true,
            }
            is_stale = !at_once && drawn.elapsed() < FRAME;
            if !is_stale {
                drawn = Instant::now();
                self.draw();
            }
        }
    }

    fn draw(&mut self) {
        if self.screen.draw(|buffer| self.ui.view(buffer, Instant::now())).is_err() {
            self.stop.cancel();
        }
    }

    /// Takes this event and those right behind it. Returns whether a reply was completed.
    async fn follow(&mut self, first: Option<Event>) -> bool {
        let Some(first) = first else {
            self.screen.refresh();
            self.conversation = None;
            self.handle(Msg::Lost).await;
            return true;
        };
        let (mut next, mut is_complete) = (Some(first), false);
        while let Some(event) = next {
            is_complete |= matches!(event.kind, EventKind::TurnEnded { .. });
            self.handle(Msg::Agent(event)).await;
            // Tokio's budget for a task ends this after at most 128, so keys are never starved.
            next = next_event(&mut self.conversation).now_or_never().flatten();
        }
        is_complete
    }

    async fn settle(&mut self) {
        while let Ok(msg) = self.inbox.try_recv() {
            self.handle(msg).await;
        }
        if self.flows.is_empty() {
            self.handle(Msg::Settled).await;
        }
    }

    async fn handle(&mut self, msg: Msg) {
        for effect in self.ui.update(msg, Instant::now()) {
            self.perform(effect).await;
        }
    }

    async fn perform(&mut self, effect: Effect) {
        match effect {
            Effect::Op(mut op) => {
                // Read here and now, so that prompts keep their order.
                if let Op::Prompt(prompt) = &mut op {
                    let paths = mentions(&prompt.text);
                    self.ui.app().attach(prompt, &paths).await;
                }
                if let Some(conversation) = &self.conversation {
                    conversation.send(op);
                }
            }
            Effect::Talk(conversation) => {
                if let Some(old) = std::mem::replace(&mut self.conversation, conversation) {
                    old.close().await;
                }
            }
            Effect::Start(job) => self.start(job),
            Effect::ReadExtras => {
                let extras = self.ui.app().custom_commands();
                self.ui.update(Msg::Extras(extras), Instant::now());
            }
            Effect::StopFlows => self.flows.abort_all(),
            Effect::StopShell => std::mem::take(&mut self.shell).cancel(),
            Effect::Copy(text) => {
                // The terminal's clipboard is the user's own even over SSH, but not all allow it.
                terminal::send(&osc52(&text));
                self.start(Job::Copy(text));
            }
            Effect::Bell => terminal::send("\x07"),
            Effect::Refresh => self.screen.refresh(),
            Effect::Suspend => {
                self.away(async { terminal::suspend() }).await;
            }
            Effect::Edit(draft) => {
                let msg = match self.away(terminal::edit(&draft)).await {
                    Some(Ok(text)) => Msg::Edited(text),
                    Some(Err(error)) => Msg::Say(Tone::Error, error.to_string()),
                    None => return,
                };
                self.outbox.send(msg).ok();
            }
            Effect::Quit(failure) => {
                self.failure = failure.map(Error::App);
                self.stop.cancel();
            }
        }
    }

    fn start(&mut self, job: Job) {
        let flow = Flow {
            app: self.ui.app().clone(),
            shown: self.ui.session().cloned(),
            outbox: self.outbox.clone(),
            clipboard: self.clipboard.clone(),
            cancel_shell: self.shell.clone(),
        };
        if job.is_chore() { &mut self.chores } else { &mut self.flows }.spawn(flow.run(job));
    }

    /// Lends the terminal out while `work` runs.
    async fn away<T>(&mut self, work: impl Future<Output = T>) -> Option<T> {
        self.keyboard = None;
        terminal::leave();
        let outcome = self.stop.run_until_cancelled(work).await?;
        if let Err(error) = self.screen.enter() {
            self.failure = Some(error.into());
            self.stop.cancel();
        }
        Some(outcome)
    }

    async fn finish(mut self) -> Result<(), Error> {
        self.keyboard = None;
        terminal::leave();
        self.flows.abort_all();
        self.handle(Msg::Quitting).await;
        let tidy = async {
            while self.ui.is_in_turn() && self.conversation.is_some() {
                let event = next_event(&mut self.conversation).await;
                self.follow(event).await;
            }
            while self.chores.join_next().await.is_some() {}
        };
        timeout(PATIENCE, tidy).await.ok();
        self.perform(Effect::Talk(None)).await;
        terminal::send(&self.ui.farewell());
        self.failure.map_or(Ok(()), Err)
    }
}

async fn next_event(conversation: &mut Option<Conversation>) -> Option<Event> {
    match conversation {
        Some(conversation) => conversation.next_event().await,
        None => std::future::pending().await,
    }
}
