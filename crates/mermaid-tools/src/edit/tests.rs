use mermaid_testkit::fuzz::{self, mutated};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::{Index, select};

use super::*;
use crate::file::TextFile;

pub(crate) fn seeded() -> ProptestConfig {
    fuzz::seeded(2000)
}

fn apply(text: &str, splices: &[Splice]) -> String {
    TextFile::decode(format!("\u{feff}{text}").into()).spliced(splices).unwrap().text
}

fn edited(text: &str, old: &str, new: &str) -> Result<String, Mismatch> {
    replace(text, old, new, false).map(|edit| apply(text, &edit.splices))
}

#[track_caller]
fn check(text: &str, old: &str, new: &str, expected: &str) {
    assert_eq!(edited(text, old, new).as_deref(), Ok(expected));
}

#[test]
fn lines_keep_their_endings_and_new_ones_take_their_neighbours() {
    check("a\r\nb\nc\r\n", "a\nb\nc", "A\nB\nC", "A\r\nB\nC\r\n");
    check("a\nb\r\nc\n", "b\n", "b\nnew\n", "a\nb\r\nnew\r\nc\n");
    check("a\r\nb", "b", "b\nc", "a\r\nb\r\nc");
    check("a\r\nb\r\n", "\nb", "", "a\r\n");
    check("a\nb", "b\n", "c\nd\n", "a\nc\nd");
}

#[test]
fn a_file_whose_endings_were_converted_twice_is_edited_like_any_other() {
    for old in ["a\nb", "a\r\nb", "a\r\r\nb", "a \nb"] {
        check("a\r\r\nb\r\r\n", old, &old.replace('b', "B\nc"), "a\r\r\nB\r\r\nc\r\r\n");
    }
}

#[test]
fn a_near_match_takes_the_indentation_of_the_file() {
    let tabs = "def f():\n\tif x:\n\t\tgo()\n";
    let deeper = "def f():\n\tif x:\n\t\twhile y:\n\t\t\tgo()\n";
    check(tabs, "  if x:\n    go()", "  if x:\n    while y:\n      go()", deeper);
    check(tabs, "if x:\n    go()", "if x:\n    while y:\n        go()", deeper);
    check(tabs, "        go()", "        while y:\n            go()", deeper);
    let after = "def f():\n\tif x:\n\t\tgo()\n\tend()\n";
    check(tabs, "if x:\n        go()", "if x:\n        go()\n    end()", after);
    check("a:\n  b\n", "\tb\n", "\tb:\n\t\tc\n", "a:\n  b:\n    c\n");
}

#[test]
fn context_in_a_near_match_is_left_as_it_was() {
    check("‘a’  \nx = “1” \n’b’\n", "'a'\nx = \"1\"", "'a'\nx = 2", "‘a’  \nx = 2 \n’b’\n");
}

#[test]
fn near_is_not_near_enough_when_the_meaning_differs() {
    assert_eq!(edited("x = 10\n", "x = 1 ", "y"), Err(Mismatch::Absent));
    assert_eq!(edited("max\n", " ax", "y"), Err(Mismatch::Absent));
    assert_eq!(edited("\tif a:\n\t\tb\n\tc\n", " if a:\n  b\n  c", "d"), Err(Mismatch::Absent));
}

#[test]
fn several_matches_are_listed_even_if_they_overlap() {
    let ambiguous =
        |lines: [usize; 2], exact| Err(Mismatch::Ambiguous { lines: lines.into(), exact });
    assert_eq!(edited("a\na\na\n", "a\na", "b"), ambiguous([1, 2], true));
    assert_eq!(edited("\ta\nb\n\t\ta\n", "  a", "b"), ambiguous([1, 3], false));
    check("\ta\n  a\n", "  a", "  b", "\ta\n  b\n");
}

#[test]
fn a_replacement_cannot_blow_a_file_up() {
    let result = replace(&"a".repeat(10_000), "a", &"b".repeat(10_000), true);
    assert_eq!(result.unwrap_err(), Mismatch::TooLarge);
    let result = replace(&"a".repeat(MAX_MATCHES + 1), "a", "b", true);
    assert_eq!(result.unwrap_err(), Mismatch::TooMany);
}

#[test]
fn the_closest_line_is_the_one_with_the_rarest_shared_words() {
    let text = "let a = 1;\nlet b = 1;\nlet total = sum(a);\nlet c = 1;\n";
    assert_eq!(closest_line(text, "let total = add(1);"), Some(3));
    assert_eq!(closest_line(text, "nothing"), None);
}

fn soup(most: usize) -> impl Strategy<Value = String> {
    let pieces = vec!["a", "b", "日", " ", "  ", "\t", "\n", "\n", "\r\n", "'", "’", "\u{a0}"];
    vec(select(pieces), 0..most).prop_map(|pieces| pieces.concat())
}

