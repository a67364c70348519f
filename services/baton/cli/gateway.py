"""`baton gateway`."""

import asyncio
import gc
import logging
import os
import socket
import sys
from collections.abc import Iterator
from contextlib import AsyncExitStack, contextmanager
from pathlib import Path
from typing import Final

import click

from baton.cli.egress import configured_egress
from baton.cli.errors import BadInput, Failure
from baton.cli.nats_options import FILE, setting
from baton.cli.probes import Probes
from baton.cli.serving import Address, AddressType, Settings, serve, serving_options
from baton.gateway.auth import Tokens
from baton.gateway.server import Gateway
from baton.gateway.tls import Certificate
from baton.sdk.channel import TOKEN, is_loopback
from baton.store import Store

_log: Final = logging.getLogger(__name__)


@click.command()
@serving_options
@click.option("--listen", type=AddressType(), required=True, help="Serve gRPC here.")
@setting("--ingest", type=AddressType(), help="Take ticks over HTTP here. Beyond loopback it needs TLS.")
@setting("--ingest-in-clear", is_flag=True, help="Let it do without, as behind a proxy that adds TLS.")
@setting("--tls-cert", type=FILE, help="Serve TLS with this PEM chain. It may be renewed meanwhile.")
@setting("--tls-key", type=FILE, help="The certificate's private key.")
def gateway(
    settings: Settings,
    listen: Address,
    ingest: Address | None,
    ingest_in_clear: bool,
    tls_cert: Path | None,
    tls_key: Path | None,
) -> None:
    """Serve the gRPC API. Clients must send the token that is in BATON_ADMIN_TOKEN.

    The one in BATON_INGEST_TOKEN, if set, can only send ticks over HTTP.
    """
    token, tls, egress = _token("BATON_ADMIN_TOKEN"), _tls(tls_cert, tls_key), configured_egress()
    senders = Tokens(token, _token("BATON_INGEST_TOKEN", default=token))
    if ingest and not (tls or ingest_in_clear or is_loopback(ingest.host)):
        raise BadInput(
            f"--ingest {ingest}: tokens would arrive in clear text; "
            "add --tls-cert and --tls-key, or --ingest-in-clear if a proxy adds TLS"
        )

    async def work(store: Store, stopping: asyncio.Event, probes: Probes) -> None:
        # A large submit makes millions of objects, which the usual collections would visit many times.
        gc.freeze()
        gc.set_threshold(50_000, 20, 20)
        sys.setswitchinterval(0.0005)  # a call needs the interpreter many times while a thread replays
        server = Gateway(store, token, stopping, egress)
        probes.unready_because = lambda: server.unready_because
        async with AsyncExitStack() as stack:
            if ingest:  # first, so that a gateway that takes gRPC calls is ready in all
                from baton.gateway.ingest import Ingest  # only now, as aiohttp is slow to load

                http = Ingest(store, server.service, senders)
                stack.push_async_callback(http.stop)
                with _claiming("--ingest", ingest):
                    port = await http.listen(*ingest, tls.https if tls else None)
                _log.info("the gateway takes ticks over HTTP on %s", ingest._replace(port=port))
            await serve_grpc(server)

    async def serve_grpc(server: Gateway) -> None:
        with _claiming("--listen", listen):
            _try_port(listen)
            port = server.listen(str(listen), tls.credentials if tls else None)
        _log.info("the gateway listens on %s", listen._replace(port=port))
        if not (tls or is_loopback(listen.host)):
            _log.warning("tokens will arrive in clear text; add --tls-cert and --tls-key, or a TLS proxy")
        await server.run()

    serve("gateway", settings, work)


@contextmanager
def _claiming(flag: str, address: Address) -> Iterator[None]:
    try:
        yield
    except (OSError, RuntimeError) as error:
        cause = getattr(error, "strerror", None) or error
        raise Failure(f"cannot listen on {address}: {cause}; choose another {flag} address") from None


def _token(variable: str, default: str = "") -> str:
    token = os.environ.get(variable, "").strip() or default
    if not TOKEN.fullmatch(token):
        problem = "must be printable ASCII" if token else "is not set"
        raise BadInput(f"{variable} {problem}; make one with `openssl rand -hex 32`")
    return token


def _tls(certificate: Path | None, key: Path | None) -> Certificate | None:
    if not (certificate or key):
        return None
    if not (certificate and key):
        raise BadInput("--tls-cert and --tls-key go together")
    try:
        return Certificate(certificate, key)
    except OSError:
        raise BadInput(f"{certificate} and {key} are not a PEM certificate and its unencrypted key") from None


def _try_port(address: Address) -> None:
    """gRPC gives no cause, and is content with any one of a name's addresses."""
    family, *_, where = socket.getaddrinfo(*address, type=socket.SOCK_STREAM)[0]
    with socket.socket(family) as trial:
        trial.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        trial.bind(where)
