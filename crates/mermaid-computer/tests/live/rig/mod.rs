//! Real servers and a real program to drive, each private to one test.
//!
//! Other crates include this by path. It imports `base64`, `image`, `libc`, `serde_json` and
//! `tempfile`, and needs these Debian packages: `xvfb openbox x11-xkb-utils sway python3-gi
//! gir1.2-gtk-3.0 fonts-dejavu-core`. The tests beside it also need `xterm tmux dbus-daemon`.

pub(crate) mod target;

use std::fs;
use std::io::{BufRead, BufReader};
use std::os::unix::fs::{MetadataExt, chown};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use serde_json::Value;
use tempfile::TempDir;

/// Long, since it is reached only by a test that fails.
pub(crate) const PATIENCE: Duration = Duration::from_secs(60);

/// A display server, and the environment that leads to it and to nothing of the user's.
pub(crate) struct Screen {
    pub(crate) variables: Vec<(String, String)>,
    /// Ended last first.
    pub(crate) programs: Vec<Running>,
    folder: TempDir,
}

impl Screen {
    /// No server yet.
    pub(crate) fn empty() -> Self {
        let mut screen = Self {
            variables: Vec::new(),
            programs: Vec::new(),
            folder: tempfile::tempdir().unwrap(),
        };
        let folder = screen.folder.path().display().to_string();
        screen.set("HOME", &folder).set("XDG_RUNTIME_DIR", &folder);
        screen.set("PATH", "/usr/bin:/bin").set("LANG", "C.UTF-8");
        screen.set("DBUS_SESSION_BUS_ADDRESS", format!("unix:path={folder}/bus"));
        screen.set("NO_AT_BRIDGE", "1").set("GSETTINGS_BACKEND", "memory");
        screen
    }

    /// Xvfb with no window manager.
    pub(crate) fn bare_x11(width: u32, height: u32) -> Self {
        static STARTED: AtomicU32 = AtomicU32::new(0);
        let next =
            || 1000 + (std::process::id() * 16 + STARTED.fetch_add(1, Ordering::Relaxed)) % 50_000;
        let is_free = |number: &u32| !Path::new(&format!("/tmp/.X11-unix/X{number}")).exists();
        let display = format!(":{}", std::iter::repeat_with(next).find(is_free).unwrap());
        let mut screen = Self::empty();
        let mut xvfb = screen.command("Xvfb");
        xvfb.args([&display, "-screen", "0", &format!("{width}x{height}x24")]);
        screen.start(xvfb.args(["-displayfd", "1", "-nolisten", "tcp", "-noreset", "-wr"]));
        screen.set("DISPLAY", display);
        screen
    }

    /// Xvfb with openbox.
    pub(crate) fn x11(width: u32, height: u32) -> Self {
        let mut screen = Self::bare_x11(width, height);
        screen.start(screen.command("openbox").args(["--sm-disable", "--startup", "echo"]));
        screen
    }

    /// Headless sway, with the settings of each of its monitors, such as `mode 1920x1080 scale 2`.
    /// Windows open on the last.
    pub(crate) fn sway(monitors: &[&str]) -> Self {
        const NOBODY: u32 = 65534;
        let mut screen = Self::empty();
        let mut config = "xwayland disable\nswaybg_command -\nswaynag_command -\n".to_owned();
        for (number, settings) in (1..).zip(monitors) {
            config += &format!("output HEADLESS-{number} {settings}\n");
        }
        config += &format!("workspace test output HEADLESS-{}\n", monitors.len());
        config += "for_window [title=\".\"] move to workspace test, focus\nexec echo\n";
        fs::write(screen.path("config"), config).unwrap();
        screen.set("SWAYSOCK", screen.path("sway").display());
        let mut sway = screen.command("sway");
        sway.arg("--config").arg(screen.path("config"));
        sway.envs([
            ("WLR_BACKENDS", "headless"),
            ("WLR_RENDERER", "pixman"),
            ("WLR_LIBINPUT_NO_DEVICES", "1"),
        ]);
        // It refuses to run as root.
        if screen.folder.path().metadata().unwrap().uid() == 0 {
            chown(screen.folder.path(), Some(NOBODY), Some(NOBODY)).unwrap();
            sway.uid(NOBODY).gid(NOBODY);
        }
        screen.start(sway.env("WLR_HEADLESS_OUTPUTS", monitors.len().to_string()));
        screen.set("WAYLAND_DISPLAY", "wayland-1");
        screen
    }

