//! Levels, modes, keys, providers and health.

use std::sync::Arc;

use mermaid_agent::Mode;
use mermaid_app::setup::Guide;
use mermaid_app::{App, Health, SlashCommand};
use mermaid_core::ReasoningLevel;

use super::{Flow, Outcome, Stop, item, literal};
use crate::chat::Tone;
use crate::composer::Field;
use crate::ui::Msg;

enum Section {
    Model,
    Provider(String),
    NewProvider,
}

impl Flow {
    pub(super) async fn pick_reasoning(
        &self,
        levels: &[ReasoningLevel],
        current: Option<ReasoningLevel>,
    ) -> Outcome {
        let first = levels.iter().position(|&level| Some(level) == current).unwrap_or(0);
        let choices = levels.iter().map(|level| (level.name(), item(level, ""))).collect();
        let level = self.pick(("Reasoning", ""), choices, first).await?;
        self.tell(Msg::Command(SlashCommand::Reasoning, level.into()));
        Ok(())
    }

    pub(super) async fn pick_mode(&self, current: Mode) -> Outcome {
        let meaning = |mode| match mode {
            Mode::ReadOnly => "Reads run; changes are refused",
            Mode::Ask => "Reads run; everything else asks",
            Mode::Auto => "Changes in the project and sandboxed commands run",
            Mode::Full => "Everything runs unasked, with no sandbox",
        };
        let choices = Mode::ALL.map(|mode| (mode.name(), item(mode, meaning(mode))));
        let mode = self.pick(("Permissions", ""), choices.into(), current as usize).await?;
        self.tell(Msg::Command(SlashCommand::Permissions, mode.into()));
        Ok(())
    }

    pub(super) async fn login(&mut self, provider: Option<String>) -> Outcome {
        let provider = match provider {
            Some(provider) => provider,
            None => {
                let names = self.app.providers().into_iter();
                let choices = names.map(|name| (name.clone(), item(shown(&name), "")));
                self.pick(("Log in", ""), choices.collect(), 0).await?
            }
        };
        let title = format!("Key for {}", shown(&provider));
        let key =
            self.ask(&title, "It is checked, then stored for you alone.", Field::secret()).await?;
        if key.is_empty() {
            return Err(Stop::Cancelled);
        }
        if self.during("Checking the key", self.app.login(&provider, &key)).await? {
            let warning = "the environment or the config has another key, which outranks this one";
            self.tell(Msg::Say(Tone::Warning, warning.into()));
        }
        self.say(&format!("Logged in to {}. /model lists its models.", shown(&provider)));
        self.reload()
    }

    pub(super) async fn configure(&mut self) -> Outcome {
        let mut sections = vec![(Section::Model, item("Default model", ""))];
        sections.extend(self.app.config.providers.iter().map(|(name, provider)| {
            let address = provider.base_url.as_deref().unwrap_or_default();
            (Section::Provider(name.clone()), item(format!("Provider {name}"), address))
        }));
        sections.push((Section::NewProvider, item("Add a provider", "a server of your own")));
        let file = format!("Every setting is in {}", self.app.places.user_config().display());
        match self.pick(("Settings", &file), sections, 0).await? {
            // The last used model outranks any other default, and /model sets it.
            Section::Model => self.tell(Msg::Command(SlashCommand::Model, String::new())),
            Section::Provider(name) => self.edit_provider(name).await?,
            Section::NewProvider => {
                let advice = "Its models will be called NAME/MODEL.";
                let name = self.ask("Provider's name", advice, Field::new()).await?.to_lowercase();
                let is_plain = |it: char| it.is_ascii_alphanumeric() || "-_".contains(it);
                if name.is_empty() || !name.chars().all(is_plain) {
                    return Err("a provider's name is made of letters, digits, - and _".into());
                }
                self.edit_provider(name).await?;
            }
        }
        Ok(())
    }

    /// Nothing is written until every question has its answer.
    async fn edit_provider(&mut self, name: String) -> Outcome {
        let old = self.app.config.providers.get(&name).cloned().unwrap_or_default();
        let questions = [
            ("base_url", "Its address, such as http://localhost:8000/v1", old.base_url),
            ("api_key_env", "The variable that holds its key, if any", old.api_key_env),
            (
                "default_model",
                "The model that its name alone stands for, if any",
                old.default_model,
            ),
        ];
        let mut changes = Vec::new();
        for (key, explanation, old) in questions {
            let old = old.unwrap_or_default();
            let new =
                self.ask(&format!("{name}: {key}"), explanation, Field::with_text(&old)).await?;
            let is_address = new.starts_with("http://") || new.starts_with("https://");
            let needs_none = new.is_empty() && self.app.providers().contains(&name);
            if key == "base_url" && !is_address && !needs_none {
                return Err(
                    "nothing was changed: an address begins with http:// or https://".into()
                );
            }
            changes.extend((new != old).then_some((key, new)));
        }
        let done = format!("Saved the provider {name}");
        let save = move |app: &App| {
            changes.iter().try_for_each(|(key, value)| {
                let value = Some(value.as_str()).filter(|it| !it.is_empty());
                app.places.save_setting(&["providers", &name, key], value)
            })
        };
        self.blocking(save).await??;
        self.say(&done);
        self.reload()
    }

    fn reload(&mut self) -> Outcome {
        Arc::make_mut(&mut self.app).reload()?;
        self.tell(Msg::Reloaded(self.app.clone()));
        Ok(())
    }

    pub(super) async fn status(&self) -> Outcome {
        let checks = self.during("Checking", self.app.status()).await.checks;
        let git = self.app.git_state().await.unwrap_or("not a repository".into());
        let usage = self.blocking(|_| mermaid_app::own_usage()).await?;
        let health = checks.iter().map(|check| {
            let mark = match check.health {
                Health::Ok => "",
                Health::Off => " (off)",
                Health::Fault => " **FAULT**",
            };
            bullet(&check.name, mark, &check.detail)
        });
        let rest = [bullet("git", "", &git), bullet("Mermaid", "", &usage)];
        self.tell(Msg::Markdown(health.chain(rest).collect()));
        Ok(())
    }
}

/// A Markdown list item, with the further lines of `detail` as a list beneath it.
fn bullet(name: &str, mark: &str, detail: &str) -> String {
    let lines: Vec<_> =
        detail.lines().map(|it| literal(it.trim().trim_start_matches("- "))).collect();
    format!("- **{}**{mark}: {}\n", literal(name), lines.join("\n  - "))
}

fn shown(provider: &str) -> &str {
    if provider == "ollama" { "Ollama Cloud" } else { provider }
}
