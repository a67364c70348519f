"""Stands in for a ClusterIP Service: a new connection goes to `target`, and an open one stays where it is."""

import socket
import socketserver
import threading
from contextlib import suppress


class Balancer(socketserver.ThreadingTCPServer):
    daemon_threads = True

    def __init__(self, target):
        super().__init__(("127.0.0.1", 0), None)
        self.address = f"127.0.0.1:{self.server_address[1]}"
        self.target = target
        self.connections = []  # the target of each

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def finish_request(self, client, address):
        self.connections.append(target := self.target)
        with suppress(OSError), socket.create_connection(("127.0.0.1", target.port)) as server:
            threading.Thread(target=_carry, args=[client, server], daemon=True).start()
            _carry(server, client)


def _carry(source, target):
    with suppress(OSError):
        target.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        while data := source.recv(2**16):
            target.sendall(data)
    with suppress(OSError):
        target.shutdown(socket.SHUT_RDWR)
