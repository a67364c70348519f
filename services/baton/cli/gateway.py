"""`baton gateway`."""

import asyncio
import logging
import os
import socket
import ssl
from pathlib import Path
from typing import Final

import click
import grpc

from baton.cli.errors import BadInput, Failure
from baton.cli.serving import Address, AddressType, nats_options, serve
from baton.gateway.server import Gateway
from baton.sdk.channel import TOKEN, is_loopback
from baton.store import Store

_FILE: Final = click.Path(exists=True, dir_okay=False, path_type=Path)
_log: Final = logging.getLogger(__name__)


@click.command()
@nats_options
@click.option("--listen", type=AddressType(), required=True, help="Serve gRPC here.")
@click.option("--tls-cert", type=_FILE, envvar="BATON_TLS_CERT", help="Serve TLS with this PEM chain.")
@click.option("--tls-key", type=_FILE, envvar="BATON_TLS_KEY", help="The certificate's private key.")
def gateway(
    nats: str, replicas: int | None, listen: Address, tls_cert: Path | None, tls_key: Path | None
) -> None:
    """Serve the gRPC API. Clients must send the token that is in BATON_ADMIN_TOKEN."""
    token, tls = _admin_token(), _tls(tls_cert, tls_key)

    async def work(store: Store, stopping: asyncio.Event) -> None:
        server = Gateway(store, token, stopping)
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

    serve("baton gateway", nats, replicas, work)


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
        # gRPC would say only that it cannot bind.
        ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER).load_cert_chain(certificate, key, password="")
    except OSError:
        raise BadInput(f"{certificate} and {key} are not a PEM certificate and its unencrypted key") from None
    return grpc.ssl_server_credentials([(key.read_bytes(), certificate.read_bytes())])


def _try_port(address: Address) -> None:
    """gRPC gives no cause, and is content with any one of a name's addresses."""
    family, *_, where = socket.getaddrinfo(*address, type=socket.SOCK_STREAM)[0]
    with socket.socket(family) as trial:
        trial.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        trial.bind(where)
