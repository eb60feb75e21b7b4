//! Why set-up stopped.

use std::io;
use std::path::{Path, PathBuf};

use mermaid_core::ProviderError;
use mermaid_core::text::size;

use super::search::CONTAINER;

/// Why set-up is not done: one line with the cause, then the fix.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[expect(missing_docs, reason = "the messages say it")]
pub enum SetupError {
    #[error("set-up was not confirmed: run `mermaid setup --yes`, or choose a model with --model")]
    Declined,
    #[error("another `mermaid setup` is running: wait for it to end")]
    Busy,
    #[error(
        "`{0}` is not a Hugging Face repository: write hf:OWNER/REPO, such as \
         hf:HuggingFaceTB/SmolLM2-1.7B-Instruct"
    )]
    BadRepo(String),
    #[error("HF_ENDPOINT is not a URL: write it like https://huggingface.co")]
    BadEndpoint,
    #[error(
        "found no package manager, nor curl, to install Ollama with: get it from \
         https://ollama.com/download"
    )]
    NoInstaller,
    #[error(
        "could not install Ollama ({cause}): read {}, or get it from https://ollama.com/download",
        log.display()
    )]
    Install { cause: String, log: PathBuf },
    #[error(
        "Hugging Face does not offer {repo} (HTTP {status}): check the name, and set HF_TOKEN if \
         it is private or gated"
    )]
    NotOffered { repo: String, status: u16 },
    #[error("{0} holds no model that Ollama can import: choose one with a whole GGUF file")]
    NoWeights(String),
    #[error(
        "could not download {what} ({cause}): check the network or HF_ENDPOINT and run this \
         again; what has arrived is kept"
    )]
    Download { what: String, cause: String },
    #[error(
        "the import needs {} on the disk of {} and {} is free: make room, or choose a smaller model",
        size(*needed), folder.display(), size(*free)
    )]
    NoRoom { folder: PathBuf, needed: u64, free: u64 },
    #[error("Ollama refused {file} ({cause}): run this again to download it afresh")]
    Damaged { file: String, cause: ProviderError },
    #[error("Ollama could not import {repo} ({cause}): update Ollama, or choose a GGUF repository")]
    Import { repo: String, cause: ProviderError },
    #[error("could not use {} ({cause}): check its permissions and the free space", path.display())]
    File { path: PathBuf, cause: io::Error },
    #[error(
        "Podman is not installed: get it from https://podman.io, or set web.searxng_url to a \
         SearXNG that you run"
    )]
    NoPodman,
    #[error("Podman would run SearXNG as root: run this as an ordinary user")]
    RootPodman,
    #[error("`podman {command}` failed ({cause}): mend that and run this again")]
    Podman { command: String, cause: String },
    #[error(
        "SearXNG does not answer searches in JSON ({cause}): read `podman logs {CONTAINER}`, or \
         start afresh with `podman rm --force {CONTAINER}`"
    )]
    NoSearch { cause: String },
    /// Ollama works, but its registry did not deliver.
    #[error(transparent)]
    Pull(ProviderError),
    #[error(transparent)]
    Provider(#[from] ProviderError),
}

impl SetupError {
    /// For `map_err` on work with the file or folder at `path`.
    pub(super) fn at(path: &Path) -> impl Fn(io::Error) -> Self {
        move |cause| Self::File { path: path.into(), cause }
    }
}
