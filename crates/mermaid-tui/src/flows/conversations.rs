//! Opening, naming, rewinding and exporting conversations.

use std::fs::File;
use std::io::{ErrorKind, Write};
use std::panic::resume_unwind;

use mermaid_agent::Prompt;
use mermaid_app::setup::Guide;
use mermaid_app::{App, Choices, Error, ModelChoice, Resume, SlashCommand};
use mermaid_core::{ModelId, text};
use tokio::runtime::Handle;
use tokio::task::spawn_blocking;

use super::{Connection, Flow, Outcome, Stop, item};
use crate::composer::Field;
use crate::ui::Msg;

const TITLE_LENGTH: usize = 60;

impl Flow {
    /// Opens what the command line asks for.
    pub(super) async fn begin(&mut self, mut choices: Choices<'static>, pick: bool) -> Outcome {
        if pick {
            match self.pick_conversation().await {
                Ok(id) => choices.resume = Some(Resume::Id(id)),
                Err(stop) => self.report(Err(stop)),
            }
        } else if choices.resume == Some(Resume::Latest) {
            let latest = self.blocking(App::conversations).await??.into_iter().next();
            choices.resume = Some(latest.map_or(Resume::Latest, |it| Resume::Id(it.id)));
        }
        if choices.model.is_none() && choices.resume.is_none() {
            return self.open(choices).await;
        }
        let names_model = choices.model.is_some();
        match self.connect(choices.clone()).await {
            Ok(model) if names_model => self.keep_as_last_used(model).await,
            Ok(_) => Ok(()),
            // A missing key or model can be put right from here.
            Err(error @ (Error::Provider(_) | Error::NoModel)) => {
                self.recover(error, choices).await
            }
            Err(error) => {
                self.tell(Msg::Failed(error));
                Ok(())
            }
        }
    }

    /// Opens a conversation, and has the user choose a model if there is none to use.
    pub(super) async fn open(&mut self, choices: Choices<'static>) -> Outcome {
        if choices.model.is_none()
            && choices.resume.is_none()
            && self.app.default_model()?.is_none()
        {
            return self.open_with_another_model(choices).await;
        }
        match self.connect(choices.clone()).await {
            Err(error @ (Error::Provider(_) | Error::UnknownProvider { .. })) => {
                self.recover(error, choices).await
            }
            outcome => Ok(outcome.map(drop)?),
        }
    }

    async fn recover(&mut self, error: Error, choices: Choices<'static>) -> Outcome {
        self.report(Err(error.into()));
        self.open_with_another_model(choices).await
    }

    async fn open_with_another_model(&mut self, mut choices: Choices<'static>) -> Outcome {
        choices.model = Some(ModelChoice::Served(self.choose_model(None, None).await?));
        choices.model_is_fallback = true;
        let model = self.connect(choices).await?;
        self.keep_as_last_used(model).await
    }

    async fn connect(&self, choices: Choices<'static>) -> Result<ModelId, Error> {
        let session = match &choices.resume {
            Some(Resume::Id(id)) => Some(id.clone()),
            _ => None,
        };
        let connection = match session {
            None => Connection::new(&self.app, choices, None).await?,
            Some(_) => {
                let (app, is_shown) = (self.app.clone(), session == self.shown);
                let resume = async move {
                    let mut connection = Connection::new(&app, choices, session).await?;
                    if !is_shown {
                        connection.recall().await;
                    }
                    Ok::<_, Error>(connection)
                };
                // A long conversation takes seconds to read, so it gets a thread of its own.
                let thread = spawn_blocking(|| Handle::current().block_on(resume));
                let joined = self.during("Opening the conversation", thread).await;
                joined.unwrap_or_else(|error| resume_unwind(error.into_panic()))?
            }
        };
        let model = connection.opened.model.clone();
        self.tell(Msg::Opened(Box::new(connection)));
        Ok(model)
    }

    async fn keep_as_last_used(&self, model: ModelId) -> Outcome {
        Ok(self.blocking(move |app| app.places.save_model(&model)).await??)
    }

    pub(super) async fn load(&self) -> Outcome {
        self.tell(Msg::Command(SlashCommand::Load, self.pick_conversation().await?));
        Ok(())
    }

    async fn pick_conversation(&self) -> Outcome<String> {
        let saved = self.blocking(App::conversations).await??;
        if saved.is_empty() {
            self.tell(Msg::Hint("This project has no saved conversations".into()));
            return Err(Stop::Cancelled);
        }
        let choices = saved.into_iter().map(|it| {
            let minutes = it.modified.elapsed().unwrap_or_default().as_secs() / 60;
            let age = match minutes {
                0 => "just now".into(),
                1..120 => format!("{minutes} min ago"),
                120..2880 => format!("{} hours ago", minutes / 60),
                _ => format!("{} days ago", minutes / 1440),
            };
            (it.id, item(text::one_line(&it.title, TITLE_LENGTH), age))
        });
        self.pick(("Conversations", ""), choices.collect(), 0).await
    }

    pub(super) async fn rewind(&self, prompts: Vec<(usize, Prompt)>) -> Outcome {
        if prompts.is_empty() {
            self.tell(Msg::Hint("There is no prompt to go back to".into()));
            return Ok(());
        }
        let choices = prompts.into_iter().map(|(place, prompt)| {
            let label = item(text::one_line(&prompt.text, TITLE_LENGTH), "");
            (Msg::Rewind { place, prompt }, label)
        });
        let heading = ("Rewind", "The conversation and its files go back to just before:");
        self.tell(self.pick(heading, choices.collect(), 0).await?);
        Ok(())
    }

    pub(super) async fn name(&self, id: String, named: Option<String>) -> Outcome {
        let name = match named {
            Some(name) => name,
            None => self.ask("Name this conversation", "", Field::new()).await?,
        };
        if !name.is_empty() {
            let done = format!("Saved as {name}");
            self.blocking(move |app| app.name_conversation(&id, &name)).await??;
            self.say(&done);
        }
        Ok(())
    }

    pub(super) async fn export(&self, name: String, text: String) -> Outcome {
        let path = match name.strip_prefix("~/") {
            Some(rest) => self.app.places.home.join(rest),
            None => self.app.places.folder.join(&name),
        };
        let written = self.blocking(move |_| File::create_new(path)?.write_all(text.as_bytes()));
        written.await?.map_err(|error| match error.kind() {
            ErrorKind::AlreadyExists => format!("{name} exists already: give /export another name"),
            _ => format!("cannot write {name}: {error}"),
        })?;
        self.say(&format!("Wrote {name}"));
        Ok(())
    }
}
