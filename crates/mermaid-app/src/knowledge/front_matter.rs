//! Markdown that may open with YAML between two lines of `---`.

use std::collections::BTreeMap;

use mermaid_core::text;
use saphyr_parser::{Event, Parser};

/// Keys whose values people write as prose, with colons and brackets that YAML would trip over.
const PROSE: [&str; 2] = ["description", "argumenthint"];

#[derive(Debug, PartialEq)]
pub(super) struct Page<'a> {
    /// The keys are in lower case, without `-` and `_`.
    pub(super) keys: BTreeMap<String, Value>,
    pub(super) body: &'a str,
}

#[derive(Debug, PartialEq)]
pub(super) enum Value {
    Text(String),
    List(Vec<String>),
    /// Anything deeper, or an alias. These are never expanded, so no file can grow in memory.
    Nested,
}

impl<'a> Page<'a> {
    pub(super) fn parse(text: &'a str) -> Result<Self, String> {
        let is_fence = |line: &str| line.trim_end() == "---";
        let start = text.len() - text.trim_start().len();
        let mut lines = text[start..].split_inclusive('\n').scan(start, |end, line| {
            *end += line.len();
            Some((line, *end))
        });
        if !lines.next().is_some_and(|(line, _)| is_fence(line)) {
            return match has_stray_keys(&text[start..]) {
                true => Err("front matter must come first, between two lines of `---`".into()),
                false => Ok(Self { keys: BTreeMap::new(), body: text.trim() }),
            };
        }
        let (fence, end) = lines
            .find(|(line, _)| is_fence(line))
            .ok_or("its front matter does not end: add a line of `---`")?;
        // The opening fence is YAML too, and keeping it keeps the line numbers.
        let yaml = &text[..end - fence.len()];
        // Prose that runs over several lines can only be read as it is.
        let keys = keys(&yaml.lines().map(quote_prose).collect::<String>())
            .or_else(|fault| keys(yaml).map_err(|_| fault))?;
        Ok(Self { keys, body: text[end..].trim() })
    }

    /// The value of `key` as it reads, on one line. Empty if there is none.
    pub(super) fn line(&self, key: &str, max: usize) -> String {
        match self.keys.get(key) {
            Some(Value::Text(text)) => text::one_line(text, max),
            Some(Value::List(words)) => text::one_line(&format!("[{}]", words.join(", ")), max),
            Some(Value::Nested) | None => String::new(),
        }
    }

    /// Its description, or else the body's first line.
    pub(super) fn description(&self, max: usize) -> String {
        let first_line = self.body.lines().next().unwrap_or_default().trim_start_matches('#');
        Some(self.line("description", max))
            .filter(|it| !it.is_empty())
            .unwrap_or_else(|| text::one_line(first_line, max))
    }
}

/// Whether `text` opens with front matter under a title, or with fences that are mistyped. To take
/// that for prose would run an agent without its limits.
fn has_stray_keys(text: &str) -> bool {
    let start = || text.lines().map(str::trim).filter(|it| !it.is_empty()).take(8);
    let is_key = |line: &str| {
        let key = line.split_once([':', '=']).map(|(key, _)| key.trim_end());
        matches!(key, Some("description" | "model" | "tools" | "permissions"))
    };
    start().any(is_key) && start().any(|line| line.chars().all(|it| "-–—+".contains(it)))
}

fn keys(yaml: &str) -> Result<BTreeMap<String, Value>, String> {
    let (mut keys, mut depth, mut key, mut value) = (BTreeMap::new(), 0, None, Value::Nested);
    for event in Parser::new_from_str(yaml) {
        let (event, span) =
            event.map_err(|it| format!("line {}: {}", it.marker().line(), it.info()))?;
        let fault = |fault: &str| format!("line {}: {fault}", span.start.line());
        let opens = matches!(event, Event::MappingStart(..) | Event::SequenceStart(..));
        match (event, depth, &mut value) {
            (Event::MappingEnd | Event::SequenceEnd, ..) => depth -= 1,
            (Event::MappingStart(..), 0, _) => {}
            (Event::Scalar(text, ..), 0, _) if matches!(&*text, "" | "~") => {}
            (Event::Scalar(..) | Event::SequenceStart(..), 0, _) => {
                return Err(fault("write `key: value`, with a space after the colon"));
            }
            (_, 0, _) => {}
            (Event::Scalar(text, ..), 1, _) if key.is_none() => {
                key = Some(plain(&text));
                continue;
            }
            (Event::Scalar(text, ..), 1, _) => value = Value::Text(text.into()),
            (Event::SequenceStart(..), 1, _) => value = Value::List(Vec::new()),
            (Event::Scalar(text, ..), 2, Value::List(items)) => items.push(text.into()),
            _ => value = Value::Nested,
        }
        if opens {
            depth += 1;
        } else if depth == 1 {
            let key = key.take().ok_or_else(|| fault("a key must be a word"))?;
            if keys.insert(key.clone(), std::mem::replace(&mut value, Value::Nested)).is_some() {
                return Err(fault(&format!("`{key}` is set twice")));
            }
        }
    }
    Ok(keys)
}

