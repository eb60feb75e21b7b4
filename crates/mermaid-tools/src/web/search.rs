//! The `web_search` tool.

use mermaid_core::text::one_line;
use mermaid_core::{
    Access, Fact, Intent, ModelInfo, Output, Tool, ToolContext, ToolError, UrlSource, async_trait,
};
use reqwest::{RequestBuilder, StatusCode};
use serde::Deserialize;
use serde_json::{Value, json};
use url::Url;

use super::{address, http};
use crate::SearchService;

const MAX_RESULTS: usize = 8;
/// Ollama sends the whole text of each page.
const MAX_REPLY_BYTES: usize = 20_000_000;

/// Finds pages on the web.
#[derive(Debug, Clone)]
pub(crate) struct WebSearch {
    /// What is asked.
    pub(crate) service: SearchService,
}

/// Search the web.
#[derive(Deserialize, schemars::JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Args {
    query: String,
}

#[async_trait]
impl Tool for WebSearch {
    const NAME: &str = "web_search";
    type Args = Args;

    fn suits(&self, model: &ModelInfo) -> bool {
        !model.has_small_window()
    }

    fn intent(&self, args: &Args, _: &ToolContext) -> Result<Intent, ToolError> {
        Ok(Intent::new(args.query()?, Access::Query))
    }

    async fn run(&self, args: Args, context: &ToolContext) -> Result<Output, ToolError> {
        let reply = context.cancel.run_until_cancelled(self.service.ask(args.query()?)).await;
        let output = reply.unwrap_or_else(|| Err("interrupted".into())).and_then(Reply::output);
        output.map_err(|cause| {
            ToolError::new(format!("Cannot search with {:?}: {cause}.", self.service))
        })
    }
}

impl Args {
    fn query(&self) -> Result<&str, ToolError> {
        let query = Some(self.query.trim()).filter(|it| (1..=1000).contains(&it.chars().count()));
        query.ok_or_else(|| ToolError::new("Give a query of 1 to 1000 characters."))
    }
}

impl SearchService {
    async fn ask(&self, query: &str) -> Result<Reply, String> {
        let mut response = self.request(query)?.send().await.map_err(|error| {
            let is_down = error.is_connect() && error.url().is_some_and(address::is_loopback);
            let cause = http::explain(error);
            match self {
                Self::Searxng { .. } if is_down => {
                    format!("{cause}. The user can start it with `mermaid setup search`")
                }
                _ => cause,
            }
        })?;
        if !response.status().is_success() {
            let status = response.status();
            return Err(format!("it answered {status}. {}", self.advice(status)));
        }
        let mut bytes = Vec::new();
        while bytes.len() <= MAX_REPLY_BYTES && http::read_more(&mut response, &mut bytes).await? {}
        serde_json::from_slice(&bytes)
            .map_err(|_| format!("its answer is not a list of results. {CHECK_THE_URL}"))
    }

    fn request(&self, query: &str) -> Result<RequestBuilder, String> {
        match self {
            Self::Searxng { url } => {
                let mut url = below(url, &["search"])?;
                url.query_pairs_mut().extend_pairs([("q", query), ("format", "json")]);
                Ok(http::client(&url, None)?.get(url))
            }
            Self::OllamaCloud { key, url } => {
                let url = below(url, &["api", "web_search"])?;
                let body = json!({"query": query, "max_results": MAX_RESULTS});
                Ok(http::client(&url, None)?.post(url).bearer_auth(key).json(&body))
            }
        }
    }

    fn advice(&self, status: StatusCode) -> &'static str {
        match (self, status.as_u16()) {
            (Self::Searxng { .. }, 403) => {
                "Its JSON format is off: the user must add `json` to `search.formats` in its \
                 settings.yml"
            }
            (Self::OllamaCloud { .. }, 401 | 403) => {
                "The key was refused: the user must set OLLAMA_API_KEY to a valid one"
            }
            (_, 429 | 500..) => "Try again later",
            _ => CHECK_THE_URL,
        }
    }
}

const CHECK_THE_URL: &str = "The user should check its URL in the settings";

/// The `path` under `base`. The error leaves `base` out, since it may hold a password.
fn below(base: &str, path: &[&str]) -> Result<Url, &'static str> {
    const FAULT: &str = "its URL in the settings must be like http://localhost:8888";
    let mut url = Url::parse(base).map_err(|_| FAULT)?;
    url.path_segments_mut().map_err(|()| FAULT)?.pop_if_empty().extend(path);
    Ok(url)
}

/// What both services answer.
#[derive(Deserialize)]
struct Reply {
    /// Null from Ollama when there are none.
    #[serde(deserialize_with = "Option::deserialize")]
    results: Option<Vec<Hit>>,
    /// From SearXNG: pairs of a name and a reason.
    #[serde(default)]
    unresponsive_engines: Vec<Value>,
}

#[derive(Deserialize)]
struct Hit {
    url: Option<String>,
    title: Option<String>,
    content: Option<String>,
}

impl Reply {
    fn output(self) -> Result<Output, String> {
        let hits = self.results.iter().flatten().filter_map(Hit::shown).take(MAX_RESULTS);
        let (texts, facts): (Vec<_>, Vec<_>) = hits.unzip();
        if !texts.is_empty() {
            return Ok(Output { facts, ..Output::text(texts.join("\n\n")) });
        }
        if self.unresponsive_engines.is_empty() {
            return Ok(Output::text("[No results. Try other words.]"));
        }
        let failed = self.unresponsive_engines.iter().map(|it| {
            let [name, reason] = [0, 1].map(|at| it[at].as_str().unwrap_or("unknown"));
            format!("{name}: {reason}")
        });
        let failed = one_line(&failed.collect::<Vec<_>>().join("; "), 300);
        Err(format!("nothing was found, and engines failed ({failed}). Try again later"))
    }
}

impl Hit {
    /// Unset if its URL could not be fetched.
    fn shown(&self) -> Option<(String, Fact)> {
        let url = String::from(address::parse(self.url.as_ref()?, None).ok()?);
        let line = |text: &Option<String>, max| one_line(text.as_deref().unwrap_or_default(), max);
        let text = format!("{}\n{url}\n{}", line(&self.title, 120), line(&self.content, 300));
        Some((text.trim().into(), Fact::Url(url, UrlSource::Search)))
    }
}
