//! Calling the portal over the session bus. Closing the connection ends all that it was granted.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use mermaid_core::CancellationToken;
use nix::sys::socket::UnixAddr;
use rustbus::connection::ll_conn::force_finish_on_error;
use rustbus::connection::{self, Timeout};
use rustbus::message_builder::MarshalledMessage;
use rustbus::wire::ObjectPath;
use rustbus::wire::errors::MarshalError;
use rustbus::wire::marshal::MarshalContext;
use rustbus::wire::unmarshal::traits::Variant;
use rustbus::{
    Marshal, MessageBuilder, MessageType, RpcConn, Signature, Unmarshal, signature,
    standard_messages,
};

use crate::Error;
use crate::error::{Result, check};

const PORTAL: &str = "org.freedesktop.portal.Desktop";
/// The first call may have to start the portal.
const FOR_A_REPLY: Timeout = Timeout::Duration(Duration::from_secs(25));
const FOR_THE_USER: Duration = Duration::from_secs(120);

pub(super) type Options = HashMap<&'static str, Value>;
pub(super) type Results<'a> = HashMap<String, Variant<'a, 'a>>;

#[derive(Marshal, Signature)]
pub(super) enum Value {
    Flag(bool),
    Number(u32),
    Text(String),
}

pub(super) struct Bus(RpcConn);

impl Bus {
    pub(super) fn connect(address: &str) -> Result<Self> {
        let socket =
            socket(address).ok_or_else(|| no_portal("the session bus is not on a Unix socket"))?;
        let connection = RpcConn::connect_to_path(socket, FOR_A_REPLY);
        let mut bus =
            Self(connection.map_err(|cause| no_portal(&format!("no session bus: {cause}")))?);
        let rule =
            format!("type='signal',sender='{PORTAL}',interface='org.freedesktop.portal.Request'");
        bus.call(standard_messages::add_match(&rule))?;
        Ok(bus)
    }

    pub(super) fn call(&mut self, mut message: MarshalledMessage) -> Result<MarshalledMessage> {
        let serial =
            self.0.send_message(&mut message)?.write_all().map_err(force_finish_on_error)?;
        let reply = self.0.wait_response(serial, FOR_A_REPLY)?;
        if reply.typ != MessageType::Error {
            return Ok(reply);
        }
        let cause = reply.body.parser().get::<&str>().unwrap_or_default();
        let name = reply.dynheader.error_name.as_deref().unwrap_or_default();
        Err(if name.contains("Unknown") { no_portal(cause) } else { Error::lost(cause) })
    }

    /// Makes a call that is answered later, perhaps by the user, and has `read` take the results.
    pub(super) fn request<T>(
        &mut self,
        message: MarshalledMessage,
        cancel: &CancellationToken,
        read: impl FnOnce(&Results) -> Option<T>,
    ) -> Result<T> {
        let handle: ObjectPath<String> =
            self.call(message)?.body.parser().get().map_err(Error::lost)?;
        let answer = self.await_answer(handle.as_ref(), cancel).inspect_err(|_| {
            // Takes the dialog off the screen.
            let _ = self.call(method_of(handle.as_ref(), "Request", "Close"));
        })?;
        match answer.body.parser().get2::<u32, Results>().map_err(Error::lost)? {
            (0, results) => read(&results).ok_or_else(|| Error::lost("its answer was incomplete")),
            _ => Err(Error::Denied(
                "The desktop refused. Ask the user to allow screenshots and remote control, in its dialog or its privacy settings, and try again.".into(),
            )),
        }
    }

    fn await_answer(
        &mut self,
        handle: &str,
        cancel: &CancellationToken,
    ) -> Result<MarshalledMessage> {
        let start = Instant::now();
        while start.elapsed() < FOR_THE_USER {
            check(cancel)?;
            match self.0.wait_signal(Timeout::Duration(Duration::from_millis(20))) {
                Ok(signal) if signal.dynheader.object.as_deref() == Some(handle) => {
                    return Ok(signal);
                }
                Ok(_) | Err(connection::Error::TimedOut) => {}
                Err(error) => return Err(error.into()),
            }
        }
        Err(Error::Denied(
            "Nobody answered the desktop's dialog. Ask the user to watch for it, and try again."
                .into(),
        ))
    }
}

pub(super) fn method(interface: &str, name: &str) -> MarshalledMessage {
    method_of("/org/freedesktop/portal/desktop", interface, name)
}

fn method_of(object: &str, interface: &str, name: &str) -> MarshalledMessage {
    let interface = format!("org.freedesktop.portal.{interface}");
    MessageBuilder::new().call(name).with_interface(interface).on(object).at(PORTAL).build()
}

pub(super) fn field<'a, T: Unmarshal<'a, 'a>>(results: &Results<'a>, name: &str) -> Option<T> {
    results.get(name)?.get().ok()
}

fn socket(address: &str) -> Option<UnixAddr> {
    address.strip_prefix("unix:")?.split([',', ';']).find_map(|pair| {
        let (key, value) = pair.split_once('=')?;
        let value: Vec<u8> = percent_encoding::percent_decode_str(value).collect();
        match key {
            "path" => UnixAddr::new(value.as_slice()).ok(),
            "abstract" => UnixAddr::new_abstract(&value).ok(),
            _ => None,
        }
    })
}

fn no_portal(cause: &str) -> Error {
    Error::Unavailable(format!(
        "This Wayland desktop has neither the wlroots protocols nor a remote desktop portal ({cause}). \
         Install xdg-desktop-portal with its GNOME or KDE back end, or use the virtual display."
    ))
}

/// rustbus has no floating-point type.
pub(super) struct Double(pub(super) f64);

impl Signature for Double {
    fn signature() -> signature::Type {
        signature::Type::Base(signature::Base::Double)
    }

    fn alignment() -> usize {
        8
    }
}

impl Marshal for Double {
    fn marshal(&self, context: &mut MarshalContext) -> Result<(), MarshalError> {
        self.0.to_bits().marshal(context)
    }
}

impl From<connection::Error> for Error {
    fn from(error: connection::Error) -> Self {
        Self::lost(error)
    }
}

impl From<MarshalError> for Error {
    fn from(error: MarshalError) -> Self {
        Self::lost(error)
    }
}
