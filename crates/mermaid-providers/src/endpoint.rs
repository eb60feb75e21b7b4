//! Where a provider is, and how to talk to it.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;
use std::{env, fmt};

use mermaid_core::{ErrorKind, ModelId, Provider, ProviderError};
use reqwest::Url;

use crate::api::{Api, within};
use crate::driver::Driver;
use crate::ollama::CLOUD_HOST;
use crate::ollama::ollama_url;
use crate::vendor::Quirks;
use crate::{Compat, FactCache, Vendor, http, is_cloud_model, key, vendors};

const CLOUD_KEY_VAR: &str = "OLLAMA_API_KEY";

/// A server that has models. Its `Debug` form leaves out whatever may be secret.
#[derive(Clone)]
pub struct Endpoint {
    /// What comes before the slash in its models' names.
    pub name: String,
    /// Such as `http://localhost:8000/v1`. A built-in vendor's is changed by [`Self::move_to`].
    pub base_url: String,
    /// The protocol that it speaks.
    pub compat: Compat,
    /// The key, if it needs one.
    pub api_key: Option<String>,
    /// The environment variable that the key comes from, to name in errors.
    pub key_var: Option<String>,
    /// Sent with every request.
    pub headers: Vec<(String, String)>,
    /// The window of its models, in place of what the server says.
    pub context_window: Option<u32>,
    /// Whether its models see images, in place of what the server says.
    pub vision: Option<bool>,
    /// Whether to lead its models through a plain dialogue in place of tool calls. Unset does so
    /// for those that lack tools or are very small.
    pub guided: Option<bool>,
    /// Used only with [`Compat::Ollama`].
    pub ollama: OllamaOptions,
    /// Where to keep what a hosted server says of its models.
    pub facts: Option<Arc<dyn FactCache>>,
    vendor: Option<&'static Vendor>,
    /// It was made by [`Self::cloud`].
    is_cloud: bool,
}

/// How Ollama is started, how it loads a model, and how its cloud is reached.
#[derive(Clone, Default)]
#[non_exhaustive]
pub struct OllamaOptions {
    /// The window. Unset, it is fitted to the model and the machine's memory.
    pub num_ctx: Option<u32>,
    /// How many layers go on the GPU. Unset leaves it to Ollama.
    pub num_gpu: Option<u32>,
    /// The program that starts a stopped server. Unset, it is `ollama` on `PATH`.
    pub program: Option<PathBuf>,
    /// Where a server that is started here writes its log. Unset, the log is discarded.
    pub log_file: Option<PathBuf>,
    /// The key to Ollama's cloud, which is sent nowhere else. With it, cloud models are reached
    /// directly. Without it they go through the server, which must be signed in.
    pub cloud_key: Option<String>,
    /// The address of the cloud. Unset, it is `https://ollama.com`.
    pub cloud_url: Option<String>,
}

/// A model that an [`Endpoint`] offers, with as much as the server tells of it.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct ListedModel {
    /// Its full name.
    pub id: ModelId,
    /// Its window in tokens.
    pub context_window: Option<u32>,
    /// Whether it can call tools.
    pub tools: Option<bool>,
    /// Its size on disk.
    pub bytes: Option<u64>,
    /// Whether prompts may leave the user's own machines: true of Ollama's cloud models, of hosted
    /// vendors, and of custom endpoints that are not on loopback.
    pub hosted: bool,
}

impl ListedModel {
    /// One of which nothing more is known.
    pub fn new(id: ModelId, hosted: bool) -> Self {
        Self { id, context_window: None, tools: None, bytes: None, hosted }
    }
}

impl Endpoint {
    /// The built-in vendor called `name`, with its key and address from the environment.
    pub fn builtin(name: &str) -> Option<Self> {
        vendors().iter().find(|vendor| vendor.name == name).map(Self::of)
    }

    pub(crate) fn of(vendor: &'static Vendor) -> Self {
        let var = |name: &str| env::var(name).ok().filter(|value| !value.trim().is_empty());
        let mut endpoint =
            Self { vendor: Some(vendor), ..Self::new(vendor.name, vendor.base_url, vendor.compat) };
        if let Some(address) = vendor.url_var.and_then(var) {
            endpoint.move_to(&address);
        }
        if vendor.compat == Compat::Ollama {
            endpoint.ollama.cloud_key = var(CLOUD_KEY_VAR);
        } else {
            let names = vendor.key_vars;
            let name = names.iter().find(|name| var(name).is_some()).or(names.first());
            endpoint.api_key = name.and_then(|name| var(name));
            endpoint.key_var = name.map(|&name| name.into());
        }
        endpoint
    }

    /// A custom endpoint with no key.
    pub fn new(name: &str, base_url: &str, compat: Compat) -> Self {
        Self {
            name: name.into(),
            base_url: base_url.into(),
            compat,
            api_key: None,
            key_var: None,
            headers: Vec::new(),
            context_window: None,
            vision: None,
            guided: None,
            ollama: OllamaOptions::default(),
            facts: None,
            vendor: None,
            is_cloud: false,
        }
    }

    /// Gives it another address. Away from OpenAI's own host, `openai` speaks Chat Completions, as
    /// most of its imitators do. To choose the protocol, set [`Self::compat`] afterwards.
    pub fn move_to(&mut self, url: &str) {
        self.base_url =
            if self.compat == Compat::Ollama { ollama_url(url) } else { url.trim().into() };
        if self.vendor.is_some_and(|vendor| vendor.compat == Compat::OpenAiResponses) {
            let is_own = self.is_at_vendor();
            self.compat = if is_own { Compat::OpenAiResponses } else { Compat::OpenAiEffort };
        }
    }

