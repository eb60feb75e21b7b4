//! A private X display that starts when something first connects to it.
//!
//! An X display has two sockets: a file, and a name in the abstract namespace. We listen on the file
//! from the outset and Xvfb takes only the name, so a client of the file can wait while the server
//! starts, and is then relayed to it.

mod number;
mod server;

use std::ffi::OsString;
use std::io::{self, Write};
use std::net::Shutdown;
use std::os::unix::fs::MetadataExt;
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::Path;
use std::sync::{Arc, Mutex, PoisonError};
use std::thread;

use rustix::rand::{GetRandomFlags, getrandom};
use tempfile::NamedTempFile;
use x11rb::rust_connection::{DefaultStream, RustConnection};

use self::number::Number;
use self::server::Server;
use super::X11;
use crate::error::Result;
use crate::{Desktop, Error};

const COOKIE_KIND: &[u8] = b"MIT-MAGIC-COOKIE-1";

/// A screen that nobody sees, with a mouse and keyboard of its own. It needs `Xvfb`, and uses
/// `openbox` if that is installed. They end when this is dropped, or the process is killed.
pub struct VirtualDisplay(Arc<Shared>);

struct Shared {
    size: (u16, u16),
    cookie: [u8; 16],
    listener: UnixListener,
    /// Unset once the display is dropped.
    state: Mutex<Option<State>>,
    name: String,
    socket: std::path::PathBuf,
    socket_id: (u64, u64),
    authority: std::path::PathBuf,
}

/// What is given up on drop, in this order.
struct State {
    server: Option<Server>,
    number: Number,
    authority: NamedTempFile,
}

impl VirtualDisplay {
    /// The largest common screen that models see pixel for pixel.
    pub const DEFAULT_SIZE: (u16, u16) = (1366, 768);

    /// Says what is missing, if one could not start here. Nothing is opened.
    pub fn check() -> Result<()> {
        which::which("Xvfb").map(drop).map_err(|_| {
            Error::Unavailable(
                "The virtual display needs Xvfb, which is not on PATH. Install it: the package is \
                 xvfb, xorg-x11-server-Xvfb or xorg-server-xvfb."
                    .into(),
            )
        })
    }

    /// Takes a free display number, and listens on it. That makes three small files and a sleeping
    /// thread; no program is started until a tool or a command connects.
    pub fn reserve(size: (u16, u16)) -> Result<Self> {
        Self::check()?;
        Self::listen(size).map_err(|cause| {
            Error::Unavailable(format!(
                "No virtual display can be made ({cause}). Check that /tmp and /tmp/.X11-unix are writable."
            ))
        })
    }

    fn listen(size: (u16, u16)) -> io::Result<Self> {
        let (number, listener) = Number::take()?;
        let socket = number.socket().symlink_metadata()?;
        let mut cookie = [0; 16];
        getrandom(&mut cookie, GetRandomFlags::empty())?;
        let authority = authority_file(number.value, &cookie)?;
        let shared = Arc::new(Shared {
            size,
            cookie,
            listener,
            name: format!(":{}", number.value),
            socket: number.socket(),
            socket_id: (socket.dev(), socket.ino()),
            authority: authority.path().into(),
            state: Mutex::new(Some(State { server: None, number, authority })),
        });
        let display = Self(Arc::clone(&shared));
        thread::Builder::new().name("virtual display".into()).spawn(move || {
            while let Ok((client, _)) = shared.listener.accept() {
                // If the server cannot start, the client is hung up on, and a tool call says why.
                if let Ok(server) = shared.dial() {
                    let _ = relay(&client, &server).and_then(|()| relay(&server, &client));
                }
            }
        })?;
        Ok(display)
    }

    /// What to set, or with `None` to unset, so that a program opens its windows here.
    pub fn environment(&self) -> Vec<(&'static str, Option<OsString>)> {
        vec![
            ("DISPLAY", Some(self.name().into())),
            ("XAUTHORITY", Some(self.0.authority.clone().into())),
            ("XDG_SESSION_TYPE", Some("x11".into())),
            ("GDK_BACKEND", Some("x11".into())),
            ("QT_QPA_PLATFORM", Some("xcb".into())),
            // If these two were unset, programs would find the user's sockets in their usual places.
            // Through the bus, a program that is already open would show the window in their stead.
            ("WAYLAND_DISPLAY", Some("".into())),
            ("DBUS_SESSION_BUS_ADDRESS", Some("disabled:".into())),
            ("WAYLAND_SOCKET", None),
            ("SWAYSOCK", None),
            ("I3SOCK", None),
            ("HYPRLAND_INSTANCE_SIGNATURE", None),
            ("NIRI_SOCKET", None),
            ("WINDOWID", None),
        ]
    }

    /// Such as `:100`.
    pub fn name(&self) -> &str {
        &self.0.name
    }

    /// The file that programs connect to.
    pub fn socket(&self) -> &Path {
        &self.0.socket
    }

    /// That file's device and inode when it was made, which no other can have while this lives. A
    /// sandbox should admit programs by these, and not trust a path in `/tmp`.
    pub fn socket_id(&self) -> (u64, u64) {
        self.0.socket_id
    }

    /// Starts the server if it is not running, and connects to it.
    pub fn connect(&self) -> Result<Box<dyn Desktop>> {
        let (stream, _) = DefaultStream::from_unix_stream(self.0.dial()?).map_err(Error::lost)?;
        let (kind, cookie) = (COOKIE_KIND.into(), self.0.cookie.into());
        let connection = RustConnection::connect_to_stream_with_auth_info(stream, 0, kind, cookie);
        Ok(Box::new(X11::over(connection.map_err(Error::lost)?, 0)?))
    }
}

impl Drop for VirtualDisplay {
    fn drop(&mut self) {
        // This wakes the thread from `accept`.
        let _ = rustix::net::shutdown(&self.0.listener, rustix::net::Shutdown::Both);
        self.0.state.lock().unwrap_or_else(PoisonError::into_inner).take();
    }
}

impl Shared {
    /// A connection to the server, which is started first if it never was, or has died.
    fn dial(&self) -> Result<UnixStream> {
        let mut state = self.state.lock().unwrap_or_else(PoisonError::into_inner);
        let State { server, number, authority } = state.as_mut().ok_or(Error::Interrupted)?;
        if !server.as_mut().is_some_and(Server::is_running) {
            *server = None;
            *server = Some(Server::start(&self.name, self.size, authority.path())?);
        }
        number.dial().map_err(Error::lost)
    }
}

/// Copies one way, on a thread of its own, until either end hangs up.
fn relay(from: &UnixStream, to: &UnixStream) -> io::Result<()> {
    let (mut from, mut to) = (from.try_clone()?, to.try_clone()?);
    let copy = move || {
        let _ = io::copy(&mut from, &mut to);
        let _ = to.shutdown(Shutdown::Both);
    };
    thread::Builder::new().name("x11 relay".into()).spawn(copy).map(drop)
}

/// A file that only its owner can read, with the cookie for this display on any host name.
fn authority_file(number: u16, cookie: &[u8]) -> io::Result<NamedTempFile> {
    const ANY_FAMILY: u16 = 0xffff;
    let mut entry = ANY_FAMILY.to_be_bytes().to_vec();
    for field in [b"", number.to_string().as_bytes(), COOKIE_KIND, cookie] {
        entry.extend((field.len() as u16).to_be_bytes());
        entry.extend(field);
    }
    let mut file = NamedTempFile::with_prefix("mermaid-xauthority-")?;
    file.write_all(&entry)?;
    Ok(file)
}
