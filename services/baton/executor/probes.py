"""`/healthz`, `/readyz` and `/metrics`, served from a thread."""

import socket
import time
from collections.abc import Iterable
from socketserver import ThreadingMixIn
from threading import Thread
from typing import Any, Final
from wsgiref.simple_server import WSGIRequestHandler, WSGIServer, make_server
from wsgiref.types import StartResponse, WSGIEnvironment

from prometheus_client import REGISTRY, make_wsgi_app

from baton.executor.metrics import Metrics
from baton.protocol.members import Member

_STUCK_SECONDS: Final = 60


class Vitals:
    """What the event loop publishes for the probes' thread to read."""

    def __init__(self) -> None:
        self.metrics = Metrics(lambda: self.standing)
        self.standing: Member | None = None
        self.unready_because: str | None = "starting"
        self.alive_at = time.monotonic()


class _QuietHandler(WSGIRequestHandler):
    timeout = 10

    def log_message(self, format: str, *args: Any) -> None:
        pass


def serve_probes(host: str, port: int, vitals: Vitals) -> None:
    """Raises OSError if the address cannot be had."""
    REGISTRY.register(vitals.metrics)
    metrics = make_wsgi_app()

    def app(environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        path = environ["PATH_INFO"]
        if path == "/metrics":
            return metrics(environ, start_response)  # type: ignore[no-any-return]
        stuck = "the event loop is stuck" if time.monotonic() - vitals.alive_at > _STUCK_SECONDS else None
        problems = {"/healthz": stuck, "/readyz": stuck or vitals.unready_because}
        if path not in problems:
            status, body = "404 Not Found", "try /healthz, /readyz or /metrics"
        else:
            status, body = "503 Service Unavailable" if problems[path] else "200 OK", problems[path] or "ok"
        start_response(status, [("Content-Type", "text/plain")])
        return [f"{body}\n".encode()]

    class Server(ThreadingMixIn, WSGIServer):
        address_family = socket.AF_INET6 if ":" in host else socket.AF_INET
        daemon_threads = True

    server = make_server(host, port, app, Server, _QuietHandler)
    Thread(target=server.serve_forever, name="probes", daemon=True).start()
