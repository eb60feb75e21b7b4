//! What people write down for the model: instructions, skills, commands and agents. A project's
//! files may come from a stranger, so every one of them is read through [`Knowledge::read`].

mod agents;
mod commands;
mod front_matter;
mod instructions;
mod skills;

use std::collections::HashMap;
use std::fs::{self, File, Metadata};
use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::SystemTime;

use globset::GlobBuilder;
use mermaid_agent::{Briefing, Occasion};
use mermaid_core::{Note, is_secret_file, text};

pub use self::commands::CustomCommand;
use self::front_matter::Page;
pub(crate) use self::instructions::INSTRUCTIONS;
use crate::{App, Error};

/// No more of a file is read. It holds the longest instructions, in UTF-16 too.
const MAX_BYTES: u64 = 100_000;
/// How many agents, commands or skills one folder may define.
const MAX_ENTRIES: usize = 500;
const BYTES_PER_TOKEN: usize = 4;

/// Reads those files, each of them again only when it has changed.
pub(crate) struct Knowledge {
    app: App,
    seen: HashMap<PathBuf, (Stamp, Arc<Document>)>,
    /// See [`Occasion::unreadable`].
    unreadable: Vec<String>,
    /// What the user should know about the files read so far.
    pub(crate) notices: Vec<String>,
}

/// The start of a text file, with `\n` for line ends.
struct Document {
    real: PathBuf,
    text: String,
    is_whole: bool,
}

/// A file that may exist.
struct Source {
    path: PathBuf,
    /// The folder that a link must not lead out of. The user's own files have none.
    within: Option<PathBuf>,
}

impl Knowledge {
    pub(crate) fn new(app: &App) -> Self {
        let (seen, unreadable, notices) = Default::default();
        Self { app: app.clone(), seen, unreadable, notices }
    }

    /// The standing notes for a turn, and what is wrong with any file.
    pub(crate) fn briefing(&mut self, occasion: Occasion<'_>) -> Briefing {
        let window = occasion.model.context_window as usize * BYTES_PER_TOKEN;
        self.unreadable = occasion.unreadable.into();
        self.notices.clear();
        let notes = [
            self.instructions_note(window).map(|text| Note::new("instructions", text)),
            self.skills_note(window).map(|text| Note::new("skills", text)),
        ];
        self.agents();
        self.commands();
        let (standing, notices) =
            (notes.into_iter().flatten().collect(), self.notices.split_off(0));
        Briefing { standing, notices, ..Briefing::default() }
    }

    /// Unset if there is no such file. One that has not changed costs one `stat`.
    fn read(&mut self, Source { path, within }: &Source) -> Option<Result<Arc<Document>, Error>> {
        let metadata = fs::metadata(path).ok()?;
        let stamp = Stamp::of(&metadata);
        let document = match self.seen.get(path) {
            Some((seen, document)) if *seen == stamp => Ok(document.clone()),
            _ if !metadata.is_file() => Err("it is not an ordinary file".into()),
            _ => self.load(path, within.as_deref(), metadata.len()).map(Arc::new),
        };
        let document = document.and_then(|document| {
            self.seen.insert(path.clone(), (stamp, document.clone()));
            // An agent's file sets its limits, which must hold whatever it may read.
            let is_agent = path.parent().is_some_and(|folder| folder.ends_with("agents"));
            if !is_agent && self.is_denied(&document.real) {
                return Err("a `deny` rule forbids reading it".into());
            }
            // The last character may only have been cut in two.
            if document.text.trim_end_matches('\u{fffd}').contains('\u{fffd}') {
                let file = self.shown(path);
                self.notices.push(format!("some characters of {file} are lost: save it as UTF-8"));
            }
            Ok(document)
        });
        Some(document.map_err(|fault| self.fault(path, fault)))
    }

    /// Reads a file that its folder lists, so one that is missing is a broken link.
    fn read_listed(&mut self, source: &Source) -> Result<Arc<Document>, Error> {
        self.read(source).unwrap_or_else(|| Err(self.fault(&source.path, "a link leads nowhere")))
    }

    fn load(&self, path: &Path, within: Option<&Path>, size: u64) -> Result<Document, String> {
        let real = dunce::canonicalize(path).map_err(|it| it.to_string())?;
        if let Some(folder) = within.filter(|_| real != path) {
            let is_private = self.app.places.private().iter().any(|it| real.starts_with(it));
            if !real.starts_with(folder) {
                return Err("a link leads out of the project: copy the file instead".into());
            } else if is_private || is_secret_file(&real) || real.iter().any(|it| it == ".git") {
                return Err("a link leads to a file that may hold secrets".into());
            }
        }
        let mut bytes = Vec::new();
        let read = File::open(&real).and_then(|it| it.take(MAX_BYTES).read_to_end(&mut bytes));
        read.map_err(|it| it.to_string())?;
        let text = crate::files::decode_loosely(&bytes);
        if text.contains('\0') {
            return Err("it is not text: save it as UTF-8".into());
        }
        Ok(Document { real, text, is_whole: size <= MAX_BYTES })
    }