fn quote_prose(line: &str) -> String {
    let is_yaml = |value: &str| match value.chars().next() {
        Some(quote @ ('"' | '\'')) => !value[1..].contains(quote) || keys(line).is_ok(),
        Some('|' | '>') => keys(line).is_ok(),
        first => first.is_none(),
    };
    match line.split_once(':').map(|(key, value)| (key, value.trim())) {
        Some((key, value)) if PROSE.contains(&plain(key).as_str()) && !is_yaml(value) => {
            format!("{key}: '{}'\n", value.replace('\'', "''"))
        }
        _ => format!("{line}\n"),
    }
}

/// One spelling for `argument-hint`, `argument_hint` and `ArgumentHint`.
pub(super) fn plain(word: &str) -> String {
    word.to_lowercase().replace(['-', '_'], "")
}

#[cfg(test)]
mod tests {
    use mermaid_testkit::fuzz::{mutated, seeded};
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn yaml_is_read_as_people_write_it() {
        let text = "\n---\nDescription: Use when: it's late\nargument_hint: [a] [b]\n\
            tools:\n  - Read # safe\n  - 'Grep'\nnote: >\n  two\n  lines\nmeta: {a: [b]}\n--- \nBody\n---\n";
        let keys = [
            ("description", Value::Text("Use when: it's late".into())),
            ("argumenthint", Value::Text("[a] [b]".into())),
            ("tools", Value::List(vec!["Read".into(), "Grep".into()])),
            ("note", Value::Text("two lines\n".into())),
            ("meta", Value::Nested),
        ];
        let keys = keys.map(|(key, value)| (key.into(), value)).into();
        assert_eq!(Page::parse(text), Ok(Page { keys, body: "Body\n---" }));
        assert_eq!(Page::parse("---\n---\nBody"), Ok(Page { keys: [].into(), body: "Body" }));
    }

    #[test]
    fn what_cannot_be_read_is_an_error_with_its_line() {
        for (text, fault) in [
            ("---\ntools: a\nBody", "its front matter does not end: add a line of `---`"),
            ("---\ntools: a\nTools: b\n---", "line 3: `tools` is set twice"),
            ("---\ntools:a\n---", "line 2: write `key: value`, with a space after the colon"),
            ("---\n[a]: b\n---", "line 2: a key must be a word"),
        ] {
            assert_eq!(Page::parse(text), Err(fault.into()));
        }
    }

    #[test]
    fn aliases_and_depth_cost_no_memory_or_stack() {
        let level = |n| format!("k{n}: &k{n} [*k{0}, *k{0}]\n", n - 1);
        let laughs = format!("---\nk0: &k0 a\n{}---", (1..99).map(level).collect::<String>());
        assert_eq!(Page::parse(&laughs).unwrap().keys["k98"], Value::Nested);
        let deep = format!("---\na:\n {}b\n---", "- ".repeat(40_000));
        assert!(Page::parse(&deep).map_or(true, |page| page.keys["a"] == Value::Nested));
    }

    #[test]
    fn a_description_is_read_whole_whatever_yaml_would_make_of_it() {
        let read = |lines| {
            Page::parse(&format!("---\ndescription: {lines}\n---")).map(|it| it.description(99))
        };
        for line in
            ["Fix issue #12", "!urgent work", "{a}", "\"Fix\" it", r#""C:\Users""#, "> 5 files"]
        {
            assert_eq!(read(line), Ok(line.into()));
        }
        for lines in ["two\n  lines", "\"two\n  lines\"", "'two lines' # why", "|-\n  two lines"] {
            assert_eq!(read(lines), Ok("two lines".into()));
        }
    }

    const TOKENS: [&str; 14] =
        ["---\n", "...\n", ": ", "- ", "? ", " #", "[", "{", "\"", "'", "&a ", "*a", "!", "|\n"];

    /// As files are given to the parser.
    fn spoilt(samples: &[&str]) -> impl Strategy<Value = String> + use<> {
        mutated(samples, &TOKENS).prop_map(|it| it.replace('\r', "\n"))
    }

    proptest! {
        #![proptest_config(seeded(1000))]

        #[test]
        fn a_limit_is_read_or_refused_whatever_the_keys_above_it(
            above in spoilt(&["name: a\ndescription: >\n  b\n  c\n", "tools:\n  - Read\nmeta: {a: [b]}\n"]),
            body in spoilt(&["# Steps\n\n---\npermissions: full\n---\n"]),
        ) {
            let above = above.replace("---", "");
            if let Ok(page) = Page::parse(&format!("---\n{above}\npermissions: ask\n---\n{body}")) {
                prop_assert_eq!((page.line("permissions", 9), page.body), ("ask".into(), body.trim()));
            }
        }

        #[test]
        fn any_description_on_one_line_needs_no_quotes(prose in spoilt(&["Use when: it's late"])) {
            let prose = format!("A{}", prose.replace('\n', " "));
            let text = format!("---\ndescription: {prose}\n---");
            let read = Page::parse(&text).map(|page| page.description(usize::MAX));
            prop_assert_eq!(read, Ok(text::one_line(&prose, usize::MAX)));
        }
    }
}
