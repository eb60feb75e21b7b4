//! How a server is doing, as data and in words.

use std::fmt;

use serde::Serialize;

use crate::Prompt;

/// How a server is doing. Text that came from it has its secrets masked.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Status {
    /// Its name.
    pub name: String,
    /// Its command line or address.
    pub target: String,
    /// Whether it is running.
    pub state: State,
    /// The full names of its tools. Unset if it has never listed them.
    pub tools: Option<Vec<String>>,
    /// Its prompts.
    pub prompts: Vec<Prompt>,
    /// Whether [`Mcp::resources`](crate::Mcp::resources) is worth asking.
    pub has_resources: bool,
    /// Tools that were skipped, and the like.
    pub warnings: Vec<String>,
    /// The last thing that went wrong, with its fix, even if the server has recovered.
    pub last_error: Option<String>,
    /// The last lines of its latest run.
    pub stderr: Vec<String>,
}

/// Whether a server is running.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum State {
    /// It will start when it is used.
    #[default]
    Idle,
    /// It has not yet listed what it offers.
    Starting,
    /// It is up.
    Running,
    /// It waits for [`Mcp::sign_in`](crate::Mcp::sign_in).
    SignInNeeded,
    /// It did not start, or has died. The next use starts it again.
    Failed,
}

impl Status {
    /// Such as `running, 2 tools`.
    pub fn summary(&self) -> String {
        let state = match self.state {
            State::Idle => "starts when used",
            State::Starting => "starting",
            State::Running => "running",
            State::SignInNeeded => "needs a sign-in",
            State::Failed => "failed",
        };
        match self.tools.as_ref().map(Vec::len) {
            None => state.into(),
            Some(1) => format!("{state}, 1 tool"),
            Some(count) => format!("{state}, {count} tools"),
        }
    }
}

/// All of it, in a few lines with no control characters.
impl fmt::Display for Status {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let clean = |text: &str| text.replace(char::is_control, " ");
        write!(f, "{}: {}", clean(&self.name), self.summary())?;
        let tools = self.tools.iter().flatten().filter_map(|it| it.splitn(3, "__").last());
        let prompts = self.prompts.iter().map(|it| format!("/{}", it.command()));
        // What a program printed as it ended is under `stderr`.
        let error = self.last_error.iter().filter_map(|it| it.lines().next());
        let is_troubled = self.last_error.is_some() || self.state == State::Starting;
        let stderr = if is_troubled { self.stderr.join("\n") } else { String::new() };
        let rows = [
            ("from", self.target.clone()),
            ("tools", tools.collect::<Vec<_>>().join(", ")),
            ("prompts", prompts.collect::<Vec<_>>().join(", ")),
            ("warning", self.warnings.join("\n")),
            ("error", error.collect()),
            ("stderr", stderr),
        ];
        rows.iter().try_for_each(|(label, text)| {
            text.lines().try_for_each(|line| write!(f, "\n  {label:7}  {}", clean(line)))
        })
    }
}
