"""A window titled Probe, with a rose target and a text box, that reports what it receives.

clicks     [x, y, button] of each press, measured from the middle of the target
text       what the box holds
shortcuts  each key that came with Ctrl
scrolled   notches [right, down]
held       how many keys and buttons are down
"""

import json

import gi

gi.require_version("Gtk", "3.0")
gi.require_version("Gdk", "3.0")
from gi.repository import Gdk, GLib, Gtk

SIDE = 40
state = {"clicks": [], "text": "", "shortcuts": [], "scrolled": [0, 0], "focused": False}
held = set()


def report(**changes):
    state.update(changes, held=len(held))
    print(json.dumps(state), flush=True)


def on_button(_, event):
    if event.type == Gdk.EventType.BUTTON_PRESS:
        held.add(("button", event.button))
        state["clicks"].append([event.x - SIDE / 2, event.y - SIDE / 2, event.button])
    elif event.type == Gdk.EventType.BUTTON_RELEASE:
        held.discard(("button", event.button))
    report()


def on_scroll(_, event):
    # On Wayland the deltas are used, since GTK 3 names a sideways notch the wrong way round there.
    smooth = [(delta > 0) - (delta < 0) for delta in (event.delta_x, event.delta_y)]
    x, y = [(0, -1), (0, 1), (-1, 0), (1, 0), smooth][event.direction]
    report(scrolled=[state["scrolled"][0] + x, state["scrolled"][1] + y])


def on_key(_, event):
    is_press = event.type == Gdk.EventType.KEY_PRESS
    (held.add if is_press else held.discard)(event.hardware_keycode)
    name = Gdk.keyval_name(event.keyval)
    is_shortcut = event.state & Gdk.ModifierType.CONTROL_MASK and not name.endswith("_L")
    if is_press and is_shortcut:
        state["shortcuts"].append("ctrl+" + name)
    report()
    return bool(is_shortcut)


GLib.set_prgname("probe")
style = Gtk.CssProvider()
style.load_from_data(b"#target { background: #ff0080 }")
target = Gtk.EventBox(name="target", width_request=SIDE, height_request=SIDE)
target.get_style_context().add_provider(style, Gtk.STYLE_PROVIDER_PRIORITY_USER)
target.add_events(Gdk.EventMask.SCROLL_MASK | Gdk.EventMask.SMOOTH_SCROLL_MASK)
target.connect("button-press-event", on_button)
target.connect("button-release-event", on_button)
target.connect("scroll-event", on_scroll)

box = Gtk.TextView(width_request=400, height_request=100, wrap_mode=Gtk.WrapMode.CHAR)
box.get_buffer().connect("changed", lambda buffer: report(text=buffer.props.text))

layout = Gtk.Layout()
layout.put(target, 310, 60)
layout.put(box, 20, 150)
window = Gtk.Window(title="Probe", default_width=500, default_height=300)
window.add(layout)
window.connect("key-press-event", on_key)
window.connect("key-release-event", on_key)
window.connect("notify::is-active", lambda *_: report(focused=window.is_active()))
window.connect("map-event", lambda *_: report())
window.show_all()
box.grab_focus()
Gtk.main()
