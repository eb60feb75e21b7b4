//! What X11 says of windows, with a window manager or without.

use x11rb::protocol::xproto::{
    self, Atom, AtomEnum, ConnectionExt, GetPropertyReply, InputFocus, MapState,
};

use super::X11;
use crate::error::Result;
use crate::{Rect, Window};

type Id = xproto::Window;

impl X11 {
    /// The applications' windows, front first.
    pub(super) fn clients(&self) -> Result<Vec<Id>> {
        let mut clients = match self.managed_clients() {
            Some(clients) => clients,
            None => self.connection.query_tree(self.root)?.reply()?.children,
        };
        clients.reverse();
        Ok(clients)
    }

    fn managed_clients(&self) -> Option<Vec<Id>> {
        self.numbers(self.root, self.atoms._NET_CLIENT_LIST_STACKING)
            .or_else(|| self.numbers(self.root, self.atoms._NET_CLIENT_LIST))
    }

    /// The one of `clients` that keys go to.
    pub(super) fn focus_among(&self, clients: &[Id]) -> Result<Option<Id>> {
        let mut id = self.connection.get_input_focus()?.reply()?.focus;
        if id == u32::from(InputFocus::POINTER_ROOT) || id == self.root {
            id = self.connection.query_pointer(self.root)?.reply()?.child;
        }
        // The focus is often on a part of the window.
        while id != x11rb::NONE && !clients.contains(&id) {
            id = self.connection.query_tree(id)?.reply().map_or(x11rb::NONE, |tree| tree.parent);
        }
        Ok(Some(id).filter(|&id| id != x11rb::NONE))
    }

    /// Nothing, if it is hidden, is a menu, or has just closed.
    pub(super) fn describe(&self, id: Id, focused: bool) -> Option<Window> {
        let state = self.connection.get_window_attributes(id).ok()?.reply().ok()?;
        if state.map_state != MapState::VIEWABLE || state.override_redirect {
            return None;
        }
        let size = self.connection.get_geometry(id).ok()?.reply().ok()?;
        let corner =
            self.connection.translate_coordinates(id, self.root, 0, 0).ok()?.reply().ok()?;
        let border = self.numbers(id, self.atoms._NET_FRAME_EXTENTS).unwrap_or_default();
        let [left, right, top, bottom] =
            <[u32; 4]>::try_from(border).unwrap_or_default().map(|it| i32::from(it as u16));
        let (x, y) = (i32::from(corner.dst_x), i32::from(corner.dst_y));
        let (width, height) = (i32::from(size.width), i32::from(size.height));
        let title = self
            .text(id, self.atoms._NET_WM_NAME)
            .or_else(|| self.text(id, AtomEnum::WM_NAME.into()));
        let class = self.text(id, AtomEnum::WM_CLASS.into()).unwrap_or_default();
        Some(Window {
            id: id.into(),
            title: title.unwrap_or_default(),
            app: class.split_terminator('\0').next_back().unwrap_or_default().into(),
            pid: self.numbers(id, self.atoms._NET_WM_PID).and_then(|it| it.first().copied()),
            area: Rect::between(x - left, y - top, x + width + right, y + height + bottom),
            focused,
        })
    }

    pub(super) fn is_menu_at(&self, (x, y): (i16, i16)) -> Result<bool> {
        let top = self.connection.translate_coordinates(self.root, self.root, x, y)?.reply()?.child;
        // Some window managers mark their frames as they would a menu, but those hold a client.
        let clients = self.clients()?;
        let is_frame = self
            .connection
            .query_tree(top)?
            .reply()
            .is_ok_and(|tree| tree.children.iter().any(|it| clients.contains(it)));
        let state = self.connection.get_window_attributes(top)?.reply();
        Ok(!is_frame && state.is_ok_and(|state| state.override_redirect))
    }

    /// Does a window manager's part in a click where there is none: gives the window the keyboard.
    pub(super) fn focus_if_unmanaged(&self) -> Result<()> {
        let root = self.connection.get_window_attributes(self.root)?.reply()?;
        let under = self.connection.query_pointer(self.root)?.reply()?.child;
        if !root.all_event_masks.contains(xproto::EventMask::SUBSTRUCTURE_REDIRECT)
            && self.describe(under, false).is_some()
        {
            self.connection
                .set_input_focus(InputFocus::POINTER_ROOT, under, x11rb::CURRENT_TIME)?
                .ignore_error();
        }
        Ok(())
    }

    pub(super) fn numbers(&self, id: Id, name: Atom) -> Option<Vec<u32>> {
        Some(self.property(id, name)?.value32()?.collect())
    }

    fn text(&self, id: Id, name: Atom) -> Option<String> {
        Some(String::from_utf8_lossy(&self.property(id, name)?.value).into_owned())
    }

    fn property(&self, id: Id, name: Atom) -> Option<GetPropertyReply> {
        const MOST_WORDS: u32 = 4096;
        let asked = self.connection.get_property(false, id, name, AtomEnum::ANY, 0, MOST_WORDS);
        asked.ok()?.reply().ok().filter(|reply| reply.type_ != x11rb::NONE)
    }
}
