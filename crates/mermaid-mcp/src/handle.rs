//! The handle on all of a user's servers.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use futures_util::future::join_all;
use mermaid_core::{AnyTool, ModelInfo, Part};
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::finder::{CallTool, FindTools};
use crate::known::Known;
use crate::listing::{Listing, Offer};
use crate::oauth::InMemory;
use crate::slot::Slot;
use crate::tool::RemoteTool;
use crate::{
    Credentials, Error, Options, Prompt, Server, SignIn, Status, content, lock, names, remote,
};

const BYTES_PER_TOKEN: usize = 4;

/// A set of servers. Dropping it kills those that are running, with what they started, and its
/// tools fail from then on; [`close`](Self::close) first lets them tidy up.
///
/// Servers run on the Tokio runtime that first uses them. Dropping any future here cancels its request.
pub struct Mcp {
    servers: Arc<Servers>,
    settings: Arc<Settings>,
}

pub(crate) struct Settings {
    pub options: Options,
    pub credentials: Arc<dyn Credentials>,
}

/// Something that a server has for the user to attach.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Resource {
    /// What [`Mcp::read_resource`] takes.
    pub uri: String,
    /// What to call it.
    #[serde(default)]
    pub name: String,
    /// What it holds. May be empty.
    #[serde(default)]
    pub description: String,
}

impl Mcp {
    /// How long [`tools`](Self::tools) waits for a server that has never listed its own.
    pub const DISCOVERY_WAIT: Duration = Duration::from_secs(2);

    /// Opens, starts and reads nothing.
    pub fn new(mut options: Options) -> Self {
        let servers = std::mem::take(&mut options.servers);
        let credentials =
            options.credentials.take().unwrap_or_else(|| Arc::new(InMemory::default()));
        let mcp =
            Self { servers: Arc::default(), settings: Arc::new(Settings { options, credentials }) };
        servers.into_iter().for_each(|(name, server)| mcp.add(name, server));
        mcp
    }

    /// The tools for `model`, by server and then by name, from the cache. If they would fill over a
    /// tenth of its window, `find_tools` and `call_tool` stand in for them.
    ///
    /// A server that has never listed its tools is started. The call that starts it waits two
    /// seconds at most; its tools are in the answer to any call made once it is ready.
    pub async fn tools(&self, model: &ModelInfo) -> Vec<Arc<dyn AnyTool>> {
        self.discover(Self::DISCOVERY_WAIT).await;
        let bytes: usize = self.servers.listings().map(|(_, it)| it.summary.tool_bytes).sum();
        let servers = || self.servers.clone();
        if bytes > model.context_window as usize * BYTES_PER_TOKEN / 10 {
            return vec![Arc::new(FindTools(servers())), Arc::new(CallTool(servers()))];
        }
        self.all_tools()
    }

    /// Every tool that is known, however many there are. Nothing is started.
    pub fn all_tools(&self) -> Vec<Arc<dyn AnyTool>> {
        let tool = |(_, offer)| RemoteTool { servers: self.servers.clone(), offer };
        self.servers.offers().map(|it| Arc::new(tool(it)) as _).collect()
    }

    /// Starts each server that has neither listed its tools nor been tried, and waits for those.
    pub async fn discover(&self, patience: Duration) {
        let starting: Vec<_> = self.servers.all().iter().filter_map(|it| it.discover()).collect();
        if !starting.is_empty() {
            let all = join_all(starting.iter().map(|it| it.ready()));
            tokio::time::timeout(patience, all).await.ok();
        }
    }

    /// A line for each server that is late or down, and the warnings of those that are running.
    pub fn notices(&self) -> Vec<String> {
        self.servers.all().iter().flat_map(|it| it.notices()).collect()
    }

    /// Whether there is a server of this name.
    pub fn has(&self, name: &str) -> bool {
        lock(&self.servers.0).contains_key(name)
    }

    /// How one server is doing. The error suggests names.
    pub fn status_of(&self, name: &str) -> Result<Status, Error> {
        Ok(self.servers.named(name)?.status())
    }

    /// How each server is doing, by name. Nothing is started.
    pub fn status(&self) -> Vec<Status> {
        self.servers.all().iter().map(|it| it.status()).collect()
    }

    /// Adds a server without starting it. One of the same name is killed and replaced.
    pub fn add(&self, name: impl Into<String>, server: Server) {
        let name = name.into();
        let slot = Slot::new(Known::new(name.clone(), server, self.settings.clone()));
        let replaced = lock(&self.servers.0).insert(name, Arc::new(slot));
        replaced.and_then(|it| it.end());
    }

    /// Makes these the only servers. One that is unchanged keeps running, and the rest are killed.
    pub fn set_servers(&self, mut servers: BTreeMap<String, Server>) {
        lock(&self.servers.0).retain(|name, slot| {
            let stays = servers.get(name) == Some(&slot.known.server);
            if stays {
                servers.remove(name);
            } else {
                slot.end();
            }
            stays
        });
        servers.into_iter().for_each(|(name, server)| self.add(name, server));
    }

    /// Stops a server and takes it away. Its sign-in is kept unless [`sign_out`](Self::sign_out) came first.
    pub async fn remove(&self, name: &str) -> Result<(), Error> {
        let slot = self.servers.named(name)?;
        lock(&self.servers.0).remove(name);
        slot.stop().await;
        Ok(())
    }

