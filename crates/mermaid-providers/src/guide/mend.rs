//! Taking the change out of a small model's rewrite, and leaving its slips in copying behind.

use std::collections::HashMap;
use std::ops::Range;

use similar::{Algorithm, DiffOp, DiffTag, capture_diff_slices};

/// How many lines a rewrite may lose when nobody asked for any to go.
const MOST_LOST: usize = 3;

/// `old` with the changes in `new`, which may be a part of it. Unset if there are none, or if `new`
/// is no rewrite of it. Few lines may go unless the request `removes` something.
pub(super) fn rewrite(old: &str, new: &str, removes: bool) -> Option<String> {
    let count = |text: &str| text.lines().filter(|line| !line.trim().is_empty()).count();
    let text = match part_of(old, new) {
        Some(part) => {
            let was = &old[part.clone()];
            let is_copy = removes && bare_gist(was) == bare_gist(new);
            match rewrite_all(was, &shifted(was, new), removes).filter(|_| !is_copy) {
                Some(is) => [&old[..part.start], &is, &old[part.end..]].concat(),
                // A part that is given unchanged is all that should stay, or else a slip.
                None if removes || count(old) <= count(new) + 1 => rewrite_all(old, new, removes)?,
                None => return None,
            }
        }
        None => rewrite_all(old, new, removes)?,
    };
    (removes || count(&text) + MOST_LOST >= count(old)).then_some(text)
}

/// The bytes of `old` that `new` stands for, if it leaves out the start or the end.
fn part_of(old: &str, new: &str) -> Option<Range<usize>> {
    // A closing brace is like every other.
    let tells = |line: &&str| {
        line.contains(char::is_alphanumeric) && !["end", "fi", "done"].contains(&line.trim())
    };
    let telling = |text| str::lines(text).filter(tells).collect::<Vec<_>>();
    let (was, is) = (telling(old), telling(new));
    let (first, last) = (nearest(&was, is.first()?), nearest(&was, is.last()?));
    if is.len() >= was.len() || (first == Some(0) && last == Some(was.len() - 1)) {
        return None;
    }
    let ends = old.split_inclusive('\n').scan(0, |end, line| {
        *end += line.len();
        Some(*end)
    });
    let (bounds, lines): (Vec<_>, _) = ([0].into_iter().chain(ends).collect(), new.lines().count());
    let spans =
        (lines.saturating_sub(3).max(1)..=lines + 3).flat_map(|span| bounds.windows(span + 1));
    let wanted = gist(new);
    let likeness = |part: Range<usize>| (resemblance(&gist(&old[part.clone()]), &wanted), part);
    let parts: Vec<_> = spans.map(|span| likeness(span[0]..span[span.len() - 1])).collect();
    let best = parts.into_iter().rev().max_by(|a, b| a.0.total_cmp(&b.0));
    best.filter(|(likeness, _)| *likeness > 0.5).map(|(_, part)| part)
}

/// `new` moved to the right, if it was given without the indentation that `was` has.
fn shifted(was: &str, new: &str) -> String {
    let first = |text| str::lines(text).find(|line| !line.trim().is_empty()).map_or("", margin);
    let lost = first(was).strip_prefix(first(new)).unwrap_or_default();
    new.lines()
        .map(|line| if line.is_empty() { "\n".into() } else { format!("{lost}{line}\n") })
        .collect()
}

fn rewrite_all(old: &str, new: &str, removes: bool) -> Option<String> {
    // Quotes that were dropped beside some other change were dropped by mistake.
    let loses_quotes = new.matches('"').count() < old.matches('"').count();
    let careless = loses_quotes.then(|| merge(old, new, removes, bare_gist));
    careless.flatten().or_else(|| merge(old, new, removes, gist))
}

