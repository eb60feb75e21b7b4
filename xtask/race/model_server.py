"""The scripted model server. It has its own process, so nothing delays its timestamps."""

import itertools
import json
import multiprocessing
import re
import select
import socket
import threading
import time
from dataclasses import dataclass
from multiprocessing.connection import Connection
from typing import IO, Self

import wire

PORT = 8787  # The network namespace is private, so the port is always free.
ORIGIN = f"http://127.0.0.1:{PORT}"

_HAS_TOOLS = re.compile(rb'"tools": ?\[\s*\{')
_STREAMS = re.compile(rb'"stream": ?true')
_SSE_HEAD = (
    b"HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\nTransfer-Encoding: chunked\r\n\r\n"
)
_LAST_CHUNK = b"0\r\n\r\n"


@dataclass(frozen=True)
class Step:
    """Send `reply` to the next request that offers tools and contains `expect`."""

    expect: str
    reply: wire.Reply
    pause: float = 0.0  # Seconds before each event; zero sends as fast as accepted.


@dataclass
class Exchange:
    """One request. Times are `time.monotonic()`, which all processes share."""

    path: str
    body: bytes
    received: float  # The last byte of the request arrived.
    scripted: bool = False
    started: float = 0.0  # The reply was encoded and about to be written.
    closed: float = 0.0  # The client hung up during a paced reply.


class ModelServer:
    """Serves `script` for the length of a `with` block."""

    def __init__(self, script: list[Step]) -> None:
        self._control, theirs = multiprocessing.Pipe()
        self._process = multiprocessing.get_context("fork").Process(
            target=_Service(script).run, args=(theirs,), daemon=True
        )

    def __enter__(self) -> Self:
        self._process.start()
        self._control.recv()
        return self

    def __exit__(self, *_: object) -> None:
        self._process.kill()
        self._process.join()
        self._control.close()

    @property
    def pid(self) -> int:
        assert self._process.pid is not None
        return self._process.pid

    def exchanges(self) -> list[Exchange]:
        """Every request so far, side requests included."""
        self._control.send(None)
        log: list[Exchange] = self._control.recv()
        return log

    def scripted(self) -> list[Exchange]:
        """The requests that matched a step, in order."""
        return [exchange for exchange in self.exchanges() if exchange.scripted]


class _Service:
    def __init__(self, script: list[Step]) -> None:
        self._script = list(script)
        self._log: list[Exchange] = []
        self._lock = threading.Lock()
        self._ids = itertools.count(time.monotonic_ns())

    def run(self, control: Connection) -> None:
        listener = socket.create_server(("127.0.0.1", PORT))
        threading.Thread(target=self._accept, args=(listener,), daemon=True).start()
        control.send(None)
        while True:
            control.recv()
            control.send(list(self._log))

    def _accept(self, listener: socket.socket) -> None:
        while True:
            client, _ = listener.accept()
            client.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            threading.Thread(target=self._converse, args=(client,), daemon=True).start()

    def _converse(self, client: socket.socket) -> None:
        with client, open(client.fileno(), "rb", 1 << 16, closefd=False) as reader:
            try:
                while exchange := _read_request(reader):
                    self._log.append(exchange)
                    self._answer(client, exchange)
            except OSError:
                pass  # Clients may hang up whenever they like.

    def _take_step(self, body: bytes) -> Step | None:
        with self._lock:
            due = self._script and body.rfind(self._script[0].expect.encode()) >= 0
            return self._script.pop(0) if due and _HAS_TOOLS.search(body) else None

    def _answer(self, client: socket.socket, exchange: Exchange) -> None:
        tokens = len(exchange.body) // 4
        encode = wire.ENCODERS.get(exchange.path)
        if encode is None or not _STREAMS.search(exchange.body):
            _send_json(client, wire.side_answer(exchange.path, tokens))
            return
        step = self._take_step(exchange.body)
        exchange.scripted = step is not None
        step = step or Step("", wire.Reply(["ok"]))
        events = encode(step.reply, str(next(self._ids)), tokens)
        chunks = (b"%x\r\n%s\r\n" % (len(event), event) for event in events)
        if not step.pause:
            response = b"".join([_SSE_HEAD, *chunks, _LAST_CHUNK])
            exchange.started = time.monotonic()
            client.sendall(response)
            return
        exchange.started = time.monotonic()
        client.sendall(_SSE_HEAD)
        hangup = select.poll()
        hangup.register(client, select.POLLRDHUP)
        for chunk in chunks:
            if hangup.poll(step.pause * 1000):
                exchange.closed = time.monotonic()
                return
            client.sendall(chunk)
        client.sendall(_LAST_CHUNK)


def _read_request(reader: IO[bytes]) -> Exchange | None:
    request_line = reader.readline().split()
    if len(request_line) < 2:
        return None
    headers: dict[bytes, bytes] = {}
    while line := reader.readline().strip():
        name, _, value = line.lower().partition(b":")
        headers[name] = value.strip()
    if headers.get(b"transfer-encoding") == b"chunked":
        parts = []
        while size := int(reader.readline().strip() or b"0", 16):
            parts.append(reader.read(size))
            reader.readline()
        reader.readline()
        body = b"".join(parts)
    else:
        body = reader.read(int(headers.get(b"content-length", 0)))
    return Exchange(request_line[1].decode().partition("?")[0], body, time.monotonic())


def _send_json(client: socket.socket, answer: wire.Json | None) -> None:
    status, body = (b"200 OK", json.dumps(answer).encode()) if answer else (b"404 Not Found", b"")
    head = b"HTTP/1.1 %s\r\nContent-Type: application/json\r\nContent-Length: %d\r\n\r\n"
    client.sendall(head % (status, len(body)) + body)
