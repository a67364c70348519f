"""`baton gateway`."""

import asyncio
import logging
import os
import socket
from pathlib import Path
from typing import Final

import click
import grpc

from baton.cli.errors import BadInput, Failure
from baton.cli.nats_options import FILE, setting
from baton.cli.probes import Probes
from baton.cli.serving import Address, AddressType, Settings, serve, serving_options
from baton.gateway.server import Gateway
from baton.gateway.tls import Certificate
from baton.sdk.channel import TOKEN, is_loopback
from baton.store import Store

_log: Final = logging.getLogger(__name__)


@click.command()
@serving_options
@click.option("--listen", type=AddressType(), required=True, help="Serve gRPC here.")
@setting("--tls-cert", type=FILE, help="Serve TLS with this PEM chain. It may be renewed meanwhile.")
@setting("--tls-key", type=FILE, help="The certificate's private key.")
def gateway(settings: Settings, listen: Address, tls_cert: Path | None, tls_key: Path | None) -> None:
    """Serve the gRPC API. Clients must send the token that is in BATON_ADMIN_TOKEN."""
    token, tls = _admin_token(), _tls(tls_cert, tls_key)

    async def work(store: Store, stopping: asyncio.Event, probes: Probes) -> None:
        server = Gateway(store, token, stopping)
        probes.unready_because = lambda: server.unready_because
        try:
            _try_port(listen)
            port = server.listen(str(listen), tls)
        except (OSError, RuntimeError) as error:
            cause = getattr(error, "strerror", None) or error
            raise Failure(f"cannot listen on {listen}: {cause}; choose another --listen address") from None
        _log.info("the gateway listens on %s", listen._replace(port=port))
        if not (tls or is_loopback(listen.host)):
            _log.warning("tokens will arrive in clear text; add --tls-cert and --tls-key, or a TLS proxy")
        await server.run()

    serve("gateway", settings, work)


def _admin_token() -> str:
    token = os.environ.get("BATON_ADMIN_TOKEN", "").strip()
    if not TOKEN.fullmatch(token):
        problem = "must be printable ASCII" if token else "is not set"
        raise BadInput(f"BATON_ADMIN_TOKEN {problem}; make one with `openssl rand -hex 32`")
    return token


def _tls(certificate: Path | None, key: Path | None) -> grpc.ServerCredentials | None:
    if not (certificate or key):
        return None
    if not (certificate and key):
        raise BadInput("--tls-cert and --tls-key go together")
    try:
        return Certificate(certificate, key).credentials
    except OSError:
        raise BadInput(f"{certificate} and {key} are not a PEM certificate and its unencrypted key") from None


def _try_port(address: Address) -> None:
    """gRPC gives no cause, and is content with any one of a name's addresses."""
    family, *_, where = socket.getaddrinfo(*address, type=socket.SOCK_STREAM)[0]
    with socket.socket(family) as trial:
        trial.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        trial.bind(where)
