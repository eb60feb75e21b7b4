//! The commands that are one call and a line or two of output.

use std::path::Path;
use std::process::ExitCode;

use anyhow::Result;
use mermaid_agent::Restored;
use mermaid_app::setup::Guide;
use mermaid_app::{App, Places};
use mermaid_core::{Progress, async_trait};

use crate::args::{SetupArgs, UndoArgs};
use crate::console::{self, Console};
use crate::{exit, signals};

pub(crate) fn init(folder: &Path) -> Result<ExitCode> {
    let places = Places::find(folder)?;
    let outcome = if places.write_template()? { "Wrote" } else { "Kept your existing" };
    done(&format!("{outcome} {}", places.user_config().display()))
}

pub(crate) fn trust(folder: &Path) -> Result<ExitCode> {
    let app = App::load(folder)?;
    let project = app.places.project.display();
    match app.trust()?.join("\n").as_str() {
        "" => done(&format!("Nothing in {project} is waiting for trust.")),
        trusted => done(&format!("Trusted in {project}, until they change:\n\n{trusted}")),
    }
}

pub(crate) async fn setup(folder: &Path, args: SetupArgs, console: &Console) -> Result<ExitCode> {
    let (app, guide) = (App::load(folder)?, TerminalGuide { console, yes: args.yes });
    let outcome = signals::stop_token()?.run_until_cancelled(app.set_up(args.model, &guide)).await;
    console.clear();
    let Some(model) = outcome.transpose()? else { return Ok(exit::INTERRUPTED.into()) };
    if let Err(error) = app.places.save_model(&model) {
        console.warn(&format!("it could not be saved as your default: {error}"));
    }
    done(&format!("{model} is ready. Try: mermaid run \"what is in this folder?\""))
}

pub(crate) fn restore(verb: &str, restored: Option<Restored>, args: UndoArgs) -> Result<ExitCode> {
    match restored {
        None => done(&format!("There is nothing to {verb} in this project.")),
        Some(restored) if args.dry_run => {
            done(&format!("Nothing is changed yet. After `mermaid {verb}`:\n{restored}"))
        }
        Some(restored) => done(&restored.to_string()),
    }
}

pub(crate) fn done(message: &str) -> Result<ExitCode> {
    console::unless_reader_left(console::print(message))?;
    Ok(ExitCode::SUCCESS)
}

pub(crate) struct TerminalGuide<'a> {
    pub(crate) console: &'a Console,
    pub(crate) yes: bool,
}

#[async_trait]
impl Guide for TerminalGuide<'_> {
    async fn confirm(&self, plan: &str) -> bool {
        self.console.line(plan);
        let agrees =
            |answer: String| ["", "y", "yes"].contains(&answer.trim().to_lowercase().as_str());
        self.yes || self.console.ask("Go ahead? [Y/n]").await.is_some_and(agrees)
    }

    fn progress(&self, progress: Progress) {
        self.console.progress(&progress);
    }

    fn say(&self, message: &str) {
        self.console.line(message);
    }
}
