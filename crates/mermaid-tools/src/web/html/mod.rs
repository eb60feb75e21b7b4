//! The main content of a page, as Markdown.

mod parse;
mod table;

use encoding_rs::Encoding;
use htmd::HtmlToMarkdown;
use htmd::options::{BulletListMarker, Options};
use html5ever::Attribute;
use markup5ever_rcdom::{Handle, NodeData};
use mermaid_core::CancellationToken;
use mermaid_core::text::one_line;
use url::Url;

const NOISE: &[&str] =
    &["head", "script", "style", "noscript", "template", "iframe", "svg", "nav", "select"];
/// An element, and what is noise anywhere inside it. A list in a header is a menu. A table in a
/// caption is not valid, and each level of them doubles the converter's work.
const NOISE_INSIDE: &[(&str, &str)] = &[("header", "ul"), ("caption", "table")];
const NOISY_ROLES: &[&str] = &["navigation", "banner", "contentinfo", "search"];
/// How much making links absolute may add. Past it, they keep only their text.
const ROOM_FOR_LINKS: usize = 10_000_000;

/// The page at `url` as Markdown, under its title. A header may have `declared` its encoding.
pub(super) fn to_markdown(
    bytes: &[u8],
    declared: Option<&'static Encoding>,
    url: &Url,
    cancel: &CancellationToken,
) -> Result<String, String> {
    let document = parse::parse(bytes, declared, cancel)?;
    let in_head = |name| find(&find(&document, &|it| tag(it) == "head")?, &|it| tag(it) == name);
    let title = in_head("title").map(|title| one_line(&own_text(&title), 300));
    let base = in_head("base").and_then(|base| url.join(&attribute(&base, "href")?).ok());
    let is_main =
        |it: &Handle| tag(it) == "main" || attribute(it, "role").as_deref() == Some("main");
    let main = find(&document, &is_main).unwrap_or_else(|| document.clone());
    Tidier { base: base.as_ref().unwrap_or(url), room: ROOM_FOR_LINKS }.tidy(&main, NOISE);

    let converter = HtmlToMarkdown::builder().options(Options {
        bullet_list_marker: BulletListMarker::Dash,
        ul_bullet_spacing: 1,
        ol_number_spacing: 1,
        pad_table_cells: false,
        bare_pre_as_code_block: true,
        ..Options::default()
    });
    let text = converter.build().convert(&main).map_err(|error| error.to_string())?;
    let text = text.trim();
    Ok(match title.filter(|it| !it.is_empty() && !text.is_empty() && !text.starts_with("# ")) {
        Some(title) => format!("# {title}\n\n{text}"),
        None => text.into(),
    })
}

/// Takes out what is not content, and makes links absolute.
struct Tidier<'a> {
    base: &'a Url,
    room: usize,
}

impl Tidier<'_> {
    fn tidy(&mut self, node: &Handle, noise: &[&str]) {
        if let NodeData::Element { attrs, .. } = &node.data {
            attrs.borrow_mut().retain_mut(|attribute| self.keeps(attribute));
        }
        let more = NOISE_INSIDE.iter().find(|(outer, _)| *outer == tag(node));
        let more = more.map(|(_, inner)| [noise, &[inner]].concat());
        let noise = more.as_deref().unwrap_or(noise);
        node.children.borrow_mut().retain(|it| !noise.contains(&tag(it)) && !is_frame(it, node));
        node.children.borrow().iter().for_each(|child| self.tidy(child, noise));
        if tag(node) == "table" {
            table::regularise(node);
        }
    }

    /// A link within the page, a script or embedded data is of no use to a model, nor is a tooltip.
    fn keeps(&mut self, attribute: &mut Attribute) -> bool {
        if !matches!(&*attribute.name.local, "href" | "src") {
            return &*attribute.name.local != "title";
        }
        self.room = self.room.saturating_sub(self.base.as_str().len());
        if self.room == 0 || attribute.value.starts_with('#') {
            return false;
        }
        let url = self.base.join(&attribute.value).ok();
        let url = url.filter(|url| !matches!(url.scheme(), "data" | "javascript"));
        url.map(|url| attribute.value = url.as_str().into()).is_some()
    }
}

/// Whether `node` belongs to the site and not to this page.
fn is_frame(node: &Handle, parent: &Handle) -> bool {
    tag(node) == "footer" && tag(parent) == "body"
        || attribute(node, "role").is_some_and(|role| NOISY_ROLES.contains(&&*role))
}

fn find(node: &Handle, is_it: &dyn Fn(&Handle) -> bool) -> Option<Handle> {
    let among_children = || node.children.borrow().iter().find_map(|child| find(child, is_it));
    is_it(node).then(|| node.clone()).or_else(among_children)
}

/// Empty for anything but an element.
fn tag(node: &Handle) -> &str {
    if let NodeData::Element { name, .. } = &node.data { &name.local } else { "" }
}

fn attribute(node: &Handle, name: &str) -> Option<String> {
    let NodeData::Element { attrs, .. } = &node.data else { return None };
    attrs.borrow().iter().find(|it| &*it.name.local == name).map(|it| it.value.to_string())
}

fn own_text(node: &Handle) -> String {
    match node.children.borrow().first().map(|child| &child.data) {
        Some(NodeData::Text { contents }) => contents.borrow().to_string(),
        _ => String::new(),
    }
}
