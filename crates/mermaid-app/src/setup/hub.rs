//! Listing and downloading the files of a Hugging Face repository.

use std::path::Path;
use std::str::FromStr;
use std::time::Duration;
use std::{env, fmt};

use mermaid_core::ModelId;
use reqwest::header::RANGE;
use reqwest::{Client, RequestBuilder, Response, StatusCode, Url};
use serde::Deserialize;
use tokio::fs::OpenOptions;
use tokio::io::AsyncWriteExt;
use tokio::time::{sleep, timeout};

use super::SetupError;

/// How long the hub may stay silent. A mirror fetches a whole file before it sends the first byte.
const PATIENCE: Duration = Duration::from_secs(300);
const ATTEMPTS: u32 = 4;

/// A well-formed `OWNER/REPO`.
#[derive(Clone)]
pub(super) struct Repo {
    owner: String,
    pub(super) name: String,
}

impl Repo {
    /// Ollama's own name for the repository, so that if the model is removed, a pull of it goes to
    /// the same owner and not to whoever has that name in Ollama's registry.
    pub(super) fn model(&self) -> ModelId {
        ModelId::new("ollama", format!("hf.co/{self}"))
    }

    /// Where, by custom, the same owner keeps the same model as GGUF.
    pub(super) fn gguf_twin(&self) -> Self {
        Self { owner: self.owner.clone(), name: format!("{}-GGUF", self.name) }
    }
}

impl FromStr for Repo {
    type Err = SetupError;

    /// Takes what both Hugging Face and Ollama allow in a name.
    fn from_str(text: &str) -> Result<Self, SetupError> {
        let is_name = |name: &str, marks: &str| {
            name.len() <= 80
                && name.starts_with(|c: char| c.is_ascii_alphanumeric())
                && name.chars().all(|c| c.is_ascii_alphanumeric() || marks.contains(c))
        };
        match text.split_once('/') {
            Some((owner, name)) if is_name(owner, "-_") && is_name(name, "-_.") => {
                Ok(Self { owner: owner.into(), name: name.into() })
            }
            _ => Err(SetupError::BadRepo(text.into())),
        }
    }
}

impl fmt::Display for Repo {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.owner, self.name)
    }
}

/// A file at the top of a repository.
#[derive(Deserialize)]
pub(super) struct HubFile {
    pub(super) path: String,
    #[serde(default)]
    pub(super) size: u64,
    /// Changes whenever the content does.
    pub(super) oid: String,
    /// Present on large files.
    pub(super) lfs: Option<Lfs>,
}

#[derive(Deserialize)]
pub(super) struct Lfs {
    #[serde(rename = "oid")]
    pub(super) sha256: String,
}

/// huggingface.co, or the mirror that `HF_ENDPOINT` names.
pub(super) struct Hub {
    client: Client,
    base: Url,
    token: Option<String>,
}

impl Hub {
    pub(super) fn from_environment() -> Result<Self, SetupError> {
        let variable = |name| env::var(name).ok().filter(|value| !value.is_empty());
        let address = variable("HF_ENDPOINT").unwrap_or_else(|| "https://huggingface.co".into());
        let base =
            Url::parse(&address).ok().filter(Url::has_host).ok_or(SetupError::BadEndpoint)?;
        let client = mermaid_providers::http_client(&address)?;
        Ok(Self { client, base, token: variable("HF_TOKEN") })
    }

    pub(super) async fn files(&self, repo: &Repo) -> Result<Vec<HubFile>, SetupError> {
        let what = format!("the file list of {repo}");
        let request = self.get(&["api", "models", &repo.owner, &repo.name, "tree", "main"]);
        patiently(&what, send(request, repo, &what).await?.json()).await
    }

    /// Completes the copy of `file` at `path`, telling `on_bytes` how much of it is there.
    pub(super) async fn download(
        &self,
        repo: &Repo,
        file: &HubFile,
        path: &Path,
        on_bytes: &(dyn Fn(u64) + Sync),
    ) -> Result<(), SetupError> {
        for attempt in 1..ATTEMPTS {
            match self.download_rest(repo, file, path, on_bytes).await {
                Err(SetupError::Download { .. }) => {
                    sleep(attempt * Duration::from_millis(250)).await
                }
                outcome => return outcome,
            }
        }
        self.download_rest(repo, file, path, on_bytes).await
    }

    async fn download_rest(
        &self,
        repo: &Repo,
        file: &HubFile,
        path: &Path,
        on_bytes: &(dyn Fn(u64) + Sync),
    ) -> Result<(), SetupError> {
        let at = SetupError::at(path);
        let mut options = OpenOptions::new();
        let mut copy = options.create(true).append(true).open(path).await.map_err(&at)?;
        let mut done = copy.metadata().await.map_err(&at)?.len();
        if done == file.size {
            return Ok(());
        }
        let what = format!("{} of {repo}", file.path);
        let mut request = self.get(&[&repo.owner, &repo.name, "resolve", "main", &file.path]);
        if done > 0 {
            request = request.header(RANGE, format!("bytes={done}-"));
        }
        let mut response = send(request, repo, &what).await?;
        if done > 0 && response.status() != StatusCode::PARTIAL_CONTENT {
            copy = tokio::fs::File::create(path).await.map_err(&at)?;
            done = 0;
        }
        while let Some(chunk) = patiently(&what, response.chunk()).await? {
            done += chunk.len() as u64;
            if done > file.size {
                break;
            }
            copy.write_all(&chunk).await.map_err(&at)?;
            // Or the next attempt could measure the file while this write is still on its way.
            copy.flush().await.map_err(&at)?;
            on_bytes(done);
        }
        if done != file.size {
            let cause = format!("got {done} bytes where {} were listed", file.size);
            return Err(SetupError::Download { what, cause });
        }
        Ok(())
    }

    /// reqwest drops the token when it is redirected to another host, as it is for large files.
    fn get(&self, path: &[&str]) -> RequestBuilder {
        let mut url = self.base.clone();
        if let Ok(mut segments) = url.path_segments_mut() {
            segments.pop_if_empty().extend(path);
        }
        let request = self.client.get(url);
        match &self.token {
            Some(token) => request.bearer_auth(token),
            None => request,
        }
    }
}

async fn send(request: RequestBuilder, repo: &Repo, what: &str) -> Result<Response, SetupError> {
    let response = patiently(what, request.send()).await?;
    match response.status().as_u16() {
        200..300 => Ok(response),
        status @ (401 | 403 | 404) => {
            Err(SetupError::NotOffered { repo: repo.to_string(), status })
        }
        status => Err(SetupError::Download { what: what.into(), cause: format!("HTTP {status}") }),
    }
}

async fn patiently<T>(
    what: &str,
    step: impl Future<Output = reqwest::Result<T>>,
) -> Result<T, SetupError> {
    let cause = match timeout(PATIENCE, step).await {
        Ok(Ok(value)) => return Ok(value),
        Ok(Err(error)) => mermaid_core::text::root_cause(&error),
        Err(_) => format!("nothing came for {} s", PATIENCE.as_secs()),
    };
    Err(SetupError::Download { what: what.into(), cause })
}
