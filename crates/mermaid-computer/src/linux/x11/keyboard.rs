//! Typing on X11, where a program is sent a key's number and looks up its meaning when it gets
//! round to it. Characters that the layout lacks are put on keys that it leaves empty, and such a
//! key may change again only once the program has caught up.

use std::time::{Duration, Instant};

use mermaid_core::CancellationToken;
use x11rb::connection::Connection;
use x11rb::protocol::Event;
use x11rb::protocol::xkb::{self, ConnectionExt as _};
use x11rb::protocol::xproto::{
    self, ChangeWindowAttributesAux, ClientMessageEvent, ConnectionExt as _, EventMask, Keycode,
    Keysym, ModMask,
};

use super::X11;
use crate::desktop::tap;
use crate::error::{Result, pause};
use crate::linux::keysym::{batch, keysym};
use crate::{Error, Key};

/// How long a program may take to answer a ping.
const PATIENCE: Duration = Duration::from_secs(5);
/// How long a program that takes no pings is given.
const GRACE: Duration = Duration::from_millis(300);

/// The symbols on each key. The first two are those without and with Shift, in the first group.
#[derive(Default)]
pub(super) struct Layout(Vec<(Keycode, Vec<Keysym>)>);

impl Layout {
    /// The key that gives `symbol`, and whether it needs Shift.
    fn find(&self, symbol: Keysym) -> Option<(Keycode, bool)> {
        self.0.iter().find_map(|(code, symbols)| {
            Some((*code, symbols.iter().take(2).position(|&it| it == symbol)? == 1))
        })
    }

    fn empty_keys(&self) -> Vec<Keycode> {
        let is_empty = |symbols: &[Keysym]| symbols.iter().all(|&it| it == x11rb::NO_SYMBOL);
        // The lowest number stands for no key at all, and some programs ignore it.
        self.0.iter().skip(1).filter(|(_, it)| is_empty(it)).map(|(code, _)| *code).collect()
    }
}

impl X11 {
    /// See [`crate::Desktop::prepare_keys`].
    pub(super) fn bind(&mut self, keys: &[Key], cancel: &CancellationToken) -> Result<usize> {
        self.read_layout()?;
        let mut free = self.layout.empty_keys();
        let is_own = |key| {
            let found = self.layout.find(keysym(key));
            found.is_some_and(|(code, _)| self.borrowed.iter().all(|it| it.0 != code))
        };
        let (count, mut wanted) = batch(keys, free.len() + self.borrowed.len(), is_own);
        if count == 0 {
            return Err(no_spare_key());
        }
        let unneeded = self.borrowed.iter().filter(|it| !wanted.contains(&it.1));
        let empty = free.len();
        free.extend(unneeded.map(|it| it.0));
        wanted.retain(|&symbol| self.layout.find(symbol).is_none());
        if wanted.is_empty() {
            return Ok(count);
        }
        if wanted.len() > empty {
            self.let_focus_catch_up(cancel)?;
        }
        self.assign(&free.into_iter().zip(wanted).collect::<Vec<_>>())?;
        self.let_focus_catch_up(cancel)?;
        Ok(count)
    }

    /// See [`crate::Desktop::press`].
    pub(super) fn strike(&self, chord: &[Key]) -> Result<()> {
        let find = |key| self.layout.find(keysym(key)).ok_or_else(no_spare_key);
        let mut codes = Vec::new();
        for &key in chord {
            let (code, shifted) = find(key)?;
            if shifted && !chord.contains(&Key::Shift) {
                codes.push(find(Key::Shift)?.0);
            }
            codes.push(code);
        }
        // Caps Lock, or a second layout, would change what the keys mean.
        let state = self.connection.xkb_get_state(xkb::ID::USE_CORE_KBD.into())?.reply()?;
        let is_plain =
            !state.locked_mods.contains(ModMask::LOCK) && state.locked_group == xkb::Group::M1;
        if !is_plain {
            self.lock(ModMask::default(), xkb::Group::M1)?;
        }
        let outcome = tap(&codes, |code, down| {
            self.fake(
                if down { xproto::KEY_PRESS_EVENT } else { xproto::KEY_RELEASE_EVENT },
                code,
                (0, 0),
            )
        });
        if !is_plain {
            self.lock(state.locked_mods & ModMask::LOCK, state.locked_group)?;
        }
        outcome
    }

