//! Every setting, declared once. `mermaid init` and the reference derive from these doc comments.

pub(crate) mod edit;
pub(crate) mod layers;
pub(crate) mod slips;
mod template;
pub(crate) mod trust;

use std::collections::BTreeMap;
use std::num::NonZeroU32;
use std::str::FromStr;

use mermaid_agent::{Mode, Rule};
use mermaid_core::{ModelId, ParseError, ReasoningLevel, text};
use mermaid_providers::Compat;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub use self::template::template;
pub use self::trust::Untrusted;

/// The settings of all layers together. Every key is optional.
#[derive(Clone, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Config {
    /// The model that you chose last. It outranks `default_model` in the same file.
    #[schemars(example = &"ollama/qwen3-coder:30b")]
    pub last_used_model: Option<ModelId>,
    /// The model to use when no other is named.
    pub default_model: DefaultModel,
    /// A reasoning level for each model, which outranks the default one.
    #[schemars(with = "BTreeMap<String, ReasoningLevel>", example = serde_json::json!({"anthropic/claude-opus-4-7": "high"}))]
    pub reasoning_per_model: BTreeMap<ModelId, ReasoningLevel>,
    /// The Ollama server.
    pub ollama: Ollama,
    /// Defaults for `mermaid run`.
    pub non_interactive: NonInteractive,
    /// What goes into the model's window.
    pub context: Context,
    /// The terminal app.
    pub ui: Ui,
    /// Searching the web.
    pub web: Web,
    /// Seeing the screen, clicking and typing.
    pub computer: Computer,
    /// Lines of shell that run around the model's work, in the same sandbox as its commands.
    pub hooks: Hooks,
    /// What runs unasked.
    pub permissions: Permissions,
    /// A server of your own. A built-in name changes that provider.
    #[schemars(example = &"my-vllm")]
    pub providers: BTreeMap<String, Provider>,
    /// An MCP server, as `mermaid add` writes it: a command or a url. Values may hold ${VAR} and ${VAR:-default}.
    #[schemars(example = &"context7")]
    pub mcp_servers: BTreeMap<String, McpServer>,
}

/// `[default_model]`.
#[derive(Clone, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct DefaultModel {
    /// Who serves it.
    #[schemars(example = &"ollama")]
    pub provider: Option<String>,
    /// Its name there. With no provider, write PROVIDER/NAME.
    #[schemars(example = &"qwen3-coder:30b")]
    pub name: Option<String>,
    /// How hard it thinks: none, minimal, low, medium, high, xhigh or max. Unset is the model's own.
    #[schemars(example = &"medium")]
    pub reasoning: Option<ReasoningLevel>,
    /// Unset is the model's own. Many current models reject any.
    #[schemars(example = 0.2)]
    pub temperature: Option<f64>,
    /// The longest reply. Unset is the model's own; a low cap cuts file writes short.
    #[schemars(example = 16384)]
    pub max_tokens: Option<NonZeroU32>,
}

/// `[ollama]`.
#[derive(Clone, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Ollama {
    /// Where it runs. OLLAMA_HOST outranks this and the port.
    #[schemars(example = &"127.0.0.1")]
    pub host: Option<String>,
    /// The port that it listens on.
    #[schemars(example = 11434)]
    pub port: Option<u16>,
    /// The key for Ollama Cloud. OLLAMA_API_KEY outranks it.
    #[schemars(example = &"…")]
    pub cloud_api_key: Option<String>,
    /// How many layers go on the GPU. Unset leaves it to Ollama.
    #[schemars(example = 0)]
    pub num_gpu: Option<u32>,
    /// The window, in tokens. Unset fits it to the model and the memory.
    #[schemars(example = 32768)]
    pub num_ctx: Option<NonZeroU32>,
}

/// `[non_interactive]`.
#[derive(Clone, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct NonInteractive {
    /// What goes to standard output: text, json or jsonl.
    #[schemars(with = "Option<String>", example = &"text")]
    pub output_format: Option<OutputFormat>,
    /// The longest reply, in place of the default model's.
    #[schemars(example = 16384)]
    pub max_tokens: Option<NonZeroU32>,
    /// Show tool calls and run none.
    #[schemars(example = false)]
    pub no_execute: bool,
}

/// `[context]`.
#[derive(Clone, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Context {
    /// The most files to name in the project brief. Unset fits them to the window.
    #[schemars(example = 100)]
    pub max_files: Option<usize>,
    /// Use no more of the window than this.
    #[schemars(example = 200000)]
    pub max_context_tokens: Option<NonZeroU32>,
}

/// `[web]`.
#[derive(Clone, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Web {
    /// A SearXNG server, such as `mermaid setup search` starts. Unset uses Ollama Cloud, if it has a key.
    #[schemars(example = &"http://127.0.0.1:8888")]
    pub searxng_url: Option<String>,
}

/// `[computer]`.
#[derive(Clone, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Computer {
    /// Offer the desktop tools to models that can see images.
    #[schemars(example = true)]
    pub enabled: bool,
    /// One of current and virtual. The second is a private X display on Linux, where commands open their windows.
    #[schemars(example = &"current")]
    pub display: Display,
}

impl Default for Computer {
    fn default() -> Self {
        Self { enabled: true, display: Display::Current }
    }
}

/// Which screen the agent works on.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Display {
    /// The user's own.
    Current,
    /// One that Mermaid starts and ends.
    Virtual,
}

