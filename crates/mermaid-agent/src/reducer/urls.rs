//! Finding the URLs in what the user wrote.

/// Each URL in `text`, less the punctuation of the sentence around it.
pub(super) fn within(text: &str) -> impl Iterator<Item = &str> {
    let words =
        text.split(|it: char| it.is_whitespace() || "<>\"`，。、；！？（）「」“”".contains(it));
    words.filter_map(|word| {
        let start = ["https://", "http://"].iter().filter_map(|it| word.find(it)).min()?;
        // In a Markdown link, the text may be a URL as well.
        let mut url = word[start..].split("](").last()?;
        loop {
            url = url.trim_end_matches(['.', ',', ';', ':', '!', '?', '\'', '*', ']']);
            match url.strip_suffix(')') {
                Some(rest) if rest.matches('(').count() <= rest.matches(')').count() => url = rest,
                _ => return Some(url),
            }
        }
    })
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_url_is_told_from_the_sentence_around_it() {
        let text = "See https://a.example/x?y=1, (or http://b.example/F_(g)). [c](https://c.example) \
            请看https://d.example/e。<https://e.example>";
        let urls = [
            "https://a.example/x?y=1",
            "http://b.example/F_(g)",
            "https://c.example",
            "https://d.example/e",
            "https://e.example",
        ];
        assert_eq!(super::within(text).collect::<Vec<_>>(), urls);
    }
}