fn merge(old: &str, new: &str, removes: bool, gist: fn(&str) -> String) -> Option<String> {
    let (old_lines, new_lines): (Vec<_>, Vec<_>) = (old.lines().collect(), new.lines().collect());
    let gist = |lines: &[&str]| lines.iter().map(|line| gist(line)).collect::<Vec<_>>();
    let ops = capture_diff_slices(Algorithm::Myers, &gist(&old_lines), &gist(&new_lines));
    let adds = ops.iter().any(|op| matches!(op.tag(), DiffTag::Insert | DiffTag::Replace));
    let style = Style::of(&old_lines, &new_lines, &ops);

    let mut lines = Vec::<String>::new();
    for (at, op) in ops.iter().enumerate() {
        let (was, is) = (&old_lines[op.old_range()], &new_lines[op.new_range()]);
        let is_at_an_end = at == 0 || at + 1 == ops.len();
        let is_lost = |line: &&str| line.trim().is_empty() || (is_at_an_end && adds && !removes);
        match op.tag() {
            DiffTag::Equal => lines.extend(
                was.iter().zip(is).map(|(was, is)| style.indent(was, is) + was.trim_start()),
            ),
            DiffTag::Delete if was.iter().all(is_lost) => {
                lines.extend(was.iter().map(|&it| it.into()))
            }
            DiffTag::Delete => {}
            DiffTag::Insert | DiffTag::Replace => {
                let mut was = was;
                for line in is {
                    let nearest = nearest(was, line);
                    // A model that gives only the part that it changed has not removed the rest.
                    let passed = &was[..nearest.unwrap_or(0)];
                    if is_blank(passed) || (lines.is_empty() && !removes) {
                        lines.extend(passed.iter().map(|&it| it.into()));
                    }
                    let like = nearest.map(|place| was[place]);
                    lines
                        .push(style.indent(like.unwrap_or_default(), line) + &respaced(like, line));
                    was = nearest.map_or(was, |place| &was[place + 1..]);
                }
                let is_rest = at + 1 == ops.len() && !removes;
                if was.len() < op.old_range().len() && (is_rest || is_blank(was)) {
                    lines.extend(was.iter().map(|&it| it.into()));
                }
            }
        }
    }
    let text = lines.join("\n") + if old.ends_with('\n') { "\n" } else { "" };
    let is_akin = !adds || resemblance(old, &text) > 0.3 || text.contains(old.trim());
    (text.trim_end() != old.trim_end() && is_akin).then_some(text)
}

/// The text for the new file at `path`, less what a model adds: the file's name as a heading, the
/// quotes that set the text apart in the `request`, and a space too many before punctuation.
pub(super) fn fresh(text: &str, path: &str, request: &str) -> String {
    let text = match text.split_once('\n') {
        Some((first, rest)) if first.trim_end_matches(':') == path && !rest.trim().is_empty() => {
            rest
        }
        _ => text,
    };
    let quoted = text.trim().strip_prefix('"').and_then(|it| it.strip_suffix('"'));
    let is_from_request = |inner: &&str| !inner.contains('"') && request.contains(text.trim());
    let text = quoted.filter(is_from_request).filter(|_| !path.ends_with(".json")).unwrap_or(text);
    let mend = |line: &str| {
        let (margin, rest) = line.split_at(margin(line).len());
        let is_slip = margin.len() % 2 == 1 && rest.starts_with(['"', '\'', '{', '}', '[', ']']);
        format!(
            "{}{}\n",
            if is_slip { margin.strip_suffix(' ').unwrap_or(margin) } else { margin },
            undoubled(rest, false)
        )
    };
    text.lines().map(mend).collect()
}

/// `line` without a second space before punctuation. Spaces that line things up or come before a
/// comment are meant, and so are those in quotes unless they are known not to be.
fn undoubled(line: &str, in_quotes_too: bool) -> String {
    let is_slip = |at: usize| {
        let (before, rest) = line.split_at(at);
        let is_mark = |it: char| it.is_ascii_punctuation() && !"#/|".contains(it);
        rest.strip_prefix("  ").is_some_and(|rest| in_quotes_too || rest.starts_with(is_mark))
            && !before.ends_with(' ')
            && !rest.starts_with("   ")
            && (before.matches(['"', '\'']).count() % 2 == 0
                || (in_quotes_too && !before.ends_with(['"', '\''])))
    };
    line.char_indices().filter(|(at, _)| !is_slip(*at)).map(|(_, it)| it).collect()
}

/// What a line says, whatever its spacing.
fn gist(line: &str) -> String {
    line.chars().filter(|it| !it.is_whitespace()).collect()
}

fn bare_gist(text: &str) -> String {
    gist(text).replace('"', "")
}

