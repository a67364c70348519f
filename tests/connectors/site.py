"""A web server that answers as a test tells it."""

import threading
from collections import defaultdict
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        path = self.path.partition("?")[0]
        self.server.asked[path].append(self)
        status, body, *headers = self.server.pages[path](len(self.server.asked[path]))
        with suppress(OSError):
            self.send_response(status)
            for header in (*headers, ("Content-Length", len(body))):
                self.send_header(*header)
            self.end_headers()
            self.wfile.write(body.encode())

    def log_message(self, *_):
        pass


class Site(ThreadingHTTPServer):
    def __init__(self, host="127.0.0.1"):
        super().__init__((host, 0), _Handler)
        self.pages, self.asked = {}, defaultdict(list)
        self.closing = threading.Event()
        threading.Thread(target=self.serve_forever, args=[0.02], daemon=True).start()

    def page(self, path, answer):
        """`answer` is given the request's number, from 1, and gives a status, a body and any headers."""
        self.pages[path] = answer
        return f"http://{self.server_address[0]}:{self.server_port}{path}"

    def __exit__(self, *_):
        self.closing.set()
        self.shutdown()
        self.server_close()
