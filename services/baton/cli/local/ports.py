"""Ports on loopback."""

import secrets
import socket
from typing import Final

HOST: Final = "127.0.0.1"
# Below those that the system hands out, one of which another process could get before its server listens.
_OWN_PORTS: Final = range(20_000, 32_768)
_TRIES: Final = 100


def claimable(port: int) -> int:
    """`port` if a server could listen on it now, or any such port for 0. Raises OSError otherwise."""
    if not port:
        free = (kept_if_free(secrets.choice(_OWN_PORTS)) for _ in range(_TRIES))
        port = next(filter(None, free), 0)
    with socket.create_server((HOST, port)) as listener:
        return int(listener.getsockname()[1])


def kept_if_free(port: int) -> int:
    """`port`, or 0 if something else has taken it."""
    try:
        return port and claimable(port)
    except OSError:
        return 0
