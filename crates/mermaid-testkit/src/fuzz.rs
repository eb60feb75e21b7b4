//! Real-shaped inputs, spoilt at random.

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::RngSeed;

/// What trips code that counts bytes or trims spaces.
const AWKWARD: [&str; 16] = [
    "é", "日", "🐟", "İ", "e\u{301}", "\u{a0}", "\u{3000}", "\u{2028}", "\u{feff}", "’", "\r",
    "\r\n", "\n", "\t", " ", "\\",
];

/// The same `cases` on every run, unless `PROPTEST_CASES` or `PROPTEST_RNG_SEED` asks for others.
pub fn seeded(cases: u32) -> ProptestConfig {
    let rng_seed = RngSeed::Fixed(1);
    ProptestConfig { cases, rng_seed, failure_persistence: None, ..ProptestConfig::default() }
}

/// One of `samples` after a few slips: a stretch is dropped or repeated, the end is lost, or a piece
/// of another sample, an awkward character or one of the format's `tokens` is put in.
pub fn mutated<S: ToString>(
    samples: impl IntoIterator<Item = S>,
    tokens: &[&'static str],
) -> BoxedStrategy<String> {
    let samples = select(Vec::from_iter(samples.into_iter().map(|it| it.to_string())));
    let token = select([tokens, &AWKWARD].concat());
    let slip = (0..10, any::<Index>(), 1..24usize, token, samples.clone());
    let spoil = |mut text: String,
                 (kind, at, length, token, other): (_, Index, _, &str, String)| {
        let stretch = |text: &str| {
            let start = text.floor_char_boundary(at.index(text.len() + 1));
            start..text.ceil_char_boundary(start + length)
        };
        let range = stretch(&text);
        match kind {
            0 => text.truncate(range.start),
            1 | 2 => text.replace_range(range, ""),
            3 => text.replace_range(range.clone(), &text[range].repeat(3)),
            4 => text.insert_str(range.start, &other[stretch(&other).start..]),
            5 => text.insert_str(range.start, &token.repeat(length * 4)),
            _ => text.insert_str(range.start, token),
        }
        text
    };
    let spoilt = move |(text, slips): (_, Vec<_>)| slips.into_iter().fold(text, spoil);
    (samples, vec(slip, 0..5)).prop_map(spoilt).boxed()
}

/// `text` in pieces of about these `sizes` in turn, none of which is 0.
pub fn pieces<'a>(mut text: &'a str, sizes: &[usize]) -> Vec<&'a str> {
    let piece = |size: &usize| {
        let piece;
        (piece, text) = text.split_at(text.ceil_char_boundary(*size));
        Some(piece).filter(|it| !it.is_empty())
    };
    sizes.iter().cycle().map_while(piece).collect()
}
