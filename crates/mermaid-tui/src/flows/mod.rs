//! Whatever takes time or asks questions. Each is an ordinary async function, run beside the app.

mod agents;
mod commands;
mod connection;
mod conversations;
mod desktop;
mod jobs;
#[cfg_attr(not(feature = "mcp"), path = "no_mcp.rs")]
mod mcp;
mod models;
mod settings;

use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use mermaid_agent::{Mode, Op, Prompt};
use mermaid_app::setup::Guide;
use mermaid_app::{App, Choices, Jobs};
use mermaid_core::{CancellationToken, Image, ModelId, Progress, ReasoningLevel, async_trait};
use tokio::sync::{mpsc, oneshot};

pub(crate) use self::connection::Connection;
use crate::chat::Tone;
use crate::composer::{Clipboard, Field};
use crate::dialog::{Dialog, Item, Picker, Question};
use crate::ui::Msg;

/// Kept for as long as the app runs, since on Linux what was copied lives in its owner.
pub(crate) type SharedClipboard = Arc<Mutex<Option<Clipboard>>>;

pub(crate) enum Job {
    Begin {
        choices: Choices<'static>,
        pick_session: bool,
    },
    Open(Choices<'static>),
    PickConversation,
    PickRewind(Vec<(usize, Prompt)>),
    /// Send the op if the user agrees to the verb.
    Confirm(&'static str, Op),
    Name {
        id: String,
        named: Option<String>,
    },
    Export {
        name: String,
        text: String,
    },
    Model {
        named: Option<String>,
        current: Option<ModelId>,
    },
    PickReasoning {
        levels: Vec<ReasoningLevel>,
        current: Option<ReasoningLevel>,
    },
    PickMode(Mode),
    Agent {
        named: Option<String>,
        current: String,
    },
    ReadAgent(String),
    /// A line that may name a command that stands for a prompt.
    Expand(Prompt),
    /// A prompt that mentions resources of MCP servers.
    Attach(Prompt),
    Mcp,
    Help,
    Jobs(Jobs),
    StopJobs(Jobs),
    Login(Option<String>),
    Config,
    Status,
    SaveModel(ModelId),
    SaveReasoning(ModelId, ReasoningLevel),
    History,
    Remember(String),
    Files,
    Shell(String),
    Copy(String),
    Paste,
    /// A path was pasted as this text.
    Drop {
        path: PathBuf,
        text: String,
    },
    OpenImage(Image),
}

impl Job {
    /// Whether it must run to its end, even past Esc or quitting.
    pub(crate) fn is_chore(&self) -> bool {
        use Job::*;
        let writes = matches!(self, SaveModel(_) | SaveReasoning(..) | Remember(_) | Export { .. });
        writes || matches!(self, History | Files | Shell(_) | StopJobs(_) | ReadAgent(_))
    }
}

/// A running job's hold on the app.
#[derive(Clone)]
pub(crate) struct Flow {
    pub(crate) app: Arc<App>,
    /// The id of the conversation that is in the chat.
    pub(crate) shown: Option<String>,
    pub(crate) outbox: mpsc::UnboundedSender<Msg>,
    pub(crate) clipboard: SharedClipboard,
    pub(crate) cancel_shell: CancellationToken,
}

/// Why a flow ended early.
enum Stop {
    Cancelled,
    Failed(String),
}

impl<E: ToString> From<E> for Stop {
    fn from(error: E) -> Self {
        Self::Failed(error.to_string())
    }
}

type Outcome<T = ()> = Result<T, Stop>;

impl Flow {
    pub(crate) async fn run(mut self, job: Job) {
        let outcome = self.perform(job).await;
        self.report(outcome);
    }

    async fn perform(&mut self, job: Job) -> Outcome {
        match job {
            Job::Begin { choices, pick_session } => self.begin(choices, pick_session).await?,
            Job::Open(choices) => self.open(choices).await?,
            Job::PickConversation => self.load().await?,
            Job::PickRewind(prompts) => self.rewind(prompts).await?,
            Job::Confirm(verb, op) => {
                self.agree(&format!("{verb} these changes?"), "", verb).await?;
                self.tell(Msg::Op(op));
            }
            Job::Name { id, named } => self.name(id, named).await?,
            Job::Export { name, text } => self.export(name, text).await?,
            Job::Model { named, current } => {
                let model = self.choose_model(named, current).await?;
                self.tell(Msg::Model(model));
            }
            Job::PickReasoning { levels, current } => self.pick_reasoning(&levels, current).await?,
            Job::PickMode(current) => self.pick_mode(current).await?,
            Job::Agent { named, current } => {
                self.tell(Msg::Profile(Box::new(self.choose_agent(named, &current).await?)));
            }
            Job::ReadAgent(name) => {
                let agent =
                    self.blocking(App::agents).await?.into_iter().find(|it| it.name == name);
                self.tell(Msg::AgentMode(name, agent.and_then(|agent| agent.mode)));
            }
            Job::Expand(typed) => self.expand(typed).await,
            Job::Attach(typed) => self.attach_resources(typed).await?,
            Job::Mcp => self.manage_mcp().await?,
            Job::Help => self.help().await?,
            Job::Jobs(jobs) => self.manage_jobs(jobs).await?,
            Job::StopJobs(jobs) => jobs::stop_all(&jobs).await,
            Job::Login(provider) => self.login(provider).await?,
            Job::Config => self.configure().await?,
            Job::Status => self.status().await?,
            Job::SaveModel(model) => {
                self.blocking(move |app| app.places.save_model(&model)).await??
            }
            Job::SaveReasoning(model, level) => {
                self.blocking(move |app| app.places.save_reasoning(&model, level)).await??;
            }
            Job::History => self.tell(Msg::History(self.blocking(App::input_history).await?)),
            Job::Remember(input) => self.blocking(move |app| app.remember_input(&input)).await??,
            Job::Files => self.tell(Msg::Files(self.blocking(App::files).await?.into())),
            Job::Shell(line) => self.shell(line).await,
            Job::Copy(text) => self.clipboard(move |it| it.write(&text)).await.map(drop)?,
            Job::Paste => self.paste().await?,
            Job::Drop { path, text } => self.attach_dropped(path, text).await?,
            Job::OpenImage(image) => {
                self.blocking(move |app| mermaid_app::images::open(&image, &app.places)).await??;
            }
        }
        Ok(())
    }

    fn report(&self, outcome: Outcome) {
        if let Err(Stop::Failed(error)) = outcome {
            self.tell(Msg::Say(Tone::Error, error));
        }
    }

    fn tell(&self, msg: Msg) {
        // Nobody listens once the app is quitting.
        self.outbox.send(msg).ok();
    }

    /// Keeps the disk off the agent's thread.
    async fn blocking<T: Send + 'static>(
        &self,
        work: impl FnOnce(&App) -> T + Send + 'static,
    ) -> Outcome<T> {
        let app = self.app.clone();
        Ok(tokio::task::spawn_blocking(move || work(&app)).await?)
    }

    /// Shows what is waited for in the working line.
    async fn during<T>(&self, what: &str, work: impl Future<Output = T>) -> T {
        self.progress(Progress::step(what));
        let outcome = work.await;
        self.tell(Msg::Waiting(None));
        outcome
    }

    /// The value beside the item that the user picks. `heading` is a title and an explanation.
    async fn pick<T>(
        &self,
        heading: (&str, &str),
        choices: Vec<(T, Item)>,
        first: usize,
    ) -> Outcome<T> {
        let (mut values, items): (Vec<_>, _) = choices.into_iter().unzip();
        let (answer, answered) = oneshot::channel();
        self.tell(Msg::Ask(Box::new(Dialog::Picker(Picker::new(heading, items, first, answer)))));
        Ok(values.swap_remove(answered.await.map_err(|_| Stop::Cancelled)?))
    }

    async fn ask(&self, title: &str, explanation: &str, field: Field) -> Outcome<String> {
        let (answer, answered) = oneshot::channel();
        let (title, explanation, answer) = (title.into(), explanation.into(), Some(answer));
        self.tell(Msg::Ask(Box::new(Dialog::Question(Question {
            title,
            explanation,
            field,
            answer,
        }))));
        answered.await.map_err(|_| Stop::Cancelled)
    }

    async fn agree(&self, title: &str, explanation: &str, yes: &str) -> Outcome {
        let choices = vec![(Ok(()), item(yes, "")), (Err(Stop::Cancelled), item("Cancel", ""))];
        self.pick((title, explanation), choices, 0).await?
    }
}

#[async_trait]
impl Guide for Flow {
    async fn confirm(&self, plan: &str) -> bool {
        self.agree("Set up a local model?", plan, "Go ahead").await.is_ok()
    }

    fn progress(&self, progress: Progress) {
        self.tell(Msg::Waiting(Some(progress)));
    }

    fn say(&self, message: &str) {
        self.tell(Msg::Say(Tone::Plain, message.into()));
    }
}

/// One line of text, as Markdown that shows just that.
fn literal(text: &str) -> String {
    let escaped = |it: char| it.is_ascii_punctuation().then_some('\\').into_iter().chain([it]);
    text.trim().replace('\n', " ").chars().flat_map(escaped).collect()
}

fn item(label: impl ToString, detail: impl ToString) -> Item {
    (label.to_string(), detail.to_string())
}
