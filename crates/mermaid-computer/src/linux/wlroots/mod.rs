//! Wayland compositors that have the wlroots protocols, such as sway, Hyprland, river and labwc.

mod capture;
mod keyboard;
mod sway;

use std::fs::File;
use std::os::unix::net::UnixStream;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use mermaid_core::CancellationToken;
use rustix::fs::{MemfdFlags, memfd_create};
use wayland_client::globals::{GlobalList, GlobalListContents, registry_queue_init};
use wayland_client::protocol::wl_pointer::{Axis, AxisSource, ButtonState};
use wayland_client::protocol::wl_registry::{self, WlRegistry};
use wayland_client::protocol::wl_seat::{self, Capability, WlSeat};
use wayland_client::protocol::wl_shm::WlShm;
use wayland_client::{Connection, Dispatch, EventQueue, QueueHandle, WEnum, delegate_noop};
use wayland_protocols::xdg::xdg_output::zv1::client::zxdg_output_manager_v1::ZxdgOutputManagerV1;
use wayland_protocols_misc::zwp_virtual_keyboard_v1::client::zwp_virtual_keyboard_manager_v1::ZwpVirtualKeyboardManagerV1;
use wayland_protocols_misc::zwp_virtual_keyboard_v1::client::zwp_virtual_keyboard_v1::ZwpVirtualKeyboardV1;
use wayland_protocols_wlr::screencopy::v1::client::zwlr_screencopy_manager_v1::ZwlrScreencopyManagerV1;
use wayland_protocols_wlr::virtual_pointer::v1::client::zwlr_virtual_pointer_manager_v1::ZwlrVirtualPointerManagerV1;
use wayland_protocols_wlr::virtual_pointer::v1::client::zwlr_virtual_pointer_v1::ZwlrVirtualPointerV1;

use self::keyboard::Keyboard;
use super::button_code;
use crate::error::Result;
use crate::{Button, Desktop, Direction, Error, Frame, Key, Point, Rect, Window};

/// How long programs get to take up a keyboard or mouse, where the desktop had none before.
const NEW_DEVICE: Duration = Duration::from_millis(300);

pub(super) struct Wlroots {
    globals: GlobalList,
    queue: EventQueue<Heard>,
    heard: Heard,
    shm: WlShm,
    layout: ZxdgOutputManagerV1,
    screencopy: ZwlrScreencopyManagerV1,
    pointer: ZwlrVirtualPointerV1,
    keyboard: Keyboard,
    sway: Option<PathBuf>,
    start: Instant,
}

/// What the compositor has said.
#[derive(Default)]
struct Heard {
    has_devices: bool,
    outputs: Vec<capture::Output>,
    copy: capture::Copy,
}

impl Wlroots {
    /// Nothing, if the compositor lacks one of the protocols.
    pub(super) fn connect(socket: &Path, sway: Option<PathBuf>) -> Result<Option<Self>> {
        let stream = UnixStream::connect(socket).map_err(|cause| {
            Error::Unavailable(format!(
                "The Wayland display {} cannot be opened ({cause}). Check WAYLAND_DISPLAY.",
                socket.display()
            ))
        })?;
        let connection = Connection::from_socket(stream).map_err(Error::lost)?;
        let (globals, mut queue) = registry_queue_init(&connection).map_err(Error::lost)?;
        let handle = queue.handle();
        let (Ok(shm), Ok(layout), Ok(screencopy), Ok(seat), Ok(pointers), Ok(keyboards)) = (
            globals.bind(&handle, 1..=1, ()),
            globals.bind(&handle, 1..=2, ()),
            globals.bind(&handle, 1..=1, ()),
            globals.bind::<WlSeat, _, _>(&handle, 1..=1, ()),
            globals.bind::<ZwlrVirtualPointerManagerV1, _, _>(&handle, 1..=1, ()),
            globals.bind::<ZwpVirtualKeyboardManagerV1, _, _>(&handle, 1..=1, ()),
        ) else {
            return Ok(None);
        };
        let mut heard = Heard::default();
        queue.roundtrip(&mut heard).map_err(Error::lost)?;
        let had_devices = heard.has_devices;
        let pointer = pointers.create_virtual_pointer(Some(&seat), &handle, ());
        let keyboard = Keyboard::new(keyboards.create_virtual_keyboard(&seat, &handle, ()))?;
        let start = Instant::now();
        let mut desktop =
            Self { globals, queue, heard, shm, layout, screencopy, pointer, keyboard, sway, start };
        desktop.sync()?;
        if !had_devices {
            std::thread::sleep(NEW_DEVICE);
        }
        Ok(Some(desktop))
    }

