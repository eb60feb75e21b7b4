//! The `search` tool.

mod report;
mod scan;

use std::path::PathBuf;
use std::sync::{Mutex, PoisonError};

use grep_regex::{RegexMatcher, RegexMatcherBuilder};
use ignore::overrides::{Override, OverrideBuilder};
use ignore::{DirEntry, WalkState};
use mermaid_core::text::{clip, one_line};
use mermaid_core::{Access, Intent, Output, Tool, ToolContext, ToolError, async_trait};
use report::{Finding, Report};
use scan::Scanner;

use crate::blocking::blocking;
use crate::file;
use crate::place::{Place, shown};
use crate::walk::{unreadable, walk};

/// Finds lines by their text, and files by their names.
#[derive(Debug, Clone)]
pub(crate) struct Search {
    /// The real path of the project, where a file is looked for when its path is wrong.
    pub(crate) project: PathBuf,
}

/// Find text in files, or files by name.
#[derive(serde::Deserialize, schemars::JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Args {
    /// Regex for the text
    pattern: Option<String>,
    /// File names, like *.py
    glob: Option<String>,
    path: Option<String>,
}

#[async_trait]
impl Tool for Search {
    const NAME: &str = "search";
    type Args = Args;

    fn intent(&self, args: &Args, context: &ToolContext) -> Result<Intent, ToolError> {
        let root = self.root(args, context)?;
        let terms = [&args.pattern, &args.glob, &args.path].into_iter().filter_map(given);
        let subject = terms.map(String::from).reduce(|all, term| all + " in " + &term);
        Ok(Intent::new(subject.unwrap_or_else(|| root.to_string()), Access::Read(root.real)))
    }

    async fn run(&self, args: Args, context: &ToolContext) -> Result<Output, ToolError> {
        let tool = self.clone();
        blocking(context, move |context| args.search(&tool.root(&args, context)?, context)).await
    }
}

impl Search {
    fn root(&self, args: &Args, context: &ToolContext) -> Result<Place, ToolError> {
        let root = Place::of(given(&args.path).unwrap_or("."), context)?.existing(&self.project)?;
        if !root.real.is_dir() {
            file::require_regular(&root)?;
        }
        Ok(root)
    }
}

impl Args {
    fn search(&self, root: &Place, context: &ToolContext) -> Result<Output, ToolError> {
        let matcher = given(&self.pattern).map(regex).transpose()?;
        let names = given(&self.glob).map_or(Ok(Override::empty()), |it| glob(it, root))?;
        let unreadable = unreadable(&context.unreadable)?;
        let report = Mutex::new(Report::new(context.output_cap));
        let (walk, avoided) = walk(&root.real);
        walk.build_parallel().run(|| {
            let mut scanner = matcher.clone().map(|matcher| Scanner::new(matcher, context));
            let (names, unreadable, report) = (&names, &unreadable, &report);
            Box::new(move |entry| {
                let finding = match &entry {
                    _ if context.cancel.is_cancelled() => return WalkState::Quit,
                    // A bad line in an ignore file loses nothing.
                    Err(error) => error.io_error().map(|_| Finding::Unreadable(error.to_string())),
                    Ok(entry) if is_excluded(entry, names) || unreadable.is_match(entry.path()) => {
                        return WalkState::Skip;
                    }
                    Ok(entry) => entry.file_type().and_then(|kind| match &mut scanner {
                        Some(scanner) => kind.is_file().then(|| scanner.scan(entry)),
                        None if kind.is_dir() => None,
                        None => Some(Finding::name(shown(entry.path(), &context.folder))),
                    }),
                };
                if let Some(finding) = finding {
                    report.lock().unwrap_or_else(PoisonError::into_inner).add(finding);
                }
                WalkState::Continue
            })
        });
        if context.cancel.is_cancelled() {
            return Err(ToolError::new("The search was interrupted."));
        }
        let mut report = report.into_inner().unwrap_or_else(PoisonError::into_inner);
        for folder in avoided.try_iter() {
            let folder = shown(&folder, &context.folder);
            report
                .add(Finding::Unreadable(format!("{folder}: its ignore file is a pipe or device")));
        }
        report.finish().map(Output::text)
    }
}

/// The walker could apply the glob itself, but would let it overrule ignore files.
fn is_excluded(entry: &DirEntry, names: &Override) -> bool {
    let is_folder = entry.file_type().is_some_and(|kind| kind.is_dir());
    entry.depth() > 0 && names.matched(entry.path(), is_folder).is_ignore()
}

/// Models send an empty string for an argument that they do not need.
fn given(argument: &Option<String>) -> Option<&str> {
    argument.as_deref().filter(|text| !text.is_empty())
}

fn regex(pattern: &str) -> Result<RegexMatcher, ToolError> {
    let mut builder = RegexMatcherBuilder::new();
    builder.multi_line(true).crlf(true).line_terminator(Some(b'\n'));
    builder.build(pattern).map_err(|error| {
        let error = error.to_string();
        let cause = error.rsplit("error: ").next().unwrap_or_default();
        ToolError::new(format!(
            "pattern is not a valid regex: {}. It matches text within one line: put \\ before \
             ( [ {{ * + ? to find them. For file names, use glob.",
            one_line(cause, 200)
        ))
    })
}

fn glob(glob: &str, root: &Place) -> Result<Override, ToolError> {
    // Models repeat the folder that they are searching, or begin with `./`.
    let prefixes = [format!("{root}/"), format!("{}/", root.real.display()), "./".into()];
    let below = prefixes.iter().find_map(|prefix| glob.strip_prefix(prefix));
    let mut glob = below.map_or(glob.into(), |rest| format!("/{rest}"));
    if glob.ends_with('/') {
        glob += "**";
    }
    let build = || {
        // Brackets may be part of a name, as in `[id].tsx`.
        let literal = glob.replace("\\[", "[").replace('[', "\\[");
        OverrideBuilder::new(&root.real).add(&glob)?.add(&literal)?.build()
    };
    build().map_err(|error| {
        let error = error.to_string();
        ToolError::new(format!("{}. Use a glob like *.py or src/**/*.rs", clip(&error, 300)))
    })
}
