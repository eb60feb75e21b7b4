//! In a build without the `highlight` feature, code has one colour.

use ratatui::style::Style;

use crate::theme::Theme;

pub(super) struct Highlighter;

impl Highlighter {
    pub(super) fn new(_: Theme) -> Self {
        Self
    }

    pub(super) fn set_theme(&mut self, _: Theme) {}

    pub(super) fn runs(&mut self, _language: &str, _code: &str) -> Option<Vec<(usize, Style)>> {
        None
    }
}
