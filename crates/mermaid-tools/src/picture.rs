//! Making a picture fit for any provider, once, on its way in. Shrinking it later would change the
//! history.

use std::fmt::Display;
use std::io::Cursor;

use base64::prelude::{BASE64_STANDARD, Engine};
use image::codecs::jpeg::JpegEncoder;
use image::metadata::Orientation;
use image::{DynamicImage, ImageDecoder, ImageError, ImageFormat, ImageReader, RgbaImage};
use mermaid_core::text::size;
use mermaid_core::{Image, Output, Part};

/// The largest file that is taken.
pub const MAX_FILE_BYTES: u64 = 50_000_000;
const MAX_PIXELS: u64 = 100_000_000;
/// What the strictest provider takes in a request with many images.
const MAX_SIDE: u32 = 2000;

/// Why a picture cannot be used.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// Whatever its name says, it is something else.
    #[error("it is not a PNG, JPEG, WebP, GIF or BMP image: convert it to one")]
    NotAnImage,
    /// It is past a limit.
    #[error("it is over 50 MB or 100 megapixels (50 in 16-bit colour): shrink it")]
    TooLarge,
    /// It cannot be decoded.
    #[error("the image is damaged: {0}")]
    Damaged(String),
}

fn damaged(cause: ImageError) -> Error {
    Error::Damaged(cause.to_string())
}

/// The picture in a file's bytes, converted and scaled down only if it has to be.
pub fn from_bytes(bytes: &[u8]) -> Result<Image, Error> {
    let format = format_of(bytes).ok_or(Error::NotAnImage)?;
    let mut decoder =
        ImageReader::with_format(Cursor::new(bytes), format).into_decoder().map_err(damaged)?;
    let (width, height) = decoder.dimensions();
    // A pixel of over four bytes counts for more than one.
    let pixels = (u64::from(width) * u64::from(height)).max(decoder.total_bytes() / 4);
    if bytes.len() as u64 > MAX_FILE_BYTES || pixels > MAX_PIXELS {
        return Err(Error::TooLarge);
    }
    let orientation = decoder.orientation().map_err(damaged)?;
    let mut picture = DynamicImage::from_decoder(decoder).map_err(damaged)?;
    let is_fit = matches!(format, ImageFormat::Png | ImageFormat::Jpeg)
        && orientation == Orientation::NoTransforms
        && width.max(height) <= MAX_SIDE
        && bytes.len() <= Image::MAX_BYTES;
    if is_fit {
        return Ok(encoded(format, bytes));
    }
    picture = shrunk(picture);
    picture.apply_orientation(orientation);
    encode(&picture, format == ImageFormat::Jpeg).map_err(damaged)
}

/// A picture from its pixels, four bytes each, as a clipboard gives them.
pub fn from_rgba(width: u32, height: u32, pixels: Vec<u8>) -> Result<Image, Error> {
    encode(
        &shrunk(RgbaImage::from_raw(width, height, pixels).ok_or(Error::NotAnImage)?.into()),
        false,
    )
    .map_err(damaged)
}

/// The format that a file's first bytes claim, if it is one that can be read.
pub(crate) fn format_of(start: &[u8]) -> Option<ImageFormat> {
    image::guess_format(start).ok().filter(ImageFormat::reading_enabled)
}

/// A tool's result that shows the picture in `bytes`. Its line of text is what a model without
/// vision is left with.
pub(crate) fn output(name: impl Display, bytes: &[u8]) -> Result<Output, Error> {
    let line = format!("[{name} is an image of {}.]", size(bytes.len() as u64));
    let parts = vec![Part::Text(line), Part::Image(from_bytes(bytes)?)];
    Ok(Output { parts, ..Output::default() })
}

fn shrunk(picture: DynamicImage) -> DynamicImage {
    if picture.width().max(picture.height()) > MAX_SIDE {
        picture.thumbnail(MAX_SIDE, MAX_SIDE)
    } else {
        picture
    }
}

/// PNG keeps text sharp, so JPEG is only for photographs and for what is too large otherwise.
fn encode(picture: &DynamicImage, is_photograph: bool) -> Result<Image, ImageError> {
    let mut bytes = Vec::new();
    if !is_photograph {
        picture.write_to(Cursor::new(&mut bytes), ImageFormat::Png)?;
        if bytes.len() <= Image::MAX_BYTES {
            return Ok(encoded(ImageFormat::Png, &bytes));
        }
    }
    for quality in [85, 50] {
        bytes.clear();
        picture.to_rgb8().write_with_encoder(JpegEncoder::new_with_quality(&mut bytes, quality))?;
        if bytes.len() <= Image::MAX_BYTES {
            break;
        }
    }
    Ok(encoded(ImageFormat::Jpeg, &bytes))
}

fn encoded(format: ImageFormat, bytes: &[u8]) -> Image {
    Image { media_type: format.to_mime_type().into(), base64: BASE64_STANDARD.encode(bytes).into() }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn file(width: u32, height: u32, format: ImageFormat) -> Vec<u8> {
        let mut bytes = Vec::new();
        DynamicImage::new_rgb8(width, height).write_to(Cursor::new(&mut bytes), format).unwrap();
        bytes
    }

    fn taken(bytes: &[u8]) -> (String, u32, u32) {
        let image = from_bytes(bytes).unwrap();
        let picture =
            image::load_from_memory(&BASE64_STANDARD.decode(&*image.base64).unwrap()).unwrap();
        (image.media_type, picture.width(), picture.height())
    }

    #[test]
    fn a_picture_is_known_by_its_bytes_and_changed_only_if_it_must_be() {
        let jpeg = file(30, 20, ImageFormat::Jpeg);
        assert_eq!(from_bytes(&jpeg).unwrap(), encoded(ImageFormat::Jpeg, &jpeg));
        assert_eq!(taken(&file(9000, 90, ImageFormat::Png)), ("image/png".into(), 2000, 20));
        assert_eq!(taken(&file(3, 2, ImageFormat::Bmp)), ("image/png".into(), 3, 2));
    }

    #[test]
    fn what_is_not_a_whole_picture_is_refused() {
        assert!(matches!(from_bytes(b"<html>"), Err(Error::NotAnImage)));
        assert!(matches!(
            from_bytes(&file(300, 300, ImageFormat::Png)[..80]),
            Err(Error::Damaged(_))
        ));
        let mut huge = file(1, 1, ImageFormat::Bmp);
        huge[18..26].copy_from_slice(&[20_000_u32.to_le_bytes(); 2].concat());
        assert!(matches!(from_bytes(&huge), Err(Error::TooLarge)));
    }

    #[test]
    fn a_heavy_picture_is_made_light_enough_for_any_provider() {
        let mut dice = fastrand::Rng::with_seed(1);
        let noise = RgbaImage::from_fn(1000, 1000, |_, _| dice.u32(..).to_le_bytes().into());
        let mut bytes = Vec::new();
        noise.write_to(&mut Cursor::new(&mut bytes), ImageFormat::Png).unwrap();
        bytes.resize(20_000_000, 0);
        let image = from_bytes(&bytes).unwrap();
        assert!(image.media_type == "image/jpeg" && image.base64.len() < 5_000_000);
    }
}
