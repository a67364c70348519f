"""Ports on loopback."""

import socket
from typing import Final

HOST: Final = "127.0.0.1"


def claimable(port: int) -> int:
    """`port` if a server could listen on it now, or any such port for 0. Raises OSError otherwise."""
    with socket.create_server((HOST, port)) as listener:
        return int(listener.getsockname()[1])


def kept_if_free(port: int) -> int:
    """`port`, or 0 if something else has taken it."""
    try:
        return port and claimable(port)
    except OSError:
        return 0
