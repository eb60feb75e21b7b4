//! Taking the change out of a small model's rewrite, and leaving its slips in copying behind.

use similar::{Algorithm, DiffTag, capture_diff_slices};

/// `old` with the changes in `new`. Unset if there are none, or if `new` is not a rewrite of it.
/// Unless the request `removes` something, lines that were lost at either end are kept.
pub(super) fn rewrite(old: &str, new: &str, removes: bool) -> Option<String> {
    // Quotes that were dropped beside some other change were dropped by mistake.
    let loses_quotes = new.matches('"').count() < old.matches('"').count();
    let careless =
        loses_quotes.then(|| merge(old, new, removes, |line| gist(line).replace('"', "")));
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
    let is_akin = removes || strsim::sorensen_dice(old, &text) > 0.3 || text.contains(old.trim());
    (text.trim_end() != old.trim_end() && is_akin).then_some(text)
}

/// A new file's text without the space too many that a model leaves before punctuation.
pub(super) fn fresh(text: &str) -> String {
    let mend = |line: &str| {
        let (margin, rest) = line.split_at(margin(line).len());
        let is_slip = margin.len() % 2 == 1 && rest.starts_with(['"', '\'', '{', '}', '[', ']']);
        format!(
            "{}{}\n",
            if is_slip { margin.strip_suffix(' ').unwrap_or(margin) } else { margin },
            undoubled(rest)
        )
    };
    text.lines().map(mend).collect()
}

/// Two spaces before a comment, or more to line things up, are meant.
fn undoubled(line: &str) -> String {
    let is_slip = |at: usize| {
        let is_mark = |it: char| it.is_ascii_punctuation() && !"#/|".contains(it);
        line[at..].strip_prefix("  ").is_some_and(|rest| rest.starts_with(is_mark))
            && !line[..at].ends_with(' ')
    };
    line.char_indices().filter(|(at, _)| !is_slip(*at)).map(|(_, it)| it).collect()
}

/// What a line says, whatever its spacing.
fn gist(line: &str) -> String {
    line.chars().filter(|it| !it.is_whitespace()).collect()
}

/// The place of the old line that `line` is a changed form of.
fn nearest(old: &[&str], line: &str) -> Option<usize> {
    let likeness = old.iter().map(|old| strsim::normalized_levenshtein(&gist(old), &gist(line)));
    let best = likeness.enumerate().rev().max_by(|a, b| a.1.total_cmp(&b.1));
    best.filter(|(_, likeness)| *likeness > 0.5).map(|(place, _)| place)
}

/// `line` without its indentation, and without doubled spaces if the line that it is `like` had none.
fn respaced(like: Option<&str>, line: &str) -> String {
    match like.is_some_and(|like| !like.trim().contains("  ")) {
        true => line
            .split(' ')
            .filter(|word| !word.is_empty())
            .collect::<Vec<_>>()
            .join(" ")
            .trim_start()
            .into(),
        false => undoubled(line.trim_start()),
    }
}

/// The indentations that the model wrote with one space too many.
struct Style<'a>(Vec<&'a str>);

impl<'a> Style<'a> {
    fn of(old: &[&str], new: &[&'a str], ops: &[similar::DiffOp]) -> Self {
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
            _ if margin(was).contains('\t') => margin(was).into(),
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
    use super::rewrite;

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
}
