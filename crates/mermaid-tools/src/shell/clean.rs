//! From what a program writes for a terminal to plain text.

use std::mem;

use vte::{Params, Parser, Perform};

/// The text of `bytes`, which carry on from no others.
pub(crate) fn plain(bytes: &[u8]) -> String {
    Cleaner::default().clean(bytes)
}

/// Drops escape codes and control characters, and of a line that is redrawn keeps the last version.
#[derive(Default)]
pub(super) struct Cleaner {
    parser: Parser,
    page: Page,
}

impl Cleaner {
    /// The text of `bytes`, which carry on from those of the last call.
    pub(super) fn clean(&mut self, bytes: &[u8]) -> String {
        for line in bytes.split_inclusive(|byte| *byte == b'\n') {
            self.parser.advance(&mut self.page, line.strip_suffix(b"\n").unwrap_or(line));
            if line.ends_with(b"\n") {
                // An escape code that never ends must not swallow the lines after it.
                self.parser = Parser::new();
                self.page.end_line();
            }
        }
        self.page.handed_over |= self.page.text.len() > self.page.line_start;
        self.page.line_start = 0;
        mem::take(&mut self.page.text)
    }
}

#[derive(Default)]
struct Page {
    text: String,
    line_start: usize,
    /// Whether the next character starts the line afresh.
    returned: bool,
    /// Whether the start of the line has been given out, so that it cannot be taken back.
    handed_over: bool,
}

impl Page {
    fn end_line(&mut self) {
        self.text.push('\n');
        (self.line_start, self.returned, self.handed_over) = (self.text.len(), false, false);
    }

    fn write(&mut self, character: char) {
        if mem::take(&mut self.returned) {
            self.text.truncate(self.line_start);
            if self.handed_over {
                self.end_line();
            }
        }
        self.text.push(character);
    }
}

impl Perform for Page {
    fn print(&mut self, character: char) {
        if !character.is_control() {
            self.write(character);
        }
    }

    fn execute(&mut self, byte: u8) {
        match byte {
            b'\t' => self.write('\t'),
            // It separates the names that `find -print0` and `git -z` print.
            // After a `\r` it is the other half of a UTF-16 character, and redraws nothing.
            b'\0' if !self.returned => self.write(' '),
            b'\r' => self.returned = true,
            b'\x08' if self.text.len() > self.line_start => drop(self.text.pop()),
            _ => {}
        }
    }

    fn csi_dispatch(&mut self, params: &Params, _: &[u8], _: bool, action: char) {
        let to_first_column = action == 'G' && params.iter().flatten().all(|column| *column <= 1);
        self.returned |= to_first_column;
    }
}

#[cfg(test)]
mod tests {
    use proptest::collection::vec;
    use proptest::prelude::*;

    use super::*;
    use crate::edit::seeded;

    #[test]
    fn only_the_text_that_would_stay_on_screen_is_kept() {
        let bytes = b"\x1b[31mred\x1b[0m\r\n10%\r99%\x1b[1Gdone\r\n\x1b]0;open\na\tb|\x08\0c\xff";
        assert_eq!(Cleaner::default().clean(bytes), "red\ndone\n\na\tb c\u{fffd}");
    }

    #[test]
    fn lines_in_utf_16_are_not_taken_for_redrawn_ones() {
        assert_eq!(Cleaner::default().clean(b"a\0\r\0\n\0b\0\r\0\n"), "a \n b \n");
    }

    #[test]
    fn characters_and_codes_may_be_split_between_reads() {
        let mut cleaner = Cleaner::default();
        let reads: [&[u8]; 4] = [b"\xe6\x97", b"\xa5\x1b[3", b"1m 1%\r", b"2%"];
        assert_eq!(reads.map(|bytes| cleaner.clean(bytes)).concat(), "日 1%\n2%");
    }

    proptest! {
        #![proptest_config(seeded())]

        #[test]
        fn no_control_character_gets_through(
            reads in vec(vec(prop_oneof![Just(0x1b), Just(0xc2), any::<u8>()], 0..20), 0..6),
        ) {
            let mut cleaner = Cleaner::default();
            let text: String = reads.iter().map(|bytes| cleaner.clean(bytes)).collect();
            prop_assert!(text.chars().all(|it| !it.is_control() || it == '\n' || it == '\t'));
        }
    }
}
