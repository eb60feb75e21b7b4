//! The `web_fetch` and `web_search` tools.

mod address;
mod content;
mod fetch;
mod html;
mod http;
mod search;

use std::sync::Arc;

use mermaid_core::AnyTool;

use self::fetch::{WebFetch, WithoutSearch};
use self::search::WebSearch;
use crate::Options;

/// The web tools that can work.
pub(crate) fn tools(options: &Options) -> Vec<Arc<dyn AnyTool>> {
    let fetch = WebFetch { pdf: options.pdf.clone() };
    match options.search.clone() {
        Some(service) => vec![Arc::new(WebSearch { service }), Arc::new(fetch)],
        None => vec![Arc::new(WithoutSearch(fetch))],
    }
}
