//! The commands that are one call and a line or two of output.

use std::path::Path;
use std::process::ExitCode;
use std::{env, io};

use anyhow::Result;
use mermaid_agent::Restored;
use mermaid_app::setup::Guide;
use mermaid_app::{App, Places, pdf};
use mermaid_core::{Progress, async_trait};

use crate::args::{EXTRACT_PDF, SetupArgs, UndoArgs};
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
    let outcome = match app.trust()?.join("\n").as_str() {
        "" => format!("Nothing in {project} is waiting for trust."),
        trusted => format!("Trusted in {project}, until they change:\n\n{trusted}"),
    };
    done(&[app.skipped_files(), vec![outcome]].concat().join("\n"))
}

pub(crate) async fn setup(folder: &Path, args: SetupArgs, console: &Console) -> Result<ExitCode> {
    let (app, guide) = (App::load(folder)?, TerminalGuide { console, yes: args.yes });
    let work = async {
        if args.search.is_some() {
            let url = app.set_up_search(&guide).await?;
            let saved = app.places.save_setting(&["web", "searxng_url"], Some(&url));
            return anyhow::Ok((format!("Web search is ready, through SearXNG at {url}."), saved));
        }
        let model = app.set_up(args.model, &guide).await?;
        let ready = format!("{model} is ready. Try: mermaid run \"what is in this folder?\"");
        Ok((ready, app.places.save_model(&model)))
    };
    let outcome = signals::stop_token()?.run_until_cancelled(work).await;
    console.clear();
    let Some((ready, saved)) = outcome.transpose()? else { return Ok(exit::INTERRUPTED.into()) };
    if let Err(error) = saved {
        console.warn(&format!("it could not be saved as your default: {error}"));
    }
    done(&ready)
}

/// The app for a conversation. Its PDFs are read by another copy of this program.
pub(crate) fn load_for_work(folder: &Path) -> Result<App, mermaid_app::Error> {
    let helper = |program| pdf::Reader::Helper { program, args: vec![EXTRACT_PDF.into()] };
    let mut app = App::load(folder)?;
    app.pdf = env::current_exe().map(helper).unwrap_or_default();
    Ok(app)
}

pub(crate) fn extract_pdf() -> Result<ExitCode> {
    pdf::serve(io::stdin().lock(), io::stdout().lock())?;
    Ok(ExitCode::SUCCESS)
}

pub(crate) fn restore(verb: &str, restored: Option<Restored>, args: UndoArgs) -> Result<ExitCode> {
    match restored {
        None => done(&format!("There is nothing to {verb} in this project.")),
        Some(restored) if args.dry_run => {
            done(&format!("Nothing is changed yet. After `mermaid {verb}`:\n{restored}"))
        }
        Some(restored) => {
            let is_thwarted = restored.files.is_empty() && !restored.conflicts.is_empty();
            done(&restored.to_string())
                .map(|code| if is_thwarted { ExitCode::FAILURE } else { code })
        }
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
