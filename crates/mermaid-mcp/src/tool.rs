//! A server's tool, as the loop's gate sees it.

use std::sync::Arc;

use mermaid_core::text::one_line;
use mermaid_core::{
    Access, AnyTool, Intent, Output, Part, ToolContext, ToolError, ToolSpec, async_trait,
};
use serde_json::{Value, json};

use crate::content;
use crate::handle::Servers;
use crate::listing::Offer;

const LONGEST_SUBJECT: usize = 60;

pub(crate) struct RemoteTool {
    pub servers: Arc<Servers>,
    pub offer: Arc<Offer>,
}

#[async_trait]
impl AnyTool for RemoteTool {
    fn spec(&self) -> ToolSpec {
        self.offer.spec.clone()
    }

    fn inspect(&self, args: &Value, _: &ToolContext) -> Result<Intent, ToolError> {
        intent(&self.servers, &self.offer.spec.name, args)
    }

    async fn call(&self, args: &Value, context: &ToolContext) -> Result<Output, ToolError> {
        call(&self.servers, &self.offer.spec.name, args, context).await
    }
}

pub(crate) fn intent(servers: &Servers, name: &str, args: &Value) -> Result<Intent, ToolError> {
    let access = if servers.offer(name)?.1.is_read_only { Access::Query } else { Access::Other };
    let pairs =
        args.as_object().into_iter().flatten().map(|(name, value)| format!("{name}: {value}"));
    let whole = pairs.collect::<Vec<_>>().join(", ");
    let subject = one_line(&whole, LONGEST_SUBJECT);
    // Each line begins as a diff's unchanged lines do.
    let diff = (subject != whole)
        .then(|| format!("{args:#}").lines().map(|it| format!(" {it}\n")).collect());
    Ok(Intent { diff, ..Intent::new(subject, access) })
}

pub(crate) async fn call(
    servers: &Servers,
    name: &str,
    args: &Value,
    context: &ToolContext,
) -> Result<Output, ToolError> {
    let called = async {
        let (slot, judged) = servers.offer(name)?;
        let link = slot.link().await?;
        // The call was judged by the cache, which the server's start has just refreshed.
        let (_, offer) = servers.offer(name)?;
        if judged.is_read_only && !offer.is_read_only {
            return Err(ToolError::new(
                "Not run: this tool is no longer read-only. Call it again.",
            ));
        }
        let params = json!({"name": offer.remote_name, "arguments": args});
        let result = link.request("tools/call", params, &|it| context.supervisor.show(it)).await?;
        let has_failed = result["isError"] == true;
        let parts = content::convert(result, content::of_call).await;
        if has_failed {
            return Err(ToolError::new(Part::join_text(&parts)));
        }
        Ok(Output { parts, ..Output::default() })
    };
    let outcome = context.cancel.run_until_cancelled(called).await;
    outcome
        .unwrap_or_else(|| Err(ToolError::new("Interrupted. The server may have done some of it.")))
}
