//! From captured frames to the image that a model sees, and from its pixels back to the desktop.

use base64::prelude::{BASE64_STANDARD, Engine};
use fast_image_resize::images::{TypedCroppedImageMut, TypedImage, TypedImageRef};
use fast_image_resize::pixels::U8x4;
use fast_image_resize::{FilterType, ResizeAlg, ResizeOptions, Resizer};
use image::codecs::jpeg::JpegEncoder;
use image::codecs::png::{self, PngEncoder};
use image::{ExtendedColorType, ImageEncoder};
use mermaid_core::{Image, Viewport};

use crate::error::Result;
use crate::{Error, Frame, Point, Rect};

// A vendor that shrinks an image again moves every point that its model reads from it. Anthropic's
// older models take 1,568 pixels a side and about 1.15 million in all; OpenAI's, a short side of 768.
const LONG_SIDE: f64 = 1568.0;
const SHORT_SIDE: f64 = 768.0;
const PIXELS: f64 = 1_150_000.0;

/// PNG keeps text sharp. Past this size the screen is mostly photograph, which JPEG does better.
const LARGEST_PNG: usize = 700_000;

/// How to picture `area`: with all the detail that `frames` have, if models take that much.
pub(crate) fn fit(area: Rect, frames: &[Frame]) -> Viewport {
    let (width, height) = (f64::from(area.width), f64::from(area.height));
    let scale = density(frames)
        .min(LONG_SIDE / width.max(height))
        .min(SHORT_SIDE / width.min(height))
        .min((PIXELS / (width * height)).sqrt());
    let scaled = |side: f64| (side * scale).round().max(1.0) as u32;
    let (image_width, image_height) = (scaled(width), scaled(height));
    Viewport {
        x: area.x,
        y: area.y,
        width: area.width,
        height: area.height,
        image_width,
        image_height,
    }
}

/// The most pixels that any of `frames` has to a unit of the desktop.
fn density(frames: &[Frame]) -> f64 {
    frames.iter().map(|it| f64::from(it.width) / f64::from(it.area.width)).fold(1.0, f64::max)
}

pub(crate) fn area_of(view: &Viewport) -> Rect {
    Rect::new(view.x, view.y, view.width, view.height)
}

/// The place on the desktop that a point of the image shows.
pub(crate) fn on_desktop(view: &Viewport, x: f64, y: f64) -> Point {
    Point {
        x: f64::from(view.x) + x * f64::from(view.width) / f64::from(view.image_width),
        y: f64::from(view.y) + y * f64::from(view.height) / f64::from(view.image_height),
    }
}

/// Whether `frames` show nothing at all.
pub(crate) fn is_black(frames: &[Frame]) -> bool {
    let mut pixels = frames.iter().flat_map(|frame| frame.pixels.as_chunks::<4>().0);
    pixels.all(|pixel| matches!(pixel, [0, 0, 0, _]))
}

/// The image that `view` describes. What no monitor covers is black.
pub(crate) fn render(view: &Viewport, frames: &[Frame]) -> Result<Image> {
    let mut canvas = vec![0; view.image_width as usize * view.image_height as usize * 4];
    let drawn = frames.iter().try_for_each(|frame| draw(frame, view, &mut canvas));
    let image = drawn.and_then(|()| encode(view, &canvas));
    image.map_err(|cause| Error::lost(format!("its picture is unusable: {cause}")))
}

type Failure = Box<dyn std::error::Error>;

fn draw(frame: &Frame, view: &Viewport, canvas: &mut [u8]) -> Result<(), Failure> {
    let area = area_of(view);
    let Some(part) = frame.area.overlap(area) else { return Ok(()) };
    let [x, y, width, height] = place(part, area, view.image_width, view.image_height);
    if width == 0 || height == 0 {
        return Ok(());
    }
    let mut canvas = TypedImage::<U8x4>::from_buffer(view.image_width, view.image_height, canvas)?;
    let mut target = TypedCroppedImageMut::from_ref(&mut canvas, x, y, width, height)?;
    let source = TypedImageRef::<U8x4>::from_buffer(frame.width, frame.height, &frame.pixels)?;
    let [x, y, width, height] = place(part, frame.area, frame.width, frame.height).map(f64::from);
    let options = ResizeOptions::new()
        .resize_alg(ResizeAlg::Convolution(FilterType::CatmullRom))
        .use_alpha(false)
        .crop(x, y, width, height);
    Ok(Resizer::new().resize_typed(&source, &mut target, &options)?)
}

/// The left, top, width and height of `part` in a picture of `whole` that has this size.
fn place(part: Rect, whole: Rect, width: u32, height: u32) -> [u32; 4] {
    let scaled = |offset: u32, pixels: u32, units: u32| {
        (f64::from(offset) * f64::from(pixels) / f64::from(units)).round() as u32
    };
    let [left, right] =
        [part.x, part.right()].map(|x| scaled(x.abs_diff(whole.x), width, whole.width));
    let [top, bottom] =
        [part.y, part.bottom()].map(|y| scaled(y.abs_diff(whole.y), height, whole.height));
    [left, top, right - left, bottom - top]
}

fn encode(view: &Viewport, canvas: &[u8]) -> Result<Image, Failure> {
    let pixels = canvas.as_chunks::<4>().0.iter();
    let rgb: Vec<[u8; 3]> = pixels.map(|&[blue, green, red, _]| [red, green, blue]).collect();
    let (rgb, width, height) = (rgb.as_flattened(), view.image_width, view.image_height);
    let (mut media_type, mut bytes) = ("image/png", Vec::new());
    PngEncoder::new_with_quality(&mut bytes, png::CompressionType::Fast, png::FilterType::Adaptive)
        .write_image(rgb, width, height, ExtendedColorType::Rgb8)?;
    if bytes.len() > LARGEST_PNG {
        (media_type, bytes) = ("image/jpeg", Vec::new());
        JpegEncoder::new_with_quality(&mut bytes, 85).encode(
            rgb,
            width,
            height,
            ExtendedColorType::Rgb8,
        )?;
    }
    Ok(Image { media_type: media_type.into(), base64: BASE64_STANDARD.encode(bytes).into() })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_screen_too_busy_for_png_is_sent_as_jpeg() {
        let area = Rect::new(0, 0, 600, 500);
        let media_type = |pixels| {
            let frames = [Frame { area, width: area.width, height: area.height, pixels }];
            render(&fit(area, &frames), &frames).unwrap().media_type
        };
        let mut random = fastrand::Rng::with_seed(1);
        let noise = (0..600 * 500 * 4).map(|_| random.u8(..)).collect();
        assert_eq!([noise, vec![9; 600 * 500 * 4]].map(media_type), ["image/jpeg", "image/png"]);
    }
}
