//! Showing a model the pages that were read.

use super::{Error, Step};

/// A run of pages, of which at least one has text.
pub(crate) struct Pages {
    /// From 1.
    first: usize,
    /// Unset for a damaged page.
    texts: Vec<Option<String>>,
    /// How many the PDF has.
    total: usize,
}

impl Pages {
    pub(super) fn from_steps(first: usize, steps: Vec<Step>) -> Result<Self, Error> {
        let (mut total, mut texts) = (None, Vec::new());
        for step in steps {
            match step {
                Step::Refused(error) => return Err(error),
                Step::Opened(pages) => total = Some(pages),
                Step::Page(text) => texts.push(Some(text)),
                Step::BadPage => texts.push(None),
            }
        }
        let pages = Self { first, texts, total: total.ok_or(Error::Unopened)? };
        let mut readable = pages.texts.iter().flatten().peekable();
        match pages.total {
            0 => Err(Error::Damaged("it has no pages".into())),
            total if first > total => Err(Error::PastTheEnd(total)),
            total if readable.peek().is_none() => Err(Error::Stuck(first, total)),
            _ if readable.all(String::is_empty) => {
                Err(Error::Blank(format!("pages {}", pages.range())))
            }
            _ => Ok(pages),
        }
    }

    /// The pages, and which they are. If there are others, `more` says how to get the next.
    pub(crate) fn describe(&self, more: impl FnOnce(usize) -> String) -> String {
        let page = |(number, text): (usize, &Option<String>)| match text.as_deref() {
            None => format!("[Page {number} is damaged.]\n\n"),
            Some("") => format!("[Page {number} has no text.]\n\n"),
            Some(text) => format!("[Page {number}]\n{text}\n\n"),
        };
        let text: String = (self.first..).zip(&self.texts).map(page).collect();
        let (range, next) = (self.range(), self.first + self.texts.len());
        if next > self.total {
            format!("{text}[Pages {range}.]")
        } else {
            format!("{text}[Pages {range}. {}]", more(next))
        }
    }

    fn range(&self) -> String {
        format!("{}-{} of {}", self.first, self.first + self.texts.len() - 1, self.total)
    }
}