fn plain(text: &str) -> String {
    text.replace("\r\n", "\n")
}

fn code() -> impl Strategy<Value = String> {
    let samples = [
        "def f(x):\n    if x:\n        say(‘hi’)  \n\n    return 1\n",
        "func f() {\r\n\tfor {\r\n\t\tgo(\"é\")\r\n\t}\r\n}",
        "a:\n  b: [1, 2]\n  c:\n    - 日本\n",
    ];
    mutated(samples, &["    ", "\"", "“", "}"])
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn replacing_all_is_plain_replacement_but_for_line_endings(
        text in soup(40), old in soup(4), new in soup(8),
    ) {
        if !old.is_empty() && plain(&text).contains(&plain(&old)) {
            let result = apply(&text, &replace(&text, &old, &new, true).unwrap().splices);
            prop_assert_eq!(plain(&result), plain(&text).replace(&plain(&old), &plain(&new)));
        }
    }

    #[test]
    fn any_match_changes_the_words_that_were_asked_for(
        text in soup(20), old in soup(6), new in soup(8),
    ) {
        let words = |text: &str| text.replace('’', "'").replace(char::is_whitespace, "");
        if !old.is_empty() && let Ok(result) = edited(&text, &old, &new) {
            let (text, old, new, result) = (words(&text), words(&old), words(&new), words(&result));
            let fits = |at| {
                let rest = text.get(at..).and_then(|rest: &str| rest.strip_prefix(&old));
                rest.is_some_and(|rest| result == format!("{}{new}{rest}", &text[..at]))
            };
            prop_assert!((0..=text.len()).any(fits));
        }
    }

    #[test]
    fn one_line_changes_however_the_model_spaces_its_neighbours(
        shapes in vec((0..4usize, select(vec!["\n", "\r\n", "  \n", "\t\r\n"])), 1..12),
        chosen: Index,
        unit in select(vec!["  ", "    ", "\t"]),
    ) {
        let chosen = chosen.index(shapes.len());
        let render = |unit: &str, word: &str, as_in_file: bool| -> String {
            let line = |(index, &(depth, end)): (usize, &(usize, &str))| {
                let word = if index == chosen { word } else { "line" };
                let end = if index == chosen { end.trim_start_matches([' ', '\t']) } else { end };
                format!("{}{word} {index};{}", unit.repeat(depth), if as_in_file { end } else { "\n" })
            };
            shapes.iter().enumerate().map(line).collect()
        };
        let result =
            edited(&render("\t", "old", true), &render(unit, "old", false), &render(unit, "new", false));
        prop_assert_eq!(result, Ok(render("\t", "new", true)));
    }

    #[test]
    fn a_rewrite_gives_the_new_text(text in soup(30), new in soup(30)) {
        prop_assert_eq!(plain(&apply(&text, &rewrite(&text, &new))), plain(&new));
        prop_assert_eq!(apply(&text, &rewrite(&text, &plain(&text))), text);
    }

    #[test]
    fn every_byte_outside_a_match_stays(
        before in code(), old in code(), after in code(), new in code(),
        slip in select(vec![("\r\n", "\n"), ("\t", "    "), ("    ", "\t"), ("’", "'"), ("  \n", "\n")]),
    ) {
        let (head, tail) = (format!("{before}\nBEGIN"), format!("END\n{after}"));
        let [quoted, new] = [old.replace(slip.0, slip.1), new].map(|it| format!("BEGIN{it}END"));
        match edited(&format!("{head}{old}{tail}"), &quoted, &new) {
            Ok(result) => {
                let bare = |it: &str| {
                    it.replace(['‘', '’'], "'").replace(['“', '”'], "\"").replace(char::is_whitespace, "")
                };
                prop_assert!(result.starts_with(&head) && result.ends_with(&tail), "{result:?}");
                prop_assert_eq!(bare(&result), bare(&format!("{head}{}{after}", &new[5..])));
            }
            Err(mismatch) => prop_assert!(mismatch == Mismatch::Absent && !quoted.contains(&old)),
        }
    }

    #[test]
    fn any_stretch_of_a_file_is_found_and_can_be_put_back_as_it_was(
        text in code(), start: Index, length in 1..40usize,
    ) {
        let start = text.floor_char_boundary(start.index(text.len() + 1));
        let old = &text[start..text.ceil_char_boundary(start + length)];
        // A model never sees the first half of a line end.
        if !old.is_empty() && !old.ends_with('\r') {
            let splices = replace(&text, old, old, true).map(|edit| edit.splices.len());
            prop_assert_eq!(splices, Ok(0));
        }
    }
}
