//! `list`, `status` and `login`.

use std::io::{self, IsTerminal};
use std::pin::pin;
use std::process::ExitCode;

use anyhow::{Result, ensure};
use futures_util::StreamExt;
use mermaid_app::{App, ListedModel, Listing};
use mermaid_core::text;
use serde_json::{Value, json};

use crate::args::ReportArgs;
use crate::commands::done;
use crate::console::{self, Console};
use crate::exit::Usage;

pub(crate) async fn list(app: &App, args: ReportArgs, console: &Console) -> Result<ExitCode> {
    if args.format == "json" {
        return done_json(&Vec::from_iter(app.list().await.iter().map(as_json)));
    }
    let (mut listings, mut any) = (pin!(app.listings()), false);
    while let Some(Listing { provider, models, .. }) = listings.next().await {
        match models {
            Ok(models) if models.is_empty() => {}
            Ok(models) => {
                done(&models.iter().map(as_line).collect::<Vec<_>>().join("\n"))?;
                any = true;
            }
            Err(error) => console.warn(&format!("{provider}: {error}")),
        }
    }
    if !any {
        console.line(
            "No models yet: `mermaid setup` gets a local one, and `mermaid login` adds a provider.",
        );
    }
    Ok(ExitCode::SUCCESS)
}

fn as_line(model: &ListedModel) -> String {
    let facts = [
        Some(if model.hosted { "hosted" } else { "local" }.into()),
        model.context_window.map(|tokens| format!("{tokens} tokens")),
        model.bytes.filter(|_| !model.hosted).map(text::size),
        (model.tools == Some(false)).then(|| "no tools".into()),
    ];
    format!(
        "{:48}  {}",
        model.id.to_string(),
        Vec::from_iter(facts.into_iter().flatten()).join(", ")
    )
}

fn as_json(Listing { provider, models, .. }: &Listing) -> Value {
    let model = |it: &ListedModel| json!({"id": it.id, "hosted": it.hosted, "context_window": it.context_window, "tools": it.tools, "bytes": it.bytes});
    json!({"provider": provider, "models": Vec::from_iter(models.iter().flatten().map(model)), "error": models.as_ref().err().map(|it| &it.message)})
}

pub(crate) async fn status(app: &App, args: ReportArgs) -> Result<ExitCode> {
    let status = app.status().await;
    if args.format == "json" { done_json(&status) } else { done(&status.to_string()) }
}

pub(crate) fn done_json(value: &impl serde::Serialize) -> Result<ExitCode> {
    console::unless_reader_left(console::print_json(value))?;
    Ok(ExitCode::SUCCESS)
}

pub(crate) async fn login(
    app: &App,
    provider: Option<String>,
    console: &Console,
) -> Result<ExitCode> {
    let names = app.providers();
    let provider = match provider {
        Some(provider) => provider,
        None => console
            .ask(&format!("Providers: {}\nWhich one?", names.join(", ")))
            .await
            .unwrap_or_default(),
    };
    let provider = provider.trim().to_lowercase();
    ensure!(!provider.is_empty(), Usage(format!("name a provider: one of {}", names.join(", "))));
    ensure!(
        names.contains(&provider),
        Usage(format!("`{provider}` is not a provider: name one of {}", names.join(", ")))
    );
    let key = if io::stdin().is_terminal() {
        rpassword::prompt_password(format!("Key for {provider} (not shown): "))?
    } else {
        io::stdin().lines().next().transpose()?.unwrap_or_default()
    };
    console.waiting("Checking the key");
    if app.login(&provider, &key).await? {
        console.warn("the environment or the config has another key for it, which is used instead");
    }
    console.clear();
    done(&format!("The key is stored. `mermaid list` shows the models of {provider}."))
}