/// The share of neighbouring characters that two texts have in common, whatever their spacing.
/// `strsim` has this too, but divides by bytes, so that no two texts in Japanese are alike.
fn resemblance(a: &str, b: &str) -> f64 {
    let [a, b] = [a, b].map(|text| gist(text).chars().collect::<Vec<_>>());
    let mut counts = HashMap::<_, [usize; 2]>::new();
    for (side, text) in [&a, &b].into_iter().enumerate() {
        text.windows(2).for_each(|pair| counts.entry(pair).or_default()[side] += 1);
    }
    let shared: usize = counts.values().map(|[a, b]| a.min(b)).sum();
    let all: usize = counts.values().flatten().sum();
    if a == b { 1.0 } else { 2.0 * shared as f64 / all.max(1) as f64 }
}

/// The place of the old line that `line` is a changed form of.
fn nearest(old: &[&str], line: &str) -> Option<usize> {
    let likeness = old.iter().map(|old| strsim::normalized_levenshtein(&gist(old), &gist(line)));
    let best = likeness.enumerate().rev().max_by(|a, b| a.1.total_cmp(&b.1));
    best.filter(|(_, likeness)| *likeness > 0.5).map(|(place, _)| place)
}

/// `line` without its indentation, and without doubled spaces if the line that it is `like` had none.
fn respaced(like: Option<&str>, line: &str) -> String {
    undoubled(line.trim_start(), like.is_some_and(|like| !like.trim().contains("  ")))
}

/// The indentations that the model wrote with one space too many.
struct Style<'a>(Vec<&'a str>);

impl<'a> Style<'a> {
    fn of(old: &[&str], new: &[&'a str], ops: &[DiffOp]) -> Self {
        let same = ops
            .iter()
            .filter(|op| op.tag() == DiffTag::Equal)
            .flat_map(|op| op.old_range().zip(op.new_range()));
        let slips = same.filter(|&(was, is)| is_slip(margin(old[was]), margin(new[is])));
        Self(slips.map(|(_, is)| margin(new[is])).collect())
    }

    /// The indentation for the line that `was` has become.
    fn indent(&self, was: &str, is: &str) -> String {
        let is_slip =
            self.0.contains(&margin(is)) || (!was.is_empty() && is_slip(margin(was), margin(is)));
        match margin(is) {
            _ if is.trim().is_empty() => margin(was).into(),
            margin if is_slip => margin.strip_suffix(' ').unwrap_or(margin).into(),
            // A model may write spaces for the file's tabs.
            margin_is if margin(was).contains('\t') && !margin_is.contains('\t') => {
                margin(was).into()
            }
            margin => margin.into(),
        }
    }
}

fn is_blank(lines: &[&str]) -> bool {
    lines.iter().all(|line| line.trim().is_empty())
}

fn margin(line: &str) -> &str {
    &line[..line.len() - line.trim_start().len()]
}

fn is_slip(was: &str, is: &str) -> bool {
    is.strip_suffix(' ') == Some(was)
}

#[cfg(test)]
mod tests {
    use mermaid_testkit::fuzz::{mutated, seeded};
    use proptest::prelude::*;
    use proptest::sample::Index;

    use super::{MOST_LOST, gist, rewrite};

    const OLD: &str = "import os\n\ndef a():\n    return f(1, {x})\n\n\ndef b():\n    return 2\n";

    #[test]
    fn spacing_that_was_spoilt_in_copying_is_put_back() {
        let spoilt = "import os\ndef a():\n     return f(7,  {x})\n\ndef b( ):\n     return  2\n";
        assert_eq!(rewrite(OLD, spoilt, false), Some(OLD.replace('1', "7")));
    }

    #[test]
    fn quotes_go_only_if_nothing_else_changes() {
        let old = "- \"1.10\"\n- \"2\"\n";
        assert_eq!(rewrite(old, "- 1.10\n", true).as_deref(), Some("- \"1.10\"\n"));
        assert_eq!(rewrite(old, "- \"1.10\"\n- 2\n", false).as_deref(), Some("- \"1.10\"\n- 2\n"));
    }

    #[test]
    fn a_part_given_alone_takes_its_place_among_the_rest() {
        let changed = Some(OLD.replace('1', "7"));
        assert_eq!(rewrite(OLD, "def a():\n    return f(7, {x})\n", false), changed);
        assert_eq!(rewrite(OLD, "    return f(7, {x})\n", false), changed);
    }