/// `[hooks]`.
#[derive(Clone, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Hooks {
    /// Refuses a call by failing. It gets $MERMAID_TOOL, the paths as "$@" and the arguments as JSON on stdin.
    #[schemars(example = &"./scripts/guard.sh")]
    pub before_tool: Option<String>,
    /// Runs when a tool has written files, which it gets as "$@". The model reads its output.
    #[schemars(example = &"ruff check --quiet \"$@\"")]
    pub after_edit: Option<String>,
    /// The seconds that each of those two may take. Unset is 60.
    #[schemars(example = 60)]
    pub timeout: Option<NonZeroU32>,
    /// Must pass before a task is done, as with --check.
    #[schemars(example = &"cargo test")]
    pub check: Option<String>,
}

/// `[ui]`.
#[derive(Clone, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Ui {
    /// One of auto, dark and light. With auto it follows the terminal.
    #[schemars(example = &"auto")]
    pub theme: Theme,
    /// Start with the file sidebar open.
    #[schemars(example = false)]
    pub show_sidebar: bool,
    /// One of default and vim.
    #[schemars(example = &"default")]
    pub keymap: Keymap,
    /// Scroll, select and click with the mouse. Without it, the terminal's own selection needs no Shift.
    #[schemars(example = true)]
    pub mouse: bool,
}

impl Default for Ui {
    fn default() -> Self {
        Self { theme: Theme::Auto, show_sidebar: false, keymap: Keymap::Default, mouse: true }
    }
}

/// The colours of the terminal app.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Theme {
    /// Whichever suits the terminal's background.
    Auto,
    /// For a dark background.
    Dark,
    /// For a light background.
    Light,
}

/// The keys of the terminal app.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Keymap {
    /// Readline's.
    Default,
    /// Vim's modes and motions.
    Vim,
}

/// `[permissions]`.
#[derive(Clone, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Permissions {
    /// One of read-only, ask, auto and full.
    #[schemars(example = &"auto")]
    pub mode: Mode,
    /// What runs unasked besides. The lists of all layers add up.
    #[schemars(example = ["execute_command(cargo test)", "network(example.com)"])]
    pub allow: Vec<Rule>,
    /// What never runs, in any mode. The lists of all layers add up.
    #[schemars(example = ["execute_command(git push)"])]
    pub deny: Vec<Rule>,
}

/// `[providers.NAME]`.
#[derive(Clone, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Provider {
    /// The address that the API's paths are added to.
    #[schemars(example = &"http://localhost:8000/v1")]
    pub base_url: Option<String>,
    /// The environment variable that holds its key.
    #[schemars(example = &"VLLM_KEY")]
    pub api_key_env: Option<String>,
    /// Its protocol: openai (the default), openai-effort, openrouter, openai-responses, anthropic, gemini or ollama.
    #[schemars(with = "Option<String>", example = &"openai-effort")]
    pub compat: Option<Compat>,
    /// The model that the provider's name alone stands for.
    #[schemars(example = &"qwen3-coder")]
    pub default_model: Option<String>,
    /// Sent with every request.
    #[schemars(example = serde_json::json!({"X-Team": "tools"}))]
    pub extra_headers: BTreeMap<String, String>,
    /// The window, in tokens. Unset asks the server.
    #[schemars(example = 131072)]
    pub context_window: Option<NonZeroU32>,
    /// Whether its models see images. Unset asks the server.
    #[schemars(example = false)]
    pub vision: Option<bool>,
    /// Lead its models through a plain dialogue in place of tool calls. Unset does so for the smallest.
    #[schemars(example = false)]
    pub guided: Option<bool>,
}

/// `[mcp_servers.NAME]`.
#[derive(Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct McpServer {
    /// The program. It runs as you, with no sandbox.
    #[schemars(example = &"npx")]
    pub command: Option<String>,
    /// Its arguments.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    #[schemars(example = ["-y", "@upstash/context7-mcp"])]
    pub args: Vec<String>,
    /// Its variables, besides those of yours that are not providers' keys.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    #[schemars(example = serde_json::json!({"LOG_LEVEL": "warn"}))]
    pub env: BTreeMap<String, String>,
    /// Where it runs. Unset is the project, which ${project} stands for in any value.
    #[schemars(example = &"${project}/web")]
    pub cwd: Option<String>,
    /// The address of a remote server, in place of those four.
    #[schemars(example = &"https://example.com/mcp")]
    pub url: Option<String>,
    /// Sent to that address with every request.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    #[schemars(example = serde_json::json!({"Authorization": "Bearer ${MY_TOKEN}"}))]
    pub headers: BTreeMap<String, String>,
    /// Whether the project defines it, so that it gets none of the user's stored secrets.
    #[serde(skip)]
    pub(crate) is_projects: bool,
}

/// What `mermaid run` prints.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize)]
#[serde(try_from = "String")]
pub enum OutputFormat {
    /// The answer.
    #[default]
    Text,
    /// One object that sums up the turn.
    Json,
    /// Every event, one to a line.
    Jsonl,
}

impl FromStr for OutputFormat {
    type Err = ParseError;

    fn from_str(text: &str) -> Result<Self, ParseError> {
        text::choose(
            "format",
            text,
            &[Self::Text, Self::Json, Self::Jsonl],
            |format| match format {
                Self::Text => "text",
                Self::Json => "json",
                Self::Jsonl => "jsonl",
            },
        )
    }
}

impl TryFrom<String> for OutputFormat {
    type Error = ParseError;

    fn try_from(text: String) -> Result<Self, ParseError> {
        text.parse()
    }
}