    pub(crate) fn set(&mut self, name: &str, value: impl ToString) -> &mut Self {
        self.variables.push((name.into(), value.to_string()));
        self
    }

    /// A place in its own folder.
    pub(crate) fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    /// `program`, with this screen's environment and no other.
    pub(crate) fn command(&self, program: &str) -> Command {
        let mut command = Command::new(program);
        command
            .env_clear()
            .envs(self.variables.clone())
            .current_dir(self.folder.path())
            .stdin(Stdio::null());
        command
    }

    /// Keeps a server running, once it has printed a line to say that it is ready.
    pub(crate) fn start(&mut self, command: &mut Command) {
        let mut server = Running::start(command.stdout(Stdio::piped()));
        let said = BufReader::new(server.0.stdout.as_mut().unwrap()).skip_until(b'\n').unwrap();
        assert!(said > 0, "{command:?} ended before it was ready");
        self.programs.push(server);
    }

    /// Opens the program in `probe.py`.
    pub(crate) fn open_probe(&self) -> Probe {
        Probe::start(self.command("python3").args(["-c", include_str!("probe.py")]))
    }
}

impl Drop for Screen {
    fn drop(&mut self) {
        while self.programs.pop().is_some() {}
    }
}

/// A program that prints all that it has received so far, as a line of JSON, whenever that changes.
pub(crate) struct Probe {
    latest: Arc<Mutex<Value>>,
    _program: Running,
}

impl Probe {
    /// Returns after its first line.
    pub(crate) fn start(command: &mut Command) -> Self {
        let mut program = Running::start(command.stdout(Stdio::piped()));
        let lines = BufReader::new(program.0.stdout.take().unwrap()).lines();
        let probe = Self { latest: Arc::default(), _program: program };
        let latest = Arc::clone(&probe.latest);
        std::thread::spawn(move || {
            for line in lines {
                *latest.lock().unwrap() = serde_json::from_str(&line.unwrap()).unwrap();
            }
        });
        probe.when(Value::is_object);
        probe
    }

    /// Its report, once that passes `test`.
    #[track_caller]
    pub(crate) fn when(&self, test: impl Fn(&Value) -> bool) -> Value {
        let latest = || self.latest.lock().unwrap().clone();
        assert!(eventually(|| test(&latest())), "the last report was {}", latest());
        latest()
    }
}

pub(crate) fn eventually(mut holds: impl FnMut() -> bool) -> bool {
    let start = Instant::now();
    while start.elapsed() < PATIENCE {
        if holds() {
            return true;
        }
        std::thread::sleep(Duration::from_millis(10));
    }
    false
}

/// A child that is asked to end on drop, so that a server takes its socket away.
pub(crate) struct Running(pub(crate) Child);

impl Running {
    pub(crate) fn start(command: &mut Command) -> Self {
        let program = command.get_program().to_owned();
        Self(command.spawn().unwrap_or_else(|error| panic!("is {program:?} installed? {error}")))
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        if let Ok(None) = self.0.try_wait() {
            // SAFETY: it takes no pointer, and the id is still that of our child, which is not reaped.
            unsafe { libc::kill(self.0.id().cast_signed(), libc::SIGTERM) };
        }
        if !eventually(|| !matches!(self.0.try_wait(), Ok(None))) {
            let _ = self.0.kill();
        }
    }
}
