//! Putting a table in the one shape that the converter keeps whole. It drops a `th` in a body row, a
//! `td` in the header and every header row but one, and makes paragraphs of a table with no header.

use std::rc::Rc;

use html5ever::{QualName, ns};
use markup5ever_rcdom::{Handle, Node, NodeData};

use super::{find, tag};

/// What a cell of Markdown cannot hold. With no header, such a table only lays the page out.
const BLOCKS: &[&str] = &["table", "pre", "h1", "h2", "h3", "h4", "ul", "ol", "blockquote"];

/// Leaves `table` with its caption, a head of at most one row, and a body of plain cells.
pub(super) fn regularise(table: &Handle) {
    let holds = |tags: &[&str]| {
        let children = table.children.borrow();
        children.iter().any(|child| find(child, &|it| tags.contains(&tag(it))).is_some())
    };
    if !holds(&["th", "thead"]) && holds(BLOCKS) {
        return;
    }
    let (mut parts, sections): (Vec<_>, Vec<_>) =
        table.children.take().into_iter().partition(|it| tag(it) == "caption");
    let (mut head, mut body) = (Vec::new(), Vec::new());
    for section in &sections {
        for row in take(section, &["tr"]) {
            let cells = take(&row, &["th", "td"]);
            let looks_like_header = tag(section) == "thead"
                || cells.iter().skip(usize::from(cells.len() > 1)).all(|it| tag(it) == "th");
            let is_header = looks_like_header && head.is_empty() && body.is_empty();
            let (rows, kind) = if is_header { (&mut head, "th") } else { (&mut body, "td") };
            let cells = cells.iter().map(|cell| element(kind, cell.children.take()));
            rows.push(element("tr", cells.collect()));
        }
    }
    parts.extend([element("thead", head), element("tbody", body)]);
    adopt(table, parts);
}

/// Empties `node`, and gives those of its children that have one of these `tags`.
fn take(node: &Handle, tags: &[&str]) -> Vec<Handle> {
    node.children.take().into_iter().filter(|it| tags.contains(&tag(it))).collect()
}

fn element(tag: &str, children: Vec<Handle>) -> Handle {
    let node = Node::new(NodeData::Element {
        name: QualName::new(None, ns!(html), tag.into()),
        attrs: Default::default(),
        template_contents: Default::default(),
        mathml_annotation_xml_integration_point: false,
    });
    adopt(&node, children);
    node
}

fn adopt(parent: &Handle, children: Vec<Handle>) {
    children.iter().for_each(|child| child.parent.set(Some(Rc::downgrade(parent))));
    parent.children.replace(children);
}
