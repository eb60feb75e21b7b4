//! From a unified diff to the old and new texts that an editor compares.
//!
//! The texts are those of each hunk, not of the whole file. The disk may have moved on, and it
//! holds the secrets that are masked in the diff.

use std::path::Path;

use serde_json::{Value, json};

use crate::content;

/// What a tool call shows of a change.
pub(crate) struct Change {
    pub(crate) content: Vec<Value>,
    /// The file, and the first line that differs.
    pub(crate) location: Option<Value>,
}

impl Change {
    /// A diff that cannot be read, as when it was cut short, is shown as it is.
    pub(crate) fn of(diff: &str, folder: &Path) -> Self {
        Self::read(diff, folder).unwrap_or_else(|| {
            let block = content::text(&content::fenced("diff", diff));
            Self { content: vec![content::of_call(block)], location: None }
        })
    }

    fn read(diff: &str, folder: &Path) -> Option<Self> {
        let mut lines = lines(diff);
        let is_new = lines.next()? == "--- /dev/null\n";
        let path = folder.join(lines.next()?.strip_prefix("+++ ")?.strip_suffix('\n')?);
        let path = path.to_string_lossy();

        let (mut hunks, mut start, mut first) = (Vec::<[String; 2]>::new(), 0, None);
        while let Some(mut line) = lines.next() {
            if let Some(header) = line.strip_prefix("@@ ") {
                start = header.split_once('+')?.1.split([',', ' ']).next()?.parse().ok()?;
                hunks.push(Default::default());
                continue;
            }
            if lines.next_if(|next| next.starts_with('\\')).is_some() {
                line = line.strip_suffix('\n')?;
            }
            let ([old, new], (sign, text)) = (hunks.last_mut()?, line.split_at_checked(1)?);
            if sign != " " {
                first.get_or_insert_with(|| start + new.lines().count());
            }
            match sign {
                " " => [old, new].into_iter().for_each(|side| *side += text),
                "-" => *old += text,
                "+" => *new += text,
                _ => return None,
            }
        }
        let block = |[old, new]: [String; 2]| json!({"type": "diff", "path": path, "oldText": (!is_new).then_some(old), "newText": new});
        let content = hunks.into_iter().map(block).collect();
        Some(Self { content, location: Some(json!({"path": path, "line": first?.max(1)})) })
    }
}

/// With their endings. A carriage return alone ends a line of a diff too.
fn lines(mut rest: &str) -> std::iter::Peekable<impl Iterator<Item = &str>> {
    let next = move || {
        let end = rest
            .find(['\r', '\n'])
            .map_or(rest.len(), |at| at + if rest[at..].starts_with("\r\n") { 2 } else { 1 });
        let line;
        (line, rest) = rest.split_at(end);
        Some(line).filter(|line| !line.is_empty())
    };
    std::iter::from_fn(next).peekable()
}

#[cfg(all(test, unix))]
mod tests {
    use super::*;

    fn texts(hunks: &str) -> Vec<[Value; 2]> {
        let change = Change::of(&format!("--- a\n+++ a\n{hunks}"), Path::new("/p"));
        change.content.iter().map(|it| [it["oldText"].clone(), it["newText"].clone()]).collect()
    }

    #[test]
    fn each_hunk_gives_its_two_texts_to_the_byte() {
        let two = "@@ -1,2 +1,2 @@\n a\r\n--- b\r\n+++ c\r\n@@ -9 +9 @@\n-x\r+y\n\\ No newline at end of file\n";
        assert_eq!(texts(two), [["a\r\n-- b\r\n", "a\r\n++ c\r\n"], ["x\r", "y"]]);
    }

    #[test]
    fn a_diff_that_was_cut_is_not_passed_off_as_whole() {
        let cut = "--- a\n+++ a\n@@ -1 +1 @@\n-a\n[… 9 bytes left out …]\n+b\n";
        let shown = content::of_call(content::text(&format!("```diff\n{cut}```")));
        assert_eq!(Change::of(cut, Path::new("/p")).content, [shown]);
    }
}