    pub(super) fn give_back_keys(&mut self) -> Result<()> {
        if self.borrowed.is_empty() {
            return Ok(());
        }
        self.read_layout()?;
        self.assign(&self.borrowed.iter().map(|it| (it.0, x11rb::NO_SYMBOL)).collect::<Vec<_>>())
    }

    fn lock(&self, caps: ModMask, group: xkb::Group) -> Result<()> {
        let (keyboard, none) = (xkb::ID::USE_CORE_KBD.into(), ModMask::default());
        Ok(self
            .connection
            .xkb_latch_lock_state(keyboard, ModMask::LOCK, caps, true, group, none, false, 0)?
            .check()?)
    }

    fn read_layout(&mut self) -> Result<()> {
        let (first, last) =
            (self.connection.setup().min_keycode, self.connection.setup().max_keycode);
        // Each keyboard has a layout of its own, and the server gives that of the last one used.
        self.fake(xproto::KEY_RELEASE_EVENT, first, (0, 0))?;
        let reply = self.connection.get_keyboard_mapping(first, last - first + 1)?.reply()?;
        let keys = reply.keysyms.chunks(reply.keysyms_per_keycode.max(1).into());
        self.layout = Layout((first..=last).zip(keys.map(<[_]>::to_vec)).collect());
        // A change of layout takes back what was borrowed.
        self.borrowed.retain(|&(code, symbol)| self.layout.find(symbol) == Some((code, false)));
        while self.connection.poll_for_event()?.is_some() {}
        Ok(())
    }

    fn assign(&mut self, keys: &[(Keycode, Keysym)]) -> Result<()> {
        // Xlib misses a change that comes while it is fetching the one before, so all come at once.
        self.connection.grab_server()?;
        for &(code, symbol) in keys {
            // Alone, a letter would be taken for the pair of its small and capital forms.
            self.connection.change_keyboard_mapping(1, code, 2, &[symbol, symbol])?;
        }
        self.connection.ungrab_server()?;
        self.borrowed.extend(keys);
        self.read_layout()
    }

    /// Waits until the focused program has read all that it was sent, which it has when it answers
    /// a ping.
    fn let_focus_catch_up(&self, cancel: &CancellationToken) -> Result<()> {
        let (protocols, ping) = (self.atoms.WM_PROTOCOLS, self.atoms._NET_WM_PING);
        let answers = |&id: &u32| self.numbers(id, protocols).is_some_and(|it| it.contains(&ping));
        let Some(id) = self.focus_among(&self.clients()?)?.filter(answers) else {
            return pause(GRACE, cancel);
        };
        let listen = |events| {
            let events = ChangeWindowAttributesAux::new().event_mask(events);
            self.connection.change_window_attributes(self.root, &events)
        };
        // The answer goes to the root, and repeats the stamp that tells it from a late one.
        let stamp = listen(EventMask::SUBSTRUCTURE_NOTIFY)?.sequence_number() as u32;
        let question = ClientMessageEvent::new(32, id, protocols, [ping, stamp, id, 0, 0]);
        self.connection.send_event(false, id, EventMask::NO_EVENT, question)?.ignore_error();
        self.connection.flush()?;
        let outcome = self.await_answer([ping, stamp], cancel);
        listen(EventMask::NO_EVENT)?.check()?;
        outcome
    }

    fn await_answer(&self, opening: [u32; 2], cancel: &CancellationToken) -> Result<()> {
        let start = Instant::now();
        while start.elapsed() < PATIENCE {
            match self.connection.poll_for_event()? {
                Some(Event::ClientMessage(it)) if it.data.as_data32().starts_with(&opening) => {
                    return Ok(());
                }
                Some(_) => {}
                None => pause(Duration::from_millis(2), cancel)?,
            }
        }
        Err(Error::Refused(
            "The focused program is not responding. Wait for it, and try again.".into(),
        ))
    }
}

fn no_spare_key() -> Error {
    Error::Refused(
        "The keyboard layout lacks that character, and has no spare key to put it on. Ask the user \
         to reload the layout with setxkbmap."
            .into(),
    )
}