    #[test]
    fn a_function_given_alone_never_takes_the_others_with_it() {
        let old = "impl A {\n    fn a() {\n        one(1)\n    }\n\n    fn b() {\n        two(2)\n    }\n}\n";
        for removes in [false, true] {
            assert_eq!(
                rewrite(old, "fn a() {\n    one(7)\n}\n", removes),
                Some(old.replace('1', "7"))
            );
        }
        assert_eq!(rewrite(old, "    fn a() {\n        one(1)\n    }\n", false), None);
    }

    #[test]
    fn spaces_in_a_new_files_strings_are_kept() {
        let text = "indent = \"  \"\nprint(\"  - item\")  # why\n";
        assert_eq!(super::fresh(&text.replace(" = ", "  = "), "a.py", ""), text);
    }

    #[test]
    fn a_new_file_gets_neither_its_own_name_nor_the_requests_quotes() {
        let request = "Put \"Back soon\" in sign.txt";
        assert_eq!(super::fresh("sign.txt\n\"Back soon\"\n", "sign.txt", request), "Back soon\n");
        assert_eq!(super::fresh("\"A saying\"\n", "sign.txt", request), "\"A saying\"\n");
    }

    #[test]
    fn lines_are_added_removed_and_indented_when_that_is_the_change() {
        for (new, removes) in [
            (OLD.replace("    return 2", "    if os:\n        return 2"), false),
            (OLD.replace("import os\n\n", ""), false),
            (OLD.replace("\n\ndef b():\n    return 2\n", ""), true),
            (format!("{OLD}\n\ndef c():\n    return 3\n"), false),
        ] {
            assert_eq!(rewrite(OLD, &new, removes), Some(new));
        }
    }

    #[test]
    fn a_copy_or_something_else_altogether_is_no_rewrite() {
        assert_eq!(rewrite(OLD, &OLD.replace(", ", ",  "), false), None);
        assert_eq!(rewrite(OLD, "{\"action\": \"edit\"}\n", false), None);
    }

    #[test]
    fn a_part_of_a_file_in_any_script_takes_its_place() {
        let old = "これは最初の行です。\n営業時間は九時からです。\nお問い合わせはこちら。\n";
        let mended = rewrite(old, "営業時間は十時からです。\n", false);
        assert_eq!(mended, Some(old.replace('九', "十")));
    }

    fn files() -> impl Strategy<Value = String> {
        let rust = "impl A {\n\tfn a() {\n\t\tone(\"1\")\n\t}\n\n\tfn b() {\n\t\ttwo(2)\n\t}\n}";
        let yaml = "# Ports\nweb:\n  port: 80\n  name: \"a  b\"\ndb:\n  port: 5432\n";
        // A model is shown a file with plain line ends.
        mutated([OLD, rust, yaml], &["\"", "  ", "}\n", "\n\n", "x = 1\n"])
            .prop_map(|it| it.replace('\r', ""))
    }

    fn gists(text: &str) -> Vec<String> {
        text.lines().map(gist).filter(|it| !it.is_empty()).collect()
    }

    proptest! {
        #![proptest_config(seeded(300))]

        #[test]
        fn mending_invents_no_line_and_loses_few_unasked(
            old in files(), new in files(), removes: bool,
        ) {
            prop_assert_eq!(rewrite(&old, &old, removes), None);
            if let Some(mended) = rewrite(&old, &new, removes) {
                let (was, written, is) = (gists(&old), gists(&new), gists(&mended));
                prop_assert!(is.iter().all(|it| was.contains(it) || written.contains(it)), "{mended}");
                prop_assert!(removes || is.len() + MOST_LOST >= was.len(), "{mended}");
            }
        }

        #[test]
        fn a_faithful_copy_with_one_line_changed_keeps_every_other_byte(old in files(), at: Index) {
            let ends: Vec<_> = old.match_indices(['(', ':']).map(|(at, _)| at).collect();
            if gists(&old).len() > 2 && !ends.is_empty() {
                let mut new = old.clone();
                new.insert(*at.get(&ends), '9');
                let mended = rewrite(&old, &new, false).unwrap_or_default();
                let others = |text: &str| -> Vec<String> {
                    text.split('\n').map(|it| if it.contains('9') { gist(it) } else { it.into() }).collect()
                };
                prop_assert_eq!(others(&mended), others(&new));
            }
        }

        #[test]
        fn a_new_file_loses_only_spaces(text in files()) {
            prop_assert_eq!(gists(&super::fresh(&text, "a.py", "")), gists(&text));
        }
    }
}
