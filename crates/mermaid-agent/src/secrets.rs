//! Keeping known secret values out of everything that is sent, logged or shown.

use std::cmp::Reverse;
use std::collections::HashSet;
use std::sync::{PoisonError, RwLock, RwLockReadGuard};

/// A value to mask, wherever it appears exactly.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Secret {
    /// What the mask calls it, such as `STRIPE_KEY`.
    pub name: String,
    /// The value.
    pub value: String,
}

impl Secret {
    fn mask(&self) -> String {
        format!("[masked:{}]", self.name)
    }
}

/// The secrets of one conversation, longest first, since one may hold another.
#[derive(Default)]
pub(crate) struct Secrets(RwLock<Vec<Secret>>);

impl Secrets {
    pub(crate) fn learn(&self, secrets: Vec<Secret>) {
        let mut known = self.0.write().unwrap_or_else(PoisonError::into_inner);
        let mut seen = HashSet::new();
        known.extend(secrets);
        known.retain(|secret| !secret.value.is_empty() && seen.insert(secret.clone()));
        known.sort_by_key(|secret| Reverse(secret.value.len()));
    }

    pub(crate) fn mask(&self, text: impl Into<String>) -> String {
        let replace = |text: String, secret: &Secret| {
            if text.contains(&secret.value) {
                text.replace(&secret.value, &secret.mask())
            } else {
                text
            }
        };
        self.known().iter().fold(text.into(), replace)
    }

    /// Masks and takes what is safe to show from the front of a stream. What may be the start of a
    /// secret stays in `pending`.
    pub(crate) fn release(&self, pending: &mut String) -> String {
        let mut ready = self.mask(std::mem::take(pending));
        let held = |secret: &Secret| {
            let mut starts = secret.value.char_indices().rev().map(|(end, _)| &secret.value[..end]);
            starts.find(|start| ready.ends_with(start)).map_or(0, str::len)
        };
        let held = self.known().iter().map(held).max().unwrap_or(0);
        *pending = ready.split_off(ready.len() - held);
        ready
    }

    /// A mask in `text`, which would take the real value's place if it were written.
    pub(crate) fn mask_in(&self, text: &str) -> Option<String> {
        self.known()
            .iter()
            .map(Secret::mask)
            .chain([mermaid_core::TOOL_MASK.into()])
            .find(|mask| text.contains(mask))
    }

    fn known(&self) -> RwLockReadGuard<'_, Vec<Secret>> {
        self.0.read().unwrap_or_else(PoisonError::into_inner)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_secret_is_masked_wherever_a_stream_is_cut() {
        let secrets = Secrets::default();
        let secret = |name: &str, value: &str| Secret { name: name.into(), value: value.into() };
        secrets.learn(vec![secret("SHORT", "1é34"), secret("LONG", "sk-1é345")]);
        let text = "a sk-1é345 b 1é34 sk-2.";
        for (cut, _) in text.char_indices() {
            let mut pending = text[..cut].to_owned();
            let first = secrets.release(&mut pending);
            pending += &text[cut..];
            let shown = first + &secrets.release(&mut pending);
            assert!(
                !shown.contains(['é', '3']) && shown.ends_with(" b [masked:SHORT] sk-2."),
                "{shown}"
            );
        }
    }
}
