//! Why the app could not do what was asked.

use std::io;
use std::path::{Path, PathBuf};

use mermaid_core::{ModelId, ProviderError};

use crate::setup::SetupError;

/// Each message is one line with the cause and the fix.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A file or folder could not be read or written.
    #[error("cannot use {}: {cause}", path.display())]
    Io {
        /// Which one.
        path: PathBuf,
        /// What the system said.
        cause: io::Error,
    },
    /// A setting is wrong.
    #[error("{place}: {fault}")]
    Config {
        /// The file and line, or the variable.
        place: String,
        /// What is wrong there.
        fault: String,
    },
    /// The system names no home folder.
    #[error("cannot find your home folder: set HOME")]
    NoHome,
    /// No model was chosen, and no local server has one.
    #[error(
        "no model is chosen and no local one was found: run `mermaid setup`, or add `--model PROVIDER/NAME`"
    )]
    NoModel,
    /// The model names a provider that is neither built in nor configured.
    #[error(
        "unknown provider `{name}`: use one of {known}, or add [providers.{name}] to the config; an Ollama model with a slash in its name is written ollama/{name}/…"
    )]
    UnknownProvider {
        /// What was named.
        name: String,
        /// The providers that exist.
        known: String,
    },
    /// No agent has this name.
    #[error("there is no agent `{name}`: use one of {known}, or write .mermaid/agents/NAME.md")]
    UnknownAgent {
        /// What was named.
        name: String,
        /// The agents that exist.
        known: String,
    },
    /// A model from huggingface.co was named before it was imported.
    #[error("hf:{0} has not been imported: run `mermaid setup --model hf:{0}`")]
    NotImported(String),
    /// A cost limit was set for a model whose price is not known.
    #[error("the price of {0} is not known, so --max-cost cannot be kept: use --max-steps instead")]
    UnknownPrice(ModelId),
    /// There is no conversation to go on with.
    #[error("this project has no saved conversation to continue: leave out --continue")]
    NothingToContinue,
    /// What was asked for needs this Cargo feature.
    #[error("this build of Mermaid leaves out `{0}`: install it again with `--features {0}`")]
    LeftOut(&'static str),
    /// The provider cannot be used.
    #[error(transparent)]
    Provider(#[from] ProviderError),
    /// A conversation or checkpoint cannot be used.
    #[error(transparent)]
    Session(#[from] mermaid_session::Error),
    /// The tools cannot work here.
    #[error(transparent)]
    Tools(#[from] mermaid_tools::Error),
    /// An MCP server cannot be added or used.
    #[cfg(feature = "mcp")]
    #[error(transparent)]
    Mcp(#[from] mermaid_mcp::Error),
    /// Getting a local model failed.
    #[error(transparent)]
    Setup(#[from] SetupError),
}

impl Error {
    /// Whether the fix is to change the command line or a setting.
    pub fn is_usage(&self) -> bool {
        use mermaid_core::ErrorKind::{Auth, Config};
        match self {
            Self::Setup(error) => matches!(error, SetupError::Declined),
            Self::Provider(error) => matches!(error.kind, Auth | Config),
            Self::Session(error) => !matches!(error, mermaid_session::Error::Io { .. }),
            #[cfg(feature = "mcp")]
            Self::Mcp(error) => {
                matches!(error, mermaid_mcp::Error::Unknown(_) | mermaid_mcp::Error::Usage(_))
            }
            Self::Io { .. } => false,
            _ => true,
        }
    }

    /// For where only a provider's error fits: any other is a fault in its settings.
    pub(crate) fn of_provider(self) -> ProviderError {
        match self {
            Self::Provider(error) => error,
            other => ProviderError::new(mermaid_core::ErrorKind::Config, other.to_string()),
        }
    }

    pub(crate) fn config(place: impl ToString, fault: impl ToString) -> Self {
        Self::Config { place: place.to_string(), fault: fault.to_string() }
    }

    pub(crate) fn io(path: &Path) -> impl Fn(io::Error) -> Self {
        move |cause| Self::Io { path: path.into(), cause }
    }
}
