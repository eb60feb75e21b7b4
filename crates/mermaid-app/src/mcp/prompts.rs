//! Servers' prompts as `/SERVER:PROMPT`, and their resources as `@SERVER:URI`.

use mermaid_agent::Prompt;
use mermaid_core::{Part, text};

use crate::mention::mentions;
use crate::{App, CustomCommand, Error};

impl App {
    /// Whether `text` mentions a server's resource, which may take a while to read.
    pub fn mentions_resources(&self, text: &str) -> bool {
        !self.resources_in(text).is_empty()
    }

    /// Attaches to `prompt` the resources that `text` mentions. Their servers are started if need be.
    pub async fn attach_resources(&self, prompt: &mut Prompt, text: &str) -> Result<(), Error> {
        for (server, uri) in self.resources_in(text) {
            let parts = self.client_for(&server)?.read_resource(&server, &uri).await?;
            let text = Part::join_text(&parts);
            prompt.attachments.push(format!("Resource {uri} of the MCP server {server}:\n{text}"));
            prompt.images.extend(images(parts));
        }
        Ok(())
    }

    /// From the cache alone.
    pub(crate) fn mcp_commands(&self) -> Vec<CustomCommand> {
        let command = |prompt: mermaid_mcp::Prompt| CustomCommand {
            name: prompt.command(),
            description: text::plain_line(&prompt.description, 200),
            argument_hint: text::plain_line(&prompt.usage(), 60),
        };
        self.client().prompts().into_iter().map(command).collect()
    }

    pub(crate) async fn expand_mcp_command(
        &self,
        name: &str,
        arguments: &str,
    ) -> Result<Option<Prompt>, Error> {
        let Some((server, _)) = name.split_once(':') else { return Ok(None) };
        let mcp = self.client();
        let named = mcp.status().into_iter().find(|it| it.name.eq_ignore_ascii_case(server));
        if let Some(unlisted) = named.filter(|it| it.tools.is_none()) {
            mcp.restart(&unlisted.name).await?;
        }
        let Some(prompt) = mcp.prompts().into_iter().find(|it| it.command() == name) else {
            return Ok(None);
        };
        let parts = mcp.get_prompt(&prompt, arguments).await?;
        // With an attachment it is complete, so an `@` in the server's words fetches no file.
        let source = format!("(That prompt is from the MCP server {}.)", prompt.server);
        let (text, attachments) = (Part::join_text(&parts).into_owned(), vec![source]);
        Ok(Some(Prompt {
            text,
            attachments,
            images: images(parts).collect(),
            has_foreign_text: true,
        }))
    }

    fn resources_in(&self, text: &str) -> Vec<(String, String)> {
        let resource = |mention: String| {
            let (server, uri) = mention.split_once(':').filter(|(_, uri)| !uri.is_empty())?;
            let is_server = self.client().has(server) || self.mcp.faults().contains_key(server);
            is_server.then(|| (server.into(), uri.into()))
        };
        mentions(text).into_iter().filter_map(resource).collect()
    }
}

fn images(parts: Vec<Part>) -> impl Iterator<Item = mermaid_core::Image> {
    parts.into_iter().filter_map(|part| match part {
        Part::Image(image) => Some(image),
        Part::Text(_) | Part::Note(_) => None,
    })
}
