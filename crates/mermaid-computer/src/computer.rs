//! One desktop, shared by the seven tools.

use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use mermaid_core::{AnyTool, CancellationToken, Output, ToolContext, ToolError};

use crate::error::{Result, check};
use crate::tools::{self, Call};
use crate::{Desktop, Error, OwnWindow, Session};

/// How long an interrupted call may take to say how far it got.
const LAST_WORD: Duration = Duration::from_millis(500);

type Connect = dyn Fn(&CancellationToken) -> Result<Box<dyn Desktop>> + Send + Sync;

/// A desktop that is connected by the first call of a tool, and again if the connection is lost.
/// Calls take turns, also those of different conversations.
///
/// Dropping the last of its tools gives back the keys that were borrowed on X11 for characters
/// outside the layout, so do that before the process exits.
#[derive(Clone)]
pub struct Computer {
    connect: Arc<Connect>,
    desktop: Arc<Mutex<Option<Box<dyn Desktop>>>>,
    own_window: Option<OwnWindow>,
    /// What the model is told of this screen, after the description of `screenshot`.
    pub(crate) note: &'static str,
}

impl Computer {
    /// The user's desktop, less the window that this process runs in.
    pub fn new(session: Session) -> Self {
        Self::connecting(move |cancel| session.connect(cancel))
            .sparing(OwnWindow::of_this_process())
    }

    /// A virtual display, which it keeps alive.
    #[cfg(target_os = "linux")]
    pub fn on_virtual_display(display: Arc<crate::VirtualDisplay>) -> Self {
        let note =
            " The screen is your own: GUI programs that you start in the background appear on it.";
        Self { note, ..Self::connecting(move |_| display.connect()) }
    }

    /// Whichever desktop `connect` gives, with no window spared.
    pub fn connecting(
        connect: impl Fn(&CancellationToken) -> Result<Box<dyn Desktop>> + Send + Sync + 'static,
    ) -> Self {
        Self { connect: Arc::new(connect), desktop: Arc::default(), own_window: None, note: "" }
    }

    /// Sets the window that gets no keys or clicks.
    pub fn sparing(self, own_window: OwnWindow) -> Self {
        Self { own_window: Some(own_window), ..self }
    }

    /// `screenshot`, `list_windows`, `click`, `mouse_move`, `scroll`, `type_text` and `press_key`.
    pub fn tools(&self) -> Vec<Arc<dyn AnyTool>> {
        tools::all(self)
    }

    /// Does `work` on a thread that may block. Dropping the future cancels it.
    pub(crate) async fn perform(
        &self,
        context: &ToolContext,
        work: impl FnOnce(&mut Call) -> Result<Output> + Send + 'static,
    ) -> Result<Output, ToolError> {
        let cancel = context.cancel.child_token();
        let _cancel_on_drop = cancel.clone().drop_guard();
        let (computer, view) = (self.clone(), context.ledger.viewport().copied());
        let task = tokio::task::spawn_blocking(move || {
            let mut slot = computer.desktop.lock().unwrap_or_else(PoisonError::into_inner);
            check(&cancel)?;
            let mut desktop = slot.take().map_or_else(|| (computer.connect)(&cancel), Ok)?;
            let own_window = computer.own_window.as_ref();
            let outcome = work(&mut Call { desktop: &mut *desktop, own_window, view, cancel });
            if !outcome.as_ref().is_err_and(Error::is_lost) {
                *slot = Some(desktop);
            }
            outcome
        });
        let given_up = async {
            context.cancel.cancelled().await;
            tokio::time::sleep(LAST_WORD).await;
        };
        let outcome = tokio::select! {
            done = task => done.unwrap_or_else(|panic| Err(Error::lost(panic))),
            () = given_up => Err(Error::Interrupted),
        };
        outcome.map_err(|error| ToolError::new(error.to_string()))
    }
}
