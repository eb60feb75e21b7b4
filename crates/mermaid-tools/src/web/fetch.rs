//! The `web_fetch` tool: which requests it may make.

use mermaid_core::text::one_line;
use mermaid_core::{
    Access, AnyTool, Intent, ModelInfo, Output, Tool, ToolContext, ToolError, ToolSpec, UrlSource,
    async_trait,
};
use reqwest::Response;
use reqwest::header::{ACCEPT, LOCATION};
use serde_json::Value;
use url::Url;

use super::{address, content, http};
use crate::pdf;

const MAX_REDIRECTS: usize = 10;
const PREFERRED_TYPES: &str = "text/markdown, text/html;q=0.9, */*;q=0.8";

/// Downloads a page as Markdown, or a text, PDF or image.
#[derive(Debug, Clone)]
pub(crate) struct WebFetch {
    /// How a PDF is read.
    pub(crate) pdf: pdf::Reader,
}

/// Get a web page as Markdown, or a PDF or image.
#[derive(serde::Deserialize, schemars::JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Args {
    url: String,
}

#[async_trait]
impl Tool for WebFetch {
    const NAME: &str = "web_fetch";
    type Args = Args;

    fn suits(&self, model: &ModelInfo) -> bool {
        !model.has_small_window()
    }

    fn intent(&self, args: &Args, context: &ToolContext) -> Result<Intent, ToolError> {
        let url = args.url()?;
        Ok(Intent::new(url.as_str(), access(&url, source(&url, context).is_some())))
    }

    async fn run(&self, args: Args, context: &ToolContext) -> Result<Output, ToolError> {
        let url = args.url()?;
        let fetch =
            async { content::read(follow(&url, context).await?, &url, &self.pdf, context).await };
        let outcome = context.cancel.run_until_cancelled(fetch).await;
        outcome.unwrap_or_else(|| Err("interrupted".into())).map_err(|cause| {
            ToolError::new(format!("Cannot fetch {}: {cause}.", one_line(url.as_str(), 200)))
        })
    }
}

impl Args {
    fn url(&self) -> Result<Url, ToolError> {
        address::parse(&self.url, None)
            .map_err(|fault| ToolError::new(format!("`{}` {fault}.", one_line(&self.url, 200))))
    }
}

/// The response at the end of the redirects from `first`, whose own access has been granted.
async fn follow(first: &Url, context: &ToolContext) -> Result<Response, String> {
    let source = source(first, context);
    // The hosts that the user has let through by name, wherever they turn out to be.
    let mut approved = Vec::from_iter(source.is_none().then(|| address::host(first).to_owned()));
    let mut url = first.clone();
    for redirects in 0..=MAX_REDIRECTS {
        let (host, mut pinned) = (address::host(&url), None);
        let is_new_host = host != address::host(first);
        // A name can lead somewhere else each time that it is looked up.
        let is_same_server =
            redirects == 0 || url.origin() == first.origin() && address::fixed(&url).is_some();
        let is_users_own = source == Some(UrlSource::User) && is_same_server;
        if !is_users_own && !approved.iter().any(|it| it == host) {
            // A new host is not even looked up before it is approved: its name could carry data out.
            pinned = if is_new_host { None } else { address::public(&url).await };
            if pinned.is_none() {
                if !context.supervisor.permit(access(&url, false)).await {
                    let way = match redirects {
                        0 => "leads to a private address".into(),
                        _ => format!("redirects to {}", one_line(url.as_str(), 500)),
                    };
                    return Err(format!("it {way}, and {host} was not allowed"));
                }
                approved.push(host.into());
            }
        }
        let request = http::client(&url, pinned.as_deref())?.get(url.clone());
        let response = request.header(ACCEPT, PREFERRED_TYPES).send().await.map_err(|error| {
            let was_not_found = pinned.as_ref().is_some_and(Vec::is_empty);
            let cause = http::explain(error);
            if was_not_found { format!("{host} was not found ({cause})") } else { cause }
        })?;
        let location = response.headers().get(LOCATION);
        let Some(location) = location.filter(|_| response.status().is_redirection()) else {
            return Ok(response);
        };
        url = address::parse(&String::from_utf8_lossy(location.as_bytes()), Some(&url))
            .map_err(|fault| format!("the address that it redirects to {fault}"))?;
    }
    Err(format!("it redirects more than {MAX_REDIRECTS} times"))
}

/// Who gave the model this very URL. The user outranks a search.
fn source(url: &Url, context: &ToolContext) -> Option<UrlSource> {
    let is_it = |given| address::parse(given, None).is_ok_and(|given| given == *url);
    context.ledger.urls().filter_map(|(given, source)| is_it(given).then_some(source)).max()
}

fn access(url: &Url, vouched: bool) -> Access {
    Access::Fetch { host: address::host(url).into(), vouched }
}

/// The same tool where there is no `web_search`, so that the model can say how to get that.
pub(super) struct WithoutSearch(pub(super) WebFetch);

#[async_trait]
impl AnyTool for WithoutSearch {
    fn spec(&self) -> ToolSpec {
        let mut spec = self.0.spec();
        spec.description += " For web search, the user must run `mermaid setup search`.";
        spec
    }

    fn suits_model(&self, model: &ModelInfo) -> bool {
        self.0.suits(model)
    }

    fn inspect(&self, args: &Value, context: &ToolContext) -> Result<Intent, ToolError> {
        self.0.inspect(args, context)
    }

    async fn call(&self, args: &Value, context: &ToolContext) -> Result<Output, ToolError> {
        self.0.call(args, context).await
    }
}
