//! From a response to what the model reads.

use encoding_rs::{Encoding, UTF_8};
use mermaid_core::text::{one_line, size};
use mermaid_core::{Output, Part, ToolContext, ToolError};
use mime::Mime;
use reqwest::Response;
use reqwest::header::CONTENT_TYPE;
use url::Url;

use super::{html, http};
use crate::blocking::blocking;
use crate::file::{TELLING_BYTES, is_binary};
use crate::{pdf, picture};

/// The most text that is downloaded, or taken from a PDF.
const MAX_TEXT_BYTES: usize = 5_000_000;

/// The content of `response`, which was `asked` for under that URL.
pub(super) async fn read(
    response: Response,
    asked: &Url,
    pdf: &pdf::Reader,
    context: &ToolContext,
) -> Result<Output, String> {
    let (url, status) = (response.url().clone(), response.status());
    let mut body = Body::new(response);
    body.download(TELLING_BYTES).await;
    if !status.is_success() {
        let words = body.text(context).await.ok().filter(|_| !is_binary(body.start()));
        let words = one_line(&words.unwrap_or_default(), 300);
        let said = if words.is_empty() { words } else { format!(", saying \"{words}\"") };
        return Err(format!("the server answered {status}{said}"));
    }
    let mut output = if pdf::is_pdf(body.start()) {
        let wanted = pdf::Wanted { first: 1, count: usize::MAX, room: MAX_TEXT_BYTES };
        let pages = pdf.read(body.whole(pdf::MAX_BYTES).await?, wanted, context).await;
        let more = |next| format!("For more, download it and use read_file with offset {next}.");
        Output::text(pages.map_err(|error| error.to_string())?.describe(more))
    } else if !is_binary(body.start()) {
        body.download(MAX_TEXT_BYTES).await;
        let text = body.text(context).await?;
        Output::text(match body.cut {
            Some(cause) if text.is_empty() => return Err(cause),
            Some(cause) => format!("{text}\n[This is only the start: {cause}.]"),
            None if text.is_empty() => "[The page has no text. It may need JavaScript.]".into(),
            None => text,
        })
    } else if picture::format_of(body.start()).is_some() {
        let bytes = body.whole(picture::MAX_FILE_BYTES as usize).await?;
        off_thread(context, move |_| picture::output("It", &bytes).map_err(|it| it.to_string()))
            .await?
    } else {
        let kind = body.media_type.as_ref().map_or("no type", Mime::essence_str);
        return Err(format!(
            "it is binary ({}), not text. To download it, use execute_command with curl",
            one_line(kind, 80)
        ));
    };
    if url != *asked {
        output.parts.insert(0, Part::Text(format!("[Redirected to {url}]")));
    }
    Ok(output)
}

/// As much of a response as has been downloaded.
struct Body {
    response: Response,
    media_type: Option<Mime>,
    bytes: Vec<u8>,
    /// Why the download broke off, if it did.
    failure: Option<String>,
    /// Why `bytes` is not all of it, if it is not.
    cut: Option<String>,
}

impl Body {
    fn new(response: Response) -> Self {
        let header = response.headers().get(CONTENT_TYPE);
        let media_type = header.and_then(|it| it.to_str().ok()?.parse().ok());
        Self { response, media_type, bytes: Vec::new(), failure: None, cut: None }
    }

    /// Goes on until the body ends, fails or is past `limit`.
    async fn download(&mut self, limit: usize) {
        while self.failure.is_none() && self.bytes.len() <= limit {
            match http::read_more(&mut self.response, &mut self.bytes).await {
                Ok(true) => {}
                Ok(false) => break,
                Err(cause) => self.failure = Some(cause),
            }
        }
        let too_long = || format!("it is over {}", size(limit as u64));
        self.cut = self.failure.clone().or_else(|| (self.bytes.len() > limit).then(too_long));
    }

    async fn whole(mut self, limit: usize) -> Result<Vec<u8>, String> {
        self.download(limit).await;
        self.cut.map_or(Ok(self.bytes), Err)
    }

    fn start(&self) -> &[u8] {
        self.bytes.get(..TELLING_BYTES).unwrap_or(&self.bytes)
    }

    /// What has come so far, as Markdown if it is HTML.
    async fn text(&self, context: &ToolContext) -> Result<String, String> {
        let bytes = self.bytes.get(..MAX_TEXT_BYTES).unwrap_or(&self.bytes);
        let charset = self.media_type.as_ref().and_then(|it| it.get_param(mime::CHARSET));
        let encoding = charset.and_then(|label| Encoding::for_label(label.as_str().as_bytes()));
        if !self
            .media_type
            .as_ref()
            .is_some_and(|it| matches!(it.subtype().as_str(), "html" | "xhtml"))
        {
            return Ok(encoding.unwrap_or(UTF_8).decode(bytes).0.into());
        }
        let (bytes, url) = (bytes.to_vec(), self.response.url().clone());
        let markdown = off_thread(context, move |context| {
            html::to_markdown(&bytes, encoding, &url, &context.cancel).map(Output::text)
        });
        Ok(Part::join_text(&markdown.await?.parts).into())
    }
}

/// Does `work`, which may take seconds, on a thread of its own.
async fn off_thread(
    context: &ToolContext,
    work: impl FnOnce(&ToolContext) -> Result<Output, String> + Send + 'static,
) -> Result<Output, String> {
    let done = blocking(context, |context| work(context).map_err(ToolError::new)).await;
    done.map_err(|error| error.message)
}
