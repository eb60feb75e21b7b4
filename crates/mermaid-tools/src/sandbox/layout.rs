//! Which files a command may write, and which it may not read.

use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::{env, fs, io};

use tempfile::TempDir;

use super::home::{self, Cache};
use super::installed;
use crate::place::real_path;
use crate::{Display, Options};

/// One command's view of the disk. Every path is real.
#[derive(Debug, Default)]
pub(super) struct Layout {
    pub(super) project: PathBuf,
    /// What may be written, except for anything hidden beneath it.
    pub(super) writable: Vec<PathBuf>,
    /// The files that may be read besides those. Unset is all that are not hidden.
    pub(super) readable: Option<Vec<PathBuf>>,
    /// What may be neither read nor written.
    pub(super) hidden: Vec<PathBuf>,
    /// Its `TMPDIR`.
    pub(super) temp: PathBuf,
}

/// The surroundings that layouts are worked out from.
#[derive(Debug)]
pub(super) struct Site {
    options: Options,
    /// Found once, so that a link which a command plants later cannot move them.
    places: OnceLock<Places>,
    /// Stands in for a temp folder that cannot be opened to commands.
    scratch: OnceLock<io::Result<TempDir>>,
}

#[derive(Debug)]
struct Places {
    home: Option<PathBuf>,
    private: Vec<PathBuf>,
    credentials: Vec<PathBuf>,
    caches: Vec<Cache>,
    /// Set if commands may not read anywhere.
    installed: Option<Vec<PathBuf>>,
    /// The user's own comes first.
    temps: Vec<PathBuf>,
}

impl Site {
    pub(super) fn new(options: Options) -> Self {
        Self { options, places: OnceLock::new(), scratch: OnceLock::new() }
    }

    pub(super) fn layout(&self, write_project: bool) -> io::Result<Layout> {
        let Places { home, private, credentials, caches, installed, temps } = self.places();
        let project = self.options.project.clone();
        let present = credentials.iter().filter(|it| it.exists());
        let present = present.filter_map(|it| it.canonicalize().ok());
        let hidden: Vec<_> = private.iter().cloned().chain(present).collect();

        let own = [project.clone()].into_iter().chain(git_data_outside(&project)).collect();
        let (mut writable, read_only) = if write_project { (own, vec![]) } else { (vec![], own) };
        // A right that is given on a folder cannot be taken back beneath it.
        let can_open = |place: &PathBuf| {
            !hidden.iter().chain(home).chain(&read_only).any(|it| it.starts_with(place))
                && !hidden.iter().chain(&read_only).any(|it| place.starts_with(it))
        };
        let caches = caches.iter().filter(|it| can_open(&it.path) && it.ensure());
        writable.extend(caches.map(|it| it.path.clone()));
        let can_share = |temp: &&PathBuf| installed.is_none() && can_open(temp);
        writable.extend(temps.iter().filter(can_share).cloned());

        // Seatbelt tells a command's own sockets from others only by their folder.
        let temp = temps.first().filter(|it| can_share(it) && cfg!(target_os = "linux"));
        let temp = temp.cloned().map_or_else(|| self.scratch(), Ok)?;
        writable.push(temp.clone());
        let readable = installed.as_ref().map(|installed| {
            let is_open = |place: &&PathBuf| !hidden.iter().any(|it| place.starts_with(it));
            installed.iter().filter(is_open).chain(&read_only).cloned().collect()
        });
        Ok(Layout { project, writable, readable, hidden, temp })
    }

    pub(super) fn display(&self) -> Option<&Display> {
        self.options.display.as_ref()
    }

    pub(super) fn home(&self) -> Option<&Path> {
        self.places().home.as_deref()
    }

    /// Whether `path` leads into the project, where the model can write.
    pub(super) fn is_in_project(&self, path: &Path) -> bool {
        real_path(path).is_none_or(|real| real.starts_with(&self.options.project))
    }

    fn places(&self) -> &Places {
        self.places.get_or_init(|| {
            let home = self.options.home.as_deref().and_then(real_path);
            let temps = [env::temp_dir(), "/tmp".into(), "/var/tmp".into(), "/dev/shm".into()];
            Places {
                private: self.options.private.iter().filter_map(|it| real_path(it)).collect(),
                credentials: home.as_deref().map(home::credentials).unwrap_or_default(),
                caches: home.as_deref().map(Cache::all).unwrap_or_default(),
                installed: (!self.options.read_anywhere)
                    .then(|| installed::all(home.as_deref(), &self.options.project)),
                temps: temps.iter().filter_map(|it| it.canonicalize().ok()).collect(),
                home,
            }
        })
    }

    fn scratch(&self) -> io::Result<PathBuf> {
        let make = || {
            let parent = self.places().temps.first().ok_or(io::ErrorKind::NotFound)?;
            TempDir::with_prefix_in("mermaid-", parent)
        };
        match self.scratch.get_or_init(make) {
            Ok(scratch) => fs::create_dir_all(scratch).map(|()| scratch.path().into()),
            Err(error) => Err(io::Error::other(format!("there is no temp folder: {error}"))),
        }
    }
}

/// The folder that the project's `.git` is, or points to.
pub(super) fn git_folder(project: &Path) -> Option<PathBuf> {
    let entry = project.join(".git");
    let pointer = small_text(&entry);
    let target = pointer.as_deref().and_then(|it| it.strip_prefix("gitdir: "));
    target.map_or(entry, |it| project.join(it.trim_end())).canonicalize().ok()
}

/// The git data of a linked worktree or a submodule. The model can write the project's `.git`, so
/// the folder that it names counts only if that points back.
pub(super) fn git_data_outside(project: &Path) -> Option<PathBuf> {
    let folder = git_folder(project).filter(|it| !it.starts_with(project))?;
    let leads_to =
        |link: &str, end: &Path| folder.join(link.trim()).canonicalize().is_ok_and(|it| it == end);
    let data = if let Some(link) = small_text(&folder.join("gitdir")) {
        let list = folder.parent().filter(|it| it.ends_with("worktrees"))?;
        list.parent().filter(|_| leads_to(&link, &project.join(".git")))?
    } else {
        let config = small_text(&folder.join("config"))?;
        let mut links = config.lines().filter_map(|line| line.trim().strip_prefix("worktree = "));
        links.any(|link| leads_to(link, project)).then_some(&*folder)?
    };
    (data.join("HEAD").is_file() && data.join("objects").is_dir()).then(|| data.into())
}

/// The text of a regular file of modest size.
pub(super) fn small_text(path: &Path) -> Option<String> {
    path.metadata().ok().filter(|it| it.is_file() && it.len() < 1 << 20)?;
    fs::read_to_string(path).ok()
}