    /// Starts a server unless it is running, waits until it is ready, and says what it offers.
    pub async fn start(&self, name: &str) -> Result<Status, Error> {
        let slot = self.servers.named(name)?;
        slot.link().await?;
        Ok(slot.status())
    }

    /// The same, but it stops the server first, and always allows time for a download.
    pub async fn restart(&self, name: &str) -> Result<Status, Error> {
        let slot = self.servers.named(name)?;
        slot.stop().await;
        slot.link_within(self.settings.options.timeouts.first_start).await?;
        Ok(slot.status())
    }

    /// Begins an OAuth sign-in. Show or open [`SignIn::url`], then await [`SignIn::finish`].
    pub async fn sign_in(&self, name: &str) -> Result<SignIn, Error> {
        SignIn::begin(self.servers.named(name)?).await
    }

    /// Forgets a server's sign-in, if it has one.
    pub fn sign_out(&self, name: &str) -> Result<(), Error> {
        let slot = self.servers.named(name)?;
        let Server::Url { url, .. } = &slot.known.server else { return Ok(()) };
        let Ok(url) = remote::parse(url) else { return Ok(()) };
        let credentials = &self.settings.credentials;
        let forgotten =
            credentials.load(url.as_str()).map_or(Ok(()), |_| credentials.save(url.as_str(), None));
        forgotten.map_err(|it| Error::Failed {
            server: name.into(),
            reason: format!("is still signed in to: {it}"),
        })
    }

    /// Every server's prompts, from the cache. Nothing is started.
    pub fn prompts(&self) -> Vec<Prompt> {
        self.servers.listings().flat_map(|(_, it)| it.summary.prompts.clone()).collect()
    }

    /// The text and images of `prompt`, filled in from the `line` that the user typed after its name.
    ///
    /// Words go to its arguments in order, and the last argument takes the rest of the line.
    /// Quotes hold words together, and `name=value` gives an argument out of turn.
    pub async fn get_prompt(&self, prompt: &Prompt, line: &str) -> Result<Vec<Part>, Error> {
        let params = json!({"name": prompt.name, "arguments": prompt.read(line)?});
        let link = self.servers.named(&prompt.server)?.link().await?;
        Ok(content::convert(
            link.request("prompts/get", params, &|_| {}).await?,
            content::of_prompt,
        )
        .await)
    }

    /// The resources of one server, which is started if need be.
    pub async fn resources(&self, server: &str) -> Result<Vec<Resource>, Error> {
        let slot = self.servers.named(server)?;
        let link = slot.link().await?;
        if !slot.known.listing().is_some_and(|it| it.summary.has_resources) {
            return Ok(Vec::new());
        }
        Ok(link
            .list("resources")
            .await?
            .into_iter()
            .filter_map(|it| serde_json::from_value(it).ok())
            .collect())
    }

    /// The text and images of a resource, which need not be a listed one.
    pub async fn read_resource(&self, server: &str, uri: &str) -> Result<Vec<Part>, Error> {
        let link = self.servers.named(server)?.link().await?;
        let result = link.request("resources/read", json!({"uri": uri}), &|_| {}).await?;
        Ok(content::convert(result, content::of_resource).await)
    }

    /// Stops every server: its input is closed, then it is asked to end, and after a second it is
    /// killed. Most take a few milliseconds. A later use starts it again.
    pub async fn close(&self) {
        join_all(self.servers.all().iter().map(|it| it.stop())).await;
    }
}

impl Drop for Mcp {
    fn drop(&mut self) {
        for slot in std::mem::take(&mut *lock(&self.servers.0)).into_values() {
            slot.end();
        }
    }
}

/// Tools find their server here at each call, so they outlast its being replaced.
#[derive(Default)]
pub(crate) struct Servers(Mutex<BTreeMap<String, Arc<Slot>>>);

impl Servers {
    fn all(&self) -> Vec<Arc<Slot>> {
        lock(&self.0).values().cloned().collect()
    }

    fn named(&self, name: &str) -> Result<Arc<Slot>, Error> {
        let slots = lock(&self.0);
        slots.get(name).cloned().ok_or_else(|| {
            let known: Vec<_> = slots.keys().map(String::as_str).collect();
            Error::Unknown(names::unknown("MCP server", name, &known))
        })
    }

    pub(crate) fn listings(&self) -> impl Iterator<Item = (Arc<Slot>, Arc<Listing>)> {
        self.all().into_iter().filter_map(|slot| slot.known.listing().map(|it| (slot, it)))
    }

    pub(crate) fn offers(&self) -> impl Iterator<Item = (Arc<Slot>, Arc<Offer>)> {
        self.listings().flat_map(|(slot, listing)| {
            (0..listing.tools().len())
                .map(move |index| (slot.clone(), listing.tools()[index].clone()))
        })
    }

    /// The tool with this full name, as it is now.
    pub(crate) fn offer(&self, name: &str) -> Result<(Arc<Slot>, Arc<Offer>), Error> {
        self.offers().find(|(_, offer)| offer.spec.name == name).ok_or_else(|| {
            let offers: Vec<_> = self.offers().collect();
            let known: Vec<_> = offers.iter().map(|(_, it)| it.spec.name.as_str()).collect();
            Error::Unknown(names::unknown("MCP tool", name, &known))
        })
    }
}
