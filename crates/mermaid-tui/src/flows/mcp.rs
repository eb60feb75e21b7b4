//! Looking after MCP servers, and attaching their resources.

use std::collections::BTreeMap;

use mermaid_agent::{Op, Prompt};
use mermaid_app::App;
use mermaid_app::mcp::catalogue::{self, Kind};
use mermaid_app::mcp::{NewServer, State, Status};
use mermaid_app::mention::{mention, mentions};
use mermaid_app::setup::Guide;

use super::{Flow, Outcome, item};
use crate::composer::Field;
use crate::ui::Msg;

enum Choice {
    Server(Box<Status>),
    Add,
    Refresh,
}

enum Action {
    Show,
    SignIn,
    Attach,
    Restart,
    Remove,
}

impl Flow {
    pub(super) async fn manage_mcp(&self) -> Outcome {
        let servers = self.blocking(|app| app.reload_mcp().map(|()| app.mcp_status())).await??;
        let servers = servers.into_iter().map(|server| {
            let label = item(&server.name, server.summary());
            (Choice::Server(server.into()), label)
        });
        let mut choices: Vec<_> = servers.collect();
        choices.push((Choice::Add, item("Add a server", "")));
        if choices.len() > 1 {
            let why = "give the model those that came or changed since it began";
            choices.push((Choice::Refresh, item("Update the tools", why)));
        }
        let remark = if self.app.untrusted.is_empty() { "" } else { App::UNTRUSTED };
        match self.pick(("MCP servers", remark), choices, 0).await? {
            Choice::Server(server) => self.manage_server(&server).await,
            Choice::Add => self.add_server().await,
            Choice::Refresh => {
                self.changed("The model gets the current tools with your next prompt")
            }
        }
    }

    async fn manage_server(&self, server: &Status) -> Outcome {
        let name = &server.name;
        let actions = [
            (server.state == State::SignInNeeded, Action::SignIn, "Sign in"),
            (true, Action::Show, "Show its tools, prompts and errors"),
            (server.has_resources, Action::Attach, "Attach a resource"),
            (true, Action::Restart, "Restart"),
            (true, Action::Remove, "Remove"),
        ];
        let actions = actions.into_iter().filter(|it| it.0);
        let actions = actions.map(|(_, action, label)| (action, item(label, ""))).collect();
        let starting = format!("Starting {name}");
        let now = match self.pick((name, &server.target), actions, 0).await? {
            Action::Show => {
                self.say(&server.to_string());
                return Ok(());
            }
            Action::Attach => return self.pick_resource(name).await,
            Action::SignIn => self.during(&starting, self.app.sign_in_to_mcp(name, self)).await?,
            Action::Restart => self.during(&starting, self.app.restart_mcp(name)).await?,
            Action::Remove => {
                self.agree(&format!("Remove {name}?"), "Its secrets go too.", "Remove").await?;
                let removed = name.clone();
                self.blocking(move |app| app.remove_mcp(&removed)).await??;
                return self.changed(&format!("Removed {name}"));
            }
        };
        self.changed(&now.to_string())
    }

    async fn add_server(&self) -> Outcome {
        let entries = catalogue::entries().into_iter();
        let mut choices: Vec<_> =
            entries.map(|it| (Some(it.name.clone()), item(it.name, it.summary))).collect();
        choices.push((None, item("Another", "by its command or address")));
        let new = match self.pick(("Add a server", ""), choices, 0).await? {
            Some(name) => NewServer { name, ..NewServer::default() },
            None => self.describe_server().await?,
        };
        let mut answers = BTreeMap::new();
        for need in self.app.mcp_questions(&new, self)? {
            let field = if need.kind == Kind::Secret { Field::secret() } else { Field::new() };
            answers.insert(need.name.clone(), self.ask(&need.name, &need.hint(), field).await?);
        }
        let added = self.during("Adding the server", self.app.add_mcp(&new, answers, self)).await?;
        self.changed(&format!("Added {added}"))
    }

    async fn describe_server(&self) -> Outcome<NewServer> {
        let advice = "Its tools will be called mcp__NAME__TOOL.";
        let name = self.ask("Server's name", advice, Field::new()).await?;
        let advice = "Such as `uvx my-server --flag`, or https://example.com/mcp";
        let target = self.ask("Command or address", advice, Field::new()).await?;
        let is_url = target.starts_with("http://") || target.starts_with("https://");
        let command = shlex::split(&target).filter(|words| !words.is_empty());
        let command = command.ok_or("that is no command: is a quote left open?")?;
        let title = if is_url { "Secret headers" } else { "Secret variables" };
        let advice = "Their names, if it needs any. Each value is asked for next.";
        let secrets = self.ask(title, advice, Field::new()).await?;
        let secrets = secrets.replace(',', " ").split_whitespace().map(String::from).collect();
        Ok(match is_url {
            true => NewServer { name, url: Some(target), headers: secrets, ..NewServer::default() },
            false => NewServer { name, command, env: secrets, ..NewServer::default() },
        })
    }

    async fn pick_resource(&self, server: &str) -> Outcome {
        let resources = self.during("Listing resources", self.app.mcp_resources(server)).await?;
        if resources.is_empty() {
            return Err(format!("{server} lists no resources").into());
        }
        let choices = resources.into_iter().map(|it| {
            let label = item(&it.uri, format!("{}  {}", it.name, it.description));
            (it.uri, label)
        });
        let uri = self.pick(("Resources", ""), choices.collect(), 0).await?;
        self.tell(Msg::Text(mention(&format!("{server}:{uri}")) + " "));
        Ok(())
    }

    /// Sends `typed` with all that it mentions, or else gives it back.
    pub(super) async fn attach_resources(&self, typed: Prompt) -> Outcome {
        let mut prompt = typed.clone();
        let mut unsent = Unsent(self, Some(typed));
        let text = prompt.text.clone();
        self.app.attach(&mut prompt, &mentions(&text)).await;
        self.during("Reading resources", self.app.attach_resources(&mut prompt, &text)).await?;
        unsent.1 = None;
        self.tell(Msg::Submit(prompt));
        Ok(())
    }

    fn changed(&self, news: &str) -> Outcome {
        self.tell(Msg::Op(Op::RefreshTools));
        self.say(news);
        Ok(())
    }
}

/// Returns a prompt to the draft, even when Esc ends the flow.
struct Unsent<'a>(&'a Flow, Option<Prompt>);

impl Drop for Unsent<'_> {
    fn drop(&mut self) {
        if let Some(prompt) = self.1.take() {
            self.0.tell(Msg::Unsent(prompt));
        }
    }
}