    /// Waits until the compositor has dealt with all that it was sent.
    fn sync(&mut self) -> Result<()> {
        self.queue.roundtrip(&mut self.heard).map(drop).map_err(Error::lost)
    }

    fn now(&self) -> u32 {
        self.start.elapsed().as_millis() as u32
    }
}

impl Desktop for Wlroots {
    fn monitors(&mut self) -> Result<Vec<Rect>> {
        Ok(self.outputs()?.iter().map(|output| output.area).collect())
    }

    fn windows(&mut self) -> Result<Vec<Window>> {
        sway::windows(self.sway.as_deref().ok_or(Error::WindowsHidden)?)
    }

    fn capture(&mut self, area: Rect, cancel: &CancellationToken) -> Result<Vec<Frame>> {
        let outputs = self.outputs()?;
        let shown = outputs.iter().filter(|output| output.area.overlap(area).is_some());
        shown.map(|output| self.copy(output, cancel)).collect()
    }

    fn move_pointer(&mut self, point: Point) -> Result<()> {
        // The place is a fraction of the whole layout, in whole numbers.
        const STEPS: u32 = 16;
        let whole = Rect::around(self.monitors()?).unwrap_or_default();
        let [x, y] = [point.x - f64::from(whole.x), point.y - f64::from(whole.y)]
            .map(|offset| (offset * f64::from(STEPS)) as u32);
        self.pointer.motion_absolute(self.now(), x, y, whole.width * STEPS, whole.height * STEPS);
        self.pointer.frame();
        self.sync()
    }

    fn click(&mut self, button: Button, count: u8) -> Result<()> {
        for state in [ButtonState::Pressed, ButtonState::Released].repeat(count.into()) {
            self.pointer.button(self.now(), button_code(button).into(), state);
            self.pointer.frame();
        }
        self.sync()
    }

    fn scroll(&mut self, direction: Direction) -> Result<()> {
        const DEGREES_IN_A_NOTCH: f64 = 15.0;
        let (sideways, sign) = direction.axis_and_sign();
        let axis = if sideways { Axis::HorizontalScroll } else { Axis::VerticalScroll };
        self.pointer.axis_discrete(self.now(), axis, DEGREES_IN_A_NOTCH * f64::from(sign), sign);
        self.pointer.axis_source(AxisSource::Wheel);
        self.pointer.frame();
        self.sync()
    }

    fn prepare_keys(&mut self, keys: &[Key], cancel: &CancellationToken) -> Result<usize> {
        self.keyboard.prepare(keys, cancel)
    }

    fn press(&mut self, chord: &[Key]) -> Result<()> {
        self.keyboard.press(chord, self.now())?;
        self.sync()
    }
}

/// Memory to share with the compositor.
fn shared_file() -> Result<File> {
    Ok(memfd_create("mermaid", MemfdFlags::CLOEXEC).map_err(Error::lost)?.into())
}

impl Dispatch<WlSeat, ()> for Heard {
    fn event(
        heard: &mut Self,
        _: &WlSeat,
        event: wl_seat::Event,
        (): &(),
        _: &Connection,
        _: &QueueHandle<Self>,
    ) {
        if let wl_seat::Event::Capabilities { capabilities: WEnum::Value(devices) } = event {
            heard.has_devices = devices.contains(Capability::Keyboard | Capability::Pointer);
        }
    }
}

impl Dispatch<WlRegistry, GlobalListContents> for Heard {
    fn event(
        _: &mut Self,
        _: &WlRegistry,
        _: wl_registry::Event,
        _: &GlobalListContents,
        _: &Connection,
        _: &QueueHandle<Self>,
    ) {
    }
}

delegate_noop!(Heard: ignore WlShm);
delegate_noop!(Heard: ZxdgOutputManagerV1);
delegate_noop!(Heard: ZwlrScreencopyManagerV1);
delegate_noop!(Heard: ZwlrVirtualPointerManagerV1);
delegate_noop!(Heard: ZwlrVirtualPointerV1);
delegate_noop!(Heard: ZwpVirtualKeyboardManagerV1);
delegate_noop!(Heard: ZwpVirtualKeyboardV1);
