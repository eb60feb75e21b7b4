//! What the wording of a request gives away. The word lists are English; in another language the
//! names and identifiers still count, and the model keeps every choice.

const FILLER: &str = "the and that this with from for into what which where when how does did not you \
your can should would could please file files function all any are was were has have there here its \
out but also then than make add fix change use uses used get just like mean more too one why who find";
const ASKING: &str =
    "what whats which where who why how find show list tell explain describe locate look";
const ASKING_IF_MARKED: &str = "when is are does do did has have";
const CHANGING: &str = "add bump change correct create delete drop edit fix implement make move put \
refactor remove rename repair replace resolve rewrite set simplify solve switch update use write";
const CREATING: &str = "create make add write new generate";
const REMOVING: &str = "remove delete drop strip rid";
const MENDING: &str = "fix fails fail failing broken bug crashes";
const RUNNING: &str = "run execute test tests check build install commit";
const EXTENSIONS: &str = "c cfg conf cpp cs css csv env go h html ini java js json jsx kt md mjs php \
py rb rs sh sql swift toml ts tsx txt xml yaml yml";
const MOST_TERMS: usize = 16;

#[derive(Default)]
pub(super) struct Clues {
    text: String,
    /// Words that look like code, and so point to few files.
    pub(super) names: Vec<String>,
    /// The other words worth looking for.
    pub(super) terms: Vec<String>,
    /// What looks like the path of a file, which need not exist.
    pub(super) paths: Vec<String>,
    /// It asks for knowledge, so nothing is to be changed.
    pub(super) is_question: bool,
    pub(super) creates: bool,
    pub(super) removes: bool,
    pub(super) renames: bool,
    pub(super) mends: bool,
    pub(super) runs: bool,
}

impl Clues {
    pub(super) fn of(request: &str) -> Self {
        let text = mermaid_core::text::clip(request, 4000).into_owned();
        let lower = text.to_lowercase();
        let says = |list: &str| words(&lower).any(|word| is_in(list, word));
        let pieces = text.split(|it: char| it.is_whitespace() || "`\"'(),:;".contains(it));
        let paths: Vec<_> = pieces
            .map(|it| it.trim_end_matches(['.', '?', '!']))
            .filter(|it| is_path(it))
            .collect();

        let rest = paths.iter().fold(text.clone(), |rest, path| rest.replace(path, " "));
        let (mut names, mut terms) = (Vec::new(), Vec::new());
        for word in words(&rest).filter(|it| {
            (it.len() > 2 || it.starts_with(char::is_numeric)) && !is_in(FILLER, &it.to_lowercase())
        }) {
            let is_marked = |it: char| it == '_' || it.is_numeric() || it.is_uppercase();
            let is_name = word.chars().skip(1).any(is_marked) || text.contains(&format!("{word}("));
            let list: &mut Vec<String> = if is_name { &mut names } else { &mut terms };
            if list.len() < MOST_TERMS && !list.iter().any(|known| known == word) {
                list.push(word.into());
            }
        }

        Self {
            is_question: is_question(&lower),
            creates: says(CREATING),
            removes: says(REMOVING),
            renames: says("rename"),
            mends: says(MENDING),
            runs: says(RUNNING),
            paths: paths.into_iter().map(|path| path.trim_start_matches("./").into()).collect(),
            names,
            terms,
            text,
        }
    }

    /// Whether it gives the path or the name of this file.
    pub(super) fn names_file(&self, path: &str) -> bool {
        let is_end_of =
            |named: &String| path.strip_suffix(named).is_some_and(|it| it.ends_with('/'));
        let is_whole = |(at, _): (usize, &str)| {
            let is_part = |it: char| it.is_alphanumeric() || "_/-".contains(it);
            let before = self.text[..at].trim_end_matches("./");
            !before.ends_with(is_part) && !self.text[at + path.len()..].starts_with(is_part)
        };
        self.paths.iter().any(is_end_of)
            || (path.contains(['.', '/']) && self.text.match_indices(path).any(is_whole))
    }

