//! The part that a bad PDF can crash.

use std::io;

use super::{Error, Step, Wanted};

#[cfg(not(feature = "pdf"))]
pub(super) fn run(
    _: &[u8],
    _: Wanted,
    mut send: impl FnMut(Step) -> io::Result<()>,
) -> io::Result<()> {
    send(Step::Refused(Error::LeftOut))
}

/// Sends the `wanted` pages, until they fill their room or `send` fails.
#[cfg(feature = "pdf")]
pub(super) fn run(
    bytes: &[u8],
    wanted: Wanted,
    mut send: impl FnMut(Step) -> io::Result<()>,
) -> io::Result<()> {
    use mermaid_core::text::one_line;

    /// What a page's heading takes.
    const HEADING_BYTES: usize = 64;

    // Loading decrypts a PDF that opens without a password.
    let document = match pdf_extract::Document::load_mem(bytes) {
        Ok(document) if document.is_encrypted() => return send(Step::Refused(Error::Encrypted)),
        Ok(document) => document,
        Err(error) => {
            return send(Step::Refused(Error::Damaged(one_line(&error.to_string(), 100))));
        }
    };
    let numbers = document.get_pages().into_keys();
    send(Step::Opened(numbers.len()))?;
    let mut used = 0;
    for number in numbers.skip(wanted.first.saturating_sub(1)).take(wanted.count) {
        let text = page(&document, number);
        let is_first = used == 0;
        used += HEADING_BYTES + text.as_ref().map_or(0, String::len);
        if used > wanted.room && !is_first {
            break;
        }
        send(text.map_or(Step::BadPage, Step::Page))?;
    }
    Ok(())
}

#[cfg(feature = "pdf")]
fn page(document: &pdf_extract::Document, number: u32) -> Option<String> {
    use std::panic::{AssertUnwindSafe, catch_unwind};

    const MAX_PAGE_BYTES: usize = 1_000_000;

    let mut text = String::new();
    let mut output = pdf_extract::PlainTextOutput::new(&mut text);
    // It panics on such things as a missing font.
    let extract = || pdf_extract::output_doc_page(document, &mut output, number);
    catch_unwind(AssertUnwindSafe(extract)).ok()?.ok()?;
    text.retain(|it| !it.is_control() || it.is_ascii_whitespace());
    Some(mermaid_core::text::clip(text.trim(), MAX_PAGE_BYTES).into())
}
