//! Finding the target in a screenshot by its pixels, as a model would.

use base64::prelude::{BASE64_STANDARD, Engine};

/// The middle of all that is rose (#ff0080) in an image file in base64. Red and blue differ in it, so
/// a picture that mixes them up has none.
pub(crate) fn find(base64: &str) -> Option<(u32, u32)> {
    let image = image::load_from_memory(&BASE64_STANDARD.decode(base64).unwrap()).unwrap();
    let (mut count, mut across, mut down) = (0, 0, 0);
    for (x, y, pixel) in image.into_rgb8().enumerate_pixels() {
        if matches!(pixel.0, [230..=255, 0..=40, 100..=156]) {
            (count, across, down) = (count + 1, across + x, down + y);
        }
    }
    (count > 0).then(|| ((across + count / 2) / count, (down + count / 2) / count))
}
