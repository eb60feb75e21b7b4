//! A file as text, and the way back from changes in that text to changes in its bytes.

use std::ops::Range;

use encoding_rs::{Encoding, UTF_8, UTF_16BE};
use mermaid_core::ContentHash;

/// A file's bytes, and the text that they stand for.
pub(crate) struct TextFile {
    pub(crate) bytes: Vec<u8>,
    /// Without the byte order mark, and with U+FFFD for whatever is not valid.
    pub(crate) text: String,
    encoding: &'static Encoding,
    /// Whether some bytes are not valid in the encoding.
    pub(crate) lossy: bool,
}

/// Text to put in place of a range of [`TextFile::text`].
#[derive(Debug)]
pub(crate) struct Splice {
    pub(crate) range: Range<usize>,
    pub(crate) text: String,
}

/// A character that a file cannot take without its encoding being mixed or its text damaged.
#[derive(Debug, PartialEq, thiserror::Error)]
#[error(
    "it has bytes that are not valid {1}, so writing `{0}` would mix encodings. Change only \
     ASCII text, or convert the file first with iconv"
)]
pub(crate) struct Unwritable(char, &'static str);

/// Whether a file that begins with `start` is something other than text.
pub(crate) fn is_binary(start: &[u8]) -> bool {
    UTF_8.decode(start).0.contains('\0')
}

impl TextFile {
    /// Reads `bytes` as UTF-8, or as what their byte order mark says.
    pub(crate) fn decode(bytes: Vec<u8>) -> Self {
        let (text, encoding, lossy) = UTF_8.decode(&bytes);
        Self { text: text.into(), bytes, encoding, lossy }
    }

    pub(crate) fn hash(&self) -> ContentHash {
        ContentHash::of(&self.bytes)
    }

    /// The file after `splices`, which are in order. All other bytes are copied, never re-encoded.
    pub(crate) fn spliced(&self, splices: &[Splice]) -> Result<Self, Unwritable> {
        let mark = Encoding::for_bom(&self.bytes).map_or(0, |(_, length)| length);
        let (mark, mut rest) = self.bytes.split_at(mark);
        let mut bytes = mark.to_vec();
        let mut done = 0;
        for Splice { range, text } in splices {
            bytes.extend(self.take(&mut rest, &self.text[done..range.start]));
            self.take(&mut rest, &self.text[range.clone()]);
            self.encode(text, &mut bytes)?;
            done = range.end;
        }
        bytes.extend(rest);
        Ok(Self::decode(bytes))
    }

    /// Takes from the front of `bytes` those that decoded to `text`.
    fn take<'a>(&self, bytes: &mut &'a [u8], text: &str) -> &'a [u8] {
        let length = if self.encoding != UTF_8 {
            bytes.len().min(2 * text.encode_utf16().count())
        } else if self.lossy {
            text.chars().fold(0, |at, character| at + utf8_width(character, &bytes[at..]))
        } else {
            text.len()
        };
        bytes.split_off(..length).unwrap_or_default()
    }

    fn encode(&self, text: &str, bytes: &mut Vec<u8>) -> Result<(), Unwritable> {
        let is_utf8 = self.encoding == UTF_8;
        let unwritable =
            |it: &char| if is_utf8 { !it.is_ascii() } else { *it == char::REPLACEMENT_CHARACTER };
        if self.lossy
            && let Some(character) = text.chars().find(unwritable)
        {
            return Err(Unwritable(character, self.encoding.name()));
        }
        if is_utf8 {
            bytes.extend(text.as_bytes());
        } else {
            let order = if self.encoding == UTF_16BE { u16::to_be_bytes } else { u16::to_le_bytes };
            bytes.extend(text.encode_utf16().flat_map(order));
        }
        Ok(())
    }
}

/// How many of `bytes` gave `character`. U+FFFD may stand for itself or for up to three bad ones.
fn utf8_width(character: char, bytes: &[u8]) -> usize {
    match bytes[..bytes.len().min(4)].utf8_chunks().next() {
        Some(chunk) if chunk.valid().is_empty() => chunk.invalid().len(),
        _ => character.len_utf8(),
    }
}

#[cfg(test)]
mod tests {
    use proptest::collection::vec;
    use proptest::prelude::*;

    use super::*;
    use crate::edit::seeded;

    fn replace_x(bytes: &[u8], text: &str) -> Result<Vec<u8>, Unwritable> {
        let file = TextFile::decode(bytes.into());
        let splice = |(at, _)| Splice { range: at..at + 1, text: text.into() };
        let splices: Vec<_> = file.text.match_indices('x').map(splice).collect();
        Ok(file.spliced(&splices)?.bytes)
    }

    #[test]
    fn a_file_that_is_not_valid_takes_nothing_that_would_damage_it() {
        assert_eq!(replace_x(b"caf\xe9 x", "é"), Err(Unwritable('é', "UTF-8")));
        let lone_surrogate = b"\xff\xfe\x00\xd8x\0";
        assert_eq!(replace_x(lone_surrogate, "\u{fffd}"), Err(Unwritable('\u{fffd}', "UTF-16LE")));
        assert_eq!(replace_x(lone_surrogate, "é").unwrap(), b"\xff\xfe\x00\xd8\xe9\0");
    }

    proptest! {
        #![proptest_config(seeded())]

        #[test]
        fn any_bytes_around_a_change_are_kept(
            mark in prop::sample::select(vec![&b"a"[..], b"\xef\xbb\xbf"]),
            body in vec(prop_oneof![Just(b'x'), 0x80..0xc0u8, any::<u8>()], 0..60),
        ) {
            let bytes = [mark, &body].concat();
            let expected = bytes.split(|byte| *byte == b'x').collect::<Vec<_>>().join(&b"yz"[..]);
            prop_assert_eq!(replace_x(&bytes, "yz").unwrap(), expected);
        }

        #[test]
        fn utf16_keeps_its_order_its_mark_and_its_lone_surrogates(
            big_endian: bool,
            units in vec(prop_oneof![Just(0x78), 0xd800..0xe000u16, any::<u16>()], 0..60),
        ) {
            let order = if big_endian { u16::to_be_bytes } else { u16::to_le_bytes };
            let file = |units: &[u16]| -> Vec<u8> {
                [0xfeff].iter().chain(units).copied().flat_map(order).collect()
            };
            let expected = units.split(|unit| *unit == 0x78).collect::<Vec<_>>().join(&0x65e5);
            prop_assert_eq!(replace_x(&file(&units), "日").unwrap(), file(&expected));
        }
    }
}
