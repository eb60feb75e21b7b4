//! What a server offers, and the cache file that remembers it.

use std::collections::BTreeMap;
use std::io::{self, Write};
use std::path::Path;
use std::sync::{Arc, OnceLock};

use mermaid_core::ToolSpec;
use mermaid_core::text::one_line;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{Prompt, names, schema};

/// Part of every cache key. Raise it when the file, or what is derived into it, changes.
pub(crate) const FORMAT: u32 = 1;

/// The tools stay text until one is needed: behind `find_tools`, most never are.
pub(crate) struct Listing {
    pub summary: Summary,
    tools_json: String,
    tools: OnceLock<Vec<Arc<Offer>>>,
}

#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Summary {
    /// Whether it speaks only the stateless revision.
    pub is_stateless: bool,
    pub has_resources: bool,
    pub prompts: Vec<Prompt>,
    pub warnings: Vec<String>,
    /// What its tools would add to a request.
    pub tool_bytes: usize,
}

/// One tool.
#[derive(Serialize, Deserialize)]
pub(crate) struct Offer {
    pub spec: ToolSpec,
    /// What the server calls it.
    pub remote_name: String,
    pub is_read_only: bool,
}

impl Listing {
    /// Adds `tools`, as `server` listed them, in an order that does not depend on its own.
    pub(crate) fn new(server: &str, mut summary: Summary, tools: &[Value]) -> Self {
        let mut offers = BTreeMap::new();
        for tool in tools {
            let offer = Offer::new(server, tool).and_then(|offer| {
                let is_taken = offers.contains_key(&offer.spec.name);
                if is_taken { Err("its name is taken".into()) } else { Ok(offer) }
            });
            match offer {
                Ok(offer) => {
                    summary.tool_bytes += json(&offer.spec).len();
                    offers.insert(offer.spec.name.clone(), Arc::new(offer));
                }
                Err(why) => {
                    let warning = format!("skipped the tool {}: {why}", tool["name"]);
                    summary.warnings.push(one_line(&warning, 300));
                }
            }
        }
        let tools: Vec<_> = offers.into_values().collect();
        Self { summary, tools_json: json(&tools), tools: tools.into() }
    }

    pub(crate) fn tools(&self) -> &[Arc<Offer>] {
        self.tools.get_or_init(|| serde_json::from_str(&self.tools_json).unwrap_or_default())
    }

    /// The file has three lines: the summary, the tools' hash, and the tools. A damaged one is no cache.
    pub(crate) fn read(file: &Path) -> Option<Self> {
        let mut text = std::fs::read_to_string(file).ok()?;
        let mut lines = text.splitn(3, '\n');
        let (summary, hash, tools) = (lines.next()?, lines.next()?, lines.next()?);
        let summary = serde_json::from_str(summary).ok()?;
        if blake3::hash(tools.as_bytes()).to_hex().as_str() != hash {
            return None;
        }
        text.drain(..text.len() - tools.len());
        Some(Self { summary, tools_json: text, tools: OnceLock::new() })
    }

    pub(crate) fn write(&self, file: &Path) -> io::Result<()> {
        let folder = file.parent().unwrap_or(file);
        std::fs::create_dir_all(folder)?;
        let mut draft = tempfile::NamedTempFile::new_in(folder)?;
        let hash = blake3::hash(self.tools_json.as_bytes());
        write!(draft, "{}\n{hash}\n{}", json(&self.summary), self.tools_json)?;
        draft.persist(file)?;
        Ok(())
    }
}

impl Offer {
    fn new(server: &str, tool: &Value) -> Result<Self, String> {
        let name = tool["name"].as_str().ok_or("it has no name")?;
        let description = tool["description"].as_str().or(tool["title"].as_str());
        let spec = ToolSpec {
            name: names::tool_name(server, name),
            description: description.unwrap_or(name).trim().into(),
            parameters: schema::adapt(&tool["inputSchema"])?,
        };
        let is_read_only = tool["annotations"]["readOnlyHint"] == true;
        Ok(Self { spec, remote_name: name.into(), is_read_only })
    }
}

/// For plain data, which always has a JSON form.
pub(crate) fn json(value: &impl Serialize) -> String {
    serde_json::to_string(value).unwrap_or_default()
}
