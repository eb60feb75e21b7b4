//! A [`Layout`] as Landlock rules.

use std::collections::BTreeSet;
use std::os::fd::{AsRawFd, OwnedFd};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Arc;
use std::{fs, io, ptr, thread};

use landlock::{
    ABI, Access, AccessFs, BitFlags, PathBeneath, Ruleset, RulesetAttr, RulesetCreated,
    RulesetCreatedAttr, RulesetError, Scope,
};
use rustix::fs::{CWD, Mode, OFlags, ResolveFlags, openat2};
use rustix::thread::set_no_new_privs;

use super::checked;
use crate::sandbox::layout::Layout;

/// The rest of `/dev` is closed, since a disk holds every file.
const DEVICES: [&str; 8] = [
    "/dev/null",
    "/dev/zero",
    "/dev/full",
    "/dev/random",
    "/dev/urandom",
    "/dev/tty",
    "/dev/ptmx",
    "/dev/pts",
];

/// One command's rules, ready to apply.
#[derive(Clone)]
pub(in crate::sandbox) struct Rules(Arc<OwnedFd>);

impl Rules {
    pub(in crate::sandbox) fn new(layout: &Layout, _open_network: bool) -> io::Result<Self> {
        let read = BitFlags::from(AccessFs::ReadFile);
        let handled = read | AccessFs::from_write(ABI::V3);
        let write = handled & !(AccessFs::MakeBlock | AccessFs::MakeChar);
        let hidden = || layout.hidden.iter().map(PathBuf::as_path);
        let closed: Vec<_> = hidden().chain([Path::new("/dev")]).collect();

        let build = || {
            let mut ruleset = Ruleset::default().handle_access(handled)?.create()?;
            let everything = [PathBuf::from("/")];
            let readable = layout.readable.as_deref().unwrap_or(&everything);
            for root in readable.iter().chain([&layout.project]).filter(|it| it.has_root()) {
                grant_around(&mut ruleset, root, &closed, read)?;
            }
            for root in &layout.writable {
                grant_around(&mut ruleset, root, &closed, write)?;
            }
            for device in DEVICES {
                grant(&mut ruleset, Path::new(device), read | AccessFs::WriteFile)?;
            }
            Ok(ruleset)
        };
        Ok(Self(Arc::new(descriptor(build())?)))
    }

    pub(in crate::sandbox) fn command(&self, program: &Path) -> Command {
        Command::new(program)
    }

    /// Holds this thread and its descendants to these rules. It is async-signal-safe.
    pub(super) fn apply(&self) -> io::Result<()> {
        restrict(&self.0)
    }

    /// Does `work` on a thread that is held to these rules.
    pub(in crate::sandbox) fn obey<T: Send>(
        &self,
        work: impl FnOnce() -> T + Send,
    ) -> io::Result<T> {
        thread::scope(|scope| {
            let confined = || self.apply().map(|()| work());
            let thread = thread::Builder::new().spawn_scoped(scope, confined)?;
            thread.join().map_err(|_| io::Error::other("it crashed"))?
        })
    }
}

/// Grants `rights` beneath `root`, except in the `closed` places. Landlock can only add rights, so
/// each folder on the way to one of those is granted entry by entry.
fn grant_around(
    ruleset: &mut RulesetCreated,
    root: &Path,
    closed: &[&Path],
    rights: BitFlags<AccessFs>,
) -> Result<(), RulesetError> {
    let closed: Vec<_> = closed.iter().copied().filter(|it| it.starts_with(root)).collect();
    if closed.is_empty() {
        return grant(ruleset, root, rights);
    }
    if closed.contains(&root) {
        return Ok(());
    }
    let depth = root.iter().count();
    let on_the_way: BTreeSet<_> = closed.iter().filter_map(|it| it.iter().nth(depth)).collect();
    for entry in fs::read_dir(root).into_iter().flatten().flatten() {
        if !on_the_way.contains(&*entry.file_name()) {
            grant(ruleset, &entry.path(), rights)?;
        }
    }
    on_the_way.iter().try_for_each(|name| grant_around(ruleset, &root.join(name), &closed, rights))
}

/// Passes over what is missing, and over links: their targets have the rights of where they lie.
fn grant(
    ruleset: &mut RulesetCreated,
    path: &Path,
    rights: BitFlags<AccessFs>,
) -> Result<(), RulesetError> {
    let flags = OFlags::PATH | OFlags::CLOEXEC;
    match openat2(CWD, path, flags, Mode::empty(), ResolveFlags::NO_SYMLINKS) {
        Ok(handle) => ruleset.add_rule(PathBeneath::new(handle, rights)).map(drop),
        Err(_) => Ok(()),
    }
}

/// Keeps the signals and abstract sockets of this thread and its descendants among themselves,
/// where the kernel can.
pub(super) fn enter_scope() -> io::Result<()> {
    let build = || {
        // A layer forbids moving files between folders unless it says otherwise.
        let ruleset = Ruleset::default().handle_access(AccessFs::Refer)?;
        let mut ruleset = ruleset.scope(Scope::from_all(ABI::V6))?.create()?;
        grant(&mut ruleset, Path::new("/"), AccessFs::Refer.into())?;
        Ok(ruleset)
    };
    restrict(&descriptor(build())?)
}

/// The kernel's Landlock ABI, or less than 1 if it has none.
pub(super) fn version() -> i64 {
    const ASK_VERSION: u32 = 1;
    // SAFETY: with this flag, the call reads nothing through the pointer.
    unsafe {
        libc::syscall(libc::SYS_landlock_create_ruleset, ptr::null::<u8>(), 0usize, ASK_VERSION)
    }
}

fn descriptor(ruleset: Result<RulesetCreated, RulesetError>) -> io::Result<OwnedFd> {
    Option::from(ruleset.map_err(io::Error::other)?).ok_or(io::ErrorKind::Unsupported.into())
}

fn restrict(ruleset: &OwnedFd) -> io::Result<()> {
    set_no_new_privs(true)?;
    // SAFETY: the call takes no pointers.
    checked(unsafe { libc::syscall(libc::SYS_landlock_restrict_self, ruleset.as_raw_fd(), 0) })
        .map(drop)
}