    fn is_denied(&self, real: &Path) -> bool {
        let glob = |it| GlobBuilder::new(it).literal_separator(true).case_insensitive(true).build();
        let mut globs =
            self.unreadable.iter().flat_map(|it| glob(it)).map(|it| it.compile_matcher());
        globs.any(|glob| real.ancestors().any(|it| glob.is_match(it)))
    }

    /// The files `KIND/NAME.md` by their names in lower case: the user's, then the project's.
    fn named(&mut self, kind: &str) -> Vec<(String, Source)> {
        let places = &self.app.places;
        let folders = [
            Source { path: places.config.join(kind), within: None },
            self.in_project(Path::new(".mermaid").join(kind)),
        ];
        let (sources, mut named): (Vec<_>, _) =
            (folders.iter().flat_map(|it| self.entries(it)).collect(), Vec::new());
        for source in sources {
            let file = source.path.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
            let fault = match file.rsplit_once('.').unwrap_or((&file, "")) {
                (name, "md") if is_name(name) => {
                    named.push((name.into(), source));
                    continue;
                }
                (_, "md") => NAMING.into(),
                (_, "" | "txt" | "markdown" | "toml" | "json" | "yaml" | "yml") => {
                    format!("only files such as {kind}/NAME.md are read")
                }
                _ => continue,
            };
            self.skip(&self.fault(&source.path, fault));
        }
        named
    }

    /// What is in `folder` and is neither hidden nor a README, in order.
    fn entries(&mut self, folder: &Source) -> Vec<Source> {
        let all = fs::read_dir(&folder.path).into_iter().flatten().flatten();
        let shown = all.filter(|it| {
            let name = it.file_name().to_string_lossy().to_lowercase();
            !matches!(name.split('.').next(), Some("" | "readme"))
        });
        let mut paths: Vec<_> = shown.map(|it| it.path()).collect();
        paths.sort();
        if paths.len() > MAX_ENTRIES {
            let folder = self.shown(&folder.path);
            self.notices.push(format!("only the first {MAX_ENTRIES} entries of {folder} are read"));
            paths.truncate(MAX_ENTRIES);
        }
        paths.into_iter().map(|path| Source { path, within: folder.within.clone() }).collect()
    }

    fn in_project(&self, path: impl AsRef<Path>) -> Source {
        let project = &self.app.places.project;
        Source { path: project.join(path), within: Some(project.clone()) }
    }

    /// `path` as the tools take it: from the working folder, if it is in there.
    fn shown(&self, path: &Path) -> String {
        let path = path.strip_prefix(&self.app.places.folder).unwrap_or(path);
        path.display().to_string().replace(char::is_control, "?")
    }

    fn fault(&self, path: &Path, fault: impl AsRef<str>) -> Error {
        Error::config(self.shown(path), text::one_line(fault.as_ref(), 300))
    }

    fn skip(&mut self, error: &Error) {
        self.notices.push(format!("skipped {error}"));
    }
}

impl Document {
    fn page(&self) -> Result<Page<'_>, String> {
        if !self.is_whole {
            return Err(format!("it is over {}: shorten it", text::size(MAX_BYTES)));
        } else if self.text.trim().is_empty() {
            return Err("it is empty".into());
        }
        Page::parse(&self.text)
    }
}

const NAMING: &str = "a name is one word of at most 64 letters, digits, `-`, `_` and `.`";

fn is_name(name: &str) -> bool {
    name.starts_with(char::is_alphanumeric)
        && name.chars().count() <= 64
        && name.chars().all(|it| it.is_alphanumeric() || "-_.".contains(it))
}

/// What changes when a file does, or when a link comes to lead elsewhere.
#[derive(PartialEq)]
struct Stamp {
    size: u64,
    modified: Option<SystemTime>,
    #[cfg(unix)]
    inode: (u64, i64, i64),
}

impl Stamp {
    fn of(metadata: &Metadata) -> Self {
        #[cfg(unix)]
        use std::os::unix::fs::MetadataExt;
        Self {
            size: metadata.len(),
            modified: metadata.modified().ok(),
            #[cfg(unix)]
            inode: (metadata.ino(), metadata.ctime(), metadata.ctime_nsec()),
        }
    }
}