    /// Ollama's cloud, if this is an Ollama server with a [key](OllamaOptions::cloud_key) to it.
    /// [`Self::connect`] goes there by itself, but [`Self::models`] does not.
    pub fn cloud(&self) -> Option<Self> {
        let key = self.ollama.cloud_key.as_ref().filter(|key| !key.trim().is_empty());
        Some(Self {
            api_key: Some(key.filter(|_| self.compat == Compat::Ollama)?.clone()),
            key_var: Some(CLOUD_KEY_VAR.into()),
            facts: self.facts.clone(),
            is_cloud: true,
            ..Self::new(&self.name, &self.cloud_url(), Compat::Ollama)
        })
    }

    /// The model that this endpoint calls `model`. Nothing is contacted until it is used.
    pub fn connect(&self, model: &str) -> Result<Arc<dyn Provider>, ProviderError> {
        let api = self.api(is_cloud_model(model))?;
        http::warm_up(&api.base);
        Ok(Arc::new(Driver::new(api, ModelId::new(&self.name, model))))
    }

    /// The models that can hold a conversation. This starts and fetches nothing, and gives up on a
    /// server that stays silent for a few seconds.
    pub async fn models(&self) -> Result<Vec<ListedModel>, ProviderError> {
        self.api(false)?.models().await
    }

    /// Asks the server whether it accepts the key, at no cost. Ollama's key is the one to its cloud,
    /// if that is set. A server that checks keys only when it answers may let a wrong one pass.
    pub async fn check_key(&self) -> Result<(), ProviderError> {
        let api = self.api(true)?;
        let check = within(Duration::from_secs(15), key::check(&api));
        check.await.map_err(|fault| fault.explain(&api).error)
    }

    /// Whether it needs no key, or has one. Nothing is contacted.
    pub fn is_usable(&self) -> bool {
        let needs_key = match self.vendor {
            Some(_) => self.is_at_vendor(),
            None => self.key_var.is_some() && !self.is_loopback(),
        };
        !needs_key || self.key().is_some()
    }

    /// Whether the server is on this machine.
    pub fn is_loopback(&self) -> bool {
        Url::parse(&self.base_url).is_ok_and(|url| http::is_loopback(&url))
    }

    fn api(&self, prefers_cloud: bool) -> Result<Api, ProviderError> {
        if let Some(cloud) = self.cloud().filter(|_| prefers_cloud || self.is_ollama_cloud()) {
            return Api::new(&cloud);
        }
        if !self.is_usable() {
            let message = format!("{} needs a key: {}", self.name, self.how_to_give_a_key());
            return Err(ProviderError::new(ErrorKind::Auth, message));
        }
        Api::new(self)
    }

    pub(crate) fn how_to_give_a_key(&self) -> String {
        let login = format!("run `mermaid login {}`", self.name);
        match &self.key_var {
            Some(var) => format!("{login}, or set {var} to a valid key"),
            None if self.compat == Compat::Ollama => {
                format!("run `ollama signin`, or {login}, or set {CLOUD_KEY_VAR}")
            }
            None => format!("{login}, or name the key's variable in the provider's api_key_env"),
        }
    }

    fn cloud_url(&self) -> String {
        self.ollama.cloud_url.clone().unwrap_or_else(|| format!("https://{CLOUD_HOST}"))
    }

    pub(crate) fn is_ollama_cloud(&self) -> bool {
        let is_there = || self.base_url.trim_end_matches('/') == self.cloud_url();
        self.is_cloud || (self.compat == Compat::Ollama && is_there())
    }

    pub(crate) fn vendor_name(&self) -> Option<&'static str> {
        self.vendor.map(|vendor| vendor.name)
    }

    pub(crate) fn key(&self) -> Option<&str> {
        self.api_key.as_deref().map(str::trim).filter(|key| !key.is_empty())
    }

    pub(crate) fn quirks(&self) -> &Quirks {
        self.vendor.map_or(&Quirks::NONE, |vendor| &vendor.quirks)
    }

    /// Whether this is a built-in vendor at its own host or a regional one, and not a stand-in.
    pub(crate) fn is_at_vendor(&self) -> bool {
        let host = |url| Some(format!(".{}", Url::parse(url).ok()?.host_str()?));
        let own = self.vendor.filter(|vendor| !vendor.local).and_then(|it| host(it.base_url));
        own.zip(host(&self.base_url)).is_some_and(|(own, host)| host.ends_with(&own))
    }

    /// Whether this is a built-in server that users run themselves.
    pub(crate) fn is_local_vendor(&self) -> bool {
        self.vendor.is_some_and(|vendor| vendor.local)
    }

    pub(crate) fn is_hosted(&self) -> bool {
        self.is_ollama_cloud() || self.vendor.map_or_else(|| !self.is_loopback(), |it| !it.local)
    }
}

impl fmt::Debug for Endpoint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Endpoint")
            .field("name", &self.name)
            .field("base_url", &Url::parse(&self.base_url).ok().as_ref().map(http::shown))
            .field("compat", &self.compat)
            .field("key_var", &self.key_var)
            .finish_non_exhaustive()
    }
}