    /// Whether it has the file's name, with or without its extension, as in "the readme".
    pub(super) fn hints_at(&self, path: &str) -> bool {
        self.names_file(path) || has_word(&self.text.to_lowercase(), &stem(path).to_lowercase())
    }
}

/// Whether some sentence asks for knowledge and none for a change.
fn is_question(request: &str) -> bool {
    let (mut asks, mut orders) = (false, false);
    for sentence in request
        .split_inclusive(['?', '!', '\n'])
        .flat_map(|it| it.split(". "))
        .flat_map(|it| it.split_inclusive([',', ';']))
    {
        let words: Vec<_> = words(sentence).collect();
        let is_verb = |at: &usize| {
            *at == 0 || ["and", "then", "please", "you", "about"].contains(&words[at - 1])
        };
        for at in (0..words.len()).filter(is_verb) {
            let is_marked =
                at == 0 && sentence.ends_with('?') && is_in(ASKING_IF_MARKED, words[at]);
            asks |= is_marked || is_in(ASKING, words[at]);
            orders |= is_in(CHANGING, words[at]);
        }
    }
    asks && !orders
}

/// The name of a file without its folder and extension.
pub(super) fn stem(path: &str) -> &str {
    let name = path.rsplit('/').next().unwrap_or(path).trim_start_matches('.');
    name.split('.').next().unwrap_or(name)
}

pub(super) fn is_test(path: &str) -> bool {
    let mut parts = path.split(['/', '_', '-', '.']);
    parts.any(|part| ["test", "tests", "spec"].contains(&part))
}

/// Whether `word` is in `text` with no letter or digit on either side.
pub(super) fn has_word(text: &str, word: &str) -> bool {
    has_between(text, word, char::is_alphanumeric)
}

/// The same, and with no underscore there either.
pub(super) fn has_name(text: &str, name: &str) -> bool {
    has_between(text, name, |it| it.is_alphanumeric() || it == '_')
}

fn has_between(text: &str, word: &str, is_part: fn(char) -> bool) -> bool {
    let is_whole =
        |(at, _)| !text[..at].ends_with(is_part) && !text[at + word.len()..].starts_with(is_part);
    !word.is_empty() && text.match_indices(word).any(is_whole)
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|it: char| !it.is_alphanumeric() && !"_.".contains(it))
        .map(|word| word.trim_matches('.'))
        // The dots of a version or a number stay.
        .flat_map(|word| word.split(move |it| it == '.' && !word.starts_with(char::is_numeric)))
        .filter(|word| !word.is_empty())
}

fn is_in(list: &str, word: &str) -> bool {
    list.split(' ').any(|listed| listed == word)
}

fn is_path(word: &str) -> bool {
    match word.rsplit('/').next().unwrap_or(word).rsplit_once('.') {
        _ if word.contains("//") || word.contains('*') => false,
        // A shorter one is an extension, as in "all .log files".
        Some(("", name)) => name.len() > 4 || name == "env",
        Some((name, "js")) if name == word.trim_end_matches(".js") => {
            !["Node", "Next", "Vue"].contains(&name)
        }
        Some((_, extension)) => is_in(EXTENSIONS, extension),
        None => word.starts_with("./") && word.len() > 2,
    }
}

#[cfg(test)]
mod tests {
    use super::Clues;

    #[test]
    fn a_question_is_told_from_an_order() {
        for question in [
            "what does it make",
            "It crashed. Why?",
            "Can you tell me the port",
            "Is x used?",
            "find the parser",
        ] {
            assert!(Clues::of(question).is_question, "{question}");
        }
        for order in [
            "Why does it crash? Fix it.",
            "Look at a.py, fix the count",
            "Can you add a flag?",
            "find the typo and fix it",
            "When x is 0 it crashes",
        ] {
            assert!(!Clues::of(order).is_question, "{order}");
        }
    }

    #[test]
    fn paths_are_told_from_words_with_dots() {
        let request = "In Node.js 3.8, e.g. os.path, add ./lib/a, `src/b.py:3` and a .gitignore for .log files.";
        assert_eq!(Clues::of(request).paths, ["lib/a", "src/b.py", ".gitignore"]);
    }
}
