"""A desktop portal that reports its calls, beside a Wayland compositor that offers nothing."""

import json
import pathlib
import shutil
import socket
import struct
import sys
import threading

from gi.repository import Gio, GLib
from gi.repository.GLib import Variant

user = sys.argv[1]
calls = []
SESSION = "/org/freedesktop/portal/desktop/session/1/mermaid"
# GLib turns away a call whose types differ from these.
INTERFACES = {
    "RemoteDesktop": {
        "CreateSession": "a{sv}",
        "SelectDevices": "o a{sv}",
        "Start": "o s a{sv}",
        "NotifyPointerMotionAbsolute": "o a{sv} u d d",
        "NotifyPointerButton": "o a{sv} i u",
        "NotifyPointerAxisDiscrete": "o a{sv} u i",
        "NotifyKeyboardKeysym": "o a{sv} i u",
    },
    "ScreenCast": {"SelectSources": "o a{sv}"},
    "Screenshot": {"Screenshot": "s a{sv}"},
}


def compositor(listener):
    while True:
        client = listener.accept()[0].makefile("rwb")
        while request := client.read(12):
            _, opcode, _, new_id = struct.unpack("IHHI", request)
            if opcode == 0:  # sync, which is answered by done
                client.write(struct.pack("IHHI", new_id, 0, 12, 0))
                client.flush()


def report(*call):
    calls.extend([call] if call else [])
    print(json.dumps({"calls": calls}), flush=True)


def results(method):
    if method == "CreateSession":
        return {"session_handle": Variant("s", SESSION)}
    if method == "Screenshot":
        return {
            "uri": Variant(
                "s", pathlib.Path(shutil.copy("screen.png", "shot ä.png")).resolve().as_uri()
            )
        }
    if method != "Start":
        return {}
    size = Variant("(ii)", (200, 100))
    streams = [
        (stream, {"id": Variant("s", "m"), "position": Variant("(ii)", (x, 0)), "size": size})
        for stream, x in [(7, 0), (8, -200)][: 1 if user == "shares one monitor" else 2]
    ]
    return {
        "clipboard_enabled": Variant("b", False),
        "streams": Variant("a(ua{sv})", streams),
        "devices": Variant("u", 0 if user == "only shows" else 3),
    }


def on_call(bus, sender, _path, _interface, method, arguments, invocation):
    if method.startswith("Notify") or method == "Close":
        report(method, *arguments.unpack()[2:])
        return invocation.return_value(None)
    options = arguments.unpack()[-1]
    if method != "Screenshot":
        report(method, *([options["types"]] if "types" in options else []))
    handle = f"/org/freedesktop/portal/desktop/request/1/t{invocation.get_message().get_serial()}"
    if method == "Start" and user == "is away":
        serve(handle, "Request", {"Close": ""})
    else:
        answer = Variant(
            "(ua{sv})", (int(method == "Start" and user == "refuses"), results(method))
        )
        bus.emit_signal(sender, handle, "org.freedesktop.portal.Request", "Response", answer)
    invocation.return_value(Variant("(o)", (handle,)))


def serve(path, interface, methods):
    xml = f'<node><interface name="org.freedesktop.portal.{interface}">'
    for name, types in methods.items():
        xml += f'<method name="{name}">' + "".join(f'<arg type="{it}"/>' for it in types.split())
        if not name.startswith("Notify") and name != "Close":
            xml += '<arg type="o" direction="out"/>'
        xml += "</method>"
    bus.register_object(
        path, Gio.DBusNodeInfo.new_for_xml(xml + "</interface></node>").interfaces[0], on_call
    )


listener = socket.create_server("wayland-0", family=socket.AF_UNIX)
threading.Thread(target=compositor, args=[listener], daemon=True).start()
bus = Gio.bus_get_sync(Gio.BusType.SESSION)
for interface, methods in INTERFACES.items():
    serve("/org/freedesktop/portal/desktop", interface, methods)
name = "org.example.Other" if user == "has no portal" else "org.freedesktop.portal.Desktop"
Gio.bus_own_name_on_connection(bus, name, Gio.BusNameOwnerFlags.NONE, lambda *_: report())
GLib.MainLoop().run()
