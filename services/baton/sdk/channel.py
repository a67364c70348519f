"""Opens a channel to a gateway, such that a token never leaves the machine in clear text unasked."""

import ipaddress
import re
import ssl
from pathlib import Path
from typing import Final

import grpc

from baton.sdk.errors import InvalidInputError

TOKEN: Final = re.compile(r"[ -~]{1,4096}")  # what gRPC's metadata can carry

_SERVER: Final = re.compile(
    r"(?:\[(?P<v6>[0-9A-Fa-f:.]+)\]|(?P<host>[\w.-]+)):(?P<port>[0-9]{1,5})", re.ASCII
)
_OPTIONS: Final = {
    "grpc.max_receive_message_length": -1,
    "grpc.use_local_subchannel_pool": 1,  # a new client does not inherit an old one's back-off
    "grpc.initial_reconnect_backoff_ms": 100,
    "grpc.max_reconnect_backoff_ms": 1_000,
    "grpc.min_reconnect_backoff_ms": 4_000,  # despite its name, how long one try to connect may take
    "grpc.keepalive_time_ms": 10_000,  # so that a watch notices a gateway that has vanished
    "grpc.keepalive_timeout_ms": 10_000,
    "grpc.http2.max_pings_without_data": 0,
}


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"


def open_channel(server: str, ca: Path | None, insecure: bool) -> tuple[grpc.Channel, bool]:
    """The channel, and whether it uses TLS: always with `ca`, and beyond loopback unless `insecure`."""
    match = _SERVER.fullmatch(server)
    if not match or not 0 < int(match["port"]) < 2**16:
        raise InvalidInputError(f"the server {server!r} is not HOST:PORT, such as 127.0.0.1:7400")
    local = is_loopback(match["v6"] or match["host"])
    target, options = f"dns:///{server}", [*_OPTIONS.items(), ("grpc.enable_http_proxy", int(not local))]
    if ca is None and (local or insecure):
        return grpc.insecure_channel(target, options), False
    credentials = grpc.ssl_channel_credentials(_authorities(ca) if ca else None)
    return grpc.secure_channel(target, credentials, options), True


def _authorities(path: Path) -> bytes:
    try:
        ssl.create_default_context(cafile=path)  # gRPC would say only that it cannot connect
    except OSError:
        raise InvalidInputError(f"{path} is not a readable file of PEM certificates") from None
    return path.read_bytes()
