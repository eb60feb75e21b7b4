//! Named agents: the same loop with other instructions, and perhaps fewer tools and rights.

use mermaid_core::ModelId;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::Mode;
use crate::policy::stands_for;

/// A named agent, for the user to talk to or for the `agent` tool to start.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Profile {
    /// What `--agent`, `/agents` and the `agent` tool call it.
    pub name: String,
    /// One line on what it is for.
    pub description: String,
    /// Added to the system prompt.
    pub instructions: String,
    /// Its model. Unset is the conversation's.
    pub model: Option<ModelId>,
    /// The names of the tools that it gets, where a `*` at the end stands for any rest. Unset is all.
    pub tools: Option<Vec<String>>,
    /// A mode that binds it as well as the conversation's does. It can only take rights away.
    pub mode: Option<Mode>,
}

impl Profile {
    /// The name of the agent that is used when none is named.
    pub const DEFAULT: &str = "build";

    /// The one of `profiles` that has `name`, in any letter case. The error lists them all.
    pub fn find<'a>(profiles: &'a [Self], name: &str) -> Result<&'a Self, String> {
        profiles.iter().find(|it| it.name.eq_ignore_ascii_case(name.trim())).ok_or_else(|| {
            let names: Vec<_> = profiles.iter().map(|it| it.name.as_str()).collect();
            format!("there is no agent `{name}`: use one of {}", names.join(", "))
        })
    }

    pub(crate) fn gets(&self, tool: &str) -> bool {
        self.tools.as_ref().is_none_or(|names| names.iter().any(|name| stands_for(name, tool)))
    }

    /// Whether it needs `tool` to reach tools that it gets.
    pub(crate) fn needs(&self, tool: &str) -> bool {
        let is_of_a_server = |name: &String| name.starts_with("mcp_");
        ["find_tools", "call_tool"].contains(&tool)
            && self.tools.iter().flatten().any(is_of_a_server)
    }

    /// `build`, and the read-only `plan`, `review` and `explore`.
    pub fn built_in() -> Vec<Self> {
        let reader = |name: &str, description: &str, instructions: &str| Self {
            name: name.into(),
            description: description.into(),
            instructions: instructions.into(),
            mode: Some(Mode::ReadOnly),
            ..Self::default()
        };
        let description = "Does the work".into();
        vec![
            Self { name: Self::DEFAULT.into(), description, ..Self::default() },
            reader(
                "plan",
                "Plans a change, read-only",
                "Change nothing. Study the code, then give a plan: the steps in order, the files \
                 that each touches, and what the user must decide.",
            ),
            reader(
                "review",
                "Reviews changes, read-only",
                "Change nothing. Review what you are shown, or else the uncommitted changes. Report \
                 real faults, the worst first, each with its file, line and fix.",
            ),
            reader(
                "explore",
                "Finds things in the code, read-only",
                "Change nothing. Find what is asked for, and answer briefly with paths and lines.",
            ),
        ]
    }
}
