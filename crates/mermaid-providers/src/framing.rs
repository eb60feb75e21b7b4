//! From the bytes of a response to the frames that a protocol reads.

use std::io;
use std::pin::Pin;

use bytes::Bytes;
use eventsource_stream::{EventStreamError, Eventsource};
use futures_util::stream::BoxStream;
use futures_util::{StreamExt, TryStreamExt, future, stream};
use serde::Deserialize;
use tokio_util::codec::{AnyDelimiterCodec, AnyDelimiterCodecError, FramedRead};
use tokio_util::io::StreamReader;

use crate::fault::Fault;

/// The longest line or frame, which may hold a whole tool call.
pub(crate) const MAX_LINE: usize = 16_000_000;
/// The longest reply. Each token costs a few hundred bytes of framing.
const MAX_REPLY: usize = 128_000_000;

pub(crate) type Body = BoxStream<'static, Result<Bytes, Fault>>;
pub(crate) type Frames = BoxStream<'static, Result<String, Fault>>;

#[derive(Clone, Copy)]
pub(crate) enum Framing {
    /// Server-sent events. A frame is an event's data.
    Events,
    /// A frame on each line.
    Lines,
}

/// The frames of a reply, none of them blank.
pub(crate) async fn frames(body: Body, framing: Framing) -> Result<Frames, Fault> {
    let mut lines =
        lines(capped(body, MAX_REPLY)).try_skip_while(|line| future::ok(is_blank(line))).peekable();
    let first = Pin::new(&mut lines).peek().await;
    let opening = first.and_then(|line| line.as_ref().ok()?.trim_start().chars().next());
    let frames = match (opening, framing) {
        (Some('<'), _) => return Err(Fault::WebPage),
        // A server may answer with one JSON document, most often an error, in place of events.
        (Some('{'), Framing::Events) => stream::once(lines.try_collect()).boxed(),
        (_, Framing::Events) => events(lines.boxed()),
        (_, Framing::Lines) => lines.boxed(),
    };
    let checked = |frame: String| match frame.len() {
        ..=MAX_LINE => future::ok(Some(frame).filter(|it| !is_blank(it))),
        _ => future::err(Fault::TooLarge(MAX_LINE)),
    };
    Ok(frames.try_filter_map(checked).boxed())
}

/// All of a body of at most `max` bytes.
pub(crate) async fn whole(body: Body, max: usize) -> Result<String, Fault> {
    lines(capped(body, max)).try_collect().await
}

/// Reads a frame or a whole body.
pub(crate) fn parse<'a, T: Deserialize<'a>>(json: &'a str) -> Result<T, Fault> {
    serde_json::from_str(json).map_err(|_| match json.trim_start().starts_with('<') {
        true => Fault::WebPage,
        false => Fault::Garbled(json.into()),
    })
}

/// Lines of valid text, each with its line feed and without a byte-order mark. That is what the
/// event parser needs: it panics on the mark, stalls on a bad byte and is quadratic in part lines.
pub(crate) fn lines(body: Body) -> Frames {
    let codec = AnyDelimiterCodec::new_with_max_length(b"\n".into(), Vec::new(), MAX_LINE);
    FramedRead::new(StreamReader::new(body.map_err(io::Error::other)), codec)
        .map_ok(|line| {
            [String::from_utf8_lossy(&line).trim_start_matches('\u{feff}'), "\n"].concat()
        })
        .map_err(|error| match error {
            AnyDelimiterCodecError::MaxChunkLengthExceeded => Fault::TooLarge(MAX_LINE),
            AnyDelimiterCodecError::Io(error) => {
                error.downcast().unwrap_or_else(|error| Fault::Broken(error.to_string()))
            }
        })
        .boxed()
}

fn events(lines: Frames) -> Frames {
    // The parser drops a last event that no blank line follows.
    let events = lines.chain(stream::iter([Ok("\n".into())])).eventsource();
    let events = events.map_err(|error| match error {
        EventStreamError::Transport(fault) => fault,
        other => Fault::Garbled(other.to_string()),
    });
    events.map_ok(|event| event.data).boxed()
}

fn capped(body: Body, max: usize) -> Body {
    let mut total = 0;
    body.and_then(move |chunk| {
        total += chunk.len();
        future::ready(if total > max { Err(Fault::TooLarge(max)) } else { Ok(chunk) })
    })
    .boxed()
}

fn is_blank(text: &str) -> bool {
    text.trim_start().is_empty()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn an_endless_body_is_refused() {
        let endless = |chunk: &'static [u8]| stream::repeat_with(move || Ok(chunk.into())).boxed();
        let one_line = lines(endless(&[b'a'; 65_536])).try_next().await;
        assert!(matches!(one_line, Err(Fault::TooLarge(MAX_LINE))));
        assert!(matches!(whole(endless(b"a\n"), 100).await, Err(Fault::TooLarge(100))));
    }
}
