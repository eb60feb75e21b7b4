//! `add`, `remove` and `mcp`.

use std::collections::BTreeMap;
use std::io::{self, IsTerminal};
use std::process::ExitCode;

use anyhow::Result;
use mermaid_app::App;
use mermaid_app::mcp::catalogue::{self, Kind, Need};
use mermaid_app::mcp::{NewServer, Status};

use crate::args::{AddArgs, McpArgs, McpCommand};
use crate::commands::{TerminalGuide, done};
use crate::console::Console;
use crate::providers::done_json;
use crate::{exit, signals};

pub(crate) async fn add(app: &App, args: AddArgs, console: &Console) -> Result<ExitCode> {
    let AddArgs { name, command, url, env, header: headers } = args;
    let Some(name) = name else { return done(&offer()) };
    let (new, guide) = (NewServer { name, command, url, env, headers }, guide(console));
    let mut answers = BTreeMap::new();
    for need in app.mcp_questions(&new, &guide)? {
        answers.insert(need.name.clone(), ask(&need, console).await?.trim().into());
    }
    finish(app, console, app.add_mcp(&new, answers, &guide), |status| {
        done(&format!("Added to {}:\n{status}", app.places.user_config().display()))
    })
    .await
}

pub(crate) fn remove(app: &App, name: &str) -> Result<ExitCode> {
    app.remove_mcp(name)?;
    done(&format!("Removed {name}."))
}

pub(crate) async fn show(app: &App, args: McpArgs, console: &Console) -> Result<ExitCode> {
    if let Some(McpCommand::Login { name }) = args.command {
        let print = |status| done(&format!("Signed in.\n{status}"));
        return finish(app, console, app.sign_in_to_mcp(&name, &guide(console)), print).await;
    }
    if !app.untrusted.is_empty() {
        console.warn(App::UNTRUSTED);
    }
    console.waiting("Starting the servers that have never run");
    let print = |all: Vec<Status>| match args.report.format.as_str() {
        "json" => done_json(&all),
        _ if all.is_empty() => done(&format!("No MCP servers yet. {}", offer())),
        _ => done(&all.iter().map(Status::to_string).collect::<Vec<_>>().join("\n")),
    };
    finish(app, console, async { Ok(app.survey_mcp().await) }, print).await
}

/// Does `work` unless the user interrupts, and leaves no server behind.
async fn finish<T>(
    app: &App,
    console: &Console,
    work: impl Future<Output = Result<T, mermaid_app::Error>>,
    print: impl FnOnce(T) -> Result<ExitCode>,
) -> Result<ExitCode> {
    let outcome = signals::stop_token()?.run_until_cancelled(work).await;
    console.clear();
    app.mcp.close().await;
    outcome.transpose()?.map_or(Ok(exit::INTERRUPTED.into()), print)
}

/// From a pipe, each answer is a line.
async fn ask(need: &Need, console: &Console) -> Result<String> {
    let question = format!("{}\n{}", need.hint(), need.name);
    Ok(if !io::stdin().is_terminal() {
        io::stdin().lines().next().transpose()?.unwrap_or_default()
    } else if need.kind == Kind::Secret {
        rpassword::prompt_password(format!("{question} (not shown): "))?
    } else {
        console.ask(&format!("{question}:")).await.unwrap_or_default()
    })
}

fn offer() -> String {
    let entries = catalogue::entries().into_iter();
    let lines: String = entries.map(|it| format!("  {:20} {}\n", it.name, it.summary)).collect();
    format!(
        "`mermaid add NAME` adds one of these:\n{lines}\
         For any other: `mermaid add NAME -- COMMAND…` or `mermaid add NAME --url URL`."
    )
}

fn guide(console: &Console) -> TerminalGuide<'_> {
    TerminalGuide { console, yes: false }
}
