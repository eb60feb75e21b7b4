//! Where the keyboard is.

use std::sync::{Arc, Mutex, PoisonError};

/// Whether the frontend's own terminal has the keyboard, for frontends that can tell.
#[derive(Debug, Clone, Default)]
pub struct Focus(Arc<Mutex<Option<bool>>>);

impl Focus {
    /// Tells every conversation of this app. `None` says that it is no longer known.
    pub fn set(&self, has_focus: Option<bool>) {
        *self.0.lock().unwrap_or_else(PoisonError::into_inner) = has_focus;
    }

    /// What was last set.
    pub fn get(&self) -> Option<bool> {
        *self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
