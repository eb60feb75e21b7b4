//! Finding the monitors, and copying what they show.

use std::os::fd::AsFd;
use std::os::unix::fs::FileExt;
use std::time::{Duration, Instant};

use image::metadata::Orientation;
use image::{DynamicImage, RgbaImage};
use mermaid_core::CancellationToken;
use wayland_client::protocol::wl_buffer::WlBuffer;
use wayland_client::protocol::wl_output::{self, Transform, WlOutput};
use wayland_client::protocol::wl_shm::Format;
use wayland_client::protocol::wl_shm_pool::WlShmPool;
use wayland_client::{Connection, Dispatch, Proxy, QueueHandle, WEnum, delegate_noop};
use wayland_protocols::xdg::xdg_output::zv1::client::zxdg_output_v1::{self, ZxdgOutputV1};
use wayland_protocols_wlr::screencopy::v1::client::zwlr_screencopy_frame_v1::{
    self as copy, ZwlrScreencopyFrameV1,
};

use super::{Heard, Wlroots, shared_file};
use crate::error::{Result, pause};
use crate::{Error, Frame, Rect};

const PATIENCE: Duration = Duration::from_secs(10);

#[derive(Clone)]
pub(super) struct Output {
    /// Its number in the registry.
    name: u32,
    proxy: WlOutput,
    pub(super) area: Rect,
    /// What turns its pixels upright.
    orientation: Orientation,
}

/// How the copy that is under way stands.
#[derive(Default)]
pub(super) struct Copy {
    shape: Option<Shape>,
    is_upside_down: bool,
    succeeded: Option<bool>,
}

#[derive(Clone, Copy)]
struct Shape {
    format: Format,
    width: u32,
    height: u32,
    stride: u32,
}

impl Wlroots {
    /// The monitors as they are now.
    pub(super) fn outputs(&mut self) -> Result<Vec<Output>> {
        self.sync()?;
        let (handle, mut globals) = (self.queue.handle(), self.globals.contents().clone_list());
        globals.retain(|global| global.interface == WlOutput::interface().name);
        self.heard.outputs.retain(|output| globals.iter().any(|it| it.name == output.name));
        globals.retain(|global| self.heard.outputs.iter().all(|it| it.name != global.name));
        for name in globals.iter().map(|global| global.name) {
            let proxy = self.globals.registry().bind(name, 1, &handle, name);
            self.layout.get_xdg_output(&proxy, &handle, name);
            let (area, orientation) = (Rect::default(), Orientation::NoTransforms);
            self.heard.outputs.push(Output { name, proxy, area, orientation });
        }
        self.sync()?;
        Ok(self.heard.outputs.iter().filter(|output| output.area.width > 0).cloned().collect())
    }

    pub(super) fn copy(&mut self, output: &Output, cancel: &CancellationToken) -> Result<Frame> {
        let request = self.screencopy.capture_output(0, &output.proxy, &self.queue.handle(), ());
        self.heard.copy = Copy::default();
        let copied = self.receive(&request, cancel);
        request.destroy();
        let (shape, bytes) = copied?;
        let mut image = DynamicImage::from(to_bgra(shape, bytes)?);
        if self.heard.copy.is_upside_down {
            image.apply_orientation(Orientation::FlipVertical);
        }
        image.apply_orientation(output.orientation);
        let (width, height) = (image.width(), image.height());
        Ok(Frame { area: output.area, width, height, pixels: image.into_bytes() })
    }

    fn receive(
        &mut self,
        request: &ZwlrScreencopyFrameV1,
        cancel: &CancellationToken,
    ) -> Result<(Shape, Vec<u8>)> {
        let refused = || {
            Error::Denied("The compositor gave no picture: the monitor is off, or may not be recorded. Ask the user to wake it and to allow screen capture.".into())
        };
        self.wait_for(|copy| copy.shape.is_some(), cancel)?;
        let shape @ Shape { format, width, height, stride } =
            self.heard.copy.shape.ok_or_else(refused)?;
        let (file, size, handle) = (shared_file()?, stride * height, self.queue.handle());
        file.set_len(size.into()).map_err(Error::lost)?;
        let pool = self.shm.create_pool(file.as_fd(), size as i32, &handle, ());
        let buffer =
            pool.create_buffer(0, width as i32, height as i32, stride as i32, format, &handle, ());
        pool.destroy();
        request.copy(&buffer);
        let waited = self.wait_for(|_| false, cancel);
        buffer.destroy();
        waited?;
        if self.heard.copy.succeeded != Some(true) {
            return Err(refused());
        }
        let mut bytes = vec![0; size as usize];
        file.read_exact_at(&mut bytes, 0).map_err(Error::lost)?;
        Ok((shape, bytes))
    }

    /// Returns when the copy is far enough, is over, or has taken too long.
    fn wait_for(
        &mut self,
        is_far_enough: impl Fn(&Copy) -> bool,
        cancel: &CancellationToken,
    ) -> Result<()> {
        let start = Instant::now();
        loop {
            self.sync()?;
            let copy = &self.heard.copy;
            if is_far_enough(copy) || copy.succeeded.is_some() || start.elapsed() > PATIENCE {
                return Ok(());
            }
            pause(Duration::from_millis(2), cancel)?;
        }
    }
}

