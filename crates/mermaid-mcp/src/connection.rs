//! Requests to a server that is up.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use mermaid_core::text::one_line;
use rmcp::model::{
    CancelledNotificationParam, ClientCapabilities, ClientConfig, ClientRequest, CustomRequest,
    Implementation, ProgressNotificationParam, ProtocolVersion, RequestId,
};
use rmcp::service::{NotificationContext, PeerRequestOptions};
use rmcp::{ClientHandler, Peer, RoleClient};
use serde_json::{Value, json};
use tokio::sync::{Notify, broadcast};
use tokio::time::{sleep, timeout};

use crate::error::Fault;
use crate::known::Known;

const MOST_PAGES: usize = 100;
const MOST_LISTED: usize = 10_000;
const MOST_ROUNDS: usize = 10;

/// Takes a line of progress.
pub(crate) type Show<'a> = &'a (dyn Fn(&str) + Sync);

pub(crate) struct Connection {
    pub peer: Peer<RoleClient>,
    pub news: News,
    known: Arc<Known>,
    /// Whether a request was given up, so that the server may be stuck.
    is_suspect: AtomicBool,
}

impl Connection {
    pub(crate) fn new(peer: Peer<RoleClient>, news: News, known: Arc<Known>) -> Self {
        Self { peer, news, known, is_suspect: AtomicBool::new(false) }
    }

    /// The result of one request, with secrets masked. Dropping the future cancels the request.
    pub(crate) async fn request(
        &self,
        method: &str,
        mut params: Value,
        show: Show<'_>,
    ) -> Result<Value, Fault> {
        for _ in 0..MOST_ROUNDS {
            let mut result = self.exchange(method, params.clone(), show).await?;
            if result["resultType"] != "input_required" {
                self.known.secrets.mask_all(&mut result);
                return Ok(result);
            }
            if result["inputRequests"].as_object().is_some_and(|it| !it.is_empty()) {
                break;
            }
            params["requestState"] = result["requestState"].clone();
            sleep(Duration::from_millis(50)).await;
        }
        Err(Fault::Refused("asks for input that this client cannot give".into()))
    }

    /// Every page of the `tools`, `prompts` or `resources`.
    pub(crate) async fn list(&self, kind: &str) -> Result<Vec<Value>, Fault> {
        let (mut all, mut params) = (Vec::new(), json!({}));
        for _ in 0..MOST_PAGES {
            let mut page = self.request(&format!("{kind}/list"), params, &|_| {}).await?;
            all.extend(
                page.get_mut(kind)
                    .and_then(Value::as_array_mut)
                    .into_iter()
                    .flat_map(std::mem::take),
            );
            match page["nextCursor"].as_str().filter(|it| !it.is_empty()) {
                _ if all.len() > MOST_LISTED => break,
                Some(cursor) => params = json!({"cursor": cursor}),
                None => return Ok(all),
            }
        }
        Err(Fault::Refused(format!(
            "lists over {MOST_LISTED} {kind}, or over {MOST_PAGES} pages of them"
        )))
    }

    /// Whether it can take another request. One that only ran long keeps its state, such as a browser.
    pub(crate) async fn is_alive(&self) -> bool {
        if self.is_suspect.load(Ordering::SeqCst) {
            // The stateless revision has no ping, and a refusal is as good a sign of life.
            let answer = self.exchange("tools/list", json!({}), &|_| {});
            let answer = timeout(self.known.settings.options.timeouts.recovery, answer).await;
            if !matches!(answer, Ok(Ok(_) | Err(Fault::Refused(_)))) {
                return false;
            }
            self.is_suspect.store(false, Ordering::SeqCst);
        }
        !self.peer.is_transport_closed()
    }

    /// Results stay JSON so that one odd tool or block does not spoil the rest.
    async fn exchange(&self, method: &str, params: Value, show: Show<'_>) -> Result<Value, Fault> {
        let patience = self.known.settings.options.timeouts.call;
        let mut progress = self.news.progress.subscribe();
        let request = ClientRequest::CustomRequest(CustomRequest::new(method, Some(params)));
        let sent =
            self.peer.send_request_with_option(request, PeerRequestOptions::no_options()).await?;
        let mut pending = Pending { connection: self, id: Some(sent.id.clone()) };
        let token = sent.progress_token.clone();
        let mut answer = std::pin::pin!(sent.await_response());
        loop {
            let next_report = async {
                loop {
                    match progress.recv().await {
                        Ok(report) if report.progress_token == token => break report,
                        Ok(_) | Err(_) => {}
                    }
                }
            };
            tokio::select! {
                answer = &mut answer => {
                    pending.id = None;
                    return Ok(serde_json::to_value(answer?).unwrap_or_default());
                }
                report = timeout(patience, next_report) => match report {
                    Ok(report) => show(&(one_line(&self.known.secrets.mask(describe(report)), 300) + "\n")),
                    Err(_) => return Err(Fault::Other(format!("gave no answer for {patience:?}"))),
                },
            }
        }
    }
}

fn describe(
    ProgressNotificationParam { progress, total, message, .. }: ProgressNotificationParam,
) -> String {
    let total = total.map(|it| format!("/{it}")).unwrap_or_default();
    format!("{progress}{total} {}", message.unwrap_or_default())
}

/// A request with no answer yet. If it is dropped so, the server is told.
struct Pending<'a> {
    connection: &'a Connection,
    id: Option<RequestId>,
}

impl Drop for Pending<'_> {
    fn drop(&mut self) {
        let (Some(id), Ok(runtime)) = (self.id.take(), tokio::runtime::Handle::try_current())
        else {
            return;
        };
        self.connection.is_suspect.store(true, Ordering::SeqCst);
        let peer = self.connection.peer.clone();
        runtime.spawn(async move {
            peer.notify_cancelled(CancelledNotificationParam::new(Some(id), None)).await
        });
    }
}

/// What a server says unasked. Its own requests get the SDK's answers, which grant nothing.
#[derive(Clone)]
pub(crate) struct News {
    progress: broadcast::Sender<ProgressNotificationParam>,
    pub list_changed: Arc<Notify>,
}

impl Default for News {
    fn default() -> Self {
        Self { progress: broadcast::Sender::new(16), list_changed: Arc::default() }
    }
}

impl ClientHandler for News {
    fn get_info(&self) -> ClientConfig {
        let client = Implementation::new("mermaid", env!("CARGO_PKG_VERSION"));
        ClientConfig::new(ClientCapabilities::default(), client)
            .with_protocol_version(ProtocolVersion::LATEST_WITH_INITIALIZE)
    }

    async fn on_progress(
        &self,
        report: ProgressNotificationParam,
        _: NotificationContext<RoleClient>,
    ) {
        self.progress.send(report).ok();
    }

    async fn on_tool_list_changed(&self, _: NotificationContext<RoleClient>) {
        self.list_changed.notify_one();
    }

    async fn on_prompt_list_changed(&self, _: NotificationContext<RoleClient>) {
        self.list_changed.notify_one();
    }
}
