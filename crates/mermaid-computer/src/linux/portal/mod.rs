//! The desktop portal, which is the only way in on GNOME and KDE under Wayland. The user is asked
//! once for each connection.

mod bus;

use std::ffi::OsString;
use std::fs;
use std::os::unix::ffi::OsStringExt;

use mermaid_core::CancellationToken;
use rustbus::message_builder::{MarshalledMessage, MarshalledMessageBody};
use rustbus::wire::ObjectPath;
use rustbus::wire::errors::MarshalError;

use self::bus::{Bus, Double, Options, Results, Value, field, method};
use super::button_code;
use super::keysym::keysym;
use crate::desktop::tap;
use crate::error::Result;
use crate::{Button, Desktop, Direction, Error, Frame, Key, Point, Rect, Window};

const KEYBOARD_AND_POINTER: u32 = 0b11;
const MONITORS: u32 = 1;

pub(super) struct Portal {
    bus: Bus,
    session: ObjectPath<String>,
    /// Each monitor, and the number of the stream by which the pointer is placed on it.
    monitors: Vec<(Rect, u32)>,
}

impl Portal {
    pub(super) fn connect(address: &str, cancel: &CancellationToken) -> Result<Self> {
        let mut bus = Bus::connect(address)?;
        let mut create = method("RemoteDesktop", "CreateSession");
        create
            .body
            .push_param(Options::from([("session_handle_token", Value::Text("mermaid".into()))]))?;
        let session = bus.request(create, cancel, |results| {
            field::<String>(results, "session_handle")
                .and_then(|path| ObjectPath::new(path).ok())
                .or_else(|| field(results, "session_handle"))
        })?;
        let mut portal = Self { bus, session, monitors: Vec::new() };

        let devices = Options::from([("types", Value::Number(KEYBOARD_AND_POINTER))]);
        let sources =
            Options::from([("types", Value::Number(MONITORS)), ("multiple", Value::Flag(true))]);
        for (interface, name, options) in
            [("RemoteDesktop", "SelectDevices", devices), ("ScreenCast", "SelectSources", sources)]
        {
            let select = portal.in_session(interface, name, options)?;
            portal.bus.request(select, cancel, |_| Some(()))?;
        }
        let mut start = method("RemoteDesktop", "Start");
        start.body.push_param3(&portal.session, "", Options::new())?;
        let (devices, monitors) = portal.bus.request(start, cancel, |results| {
            Some((
                field::<u32>(results, "devices").unwrap_or(0),
                monitors(results).unwrap_or_default(),
            ))
        })?;
        if devices & KEYBOARD_AND_POINTER != KEYBOARD_AND_POINTER || monitors.is_empty() {
            return Err(Error::Denied(
                "The desktop did not grant the screen, mouse and keyboard together. Ask the user to allow remote interaction and share every monitor, and try again.".into(),
            ));
        }
        Ok(Self { monitors, ..portal })
    }

    fn in_session(
        &self,
        interface: &str,
        name: &str,
        options: Options,
    ) -> Result<MarshalledMessage> {
        let mut message = method(interface, name);
        message.body.push_param2(&self.session, options)?;
        Ok(message)
    }

    fn notify(
        &mut self,
        name: &str,
        arguments: impl FnOnce(&mut MarshalledMessageBody) -> Result<(), MarshalError>,
    ) -> Result<()> {
        let mut message = self.in_session("RemoteDesktop", name, Options::new())?;
        arguments(&mut message.body)?;
        self.bus.call(message).map(drop)
    }

    fn tap_codes(&mut self, name: &str, codes: &[i32]) -> Result<()> {
        tap(codes, |code, down| self.notify(name, |body| body.push_param2(code, u32::from(down))))
    }
}

fn monitors(results: &Results) -> Option<Vec<(Rect, u32)>> {
    let streams: Vec<(u32, Results)> = field(results, "streams")?;
    let monitor = |(stream, details): &(u32, Results)| {
        let (x, y) = field(details, "position").unwrap_or((0, 0));
        let (width, height): (i32, i32) = field(details, "size")?;
        Some((Rect::new(x, y, width.try_into().ok()?, height.try_into().ok()?), *stream))
    };
    streams.iter().map(monitor).collect()
}

impl Desktop for Portal {
    fn monitors(&mut self) -> Result<Vec<Rect>> {
        Ok(self.monitors.iter().map(|(area, _)| *area).collect())
    }

    fn windows(&mut self) -> Result<Vec<Window>> {
        Err(Error::WindowsHidden)
    }

    fn capture(&mut self, _: Rect, cancel: &CancellationToken) -> Result<Vec<Frame>> {
        let mut shoot = method("Screenshot", "Screenshot");
        shoot.body.push_param2("", Options::from([("interactive", Value::Flag(false))]))?;
        let path = self.bus.request(shoot, cancel, |results| {
            let uri: String = field(results, "uri")?;
            let path = percent_encoding::percent_decode_str(uri.strip_prefix("file://")?);
            Some(OsString::from_vec(path.collect()))
        })?;
        let bytes = fs::read(&path).map_err(Error::lost)?;
        let image = image::load_from_memory(&bytes).map_err(Error::lost)?.into_rgba8();
        // It was made for this call, among the user's own pictures.
        let _ = fs::remove_file(&path);

        // The picture is of every monitor, but only the shared ones say where they are.
        let area = Rect::around(self.monitors()?).unwrap_or_default();
        let across = f64::from(image.width()) / f64::from(area.width);
        let down = f64::from(image.height()) / f64::from(area.height);
        if (across / down - 1.0).abs() > 0.01 {
            return Err(Error::lost(
                "its monitors are not the ones that were shared; share them all",
            ));
        }
        Ok(vec![Frame::from_rgba(area, image)])
    }

    fn captures_quietly(&self) -> bool {
        false
    }

    fn move_pointer(&mut self, point: Point) -> Result<()> {
        let monitor = self.monitors.iter().find(|(area, _)| area.contains(point));
        let &(area, stream) =
            monitor.ok_or_else(|| Error::Refused("That point is on no monitor.".into()))?;
        let (x, y) = (Double(point.x - f64::from(area.x)), Double(point.y - f64::from(area.y)));
        self.notify("NotifyPointerMotionAbsolute", |body| body.push_param3(stream, x, y))
    }

    fn click(&mut self, button: Button, count: u8) -> Result<()> {
        (0..count)
            .try_for_each(|_| self.tap_codes("NotifyPointerButton", &[button_code(button).into()]))
    }

    fn scroll(&mut self, direction: Direction) -> Result<()> {
        let (sideways, sign) = direction.axis_and_sign();
        self.notify("NotifyPointerAxisDiscrete", |body| body.push_param2(u32::from(sideways), sign))
    }

    fn press(&mut self, chord: &[Key]) -> Result<()> {
        let symbols: Vec<_> = chord.iter().map(|&key| keysym(key).cast_signed()).collect();
        self.tap_codes("NotifyKeyboardKeysym", &symbols)
    }

    fn types_any_character(&self) -> bool {
        false
    }
}