fn to_bgra(
    Shape { format, width, height, stride }: Shape,
    mut bytes: Vec<u8>,
) -> Result<RgbaImage> {
    let unreadable = || {
        Error::Unavailable(format!(
            "The monitor's pixel format, {format:?}, cannot be read. Set it to 8 bits a colour, or use the virtual display."
        ))
    };
    // The bit at which the top eight of blue, green and red each begin.
    let shifts = match format {
        Format::Xrgb8888 | Format::Argb8888 => None,
        Format::Xbgr8888 | Format::Abgr8888 => Some([16, 8, 0, 0]),
        Format::Xrgb2101010 | Format::Argb2101010 => Some([2, 12, 22, 0]),
        Format::Xbgr2101010 | Format::Abgr2101010 => Some([22, 12, 2, 0]),
        _ => return Err(unreadable()),
    };
    if stride > width * 4 {
        let rows = bytes.chunks_exact(stride as usize).map(|row| &row[..width as usize * 4]);
        bytes = rows.collect::<Vec<_>>().concat();
    }
    if let Some(shifts) = shifts {
        for pixel in bytes.as_chunks_mut().0 {
            *pixel = shifts.map(|shift| (u32::from_le_bytes(*pixel) >> shift) as u8);
        }
    }
    RgbaImage::from_raw(width, height, bytes).ok_or_else(unreadable)
}

impl Heard {
    fn output(&mut self, name: u32) -> Option<&mut Output> {
        self.outputs.iter_mut().find(|output| output.name == name)
    }
}

impl Dispatch<WlOutput, u32> for Heard {
    fn event(
        heard: &mut Self,
        _: &WlOutput,
        event: wl_output::Event,
        name: &u32,
        _: &Connection,
        _: &QueueHandle<Self>,
    ) {
        if let wl_output::Event::Geometry { transform: WEnum::Value(transform), .. } = event
            && let Some(output) = heard.output(*name)
        {
            output.orientation = match transform {
                Transform::_90 => Orientation::Rotate90,
                Transform::_180 => Orientation::Rotate180,
                Transform::_270 => Orientation::Rotate270,
                Transform::Flipped => Orientation::FlipHorizontal,
                Transform::Flipped90 => Orientation::Rotate90FlipH,
                Transform::Flipped180 => Orientation::FlipVertical,
                Transform::Flipped270 => Orientation::Rotate270FlipH,
                _ => Orientation::NoTransforms,
            };
        }
    }
}

impl Dispatch<ZxdgOutputV1, u32> for Heard {
    fn event(
        heard: &mut Self,
        _: &ZxdgOutputV1,
        event: zxdg_output_v1::Event,
        name: &u32,
        _: &Connection,
        _: &QueueHandle<Self>,
    ) {
        let Some(Output { area, .. }) = heard.output(*name) else { return };
        match event {
            zxdg_output_v1::Event::LogicalPosition { x, y } => (area.x, area.y) = (x, y),
            zxdg_output_v1::Event::LogicalSize { width, height } => {
                (area.width, area.height) = (width.unsigned_abs(), height.unsigned_abs());
            }
            _ => {}
        }
    }
}

impl Dispatch<ZwlrScreencopyFrameV1, ()> for Heard {
    fn event(
        heard: &mut Self,
        request: &ZwlrScreencopyFrameV1,
        event: copy::Event,
        (): &(),
        _: &Connection,
        _: &QueueHandle<Self>,
    ) {
        match event {
            _ if !request.is_alive() => {}
            copy::Event::Buffer { format: WEnum::Value(format), width, height, stride } => {
                heard.copy.shape = Some(Shape { format, width, height, stride });
            }
            copy::Event::Flags { flags: WEnum::Value(flags) } => {
                heard.copy.is_upside_down = flags.contains(copy::Flags::YInvert);
            }
            copy::Event::Ready { .. } => heard.copy.succeeded = Some(true),
            copy::Event::Failed => heard.copy.succeeded = Some(false),
            _ => {}
        }
    }
}

delegate_noop!(Heard: WlShmPool);
delegate_noop!(Heard: ignore WlBuffer);

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn other_pixel_formats_and_padded_rows_are_read() {
        let read = |format, pixel: u32| {
            let bytes = [pixel, 0, pixel, 0].map(u32::to_le_bytes).concat();
            let image = to_bgra(Shape { format, width: 1, height: 2, stride: 8 }, bytes).unwrap();
            image.pixels().map(|it| [it[0], it[1], it[2]]).collect::<Vec<_>>()
        };
        assert_eq!(read(Format::Xbgr8888, 0x0001_0203), [[1, 2, 3]; 2]);
        assert_eq!(read(Format::Xrgb2101010, 3 << 22 | 2 << 12 | 1 << 2), [[1, 2, 3]; 2]);
        assert_eq!(read(Format::Xbgr2101010, 1 << 22 | 2 << 12 | 3 << 2), [[1, 2, 3]; 2]);
    }
}
