//! Where things are on this machine.

use std::path::{Path, PathBuf};

use directories::BaseDirs;
use mermaid_core::{CREDENTIAL_PLACES, ContentHash};

use crate::Error;

/// The folders that Mermaid works in and keeps things in.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Places {
    /// The real path of the working folder.
    pub folder: PathBuf,
    /// The enclosing git work tree, else the working folder.
    pub project: PathBuf,
    /// The user's home folder.
    pub home: PathBuf,
    /// Settings and keys.
    pub config: PathBuf,
    /// Conversations, checkpoints and installed programs.
    pub data: PathBuf,
    /// What can be fetched again.
    pub cache: PathBuf,
}

impl Places {
    /// The platform's places, for work in `folder`.
    pub fn find(folder: &Path) -> Result<Self, Error> {
        let base = BaseDirs::new().ok_or(Error::NoHome)?;
        let home = dunce::canonicalize(base.home_dir()).unwrap_or_else(|_| base.home_dir().into());
        let unusable = |fault: String| Error::config(folder.display(), fault);
        let folder = dunce::canonicalize(folder)
            .map_err(|it| unusable(format!("cannot work there: {it}")))?;
        if !folder.is_dir() {
            return Err(unusable("cannot work there: it is not a folder".into()));
        }
        if folder.to_str().is_none() {
            return Err(unusable(
                "cannot work there: its name is not UTF-8, so no model could spell it".into(),
            ));
        }
        // A repository of dotfiles does not make the whole home folder one project.
        let mut enclosing = folder.ancestors().take_while(|it| *it != home);
        let project = enclosing.find(|it| it.join(".git").exists()).unwrap_or(&folder).into();
        Ok(Self {
            folder,
            project,
            home,
            config: base.config_dir().join("mermaid"),
            data: base.data_dir().join("mermaid"),
            cache: base.cache_dir().join("mermaid"),
        })
    }

    /// The user's settings.
    pub fn user_config(&self) -> PathBuf {
        self.config.join("config.toml")
    }

    /// The project's settings.
    pub fn project_config(&self) -> PathBuf {
        self.project.join(".mermaid").join("config.toml")
    }

    /// The real paths of the places that hold credentials, Mermaid's own among them.
    pub(crate) fn private(&self) -> Vec<PathBuf> {
        let all = CREDENTIAL_PLACES
            .iter()
            .map(|place| self.home.join(place))
            .chain([self.config.clone(), self.data.clone()]);
        // Most do not exist, which one call finds out.
        all.map(|path| {
            path.exists().then(|| dunce::canonicalize(&path).ok()).flatten().unwrap_or(path)
        })
        .collect()
    }

    /// What Mermaid keeps about this project, outside it.
    pub fn project_data(&self) -> PathBuf {
        let name = self.project.file_name().unwrap_or_default().to_string_lossy();
        let name: String = name.chars().take(40).collect();
        let hash = ContentHash::of(self.project.as_os_str().as_encoded_bytes());
        self.data.join("projects").join(format!("{name}-{}", &hash.as_str()[..16]))
    }
}
