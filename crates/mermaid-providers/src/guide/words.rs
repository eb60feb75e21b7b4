//! All that a guided model is told, and how code is read back from it.

use std::sync::Arc;

use mermaid_core::{Message, ModelId, ToolSpec};

use super::work::Work;
use super::{DELETE, EDIT, READ, RUN, SEARCH, WRITE, said};

pub(super) const DONE: &str = r#"{"action": "done"}"#;
/// Tools that the standard actions stand for, or make needless.
const STANDARD: [&str; 7] = [READ, WRITE, EDIT, DELETE, SEARCH, RUN, "create_directory"];

const PROTOCOL: &str = r#"For each request, choose an action in JSON: "answer" a question, "edit" files that exist, "create" a new file, "read" a file, "search" for a text, "run" a command, or "delete" a file.
When asked for a file, give only its complete text in one code block."#;

pub(super) fn system(system: &str, tools: &[ToolSpec]) -> String {
    others(tools).fold(format!("{system}\n{PROTOCOL}"), |text, tool| {
        let about = mermaid_core::text::one_line(&tool.description, 160);
        format!("{text}\nAnother action, with \"arguments\": {}. {about}", tool.signature())
    })
}

/// The tools that are offered under their own names.
pub(super) fn others(tools: &[ToolSpec]) -> impl Iterator<Item = &ToolSpec> {
    tools.iter().filter(|tool| !STANDARD.contains(&tool.name.as_str()))
}

/// Three short jobs done right, which teach the smallest models more than any rule.
pub(super) fn examples(model: &ModelId) -> Vec<Arc<Message>> {
    const GEO: &str = "def area(r):\n    return 3 * r * r\n\n\ndef side(r):\n    return 2 * r\n";
    let [ask, make, fix] = [
        "Which class holds the cart?",
        "I need a Dockerfile that runs app.rb",
        "area is off, pi should be 3.14",
    ];
    let opening = |files: &str, shown: Option<String>, request| {
        opening(&files.split(' ').collect::<Vec<_>>(), shown.into_iter().collect(), request)
    };
    let exchanges = [
        (
            opening("app.rb cart.rb", Some(file("cart.rb", "class Basket\nend")), ask),
            r#"{"action": "answer"}"#.into(),
        ),
        (answer(&[], ask), "The class Basket, in cart.rb.".into()),
        (
            opening("app.rb cart.rb", None, make),
            r#"{"action": "create", "files": ["Dockerfile"]}"#.into(),
        ),
        (
            write("Dockerfile", None, make),
            fenced("FROM ruby\nCOPY . .\nCMD [\"ruby\", \"app.rb\"]"),
        ),
        (
            opening("geo.py notes.md", Some(file("geo.py", GEO)), fix),
            r#"{"action": "edit", "files": ["geo.py"]}"#.into(),
        ),
        (write("geo.py", Some(GEO), fix), fenced(&GEO.replace("3 *", "3.14 *"))),
        (saved("geo.py"), DONE.into()),
    ];
    exchanges
        .into_iter()
        .flat_map(|(asked, text): (String, String)| {
            [Message::user(asked).into(), said(model, text)]
        })
        .collect()
}

pub(super) fn opening(files: &[&str], mut blocks: Vec<String>, request: &str) -> String {
    if !files.is_empty() {
        blocks.insert(0, format!("Files: {}", files.join(", ")));
    }
    blocks.push(format!("Request: {request}"));
    blocks.join("\n\n")
}

pub(super) fn file(path: &str, text: &str) -> String {
    format!("{path}:\n{}", fenced(text))
}

pub(super) fn saved(path: &str) -> String {
    format!("Saved {path}.")
}

pub(super) fn answer(passages: &[String], request: &str) -> String {
    let passages: String = passages.iter().map(|passage| format!("{passage}\n\n")).collect();
    format!("{passages}Answer briefly: {}", short(request))
}

pub(super) fn write(path: &str, old: Option<&str>, request: &str) -> String {
    match old {
        Some(old) => {
            format!("{}\n\nRewrite {path} to do this: {}", file(path, old), short(request))
        }
        None => format!("Write {path} to do this: {}", short(request)),
    }
}

pub(super) fn again(path: &str, request: &str) -> String {
    format!("That is not it. Give the changed text of {path} in a code block. {}", short(request))
}

pub(super) fn done(work: &Work) -> String {
    let name = |path: &String| match work.shown(path) {
        Some(shown) if shown.is_part => format!("{path} (in one part; I did not look at the rest)"),
        _ => path.clone(),
    };
    let names: Vec<_> = work.changed.iter().map(name).collect();
    if names.is_empty() { "Done.".into() } else { format!("Changed {}.", names.join(", ")) }
}

pub(super) fn stuck(work: &Work, paths: &[String]) -> String {
    let before = if work.changed.is_empty() { String::new() } else { done(work) + " " };
    format!(
        "{before}I could not work out what to write in {}. Say more exactly what should change.",
        paths.join(", ")
    )
}

/// A request may hold a whole log, which need not be read twice.
fn short(request: &str) -> String {
    mermaid_core::text::clip(request, 800).into()
}

fn fenced(text: &str) -> String {
    let fence = if text.contains("```") { "````" } else { "```" };
    format!("{fence}\n{}\n{fence}", text.trim_end_matches('\n'))
}

/// What the first code block in `reply` holds. In the text of a `document`, blocks inside it stay.
pub(super) fn code_in(reply: &str, document: bool) -> Option<String> {
    let is_fence = |line: &&str| line.starts_with("```");
    let lines: Vec<_> = reply.lines().skip_while(|line| !is_fence(line)).skip(1).collect();
    let end =
        if document { lines.iter().rposition(is_fence) } else { lines.iter().position(is_fence) };
    let code = &lines[..end.unwrap_or(lines.len())];
    (!code.is_empty()).then(|| code.iter().map(|line| format!("{line}\n")).collect())
}

/// Whether `reply` has gone on after its code block.
pub(super) fn is_past_code(reply: &str) -> bool {
    let mut lines = reply.lines().skip_while(|line| !line.starts_with("```")).skip(1);
    lines.any(|line| line.starts_with("```")) && lines.any(|line| !line.trim().is_empty())
}
