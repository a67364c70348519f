"""Stands between NATS and its clients, and holds back, delays or loses the very messages that a test names.

    with Proxy(nats_url) as proxy:  # clients connect to `proxy.url`
        held = proxy.withhold(lambda frame: frame.subject == "baton.clock", most=1)
        eventually(lambda: held.frames)
        held.deliver()  # or `held.lose()`

It runs in threads, so it serves async tests and child processes alike.
"""

import math
import socket
import threading
from contextlib import suppress
from typing import NamedTuple
from urllib.parse import urlsplit

_HOST = "127.0.0.1"


class Frame(NamedTuple):
    """One operation of the NATS protocol. Only messages have a subject."""

    to_server: bool
    raw: bytes
    subject: str = ""
    reply: str = ""
    headers: bytes = b""
    payload: bytes = b""


class _Way:
    """One direction of one connection. It stays open for what is held, as a network would."""

    def __init__(self, source, target, to_server):
        self.source, self.target, self.to_server = source, target, to_server
        self.held, self.ended = 0, False
        self.lock = threading.RLock()

    def frames(self):
        with suppress(OSError), self.source.makefile("rb") as stream:
            while (line := stream.readline()).endswith(b"\n"):
                verb, *words = line.decode(errors="replace").split()
                if verb not in ("PUB", "HPUB", "MSG", "HMSG"):
                    yield Frame(self.to_server, line)
                    continue
                size = int(words.pop())
                split = int(words.pop()) if verb.startswith("H") else 0
                reply = "".join(words[1 if self.to_server else 2 :])
                body = stream.read(size + 2)
                yield Frame(self.to_server, line + body, words[0], reply, body[:split], body[split:size])

    def send(self, frame):
        with self.lock, suppress(OSError):
            self.target.sendall(frame.raw)

    def settle(self, held=0, ended=False):
        with self.lock, suppress(OSError):
            self.held, self.ended = self.held + held, self.ended or ended
            if self.ended and not self.held:
                self.target.shutdown(socket.SHUT_WR)


class Held:
    """`frames` are those caught so far."""

    def __init__(self, wanted, most, seconds=None):
        self.frames = []
        self._wanted, self._most, self._seconds = wanted, most, seconds
        self._waiting = []
        self._lock = threading.RLock()

    def deliver(self):
        """Send them on, late, and catch no more."""
        self._end(deliver=True)

    def lose(self):
        """Drop them, and catch no more."""
        self._end(deliver=False)

    def _end(self, deliver):
        with self._lock:
            self._most = 0
            while self._waiting:
                self._let_one_go(deliver)

    def _let_one_go(self, deliver=True):
        with self._lock:
            if self._waiting:
                way, frame = self._waiting.pop(0)
                if deliver:
                    way.send(frame)
                way.settle(held=-1)

    def catches(self, way, frame):
        with self._lock:
            if len(self.frames) >= self._most or not self._wanted(frame):
                return False
            way.settle(held=1)
            self._waiting.append((way, frame))
            self.frames.append(frame)
        if self._seconds is not None:
            threading.Timer(self._seconds, self._let_one_go).start()
        return True


class Proxy:
    def __init__(self, nats_url):
        server = urlsplit(nats_url)
        self._server = server.hostname, server.port
        self._listener = socket.create_server((_HOST, 0))
        credentials = "".join(server.netloc.rpartition("@")[:2])
        self.url = f"nats://{credentials}{_HOST}:{self._listener.getsockname()[1]}"
        self._rules, self._sockets = [], []

    def __enter__(self):
        threading.Thread(target=self._accept, daemon=True).start()
        return self

    def __exit__(self, *_):
        for held in self._rules:
            held.lose()
        self._sockets.append(self._listener)
        self.disconnect()

    def withhold(self, wanted, most=math.inf):
        """Hold back the frames for which `wanted(frame)` is true, while the others pass."""
        return self._add(Held(wanted, most))

    def delay(self, wanted, seconds):
        return self._add(Held(wanted, math.inf, seconds))

    def stall(self, first=lambda frame: True):
        """Hold back the first frame for which `first(frame)` is true, and all after it, both ways."""
        held = Held(lambda frame: held.frames or first(frame), math.inf)
        return self._add(held)

    def disconnect(self):
        """Break the present connections. Clients may connect again."""
        while self._sockets:
            with self._sockets.pop() as connection, suppress(OSError):
                connection.shutdown(socket.SHUT_RDWR)

    def _add(self, held):
        self._rules.append(held)
        return held

    def _accept(self):
        with suppress(OSError):
            while True:
                self._join(self._listener.accept()[0])

    def _join(self, client):
        try:
            server = socket.create_connection(self._server)
        except OSError:
            client.close()
            return
        self._sockets += client, server
        for way in _Way(client, server, to_server=True), _Way(server, client, to_server=False):
            way.target.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            threading.Thread(target=self._carry, args=[way], daemon=True).start()

    def _carry(self, way):
        for frame in way.frames():
            if not any(held.catches(way, frame) for held in self._rules):
                way.send(frame)
        way.settle(ended=True)
