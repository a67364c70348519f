"""`/healthz`, `/readyz` and `/metrics` of any role, served from a thread."""

import asyncio
import socket
import time
from collections.abc import Callable, Iterable
from socketserver import ThreadingMixIn
from threading import Thread
from typing import Any, Final
from wsgiref.simple_server import WSGIRequestHandler, WSGIServer, make_server
from wsgiref.types import StartResponse, WSGIEnvironment

from prometheus_client import make_wsgi_app

_STUCK_SECONDS: Final = 60
_PULSE_SECONDS: Final = 1


class _QuietHandler(WSGIRequestHandler):
    timeout = 10

    def log_message(self, format: str, *args: Any) -> None:
        pass


class Probes:
    def __init__(self) -> None:
        # The role replaces it. It is called from the probes' thread.
        self.unready_because: Callable[[], str | None] = lambda: "waiting for NATS"
        self._alive_at = time.monotonic()
        self._metrics = make_wsgi_app()

    def pulse(self) -> None:
        """From now on, the running event loop shows that it turns."""
        self._alive_at = time.monotonic()
        asyncio.get_running_loop().call_later(_PULSE_SECONDS, self.pulse)

    def listen(self, host: str, port: int) -> None:
        """Raises OSError if the address cannot be had."""

        class Server(ThreadingMixIn, WSGIServer):
            address_family = socket.AF_INET6 if ":" in host else socket.AF_INET
            daemon_threads = True

            def handle_error(self, request: Any, client_address: Any) -> None:
                """A caller that hangs up or falls silent is no news."""

        server = make_server(host, port, self._answer, Server, _QuietHandler)
        Thread(target=server.serve_forever, name="probes", daemon=True).start()

    def _answer(self, environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        path = environ["PATH_INFO"]
        if path == "/metrics":
            return self._metrics(environ, start_response)  # type: ignore[no-any-return]
        stuck = "the event loop is stuck" if time.monotonic() - self._alive_at > _STUCK_SECONDS else None
        problems = {"/healthz": stuck, "/readyz": stuck or self.unready_because()}
        if path not in problems:
            status, body = "404 Not Found", "try /healthz, /readyz or /metrics"
        else:
            status, body = "503 Service Unavailable" if problems[path] else "200 OK", problems[path] or "ok"
        start_response(status, [("Content-Type", "text/plain")])
        return [f"{body}\n".encode()]
