//! The files that a prompt names.

use std::ops::Range;
use std::path::{Path, PathBuf};

use mermaid_core::{AnyTool, Fact, NamedFile, Part, ToolContext, is_secret_file};
use serde_json::json;

use super::in_background;
use crate::pdf;
use crate::read_file::ReadFile;

const MAX_FILES: usize = 8;
/// How much of each end of a long prompt is looked at. The middle is pasted or piped matter.
const END_BYTES: usize = 8192;
const QUOTES: [&[char]; 6] = [&['`'], &['"'], &['\''], &['“', '”'], &['‘', '’'], &['「', '」']];
/// Names without an extension that are no ordinary word.
const BARE_NAMES: &str = "Makefile makefile GNUmakefile Dockerfile Containerfile justfile Justfile \
    Gemfile Rakefile Procfile Vagrantfile Jenkinsfile Brewfile Pipfile README LICENSE COPYING \
    CHANGELOG CODEOWNERS BUILD WORKSPACE";

/// Up to eight whole text files of `project` that `text` names, in the order of their mention.
///
/// Names start from `folder`, as they do for the tools. It and `project` must be real paths. `attached` holds
/// the paths, as typed, of files that go with the prompt already and so are left out. Secret files
/// are left out too, but no permission rule is applied: that is for the caller.
pub async fn named_files(
    text: &str,
    folder: &Path,
    project: &Path,
    attached: &[String],
) -> Vec<NamedFile> {
    let text = ends(text);
    if candidates(&text).next().is_none() {
        return Vec::new();
    }
    let reader = ReadFile { project: project.into(), pdf: pdf::Reader::None };
    let context = ToolContext::new(folder);
    let finder = Finder { folder: folder.into(), project: project.into(), cap: context.output_cap };
    let attached = attached.to_vec();
    let found = in_background(move |_| Some(finder.all(&text, &attached))).await;
    let mut files = Vec::new();
    for (name, path) in found.into_iter().flatten() {
        let Ok(output) = reader.call(&json!({"path": path.to_str()}), &context).await else {
            continue;
        };
        let is_whole =
            |fact: &Fact| matches!(fact, Fact::Seen(_, seen) if seen.first_unread_line.is_none());
        let is_text = |part: &Part| matches!(part, Part::Text(_));
        if output.facts.iter().any(is_whole) && output.parts.iter().all(is_text) {
            files.push(NamedFile { name, path, parts: output.parts, facts: output.facts });
        }
        if files.len() == MAX_FILES {
            break;
        }
    }
    files
}

struct Finder {
    folder: PathBuf,
    project: PathBuf,
    /// The size of the largest file that could be shown whole.
    cap: usize,
}

impl Finder {
    fn all(&self, text: &str, attached: &[String]) -> Vec<(String, PathBuf)> {
        let mut found: Vec<(Range<usize>, PathBuf)> = Vec::new();
        for name in candidates(text) {
            let start = name.as_ptr().addr() - text.as_ptr().addr();
            let span = start..start + name.len();
            // `notes.txt` is no name where it is the end of `"my notes.txt"`.
            if found.iter().all(|(taken, _)| taken.end <= span.start || span.end <= taken.start) {
                found.extend(self.file(name).map(|path| (span, path)));
            }
        }
        found.sort_by_key(|(span, _)| span.start);
        let mut known: Vec<_> = attached.iter().filter_map(|name| self.file(name)).collect();
        let mut named = Vec::new();
        for (span, path) in found {
            if !known.contains(&path) && self.may_attach(&path) {
                named.push((text[span].into(), path.clone()));
            }
            known.push(path);
        }
        named
    }

    fn file(&self, name: &str) -> Option<PathBuf> {
        // On Windows, even looking for `\\host\share` would contact that host.
        let path = Some(self.folder.join(name))
            .filter(|it| !is_remote(it, &self.project) && it.is_file())?;
        dunce::canonicalize(path).ok()
    }

    fn may_attach(&self, path: &Path) -> bool {
        path.starts_with(&self.project)
            && !is_secret_file(path)
            && path.metadata().is_ok_and(|it| it.len() <= self.cap as u64)
    }
}

fn is_remote(path: &Path, project: &Path) -> bool {
    path.components().next() != project.components().next()
}

/// The pieces of `text` that could be a file's name, the more complete ones first.
fn candidates(text: &str) -> impl Iterator<Item = &str> {
    let quoted = QUOTES.into_iter().flat_map(|marks| {
        let closed = text.rfind(marks).map_or("", |last| &text[..last]);
        closed.split(marks).skip(1).filter(|name| name.len() < 256 && !name.contains('\n'))
    });
    let breaks: [fn(char) -> bool; 3] = [
        char::is_whitespace,
        |it| !it.is_alphanumeric() && !"._-+/\\".contains(it),
        // From here on come the scripts that put no space between words.
        |it| !it.is_alphanumeric() && !"._-+/\\".contains(it) || it >= '\u{e00}',
    ];
    let words = breaks.into_iter().flat_map(|is_break| text.split(is_break)).map(|word| {
        word.trim_start_matches(['@', '(', '`', '"', '\'', '*'])
            .trim_end_matches(|it: char| !it.is_alphanumeric())
    });
    let looks_like_a_name = |word: &&str| {
        word.contains(['.', '/', '\\']) || BARE_NAMES.split(' ').any(|name| name == *word)
    };
    quoted.chain(words.filter(looks_like_a_name)).filter(|name| !name.is_empty())
}

/// `text`, or if it is long, the whole words at both its ends.
fn ends(text: &str) -> String {
    if text.len() <= 2 * END_BYTES {
        return text.into();
    }
    let head = &text[..text.floor_char_boundary(END_BYTES)];
    let tail = &text[text.ceil_char_boundary(text.len() - END_BYTES)..];
    let is_word = |it: char| !it.is_whitespace();
    format!("{}\n{}", head.trim_end_matches(is_word), tail.trim_start_matches(is_word))
}
