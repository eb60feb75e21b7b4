//! Where a path that a model wrote really leads, and what it may have meant.

use std::cmp::Reverse;
use std::fmt::{self, Display};
use std::path::{Component, Path, PathBuf};
use std::time::{Duration, Instant};
use std::{env, fs, io};

use mermaid_core::{Access, Intent, ToolContext, ToolError};

use crate::walk::walk;

const MAX_PATH_BYTES: usize = 4096;
const MAX_LINKS: u32 = 40;

/// A file or folder, which need not exist. It displays as the model should write it.
pub(crate) struct Place {
    /// Absolute, with no link or `..` in it.
    pub(crate) real: PathBuf,
    /// The working folder.
    folder: PathBuf,
}

impl Place {
    /// Where `path` leads.
    pub(crate) fn of(path: &str, context: &ToolContext) -> Result<Self, ToolError> {
        Self::resolve(&absolute(path, context)?, context)?.permitted(context)
    }

    /// The same, except that a link at the end of `path` stands for itself.
    pub(crate) fn of_entry(path: &str, context: &ToolContext) -> Result<Self, ToolError> {
        let path = absolute(path, context)?;
        let Some((parent, name)) = path.parent().zip(path.file_name()) else {
            return Self::resolve(&path, context)?.permitted(context);
        };
        let mut place = Self::resolve(parent, context)?;
        place.real.push(name);
        let place =
            if place.real.is_symlink() { place } else { Self::resolve(&place.real, context)? };
        place.permitted(context)
    }

    /// A job or a subagent may have changed a link since the call was judged.
    fn permitted(self, context: &ToolContext) -> Result<Self, ToolError> {
        if context.permitted.is_empty() || context.permitted.contains(&self.real) {
            return Ok(self);
        }
        Err(ToolError::new("Nothing was done: the path now leads somewhere else. Call again."))
    }

    fn resolve(path: &Path, context: &ToolContext) -> Result<Self, ToolError> {
        let real = real_path(path).ok_or_else(|| {
            ToolError::new(format!("{} leads into a loop of links.", path.display()))
        })?;
        Ok(Self { real, folder: context.folder.clone() })
    }

    /// Fails if nothing is there, naming what in `project` was probably meant.
    pub(crate) fn existing(self, project: &Path) -> Result<Self, ToolError> {
        match self.real.symlink_metadata() {
            Ok(_) => Ok(self),
            Err(error) if error.kind() == io::ErrorKind::NotFound => {
                let advice = self.correction(project).unwrap_or_else(|| {
                    let folder = self.folder.display();
                    format!("Paths start from {folder}. Find files with search and a glob.")
                });
                Err(ToolError::new(format!("{self} does not exist. {advice}")))
            }
            Err(error) => Err(self.cannot("reach", error)),
        }
    }

    /// A sentence naming the files of `project` that have this name, likeliest first.
    pub(crate) fn correction(&self, project: &Path) -> Option<String> {
        let namesakes = self.namesakes(project);
        let names: Vec<_> = namesakes.iter().take(3).map(|it| shown(it, &self.folder)).collect();
        (!names.is_empty()).then(|| format!("Use this path instead: {}", names.join(" or ")))
    }

    fn namesakes(&self, project: &Path) -> Vec<PathBuf> {
        let parts: Vec<_> = self.real.iter().collect();
        let endings = (1..parts.len()).map(|start| parts[start..].iter().collect::<PathBuf>());
        let mut guesses = endings.flat_map(|end| [self.folder.join(&end), project.join(&end)]);
        if let Some(found) = guesses.find(|guess| guess.exists()) {
            return vec![found];
        }
        let deadline = Instant::now() + Duration::from_millis(300);
        let name = self.real.file_name().unwrap_or_default();
        let (walk, _) = walk(project);
        let entries = walk.build().flatten().take_while(|_| Instant::now() < deadline);
        let alike = entries.filter(|entry| entry.file_name().eq_ignore_ascii_case(name));
        let mut found: Vec<_> = alike.map(ignore::DirEntry::into_path).collect();
        found.sort_by_cached_key(|path| {
            let shared = path.iter().rev().zip(parts.iter().rev()).take_while(|(a, b)| a == *b);
            (Reverse(shared.count()), path.iter().count(), path.clone())
        });
        found
    }

    /// The intent of a call that needs this kind of `access` here.
    pub(crate) fn intent(&self, access: fn(PathBuf) -> Access) -> Intent {
        Intent::new(self.to_string(), access(self.real.clone()))
    }

    /// The error for failing to `verb` it.
    pub(crate) fn cannot(&self, verb: &str, cause: impl Display) -> ToolError {
        ToolError::new(format!("Cannot {verb} {self}: {cause}."))
    }
}

impl Display for Place {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&shown(&self.real, &self.folder))
    }
}

/// `path` from the working `folder` if it is inside, and otherwise whole.
pub(crate) fn shown(path: &Path, folder: &Path) -> String {
    match path.strip_prefix(folder).unwrap_or(path).to_string_lossy() {
        name if name.is_empty() => ".".into(),
        name => name.into(),
    }
}

fn absolute(path: &str, context: &ToolContext) -> Result<PathBuf, ToolError> {
    if path.is_empty() || path.len() > MAX_PATH_BYTES || path.contains(['\0', '\n']) {
        return Err(ToolError::new("path must be the name of one file or folder, like src/a.py"));
    }
    Ok(match Path::new(path).strip_prefix("~").ok().zip(env::home_dir()) {
        Some((rest, home)) => home.join(rest),
        None => context.folder.join(path),
    })
}

/// Like `canonicalize`, but for paths that do not exist too. Gives nothing for a loop of links.
pub(crate) fn real_path(path: &Path) -> Option<PathBuf> {
    follow(path, &mut { MAX_LINKS })
}

fn follow(path: &Path, links_left: &mut u32) -> Option<PathBuf> {
    if let Ok(real) = dunce::canonicalize(path) {
        return Some(real);
    }
    let mut real = PathBuf::new();
    for component in path.components() {
        if component == Component::ParentDir {
            real.pop();
            continue;
        }
        let next = real.join(component);
        real = match fs::read_link(&next) {
            Ok(target) => {
                *links_left = links_left.checked_sub(1)?;
                follow(&real.join(target), links_left)?
            }
            Err(_) if next.has_root() => dunce::canonicalize(&next).unwrap_or(next),
            Err(_) => next,
        };
    }
    Some(real)
}
