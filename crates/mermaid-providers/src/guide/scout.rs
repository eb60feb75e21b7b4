//! Finding the files that a request is about, with the model's own tools but without the model.

use std::path::Path;

use mermaid_core::{Request, ToolCall};
use serde_json::json;

use super::clues::{has_word, is_test, stem};
use super::work::Work;
use super::{READ, SEARCH, call, words};

const MOST_FILES: usize = 3;
/// As many lines as a small model can copy without losing its way.
const LINES: usize = 60;
/// A file that scores less than this share of the best would only distract.
const NEAR_BEST: f64 = 0.6;

/// The calls to make before the model is asked. None once all is at hand.
pub(super) fn next(work: &Work, request: &Request) -> Vec<ToolCall> {
    let offers = |name: &str| request.tools.iter().any(|tool| tool.name == name);
    if work.is_open || work.request.is_empty() || !offers(SEARCH) || !offers(READ) {
        return Vec::new();
    }
    if work.calls.is_empty() {
        return searches(work);
    }
    let was_read = |path: &&String| {
        work.calls
            .iter()
            .any(|call| call.arguments.object().get("path").is_some_and(|it| it == *path))
    };
    let room =
        MOST_FILES.saturating_sub(work.calls.iter().filter(|call| call.name == READ).count());
    wanted(work)
        .into_iter()
        .filter(|path| !was_read(path))
        .take(room)
        .map(|path| read(work, path))
        .collect()
}

/// A call for the part of `path` that is likeliest to matter, or that follows what was shown.
pub(super) fn read(work: &Work, path: &str) -> ToolCall {
    let best_hit = work.hits.get(path).and_then(|hits| {
        let scored = hits.iter().rev().map(|(line, text)| (score(work, text), *line));
        scored.max_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, line)| line)
    });
    let around_hit = best_hit.filter(|&line| line > LINES / 4 * 3).map(|line| line - LINES / 3);
    let first = work.shown(path).and_then(|shown| shown.next_line).or(around_hit).unwrap_or(1);
    call(READ, json!({"path": path, "offset": first, "limit": LINES}))
}

/// The shown lines that have most of the request, each with the lines from the start of its block.
pub(super) fn passages(work: &Work) -> Vec<String> {
    let margin = |line: &str| line.len() - line.trim_start().len();
    let mut found = Vec::new();
    for shown in &work.shown {
        let lines: Vec<_> = shown.text.lines().collect();
        for (at, line) in lines.iter().enumerate() {
            let opener = lines[..at]
                .iter()
                .rposition(|it| !it.trim().is_empty() && margin(it) < margin(line));
            let passage = match opener {
                Some(opener) if at - opener > 3 => format!("{}\n{line}", lines[opener]),
                opener => lines[opener.unwrap_or(at)..=at].join("\n"),
            };
            found.push((score(work, line), words::file(&shown.path, &passage)));
        }
    }
    let best = found.iter().map(|(score, _)| *score).fold(0.0, f64::max);
    found.retain(|(score, _)| *score > 0.0 && *score >= best * NEAR_BEST);
    // Many alike point to nothing.
    if found.len() > MOST_FILES {
        Vec::new()
    } else {
        found.into_iter().map(|(_, text)| text).collect()
    }
}

/// The names go apart from the plain words, whose many hits could crowd theirs out.
fn searches(work: &Work) -> Vec<ToolCall> {
    let for_words = |flags: &str, words: &[String]| {
        let pattern = format!("{flags}(\\b|_)({})(\\b|_)", words.join("|").replace('.', "\\."));
        (!words.is_empty()).then(|| call(SEARCH, json!({"pattern": pattern})))
    };
    let by_name = work
        .clues
        .paths
        .iter()
        .take(MOST_FILES)
        .map(|path| path.rsplit('/').next().unwrap_or(path));
    let by_name = by_name
        .filter(|name| !name.contains(['[', '{', '\\', '!']))
        .map(|name| call(SEARCH, json!({"glob": name})));
    let words = [for_words("", &work.clues.names), for_words("(?i)", &work.clues.terms)];
    [call(SEARCH, json!({}))]
        .into_iter()
        .chain(by_name)
        .chain(words.into_iter().flatten())
        .collect()
}

/// The files that the request names, what those test, those that have its words, and an example.
fn wanted(work: &Work) -> Vec<&String> {
    let of_file = |path: &String| {
        let lines = work.hits.get(path).into_iter().flatten().map(|(_, text)| text.as_str());
        score(work, &[path.as_str()].into_iter().chain(lines).collect::<Vec<_>>().join("\n"))
    };
    let mut scored: Vec<_> = work.files.iter().map(|path| (of_file(path), path)).collect();
    scored.sort_by(|a, b| b.0.total_cmp(&a.0));
    let best = scored.first().map_or(0.0, |(score, _)| *score);
    let (named, rest): (Vec<_>, Vec<_>) =
        scored.into_iter().partition(|(_, path)| work.clues.names_file(path));
    let best_named = named.first().map_or(0.0, |(score, _)| *score);

    let tests = || work.shown.iter().filter(|shown| is_test(&shown.path));
    let is_tested =
        |path: &str| !is_test(path) && tests().any(|test| has_word(&test.text, stem(path)));
    let is_related = |score: f64, path: &str| {
        (score > best_named && score >= best * NEAR_BEST)
            || (work.clues.hints_at(path) && stem(path).eq_ignore_ascii_case("readme"))
    };
    let (tested, rest): (Vec<_>, Vec<_>) = rest.into_iter().partition(|(_, path)| is_tested(path));
    let related = rest.into_iter().filter(|(score, path)| is_related(*score, path));
    let mut wanted: Vec<_> =
        named.into_iter().chain(tested).chain(related).map(|(_, path)| path).collect();
    wanted.extend(neighbour(work).filter(|path| !wanted.contains(path)));
    wanted
}

/// A file beside one that is to be made, and of its kind, to show how things are done here.
fn neighbour(work: &Work) -> Option<&String> {
    let new = work.missing().next().filter(|_| work.clues.creates).map(Path::new)?;
    let is_alike = |path: &Path| {
        let is_of_its_kind = new.extension().is_none_or(|it| path.extension() == Some(it));
        path.parent() == new.parent() && is_of_its_kind
    };
    let is_hidden = new.file_name()?.as_encoded_bytes().starts_with(b".");
    work.files.iter().find(|path| !is_hidden && is_alike(Path::new(path)))
}

/// How much of the request `text` has. A word counts for more the fewer files have it.
fn score(work: &Work, text: &str) -> f64 {
    let rarity = |word: &str| {
        let word = word.to_lowercase();
        let has_it = |hits: &&Vec<(usize, String)>| {
            hits.iter().any(|(_, text)| has_word(&text.to_lowercase(), &word))
        };
        (1.0 + work.files.len() as f64 / work.hits.values().filter(has_it).count().max(1) as f64)
            .ln()
    };
    let lower = text.to_lowercase();
    let names =
        work.clues.names.iter().filter(|name| has_word(text, name)).map(|name| 3.0 * rarity(name));
    let terms = work.clues.terms.iter().filter(|term| has_word(&lower, &term.to_lowercase()));
    names.chain(terms.map(|term| rarity(term))).sum::<f64>().abs()
}
