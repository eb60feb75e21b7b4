//! The two tools that stand in for all the others when those would crowd the window.

use std::cmp::Reverse;
use std::sync::Arc;

use mermaid_core::text::one_line;
use mermaid_core::{
    AnyTool, Arguments, Intent, Output, ToolContext, ToolError, ToolSpec, async_trait,
};
use serde_json::{Value, json};

use crate::handle::Servers;
use crate::tool;

const MOST_DESCRIBED: usize = 5;

pub(crate) struct FindTools(pub Arc<Servers>);

#[async_trait]
impl AnyTool for FindTools {
    fn spec(&self) -> ToolSpec {
        let servers: Vec<_> = self.0.listings().map(|(slot, _)| slot.known.name.clone()).collect();
        let servers = one_line(&servers.join(", "), 200);
        ToolSpec {
            name: "find_tools".into(),
            description: format!(
                "Find more tools, to run with call_tool. They come from: {servers}."
            ),
            parameters: json!({"type": "object", "properties": {
                "query": {"type": "string", "description": "Keywords or a tool's name. Omit to list all names."},
            }}),
        }
    }

    fn inspect(&self, args: &Value, _: &ToolContext) -> Result<Intent, ToolError> {
        Ok(Intent::harmless(args["query"].as_str().unwrap_or_default()))
    }

    async fn call(&self, args: &Value, context: &ToolContext) -> Result<Output, ToolError> {
        let query = args["query"].as_str().unwrap_or_default().trim().to_lowercase();
        let offers: Vec<_> = self.0.offers().map(|(_, offer)| offer).collect();
        let specs = || offers.iter().map(|it| &it.spec);
        let mut found: Vec<_> =
            specs().map(|it| (relevance(it, &query), it)).filter(|it| it.0 > 0).collect();
        found.sort_by_key(|it| Reverse(it.0));
        let found: Vec<_> = match specs().find(|it| it.name.eq_ignore_ascii_case(&query)) {
            Some(named) => vec![named],
            None => found.into_iter().map(|it| it.1).collect(),
        };
        if found.is_empty() {
            let names: Vec<_> = specs().map(|it| it.name.as_str()).collect();
            let lead = if query.is_empty() { "" } else { "Nothing matches. " };
            return Ok(Output::text(format!(
                "{lead}Give a name to see its arguments:\n{}",
                names.join("\n")
            )));
        }
        Ok(Output::text(describe(&found, context.output_cap)))
    }
}

/// A word of the query counts for more in the name than in the description.
fn relevance(spec: &ToolSpec, query: &str) -> usize {
    let (name, description) = (spec.name.to_lowercase(), spec.description.to_lowercase());
    let words =
        query.split(|it: char| !it.is_alphanumeric()).filter(|it| it.len() > 1 && *it != "mcp");
    let stems = words.map(|it| it.strip_suffix('s').filter(|stem| stem.len() > 2).unwrap_or(it));
    stems.map(|it| 3 * usize::from(name.contains(it)) + usize::from(description.contains(it))).sum()
}

/// The best in full, as many as fit in `cap` but one at least, and then the names of the next best.
fn describe(found: &[&ToolSpec], cap: usize) -> String {
    let mut text = String::new();
    let mut described = 0;
    for ToolSpec { name, description, parameters } in found.iter().take(MOST_DESCRIBED) {
        let entry = format!("{name}: {description}\nArguments: {parameters}\n\n");
        if described > 0 && text.len() + entry.len() > cap * 3 / 4 {
            break;
        }
        text += &entry;
        described += 1;
    }
    let others: Vec<_> = found[described..].iter().map(|it| it.name.as_str()).collect();
    if !others.is_empty() {
        text += &format!(
            "{} more: {}\n",
            others.len(),
            one_line(&others.join(", "), cap.min(4000) / 5)
        );
    }
    text + "Run one with call_tool."
}

pub(crate) struct CallTool(pub Arc<Servers>);

#[async_trait]
impl AnyTool for CallTool {
    fn spec(&self) -> ToolSpec {
        ToolSpec {
            name: "call_tool".into(),
            description: "Run a tool that find_tools gave.".into(),
            parameters: json!({"type": "object", "required": ["name"], "properties": {
                "name": {"type": "string"},
                "arguments": {"type": "object", "additionalProperties": true},
            }}),
        }
    }

    fn inspect(&self, args: &Value, _: &ToolContext) -> Result<Intent, ToolError> {
        let (name, args) = unpack(args)?;
        Ok(Intent { on_behalf_of: Some(name.into()), ..tool::intent(&self.0, name, &args)? })
    }

    async fn call(&self, args: &Value, context: &ToolContext) -> Result<Output, ToolError> {
        let (name, args) = unpack(args)?;
        tool::call(&self.0, name, &args, context).await
    }
}

fn unpack(args: &Value) -> Result<(&str, Value), ToolError> {
    let usage = "Bad arguments. Use call_tool(name: string, arguments?: object).";
    args["name"].as_str().zip(inner_arguments(args)).ok_or_else(|| ToolError::new(usage))
}

/// What a call of `call_tool` with these arguments passes on to the tool that it names.
pub fn inner_arguments(args: &Value) -> Option<Value> {
    let Arguments::Object(arguments) = args["arguments"].clone().into() else { return None };
    Some(arguments.into())
}
