//! From bytes to a tree that is safe to convert.
//!
//! The rules of HTML let a small page cost time and memory in the square of its size. So the parser
//! is fed in sips, and what it has built is weighed as it goes.

use std::time::{Duration, Instant};

use encoding_rs::{Encoding, UTF_8};
use html5ever::tendril::TendrilSink;
use html5ever::{ParseOpts, Parser, TokenizerResult};
use markup5ever_rcdom::{Handle, NodeData, RcDom};
use mermaid_core::CancellationToken;

const SIP_BYTES: usize = 256;
const BETWEEN_WEIGHINGS: Duration = Duration::from_millis(100);
const PATIENCE: Duration = Duration::from_secs(20);
/// Conversion recurses, on a thread with a small stack.
const MAX_DEPTH: usize = 256;
const MAX_WEIGHT: usize = 200_000_000;
const TOO_COMPLEX: &str = "its HTML is too deeply nested or too complex to convert";

/// The document in `bytes`. Its encoding is that of its byte order mark, else the one `declared` in
/// a header, else that of its `meta` tag, else UTF-8.
pub(super) fn parse(
    bytes: &[u8],
    declared: Option<&'static Encoding>,
    cancel: &CancellationToken,
) -> Result<Handle, &'static str> {
    let (text, ..) = declared.or_else(|| encoding_in_meta(bytes)).unwrap_or(UTF_8).decode(bytes);
    let (mut parser, mut rest) = (parser(), &*text);
    let document = parser.tokenizer.sink.sink.document.clone();
    let (started, mut weighed) = (Instant::now(), Instant::now());
    while !rest.is_empty() {
        let sip;
        (sip, rest) = rest.split_at(rest.floor_char_boundary(SIP_BYTES));
        parser.process(sip.into());
        parser.tokenizer.sink.sink.errors.take();
        if weighed.elapsed() > BETWEEN_WEIGHINGS {
            if cancel.is_cancelled() || started.elapsed() > PATIENCE || !is_bearable(&document) {
                return Err(TOO_COMPLEX);
            }
            weighed = Instant::now();
        }
    }
    parser.finish();
    is_bearable(&document).then_some(document).ok_or(TOO_COMPLEX)
}

fn parser() -> Parser<RcDom> {
    html5ever::parse_document(RcDom::default(), ParseOpts::default())
}

fn encoding_in_meta(bytes: &[u8]) -> Option<&'static Encoding> {
    let parser = parser();
    let start = String::from_utf8_lossy(bytes.get(..4096).unwrap_or(bytes));
    parser.input_buffer.push_back((*start).into());
    loop {
        match parser.tokenizer.feed(&parser.input_buffer) {
            TokenizerResult::EncodingIndicator(label) => {
                // A tag that could be read as ASCII is not in UTF-16, whatever it says.
                return Encoding::for_label(label.as_bytes()).map(Encoding::output_encoding);
            }
            TokenizerResult::Script(_) => {}
            TokenizerResult::Done => return None,
        }
    }
}

fn is_bearable(document: &Handle) -> bool {
    let (mut waiting, mut total) = (vec![(document.clone(), 0)], 0);
    while let Some((node, depth)) = waiting.pop() {
        total += weight(&node, depth);
        if depth > MAX_DEPTH || total > MAX_WEIGHT {
            return false;
        }
        waiting.extend(node.children.borrow().iter().map(|child| (child.clone(), depth + 1)));
        if let NodeData::Element { template_contents, .. } = &node.data {
            waiting.extend(template_contents.borrow().clone().map(|inside| (inside, depth + 1)));
        }
    }
    true
}

/// Roughly the bytes that a node takes in the tree and in Markdown, where each line may be indented
/// by its depth and each row of a table is as wide as the widest.
fn weight(node: &Handle, depth: usize) -> usize {
    let indent = 4 * depth;
    let content = match &node.data {
        NodeData::Text { contents } => contents.borrow().lines().map(|it| indent + it.len()).sum(),
        NodeData::Element { name, attrs, .. } => {
            let cells = if &*name.local == "table" { cells(node) } else { 0 };
            8 * cells + attrs.borrow().iter().map(|it| 40 + it.value.len()).sum::<usize>()
        }
        _ => 0,
    };
    150 + indent + content
}

fn cells(table: &Handle) -> usize {
    let sections = table.children.borrow();
    let rows = sections.iter().flat_map(|section| section.children.borrow().clone());
    let widths: Vec<_> = rows.map(|row| row.children.borrow().len()).collect();
    widths.len() * widths.iter().max().unwrap_or(&0)
}
