//! Choosing and creating named agents.

use mermaid_agent::Profile;
use mermaid_app::App;
use mermaid_app::setup::Guide;

use super::{Flow, Outcome, item};
use crate::composer::Field;

impl Flow {
    /// The agent that is `named`, else the one that the user picks or creates.
    pub(super) async fn choose_agent(&self, named: Option<String>, now: &str) -> Outcome<Profile> {
        let name = match named {
            Some(name) => name.to_lowercase(),
            None => self.pick_agent(now).await?,
        };
        let mut agents = self.blocking(App::agents).await?;
        match agents.iter().position(|agent| agent.name == name) {
            Some(place) => Ok(agents.swap_remove(place)),
            None => {
                let names = agents.into_iter().map(|agent| agent.name).collect::<Vec<_>>();
                Err(format!("there is no agent `{name}`: use one of {}", names.join(", ")).into())
            }
        }
    }

    async fn pick_agent(&self, current: &str) -> Outcome<String> {
        let agents = self.blocking(App::agents).await?;
        let first = agents.iter().position(|agent| agent.name == current).unwrap_or(0);
        let choices = agents.into_iter().map(|agent| {
            let model = agent.model.map(|model| format!(" · {model}")).unwrap_or_default();
            let label = item(&agent.name, agent.description + &model);
            (Some(agent.name), label)
        });
        let choices = choices.chain([(None, item("Create an agent", ""))]).collect();
        match self.pick(("Agents", ""), choices, first).await? {
            Some(name) => Ok(name),
            None => self.create_agent().await,
        }
    }

    /// Asks again after a refusal, with the answers kept.
    async fn create_agent(&self) -> Outcome<String> {
        let questions = [
            ("New agent: name", "What /agents and --agent will call it."),
            ("New agent: description", "One line on what it is for. The model reads it too."),
            ("New agent: instructions", "Added to its system prompt. You can edit the file later."),
        ];
        let mut answers = <[String; 3]>::default();
        loop {
            for ((title, explanation), answer) in questions.into_iter().zip(&mut answers) {
                *answer = self.ask(title, explanation, Field::with_text(answer)).await?;
            }
            let [name, description, instructions] = answers.clone();
            let create = move |app: &App| {
                app.create_agent(&name, &description, &instructions).map(|path| (name, path))
            };
            match self.blocking(create).await? {
                Ok((name, path)) => {
                    let path = path.strip_prefix(&self.app.places.folder).unwrap_or(&path);
                    self.say(&format!("Wrote {}", path.display()));
                    return Ok(name.to_lowercase());
                }
                Err(error) => self.report(Err(error.into())),
            }
        }
    }
}
