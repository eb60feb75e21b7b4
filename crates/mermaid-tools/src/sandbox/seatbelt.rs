//! Enforcement on macOS, by Seatbelt.

use std::ffi::OsString;
use std::io;
use std::path::Path;
use std::process::{Command, Stdio};
use std::sync::{Arc, Mutex};

use super::gate::{Gate, lock};
use super::layout::Layout;
use super::proxy::Proxy;
use crate::Display;
use crate::shell::{Process, has_members};

/// By its full path, since a command may be able to write to a folder on `PATH`.
const SANDBOX_EXEC: &str = "/usr/bin/sandbox-exec";

/// What every command may do. Of two rules that match, the later counts.
const BASE: &str = r#"(version 1)
(deny default)
(allow process-exec process-fork signal sysctl-read file-read* pseudo-tty)
(allow ipc-posix-sem ipc-posix-shm user-preference-read)
(allow process-info* (target same-sandbox))
(allow process-info-listpids process-info-pidinfo)
(allow file-write-data file-ioctl
  (literal "/dev/null" "/dev/zero" "/dev/tty" "/dev/ptmx" "/dev/dtracehelper")
  (regex #"^/dev/(ttys|fd/)[0-9]+$"))
(allow iokit-open (iokit-registry-entry-class "RootDomainUserClient"))
(allow mach-lookup (global-name
  "com.apple.system.opendirectoryd.libinfo" "com.apple.system.opendirectoryd.membership"
  "com.apple.system.notification_center" "com.apple.system.logger" "com.apple.logd"
  "com.apple.bsd.dirhelper" "com.apple.cfprefsd.agent" "com.apple.cfprefsd.daemon"
  "com.apple.FSEvents" "com.apple.trustd.agent" "com.apple.SystemConfiguration.configd"))
(allow system-socket (socket-domain AF_UNIX) (socket-domain AF_ROUTE))
(allow network-bind network-inbound (local ip "*:*"))
(allow network-outbound (remote ip "localhost:*"))
"#;

const OPEN_NETWORK: &str = r#"(allow network-outbound (remote ip "*:*") (literal "/private/var/run/mDNSResponder"))
(allow mach-lookup (global-name "com.apple.SystemConfiguration.DNSConfiguration" "com.apple.dnssd.service"))
"#;

#[derive(Debug, Default)]
pub(super) struct Enforcer {
    /// The proxy of each process group that may still be running.
    proxies: Mutex<Vec<(u32, Arc<Proxy>)>>,
}

impl Enforcer {
    pub(super) const NAME: &str = "Seatbelt";

    /// Runs a trial command under every kind of rule, or says why that fails.
    pub(super) fn start(_: Option<&Display>) -> Result<Self, String> {
        let nowhere = Path::new("/private/var/empty");
        let (writable, hidden) = (vec![nowhere.into()], vec![nowhere.join("hidden")]);
        let layout = Layout { writable, hidden, temp: nowhere.into(), ..Layout::default() };
        let trial = Rules::new(&layout, true).and_then(|rules| {
            rules.command(Path::new("/usr/bin/true")).stdin(Stdio::null()).output()
        });
        match trial {
            Ok(output) if output.status.success() => Ok(Self::default()),
            Ok(output) => Err(format!(
                "sandbox-exec fails: {}",
                String::from_utf8_lossy(&output.stderr).trim()
            )),
            Err(error) => Err(format!("sandbox-exec cannot be run: {error}")),
        }
    }

    pub(super) fn gaps(&self) -> Vec<&'static str> {
        vec!["signals to your other processes", "connecting to a socket that lies in the project"]
    }

    pub(super) fn spawn(
        &self,
        command: Command,
        _: &Rules,
        _: Arc<Gate>,
        proxy: Option<Arc<Proxy>>,
    ) -> io::Result<Process> {
        let process = Process::spawn(command)?;
        let mut proxies = lock(&self.proxies);
        proxies.retain(|(leader, _)| has_members(*leader));
        proxies.extend(process.id.zip(proxy));
        Ok(process)
    }
}

/// The arguments of `sandbox-exec` for one command.
#[derive(Clone)]
pub(super) struct Rules(Vec<OsString>);

impl Rules {
    pub(super) fn new(layout: &Layout, open_network: bool) -> io::Result<Self> {
        let mut profile = [BASE, if open_network { OPEN_NETWORK } else { "" }].concat();
        if layout.readable.is_some() {
            profile += "(deny file-read-data (vnode-type REGULAR-FILE))\n";
        }
        let mut arguments = Vec::new();
        // A path is only ever a parameter, so nothing in it can be taken for a rule.
        let mut add = |rule: &str, path: &Path| {
            let name = format!("P{}", arguments.len());
            profile += &format!("({})\n", rule.replace('?', &format!("(param \"{name}\")")));
            let mut definition = OsString::from(format!("-D{name}="));
            definition.push(path);
            arguments.push(definition);
        };
        for path in layout.readable.iter().flat_map(|it| it.iter().chain(&layout.writable)) {
            add("allow file-read-data (subpath ?)", path);
        }
        for path in &layout.writable {
            add("allow file-write* (subpath ?)", path);
            if [&layout.project, &layout.temp].contains(&path) {
                add("allow network-bind network-inbound (local unix-socket (subpath ?))", path);
                add("allow network-outbound (remote unix-socket (subpath ?))", path);
            }
        }
        for path in &layout.hidden {
            add("deny file-read-data file-write* (subpath ?)", path);
            // Renaming a folder above it would take it out from under that rule.
            let movable = |above: &&Path| layout.writable.iter().any(|it| above.starts_with(it));
            for above in path.ancestors().skip(1).filter(movable) {
                add("deny file-write-unlink (literal ?)", above);
            }
        }
        arguments.extend(["-p".into(), profile.into()]);
        Ok(Self(arguments))
    }

    pub(super) fn command(&self, program: &Path) -> Command {
        let mut command = Command::new(SANDBOX_EXEC);
        command.args(&self.0).arg("--").arg(program);
        command
    }

    /// Does `work`. Seatbelt cannot confine a single thread.
    pub(super) fn obey<T: Send>(&self, work: impl FnOnce() -> T + Send) -> io::Result<T> {
        Ok(work())
    }
}
