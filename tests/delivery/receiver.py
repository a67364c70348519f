"""An HTTP server on loopback that notes each request, and answers as a test has told it to."""

import json
import threading
import time
from collections import defaultdict
from contextlib import suppress
from email.message import Message
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple

from tests.support import eventually


class Heard(NamedTuple):
    method: str
    target: str
    headers: Message
    body: bytes
    at: float

    @property
    def json(self):
        return json.loads(self.body)

    @property
    def key(self):
        return self.headers["Idempotency-Key"]


class Reply(NamedTuple):
    status: int
    headers: dict = {}  # noqa: RUF012
    content: object = b""  # bytes, or any number of them in turn


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def answer(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        heard, receiver = Heard(self.command, self.path, self.headers, body, time.time()), self.server
        name = self.path[1:].partition("?")[0].partition("/")[0]
        receiver.heard[name].append(heard)
        given = receiver.answers.get(name, 200)
        given = given(heard) if callable(given) else given
        status, headers, content = Reply(*given) if isinstance(given, tuple) else Reply(given)
        if status < 300:
            receiver.taken[name].append(heard)
        self.send_response(status)
        for header in headers.items():
            self.send_header(*header)
        if isinstance(content, bytes):
            self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        for part in [content] if isinstance(content, bytes) else content:
            self.wfile.write(part)

    do_GET = do_POST = do_PUT = answer

    def handle(self):
        with suppress(OSError):
            super().handle()

    def log_message(self, *_):
        pass


class Receiver(ThreadingHTTPServer):
    """By a path's first part: `answers` has a status, a tuple with headers and content too, or a function."""

    request_queue_size = 1024
    block_on_close = False

    def __init__(self, host="127.0.0.1", port=0, tls=None):
        super().__init__((host, port), _Handler)
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True)
        self.port = self.server_address[1]
        self.url = f"{'https' if tls else 'http'}://{host}:{self.port}"
        self.answers, self.heard, self.taken = {}, defaultdict(list), defaultdict(list)
        self.closing = threading.Event()
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def __exit__(self, *_):
        self.closing.set()
        self.shutdown()
        self.server_close()

    def hang(self, _):
        self.closing.wait()
        return 500

    def in_turn(self, name, *answers):
        """And then 200."""
        queue = iter(answers)
        self.answers[name] = lambda _: next(queue, 200)

    def values(self, name, at_least):
        """Of the outputs that it has taken, once there are so many."""
        eventually(lambda: len(self.taken[name]) >= at_least)
        return [each.json["value"] for each in self.taken[name]]
