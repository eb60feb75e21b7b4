//! The windows, from sway's own socket. No Wayland protocol says where a window is, or whose.

use std::io::{self, Read, Write};
use std::os::unix::net::UnixStream;
use std::path::Path;
use std::time::Duration;

use crate::error::Result;
use crate::{Error, Rect, Window};

const MAGIC: &[u8] = b"i3-ipc";
const GET_TREE: u32 = 4;

#[derive(Default, serde::Deserialize)]
#[serde(default)]
struct Node {
    id: u64,
    name: Option<String>,
    app_id: Option<String>,
    window_properties: Option<X11Properties>,
    pid: Option<u32>,
    rect: Rect,
    focused: bool,
    visible: Option<bool>,
    nodes: Vec<Node>,
    floating_nodes: Vec<Node>,
}

#[derive(serde::Deserialize)]
struct X11Properties {
    class: Option<String>,
}

pub(super) fn windows(socket: &Path) -> Result<Vec<Window>> {
    let tree = tree(socket).map_err(|cause| {
        Error::Unavailable(format!(
            "sway does not answer at {} ({cause}). Check SWAYSOCK.",
            socket.display()
        ))
    })?;
    let mut windows = Vec::new();
    collect(tree, &mut windows);
    Ok(windows)
}

fn tree(socket: &Path) -> io::Result<Node> {
    let mut stream = UnixStream::connect(socket)?;
    stream.set_read_timeout(Some(Duration::from_secs(10)))?;
    stream.write_all(&[MAGIC, &0_u32.to_ne_bytes(), &GET_TREE.to_ne_bytes()].concat())?;
    let mut header = [0; 14];
    stream.read_exact(&mut header)?;
    let [.., a, b, c, d, _, _, _, _] = header;
    let mut body = Vec::new();
    stream.take(u32::from_ne_bytes([a, b, c, d]).into()).read_to_end(&mut body)?;
    Ok(serde_json::from_slice(&body)?)
}

/// Floating windows lie over tiled ones, and the last of them is in front.
fn collect(node: Node, windows: &mut Vec<Window>) {
    if node.visible == Some(true) {
        windows.push(Window {
            id: node.id,
            title: node.name.unwrap_or_default(),
            app: node.app_id.or(node.window_properties.and_then(|it| it.class)).unwrap_or_default(),
            pid: node.pid,
            area: node.rect,
            focused: node.focused,
        });
    }
    for child in node.floating_nodes.into_iter().rev().chain(node.nodes) {
        collect(child, windows);
    }
}
